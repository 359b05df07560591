"""Passes a typed answer to the question that asked for it, and to nothing else."""

import re
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from core.chat.base import buttons
from core.chat.base.actions import REGISTRY, Action
from core.chat.base.buttons import StoredButton, runs_any_of, was_recently_offered
from core.chat.base.turn import ANSWER, WEB_BUTTON_S, Turn
from core.delivery import sent_messages
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Card, Deletion
from core.people.person import Role

_LIKE_A_KEY = re.compile(r"(?!.*(://|@))(?=.*\d)(?=.*[A-Za-z])[!-~]{12,}")
_KEY_EXPECTED_S = 900


def answered_by(turn: Turn) -> str | None:
    """Returns the token of the question that is open, or of the one that the message replies to."""
    event = turn.event
    if event.message.replies_to and event.message.has_content:
        topic = sent_messages.topic_of(turn.db, event.address, event.message.replies_to)
        if topic and topic.kind == "question":
            return topic.key
    return turn.state.question


def _secret_actions() -> list[Action[..., Any]]:
    return [each for each in REGISTRY.values() if each.takes_secret]


def is_for_a_secret(db: Connection, token: str) -> bool:
    """Tells whether a question asks for a tool's key or a bot's token."""
    return runs_any_of(db, token, *_secret_actions())


def take(turn: Turn, token: str) -> StoredButton | None:
    """Uses up a question, and returns its action with the message as the answer.

    If the question has expired, it tells the person and returns None.
    """
    try:
        stored = buttons.take(turn.db, token, turn.person.id, turn.event.digest)
    except Refusal:
        # It may be a private note or a key, so it must not reach the builder or a model.
        if is_for_a_secret(turn.db, token):
            _delete_message(turn)
        turn.say(tr("My question had expired, so I did nothing with that. Please start again."))
        return None
    return _with_answer(stored, turn.event.text)


def pressed(turn: Turn) -> StoredButton:
    """Returns the pressed button's action. On the site, that may be a question's own form."""
    stored = buttons.take(turn.db, turn.event.token, turn.person.id, turn.event.digest)
    if stored.action.arguments.get("answer", "") is not None:
        return stored
    if not (answer := (turn.event.form_values or {}).get(ANSWER, "").strip()):
        raise Refusal(tr("{field} cannot be empty.", field=tr("Your answer")))
    turn.event = turn.without_values().event
    return _with_answer(stored, answer)


def catch_stray_key(turn: Turn) -> bool:
    """Deletes a message that looks like a key which was asked for somewhere else.

    Returns True if it did, so that the message is not passed on.
    """
    event = turn.event
    if turn.person.role < Role.MEMBER or not any(map(_LIKE_A_KEY.fullmatch, event.text.split())):
        return False
    # On the site, the question's form stays in sight above the builder's box.
    within_s = WEB_BUTTON_S if turn.is_on_site and turn.state.building else _KEY_EXPECTED_S
    if not was_recently_offered(turn.db, turn.person.id, _secret_actions(), within_s):
        return False
    _delete_message(turn)
    turn.say(
        tr(
            "That looks like the key that I asked for, so I have not passed it on. Enter it where I"
            " asked. If your message is still in this chat, delete it."
        )
    )
    return True


def _with_answer(question: StoredButton, answer: str) -> StoredButton:
    return replace(question, action=question.action.given(answer=answer))


def _delete_message(turn: Turn) -> None:
    if turn.event.message_id:
        turn.send(Card(Deletion(turn.event.message_id)))
