"""Stores the cards of browsers and API clients, which have no messenger to keep their chats."""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from core.delivery import web_feed_quota
from core.errors import Refusal
from core.language import tr
from core.messages.addresses import Address
from core.messages.cards import Card, Deletion, Upload
from core.messages.events import Attachment
from core.people.person import KEY, WEB
from core.storage.database import scrub_after_commit
from core.storage.file_bytes import content_of
from core.storage.tables import accounts, feed, files, spaces

KEEP_S = 30 * 86_400
PAGE = 40
_CARD = TypeAdapter(Card)


class Gone(Refusal):
    """An item's upload was dropped to free space, and the person has no identical stored file."""


@dataclass(frozen=True, slots=True)
class FeedItem:
    id: int
    is_own: bool  # True if the person sent it.
    card: Card  # An upload in it has a name but no content.
    at: float = 0


def _external_id_of(address: Address) -> str:
    """Returns the external id of the chat's account. A web chat's id is "account/subject"."""
    return address.chat.partition("/")[0]


def _is_account(external_id: str) -> ColumnElement[bool]:
    return accounts.c.messenger.in_([WEB, KEY]) & (accounts.c.external_id == external_id)


def _stored_file(person_id: int, digest: str) -> Select[int]:
    theirs = select(files.c.id).join(spaces, files.c.space_id == spaces.c.id)
    return theirs.where(spaces.c.person_id == person_id, files.c.digest == digest).limit(1)


def _digest(upload: Upload) -> str:
    return hashlib.sha256(upload.content).hexdigest()


async def digest_of(upload: Upload | None) -> str:
    """Hashes an upload in a thread. Otherwise `add` would do it while it blocks the database."""
    return await asyncio.to_thread(_digest, upload) if upload else ""


def add(
    db: Connection, address: Address, card: Card, digest: str = "", *, is_own: bool = False
) -> int:
    """Adds a card to a feed and returns the item's id.

    Returns 0 for a deletion, and for a card that is dropped because its account is gone.
    """
    here = feed.c.address == address.key
    if isinstance(card.body, Deletion):
        db.execute(delete(feed).where(here, feed.c.id == int(card.body.message_id)))
        scrub_after_commit(db)
        return 0
    named = select(accounts.c.id, accounts.c.person_id).where(_is_account(_external_id_of(address)))
    if (account := db.execute(named).first()) is None:
        return 0
    content = _content(db, account.person_id, card, digest) | {"changed_at": time.time()}
    if card.slot:
        # The card may be in the builder's chat too, and must not keep an erased name there.
        same = update(feed).where(feed.c.account_id == account.id, feed.c.slot == card.slot)
        for item_id, key in db.execute(
            same.values(content).returning(*feed.c["id", "address"])
        ).all():
            if key == address.key:
                return int(item_id)
    where = {"account_id": account.id, "address": address.key, "slot": card.slot, "is_own": is_own}
    return int(db.execute(insert(feed).returning(feed.c.id), {**where, **content}).scalar_one())


def _content(db: Connection, person_id: int, card: Card, digest: str) -> dict[str, object]:
    """Returns an item's column values. A file that the person has already stored is not copied."""
    if card.upload is None:
        return {"payload": _CARD.dump_json(card).decode(), "upload": None, "digest": None}
    digest = digest or _digest(card.upload)
    copy = None
    if db.scalar(_stored_file(person_id, digest)) is None:
        copy = card.upload.content
        web_feed_quota.make_room(db, person_id, len(copy))
    bare = replace(card, body=Upload(card.upload.name, b""))
    return {"payload": _CARD.dump_json(bare).decode(), "upload": copy, "digest": digest}


def attach(
    db: Connection, address: Address, sent: Sequence[tuple[Upload, str]]
) -> list[Attachment]:
    """Adds the files of a person's message to the feed. `sent` pairs each with its digest."""
    person_id = db.scalar(select(accounts.c.person_id).where(_is_account(_external_id_of(address))))
    if sent and person_id is not None:
        web_feed_quota.require_room(db, person_id, sum(len(each.content) for each, _ in sent))
    attachments = []
    for each, digest in sent:
        item_id = add(db, address, Card(each), digest, is_own=True)
        attachments.append(Attachment(each.name, len(each.content), str(item_id)))
    return attachments


def read(
    db: Connection, address: Address, before: int | None = None, most: int = PAGE
) -> list[FeedItem]:
    """Returns the latest items, or the latest before an item's id, oldest first."""
    query = select(*feed.c["id", "is_own", "payload", "created_at"]).where(
        feed.c.address == address.key
    )
    if before is not None:
        query = query.where(feed.c.id < before)
    rows = db.execute(query.order_by(feed.c.id.desc()).limit(most)).all()
    return [
        FeedItem(row.id, row.is_own, _CARD.validate_json(row.payload), row.created_at)
        for row in reversed(rows)
    ]


def changed_since(db: Connection, moment: float) -> set[tuple[str, float]]:
    """Returns the key of each chat that has changed since then, with its last change's time."""
    changes = select(feed.c.address, func.max(feed.c.changed_at)).where(feed.c.changed_at > moment)
    return {(key, at) for key, at in db.execute(changes.group_by(feed.c.address))}


def delete_shown(db: Connection, item_ids: Sequence[int]) -> None:
    """Deletes secret items, which are shown only once."""
    db.execute(delete(feed).where(feed.c.id.in_(item_ids)))
    scrub_after_commit(db)


def upload(db: Connection, external_id: str | None, item_id: int) -> Upload | None:
    """Returns an item's file, if the item belongs to the account with `external_id`.

    The core passes None to read a file that a person has just attached. No account is checked then.
    """
    columns = select(*feed.c["payload", "upload", "digest"], accounts.c.person_id)
    query = columns.join_from(feed, accounts).where(feed.c.id == item_id)
    row = db.execute(
        query if external_id is None else query.where(_is_account(external_id))
    ).first()
    named = _CARD.validate_json(row.payload).upload if row else None
    if row is None or named is None:
        return None
    content = row.upload
    if content is None:
        content = content_of(db, db.scalar(_stored_file(row.person_id, row.digest)) or 0)
    if content is None:
        raise Gone(tr("That file is gone: the chat keeps only its newest files."))
    return Upload(named.name, content)


def cleanup(db: Connection) -> None:
    """Deletes old items. A guest has no other chat, so theirs stay as long as their data."""
    of_guests = feed.c.account_id.in_(
        select(accounts.c.id).where(accounts.c.kept_until.is_not(None))
    )
    db.execute(delete(feed).where(feed.c.created_at < time.time() - KEEP_S, ~of_guests))
