"""The session: the agent, the space and the conversation that a turn uses."""

from core.agents import access, own_bots
from core.chat.base.actions import action
from core.chat.base.turn import Turn
from core.chat.base.usual_turn import Session
from core.chat.base.web_chats import path_to
from core.language import tr
from core.memory import history
from core.memory.space import Space
from core.messages.cards import Text
from core.messages.events import Event


def enter_session(turn: Turn, conversation_id: int | None = None) -> Session:
    """Returns the turn's session, and saves it as the chat's current one.

    It uses the given conversation, or else the chat's current one, or else a new one.
    """
    agent = turn.usable(turn.agent_id)
    chat_state = turn.state
    space = turn.space_in(agent)
    client_history = turn.event.message.history
    starts_new = client_history is not None and all(
        role == "user" for role, _ in client_history.messages
    )
    current = (
        chat_state.conversation_id if chat_state.agent_id == agent.id and not starts_new else None
    )
    conversation_id = conversation_id or current or history.begin(turn.db, space)
    if conversation_id != current:
        turn.update_state(agent_id=agent.id, building=False, conversation_id=conversation_id)
    return Session(agent, space, conversation_id)


@action("go_on_with")
def continue_with_agent(turn: Turn) -> None:
    """Switches the chat to the turn's agent, and continues the latest conversation with it."""
    agent = turn.usable(turn.agent_id)
    enter_session(turn, history.latest(turn.db, turn.space_in(agent)))
    turn.say(tr("You are talking to {agent}.", agent=agent.name))


def bound_agent(turn: Turn) -> int | None:
    """Returns the id of the agent whose own bot got the event, if any. It serves no other agent."""
    bot = own_bots.by_id(turn.db, turn.event.address.via) if turn.event.address.via else None
    return bot.agent_id if bot else None


def refuse_other_agent(turn: Turn, agent_id: int | None) -> None:
    """Raises a refusal if this is the own bot of an agent other than the given one."""
    if agent_id is None or bound_agent(turn) != agent_id:
        turn.require_main_bot()


def personal_space(turn: Turn) -> Space:
    """Returns the person's own space in the turn's agent, even if they have lost access to it."""
    return turn.own_space_in(access.visited(turn.db, turn.person, turn.agent_id))


def link_to_tab(turn: Turn, chat: Event, label: str) -> None:
    """Sends a link to the site's tab for another chat.

    A chat on the site never switches between the agent and the builder, so the person changes tabs.
    """
    turn.say(Text(path_to(chat), "link", label))
