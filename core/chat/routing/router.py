"""Sends an event to a button's action, a command, the staff, the builder or an agent.

The steps are tried in the order of the two lists at the end. A step returns NEXT to pass the
event to the following step.
"""

import enum
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final

from core.agents import access
from core.chat import chat_changes, home
from core.chat.base import menus
from core.chat.base.attachments import UNSUPPORTED
from core.chat.base.buttons import StoredButton
from core.chat.base.roles import with_fresh_roles
from core.chat.base.session import bound_agent
from core.chat.base.turn import Deferred, IgnoreEvent, Turn
from core.chat.manage import own_bot
from core.chat.routing import answers, own_bot_consent, recipient
from core.chat.routing.run_command import run_command
from core.chat.staff import questions, replies
from core.chat.talk import scheduled
from core.chat.talk.events import handling as posted_events
from core.errors import Refusal
from core.language import tr
from core.memory import feedback
from core.messages.cards import RATING, UP
from core.messages.events import (
    BotCreated,
    ChatMoved,
    CommandCall,
    EventPosted,
    ScheduleDue,
    TextMessage,
)
from core.messages.text import is_note


class _Next(enum.Enum):
    NEXT = enum.auto()


NEXT: Final = _Next.NEXT
Routed = Deferred | _Next | None
RoutingStep = Callable[[Turn], Routed]

_RATED = re.compile(rf"{RATING}(\d{{1,18}})(.)", re.ASCII)
_NOT_ADDRESSED = "not addressed to us"


def route(turn: Turn) -> Deferred | None:
    routed = _try_each(_STEPS_WITHOUT_ROLES, turn)
    return with_fresh_roles(turn, _route_with_roles) if routed is NEXT else routed


def _route_with_roles(turn: Turn) -> Deferred | None:
    routed = _try_each(_STEPS, turn)
    return recipient.converse(turn) if routed is NEXT else routed


def _try_each(steps: Sequence[RoutingStep], turn: Turn) -> Routed:
    for step in steps:
        if (routed := step(turn)) is not NEXT:
            return routed
    return NEXT


def _follow_moved_chat(turn: Turn) -> Routed:
    if not isinstance(moved := turn.event.body, ChatMoved):
        return NEXT
    chat_changes.move(turn.db, replace(turn.event.address, chat=moved.old_chat), moved.new_chat)
    return None


def _save_rating(turn: Turn) -> Routed:
    if not (rated := _RATED.fullmatch(turn.event.token)):
        return NEXT
    has_changed = feedback.rate(turn.db, turn.space_owner, int(rated[1]), is_up=rated[2] == UP)
    return NEXT if has_changed and rated[2] != UP and turn.event.is_private else None


def _offer_staff_after_thumbs_down(turn: Turn) -> Routed:
    if not (rated := _RATED.fullmatch(turn.event.token)):
        return NEXT
    asked = feedback.question_of(turn.db, turn.person, int(rated[1]))
    is_bound = turn.event.bound_to or turn.event.address.via
    if asked and not is_note(asked.text) and (asked.agent_id == turn.agent_id or not is_bound):
        turn.agent_id = asked.agent_id
        questions.offer_to_pass_on(turn, asked.text)
    return None


def _ignore_unexpected(turn: Turn) -> Routed:
    """Ignores an event not addressed to us, unless a question, the builder or a visitor waits."""
    state = turn.state
    is_expected = state.question is not None or (state.building and state.agent_id)
    if not (turn.event.addressed or is_expected or replies.request_replied_to(turn)):
        raise IgnoreEvent(_NOT_ADDRESSED)
    return NEXT


def _connect_created_bot(turn: Turn) -> Routed:
    created = turn.event.body
    return own_bot.on_bot_created(turn, created.bot_id) if isinstance(created, BotCreated) else NEXT


def _bind_to_agent(turn: Turn) -> Routed:
    """Sets the turn's agent where the address decides it: on the site, or in an agent's own bot."""
    if binding := turn.event.bound_to:
        opened = access.managed if binding.is_builder else access.usable
        turn.agent_id = opened(turn.db, turn.person, binding.slug).id
    elif turn.event.address.via:
        turn.agent_id = bound_agent(turn)
        if turn.agent_id is None:
            raise IgnoreEvent("its bot was disconnected")
    if turn.state.agent_id != turn.agent_id:
        turn.state = replace(
            turn.state, agent_id=turn.agent_id, building=False, conversation_id=None
        )
    if binding:
        turn.state = replace(turn.state, building=binding.is_builder)
    return NEXT


def _read_bare_word_as_message(turn: Turn) -> Routed:
    """Turns a command without a prefix into a message, where such commands are not accepted."""
    call = turn.event.body
    if not (isinstance(call, CommandCall) and call.as_message):
        return NEXT
    if call.argument and turn.services.commands[call.name].takes_name:
        # "Staff hours" is a question, unless they have an agent of that name.
        is_command = access.is_open_to(turn.db, turn.person, call.argument.lower())
    else:
        is_command = turn.takes_bare(call.name)
    if not is_command:
        turn.event = replace(turn.event, body=call.as_message)
    return NEXT


def _ask_own_bot_consent(turn: Turn) -> Routed:
    return None if own_bot_consent.ask_if_needed(turn) else NEXT


def _fire_schedule(turn: Turn) -> Routed:
    due = turn.event.body
    return scheduled.fire(turn, due.schedule_id) if isinstance(due, ScheduleDue) else NEXT


def _handle_posted_event(turn: Turn) -> Routed:
    posted = turn.event.body
    return posted_events.handle(turn, posted) if isinstance(posted, EventPosted) else NEXT


def _show_home(turn: Turn) -> Routed:
    """Shows the Home tab. This step is early, because it must not end an open question."""
    if turn.event.command != "home":
        return NEXT
    home.show_home(turn)
    return None


def _reopen_blocked_chat(turn: Turn) -> Routed:
    if turn.state.was_blocked:
        turn.services.outbox.reopen(turn.db, turn.event.address.chat_key)
    return NEXT


def _update_menu(turn: Turn) -> Routed:
    menus.update_menu(turn)
    return NEXT


def _handle_reply_under_request(turn: Turn) -> Routed:
    request_id = replies.request_replied_to(turn)
    return replies.handle_under_request(turn, request_id) if request_id else NEXT


def _ignore_group_talk(turn: Turn) -> Routed:
    if turn.event.is_group and not turn.event.addressed:
        raise IgnoreEvent(_NOT_ADDRESSED)
    return NEXT


def _pass_on_staff_reply(turn: Turn) -> Routed:
    """Sends a visitor what staff wrote after pressing Reply, with any files."""
    message = turn.event.message
    is_written = turn.state.question and message.has_content and not message.is_edit
    if is_written and (request_id := replies.request_asked_about(turn)):
        return replies.pass_on(turn, request_id, is_asked=True)
    return NEXT


def _answer_or_end_question(turn: Turn) -> Routed:
    """Passes an answer to its question.

    Any event from the person ends their open question, except an answer to an earlier question.
    """
    message = turn.event.message
    question = answers.answered_by(turn)
    was_asked = turn.state.question is not None
    is_answer = bool(message.text) and not message.attachments and not message.is_edit
    if was_asked and (question == turn.state.question or not is_answer):
        turn.end_question()
    if question and is_answer:
        answered = answers.take(turn, question)
        return _run_button(turn, answered) if answered else None
    if question and answers.is_for_a_secret(turn.db, question):
        turn.say(tr("I am no longer waiting for the key, so do not send it now."))
    if was_asked and turn.is_in_room and isinstance(turn.event.body, TextMessage):
        turn.event = replace(turn.event, addressed=True)  # An answer to a run needs no mention.
    return NEXT


def _press_button(turn: Turn) -> Routed:
    return _run_button(turn, answers.pressed(turn)) if turn.event.token else NEXT


def _read_build_as_answer(turn: Turn) -> Routed:
    """Treats "build" as the answer to "Shall I build it?" while the builder is drafting."""
    event = turn.event
    if event.command != "build" or event.text or not _is_manager_building(turn):
        return NEXT
    if event.is_private and turn.managed().newest:
        return NEXT
    turn.event = replace(event, body=TextMessage("build"))
    return recipient.converse(turn)


def _run_command(turn: Turn) -> Routed:
    return run_command(turn) if turn.event.command else NEXT


def _ignore_bystander(turn: Turn) -> Routed:
    """Ignores a message not addressed to us, unless a manager writes it to the builder."""
    if not (turn.event.addressed or _is_manager_building(turn)):
        raise IgnoreEvent(_NOT_ADDRESSED)
    return NEXT


def _handle_empty_message(turn: Turn) -> Routed:
    message = turn.event.message
    if message.has_content:
        return NEXT
    if message.unsupported:
        raise Refusal(tr(UNSUPPORTED[message.unsupported]))
    if turn.is_in_room and turn.agent_id:  # A bare mention asks about the thread so far.
        return NEXT
    menus.show_help(turn)
    return None


def _catch_stray_key(turn: Turn) -> Routed:
    return None if answers.catch_stray_key(turn) else NEXT


def _refuse_during_takeover(turn: Turn) -> Routed:
    replies.refuse_if_meant_for_a_visitor(turn)
    return NEXT


def _is_manager_building(turn: Turn) -> bool:
    return turn.state.building and access.manages(turn.db, turn.person, turn.agent_id)


def _run_button(turn: Turn, button: StoredButton) -> Deferred | None:
    turn.agent_id = button.agent_id
    return button.action.run(turn)


# These come first, because looking up a role can require a call to the messenger.
_STEPS_WITHOUT_ROLES: Sequence[RoutingStep] = (_follow_moved_chat, _save_rating, _ignore_unexpected)

# A message that passes them all goes to the builder or an agent.
_STEPS: Sequence[RoutingStep] = (
    _connect_created_bot,
    _bind_to_agent,
    _read_bare_word_as_message,
    _ask_own_bot_consent,
    _offer_staff_after_thumbs_down,
    _fire_schedule,
    _handle_posted_event,
    _show_home,
    _reopen_blocked_chat,
    _update_menu,
    _handle_reply_under_request,
    _ignore_group_talk,
    _pass_on_staff_reply,
    _answer_or_end_question,
    _press_button,
    _read_build_as_answer,
    _run_command,
    _ignore_bystander,
    _handle_empty_message,
    _catch_stray_key,
    _refuse_during_takeover,
)
