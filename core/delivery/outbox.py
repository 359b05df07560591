"""The queue of cards to send. They are stored with the turn that made them, and sent in order.

Delivery is at least once: a crash between a send and the following commit repeats that message.
"""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, func, insert, select, update

from core import metrics
from core.delivery import long_answers, sent_messages
from core.delivery.channel import Blocked, Channel, Moved, TryLater, Undeliverable
from core.delivery.lanes import (
    GIVEN_UP,
    RECENT_S,
    Claimed,
    ClaimLost,
    Lanes,
    backoff_s,
    confirm_claim,
)
from core.delivery.pacing import Pacer
from core.delivery.priority import SenderPriority
from core.delivery.upload_loader import LARGE_BYTES, UploadLoader, is_reference
from core.delivery.worker import Worker
from core.errors import log_failure
from core.language import current_language, set_language, tr, tr_noop, use_language
from core.messages.addresses import Address
from core.messages.cards import Card, Menu, Paragraphs, Text
from core.storage.database import Database, after_commit, lock, scrub_after_commit
from core.storage.tables import outbox

log = logging.getLogger(__name__)

# The string is the language for any text that an adapter adds.
_PAYLOAD = TypeAdapter(tuple[Address, Card, str])
_MOST_ATTEMPTS = 5000  # At one attempt per minute, this lasts longer than any outage.
MOST_FAILURES = 4  # The limit on failed attempts that are not caused by an outage.
_PARKED_S = 90 * 86_400
_APOLOGY = tr_noop("Sorry, I could not show you one of my messages. Please ask again.")


class _CannotRender(Exception):
    """The channel failed to turn a card into messages, and would fail again."""


class ChatObserver(Protocol):
    """Is notified when a chat is blocked, is open again, has a new id or got an announcement."""

    def pause(self, db: Connection, chat_key: str, *, is_paused: bool) -> None: ...

    def move(self, db: Connection, old: Address, chat: str) -> None: ...

    def announced(
        self, db: Connection, announcement_id: int, to: Address, account: str
    ) -> None: ...


class Outbox:
    def __init__(
        self,
        database: Database,
        worker: Worker,
        channels: Mapping[str, Channel],
        pacer: Pacer,
        chats: ChatObserver,
        priority: SenderPriority,
        upload_loader: UploadLoader,
    ) -> None:
        self._database = database
        self._worker = worker
        self._channels = channels
        self._pacer = pacer
        self._chats = chats
        self._priority = priority
        self._upload_loader = upload_loader
        self.lanes = Lanes(outbox, database, worker, self._send)
        columns = ("channel", "lane", "account", "announcement_id", "payload", "upload")
        self._add = self.lanes.add_statement(*columns)
        self._remove = self.lanes.leave_statement(delete(outbox))
        self._set_aside = self.lanes.leave_statement(update(outbox))
        self._update = update(outbox).where(self.lanes.still_ours)

    def put(
        self,
        db: Connection,
        address: Address,
        card: Card,
        account: str | None,
        announcement_id: int | None = None,
    ) -> None:
        # Scheduled cards can wait long, so they get their own lane and never delay a reply.
        channel = self._channels.get(address.channel)
        lane = channel.lane_of(address) if channel else address.key
        lane += " scheduled" if card.is_scheduled else ""
        lane += " announcement" if announcement_id else ""  # It never delays a reminder either.
        row = {
            "channel": address.channel,
            "lane": lane,
            "account": account,
            "announcement_id": announcement_id,
            "payload": _to_payload(address, card),
            "upload": card.upload.content
            if card.upload and not is_reference(card.upload)
            else None,
        }
        db.execute(self._add, row)
        self.lanes.advance(db, lane)

    def reopen(self, db: Connection, chat_key: str) -> None:
        """Queues a chat's parked cards again, after someone writes where the bot was blocked."""
        parked = select(outbox).where(outbox.c.parked_for == chat_key).order_by(outbox.c.id)
        for row in db.execute(parked).all():
            address, card, language = _from_payload(row)
            db.execute(delete(outbox).where(outbox.c.id == row.id))
            with use_language(language):
                self.put(db, address, replace(card, is_scheduled=False), row.account)
        self._chats.pause(db, chat_key, is_paused=False)

    def holds_recipe(self, db: Connection, account: str) -> bool:
        """Tells whether a file is still to be made for the account. A lock serialises callers."""
        lock(db, f"recipes {account}")
        # A card's text cannot match, because its quotes are escaped.
        has_recipe = outbox.c.payload.contains('"recipe":"')
        theirs = select(outbox.c.id).where(outbox.c.account == account, has_recipe)
        return db.scalar(theirs.limit(1)) is not None

    def withdraw(self, db: Connection, accounts: Collection[str]) -> None:
        """Deletes these accounts' unsent cards."""
        db.execute(delete(outbox).where(outbox.c.account.in_(accounts)))

    def count_of_announcement(self, db: Connection, announcement_id: int) -> int:
        """Counts an announcement's cards that wait to be sent."""
        waiting = select(func.count()).where(outbox.c.announcement_id == announcement_id)
        return db.scalar(waiting) or 0

    def withdraw_announcement(
        self, db: Connection, announcement_id: int, accounts: Collection[str] | None = None
    ) -> None:
        """Deletes an announcement's unsent cards: all of them, or those of these accounts."""
        unsent = delete(outbox).where(outbox.c.announcement_id == announcement_id)
        if accounts is not None:
            unsent = unsent.where(outbox.c.account.in_(accounts))
        row_ids = set(db.scalars(unsent.returning(outbox.c.id)))
        after_commit(db, lambda: self.lanes.cancel(row_ids))

    def cleanup(self, db: Connection) -> None:
        is_old = outbox.c.due_at < time.time() - RECENT_S
        db.execute(delete(outbox).where(outbox.c.lane == GIVEN_UP, is_old))
        old = (outbox.c.parked_for > "") & (outbox.c.created_at < time.time() - _PARKED_S)
        for chat_key in set(db.scalars(delete(outbox).where(old).returning(outbox.c.parked_for))):
            # The next firing tests the chat again.
            self._chats.pause(db, chat_key, is_paused=False)

    async def _send(self, row: Claimed) -> None:
        if row.attempts > _MOST_ATTEMPTS:
            log.warning("Outbox row %d cannot be delivered: it has failed for days", row.id)
            await self.lanes.run_with_retries(partial(self._give_up, row, None))
            return
        try:
            address, card, language = _from_payload(row)
        except ValueError as error:
            log_failure(log, f"Reading outbox row {row.id}", error)
            await self.lanes.run_with_retries(partial(self._give_up, row, None))
            return
        set_language(language)
        try:
            await self._send_parts(row, address, card)
            outcome = "sent"
        except TryLater as pause:
            outcome = "postponed"
            await self.lanes.run_with_retries(partial(self._postpone, row, pause.seconds))
        except Moved as moved:
            outcome = "moved"
            await self.lanes.run_with_retries(partial(self._readdress, row, moved.chat))
        except Undeliverable as reason:
            outcome = type(reason).__name__.lower()
            can_wait = not (card.is_secret or isinstance(card.body, Menu) or row.announcement_id)
            if isinstance(reason, Blocked) and can_wait:
                await self.lanes.run_with_retries(partial(self._park, row, address, card))
            else:
                log.warning("Outbox row %d cannot be delivered: %s", row.id, reason)
                await self.lanes.run_with_retries(partial(self._done, row, card))
        except ClaimLost:
            raise
        except Exception as error:
            outcome = await self._after_failure(row, address, card, error)
        metrics.SENDS.labels(row.channel, outcome).inc()

    async def _after_failure(
        self, row: Claimed, address: Address, card: Card, error: Exception
    ) -> str:
        is_outage = isinstance(error, self._channels[row.channel].outages)
        has_tries_left = row.attempts - row.excused < MOST_FAILURES
        if has_tries_left and not is_outage and not isinstance(error, _CannotRender):
            raise error  # `Lanes` retries the row.
        cause = (error.__cause__ or error) if isinstance(error, _CannotRender) else error
        log_failure(log, f"Attempt {row.attempts} at outbox row {row.id}", cause)
        metrics.FAILURES.labels("outbox").inc()
        if is_outage:
            await self.lanes.run_with_retries(partial(self._postpone, row, backoff_s(row.attempts)))
            return "postponed"
        apology_card = _replacement_for(card, tr(_APOLOGY))
        is_expected = not (
            card == apology_card or isinstance(card.body, Menu) or row.announcement_id
        )
        apology = _to_payload(address, apology_card) if is_expected else None
        await self.lanes.run_with_retries(partial(self._give_up, row, apology))
        return "given up"

    async def _send_parts(self, row: Claimed, address: Address, card: Card) -> None:
        run = self._database.run
        channel = self._channels[row.channel]
        claimed_at = time.time()
        if card.topic:
            card = replace(card, reply_to=await run(sent_messages.first_of, address, card.topic))
        parts = await _rendered(channel, card)
        limits = channel.limits(address, for_preview=False)
        is_ranked = limits and row.account and self._pacer.is_limited and not card.is_scheduled

        def save_progress(number: int, message: str, db: Connection) -> None:
            if number < len(parts):
                self.lanes.change(db, self._update, row, parts_sent=number)
            else:
                if row.announcement_id:
                    self._chats.announced(db, row.announcement_id, address, row.account)
                self._done(row, card, db)
            if card.slot and number == 1:
                sent_messages.fill(db, card.slot, message)
            if card.topic and message:
                sent_messages.add(db, address, card.topic, message)

        async def confirm() -> None:
            nonlocal claimed_at
            if not self._worker.has_lived_since(claimed_at) or time.time() > claimed_at + 1:
                await run(self._confirm)  # The row may have been taken over or withdrawn meanwhile.
                claimed_at = time.time()

        async def send(number: int, replacing: str | None) -> str:
            if not (card.upload and is_reference(card.upload)):
                await confirm()
                return await channel.send(address, parts[number - 1], replacing)
            async with self._upload_loader.fetched(card.upload, row.account) as content:
                if content is None:
                    return ""
                upload = replace(card.upload, content=content)
                filled = await _rendered(channel, replace(card, body=upload))
                if number > len(filled):
                    return ""
                await confirm()
                return await channel.send(address, filled[number - 1], replacing)

        if len(parts) <= row.parts_sent:
            await self.lanes.run_with_retries(partial(self._done, row, card))
        for number in range(row.parts_sent + 1, len(parts) + 1):
            replacing = (
                await run(sent_messages.in_slot, card.slot) if card.slot and number == 1 else None
            )
            rank = await self._priority.rank_of_send(row.account) if is_ranked else None
            await self._pacer.wait(
                limits,
                is_scheduled=card.is_scheduled,
                is_announcement=bool(row.announcement_id),
                rank=rank,
                when_near=confirm,
            )
            message = await send(number, replacing)
            await self.lanes.run_with_retries(partial(save_progress, number, message))

    def _confirm(self, db: Connection) -> None:
        self._worker.renew(db)
        confirm_claim(db)

    def _done(self, row: Claimed, card: Card, db: Connection) -> None:
        self.lanes.leave(db, self._remove, row)
        if card.is_secret:
            scrub_after_commit(db)

    def _postpone(self, row: Claimed, seconds: float, db: Connection) -> None:
        self.lanes.postpone(db, row, seconds, is_excused=True)

    def _give_up(self, row: Claimed, apology: str | None, db: Connection) -> None:
        """Replaces the card with an apology at the same position in the lane, or else removes it.

        An empty row is added so that the failure is counted.
        """
        if apology:
            fresh = {"upload": None, "parts_sent": 0, "excused": row.attempts, "worker": None}
            self.lanes.change(db, self._update, row, payload=apology, **fresh)
            self.lanes.advance(db, row.lane)
        else:
            self.lanes.leave(db, self._remove, row)
        db.execute(
            insert(outbox), {"channel": row.channel, "lane": GIVEN_UP, "due_at": time.time()}
        )
        scrub_after_commit(db)  # The card may have been a secret.

    def _park(self, row: Claimed, address: Address, card: Card, db: Connection) -> None:
        """Keeps a card for a blocked chat until `reopen`. A large file is replaced with a note."""
        if card.upload and len(card.upload.content) > LARGE_BYTES:
            note = tr(
                "I could not send {name} while this chat was closed to me. Ask for it again.",
                name=card.upload.name,
            )
            small = _to_payload(address, _replacement_for(card, note))
            self.lanes.change(db, self._update, row, payload=small, upload=None, parts_sent=0)
        self.lanes.leave(db, self._set_aside, row, lane=None, parked_for=address.chat_key)
        self._chats.pause(db, address.chat_key, is_paused=True)

    def _readdress(self, row: Claimed, chat: str, db: Connection) -> None:
        address, card, _ = _from_payload(row)
        self._chats.move(db, address, chat)
        moved = _to_payload(replace(address, chat=chat), replace(card, reply_to="", slot=""))
        self.lanes.change(
            db, self._update, row, payload=moved, worker=None, excused=row.excused + 1
        )
        self.lanes.advance(db, row.lane)


async def _rendered(channel: Channel, card: Card) -> Sequence[Any]:
    try:
        return await long_answers.parts_of(channel, card)
    except Exception as error:
        raise _CannotRender from error


def _replacement_for(card: Card, text: str) -> Card:
    return Card(
        Paragraphs((Text(text),)),
        slot=card.slot,
        reply_to=card.reply_to,
        is_scheduled=card.is_scheduled,
    )


def _to_payload(address: Address, card: Card) -> str:
    bare = replace(card, body=replace(card.upload, content=b"")) if card.upload else card
    return _PAYLOAD.dump_json((address, bare, current_language()), exclude_defaults=True).decode()


def _from_payload(row: Claimed) -> tuple[Address, Card, str]:
    address, card, language = _PAYLOAD.validate_json(row.payload)
    if card.upload and row.upload:
        card = replace(card, body=replace(card.upload, content=row.upload))
    return address, card, language
