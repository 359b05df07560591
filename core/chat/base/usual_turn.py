"""Loads all that the usual turn begins with, in one statement instead of six.

The usual turn is a private message that goes on with a conversation, while nothing else is pending
in its chat. Any other turn loads each part when it needs it.
"""

import itertools
import time
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, exists

from core.agents import access
from core.agents.access import Agent
from core.chat.base import state
from core.chat.base.state import ChatState
from core.memory import space
from core.memory.space import Space
from core.messages.events import Event, TextMessage
from core.people import person as persons
from core.people.person import Person
from core.storage.tables import agents, chat_states, grants, inbox, people, questions, runs, spaces


@dataclass(frozen=True, slots=True)
class Session:
    """The agent, the space and the conversation that a turn uses."""

    agent: Agent
    space: Space
    conversation_id: int


_PENDING = (
    exists().where(questions.c.state_key == bindparam("at"), state.IS_OPEN_QUESTION),
    exists().where(inbox.c.lane == bindparam("lane"), inbox.c.event_id != bindparam("event")),
    exists().where(runs.c.space_id == spaces.c.id, runs.c.expires_at > bindparam("now")),
    state.WAS_BLOCKED,
)
_PARTS = (tuple(persons.BY_ACCOUNT.selected_columns), state.COLUMNS, access.COLUMNS, space.COLUMNS)
_ENDS = list(itertools.accumulate((len(each) for each in _PARTS), initial=0))
_PERSON, _STATE, _AGENT, _SPACE = itertools.starmap(slice, itertools.pairwise(_ENDS))
_LOAD = (
    persons.BY_ACCOUNT.add_columns(*itertools.chain(*_PARTS[1:]))
    .join(chat_states, chat_states.c.key == bindparam("at"))
    .join(agents, agents.c.id == chat_states.c.agent_id)
    .join(spaces, (spaces.c.agent_id == agents.c.id) & (spaces.c.person_id == people.c.id))
    .outerjoin(grants, (grants.c.agent_id == agents.c.id) & (grants.c.person_id == people.c.id))
    .where(~chat_states.c.building, spaces.c.only_in_own_bot.is_not(True))
    .where(*(~each for each in _PENDING))
)


def load(db: Connection, event: Event) -> tuple[Person, ChatState, Session] | None:
    """Returns the sender, the chat's state and its session, or None if the turn is not usual."""
    sender = event.sender
    if not (isinstance(event.body, TextMessage) and event.is_private) or event.address.via:
        return None
    persons.lock_account(db, sender)
    who = {"on": sender.messenger, "known_as": sender.id}
    where = {"at": event.state_key, "chat": event.address.chat_key, "lane": event.lane}
    rows = db.execute(_LOAD, {**who, **where, "event": event.digest, "now": time.time()}).all()
    if not rows:
        return None
    person = persons.identify(db, sender, loaded=persons.from_rows([row[_PERSON] for row in rows]))
    chat_state = ChatState(*rows[0][_STATE])
    agent = access.as_seen_by(person, rows[0][_AGENT])
    is_theirs = chat_state.account_id == person.account_of(sender).id
    if not (is_theirs and agent.is_open and chat_state.conversation_id):
        return None
    return person, chat_state, Session(agent, Space(*rows[0][_SPACE]), chat_state.conversation_id)
