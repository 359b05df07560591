"""The agent, space and conversation that a turn takes place in."""

from dataclasses import dataclass

from core.agents import access
from core.agents.access import Agent
from core.chat.turn import Turn
from core.memory import history
from core.memory.space import Space


@dataclass(frozen=True, slots=True)
class Seat:
    agent: Agent
    space: Space
    conversation_id: int


def take_seat(turn: Turn, conversation_id: int | None = None) -> Seat:
    """Makes that conversation, or else the chat's own, the one that the chat is in."""
    agent, place = access.usable(turn.db, turn.holder, turn.agent_id), turn.place
    space = turn.space_in(agent)
    is_afresh = turn.event.earlier is not None and all(r == "user" for r, _ in turn.event.earlier)
    current = place.conversation_id if place.agent_id == agent.id and not is_afresh else None
    conversation_id = conversation_id or current or history.begin(turn.db, space)
    if conversation_id != current:
        turn.move(agent_id=agent.id, building=False, conversation_id=conversation_id)
    return Seat(agent, space, conversation_id)
