"""Stores a salon whose calendar is nearly full for 90 days, and whose past has the other records.

Each resource has one free half hour a day, at a time of its own. The only free hour is on the last
day, so a search for the longer service must look at every day.
"""

import itertools
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import BigInteger, Connection, cast, func, insert, select, text

from core.builder import folder
from core.memory.files import NewFile
from core.people import organisation
from core.staff.entries import Book
from core.staff.holds import UNIT_S
from core.staff.records import row
from core.storage.tables import holds, staff_records

DAYS_AHEAD = 90
SHORT, LONG = "Cut", "Colour"
_HALF_HOUR_S = 1800
_HALF_HOURS = 16


def fill(
    db: Connection, /, resources: int, records: int, held: Sequence[NewFile] = (), **more: object
) -> Book:
    """Stores the salon, with `held` as its files and `more` in its definition."""
    names = [f"Chair {number}" for number in range(resources)]
    calendar = {
        "resources": names,
        "hours": ["daily 09:00-17:00"],
        "services": [{"name": SHORT, "minutes": 30}, {"name": LONG, "minutes": 60}],
        "days_ahead": DAYS_AHEAD,
    }
    bookings = {"name": "bookings", "for_staff": True, "approval": "none", "calendar": calendar}
    manifest = {"slug": "salon", "name": "Salon", "access": "public", "instructions": "Book."}
    parsed = folder.parse(
        json.dumps(
            manifest | more | {"collections": [bookings | {"fields": [{"name": "Phone"}]}]}
        ).encode()
    )
    agent = folder.import_agent(db, organisation.operator(db), parsed, list(held)).agent
    if db.dialect.name == "postgresql":  # Checking each row's keys would take minutes.
        db.execute(text("SET LOCAL session_replication_role = replica"))
        db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
    same = {"agent_id": agent.id, "collection": "bookings", "status": "confirmed", "file_ids": []}
    rows = [
        same
        | {"name": f"Person {number}", "fields": {"Phone": f"555 {number}"}, "service": SHORT}
        | {"resource": name, "starts_at": start, "ends_at": start + _HALF_HOUR_S}
        for number, (name, start) in enumerate(itertools.islice(_latest_first(names), records))
    ]
    db.execute(insert(staff_records), rows[::-1])
    for offset in range(_HALF_HOUR_S // UNIT_S):
        unit = cast(row.starts_at / UNIT_S, BigInteger) + offset
        taken = select(row.agent_id, unit, func.lower(row.resource), row.id)
        db.execute(insert(holds).from_select(["agent_id", "unit", "resource", "record_id"], taken))
    if db.dialect.name == "postgresql":
        db.execute(text("ANALYZE"))  # The server would do this by itself within a minute.
    return Book.named(agent.id, parsed.definition, "bookings")


def _latest_first(names: list[str]) -> Iterator[tuple[str, float]]:
    today = datetime.now(UTC).replace(hour=9, minute=0, second=0, microsecond=0)
    for ahead in itertools.count(DAYS_AHEAD, -1):
        opens = (today + timedelta(days=ahead)).timestamp()
        for half_hour in reversed(range(_HALF_HOURS)):
            for number, name in enumerate(names):
                is_free_hour = (ahead, number) == (DAYS_AHEAD, 0) and half_hour < 2
                if half_hour != (ahead + number) % _HALF_HOURS and not is_free_hour:
                    yield name, opens + half_hour * _HALF_HOUR_S
