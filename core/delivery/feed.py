"""Cards kept for a browser or an API client, which has no messenger to keep them."""

import time
from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Select, delete, insert, select, update

from core.messages import Address, Card, Upload
from core.people.person import KEY, WEB
from core.storage.database import scrub_after_commit
from core.storage.tables import accounts, feed

KEEP_S = 30 * 86_400
_MOST_SHOWN = 60
_CARD = TypeAdapter(Card)


@dataclass(frozen=True, slots=True)
class Post:
    id: int
    is_own: bool
    card: Card  # An upload in it has its name only.


def holder(address: Address) -> str:
    """The account whose chat this is. Such a chat is named by it and then by its subject."""
    return address.chat.partition("/")[0]


def _account(external_id: str) -> Select[int]:
    is_theirs = accounts.c.messenger.in_([WEB, KEY]) & (accounts.c.external_id == external_id)
    return select(accounts.c.id).where(is_theirs)


def _of(external_id: str) -> ColumnElement[bool]:
    return feed.c.account_id.in_(_account(external_id))


def add(db: Connection, address: Address, card: Card, *, is_own: bool = False) -> int:
    """A card for an account that is gone is dropped, and 0 is returned."""
    here = feed.c.address == address.key
    if card.deletes:
        db.execute(delete(feed).where(here, feed.c.id == int(card.deletes)))
        scrub_after_commit(db)
        return 0
    bare = replace(card, upload=Upload(card.upload.name, b"")) if card.upload else card
    content = {
        "payload": _CARD.dump_json(bare).decode(),
        "upload": card.upload and card.upload.content,
    }
    if card.slot:
        replaced = update(feed).where(here, feed.c.slot == card.slot).values(content)
        if post_id := db.scalars(replaced.returning(feed.c.id)).first():
            return int(post_id)
    account_id = db.scalar(_account(holder(address)))
    if account_id is None:
        return 0
    where = {"account_id": account_id, "address": address.key, "slot": card.slot, "is_own": is_own}
    return int(db.execute(insert(feed).returning(feed.c.id), {**where, **content}).scalar_one())


def read(db: Connection, address: Address) -> list[Post]:
    """Oldest first. A secret is shown once, and is then gone."""
    query = select(feed.c.id, feed.c.is_own, feed.c.payload).where(feed.c.address == address.key)
    rows = db.execute(query.order_by(feed.c.id.desc()).limit(_MOST_SHOWN)).all()
    posts = [Post(row.id, row.is_own, _CARD.validate_json(row.payload)) for row in reversed(rows)]
    if secret := [post.id for post in posts if post.card.is_secret]:
        db.execute(delete(feed).where(feed.c.id.in_(secret)))
        scrub_after_commit(db)
    return posts


def clear(db: Connection, address: Address) -> None:
    db.execute(delete(feed).where(feed.c.address == address.key))


def upload(db: Connection, external_id: str | None, post_id: int) -> Upload | None:
    """With no account named, it is the core that asks, for what a person has just attached."""
    query = select(feed.c.payload, feed.c.upload).where(feed.c.id == post_id)
    row = db.execute(query.where(_of(external_id)) if external_id else query).first()
    named = _CARD.validate_json(row.payload).upload if row else None
    return Upload(named.name, row.upload) if row and named else None


def tidy(db: Connection) -> None:
    db.execute(delete(feed).where(feed.c.created_at < time.time() - KEEP_S))
