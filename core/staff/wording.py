"""Puts a record for the staff into words, in the current language."""

from collections.abc import Iterable
from datetime import date, datetime, tzinfo

from babel.dates import format_date

from core.agents.definition.page import REQUEST_TEXT
from core.language import current_language, tr, tr_noop
from core.staff.records import Change, HistoryEntry, StaffRecord

_CHANGES: dict[Change, str] = {
    "sent": tr_noop("Sent"),
    "waiting": tr_noop("⏳ Waiting for a decision"),
    "confirmed": tr_noop("✅ Confirmed"),
    "declined": tr_noop("❌ Declined"),
    "cancelled": tr_noop("🚫 Cancelled"),
    "expired": tr_noop("⌛ Not decided in time"),
    "done": tr_noop("☑️ Done"),
    "blocked": tr_noop("⛔ Time blocked"),
    "moved": tr_noop("Moved from {time}"),
    "edited": tr_noop("Edited"),
    "kept": tr_noop("↩️ The change was not approved"),
    "replied": tr_noop("Answered"),
    "erased": tr_noop("Its sender erased their data"),
}


def collection_title(name: str) -> str:
    return name[:1].upper() + name[1:] if name else tr("Requests")


def title_of(record: StaffRecord) -> str:
    kind = tr("Question") if record.is_question else collection_title(record.collection)
    return f"{kind} #{record.id}"


def numbers(record_ids: Iterable[int]) -> str:
    return ", ".join(f"#{each}" for each in record_ids)


def status_of(record: StaffRecord) -> str:
    is_asked = record.is_question and record.status == "waiting"
    return tr("⏳ Waiting for an answer") if is_asked else tr(_CHANGES[record.status])


def history_line(entry: HistoryEntry, zone: tzinfo) -> str:
    what = tr(_CHANGES[entry.change], time=moment(entry.moved_from or entry.at, zone))
    return tr("{change} by {name}", change=what, name=entry.by_name) if entry.by_name else what


def clock(at: float, zone: tzinfo) -> str:
    """Returns the time of day. In the hour that a clock change repeats, it names the zone."""
    local = datetime.fromtimestamp(at, zone)
    is_repeated = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
    return f"{local:%H:%M %Z}" if is_repeated else f"{local:%H:%M}"


def day(at: date) -> str:
    return format_date(at, "EEE d MMM y", locale=current_language())


def moment(at: float, zone: tzinfo) -> str:
    return f"{day(datetime.fromtimestamp(at, zone))}, {clock(at, zone)}"


def span(start: float, end: float, zone: tzinfo) -> str:
    first, last = (datetime.fromtimestamp(each, zone).date() for each in (start, end))
    return f"{moment(start, zone)}–{(clock if first == last else moment)(end, zone)}"


def when(record: StaffRecord) -> str:
    if record.starts_at is None or record.ends_at is None:
        return ""
    return span(record.starts_at, record.ends_at, record.zone)


def summary(record: StaffRecord) -> str:
    """Returns what a record is about, on one line, without its sender and its status."""
    if record.is_request:
        return " ".join(record.fields.get(REQUEST_TEXT, "").split())
    fields = (f"{name}: {value}" for name, value in record.fields.items() if value)
    parts = [when(record), record.service, record.resource, *fields]
    return " ".join(" · ".join(filter(None, parts)).split())
