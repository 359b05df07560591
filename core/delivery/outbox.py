"""Cards, stored with the turn that made them and sent in order afterwards.

Sending is at least once: a crash between a send and the commit that follows repeats that message.
"""

import logging
import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, insert, select, update

from core.delivery.channel import Channel, TryLater, Undeliverable
from core.delivery.lanes import Claimed, Lanes
from core.delivery.worker import Worker
from core.messages import Address, Card, Upload
from core.storage.database import Database, insert_new, scrub_after_commit
from core.storage.tables import outbox, slots

log = logging.getLogger(__name__)

_LETTER = TypeAdapter(tuple[Address, Card])
_PUT = insert(outbox)
_MOST_ATTEMPTS = 5000  # At one a minute, longer than any outage.
_SLOT_LIFETIME_S = 7 * 86_400


class Outbox:
    def __init__(self, database: Database, worker: Worker, channels: Mapping[str, Channel]) -> None:
        self._database = database
        self._channels = channels
        self.lanes = Lanes(outbox, database, worker, self._send)
        self._remove = delete(outbox).where(self.lanes.still_ours)

    def put(self, db: Connection, address: Address, card: Card, account: str | None) -> None:
        upload = card.upload
        if upload:
            card = replace(card, upload=Upload(upload.name, b""))
        row = {
            "channel": address.channel,
            "lane": address.key,
            "account": account,
            "payload": _LETTER.dump_json((address, card)).decode(),
            "upload": upload and upload.content,
        }
        db.execute(_PUT, row)
        self.lanes.advance(db, address.key)

    def withdraw(self, db: Connection, accounts: Collection[str]) -> None:
        db.execute(delete(outbox).where(outbox.c.account.in_(accounts)))

    def tidy(self, db: Connection) -> None:
        db.execute(delete(slots).where(slots.c.created_at < time.time() - _SLOT_LIFETIME_S))

    async def _send(self, row: Claimed) -> None:
        address, card = _LETTER.validate_json(row.payload)
        if card.upload:
            card = replace(card, upload=Upload(card.upload.name, row.upload))
        channel = self._channels[address.channel]
        try:
            if row.attempts > _MOST_ATTEMPTS:
                raise Undeliverable("it has failed for days")
            parts = channel.split(card)
            for number, part in list(enumerate(parts, 1))[row.parts_sent :]:
                slot = card.slot if number == 1 else ""
                replacing = await self._database.run(_message_in, slot) if slot else None
                message = await channel.send(address, part, replacing)
                if slot:
                    await self._database.run(_fill, slot, message)
                if number < len(parts):
                    sent = update(outbox).where(self.lanes.still_ours)
                    await self._database.run(self.lanes.change, sent, row, parts_sent=number)
        except TryLater as pause:
            return await self._database.run(self.lanes.postpone, row, pause.seconds)
        except Undeliverable as reason:
            log.warning("Outbox row %d cannot be delivered: %s", row.id, reason)
        return await self._database.run(self._done, row, card)

    def _done(self, db: Connection, row: Claimed, card: Card) -> None:
        self.lanes.change(db, self._remove, row)
        if card.is_secret:
            scrub_after_commit(db)
        self.lanes.advance(db, row.lane)


def _message_in(db: Connection, slot: str) -> str | None:
    return db.scalars(select(slots.c.message).where(slots.c.name == slot)).first()


def _fill(db: Connection, slot: str, message: str) -> None:
    db.execute(insert_new(slots).values(name=slot, message=message, created_at=time.time()))
