"""Stores the records for an agent's staff. `rules.py` decides what may happen to them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import tzinfo
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from core.agents.definition.page import REQUESTS
from core.memory.space import Space
from core.messages.addresses import Address
from core.messages.cards import Topic
from core.people.person import Account
from core.people.time_zones import zone_of
from core.storage.database import lock
from core.storage.tables import agents, record_history, spaces, staff_records

Status = Literal["waiting", "confirmed", "declined", "cancelled", "expired", "done", "blocked"]
Change = Status | Literal["sent", "moved", "edited", "kept", "replied", "erased"]
Condition = ColumnElement[bool]

HOLDING: tuple[Status, ...] = ("waiting", "confirmed", "blocked")  # These hold their time.

row = staff_records.c


@dataclass(frozen=True, slots=True)
class StaffRecord:
    id: int
    created_at: float
    agent_id: int
    collection: str
    person_id: int | None  # None if staff entered it, or if its sender has erased their data.
    account_id: int | None
    address: Address | None  # The sender's chat.
    name: str  # The sender's name, as they agreed to send it.
    fields: dict[str, str]
    confirmed_fields: dict[str, str] | None  # Set while a change of them waits for a decision.
    file_ids: list[int]
    approvers: str | None
    status: Status
    revision: int
    service: str
    resource: str
    starts_at: float | None
    ends_at: float | None
    time_zone: str
    due_at: float | None
    taken_by: int | None  # The id of the staff member who has taken over the conversation.
    taken_in: str | None  # The key of the staff's chat, during a take-over.
    heard_at: float | None  # When staff last replied or took over.
    was_left: bool  # Whether the visitor has ended a take-over.
    is_question: bool | None  # Whether it is a request for an answer that the agent did not give.

    @property
    def topic(self) -> Topic:
        """Returns the topic that links messages in the staff chat to this record."""
        return Topic("request", str(self.id))

    @property
    def is_request(self) -> bool:
        return self.collection == REQUESTS.name

    @property
    def as_confirmed(self) -> dict[str, str] | None:
        """Returns the fields that are confirmed, also while a change of them waits."""
        return self.fields if self.status == "confirmed" else self.confirmed_fields

    @property
    def zone(self) -> tzinfo:
        return zone_of(self.time_zone)

    @property
    def is_open(self) -> bool:
        """Tells whether something is still to happen. `is_open` says the same in SQL."""
        if self.ends_at is not None:
            return self.status in HOLDING and self.ends_at > time.time()
        return self.status == "waiting" or (self.status == "confirmed" and not self.is_request)


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    at: float
    change: Change
    by_name: str
    moved_from: float | None


BATCH = 500
_RECORD = TypeAdapter(StaffRecord)
_WITH_PERSON = select(staff_records, spaces.c.person_id).outerjoin_from(staff_records, spaces)


def is_open() -> Condition:
    is_undated = row.ends_at.is_(None) & ((row.status == "waiting") | (row.collection != ""))
    return row.status.in_(HOLDING) & ((row.ends_at > time.time()) | is_undated)


def of_space(space: Space) -> Condition:
    return row.space_id == space.id


def of_network(agent_id: int, network: str) -> Condition:
    """Selects an agent's records from all the web guests of one network address."""
    return (row.agent_id == agent_id) & (row.network == network)


def last_booked_time(db: Connection, person_id: int) -> float:
    """Returns when a person's last booking ends or ended, or 0. A cancelled one does not count."""
    last = select(func.max(row.ends_at)).join_from(staff_records, spaces)
    return db.scalar(last.where(spaces.c.person_id == person_id, row.status.in_(HOLDING))) or 0


def load(
    db: Connection, *conditions: Condition, most: int | None = None, skip: int = 0
) -> list[StaffRecord]:
    """Returns records in the order in which they were sent."""
    query = _WITH_PERSON.where(*conditions).order_by(row.id).limit(most).offset(skip or None)
    return [_RECORD.validate_python(each._asdict()) for each in db.execute(query)]


def stream(db: Connection, *conditions: Condition) -> Iterator[StaffRecord]:
    """Does the same for any number of records. Other turns go on between its batches."""
    query = _WITH_PERSON.where(*conditions).order_by(row.id).execution_options(yield_per=BATCH)
    with db.execute(query) as result:
        names = list(result.keys())
        for each in result:
            yield _RECORD.validate_python(dict(zip(names, each, strict=True)))


def open_ones(
    db: Connection, *conditions: Condition, most: int, skip: int = 0
) -> list[StaffRecord]:
    """Returns open records: first those that wait for a decision, and then by time."""
    order = (row.status != "waiting", func.coalesce(row.starts_at, row.created_at), row.id)
    page = select(row.id).where(is_open(), *conditions).order_by(*order).limit(most).offset(skip)
    query = _WITH_PERSON.where(row.id.in_(page.correlate(None))).order_by(*order)
    return [_RECORD.validate_python(each._asdict()) for each in db.execute(query)]


def newest_first(db: Connection, *conditions: Condition, most: int, skip: int) -> list[StaffRecord]:
    query = _WITH_PERSON.where(*conditions).order_by(row.id.desc()).limit(most).offset(skip)
    return [_RECORD.validate_python(each._asdict()) for each in db.execute(query)]


def first(db: Connection, *conditions: Condition) -> StaffRecord | None:
    return next(iter(load(db, *conditions, most=1)), None)


def count(db: Connection, *conditions: Condition) -> int:
    return db.scalar(select(func.count()).select_from(staff_records).where(*conditions)) or 0


def get(db: Connection, record_id: int) -> StaffRecord | None:
    return first(db, row.id == record_id)


def lock_agent(db: Connection, agent_id: int) -> None:
    """Makes changes to an agent's records happen one at a time, also on several machines."""
    lock(db, f"records {agent_id}")


def add(db: Connection, **values: object) -> StaffRecord:
    record_id = db.execute(insert(staff_records).values(values).returning(row.id)).scalar_one()
    return load(db, row.id == record_id)[0]


def change(db: Connection, record: StaffRecord, **values: object) -> StaffRecord:
    db.execute(update(staff_records).where(row.id == record.id).values(values))
    return load(db, row.id == record.id)[0]


def add_history(db: Connection, record: StaffRecord, change: Change, **values: object) -> None:
    db.execute(insert(record_history), {"record_id": record.id, "change": change, **values})


def history_of(db: Connection, record: StaffRecord) -> list[HistoryEntry]:
    entry = record_history.c
    query = select(*entry["created_at", "change", "by_name", "moved_from"])
    rows = db.execute(query.where(entry.record_id == record.id).order_by(entry.id))
    return [HistoryEntry(*each) for each in rows]


def erase_from_history(db: Connection, person_id: int) -> None:
    theirs = record_history.c.by_id == person_id
    db.execute(update(record_history).where(theirs).values(by_name=""))


def due(db: Connection, most: int) -> Sequence[tuple[int, int]]:
    """Returns the agent's id and the record's id for each record that is due.

    A record in an evaluation's copy is never due, because nobody real may hear of it.
    """
    copy_id = select(agents.c.copy_id).where(agents.c.id == row.agent_id).scalar_subquery()
    is_due = (row.due_at <= time.time()) & copy_id.is_(None)
    query = select(row.agent_id, row.id).where(is_due).order_by(row.due_at)
    return sorted((each.agent_id, each.id) for each in db.execute(query.limit(most)))


def takeover_in(db: Connection, space: Space) -> StaffRecord | None:
    """Returns the record under which staff have taken over this space's conversation, if any."""
    return first(db, of_space(space), row.taken_in.is_not(None))


def takeover_by(db: Connection, person_id: int, chat_key: str) -> StaffRecord | None:
    """Returns a record that this staff member has taken over in this chat, if any."""
    return first(db, row.taken_by == person_id, row.taken_in == chat_key)


def change_bot(db: Connection, agent_id: int, old: str, new: str) -> None:
    """Routes the replies to an agent's records through the bot `new` instead of `old`."""
    query = select(row.id, row.address).where(row.agent_id == agent_id, row.address.is_not(None))
    for record_id, stored in db.execute(query).all():
        if (address := Address(**stored)).via == old:
            moved = asdict(replace(address, via=new))
            db.execute(update(staff_records).where(row.id == record_id).values(address=moved))


def redirect(db: Connection, old: Account, new: Account) -> None:
    """Moves an account's records to another account, so that replies go to its chat."""
    address = new.address and asdict(new.address)
    moved = update(staff_records).where(row.account_id == old.id)
    db.execute(moved.values(account_id=new.id, address=address))
