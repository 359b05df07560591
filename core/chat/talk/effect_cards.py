"""Shows a tool's effect in the chat. An effect whose card has buttons registers a function here."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch

from core import schedules
from core.chat.account.memory import add_note
from core.chat.base.buttons import ButtonOptions, new_choice
from core.chat.base.cards import describe_timing, quote
from core.chat.base.turn import Turn
from core.chat.manage import saved_answers
from core.chat.manage.builder_entry import open_builder
from core.chat.manage.lessons import add_lesson, ask_for_lesson, discard_proposal
from core.chat.staff import drafts, questions, record_actions
from core.chat.staff.drafts import Draft
from core.chat.talk import consent_cards
from core.errors import Refusal
from core.language import tr
from core.memory.personal_details import personal_detail_in
from core.runs.context import RunContext
from core.runs.effects import ToolEffect
from core.runs.tools.experience import Declined, LessonProposed
from core.runs.tools.offers import AnswerLacked
from core.runs.tools.reminders import ReminderSet
from core.runs.tools.staff_records import CancelOffered, RecordDrafted
from core.schedules import Plan
from core.storage.database import savepoint


@singledispatch
def show_effect(effect: ToolEffect, turn: Turn, context: RunContext) -> None:
    """Sends an effect's cards, unless a function is registered for the effect's type."""
    for card in effect.cards():
        turn.send(card)


@show_effect.register
def _offer_draft(effect: RecordDrafted, turn: Turn, context: RunContext) -> None:
    changed = (effect.changes.id, effect.changes.revision) if effect.changes else ()
    with _saying_refusal(turn):
        answer = turn.event.digest if effect.is_one_of_several else ""
        draft = replace(Draft(effect.entry, *changed), wanted=effect.wanted, answer=answer)
        drafts.begin(turn.without_values(), draft, effect.day, effect.near)


@show_effect.register
def _offer_to_cancel(effect: CancelOffered, turn: Turn, context: RunContext) -> None:
    with _saying_refusal(turn):
        record_actions.ask_to_cancel(turn, effect.record.id)


@contextlib.contextmanager
def _saying_refusal(turn: Turn) -> Iterator[None]:
    """Keeps the turn's answer if a record has changed since the tool read it."""
    try:
        with savepoint(turn.db):
            yield
    except Refusal as refusal:
        turn.say(str(refusal))


@show_effect.register
def _offer_to_ask_staff(effect: AnswerLacked, turn: Turn, context: RunContext) -> None:
    teach = [saved_answers.add_button(turn, effect.question)] if context.agent.is_manager else []
    questions.offer_to_pass_on(turn, effect.question, *teach)


@show_effect.register
def _offer_to_remember(effect: Declined, turn: Turn, context: RunContext) -> None:
    fact = effect.fact
    choice = new_choice()
    options = ButtonOptions(choice=choice, only_for=turn.person.id)
    buttons = [turn.button(tr("Remember it for me"), add_note.bind(fact), **options)]
    if context.agent.is_manager:
        if personal_detail_in(fact, turn.person):
            buttons.append(turn.button(tr("Write a lesson"), ask_for_lesson, asks=tr("The lesson")))
        else:
            buttons.append(
                turn.button(tr("Add it as a lesson"), add_lesson.bind(answer=fact), choice=choice)
            )
        buttons.append(turn.button(tr("Tell the builder"), open_builder))
    lead = tr(
        "A conversation cannot change how I treat other people. I can remember this for you alone:"
    )
    turn.say(lead, quote(fact), buttons=buttons)


@show_effect.register
def _offer_lesson(effect: LessonProposed, turn: Turn, context: RunContext) -> None:
    lesson = effect.lesson
    choice = new_choice()
    keep = turn.button(tr("Keep"), add_lesson.bind(answer=lesson, origin="proposed"), choice=choice)
    turn.say(
        tr("The agent proposes a lesson. If you keep it, it will follow it with everyone:"),
        quote(lesson),
        buttons=[keep, turn.button(tr("Discard"), discard_proposal, choice=choice)],
    )


@show_effect.register
def _set_reminder(effect: ReminderSet, turn: Turn, context: RunContext) -> None:
    """Stores the reminder and shows its real time, which may differ from what the model said."""
    plan = effect.plan
    turn = turn.refreshed()  # An earlier reminder of this answer may have set the time zone.
    if not turn.space_owner.time_zone and plan.timing.time_zone:
        turn.change_profile("time_zone", plan.timing.time_zone, turn.space_owner)
        turn = turn.refreshed()
        schedules.follow_time_zone(turn.db, turn.space_owner)
        if not turn.is_in_room:
            zone = turn.space_owner.time_zone
            turn.say(
                tr("I have put {time_zone} in your profile as your time zone.", time_zone=zone)
            )
    if plan.timing.time_zone == turn.space_owner.time_zone:
        plan = Plan(plan.action, plan.text, plan.timing.model_copy(update={"time_zone": ""}))
    account = turn.chat_account()
    reminder = schedules.add(turn.db, context.space, turn.space_owner, account, plan)
    if reminder is None:
        turn.say(tr("That time has passed meanwhile, so here it is:"), quote(plan.text))
    else:
        when = describe_timing(turn, plan.timing, reminder.next_at)
        turn.say(tr("⏰ Set: {when}.", when=when), quote(plan.text))
        if plan.action != "say":
            consent_cards.offer_for_task(turn, reminder)
