"""Drafts records for the staff. Only the person, by pressing Send, stores or changes one."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo

from core.agents.definition.page import REQUESTS
from core.errors import Refusal
from core.language import tr
from core.runs.effects import AFTER_WARNINGS, ToolEffect
from core.runs.run import Run
from core.runs.tools.tool import ToolReply
from core.staff import own, rules, wording
from core.staff.entries import Book, Entry
from core.staff.records import StaffRecord

MOST_DRAFTS = 8
_NOT_YET = (
    "Nothing is sent, booked or changed until they confirm it there. Each draft of this answer has"
    " its own card, and may end unsent drafts of earlier answers."
)


@dataclass(frozen=True)
class RecordDrafted(ToolEffect):
    order = AFTER_WARNINGS + 10

    entry: Entry
    changes: StaffRecord | None = None
    day: str = ""  # The day whose free times are shown, if the entry needs a time.
    near: float = 0
    shown: str = ""  # What the card shows, in short.
    wanted: str = ""  # The resource that was asked for, if the entry already has its time.
    is_one_of_several: bool = False

    def supersedes(self, earlier: ToolEffect) -> bool:
        if not isinstance(earlier, RecordDrafted):
            return False
        are_requests = self.entry.collection == earlier.entry.collection == REQUESTS.name
        return are_requests or (self.changes is not None and self.changes == earlier.changes)

    def describe(self) -> str:
        return f"[Drafted for staff: {self.shown}]"

    def evidence(self) -> str:
        return tr("(drafts for the staff: {text})", text=self.shown)


@dataclass(frozen=True)
class CancelOffered(ToolEffect):
    order = AFTER_WARNINGS + 9

    record: StaffRecord

    def describe(self) -> str:
        return f"[Offered to cancel: {wording.summary(self.record)}]"

    def evidence(self) -> str:
        return tr("(offers to cancel: {text})", text=wording.summary(self.record))


def listed(number: int, record: StaffRecord) -> str:
    return f"{number}. {record.collection}, {record.status}: {wording.summary(record)[:500]}"


def may_draft(run: Run) -> bool:
    """Tells whether someone is there to press Send, in a chat that nobody else reads."""
    return not run.context.is_scheduled and not run.context.person.is_room


def book_of(run: Run, collection: str) -> Book:
    if not may_draft(run):
        raise Refusal("That can be done only in their own private chat with you.")
    return Book.named(run.context.agent.id, run.context.definition, collection)


async def changeable(run: Run, book: Book, record_id: int) -> StaffRecord:
    record = await run.space.call(own.get, record_id)
    rules.require_changeable(record, book.collection.calendar, None)
    return record


async def offer_to_cancel(run: Run, book: Book, record_id: int) -> ToolReply:
    effect = CancelOffered(await changeable(run, book, record_id))
    return ToolReply("They see a button below your answer. It stays until they press it.", effect)


def _drafted(run: Run, book: Book, lead: str, effect: RecordDrafted) -> ToolReply:
    """Tells the model what the person sees, and what code will still ask them for."""
    if len(run.effects.of(RecordDrafted)) >= MOST_DRAFTS:
        raise Refusal(f"Not drafted: an answer has at most {MOST_DRAFTS}. Tell them what is left.")
    if any(map(effect.supersedes, run.effects)):
        lead += (
            " It REPLACES this answer's other draft for that record: put all changes in one call."
        )
    if effect.changes and rules.keeps_confirmation(book, effect.changes, effect.entry):
        lead += " It needs approval again. If that is declined, the record stays as it was."
    fields = book.fields_to_change(effect.changes)
    lacking = [f.name for f in fields if f.required and not effect.entry.values.get(f.name)]
    if run.context.person.is_web_guest and not run.context.person.name:
        lacking.insert(0, "their name")
    asks = (
        f"A form first asks for {', '.join(lacking)}: say so in their language. " if lacking else ""
    )
    return ToolReply(f"{lead} {asks}{_NOT_YET}", effect)


async def draft(run: Run, book: Book, entry: Entry, changes: StaffRecord | None) -> ToolReply:
    """Drafts a record whose time, if it has one, stays as it is."""
    values = book.spelled_properly(entry).values
    if changes:
        entry = replace(Entry.of(changes), values=changes.fields | values)
    elif book.collection.calendar:
        return await draft_booking(run, book, entry, None, "", "")
    else:
        entry = book.finished(entry)
    if await run.space.call(rules.is_waiting, entry):
        raise Refusal("They have already sent this, and staff have not answered yet.")
    shown = "; ".join(f"{name}: {value}" for name, value in entry.values.items() if value)
    effect = RecordDrafted(entry, changes, shown=shown, wanted=entry.resource)
    return _drafted(run, book, "They see the draft below your answer.", effect)


async def draft_booking(
    run: Run, book: Book, entry: Entry, changes: StaffRecord | None, day: str, at: str
) -> ToolReply:
    """Drafts a booking or a move, with the free times that are nearest to the wanted one."""
    values = book.spelled_properly(Entry(entry.collection, entry.values)).values
    if changes:
        old = book.to_move(Entry.of(changes))
        is_any = entry.resource.casefold() == "any"
        resource = "" if is_any else entry.resource or old.resource
        entry = replace(entry, service=entry.service or old.service, resource=resource)
        values = old.values | values
    entry = replace(book.spelled_properly(replace(entry, values={})), values=values)
    search = book.search(entry, changes.id if changes else 0)
    day, near = _wanted(day, at, search.zone)
    if search.calendar.services and not entry.service:
        names = ", ".join(each.name for each in search.calendar.services)
        reply = "They see buttons for the service, and then for the free times."
        return _drafted(run, book, reply, RecordDrafted(entry, changes, day, near, names))
    found = await run.space.call(
        own.nearest_day, search, date.fromisoformat(day) if day else date.min
    )
    if found is None:
        raise Refusal("There are no free times. Offer another service or resource, or the staff.")
    found_day, times = found
    if near and (exact := await run.space.call(own.free_at, search, near)):
        entry = replace(entry, start=exact.start, resource=exact.resource)
        shown = f"{wording.moment(near, search.zone)} {entry.service} {entry.resource}".strip()
        effect = RecordDrafted(entry, changes, shown=shown, wanted=search.resource)
        return _drafted(
            run, book, f"It is free: {shown}. They see the draft below your answer.", effect
        )
    clocks = ", ".join(wording.clock(each.start, search.zone) for each in times[:100])
    shown = f"free on {found_day:%a %Y-%m-%d}: {clocks}"
    lead = "That is not free. " if at or (day and day != found_day.isoformat()) else ""
    reply = f"{lead}They see buttons below your answer, so do not list the times. It is {shown}."
    return _drafted(run, book, reply, RecordDrafted(entry, changes, day, near, shown))


def _wanted(day: str, at: str, zone: tzinfo) -> tuple[str, float]:
    """Returns the wanted day, and the wanted moment or 0."""
    try:
        wanted = date.fromisoformat(day) if day else None
        clock = time.fromisoformat(at.zfill(5)) if at else None
    except ValueError:
        raise Refusal("day must be YYYY-MM-DD, and time HH:MM.") from None
    if wanted is None or not 2000 < wanted.year < 9000:
        wanted = datetime.now(zone).date() if clock else None
    moment = datetime.combine(wanted, clock, zone).timestamp() if wanted and clock else 0
    return wanted.isoformat() if wanted else "", moment
