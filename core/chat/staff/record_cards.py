"""Draws a record for its staff and for its sender, and keeps both informed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import get_args

from core.agents import access
from core.agents.definition.page import REQUEST_TEXT
from core.chat.base.buttons import ButtonOptions, add_button
from core.chat.base.cards import Texts, heading, quote
from core.chat.base.effects import Sending
from core.chat.base.turn import ANSWER, Turn, card
from core.chat.staff import blocking, desk, record_actions, replies, takeover, visitors
from core.delivery import sent_messages
from core.forms import Field
from core.language import tr, tr_noop, use_language
from core.memory.files import FileSet
from core.messages.addresses import Address
from core.messages.cards import Button, Card, Text
from core.people.person import Person
from core.people.time_zones import zone_of
from core.staff import calendar_file, questions, records, wording
from core.staff.desks import Desk
from core.staff.records import Change, StaffRecord, Status

_MOST_HISTORY = 6
_MOST_PRESENTED = 50
_MOST_COPIES = 3
_COPY = " again "  # In the slot of a card that was posted again.
_FROM_STAFF: dict[Change, str] = {
    "confirmed": tr_noop("✅ The staff have confirmed your request:"),
    "declined": tr_noop("❌ The staff have declined your request:"),
    "cancelled": tr_noop("🚫 The staff have cancelled this:"),
    "expired": tr_noop("⌛ The staff did not answer in time, so this is not booked:"),
    "done": tr_noop("☑️ The staff have marked this as done:"),
    "moved": tr_noop("The staff have moved this. It is now:"),
    "kept": tr_noop("↩️ The staff have not approved your change. This still holds:"),
    "edited": tr_noop("The staff have changed this. It is now:"),
}
_FOR_THE_MODEL: dict[Change, str] = {
    "expired": "did not answer in time, so it expired",
    "done": "marked it as done",
    "kept": "did not approve the change, so this still holds",
}
_FROM_VISITOR: dict[Change, str] = {
    "cancelled": tr_noop("{name} has cancelled number {number}."),
    "moved": tr_noop("{name} has moved number {number} to {time}."),
    "edited": tr_noop("{name} has changed number {number}."),
}


def details(when: str, service: str, resource: str, fields: Mapping[str, str]) -> Texts:
    booked = [(tr("When"), when), (tr("Service"), service), (tr("With"), resource)]
    # A later line of a value is indented, so that it cannot pass for another field.
    lines = [(label, value.replace("\n", "\n  ")) for label, value in [*booked, *fields.items()]]
    return [Text(value, label=f"{label}:") for label, value in lines if value]


def details_of(record: StaffRecord) -> Texts:
    if record.is_request:
        return [quote(record.fields.get(REQUEST_TEXT, ""))]
    return details(wording.when(record), record.service, record.resource, record.fields)


def _changed_names(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [name for name in now if now[name] != before.get(name, "")]


def _changes(before: Mapping[str, str], now: Mapping[str, str]) -> Texts:
    names = _changed_names(before, now)
    return details("", "", "", {n: f"{before.get(n) or '–'} → {now[n] or '–'}" for n in names})


def changing_buttons(turn: Sending, record: StaffRecord, only_for: int | None) -> list[Button]:
    if not record.is_open:
        return []
    button = partial(add_button, turn.db, agent_id=record.agent_id, only_for=only_for)
    is_booking = record.starts_at and record.status != "blocked"
    buttons = [button(tr("Move"), record_actions.move.bind(record.id))] if is_booking else []
    if record.fields and not record.is_request:
        buttons.append(button(tr("Edit"), record_actions.edit.bind(record.id)))
    cancel = button(tr("Cancel it"), record_actions.ask_to_cancel.bind(record.id))
    return [*buttons, replace(cancel, is_destructive=True)]


def decisions_on(record: StaffRecord) -> dict[Status, str]:
    """Returns the statuses that staff can give a record now, each with its button's label."""
    if record.is_open and record.status == "waiting" and not record.is_question:
        return {"confirmed": tr("Confirm"), "declined": tr("Decline")}
    return {"done": tr("Done")} if record.is_open and record.ends_at is None else {}


def reply_field() -> Field:
    return Field(ANSWER, tr("Your reply"), "long_text", longest=3000)


def for_staff(turn: Sending, record: StaffRecord) -> Card:
    button = partial(add_button, turn.db, agent_id=record.agent_id)
    buttons = [
        button(label, record_actions.decide.bind(record.id, status, record.revision))
        for status, label in decisions_on(record).items()
    ]
    if record.person_id:
        answer = reply_field()
        buttons += [
            replace(button(tr("Reply"), replies.ask_for_reply.bind(record.id)), fields=(answer,)),
            button(tr("Take over"), takeover.take_over.bind(record.id)),
            button(tr("Block"), blocking.ask_to_block.bind(record.id)),
        ]
    if len(alike := questions.alike(turn.db, record)) > 1:
        label = tr("Alike questions ({count})", count=len(alike))
        buttons.append(button(label, record_actions.show_alike.bind(record.id)))
    if not record.is_request:
        buttons += changing_buttons(turn, record, None)
    agent = access.name_of(turn.db, record.agent_id)
    title = tr("Request {number} to {agent}", number=record.id, agent=agent)
    if record.is_question:
        title = tr(
            "Question {number}, which {agent} could not help with", number=record.id, agent=agent
        )
        buttons.sort(key=lambda each: not each.fields)  # Reply comes first.
    elif not record.is_request:
        title = f"{wording.collection_title(record.collection)} #{record.id} · {agent}"
    sender = Text(record.name, label=tr("From:") if record.name else "")
    texts: Texts = [heading(title), sender, *details_of(record)]
    if record.confirmed_fields is not None:
        texts.append(tr("This is a change. If it is declined, what was confirmed still holds."))
        texts += _changes(record.confirmed_fields, record.fields)
    return replace(card(*texts, *_history(turn, record), buttons=buttons), topic=record.topic)


def _history(turn: Sending, record: StaffRecord) -> Texts:
    """Returns a record's latest changes, and its status unless they show it."""
    entries = [each for each in records.history_of(turn.db, record) if each.change != "sent"]
    lines: Texts = [
        f"{wording.history_line(each, record.zone)} · {wording.moment(each.at, record.zone)}"
        for each in entries[-_MOST_HISTORY:]
    ]
    statuses = [each.change for each in entries[-_MOST_HISTORY:] if each.change in get_args(Status)]
    is_new_request = record.is_request and record.is_open and not entries
    is_shown = is_new_request or statuses[-1:] == [record.status]
    return lines if is_shown else [*lines, wording.status_of(record)]


def post(turn: Sending, record: StaffRecord, at: Desk | None = None) -> None:
    """Sends a record's card to its staff, where it replaces the earlier one. `at` gets it too."""
    account = visitors.account_of(turn, record)
    chats = {
        each.address.chat_key: each for each in filter(None, [at, *desk.all_for(turn, record)])
    }
    for chat_key, each in chats.items():
        with use_language(each.language):
            made = for_staff(turn, record)
            first, *copies = _slots_in(record, chat_key)
            for slot in (first, *sent_messages.filled_among(turn.db, copies)):
                turn.effects.send(turn.db, each.address, replace(made, slot=slot), account)


def _slot_of(record: StaffRecord, chat_key: str) -> str:
    return f"{record.topic} in {chat_key}"


def _slots_in(record: StaffRecord, chat_key: str) -> list[str]:
    """Returns the slots for a record's first card in a chat, and for its later copies."""
    first = _slot_of(record, chat_key)
    return [first, *(f"{first}{_COPY}{number}" for number in range(_MOST_COPIES))]


def post_again(turn: Turn, record: StaffRecord) -> None:
    """Sends one more card of a record here. The first and the newest few are kept up to date."""
    slots = _slots_in(record, turn.event.address.chat_key)
    filled = sent_messages.filled_among(turn.db, slots)
    free = [each for each in slots if each not in filled]
    slot = free[0] if free else next(each for each in filled if each != slots[0])
    sent_messages.empty(turn.db, slot)
    turn.send(replace(for_staff(turn, record), slot=slot))


def present(turn: Sending, record: StaffRecord) -> None:
    """Sends a record's card and its files to its staff."""
    post(turn, record)
    if record.file_ids:
        file_set = FileSet.of_space(turn.db, visitors.space_of(turn, record))
        for file in (each for each in file_set.files if each.id in record.file_ids):
            _tell_staff(turn, record, partial(Card, file_set.upload(turn.db, file)))


def present_waiting(turn: Sending, *conditions: records.Condition) -> None:
    """Sends the newest undecided records to their staff, who have changed."""
    waiting = (records.row.status == "waiting", *conditions)
    older = max(records.count(turn.db, *waiting) - _MOST_PRESENTED, 0)
    for record in records.load(turn.db, *waiting, skip=older):
        present(turn, record)


def after_erasure(turn: Sending, record: StaffRecord, *, was_open: bool) -> None:
    """Takes the sender off the record's card in every chat that has one, even a former one."""
    start = _slot_of(record, "")
    languages = {each.address.chat_key: each.language for each in desk.all_for(turn, record)}
    for slot in sent_messages.slots_that_begin(turn.db, start):
        chat_key = slot.removeprefix(start).partition(_COPY)[0]
        with use_language(languages.get(chat_key, "")):
            made = replace(for_staff(turn, record), slot=slot)
            turn.effects.send(turn.db, Address.of_chat_key(chat_key), made, None)
    if was_open and record.status == "cancelled":  # An edited message alerts nobody.
        line = tr_noop("Number {number} is cancelled, because its sender erased their data.")
        _tell_staff(turn, record, lambda: card(tr(line, number=record.id)))


def _tell_staff(turn: Sending, record: StaffRecord, draw: Callable[[], Card]) -> None:
    for each in desk.all_for(turn, record):
        with use_language(each.language):
            made = replace(draw(), topic=record.topic)
            turn.effects.send(turn.db, each.address, made, visitors.account_of(turn, record))


def for_visitor(turn: Sending, record: StaffRecord, lead: str) -> Card:
    zone = zone_notice(record.starts_at, record.time_zone, visitors.visitor_of(turn, record))
    buttons = changing_buttons(turn, record, record.person_id)
    title = (
        "" if record.starts_at or record.is_request else wording.collection_title(record.collection)
    )
    return card(lead, title, *details_of(record), zone, buttons=buttons)


def zone_notice(at: float | None, time_zone: str, reader: Person) -> str:
    """Names the business's time zone, if the reader's clock is known to differ from it."""
    if at is None or not reader.time_zone:
        return ""
    ours, theirs = (
        datetime.fromtimestamp(at, z).utcoffset() for z in (zone_of(time_zone), reader.zone)
    )
    return "" if ours == theirs else tr("Times are in {time_zone}.", time_zone=time_zone or "UTC")


def calendar_cards(turn: Sending, record: StaffRecord) -> list[Card]:
    """Returns the calendar file, if the booking is confirmed or its sender may already have one."""
    changes = [each.change for each in records.history_of(turn.db, record)]
    was_confirmed = "confirmed" in changes or record.status == "confirmed"
    if record.starts_at is None or not was_confirmed:
        return []
    return [Card(calendar_file.of(record, access.name_of(turn.db, record.agent_id), len(changes)))]


def after_staff_change(turn: Sending, record: StaffRecord, change: Change, at: Desk | None) -> None:
    """Updates the staff's card, and tells the sender once."""
    post(turn, record, at)
    if change in ("declined", "expired") and record.status == "confirmed":
        change = "kept"
    if record.person_id is None:
        return
    with visitors.use_visitor_language(turn, record):
        told = for_visitor(turn, record, tr(_FROM_STAFF[change]))
        if change in ("cancelled", "declined", "expired") and record.starts_at:
            again = record_actions.book_again.bind(record.id)
            mine = ButtonOptions(agent_id=record.agent_id, only_for=record.person_id)
            told = told.with_button(add_button(turn.db, tr("Book another time"), again, **mine))
        for made in (told, *calendar_cards(turn, record)):
            visitors.tell_visitor(turn, record, made)
    what = _FOR_THE_MODEL.get(change, f"{change} it")
    visitors.add_to_history(
        turn, record, "[The staff answered.]", f"[They {what}: {wording.summary(record)}]"
    )


def after_visitor_change(
    turn: Sending, before: StaffRecord, record: StaffRecord, change: Change
) -> None:
    """Updates the staff's card. An edited message alerts nobody, so a line follows it."""
    post(turn, record)

    def line() -> Card:
        facts = {"name": record.name, "number": record.id, "time": wording.when(record)}
        # It gives no values: erasure cannot redraw it, and its readers may be new approvers.
        names = ", ".join(_changed_names(before.fields, record.fields))
        return card(
            tr(_FROM_VISITOR[change], **facts), names and tr("Changed {names}.", names=names)
        )

    _tell_staff(turn, record, line)
    visitors.add_to_history(
        turn, record, f"[I {change} it.]", f"[Now {record.status}: {wording.summary(record)}]"
    )
