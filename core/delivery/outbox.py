"""Cards, stored with the turn that made them and sent in order afterwards.

Sending is at least once: a crash between a send and the commit that follows repeats that message.
"""

import logging
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, insert, select, update

from core import metrics
from core.delivery import posts
from core.delivery.channel import Blocked, Channel, Moved, TryLater, Undeliverable
from core.delivery.lanes import Claimed, Lanes, confirm_claim
from core.delivery.pacing import Pacer
from core.delivery.worker import Worker
from core.language import speak, speaking, spoken
from core.messages import Address, Card, Upload
from core.storage.database import Database, scrub_after_commit
from core.storage.tables import outbox

log = logging.getLogger(__name__)

_LETTER = TypeAdapter(tuple[Address, Card, str])  # With the language of what an adapter adds.
_PUT = insert(outbox)
_MOST_ATTEMPTS = 5000  # At one a minute, longer than any outage.
_PARKED_S = 90 * 86_400


class Chats(Protocol):
    """Is told what sending has found out."""

    def pause(self, db: Connection, chat_key: str, *, is_paused: bool) -> None: ...

    def move(self, db: Connection, old: Address, chat: str) -> None: ...


class Outbox:
    def __init__(
        self,
        database: Database,
        worker: Worker,
        channels: Mapping[str, Channel],
        pacer: Pacer,
        chats: Chats,
    ) -> None:
        self._database = database
        self._worker = worker
        self._channels = channels
        self._pacer = pacer
        self._chats = chats
        self.lanes = Lanes(outbox, database, worker, self._send)
        self._remove = self.lanes.leaving(delete(outbox))
        self._set_aside = self.lanes.leaving(update(outbox))
        self._update = update(outbox).where(self.lanes.still_ours)

    def put(self, db: Connection, address: Address, card: Card, account: str | None) -> None:
        # A reply must not wait behind its own chat's reminder, which may have a long wait itself.
        lane = f"{address.key} scheduled" if card.is_scheduled else address.key
        row = {
            "channel": address.channel,
            "lane": lane,
            "account": account,
            "payload": _stored(address, card),
            "upload": card.upload and card.upload.content,
        }
        self.lanes.hold(db, lane)
        db.execute(_PUT, row)
        self.lanes.advance(db, lane)

    def reopen(self, db: Connection, chat_key: str) -> None:
        """Someone has written in a chat where the bot was blocked."""
        parked = select(outbox).where(outbox.c.parked_for == chat_key).order_by(outbox.c.id)
        for row in db.execute(parked).all():
            address, card, language = _letter(row)
            db.execute(delete(outbox).where(outbox.c.id == row.id))
            with speaking(language):
                self.put(db, address, replace(card, is_scheduled=False), row.account)
        self._chats.pause(db, chat_key, is_paused=False)

    def withdraw(self, db: Connection, accounts: Collection[str]) -> None:
        db.execute(delete(outbox).where(outbox.c.account.in_(accounts)))

    def tidy(self, db: Connection) -> None:
        old = (outbox.c.parked_for > "") & (outbox.c.created_at < time.time() - _PARKED_S)
        for chat_key in set(db.scalars(delete(outbox).where(old).returning(outbox.c.parked_for))):
            self._chats.pause(db, chat_key, is_paused=False)  # The next firing asks again.

    async def _send(self, row: Claimed) -> None:
        address, card, language = _letter(row)
        speak(language)
        try:
            if row.attempts > _MOST_ATTEMPTS:
                raise Undeliverable("it has failed for days")
            await self._send_parts(row, address, card)
            outcome = "sent"
        except TryLater as pause:
            outcome = "postponed"
            await self.lanes.record(partial(self.lanes.postpone, row=row, seconds=pause.seconds))
        except Moved as moved:
            outcome = "moved"
            await self.lanes.record(partial(self._follow, row, moved.chat))
        except Undeliverable as reason:
            outcome = type(reason).__name__.lower()
            if isinstance(reason, Blocked) and not (card.is_secret or card.menu):
                await self.lanes.record(partial(self._park, row, address))
            else:
                log.warning("Outbox row %d cannot be delivered: %s", row.id, reason)
                await self.lanes.record(partial(self._done, row, card))
        metrics.SENDS.labels(row.channel, outcome).inc()

    async def _send_parts(self, row: Claimed, address: Address, card: Card) -> None:
        run, channel, claimed_at = self._database.run, self._channels[row.channel], time.time()
        if card.topic:
            card = replace(card, reply_to=await run(posts.first_of, address, card.topic))
        parts, limits = channel.split(card), channel.limits(address, for_preview=False)

        def note(number: int, message: str, db: Connection) -> None:
            if number < len(parts):
                self.lanes.change(db, self._update, row, parts_sent=number)
            else:
                self._done(row, card, db)
            if card.slot and number == 1:
                posts.fill(db, card.slot, message)
            if card.topic and message:
                posts.add(db, address, card.topic, message)

        async def confirm() -> None:
            nonlocal claimed_at
            if not self._worker.has_lived_since(claimed_at) or time.time() > claimed_at + 1:
                await run(self._confirm)  # It may be another's by now, or withdrawn.
                claimed_at = time.time()

        if len(parts) <= row.parts_sent:
            await self.lanes.record(partial(self._done, row, card))
        for number, part in enumerate(parts[row.parts_sent :], row.parts_sent + 1):
            replacing = await run(posts.in_slot, card.slot) if card.slot and number == 1 else None
            await self._pacer.wait(limits, is_scheduled=card.is_scheduled, when_near=confirm)
            await confirm()
            message = await channel.send(address, part, replacing)
            await self.lanes.record(partial(note, number, message))

    def _confirm(self, db: Connection) -> None:
        self._worker.renew(db)
        confirm_claim(db)

    def _done(self, row: Claimed, card: Card, db: Connection) -> None:
        self.lanes.leave(db, self._remove, row)
        if card.is_secret:
            scrub_after_commit(db)

    def _park(self, row: Claimed, address: Address, db: Connection) -> None:
        self.lanes.leave(db, self._set_aside, row, lane=None, parked_for=address.chat_key)
        self._chats.pause(db, address.chat_key, is_paused=True)

    def _follow(self, row: Claimed, chat: str, db: Connection) -> None:
        address, card, _ = _letter(row)
        self._chats.move(db, address, chat)
        moved = _stored(replace(address, chat=chat), replace(card, reply_to="", slot=""))
        self.lanes.change(db, self._update, row, payload=moved, worker=None)
        self.lanes.advance(db, row.lane)


def _stored(address: Address, card: Card) -> str:
    bare = replace(card, upload=Upload(card.upload.name, b"")) if card.upload else card
    return _LETTER.dump_json((address, bare, spoken()), exclude_defaults=True).decode()


def _letter(row: Claimed) -> tuple[Address, Card, str]:
    address, card, language = _LETTER.validate_json(row.payload)
    if card.upload:
        card = replace(card, upload=Upload(card.upload.name, row.upload))
    return address, card, language
