"""Asks for a person's consent before an agent's own bot shows their data from other chats.

The agent's owner holds the bot's token and can read its chats. So what a person has said elsewhere
passes through that bot only after they have agreed. They are asked once.
"""

from sqlalchemy import exists, or_, select

from core import schedules
from core.agents import access
from core.chat.account.erase import erase
from core.chat.account.subscriptions import stop_event, stop_schedule
from core.chat.base import held
from core.chat.base.actions import action
from core.chat.base.buttons import new_choice, runs_any_of
from core.chat.base.cards import heading
from core.chat.base.stop import stop_turn
from core.chat.base.turn import Turn, cancel
from core.chat.manage.announcements.message import opt_in, opt_out
from core.errors import NotFound
from core.language import tr
from core.memory import space as spaces
from core.memory.space import Space
from core.messages.cards import Text
from core.messages.events import Event
from core.people.destinations import OWN_BOT
from core.runs.external import consents
from core.storage import tables

_HARMLESS_COMMANDS = ("help", "stop", "erase")
_SPACE_TABLES = (
    tables.messages,
    tables.notes,
    tables.files,
    tables.records,
    tables.schedules,
    tables.runs,
)
_BUTTON_LIFETIME_S = 86_400


def ask_if_needed(turn: Turn) -> bool:
    """Tells whether the event must wait for the person's consent. If so, asks for it."""
    event = turn.event
    if not (event.address.via and event.is_private) or _is_harmless(turn):
        return False
    try:
        agent = access.visited(turn.db, turn.person, turn.agent_id)
    except NotFound:
        if not _has_own_profile(turn) or event.command == "start":  # It may be an invitation.
            return False
        raise
    space = turn.space_in(agent)
    if space.only_in_own_bot or consents.covers(turn.db, space, OWN_BOT):
        return False
    if not (_has_own_profile(turn) or _has_data(turn, space)):
        spaces.begin_in_own_bot(turn.db, space)
        return False
    if event.is_unprompted:
        turn.refuse_if_blocked(agent)
    due = schedules.own(turn.db, turn.person, event.schedule_id) if event.schedule_id else None
    if due and due.plan.follows:  # They must be able to stop it without agreeing.
        turn.stop_button = turn.button(tr("Stop these"), stop_schedule.bind(due.plan.follows))
    _ask(turn, agent.name)
    return True


def _is_harmless(turn: Turn) -> bool:
    """Tells whether the reply to the event cannot reveal any data from other chats."""
    event = turn.event
    if event.schedule_id:  # A plain reminder repeats only what was said in this bot.
        reminder = schedules.own(turn.db, turn.person, event.schedule_id)
        return reminder is None or reminder.plan.action == "say"
    harmless = (open_own_bot, erase, cancel, stop_turn, stop_schedule, stop_event, opt_out, opt_in)
    return event.command in _HARMLESS_COMMANDS or (
        bool(event.token) and runs_any_of(turn.db, event.token, *harmless)
    )


def _has_own_profile(turn: Turn) -> bool:
    """Tells whether the person's profile holds more than their messenger name and language.

    The messenger gives those two to the bot's owner in any case.
    """
    person = turn.person
    is_renamed = person.name not in ("", person.account_of(turn.event.sender).name)
    return bool(person.about or person.time_zone or is_renamed)


def _has_data(turn: Turn, space: Space) -> bool:
    has_rows = (exists().where(table.c.space_id == space.id) for table in _SPACE_TABLES)
    return bool(turn.db.scalar(select(or_(*has_rows))))


def _ask(turn: Turn, agent: str) -> None:
    allow = open_own_bot.bind(waiting=turn.event)
    turn.say(
        heading(tr("Use what {agent} knows about you here?", agent=agent)),
        tr(
            "This bot belongs to the agent's owner, who could read this chat through Telegram. If"
            " you allow it, your profile and what you told the agent elsewhere can appear here."
        ),
        tr("To keep them from the owner, go on in the main bot instead:"),
        Text(turn.main_bot(), "link"),
        buttons=[
            turn.button(tr("Allow"), allow, choice=new_choice(), lifetime_s=_BUTTON_LIFETIME_S)
        ],
    )


@action("open_own_bot")
def open_own_bot(turn: Turn, waiting: Event) -> None:
    """Saves the consent and queues the waiting event, so that the person need not send it again."""
    space = turn.space_in(access.visited(turn.db, turn.person, turn.agent_id))
    consents.allow(turn.db, space, OWN_BOT)
    turn.effects.enqueue(turn.db, held.again(waiting, f"{turn.event.id}+"))
