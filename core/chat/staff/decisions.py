"""Decides, cancels and ends records, and handles their timers and their sender's erasure."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from core.agents import access
from core.chat.base import alerts
from core.chat.base.actions import action
from core.chat.base.effects import Sending
from core.chat.base.turn import Turn
from core.chat.staff import (
    acting,
    desk,
    drafts,
    record_actions,
    record_cards,
    sending,
    staff_drafts,
    visitors,
)
from core.errors import Refusal
from core.language import tr
from core.memory import space as spaces
from core.staff import records, rules
from core.staff.records import StaffRecord, Status

_MOST_DUE_AT_ONCE = 20  # For each sweep, so that many reminders leave time for live turns.


def _is_the_only_manager(turn: Turn, agent_id: int) -> bool:
    """Tells whether the person manages the agent, and nobody else is its owner or an editor.

    Admins are not counted: they could act, but they are not told about requests.
    """
    named = {person.id for person in alerts.named_managers(turn.db, agent_id)}
    return access.manages(turn.db, turn.person, agent_id) and named <= {turn.person.id}


@record_actions.decide.define
def decide(turn: Turn, request_id: int, state: Status, revision: int = 0) -> None:
    """Confirms, declines or ends a record, if it still says what its card showed."""
    record = desk.record_for_staff(turn, request_id)
    if record.status == "cancelled" and not (record.person_id or record.name):
        raise Refusal(tr("That request is gone: its sender has erased their data."))
    if record.revision != revision and record.is_open:
        turn.say(tr("That has changed since the card was drawn. Here it is now."))
        turn.send(record_cards.for_staff(turn, record))
        return
    if record.person_id == turn.person.id and not _is_the_only_manager(turn, record.agent_id):
        raise Refusal(tr("That request is your own, so someone else must decide it."))
    if turn.person.is_room and record.person_id:
        raise Refusal(tr("You are writing anonymously. Write as yourself to decide."))
    calendar = acting.calendar_of(turn, record)
    record = rules.set_status(turn.db, record, state, calendar, acting.actor_of(turn))
    record_cards.after_staff_change(turn, record, state, desk.answering_from(turn, record))
    if record.is_request and state == "confirmed":
        _offer_to_hold_a_time(turn, record)


def _offer_to_hold_a_time(turn: Turn, request: StaffRecord) -> None:
    """A request may ask for a time in its own words. Confirming that holds none."""
    view = desk.view_of(turn, request.agent_id)
    collections = acting.live_definition(turn, request.agent_id).staff_collections
    buttons = [
        drafts.add_button(turn, each) for each in collections if each.calendar and view.covers(each)
    ]
    if buttons:
        turn.say(
            tr("That holds no time in the calendar. If it needs one, add it."), buttons=buttons
        )


@record_actions.ask_to_cancel.define
def ask_to_cancel(turn: Turn, record_id: int) -> None:
    record, actor = acting.record_and_actor(turn, record_id)
    rules.require_changeable(record, acting.calendar_of(turn, record), actor)
    options = turn.own_choice()
    buttons = [
        turn.button(tr("Yes, cancel it"), cancel.bind(record_id), **options),
        turn.button(tr("Keep it"), keep, **options),
    ]
    turn.say(
        tr("Cancel this?"),
        record.name if actor else "",
        *record_cards.details_of(record),
        buttons=buttons,
    )


@action("keep_record")
def keep(turn: Turn) -> None:
    turn.say(tr("It stays as it is."))


@action("cancel_record")
def cancel(turn: Turn, record_id: int) -> None:
    record, actor = acting.record_and_actor(turn, record_id)
    done = tr("🚫 It is cancelled.")
    if actor:
        turn.say(done)
        cancel_as_staff(turn, record)
    else:
        calendar = acting.calendar_of(turn, record)
        record = rules.set_status(turn.db, record, "cancelled", calendar, None)
        record_cards.after_visitor_change(turn, record, record, "cancelled")
        sending.answer_sender(turn, record, record_cards.for_visitor(turn, record, done))


def cancel_as_staff(turn: Turn, record: StaffRecord) -> None:
    calendar = acting.calendar_of(turn, record)
    record = rules.set_status(turn.db, record, "cancelled", calendar, acting.actor_of(turn))
    record_cards.after_staff_change(turn, record, "cancelled", None)


def handle_due(timer: Sending) -> None:
    """Expires the waiting bookings that are due, and sends the reminders that are."""
    db = timer.db
    for agent_id, record_id in records.due(db, _MOST_DUE_AT_ONCE):
        records.lock_agent(db, agent_id)
        record = records.get(db, record_id)
        if record is None or record.due_at is None or record.due_at > time.time():
            continue  # Another worker has just handled it.
        if record.status == "waiting":
            calendar = None
            with contextlib.suppress(Refusal):  # One broken version must not stop every timer.
                calendar = acting.calendar_of(timer, record)
            expired = rules.set_status(db, record, "expired", calendar, None)
            record_cards.after_staff_change(timer, expired, "expired", None)
            continue
        record = records.change(db, record, due_at=None)
        if record.person_id and (record.starts_at or 0) > time.time():
            with visitors.use_visitor_language(timer, record):
                made = record_cards.for_visitor(timer, record, tr("⏰ A reminder of your booking:"))
                visitors.tell_visitor(timer, record, replace(made, is_scheduled=True))


def erase_records(turn: Turn) -> Callable[[], None]:
    """Erases the person from their records. Returns the step that then tells the staff."""
    own = [space for _, space in spaces.all_own(turn.db, turn.person)]
    erased = list(rules.erase(turn.db, turn.person.id, own))
    staff_drafts.withdraw(turn.db, [after for _, after in erased])

    def tell_staff() -> None:
        for before, after in erased:
            record_cards.after_erasure(turn, after, was_open=before.is_open)

    return tell_staff
