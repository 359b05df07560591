"""A person's schedules, listed and stopped without the model."""

from datetime import datetime

from cronsim import CronSim

from core.agents.definition.schedule import Timing
from core.chat.actions import action
from core.chat.drawing import Item, Texts, clipped, heading, quote, show_list
from core.chat.turn import Turn
from core.errors import Refusal
from core.memory.space import Space
from core.people import profile
from core.runs import schedules
from core.runs.schedules import Plan, Reminder


def when(turn: Turn, timing: Timing, next_at: float | None) -> str:
    zone = timing.zone(turn.person.time_zone)
    if next_at is None:
        return "not again"
    moment = datetime.fromtimestamp(next_at, zone)
    coming = f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M} ({zone.key})"
    if not timing.cron:
        return coming
    repeats = CronSim(timing.cron, moment).explain()
    return f"{repeats[0].lower()}{repeats[1:]}, next on {coming}"


def set_reminder(turn: Turn, space: Space, plan: Plan) -> None:
    """Code says when it will come, whatever the model has said."""
    if not turn.person.time_zone and plan.timing.time_zone:
        profile.change(turn.db, turn.person, "time_zone", plan.timing.time_zone)
        turn = turn.refreshed()
        schedules.follow_time_zone(turn.db, turn.person)
        turn.say(f"I have put {turn.person.time_zone} in your profile as your time zone.")
        plan = Plan(plan.action, plan.text, plan.timing.model_copy(update={"time_zone": ""}))
    account = turn.person.chat_for(turn.event.sender)
    next_at = schedules.add(turn.db, space, turn.person, account, plan)
    if next_at is None:
        turn.say("That time has passed meanwhile, so here it is:", quote(plan.text))
    else:
        turn.say(f"⏰ Set: {when(turn, plan.timing, next_at)}.", quote(plan.text))


@action
def list_reminders(turn: Turn, skip: int = 0) -> None:
    turn = turn.in_private()
    items = [
        Item(
            f"{clipped(each.plan.text, 80)} · {each.agent_name}"
            f" · {when(turn, each.plan.timing, each.next_at)}",
            show_reminder,
            {"schedule_id": each.id},
        )
        for each in schedules.all_own(turn.db, turn.person)[skip:]
    ]
    lead = "Press a number to stop one." if items else "You have none. Ask an agent to remind you."
    texts: Texts = [heading("Your reminders"), lead]
    show_list(turn, texts, items, more=list_reminders, skip=skip)


def _own(turn: Turn, schedule_id: int) -> Reminder:
    if reminder := schedules.own(turn.db, turn.person, schedule_id):
        return reminder
    raise Refusal("There is no such reminder. It may have been stopped.")


@action
def show_reminder(turn: Turn, schedule_id: int) -> None:
    reminder = _own(turn, schedule_id)
    stopping = turn.button("Stop it", stop_reminder, schedule_id=schedule_id)
    coming = when(turn, reminder.plan.timing, reminder.next_at)
    turn.say(quote(reminder.plan.text), f"It comes {coming}.", buttons=[stopping])


@action
def stop_reminder(turn: Turn, schedule_id: int) -> None:
    schedules.stop(turn.db, _own(turn, schedule_id))
    turn.say("That reminder is stopped.")
