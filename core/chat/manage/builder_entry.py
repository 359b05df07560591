"""`/build`: switches a chat to the builder."""

from core.agents import access, sharing
from core.chat.base import held, web_chats
from core.chat.base.actions import action
from core.chat.base.session import link_to_tab, refuse_other_agent
from core.chat.base.shared_actions import open_agent
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr, tr_noop
from core.people.person import KEY, Role

_ONE_AGENT = tr_noop("This page is about one agent. Build another from your messenger.")


@action("build")
def build(turn: Turn) -> None:
    """Opens the builder for the agent that is named or in use, or else for a new agent."""
    if slug := turn.event.text.strip():
        turn.agent_id = access.managed(turn.db, turn.person, slug).id
    may_continue = turn.event.bound_to or not turn.state.building
    if slug or (may_continue and access.manages(turn.db, turn.person, turn.agent_id)):
        open_builder(turn)
    else:
        build_new(turn)


@action("build_new")
def build_new(turn: Turn) -> None:
    if turn.person.role < Role.MEMBER:
        raise Refusal(tr(sharing.NOT_A_MEMBER))
    _enter_builder(turn, None)
    turn.say(tr("You are talking to the builder. What should the new agent do, and for whom?"))


@action("open_builder")
def open_builder(turn: Turn, prompt: str = tr_noop("What should change?")) -> None:
    agent = turn.managed()
    turn = _enter_builder(turn, agent.id)
    button = (
        turn.button(tr("Talk to {agent}", agent=agent.name), open_agent)
        if turn.event.bound_to
        else turn.button(tr("Build a new agent"), build_new, agent_id=None)
    )
    about = (
        tr("You are talking to the builder about {name}.", name=agent.name)
        if agent.name
        else tr("You are talking to the builder about your new agent.")
    )
    turn.say(
        f"{about} {tr(prompt)}",
        buttons=[button] if turn.event.is_private else [],
    )


def _enter_builder(turn: Turn, agent_id: int | None) -> Turn:
    """Switches to the builder, and returns the turn in the builder's chat."""
    if turn.event.bound_to:
        return _enter_builders_tab(turn, agent_id)
    refuse_other_agent(turn, agent_id)
    is_taken = turn.state.agent_id not in (None, agent_id if turn.state.building else None)
    if not turn.event.is_private and (is_taken or turn.event.is_group):
        raise Refusal(how_to_start_another(turn))
    held.drop(turn)  # It was meant for an agent, and managers can read what the builder is told.
    turn.update_state(agent_id=agent_id, building=True, conversation_id=None)
    return turn


def _enter_builders_tab(turn: Turn, agent_id: int | None) -> Turn:
    if turn.event.sender.messenger == KEY:
        raise Refusal(tr("The API does not reach the builder. Use the site or your messenger."))
    if agent_id != access.usable(turn.db, turn.person, web_chats.slug_of(turn.event)).id:
        raise Refusal(tr(_ONE_AGENT))
    chat = web_chats.with_builder(turn.event)
    if not turn.event.is_for_builder:
        link_to_tab(turn, chat, tr("Talk to the builder"))
    return turn.moved_to(chat)


def how_to_start_another(turn: Turn) -> str:
    """Returns the text that explains how to build another agent from this chat."""
    if turn.event.bound_to:
        return tr(_ONE_AGENT)
    if turn.event.is_private:
        return tr(
            "This chat is with the builder. To build another agent, send {command}.",
            command=turn.spell("build"),
        )
    return tr("A thread is about one agent. For another, mention me in a new message.")
