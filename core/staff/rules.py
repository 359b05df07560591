"""What may happen to a record for the staff. A refusal must roll the operation back."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache

from sqlalchemy import Connection, select

from core.agents.definition.agent import Definition
from core.agents.definition.calendar import Calendar, Span
from core.errors import Refusal
from core.forms import read_all
from core.language import tr, tr_noop
from core.memory.space import Space
from core.messages.addresses import Address
from core.staff import desks, holds, records, wording
from core.staff.entries import Book, Entry
from core.staff.holds import TimeTaken
from core.staff.records import Change, StaffRecord, Status, row

MOST_IN_A_DAY = 10
LONGEST_WAIT_S = 3 * 86_400  # How long a record holds its time with no decision.
LONGEST_BLOCK_S = 31 * 86_400
_MOST_REVISIONS = 20
_USUAL_REMIND_HOURS = Calendar.model_fields["remind_hours"].default
_HOLDS_TOO_MANY = tr_noop("You can hold {count} of these at once. Cancel one first.")
_NETWORK_HOLDS_TOO_MANY = tr_noop(
    "The guests on one network can hold {count} of these at once. Cancel one of yours, or"
    " continue in a messenger."
)


@dataclass(frozen=True, slots=True)
class Sender:
    space: Space
    account_id: int
    address: Address
    network: str | None = None  # A web guest's. All the guests from it share their limits.


@dataclass(frozen=True, slots=True)
class Actor:
    """The member of staff who changes a record."""

    id: int
    name: str


def send(
    db: Connection, book: Book, entry: Entry, name: str, sender: Sender, *, is_limited: bool
) -> StaffRecord:
    """Stores a record that its person has sent."""
    records.lock_agent(db, book.agent_id)
    entry = book.finished(entry)
    if is_waiting(db, sender.space, entry):
        raise Refusal(tr("The staff already have that request."))
    timing = _timing(db, book, entry)
    _refuse_too_many(db, book, sender, is_limited=is_limited)
    whose = {
        "space_id": sender.space.id,
        "account_id": sender.account_id,
        "network": sender.network,
    }
    status = _status_when_sent(book)
    record = _add(db, book, entry, name, status, **whose, **timing, address=asdict(sender.address))
    _note(db, record, "sent", None)
    if status == "confirmed":
        _note(db, record, status, None)
    return _with_next_timer(db, record, book.collection.calendar)


def enter(db: Connection, book: Book, entry: Entry, name: str, by: Actor) -> StaffRecord:
    """Stores a record that staff have taken, for example by phone. It is confirmed at once."""
    records.lock_agent(db, book.agent_id)
    entry = book.finished(entry)
    timing = _timing(db, book, entry, is_for_staff=True)
    _note(db, record := _add(db, book, entry, name, "confirmed", **timing), "confirmed", by)
    return record


def block(db: Connection, book: Book, resource: str, span: Span, by: Actor) -> list[StaffRecord]:
    """Blocks a time of one resource or, if that is empty, of all. It displaces no record."""
    records.lock_agent(db, book.agent_id)
    entry = book.spelled_properly(Entry(book.collection.name, resource=resource))
    units = holds.units_of(span)
    start, end = units.start * holds.UNIT_S, units.stop * holds.UNIT_S
    if span[1] <= max(span[0], time.time()) or end - start > LONGEST_BLOCK_S:
        raise Refusal(tr("It must end in the future, within 31 days after its start."))
    resources = book.search(replace(entry, service="")).resources
    held = holds.held(db, book.agent_id, span)
    keys = [holds.key_of(entry.collection, each) for each in resources]
    if in_the_way := sorted({record_id for key in keys for record_id in held[key].values()}):
        numbers = wording.numbers(in_the_way[:30])
        raise Refusal(
            tr(
                "These records hold that time: {numbers}. Move or cancel them first.",
                numbers=numbers,
            )
        )
    blocks = [
        _add(
            db,
            book,
            Entry(entry.collection),
            "",
            "blocked",
            resource=each,
            starts_at=start,
            ends_at=end,
        )
        for each in resources
    ]
    for each in blocks:
        _note(db, each, "blocked", by)
    return blocks


def revise(
    db: Connection, book: Book, record: StaffRecord, entry: Entry, by: Actor | None
) -> StaffRecord:
    """Changes a record's fields or time. If its sender does that, it needs approval again.

    The new time is taken and the old one freed together, so a refusal leaves the old one.
    """
    require_changeable(record, book.collection.calendar, by)
    if by is None and record.revision >= _MOST_REVISIONS:
        raise Refusal(tr("That has been changed too often. Cancel it, and send a new one."))
    # A field that the definition has dropped stays as it was sent.
    kept = {n: v for n, v in record.fields.items() if n not in {f.name for f in book.form_fields}}
    moves = _is_moved(record, entry)
    entry = replace(entry, values={n: v for n, v in entry.values.items() if n not in kept})
    values = read_all(book.fields_to_change(record), entry.values)
    fields = kept | {
        name: value for name, value in values.items() if value or name in record.fields
    }
    if not moves and fields == record.fields:
        raise Refusal(tr("It is already like that, so nothing changed."))
    changes: dict[str, object] = {"fields": fields, "revision": record.revision + 1}
    if moves:
        entry = book.finished(entry, record)
        changes |= _timing(db, book, entry, record.id, is_for_staff=by is not None)
        holds.release(db, record)
    if by is None:
        changes["status"] = _status_when_sent(book)
    if record.status != "waiting":
        changes["due_at"] = None  # It was the reminder's time. A waiting record keeps its deadline.
    # Approvers who were named later see it once it has been sent again.
    if by is None and book.collection.approvers:
        changes["approvers"] = desks.packed(book.collection.approvers)
    if by is None:
        is_kept = keeps_confirmation(book, record, entry)
        changes["confirmed_fields"] = record.as_confirmed if is_kept else None
    elif record.confirmed_fields is not None:  # What staff change needs no approval.
        theirs = {name: each for name, each in fields.items() if each != record.fields.get(name)}
        changes["confirmed_fields"] = record.confirmed_fields | theirs
    revised = records.change(db, record, **changes)
    if moves and revised.starts_at:
        holds.take(db, revised)
    _note(db, revised, "moved" if moves else "edited", by, record.starts_at if moves else None)
    return _with_next_timer(db, revised, book.collection.calendar)


def keeps_confirmation(book: Book, record: StaffRecord, entry: Entry) -> bool:
    """Tells whether a record stays confirmed as it was, if its sender's change is declined.

    A move gives up the old time. Approvers who were named later must not see the old fields.
    """
    has_same_readers = desks.packed(book.collection.approvers) == record.approvers
    needs_approval = record.as_confirmed is not None and _status_when_sent(book) == "waiting"
    return needs_approval and has_same_readers and not _is_moved(record, entry)


def set_status(
    db: Connection, record: StaffRecord, status: Status, calendar: Calendar | None, by: Actor | None
) -> StaffRecord:
    """Decides, cancels, ends or expires an open record. One that ends frees its time.

    If only a change was waiting and it is not approved, the record is confirmed as it was.
    """
    if status in ("confirmed", "declined") and record.status != "waiting":
        raise Refusal(tr("That request has already been decided."))
    if status != "expired":
        require_changeable(record, calendar, by)
    changes: dict[str, object] = {"status": status, "confirmed_fields": None}
    if status in ("declined", "expired") and (before := record.confirmed_fields) is not None:
        changes |= {"status": "confirmed", "fields": before, "revision": record.revision + 1}
        _note(db, record, "kept", by)
    else:
        if status not in records.HOLDING:
            holds.release(db, record)
        _note(db, record, status, by)
    return _with_next_timer(db, records.change(db, record, **changes), calendar)


def note_reply(db: Connection, record: StaffRecord, by: Actor) -> None:
    _note(db, record, "replied", by)


def erase(
    db: Connection, person_id: int, spaces: Iterable[Space]
) -> Iterator[tuple[StaffRecord, StaffRecord]]:
    """Cancels a person's open records, and removes their name and words from all of them.

    Yields each record as it was and as it is now.
    """
    records.erase_from_history(db, person_id)
    theirs = [each for space in spaces for each in records.load(db, records.of_space(space))]
    for found in sorted(theirs, key=lambda each: each.agent_id):  # One order avoids deadlocks.
        records.lock_agent(db, found.agent_id)
        before = record = records.get(db, found.id) or found
        is_ahead = record.is_open and (record.starts_at or math.inf) > time.time()
        if is_ahead or record.status == "waiting":
            holds.release(db, record)
            record = records.change(db, record, status="cancelled")
        _note(db, record, "erased", None)
        links = dict.fromkeys(
            ("space_id", "account_id", "address", "network", "due_at", "taken_by", "taken_in")
        )
        words: dict[str, object] = {
            "name": "",
            "fields": {},
            "confirmed_fields": None,
            "file_ids": [],
        }
        yield before, records.change(db, record, **words, **links)


def is_waiting(db: Connection, space: Space, entry: Entry) -> bool:
    """Tells whether the space has already sent exactly this, and staff have not answered."""
    unanswered = (row.status == "waiting") & row.heard_at.is_(None) & row.starts_at.is_(None)
    waiting = records.load(
        db, records.of_space(space), unanswered, row.collection == entry.collection
    )
    return any(each.fields == entry.values for each in waiting)


def stranded(db: Connection, agent_id: int, definition: Definition) -> list[int]:
    """Returns the ids of the coming bookings that the definition has no room for, by time."""
    calendars = {each.name: each.calendar for each in definition.staff_collections if each.calendar}

    @cache
    def hours_of(collection: str, service: str, resource: str) -> str | None:
        """Returns whose hours count, or None if the calendar or the resource is gone."""
        if (calendar := calendars.get(collection)) is None:
            return None
        same = (r for r in calendar.resources_for(service) if r.casefold() == resource.casefold())
        return next(map(calendar.hours_of, same), None)

    @cache
    def fits(collection: str, whose: str | None, span: Span) -> bool:
        return whose is not None and calendars[collection].is_open(whose, span, definition.zone)

    coming = select(*row["id", "collection", "service", "resource", "starts_at", "ends_at"]).where(
        row.agent_id == agent_id,
        row.status.in_(("waiting", "confirmed")),
        row.ends_at > time.time(),
    )
    found = [
        (start, record_id)
        for record_id, collection, service, resource, start, end in db.execute(
            coming.execution_options(yield_per=2000)
        )
        if not fits(collection, hours_of(collection, service, resource), (start, end))
    ]
    return [record_id for _, record_id in sorted(found)]


def _is_moved(record: StaffRecord, entry: Entry) -> bool:
    booked = record.service, record.resource, record.starts_at
    return booked != (entry.service, entry.resource, entry.start)


def _status_when_sent(book: Book) -> Status:
    return "confirmed" if book.collection.approval == "none" else "waiting"


def _add(
    db: Connection, book: Book, entry: Entry, name: str, status: Status, **more: object
) -> StaffRecord:
    record = records.add(
        db,
        agent_id=book.agent_id,
        collection=entry.collection,
        name=name,
        fields=entry.values,
        file_ids=entry.file_ids,
        approvers=desks.packed(book.collection.approvers),
        status=status,
        is_question=entry.is_question,
        **{"time_zone": book.definition.time_zone, **more},
    )
    if record.starts_at:
        holds.take(db, record)
    return record


def _timing(
    db: Connection, book: Book, entry: Entry, moving: int = 0, *, is_for_staff: bool = False
) -> Mapping[str, object]:
    """Checks an entry's time, and returns its columns with a resource that is free."""
    if entry.start is None:
        return {}
    search = book.search(entry, moving, is_for_staff=is_for_staff)
    calendar = search.calendar
    span = (entry.start, entry.start + calendar.length_s(entry.service))
    if entry.start % holds.UNIT_S:
        raise Refusal(tr("A time must be a multiple of five minutes."))
    too_late = span[1] if is_for_staff else span[0]  # Staff may enter someone who has walked in.
    if too_late <= time.time():
        raise Refusal(tr("That time has passed."))
    resources = [each for each in search.resources if calendar.is_open(each, span, search.zone)]
    if is_for_staff:
        resources = resources or list(search.resources)
    elif entry.start < search.earliest:
        raise Refusal(
            tr("It must be booked at least {hours} h ahead.", hours=calendar.notice_hours)
        )
    elif search.day_of(entry.start) > search.last_day:
        raise Refusal(tr("It can be booked at most {days} days ahead.", days=calendar.days_ahead))
    elif not resources:
        raise Refusal(tr("That is outside the opening hours."))
    held = holds.held(db, book.agent_id, span)
    for resource in resources:
        if set(held[holds.key_of(entry.collection, resource)].values()) <= {moving}:
            booked = {
                "service": entry.service,
                "resource": resource,
                "time_zone": book.definition.time_zone,
            }
            return booked | {"starts_at": span[0], "ends_at": span[1]}
    raise TimeTaken


def _refuse_too_many(db: Connection, book: Book, sender: Sender, *, is_limited: bool) -> None:
    theirs = records.of_space(sender.space)
    if sender.network:
        theirs = records.of_network(book.agent_id, sender.network)
    is_recent = row.created_at > time.time() - 86_400
    if is_limited and records.count(db, theirs, is_recent) >= MOST_IN_A_DAY:
        raise Refusal(tr("That is too many requests for one day. Please try tomorrow."))
    if calendar := book.collection.calendar:
        coming = (theirs, records.is_open(), row.collection == book.collection.name)
        if records.count(db, *coming) >= calendar.most_per_person:
            refusal = _NETWORK_HOLDS_TOO_MANY if sender.network else _HOLDS_TOO_MANY
            raise Refusal(tr(refusal, count=calendar.most_per_person))


def require_changeable(record: StaffRecord, calendar: Calendar | None, by: Actor | None) -> None:
    if not record.is_open:
        raise Refusal(tr("That is over, so it can no longer be changed."))
    hours = calendar.cancel_hours if calendar and record.as_confirmed is not None else 0
    if by is None and record.starts_at and record.starts_at - hours * 3600 <= time.time():
        raise Refusal(tr("It is too late to change or cancel that here. Please ask the staff."))


def _note(
    db: Connection,
    record: StaffRecord,
    change: Change,
    by: Actor | None,
    moved_from: float | None = None,
) -> None:
    who = {"by_id": by and by.id, "by_name": by.name if by else ""}
    records.add_history(db, record, change, moved_from=moved_from, **who)


def _with_next_timer(db: Connection, record: StaffRecord, calendar: Calendar | None) -> StaffRecord:
    """Sets when a waiting booking expires, or when a confirmed one's reminder is due."""
    due_at = None
    if record.starts_at and record.as_confirmed is not None and record.address:
        hours = calendar.remind_hours if calendar else _USUAL_REMIND_HOURS
        remind_at = record.starts_at - hours * 3600
        due_at = remind_at if hours and remind_at > time.time() else None
    if record.starts_at and record.status == "waiting":
        # A change expires by the reminder's time, and that message then shows the booking.
        due_at = min(due_at or record.starts_at, record.due_at or time.time() + LONGEST_WAIT_S)
    return record if due_at == record.due_at else records.change(db, record, due_at=due_at)
