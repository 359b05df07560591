"""Reaches a person outside their own turn, when their chat may be with another agent."""

from datetime import datetime

from sqlalchemy import Connection

from core.agents import access
from core.chat.base import state
from core.chat.base.buttons import add_button
from core.chat.base.session import continue_with_agent
from core.language import tr
from core.memory import history
from core.memory import space as spaces
from core.memory.space import Space
from core.messages.addresses import WEB_CHANNEL, Address
from core.messages.cards import Card
from core.people.person import Person


def space_of(db: Connection, person: Person, agent_id: int, address: Address | None) -> Space:
    """Returns the person's space in the agent, to add what is sent to them at `address`."""
    agent = access.visited(db, person, agent_id)
    return spaces.own(db, person, agent, in_own_bot=bool(address and address.via))


def with_way_back(
    db: Connection, made: Card, person: Person, agent_id: int, address: Address
) -> Card:
    """Adds a button that switches the person's chat to the agent, if it is with something else."""
    is_bound = address.channel == WEB_CHANNEL  # A chat on the site has only one agent.
    if is_bound or not made.texts or _state_if_with(db, person, agent_id, address):
        return made
    label = tr("Talk to {agent}", agent=access.name_of(db, agent_id))
    back = add_button(db, label, continue_with_agent, agent_id=agent_id, only_for=person.id)
    return made.with_button(back)


def add_to_history(
    db: Connection,
    person: Person,
    agent_id: int,
    address: Address | None,
    asked: str,
    answered: str,
) -> None:
    """Adds an exchange to the conversation that the person's next message will continue."""
    space = space_of(db, person, agent_id, address)
    chat_state = address and _state_if_with(db, person, agent_id, address)
    if not chat_state:
        conversation_id = history.latest(db, space)
    elif chat_state.conversation_id:
        conversation_id = chat_state.conversation_id
    else:
        conversation_id = history.begin(db, space)
        state.set_first_conversation(db, chat_state, conversation_id)
    exchange = history.Exchange(asked, answered, datetime.now(person.zone), person.name)
    # The agent's next turn shortens the window, if its own is the short one.
    history.add_exchange(db, space, conversation_id, exchange, is_window_long=True)


def _state_if_with(
    db: Connection, person: Person, agent_id: int, address: Address
) -> state.ChatState | None:
    """Returns the state of the person's chat, if that chat is with the agent."""
    states = (state.load(db, address.key, account.id) for account in person.accounts)
    return next((each for each in states if each.agent_id == agent_id and not each.building), None)
