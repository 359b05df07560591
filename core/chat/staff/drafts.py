"""Takes a draft of a record to its Send button: the service, a free time, the fields, a review.

Each button holds the whole draft, so exactly what was shown is sent, and no model is needed.
"""

import time
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

from core.agents.definition.page import REQUEST_TEXT, REQUESTS, Collection
from core.chat.base import forms
from core.chat.base.actions import EXPIRED, BoundAction, action, on_answer, on_submit
from core.chat.base.buttons import (
    ButtonOptions,
    new_choice,
    withdraw_choice,
    withdraw_choices,
    withdraw_mentioning,
)
from core.chat.base.cards import Texts, clipped, heading, quote, with_hidden_shown
from core.chat.base.session import personal_space
from core.chat.base.turn import Deferred, Turn, card
from core.chat.staff import acting, desk, record_actions, record_cards, sending
from core.errors import Refusal
from core.forms import Field
from core.language import tr
from core.memory.files import FileSet
from core.messages.cards import Button, Text
from core.staff import free_times, rules, wording
from core.staff.entries import Book, Entry
from core.staff.free_times import FreeTime, Search
from core.staff.holds import TimeTaken
from core.staff.records import StaffRecord
from core.storage.database import savepoint

_LIFETIME_S = 7 * 86_400
_MOST_DAYS = 8
_NAME = "(name)"  # The form field for the name of the person whom staff enter a record for.


@dataclass(frozen=True, slots=True)
class Draft:
    entry: Entry
    record_id: int = 0  # The record that it changes, if any.
    revision: int = 0  # That record's revision when the draft began.
    is_by_staff: bool = False
    name: str = ""  # Whom it is for. Staff type it, and code fills in a sender's own.
    wanted: str = ""  # The resource that was asked for. `entry.resource` is the one that was free.
    slot: str = ""  # Each step's card replaces the one before.
    answer: str = ""  # The agent's answer, if it came with other drafts. Those stay open.

    def with_entry(self, **changes: Any) -> "Draft":
        return replace(self, entry=replace(self.entry, **changes))


def _book(turn: Turn, draft: Draft) -> Book:
    """Returns the draft's collection. Refuses unless the person may write in it from this chat."""
    name = draft.entry.collection
    if not draft.is_by_staff:
        return acting.own_book(turn, name)
    assert turn.agent_id
    book = acting.staff_book(turn, turn.agent_id, name)
    if draft.record_id:
        record = desk.record_for_staff(turn, draft.record_id)
        rules.require_changeable(record, book.collection.calendar, acting.actor_of(turn))
    elif not desk.view_of(turn, turn.agent_id).covers(book.collection):
        raise Refusal(tr(EXPIRED))
    return book


def _record_of(turn: Turn, draft: Draft) -> StaffRecord | None:
    return acting.record_and_actor(turn, draft.record_id)[0] if draft.record_id else None


def _search(book: Book, draft: Draft) -> Search:
    wish = replace(draft.entry, resource=draft.wanted)
    return book.search(wish, draft.record_id, is_for_staff=draft.is_by_staff)


def _day_of(book: Book, moment: float) -> str:
    return datetime.fromtimestamp(moment, book.definition.zone).date().isoformat()


def _button(turn: Turn, label: str, does: BoundAction) -> Button:
    return turn.button(label, does, only_for=turn.person.id, lifetime_s=_LIFETIME_S)


def _show(turn: Turn, draft: Draft, texts: Texts, buttons: list[Button]) -> None:
    turn.send(card(*texts, buttons=buttons, slot=draft.slot))


def _retire(turn: Turn, draft: Draft) -> None:
    """Expires the other buttons of a draft's card, because they would begin a second record."""
    if draft.slot:
        withdraw_mentioning(turn.db, turn.person.id, draft.slot)


@action("begin_record")
def begin(turn: Turn, draft: Draft, day: str = "", near: float = 0) -> Deferred | None:
    """Shows the first step that the draft still needs, in a new message."""
    is_a_wish = draft.entry.start is None  # With a time, it may be just the first that was free.
    draft = replace(
        draft, slot=new_choice(), wanted=draft.entry.resource if is_a_wish else draft.wanted
    )
    return go_on(turn if draft.is_by_staff else turn.in_private(), draft, day, near)


@action("go_on_with_record")
def go_on(turn: Turn, draft: Draft, day: str = "", near: float = 0) -> Deferred | None:
    book = _book(turn, draft)
    entry = draft.entry
    if (calendar := book.collection.calendar) and entry.start is None:
        draft = replace(draft, entry=book.spelled_properly(replace(entry, values={})))
        draft = draft.with_entry(values=entry.values)
        if calendar.services and not draft.entry.service:
            _offer_services(turn, book, draft, day, near)
        else:
            _offer_times(turn, book, draft, day, near)
        return None
    needs_name = _asks_for_name(turn, draft) and not (draft.name or _guests_name(turn))
    fields = book.fields_to_change(_record_of(turn, draft))
    lacking = [f for f in fields if f.required and not entry.values.get(f.name)]
    is_empty = not (calendar or entry.values)
    if needs_name or is_empty or any(each.type != "yes_no" for each in lacking):
        return fill_in(turn, draft)
    _review(turn, book, draft)
    return None


def _offer_services(turn: Turn, book: Book, draft: Draft, day: str, near: float) -> None:
    calendar = _search(book, draft).calendar
    buttons = [
        _button(turn, each.name, go_on.bind(draft.with_entry(service=each.name), day, near))
        for each in calendar.services
        if draft.wanted in ("", *calendar.resources_for(each.name))
    ]
    _show(turn, draft, [tr("Which service?")], buttons)


def _offer_times(
    turn: Turn, book: Book, draft: Draft, day: str, near: float, lead: str = ""
) -> None:
    search = _search(book, draft)
    wanted_day = date.fromisoformat(day) if day else date.min
    texts: Texts = [lead]
    buttons: list[Button] = []
    if found := free_times.nearest_day(turn.db, search, wanted_day):
        found_day, times = found
        if day and found_day != wanted_day:
            texts.append(tr("Nothing is free on {day}.", day=wording.day(wanted_day)))
        title = " · ".join(filter(None, [wording.day(found_day), search.service, search.resource]))
        zone = record_cards.zone_notice(times[0].start, book.definition.time_zone, turn.person)
        texts += [heading(title), tr("Press a free time."), zone]
        day = found_day.isoformat()
        near += 86_400 * (found_day - wanted_day).days if near else 0
        buttons = _time_buttons(turn, draft, search, day, times, near)
        buttons.append(_button(turn, tr("Another day"), offer_days.bind(draft, "")))
    else:
        texts.append(tr("There are no free times."))
    if len(resources := search.calendar.resources_for(search.service)) > 1:
        label = clipped(" / ".join(resources), 30)
        buttons.append(_button(turn, label, offer_resources.bind(draft, day)))
    if draft.is_by_staff:
        buttons.append(_button(turn, tr("Type a time"), ask_for_time.bind(draft)))
    _show(turn, draft, texts, buttons)


def _time_buttons(
    turn: Turn, draft: Draft, search: Search, day: str, times: list[FreeTime], near: float
) -> list[Button]:
    shown = free_times.nearest(times, near, free_times.MOST_SHOWN)
    buttons = [
        _button(
            turn,
            wording.clock(each.start, search.zone),
            go_on.bind(draft.with_entry(start=each.start, resource=each.resource)),
        )
        for each in shown
    ]
    half = free_times.MOST_SHOWN // 2
    first, last = times.index(shown[0]), times.index(shown[-1])
    if first:
        buttons.append(
            _button(turn, tr("Earlier"), go_on.bind(draft, day, times[max(first - half, 0)].start))
        )
    if later := times[last + 1 :][:half]:
        buttons.append(_button(turn, tr("Later"), go_on.bind(draft, day, later[-1].start)))
    return buttons


@action("offer_days")
def offer_days(turn: Turn, draft: Draft, after: str) -> None:
    search = _search(_book(turn, draft), draft)
    first = date.fromisoformat(after) + timedelta(days=1) if after else date.min
    days = [day for day, _ in islice(free_times.days_from(turn.db, search, first), _MOST_DAYS + 1)]
    shown = days[:_MOST_DAYS]
    buttons = [
        _button(turn, wording.day(each), go_on.bind(draft, each.isoformat())) for each in shown
    ]
    if after:
        buttons.append(_button(turn, tr("Earlier"), offer_days.bind(draft, "")))
    if days != shown:
        buttons.append(_button(turn, tr("Later"), offer_days.bind(draft, shown[-1].isoformat())))
    _show(turn, draft, [tr("Which day?") if days else tr("There are no free times.")], buttons)


@action("offer_resources")
def offer_resources(turn: Turn, draft: Draft, day: str) -> None:
    search = _search(_book(turn, draft), draft)
    labels = {each: each for each in search.calendar.resources_for(search.service)}
    buttons = [
        _button(turn, label, go_on.bind(replace(draft, wanted=each).with_entry(resource=each), day))
        for each, label in {**labels, "": tr("Any")}.items()
    ]
    _show(turn, draft, [tr("Please choose one.")], buttons)


@action("ask_for_record_time")
def ask_for_time(turn: Turn, draft: Draft) -> Deferred | None:
    return turn.ask(tr("Write the time as 2027-03-31 14:30."), on_answer(take_time, draft))


@action("take_record_time")
def take_time(turn: Turn, answer: str, draft: Draft) -> Deferred | None:
    start = free_times.moment_of(answer, _book(turn, draft).definition.zone)
    return go_on(
        turn, replace(draft, slot=new_choice()).with_entry(start=start, resource=draft.wanted)
    )


def _asks_for_name(turn: Turn, draft: Draft) -> bool:
    return (draft.is_by_staff or turn.person.is_web_guest) and not draft.record_id


def _guests_name(turn: Turn) -> str:
    return turn.person.name if turn.person.is_web_guest else ""


def _form_fields(turn: Turn, book: Book, draft: Draft) -> list[Field]:
    form = book.fields_to_change(_record_of(turn, draft))
    fields = [replace(f, value=draft.entry.values.get(f.name, "")) for f in form]
    if not _asks_for_name(turn, draft):
        return fields
    label, name = (
        (tr("Name"), draft.name) if draft.is_by_staff else (tr("Your name"), _guests_name(turn))
    )
    return [Field(_NAME, label, value=name, longest=80), *fields]


@action("fill_in_record")
def fill_in(turn: Turn, draft: Draft) -> Deferred | None:
    book = _book(turn, draft)
    title, fields = wording.collection_title(book.collection.name), _form_fields(turn, book, draft)
    has_values = turn.event.form_values is not None
    # A chat has one open question, so of an answer's several drafts each waits for a press.
    if (turn.is_on_site or draft.answer == turn.event.digest) and not has_values:
        options = turn.own_choice(_LIFETIME_S)
        if not turn.is_on_site:  # Its questions may be interrupted, so it can be pressed again.
            del options["choice"]
        form = turn.button(tr("Continue"), fill_in.bind(draft), **options)
        buttons = [replace(form, fields=tuple(fields))]
        texts: Texts = [heading(title), _when(book, draft.entry), draft.entry.service]
        if draft.entry.start and not draft.record_id:
            buttons.append(_another_time_button(turn, book, draft))
        _show(turn, draft, texts, buttons)
        return None
    if len(fields) == 1 and fields[0].required:  # There is nothing to choose, so it is asked for.
        fields = [replace(fields[0], value="")]
    handler = on_submit(take_values, draft)
    return forms.begin(turn, title, fields, handler, passes_questions=not draft.is_by_staff)


@action("take_record_values")
def take_values(turn: Turn, values: dict[str, str], draft: Draft) -> None:
    typed = {name: value for name, value in values.items() if name != _NAME}
    _retire(turn, draft)
    draft = replace(draft, name=values.get(_NAME, draft.name), slot=new_choice())
    if _NAME in values and not draft.is_by_staff:
        turn.change_profile("name", values[_NAME], turn.person)
        turn = turn.refreshed()
    draft = draft.with_entry(values=typed)
    if turn.person.is_web_guest and not turn.person.name:  # A page's form does not ask for it.
        fill_in(turn.without_values(), draft)
    else:
        _review(turn, _book(turn, draft), draft)


def _question(book: Book, draft: Draft) -> str:
    collection = book.collection
    if draft.is_by_staff:
        return tr("Save this?")
    if collection.approvers:
        return tr("Send this to {names}?", names=", ".join(collection.approvers))
    if collection.calendar and collection.approval == "none":
        return tr("Book this? It goes to the staff.")
    return tr("Send this to the staff?")


def _when(book: Book, entry: Entry) -> str:
    if not (book.collection.calendar and entry.start):
        return ""
    end = entry.start + book.collection.calendar.length_s(entry.service)
    return wording.span(entry.start, end, book.definition.zone)


def _another_time_button(turn: Turn, book: Book, draft: Draft) -> Button:
    start = draft.entry.start
    assert start
    other = go_on.bind(
        draft.with_entry(start=None, resource=draft.wanted), _day_of(book, start), start
    )
    return _button(turn, tr("Another time"), other)


def _replace_older(turn: Turn, book: Book, draft: Draft) -> str:
    """Stops older drafts from being sent. Returns the choice for this one's buttons."""
    theirs = f"draft {turn.person.id} {book.agent_id} "
    together = f"{theirs}{draft.answer or draft.slot} "
    withdraw_choices(turn.db, turn.person.id, theirs, but_start=together)
    withdraw_choice(turn.db, choice := together + draft.slot)
    return choice


def _consequences(book: Book, draft: Draft, changed: StaffRecord | None) -> Texts:
    """Says who will see a draft, and what happens to the record that it changes."""
    if draft.is_by_staff:
        return (
            []
            if changed
            else [tr("It is not in their own chat, and they get no messages about it.")]
        )
    texts: Texts = [
        tr("They and the agent's managers will see this, but nothing else of our conversation.")
        if book.collection.approvers
        else tr("They will see only this, and nothing else of our conversation.")
    ]
    if changed and rules.keeps_confirmation(book, changed, draft.entry):
        texts.append(tr("This is a change. If it is declined, what was confirmed still holds."))
    elif changed and changed.as_confirmed is not None and book.collection.approval != "none":
        texts.append(tr("⚠️ This replaces what was confirmed, even if it is declined."))
    return texts


def _review(turn: Turn, book: Book, draft: Draft, lead: str = "") -> None:
    """Shows exactly what would be sent, with a Send button."""
    entry, calendar = draft.entry, book.collection.calendar
    if not draft.is_by_staff:
        draft = replace(draft, name=sending.own_name(turn))
    options = ButtonOptions(
        choice=_replace_older(turn, book, draft), only_for=turn.person.id, lifetime_s=_LIFETIME_S
    )
    # A record keeps the fields that the definition has dropped, so they are sent again too.
    changed = _record_of(turn, draft)
    old = changed.fields if changed else {}
    new = {f.name: f.shown(entry.values.get(f.name, "")) for f in book.form_fields}
    values = {name: with_hidden_shown(value) for name, value in (old | new).items()}
    name = draft.name or (changed.name if changed else "")
    texts: Texts = [lead, heading(_question(book, draft)), Text(name, label=name and tr("From:"))]
    if changed and changed.starts_at != entry.start:
        texts.append(Text(wording.when(changed), label=tr("Instead of:")))
    if book.collection is REQUESTS:
        texts.append(quote(values[REQUEST_TEXT]))
    else:
        if not (when := _when(book, entry)):
            texts.insert(2, wording.collection_title(book.collection.name))
        texts += record_cards.details(when, entry.service, entry.resource, values)
        texts.append(record_cards.zone_notice(entry.start, book.definition.time_zone, turn.person))
    if entry.file_ids:
        files = FileSet.of_space(turn.db, personal_space(turn))
        texts += [Text(files.by_id(each).path, label=tr("Attached:")) for each in entry.file_ids]
    texts += _consequences(book, draft, changed)
    label = tr("Save") if draft.is_by_staff else tr("Send")
    buttons = [replace(turn.button(label, send.bind(draft), **options), is_primary=True)]
    if (fields := _form_fields(turn, book, draft)) and book.collection is not REQUESTS:
        edit = _button(turn, tr("Edit"), fill_in.bind(draft))
        # The site would draw the fields here, and Send would ignore what was typed in them.
        buttons.append(edit if turn.is_on_site else replace(edit, fields=tuple(fields)))
    if calendar and entry.start:
        buttons.append(_another_time_button(turn, book, draft))
    discard = tr("Cancel") if draft.is_by_staff else tr("Don't send")
    buttons.append(turn.button(discard, keep_from_staff, **options))
    _show(turn, draft, texts, buttons)


@action("keep_from_staff")
def keep_from_staff(turn: Turn) -> None:
    """Discards a draft."""
    turn.say(tr("Nothing was sent."))


@action("send_record")
def send(turn: Turn, draft: Draft) -> None:
    """Stores the draft. If its time was taken meanwhile, offers the nearest free ones."""
    book = _book(turn, draft)
    try:
        with savepoint(turn.db):
            if draft.record_id:
                sending.revise(turn, book, draft.record_id, draft.revision, draft.entry)
            elif draft.is_by_staff:
                sending.enter(turn, book, draft.entry, draft.name)
            else:
                sending.send(turn, book, draft.entry, draft.name)
        _retire(turn, draft)
    except TimeTaken:
        _retire(turn, draft)
        assert draft.entry.start
        start = draft.entry.start
        day = _day_of(book, start)
        draft = replace(draft, slot=new_choice()).with_entry(start=None, resource=draft.wanted)
        lead = tr("Sorry, that time was taken meanwhile, so nothing was sent.")
        if other := free_times.at(turn.db, _search(book, draft), start):
            lead += " " + tr("{resource} is still free then.", resource=other.resource)
            _review(turn, book, draft.with_entry(start=start, resource=other.resource), lead)
        else:
            _offer_times(turn, book, draft, day, start, lead)


def of_record(turn: Turn, record_id: int) -> Draft:
    """Returns a draft that changes a record. Refuses if the person may not change it now."""
    record, actor = acting.record_and_actor(turn, record_id)
    turn.agent_id = record.agent_id
    rules.require_changeable(record, acting.calendar_of(turn, record), actor)
    return Draft(Entry.of(record), record.id, record.revision, is_by_staff=actor is not None)


@record_actions.move.define
def move(turn: Turn, record_id: int) -> Deferred | None:
    draft = of_record(turn, record_id)
    start = draft.entry.start or 0
    book = _book(turn, draft)
    day = _day_of(book, start)
    return begin(turn, replace(draft, entry=book.to_move(draft.entry)), day, start)


@record_actions.book_again.define
def book_again(turn: Turn, record_id: int) -> Deferred | None:
    """Begins a new booking like one of the person's own that is over."""
    record, actor = acting.record_and_actor(turn, record_id)
    if actor:
        raise Refusal(tr(EXPIRED))
    book = acting.own_book(turn, record.collection)
    values = {f.name: record.fields.get(f.name, "") for f in book.form_fields}
    entry = replace(book.to_move(Entry.of(record)), values=values)
    return begin(turn, Draft(entry), _day_of(book, max(record.starts_at or 0, time.time())))


def add_button(turn: Turn, collection: Collection) -> Button:
    """Returns the button with which staff enter a record for someone."""
    label = tr("Add: {collection}", collection=clipped(collection.name, 40))
    return turn.button(label, begin.bind(Draft(Entry(collection.name), is_by_staff=True)))


@record_actions.edit.define
def edit(turn: Turn, record_id: int) -> Deferred | None:
    draft = of_record(turn, record_id)
    return fill_in(turn if draft.is_by_staff else turn.in_private(), draft)
