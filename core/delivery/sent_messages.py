"""Stores the ids of sent messages, to replace a message later or to route replies to it."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from core.messages.addresses import Address
from core.messages.cards import Topic
from core.storage.database import insert_or_update
from core.storage.tables import posts, slots

_SLOT_LIFETIME_S = 7 * 86_400
_POST_LIFETIME_S = 180 * 86_400
_FILL = insert_or_update(slots, ["name"], message=lambda _, new: new)


def in_slot(db: Connection, slot: str) -> str | None:
    """Returns the id of the message in a slot, if any."""
    return db.scalars(select(slots.c.message).where(slots.c.name == slot)).first()


def filled_at(db: Connection, slot: str) -> float | None:
    """Returns the time at which a slot was first filled, or None if it is empty."""
    return db.scalars(select(slots.c.created_at).where(slots.c.name == slot)).first()


def slots_that_begin(db: Connection, start: str) -> Sequence[str]:
    query = select(slots.c.name).where(slots.c.name.startswith(start, autoescape=True))
    return db.scalars(query).all()


def filled_among(db: Connection, names: Sequence[str]) -> Sequence[str]:
    """Returns those of the slots that have a message, oldest first."""
    query = select(slots.c.name).where(slots.c.name.in_(names))
    return db.scalars(query.order_by(slots.c.created_at)).all()


def fill(db: Connection, slot: str, message: str) -> None:
    db.execute(_FILL, {"name": slot, "message": message, "created_at": time.time()})


def empty(db: Connection, slot: str) -> None:
    db.execute(delete(slots).where(slots.c.name == slot))


def add(db: Connection, address: Address, topic: Topic, message: str) -> None:
    """Stores the topic of a sent message."""
    db.execute(insert(posts).values(topic=str(topic), chat=address.chat_key, message=message))


def first_of(db: Connection, address: Address, topic: Topic) -> str:
    """Returns the id of the topic's first message in this chat, or ""."""
    here = select(posts.c.message).where(
        posts.c.topic == str(topic), posts.c.chat == address.chat_key
    )
    return db.scalar(here.order_by(posts.c.id).limit(1)) or ""


def topic_of(db: Connection, address: Address, message: str) -> Topic | None:
    this = (posts.c.chat == address.chat_key) & (posts.c.message == message)
    if stored := db.scalar(select(posts.c.topic).where(this).limit(1)):
        kind, _, key = stored.partition(" ")
        return Topic(kind, key)
    return None


def cleanup(db: Connection) -> None:
    old_slots = delete(slots).where(slots.c.created_at < time.time() - _SLOT_LIFETIME_S)
    oldest_post = time.time() - _POST_LIFETIME_S
    # A record's card, and the notice of its take-over, matter until its booking is long past.
    is_of_record = slots.c.name.like("request %") | slots.c.name.like("take-over of %")
    is_over = ~is_of_record | (slots.c.created_at < oldest_post)
    db.execute(old_slots.where(is_over))
    db.execute(delete(posts).where(posts.c.created_at < oldest_post))
