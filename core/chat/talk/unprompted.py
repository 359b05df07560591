"""Sends a message that nobody has just asked for: that of a schedule, or of an outside event."""

from datetime import datetime

from core.agents import access, versions
from core.agents.access import Agent
from core.chat.base.actions import BoundAction
from core.chat.base.cards import heading
from core.chat.base.session import continue_with_agent, enter_session
from core.chat.base.turn import Deferred, IgnoreEvent, Turn
from core.chat.base.usual_turn import Session
from core.chat.staff import takeover
from core.chat.talk.run import run_agent
from core.errors import Refusal
from core.language import tr
from core.memory import history
from core.people.person import Role
from core.runs.context import RunInput


def is_former_manager(turn: Turn) -> bool:
    """Tells whether a message for a manager has come to someone who is not one."""
    return not turn.person.is_room and not access.manages(turn.db, turn.person, turn.agent_id)


def is_role_known(turn: Turn) -> bool:
    """Returns False if the person's role has expired only because the directory is unreachable."""
    return turn.person.was_last_a_member == (turn.person.role >= Role.MEMBER)


def open_agent(turn: Turn) -> Agent:
    """Returns the turn's agent. Drops the event if the recipient may not use it, or is blocked."""
    try:
        agent = access.usable(turn.db, turn.person, turn.agent_id)
    except Refusal:
        raise IgnoreEvent("the agent is no longer open to them") from None
    turn.refuse_if_blocked(agent)
    return agent


def address_as_visitor(turn: Turn, agent: Agent, stop: BoundAction) -> None:
    """Prepares a turn in which the owner's words reach a visitor.

    The agent pays, and each card gets a button that runs `stop`. A take-over skips a schedule,
    but not an outside event, which would never come again.
    """
    space = turn.space_in(agent)
    if turn.event.schedule_id and space.is_with_staff and takeover.active_takeover(turn, space):
        raise IgnoreEvent("staff have the conversation")
    turn.is_paid_by_agent = True
    # The press is urgent, so that it does not wait behind a flood of what it stops.
    turn.stop_button = turn.button(tr("Stop these"), stop, is_urgent=True)


def say(turn: Turn, agent: Agent, icon: str, cause: str, text: str) -> None:
    """Sends plain text. It enters the conversation as the answer to `cause`."""
    buttons = []
    if _is_elsewhere(turn, agent):
        buttons.append(turn.button(tr("Talk to {agent}", agent=agent.name), continue_with_agent))
    session = _session(turn, agent)
    exchange = history.Exchange(cause, text, datetime.now(turn.person.zone), "")
    is_long = bool(versions.in_use(turn.db, agent).servers)
    history.add_exchange(
        turn.db, session.space, session.conversation_id, exchange, is_window_long=is_long
    )
    turn.say(heading(f"{icon} {agent.name}"), text, buttons=buttons)


def run(
    turn: Turn, agent: Agent, icon: str, task: RunInput, *, starts_flow: bool = False
) -> Deferred:
    lead = [heading(f"{icon} {agent.name}")]
    return run_agent(turn, _session(turn, agent), task, starts_flow=starts_flow, lead=lead)


def _is_elsewhere(turn: Turn, agent: Agent) -> bool:
    return turn.state.building or turn.state.agent_id not in (None, agent.id)


def _session(turn: Turn, agent: Agent) -> Session:
    """Returns the session. A chat that has switched to another agent is not switched back."""
    if not _is_elsewhere(turn, agent):
        return enter_session(turn)
    space = turn.space_in(agent)
    return Session(agent, space, history.latest(turn.db, space))
