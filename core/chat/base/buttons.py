"""Stores the action behind each button, and finds it again when the button is pressed."""

import secrets
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, Row, Text, cast, delete, insert, select, update

from core.chat.base.actions import EXPIRED, Action, BoundAction, Runnable
from core.errors import Refusal
from core.language import tr
from core.messages.cards import URGENT, Button
from core.storage.database import lock
from core.storage.tables import actions, questions

LIFETIME_S = 90 * 86_400

_REPLAY_S = 86_400
_AWAITED_IN_A_THREAD_S = 86_400


class ButtonOptions(TypedDict, total=False):
    """The options that are stored with a button."""

    agent_id: int | None  # The agent that the action is about.
    only_for: int | None  # The only person who may press it, or None for anyone.
    choice: str | None  # The id of a group of buttons. Pressing one expires them all.
    lifetime_s: float
    is_urgent: bool  # Whether the press is handled ahead of the chat's other events.


@dataclass(frozen=True, slots=True)
class StoredButton:
    action: BoundAction
    agent_id: int | None
    only_for: int | None
    taken_by: str | None  # The digest of the event that used up its choice.


def new_choice() -> str:
    """Returns a new id for a group of buttons of which only one can be pressed."""
    return secrets.token_urlsafe(12)


def add_button(
    db: Connection, label: str, does: Runnable, **options: Unpack[ButtonOptions]
) -> Button:
    bound = does.bind()
    token = (URGENT if options.get("is_urgent") else "") + secrets.token_urlsafe(16)
    row = {
        "token": token,
        "name": bound.id,
        "arguments": bound.arguments,
        "agent_id": options.get("agent_id"),
        "person_id": options.get("only_for"),
        "choice": options.get("choice"),
        "expires_at": time.time() + options.get("lifetime_s", LIFETIME_S),
    }
    db.execute(insert(actions), row)
    return Button(label, token)


def take(db: Connection, token: str, person_id: int, event: str) -> StoredButton:
    """Returns a pressed button, and uses up its choice.

    If the action then refuses, the transaction is undone, so the choice stays open.
    """
    theirs = actions.c.person_id.is_(None) | (actions.c.person_id == person_id)
    is_open = _is_current(token) & (actions.c.taken_by.is_(None) | (actions.c.taken_by == event))
    row = db.execute(select(actions).where(is_open, theirs)).first()
    if row is None:
        raise Refusal(tr(EXPIRED))
    if row.choice:
        lock(db, f"choice {row.choice}")
        if db.scalar(select(actions.c.id).where(is_open)) is None:
            raise Refusal(tr(EXPIRED))  # Another worker has just taken it.
        taken = {"taken_by": event, "expires_at": time.time() + _REPLAY_S}
        db.execute(update(actions).where(actions.c.choice == row.choice).values(taken))
    return _from_row(row)


def peek(db: Connection, token: str, action: Action[..., Any]) -> StoredButton | None:
    """Returns the button if it runs this action. Its choice is not used up."""
    row = db.execute(select(actions).where(_is_current(token), actions.c.name == action.id)).first()
    return _from_row(row) if row else None


def open_among(db: Connection, tokens: Collection[str]) -> set[str]:
    """Returns those of the tokens whose buttons can still be pressed."""
    is_open = actions.c.taken_by.is_(None) & (actions.c.expires_at > time.time())
    return set(db.scalars(select(actions.c.token).where(actions.c.token.in_(tokens), is_open)))


def is_a_choice(db: Connection, token: str) -> bool:
    """Tells whether a press would decide between the buttons of a choice that is still open."""
    is_open = _is_current(token) & actions.c.taken_by.is_(None)
    return db.scalar(select(actions.c.choice).where(is_open)) is not None


def withdraw_choice(db: Connection, choice: str) -> None:
    """Deletes all the buttons of a choice."""
    db.execute(delete(actions).where(actions.c.choice == choice))


def withdraw_choices(db: Connection, person_id: int, start: str, *, but_start: str) -> None:
    """Deletes a person's buttons whose choice begins with `start`, but not with `but_start`."""
    begins = partial(actions.c.choice.startswith, autoescape=True)
    db.execute(
        delete(actions).where(actions.c.person_id == person_id, begins(start), ~begins(but_start))
    )


def withdraw_mentioning(db: Connection, person_id: int, key: str) -> None:
    """Deletes a person's unused buttons whose arguments hold this random key."""
    has_key = cast(actions.c.arguments, Text).contains(key, autoescape=True)
    unused = (actions.c.person_id == person_id) & actions.c.taken_by.is_(None)
    db.execute(delete(actions).where(unused, has_key))


def exists(db: Connection, token: str) -> bool:
    return db.scalar(select(actions.c.id).where(actions.c.token == token)) is not None


def runs_any_of(db: Connection, token: str, *wanted: Action[..., Any]) -> bool:
    """Tells whether the button with this token runs one of these actions."""
    action_id = db.scalar(select(actions.c.name).where(actions.c.token == token))
    return any(each.id == action_id for each in wanted)


def was_recently_offered(
    db: Connection, person_id: int, wanted: Sequence[Action[..., Any]], within_s: float
) -> bool:
    """Tells whether the person has a recent, unused button for one of these actions."""
    waiting = select(actions.c.id).where(
        actions.c.person_id == person_id,
        actions.c.name.in_([each.id for each in wanted]),
        actions.c.taken_by.is_(None),
        actions.c.created_at > time.time() - within_s,
    )
    return db.scalar(waiting.limit(1)) is not None


def cleanup(db: Connection) -> None:
    db.execute(delete(actions).where(actions.c.expires_at < time.time()))
    db.execute(delete(questions).where(questions.c.created_at < time.time() - LIFETIME_S))
    # An agent's own question has no token. Later talk in its thread is about something else.
    is_old = questions.c.created_at < time.time() - _AWAITED_IN_A_THREAD_S
    db.execute(delete(questions).where(questions.c.token == "", is_old))


def _is_current(token: str) -> ColumnElement[bool]:
    return (actions.c.token == token) & (actions.c.expires_at > time.time())


def _from_row(row: Row[*tuple[Any, ...]]) -> StoredButton:
    action = BoundAction(row.name, row.arguments)
    return StoredButton(action, row.agent_id, row.person_id, row.taken_by)
