"""Stores the state of a chat or thread: its agent, its conversation and its open questions.

The state grants no rights. They are checked on each use.
"""

from dataclasses import dataclass, fields
from typing import Any, cast

from sqlalchemy import Connection, bindparam, delete, exists, insert, literal_column, select, update

from core.messages.events import Event
from core.storage.database import insert_or_update
from core.storage.tables import chat_states, outbox, questions


@dataclass(frozen=True, slots=True)
class ChatState:
    key: str
    account_id: int | None = None
    agent_id: int | None = None
    building: bool = False  # Whether the chat is with the builder instead of the agent itself.
    conversation_id: int | None = None
    menu: str = ""  # The checksum of the command menu that was last sent, and its features.
    had_agent: bool | None = None  # Whether it was ever with an agent, even one that is now gone.
    question: str | None = None  # The token of the question that waits for the sender's answer.
    was_blocked: bool = False  # Whether undelivered cards wait for someone to write in the chat.
    is_new: bool = False  # Whether no state was ever stored for it.


_STORED = tuple(field.name for field in fields(ChatState) if field.name in chat_states.c)
_ONE_ROW = select(literal_column("1").label("one")).subquery()
_ASKED = (questions.c.state_key == bindparam("at")) & (questions.c.person_id == bindparam("person"))
# A question stays open for the event that ended it, so that a retry is routed the same way.
IS_OPEN_QUESTION = questions.c.ended_by.is_(None) | (questions.c.ended_by == bindparam("event"))
COLUMNS = tuple(chat_states.c[_STORED])  # The first fields of a `ChatState`.
WAS_BLOCKED = exists().where(outbox.c.parked_for == bindparam("chat"))
_LOAD = select(
    *COLUMNS,
    select(questions.c.token).where(_ASKED, IS_OPEN_QUESTION).limit(1).scalar_subquery(),
    WAS_BLOCKED,
).outerjoin_from(_ONE_ROW, chat_states, chat_states.c.key == bindparam("at"))
_SAVE = insert_or_update(chat_states, ["key"], **dict.fromkeys(_STORED[1:], lambda _, new: new))


def load(
    db: Connection, key: str, account_id: int | None, event: Event | None = None, person_id: int = 0
) -> ChatState:
    """Returns the stored state, or a new one if this key and account have none."""
    event_keys = {"chat": event and event.address.chat_key, "event": event and event.digest}
    row = db.execute(_LOAD, {"at": key, "person": person_id, **event_keys}).one()
    if row.key is not None and row.account_id == account_id:
        return ChatState(*cast(tuple[Any, ...], row))
    return ChatState(key, account_id, question=row[-2], was_blocked=row[-1], is_new=True)


def set_question(db: Connection, key: str, person_id: int, token: str) -> None:
    db.execute(delete(questions).where(_ASKED), {"at": key, "person": person_id})
    db.execute(insert(questions).values(state_key=key, person_id=person_id, token=token))


def end_question(db: Connection, key: str, person_id: int, event: Event) -> None:
    ended = update(questions).where(_ASKED).values(ended_by=event.digest)
    db.execute(ended, {"at": key, "person": person_id})


def save(db: Connection, chat_state: ChatState) -> None:
    had_agent = chat_state.had_agent or bool(chat_state.agent_id and not chat_state.building)
    db.execute(
        _SAVE, {name: getattr(chat_state, name) for name in _STORED} | {"had_agent": had_agent}
    )


def set_first_conversation(db: Connection, chat_state: ChatState, conversation_id: int) -> None:
    """Gives the chat a conversation, unless a turn has given it one or another agent meanwhile."""
    row = chat_states.c
    same = (row.key == chat_state.key) & (row.agent_id == chat_state.agent_id)
    without = update(chat_states).where(same, row.conversation_id.is_(None))
    db.execute(without.values(conversation_id=conversation_id))


def move(db: Connection, old: str, new: str) -> None:
    """Moves the state from the key `old` to the key `new`."""
    if db.scalar(select(chat_states.c.id).where(chat_states.c.key == old)):
        db.execute(delete(chat_states).where(chat_states.c.key == new))
        db.execute(update(chat_states).where(chat_states.c.key == old).values(key=new))
