"""Gives a whole channel to an agent, so that a first mention there goes to it."""

from core.chat.base.actions import action
from core.chat.base.turn import Turn
from core.chat.manage import destinations
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Button
from core.people import rooms


def buttons(turn: Turn) -> list[Button]:
    """Returns the button for that, if this is a channel that the published agent lacks."""
    agent, event = turn.managed(), turn.event
    if event.is_private or event.is_group or not agent.published:
        return []
    if turn.whole_chat_state().agent_id == agent.id:
        return []
    return [turn.button(tr("Let it answer in this channel"), give_channel)]


def offer(turn: Turn) -> tuple[list[str], list[Button]]:
    """Returns that button, with how to bring the agent into another channel."""
    if not (offered := buttons(turn)):
        return [], []
    hint = tr(
        "To let it answer in another channel, mention me there with “{name}”.",
        name=turn.managed().slug,
    )
    return [hint], offered


@action("give_channel")
def give_channel(turn: Turn, is_allowed: bool = False) -> None:
    agent = turn.managed()
    if turn.event.is_private:
        raise Refusal(tr("That is for a group, or a channel's thread, in which an agent is used."))
    room = rooms.of_whole_chat(turn.db, turn.event)
    if not destinations.admit(
        turn, room, give_channel.bind(is_allowed=True), is_allowed=is_allowed
    ):
        return
    turn.update_whole_chat_state(agent_id=agent.id)
    turn.say(
        tr(
            "From now on {agent} answers when someone mentions me in this channel. To build"
            " another agent here, mention me with the word build.",
            agent=agent.name,
        )
    )
