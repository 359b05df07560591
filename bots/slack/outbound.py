"""Implements the core's Channel interface for Slack."""

import contextlib
import logging
import re
from collections.abc import Sequence

import aiohttp

from bots.slack import downloads, render, threads
from bots.slack.addresses import CHANNEL, HOME_TAB, is_user, thread_of
from bots.slack.api import FAILURES, Refused, SlackApi
from bots.slack.detours import Detours
from bots.slack.directory import SlackDirectory
from bots.slack.manifest import SLASH_COMMAND
from bots.slack.posting import RESTRICTED, Poster, channel_limit
from bots.slack.previews import Shown, SlackPreviews
from bots.slack.render import SlackFile, SlackHome, SlackPart, SlackPost
from core.delivery.channel import Blocked, Channel, Limit, Preview, ThreadMessage, TryLater
from core.language import tr
from core.messages.addresses import Address
from core.messages.cards import Card, Paragraphs, Text
from core.messages.events import Attachment, Event

log = logging.getLogger(__name__)

_WORKSPACE = Limit("slack", per_second=5, burst=20)  # Slack says "several hundred" a minute.
_CLOSED = RESTRICTED | {
    "not_in_channel", "channel_not_found", "is_archived", "user_disabled", "user_not_found",
    "user_not_visible", "messages_tab_disabled", "ekm_access_denied",
}  # fmt: skip
_WAIT_FOR_SCOPE_S = 60
_MAY_BE_LINK = re.compile(r"://|\w\.[^\W\d_]{2}")


class SlackChannel(Channel):
    name = CHANNEL
    is_shared = True
    edits_cards = True
    command_prefix = f"{SLASH_COMMAND} "
    outages = (*FAILURES, OSError)

    def __init__(
        self, api: SlackApi, session: aiohttp.ClientSession, directory: SlackDirectory
    ) -> None:
        self._api = api
        self._session = session
        self._directory = directory
        self.poster = Poster(api)
        self.previews = SlackPreviews(api, self.poster, directory)
        self._detours = Detours(api, self.poster, directory.bot_user_id)

    def split(self, card: Card) -> list[SlackPart]:
        return render.split(card)

    def lane_of(self, address: Address) -> str:
        """Returns the lane. A direct chat has only one, although each answer has its own thread."""
        is_direct = is_user(address.chat) and address.thread != HOME_TAB
        return address.chat_key if is_direct else address.key

    def limits(self, address: Address, *, for_preview: bool) -> Sequence[Limit]:
        """Returns the limits for posts and previews. SlackApi applies those of other methods."""
        if for_preview or address.thread == HOME_TAB:
            return [Limit(f"slack showing {address.key}", per_second=1, burst=3)]
        return [channel_limit(address), _WORKSPACE]

    async def send(self, address: Address, part: SlackPart, replacing: str | None) -> str:
        try:
            if isinstance(part, SlackHome):
                await self._publish(address, part)
                return ""
            return await self._send(address, part, Shown.read(replacing))
        except Refused as refusal:
            if refusal.code == "missing_scope":
                raise TryLater(_WAIT_FOR_SCOPE_S) from None
            if refusal.code in _CLOSED:
                log.warning("A Slack chat is closed to the bot (%s).", refusal.code)
                raise Blocked(refusal.code) from None
            raise

    async def _send(self, address: Address, part: SlackPost | SlackFile, shown: Shown) -> str:
        channel = await self.poster.channel_of(address)
        thread = thread_of(address)
        await self.previews.end(channel, thread, shown)
        if shown.ts:
            # A stream starts without the options that turn off unfurling, and an edit is not known
            # to apply them.
            if isinstance(part, SlackPost) and not (
                shown.streamed and _MAY_BE_LINK.search(part.plain)
            ):
                try:
                    await self.poster.rewrite(channel, shown.ts, part)
                    return shown.ts
                except Refused as refusal:
                    log.warning("Slack refused an edit (%s), so it is posted anew.", refusal.code)
            await self.poster.remove(channel, shown.ts)
        if not thread and part.reply_to != shown.ts:
            thread = part.reply_to
        return await self._detours.send(channel, thread, part)

    async def _publish(self, address: Address, home: SlackHome) -> None:
        was_typed = address.thread != HOME_TAB
        try:
            view = {"type": "home", "blocks": home.blocks}
            await self._api.call("views.publish", user_id=address.chat, view=view)
        except Refused as refusal:
            if not was_typed:
                raise
            log.warning("Slack refused the Home tab (%s), so it goes as messages.", refusal.code)
            for post in home.as_posts:
                await self._send(address, post, Shown())
        else:
            if was_typed:
                [pointer] = render.split(
                    Card(Paragraphs((Text(tr("Your agents are in my Home tab.")),)))
                )
                await self.send(address, pointer, None)

    async def preview(self, preview: Preview, shown: str | None) -> str | None:
        state = Shown.read(shown)
        with contextlib.suppress(*FAILURES):
            await self.previews.show(preview, state)
        return str(state) or None

    async def thread_messages(self, event: Event) -> Sequence[ThreadMessage]:
        return await threads.thread_messages(self._api, self._directory, event)

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        return await downloads.download(self._api, self._session, attachment)
