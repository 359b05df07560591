"""Limits the total size of the uploads in one person's feeds, across all their accounts."""

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, select, update

from core.errors import Refusal
from core.language import tr
from core.messages.events import Event
from core.people.person import WEB
from core.storage.database import lock
from core.storage.tables import accounts, feed, inbox

MOST_BYTES = 150 * 2**20  # More than a person's stored files, so that a whole export fits.

_EVENT = TypeAdapter(Event)


def require_room(db: Connection, person_id: int, size: int) -> None:
    """Raises a Refusal if `size` more bytes do not fit.

    Unread uploads are never dropped for room.
    """
    sizes = _sizes(db, person_id)
    unread = _unread(db, person_id)
    if size + sum(sizes.get(item_id, 0) for item_id in unread) > MOST_BYTES:
        raise Refusal(
            tr(
                "That was not sent, because your earlier files are still waiting to be read."
                " Send it again when they have been answered."
            )
        )


def make_room(db: Connection, person_id: int, size: int) -> None:
    """Drops the content of the oldest uploads until `size` more bytes fit. Their items stay."""
    sizes = _sizes(db, person_id)
    excess = sum(sizes.values()) + size - MOST_BYTES
    if excess <= 0:
        return
    for item_id in sorted(sizes.keys() - _unread(db, person_id)):
        db.execute(update(feed).where(feed.c.id == item_id).values(upload=None))
        if (excess := excess - sizes[item_id]) <= 0:
            return


def _network_of(db: Connection, person_id: int) -> str | None:
    theirs = accounts.c.person_id == person_id
    network: str | None = db.scalar(select(func.max(accounts.c.network)).where(theirs))
    return network


def _is_theirs(db: Connection, person_id: int) -> ColumnElement[bool]:
    """Selects the accounts that share the limit. For a guest, those are all on their network."""
    network = _network_of(db, person_id)
    return accounts.c.network == network if network else accounts.c.person_id == person_id


def _sizes(db: Connection, person_id: int) -> dict[int, int]:
    """Returns the size of each upload by item id. Neither database reads the content for this."""
    lock(db, f"feeds of {_network_of(db, person_id) or person_id}")
    size = func.length(feed.c.upload)
    theirs = select(feed.c.id, size).join_from(feed, accounts)
    return dict(db.execute(theirs.where(_is_theirs(db, person_id), size > 0)).all())


def _unread(db: Connection, person_id: int) -> set[int]:
    """Returns the ids of the items that are attached to the person's events in the inbox."""
    on_site = _is_theirs(db, person_id) & (accounts.c.messenger == WEB)
    senders = select(accounts.c.messenger + ":" + accounts.c.external_id).where(on_site)
    waiting = select(inbox.c.payload).where(inbox.c.lane > "", inbox.c.account.in_(senders))
    return {
        int(attachment.reference)
        for payload in db.scalars(waiting)
        for attachment in _EVENT.validate_json(payload).message.attachments
    }
