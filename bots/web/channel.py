"""The web's channel. Its cards are stored in the feed, and open chats are told of them."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from core.delivery import web_feed
from core.delivery.channel import Channel
from core.errors import Refusal
from core.language import tr
from core.messages.addresses import WEB_CHANNEL, Address, Sender
from core.messages.cards import Card
from core.messages.events import Attachment, Event

_SLOWEST_COMMIT_S = 5
_MOST_PREVIEWS = 1000


def sender_of(kind: str, external_id: str, subject: str) -> Sender:
    return Sender(kind, external_id, Address.on_web(external_id, subject))


@dataclass(slots=True, eq=False)
class Watcher:
    """One open chat. `wake` is set at any news, and `is_stale` if it must read the feed again."""

    is_connected: Callable[[], object]
    wake: asyncio.Event = field(default_factory=asyncio.Event)
    is_stale: bool = True


class WebChannel(Channel):
    name = WEB_CHANNEL
    redraws_cards = True

    def __init__(self) -> None:
        self.previews: dict[str, str] = {}  # The answers that are being written.
        self.is_closing = False
        self._watchers = defaultdict[str, set[Watcher]](set)
        self._known_changes: set[tuple[str, float]] = set()

    def split(self, card: Card) -> list[Card]:
        return [card]

    async def send(self, address: Address, part: Card, replacing: str | None) -> str:
        digest = await web_feed.digest_of(part.upload)
        item_id = await self.database.run(web_feed.add, address, part, digest)
        self.previews.pop(address.key, None)
        self.notify(address.key)
        return str(item_id)

    def listener_for(self, event: Event) -> Callable[[str], None]:
        def show(text: str) -> None:
            self.previews[event.address.key] = text
            if len(self.previews) > _MOST_PREVIEWS:  # A turn can end unwatched, and with no card.
                del self.previews[next(iter(self.previews))]
            for watcher in self._watchers.get(event.address.key, ()):
                watcher.wake.set()

        return show

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        post_id = int(attachment.reference)
        with contextlib.suppress(web_feed.Gone):
            if upload := await self.database.read(lambda db: web_feed.upload(db, None, post_id)):
                return upload.content
        raise Refusal(tr("it is no longer here, so please send it again"))

    @contextlib.contextmanager
    def watching(self, address: Address, is_connected: Callable[[], object]) -> Iterator[Watcher]:
        self._watchers[address.key].add(watcher := Watcher(is_connected))
        try:
            yield watcher
        finally:
            self._watchers[address.key].discard(watcher)
            if not self._watchers[address.key]:
                del self._watchers[address.key]

    def count_watchers(self, address: Address) -> int:
        """Counts a chat's open tabs. A closed one's stream lasts until it is next woken."""
        return sum(bool(each.is_connected()) for each in self._watchers.get(address.key, ()))

    def notify(self, address_key: str) -> None:
        for watcher in self._watchers.get(address_key, ()):
            watcher.is_stale = True
            watcher.wake.set()

    async def look_for_changes(self) -> None:
        """Tells open chats of what other servers have stored, with one query for all of them."""
        if self._watchers:
            since = time.time() - _SLOWEST_COMMIT_S
            changes = await self.database.run(web_feed.changed_since, since)
            for address_key, _ in changes - self._known_changes:
                self.notify(address_key)
            self._known_changes = changes

    def close_streams(self) -> None:
        self.is_closing = True
        for address_key in self._watchers:
            self.notify(address_key)
