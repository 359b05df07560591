"""Records the reply to an event whose sender waits for it, such as a browser or an API client.

Such an event is handled like any other, but skips the inbox: a sender who gets no answer asks
again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from core.chat.base.effects import Effects
from core.delivery.channel import Preview, ThreadMessage
from core.errors import Refusal
from core.messages.addresses import Address
from core.messages.cards import Card, Upload
from core.messages.events import Attachment, Event
from core.runs.results import RunReport
from core.storage.database import after_commit


@dataclass(slots=True)
class RecordedEffects:
    """Effects that collect the cards sent to one address, and pass the rest to `live`.

    If `live` is None, as in an evaluation, every card and queued event is collected.
    """

    address: Address
    live: Effects | None = None
    on_text: Callable[[str], None] | None = None
    uploads: Sequence[Upload] = ()  # The event's attachments. A reference is an index into these.
    follow_ups: list[Event] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    passed_on_to: set[Address] = field(default_factory=set)
    report: RunReport | None = None
    refusal: Refusal | None = None

    def listener_for(self, event: Event) -> Callable[[str], None] | None:
        return self.on_text

    def send(self, db: Connection, address: Address, card: Card, account: str | None) -> None:
        if self.live and address != self.address:
            self.live.send(db, address, card, account)
            after_commit(db, lambda: self.passed_on_to.add(address))
        else:
            after_commit(db, lambda: self.cards.append(card))

    async def preview(self, preview: Preview) -> None:
        """Does nothing, because `on_text` has already received the text."""

    async def thread_messages(self, event: Event) -> Sequence[ThreadMessage]:
        return ()

    def enqueue(self, db: Connection, event: Event) -> None:
        if self.live:
            self.live.enqueue(db, event)
        else:
            after_commit(db, lambda: self.follow_ups.append(event))

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        return self.uploads[int(attachment.reference or 0)].content if self.uploads else b""

    def record_run(self, report: RunReport) -> None:
        self.report = report
