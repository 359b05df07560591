"""Sends a chat's messages to its browser as server-sent events, and its older ones on request.

A stream has no cursor. It reads the latest messages again at each change and sends what differs,
so a reconnection, an edited card and a used button all need no code of their own.
"""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson
from aiohttp import web
from sqlalchemy import Connection

from bots.web.channel import Watcher
from bots.web.guards import SITE, Problem, Site, as_json
from bots.web.site import markdown, views, visitors
from bots.web.site.chat import CHAT, event_in_chat
from bots.web.site.posted import number_in
from bots.web.site.render import html_of
from bots.web.site.visitors import Visitor
from core.agents import access
from core.chat.base import buttons, web_chats
from core.delivery import web_feed
from core.delivery.web_feed import FeedItem
from core.errors import StorageDown
from core.language import set_language, tr
from core.memory import feedback
from core.messages.cards import RATING, Paragraphs
from core.messages.events import Event
from core.people import person as persons

routes = web.RouteTableDef()

HEARTBEAT_S = 25  # Proxies close a connection that is silent for a minute.
MOST_OPEN = 20  # For one chat.
_WHILE_BUSY_S = 2  # A turn can end without a card, and then nothing wakes the stream.
_BETWEEN_PREVIEWS_S = 0.04
_SECRET_SHOWN_S = 1  # Long enough for the person's other open tabs to get it too.
_HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}


@dataclass(frozen=True, slots=True)
class Shown:
    """A feed's item as it is now: which of its buttons still work, and how it was rated."""

    item: FeedItem
    open_tokens: frozenset[str]
    rating: int

    def drawn(self, event: Event) -> dict[str, object]:
        to = f"{web_chats.path_to(event)}/messages"
        return {"id": self.item.id, "html": html_of("message.html", shown=self, to=to)}


def _shown(db: Connection, items: Sequence[FeedItem]) -> list[Shown]:
    tokens = [{button.token for button in each.card.flat.buttons} for each in items]
    open_tokens = buttons.open_among(db, set().union(*tokens)) if any(tokens) else set()
    answer_ids = [
        int(body.rating.removeprefix(RATING) or 0) if isinstance(body, Paragraphs) else 0
        for body in (each.card.body for each in items)
    ]
    rated = feedback.given(db, answer_ids) if any(answer_ids) else {}
    return [
        Shown(item, frozenset(own & open_tokens), rated.get(answer_id, 0))
        for item, own, answer_id in zip(items, tokens, answer_ids, strict=True)
    ]


@routes.get(f"{CHAT}/history")
async def history(request: web.Request) -> web.Response:
    event = event_in_chat(request, await visitors.require(request, only_reads=True))
    before = number_in(request.query, "before")
    found = await views.read(
        request, event, lambda turn: _shown(turn.db, web_feed.read(turn.db, event.address, before))
    )
    items = [each.drawn(event) for each in found if not each.item.card.is_secret]
    return as_json({"items": items, "has_more": len(found) == web_feed.PAGE})


@routes.get(f"{CHAT}/stream")
async def stream(request: web.Request) -> web.StreamResponse:
    site = request.app[SITE]
    # After a restart every chat reconnects at once. They queue here, and not ahead of the turns.
    async with site.permit_for("opening chats"):
        visitor = await visitors.require(request, only_reads=True)
    event = event_in_chat(request, visitor)
    await views.read(request, event, lambda turn: None)
    if site.channel.count_watchers(event.address) >= MOST_OPEN:
        raise Problem(429, tr("Too many requests. Wait a moment."))
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    with (
        site.channel.watching(event.address, lambda: request.transport) as watcher,
        contextlib.suppress(ConnectionError, StorageDown),
    ):
        await _Stream(site, visitor, event, response, watcher).run(request)
    return response


@dataclass(slots=True)
class _Stream:
    site: Site
    visitor: Visitor
    event: Event
    response: web.StreamResponse
    watcher: Watcher
    sent: dict[int, int] = field(default_factory=dict)  # The hash of each item, by its id.
    is_busy: bool = False
    preview: str = ""
    next_preview_at: float = 0

    async def run(self, request: web.Request) -> None:
        while request.transport and not self.site.channel.is_closing:
            self.watcher.wake.clear()
            if self.watcher.is_stale:
                self.watcher.is_stale = False
                if not await self._send_changes():
                    return
            await self._send_preview()
            try:
                async with asyncio.timeout(_WHILE_BUSY_S if self.is_busy else HEARTBEAT_S):
                    await self.watcher.wake.wait()
            except TimeoutError:
                self.watcher.is_stale |= self.is_busy
                await self.response.write(b":\n\n")

    async def _write(self, **data: object) -> None:
        await self.response.write(b"data: " + orjson.dumps(data) + b"\n\n")

    def _read(self, db: Connection) -> tuple[list[Shown], bool] | str:
        """Returns the latest items and whether a turn is under way, or why the chat has ended."""
        if (visitor := visitors.with_session(db, self.visitor.secret)) is None:
            is_kept = persons.by_account(db, persons.WEB, self.visitor.external_id)
            return "signed out" if is_kept else "erased"
        self.visitor = visitor
        # The role was looked up when the stream began, and is again with each message.
        person = visitor.person.with_last_known_role()
        may_read = access.manages if self.event.is_for_builder else access.is_open_to
        if not may_read(db, person, web_chats.slug_of(self.event)):
            return "closed"
        is_busy = self.site.service.inbox.lanes.is_busy(db, self.event.lane)
        return _shown(db, web_feed.read(db, self.event.address)), is_busy

    async def _send_changes(self) -> bool:
        """Sends what differs from the last time. Returns whether the chat goes on."""
        database = self.site.service.database
        if isinstance(state := await database.run(self._read), str):
            await self._write(ended=state)
            return False
        found, self.is_busy = state
        set_language(self.visitor.person.language)
        hashes = {each.item.id: hash(each) for each in found}
        changed = [each for each in found if self.sent.get(each.item.id) != hash(each)]
        self.sent = hashes
        if not self.is_busy:
            self.site.channel.previews.pop(self.event.address.key, None)
        has_preview = bool(self.site.channel.previews.get(self.event.address.key))
        self.preview = self.preview if has_preview else ""
        await self._write(
            items=[each.drawn(self.event) for each in changed],
            ids=list(hashes),
            has_more=len(found) == web_feed.PAGE,
            is_busy=self.is_busy,
            has_preview=has_preview,
        )
        if secret_ids := [each.item.id for each in found if each.item.card.is_secret]:
            await asyncio.sleep(_SECRET_SHOWN_S)
            await database.run(web_feed.delete_shown, secret_ids)
        return True

    async def _send_preview(self) -> None:
        text = self.site.channel.previews.get(self.event.address.key, self.preview)
        started = time.monotonic()
        # An answer's first word does not wait for the pause that the answer before has left.
        if text == self.preview or (self.preview and started < self.next_preview_at):
            return
        self.preview = text
        html = str(markdown.unfinished_to_html(text))
        # A long answer takes longer to render, and must leave time for everyone else.
        pause = max(_BETWEEN_PREVIEWS_S, 20 * (time.monotonic() - started))
        self.next_preview_at = started + pause
        asyncio.get_running_loop().call_later(pause, self.watcher.wake.set)
        await self._write(preview=html)
