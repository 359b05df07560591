"""Decides who gets a message: an agent or the builder."""

import re

from core.agents import access, versions
from core.chat.base import held
from core.chat.base.actions import action
from core.chat.base.cards import PAGE
from core.chat.base.restart import restart_if_more_comes
from core.chat.base.shared_actions import open_agent
from core.chat.base.turn import QUESTION_LIFETIME_S, Deferred, Turn
from core.chat.manage import builder, builder_entry, files
from core.chat.talk import choose_agent, message, rooms
from core.errors import Refusal
from core.language import tr
from core.messages.events import Event
from core.people.person import Role
from core.staff import desks

_BY_NAME = re.compile(rf"({versions.SLUG.pattern})(?:[:,]\s*(.*))?", re.IGNORECASE | re.DOTALL)


def converse(turn: Turn) -> Deferred | None:
    """Passes a message to the chat's builder or agent. If the chat has neither, chooses one."""
    if turn.state.building:
        return _to_builder(turn)
    if turn.agent_id:
        return message.talk(turn)
    return _begin_in_private(turn) if turn.event.is_private else _begin_in_room(turn)


def _to_builder(turn: Turn) -> Deferred | None:
    builder.enter(turn)
    if turn.event.message.is_edit:  # It may be a message that once held a key.
        raise Refusal(tr("The builder does not follow edits. Send the change as a new message."))
    turn.event = turn.services.inbox.merge_queued(turn.db, turn.event)
    if turn.event.message.attachments or turn.event.message.unsupported:
        return files.offer_attachments(turn)
    return restart_if_more_comes(turn, builder.tell_builder(turn), _to_builder)


def _begin_in_private(turn: Turn) -> Deferred | None:
    # Managers can read what is said to the builder, so it is chosen only if there is no doubt.
    is_first_builder = turn.person.role >= Role.MEMBER and not turn.state.had_agent
    if is_first_builder and not access.all_usable(turn.db, turn.person):
        return _to_builder(turn)
    # If the chat was with an agent that is gone, the message must not go to another agent.
    turn.agent_id = choose_agent.only_agent(turn) if turn.state.is_new else None
    if turn.agent_id is None:
        if not turn.state.had_agent:
            held.hold(turn)
        choose_agent.list_agents(turn)
        return None
    return message.talk(turn)


def _begin_in_room(turn: Turn) -> Deferred | None:
    """Passes a message to the agent it names, or else to the chat's last agent or the builder."""
    db = turn.db
    event = turn.event
    named = _BY_NAME.fullmatch(event.text)
    if named and any(
        access.is_open_to(db, who, named[1]) for who in (turn.person, turn.space_owner)
    ):
        if not named[2] and not event.message.attachments:
            choose_agent.start_in_room(turn, named[1])
            return None
        turn.agent_id = choose_agent.named_in_room(turn, named[1])
        turn.event = event.with_message(text=named[2] or "")
        if not _admit_or_hold(turn):
            return None
        rooms.select_agent(turn)
        return message.talk(turn)
    last_agent_id = turn.whole_chat_state().agent_id
    if last_agent_id and access.is_open_to(db, turn.space_owner, last_agent_id):
        turn.agent_id = last_agent_id
        return message.talk(turn)
    if agent_id := _agent_of_staff_chat(turn):
        turn.agent_id = agent_id
        return message.talk(turn) if _admit_or_hold(turn) else None
    if event.is_group or turn.person.role < Role.MEMBER:
        held.hold(turn)
        choose_agent.list_agents(turn)
        return None
    usable = access.all_usable(db, turn.person)
    # Someone who only uses agents most likely means one of those.
    if usable and not any(each.is_manager for each in usable):
        _ask_what_is_meant(turn)
        return None
    return _to_builder(turn)


def _ask_what_is_meant(turn: Turn) -> None:
    """Answers a first mention in a channel that has no agent. It names none that is not public."""
    held.hold(turn)
    public = access.all_usable(turn.db, turn.space_owner)[:PAGE]
    buttons = [turn.button(agent.name, open_agent, agent_id=agent.id) for agent in public]
    options = turn.own_choice(QUESTION_LIFETIME_S)
    buttons.append(
        turn.button(tr("Build an agent from this"), build_from.bind(turn.event), **options)
    )
    turn.say(
        tr(
            "No agent answers in this channel yet. To bring one in, mention me in this thread with"
            " its short name. You can also ask in our direct chat."
        ),
        buttons=buttons,
    )


@action("build_from_message")
def build_from(turn: Turn, waiting: Event) -> Deferred | None:
    if turn.state.agent_id or turn.state.building:
        raise Refusal(builder_entry.how_to_start_another(turn))
    held.drop(turn)
    turn.event = held.again(waiting, turn.event.id)
    return _to_builder(turn)


def _admit_or_hold(turn: Turn) -> bool:
    if not (is_admitted := rooms.admit_or_ask(turn)):
        held.hold(turn)
    return is_admitted


def _agent_of_staff_chat(turn: Turn) -> int | None:
    """Returns the published agent whose records come to this chat, if there is only one."""
    agent_ids = desks.agents_in(turn.db, turn.event.address.chat_key)
    is_clear = len(agent_ids) == 1 and access.version_numbers(turn.db, agent_ids[0])[0]
    return agent_ids[0] if is_clear else None
