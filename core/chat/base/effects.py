"""A turn's side effects: sending cards, queueing events and downloading files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from sqlalchemy import Connection

from core.chat.base.services import ChatServices
from core.delivery import long_answers, sent_messages
from core.delivery.channel import Preview, ThreadMessage
from core.delivery.pacing import Pacer
from core.messages.addresses import Address
from core.messages.cards import Card
from core.messages.events import Attachment, Event
from core.runs.results import RunReport


class Effects(Protocol):
    """The interface for a turn's side effects. A temporary copy's effects are only recorded."""

    def listener_for(self, event: Event) -> Callable[[str], None] | None:
        """Returns the callback that receives the answer while it is streamed, if there is one."""

    def send(self, db: Connection, address: Address, card: Card, account: str | None) -> None: ...

    async def preview(self, preview: Preview) -> str | None:
        """Shows the answer so far, and returns the id of the preview message.

        Returns "" if the preview is not a lasting message, and None if it was skipped.
        """

    async def thread_messages(self, event: Event) -> Sequence[ThreadMessage]:
        """Returns what people wrote in the event's thread before it, oldest first."""

    def enqueue(self, db: Connection, event: Event) -> None: ...

    async def download(self, address: Address, attachment: Attachment) -> bytes: ...

    def record_run(self, report: RunReport) -> None: ...


class Sending(Protocol):
    """What sending a card needs. A turn has it, and so does a timer."""

    @property
    def db(self) -> Connection: ...

    @property
    def services(self) -> ChatServices: ...

    @property
    def effects(self) -> Effects: ...


@dataclass(frozen=True, slots=True)
class OutsideTurn:
    db: Connection
    services: ChatServices
    effects: Effects


@dataclass(frozen=True, slots=True)
class LiveEffects:
    """The real side effects, which use the inbox, the outbox and the messengers."""

    services: ChatServices
    pacer: Pacer

    def listener_for(self, event: Event) -> Callable[[str], None] | None:
        channel = self.services.channels.get(event.address.channel)
        return channel.listener_for(event) if channel and not event.is_unprompted else None

    def send(self, db: Connection, address: Address, card: Card, account: str | None) -> None:
        self.services.outbox.put(db, address, card, account)

    async def preview(self, preview: Preview) -> str | None:
        event = preview.event
        run = self.services.runtime.database.run
        channel = self.services.channels[event.address.channel]
        if not await self.pacer.allows(*channel.limits(event.address, for_preview=True)):
            return None
        shown = await run(sent_messages.in_slot, event.progress_slot)
        preview = replace(preview, text=preview.text[: long_answers.LONGEST_PREVIEW])
        message = await channel.preview(preview, shown)
        if message and message != shown:
            await run(sent_messages.fill, event.progress_slot, message)
        return message or shown or ""

    async def thread_messages(self, event: Event) -> Sequence[ThreadMessage]:
        return await self.services.channels[event.address.channel].thread_messages(event)

    def enqueue(self, db: Connection, event: Event) -> None:
        self.services.inbox.put(db, [event])

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        return await self.services.channels[address.channel].download(address, attachment)

    def record_run(self, report: RunReport) -> None:
        """Does nothing: only checks and API callers need the report."""
