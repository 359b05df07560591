"""What edits, publishing and a wrong clock do to schedules."""

import pytest

from core import schedules
from core.people.person import Role
from tests.standins.model import call
from tests.world import Heard

DAY = 86_400
NEWS = {"name": "News", "cron": "0 8 * * *", "text": "Good morning"}
LATER_NEWS = NEWS | {"cron": "0 9 * * *", "text": "Good day"}


def stored(world):
    return world.sql("SELECT id, space_id, chat, text, next_at FROM schedules")


@pytest.fixture
def after(world, skip_ahead):
    async def sweep(seconds, someone):
        before = len(someone.cards)
        skip_ahead(seconds)
        await world.service.database.run(world.service.sweep)
        await world.service.settled()
        await world.service.database.run(schedules.cleanup)
        return Heard(someone.cards[before:])

    return sweep


async def test_a_published_schedule_changes_at_publishing_and_stays_in_its_room(world, owner):
    await owner.gives(schedules=[NEWS])
    await owner.in_group().says("/start clinic")
    await owner.in_group().says("/room")
    await owner.in_group().presses("Send “News” here")
    [before] = stored(world)

    assert "News stays as it is published" in await owner.builds(schedules=[LATER_NEWS])
    assert stored(world) == [before]
    assert "(it changes when you publish)" in await owner.says("/edit")
    assert "News is changed, and still goes to Group" in await owner.publishes()
    [changed] = stored(world)
    assert changed[:4] == (*before[:3], "Good day")
    assert changed[4] % DAY == 9 * 3600

    await owner.says("/versions")
    assert "News is changed" in await owner.presses("Roll back to 2")
    assert stored(world) == [before]


async def test_a_published_schedule_stops_only_at_publishing(world, owner):
    await owner.gives(schedules=[NEWS])
    await owner.builds(schedules=[])
    assert stored(world)
    assert "(it stops when you publish)" in await owner.says("/edit")
    assert "News is stopped" in await owner.publishes()
    assert not stored(world)


async def test_a_drafts_own_schedule_follows_the_draft_in_place(world, owner):
    await owner.builds(schedules=[NEWS])
    [before] = stored(world)
    anna = world.colleague("Anna", Role.ADMIN)
    await anna.says("/build clinic")
    assert "still goes to Olga" in await anna.builds(schedules=[LATER_NEWS])
    assert stored(world)[0][:4] == (*before[:3], "Good day")
    assert "News is stopped" in await anna.builds(schedules=[])
    assert not stored(world)


@pytest.mark.parametrize(
    ("timing", "times"), [({"cron": "0 8 * * *"}, 3), ({"in_minutes": 2000}, 1)]
)
async def test_reminders_keep_their_times_after_the_clock_was_ahead(
    model, ada, after, timing, times
):
    model.will(call("remind", text="Pill.", time_zone="UTC", **timing), "Set.")
    await ada.says("Remind me.")
    assert "Pill." in await after(365 * DAY, ada)
    assert not await after(-365 * DAY, ada)
    assert sum([len(await after(DAY, ada)) for _ in range(3)]) == times


async def test_a_clock_that_starts_in_the_past_sends_nothing(model, ada, after):
    model.will(call("remind", text="Pill.", time_zone="UTC", cron="0 8 * * *"), "Set.")
    await ada.says("Remind me.")
    assert not await after(-3650 * DAY, ada)
    assert not await after(3650 * DAY, ada)
