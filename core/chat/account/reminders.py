"""`/reminders`: lists and stops a person's schedules, without using the model."""

from core import schedules
from core.agents import access
from core.chat.account import subscriptions
from core.chat.base.actions import action
from core.chat.base.cards import Item, Texts, clipped, describe_timing, heading, quote, show_list
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.people import person as persons
from core.schedules import Reminder


@action("list_reminders")
def list_reminders(turn: Turn, skip: int = 0) -> None:
    turn = turn.in_private()
    reminders = schedules.all_own(turn.db, turn.person)
    if turn.event.address.via:
        reminders = [each for each in reminders if each.agent_id == turn.agent_id]
    items = [
        Item(
            f"{clipped(each.plan.text, 80)} · {each.agent_name}"
            f" · {describe_timing(turn, each.plan.timing, each.next_at)}",
            show_reminder.bind(schedule_id=each.id),
        )
        for each in reminders[skip:]
    ]
    lead = (
        tr("Press one to stop it.") if items else tr("You have none. Ask an agent to remind you.")
    )
    texts: Texts = [heading(tr("Your reminders")), lead]
    show_list(
        turn, texts, items, subscriptions.offer_buttons(turn), more=list_reminders.bind, skip=skip
    )


def of_channel(turn: Turn) -> list[Reminder]:
    """Returns the agent's schedules for the whole channel, if the turn is in one of its threads."""
    within_id = turn.space_owner.within_id
    channel = persons.by_id(turn.db, within_id) if within_id else None
    found = schedules.all_own(turn.db, channel) if channel else []
    return [each for each in found if each.agent_id == turn.agent_id]


def _own(turn: Turn, schedule_id: int) -> Reminder:
    if reminder := schedules.own(turn.db, turn.space_owner, schedule_id):
        return reminder
    for reminder in of_channel(turn):
        if reminder.id == schedule_id:
            return reminder
    raise Refusal(tr("There is no such reminder. It may have been stopped."))


@action("show_reminder")
def show_reminder(turn: Turn, schedule_id: int) -> None:
    reminder = _own(turn, schedule_id)
    stop_button = turn.button(tr("Stop it"), stop_reminder.bind(schedule_id=schedule_id))
    when = describe_timing(turn, reminder.plan.timing, reminder.next_at)
    turn.say(quote(reminder.plan.text), tr("It comes {when}.", when=when), buttons=[stop_button])


@action("stop_reminder")
def stop_reminder(turn: Turn, schedule_id: int) -> None:
    reminder = _own(turn, schedule_id)
    if turn.is_in_room and reminder.plan.name is not None:  # A manager has sent it here.
        access.managed(turn.db, turn.person, reminder.agent_id)
    schedules.stop(turn.db, reminder)
    turn.say(tr("That reminder is stopped."))
