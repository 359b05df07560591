"""Sends an event to a button's action, a command, the builder or an agent."""

import re
from dataclasses import replace

from core.agents import access
from core.chat import actions, building, scheduled, talking
from core.chat.commands import files, keys, navigation
from core.chat.drawing import PAGE
from core.chat.roles import with_fresh_roles
from core.chat.turn import Later, Silence, Turn
from core.chat.words import COMMANDS, Command
from core.errors import Refusal
from core.language import tr
from core.people.person import Role

_ADD = re.compile(r"add\s+(.+)", re.IGNORECASE | re.DOTALL)
_OVERHEARD = "not addressed to us"


def route(turn: Turn) -> Later | None:
    place = turn.place
    is_asked = place.asked_id == turn.person.id
    if not turn.event.addressed and not (is_asked or (place.building and place.agent_id)):
        raise Silence(_OVERHEARD)
    return with_fresh_roles(turn, _route)


def _route(turn: Turn) -> Later | None:
    event = turn.event
    if event.agent:
        _turn_to(turn, event.agent)
    if event.schedule is not None:
        return scheduled.fire(turn, event.schedule)
    question = _end_question(turn)
    is_answer = event.text and not event.command and not event.attachments
    if question and not is_answer and actions.stands_for(turn.db, question, keys.enter_key):
        turn.say(tr("I am no longer waiting for the key, so do not send it now."))
    if event.press:
        return _perform(turn, actions.take(turn.db, event.press, turn.person.id, event.digest))
    if event.command == "build" and not event.text and _is_drafting(turn):
        turn.event = replace(event, command="", text="build")  # The answer to "Shall I build it?"
        return _converse(turn)
    if event.command:
        return _obey(turn)
    if question and is_answer:
        return _answer(turn, question)
    if not event.addressed and not _is_manager_building(turn):
        raise Silence(_OVERHEARD)
    if event.agent and event.address != event.sender.private:
        raise Refusal(tr("Nothing is waiting for that any more, so it was not used. Start again."))
    if event.unsupported:
        raise Refusal(tr("Sorry, I can't handle {kind} yet.", kind=tr(event.unsupported)))
    if not event.text and not event.attachments:
        navigation.show_help(turn)
        return None
    return _converse(turn)


def _turn_to(turn: Turn, slug: str) -> None:
    turn.agent_id = access.usable(turn.db, turn.person, slug).id
    if turn.place.agent_id != turn.agent_id:
        turn.place = replace(
            turn.place, agent_id=turn.agent_id, building=False, conversation_id=None
        )


def _is_manager_building(turn: Turn) -> bool:
    return turn.place.building and access.manages(turn.db, turn.person, turn.agent_id)


def _is_drafting(turn: Turn) -> bool:
    return _is_manager_building(turn) and not (turn.event.is_private and turn.managed().newest)


def _end_question(turn: Turn) -> str | None:
    """Whatever its addressee does next ends a question. Returns its action's token."""
    token = turn.place.question if turn.place.asked_id == turn.person.id else None
    if token:
        turn.move(question=None, asked_id=None)
    return token


def _answer(turn: Turn, token: str) -> Later | None:
    try:
        question = actions.take(turn.db, token, turn.person.id, turn.event.digest)
    except Refusal:
        # It may be a private note or a key, so it must not go on to the builder or a model.
        turn.say(tr("My question had expired, so I did nothing with that. Please start again."))
        return None
    return _perform(turn, question, answer=turn.event.text)


def _perform(turn: Turn, stored: actions.Stored, **answer: str) -> Later | None:
    turn.agent_id = stored.agent_id
    later: Later | None = stored.function(turn, **stored.arguments, **answer)
    return later


def _obey(turn: Turn) -> Later | None:
    command = COMMANDS.get(turn.event.command)
    if command is None:
        raise Refusal(
            tr("There is no such command. {command} lists them.", command=turn.spell("help"))
        )
    function, arguments = command.action, {}
    if command.adds and (adding := _ADD.fullmatch(turn.event.text)):
        function, arguments = command.adds, {"answer": adding[1]}
    stored = actions.Stored(function, arguments, turn.agent_id)
    if command.is_about_agent and turn.agent_id is None:
        return _with_chosen_agent(turn, command, stored)
    return _perform(turn, stored)


def _with_chosen_agent(turn: Turn, command: Command, stored: actions.Stored) -> Later | None:
    usable = access.all_usable(turn.db, turn.person)
    choices = [agent for agent in usable if agent.is_manager or not command.is_for_managers]
    if not choices:
        raise Refusal(tr(access.NOT_A_MANAGER if command.is_for_managers else access.NOT_OPEN))
    turn = turn.in_private()
    if len(choices) == 1:
        return _perform(turn, actions.Stored(stored.function, stored.arguments, choices[0].id))
    buttons = [
        turn.button(agent.name, stored.function, agent_id=agent.id, **stored.arguments)
        for agent in choices[: 2 * PAGE]
    ]
    sentences = [tr("For which agent?")]
    if len(choices) > len(buttons):
        sentences.append(
            tr("For another, open it from {command} first.", command=turn.spell("agents"))
        )
    turn.say(" ".join(sentences), buttons=buttons)
    return None


def _converse(turn: Turn) -> Later | None:
    place, is_member = turn.place, turn.person.role >= Role.MEMBER
    is_unused = place.agent_id is None and not place.building
    if is_unused and turn.event.is_private and (not is_member or _has_agents(turn)):
        # Not if the chat was with an agent that is gone: these words were meant for that one.
        turn.agent_id = navigation.only_agent(turn) if place.is_new else None
        if turn.agent_id is None:
            navigation.list_agents(turn)
            return None
        return talking.talk(turn)
    if not is_unused and not place.building:
        return talking.talk(turn)
    building.enter(turn)
    return files.offer_attachments(turn) if turn.event.attachments else building.tell_builder(turn)


def _has_agents(turn: Turn) -> bool:
    """What a member says to the builder is shared with managers, so it is never a guess."""
    return bool(access.all_usable(turn.db, turn.person))
