"""A salon with a calendar, for the tests of records."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.standins.model import call

ROME = ZoneInfo("Europe/Rome")
CALENDAR = {"resources": ["Anna", "Marco"], "hours": ["daily 09:00-12:00"]}


def bookings(approval="none", fields=(), **calendar):
    shape = {"name": "bookings", "for_staff": True, "approval": approval, "fields": list(fields)}
    return {**shape, "calendar": CALENDAR | calendar}


async def opens(owner, *collections):
    """Publishes the collections, with Rome as the business's time zone."""
    manifest = {"slug": "clinic", "name": "Clinic", "instructions": "Book.", "time_zone": "Rome"}
    await owner.attaches("agent.yaml", json.dumps(manifest | {"collections": collections}))
    heard = await owner.presses("Build it")
    assert "Built version" in heard
    await owner.publishes()
    return heard


def day(ahead=5):
    return (datetime.now(ROME) + timedelta(days=ahead)).date().isoformat()


async def asks_for(someone, **wishes):
    someone.world.model.will(call("offer_times", collection="bookings", **{"day": day()} | wishes))
    return await someone.says("A cut, please.")


async def books(someone, time="10:00", **wishes):
    await asks_for(someone, time=time, **wishes)
    return await someone.presses("Send")
