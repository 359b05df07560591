"""Sends cards through Slack, and fetches what people attach."""

from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from bots.slack import drawing, inbound
from bots.slack.drawing import Part
from core.delivery.channel import Channel, TryLater, Undeliverable
from core.documents.reading import MAX_FILE_BYTES
from core.errors import Refusal
from core.messages import Address, Attachment, Card, Upload

_FILE_HOST = URL("https://files.slack.com")
# Errors that say nothing about this message, so it is kept and tried again.
_PASSING = frozenset({
    "internal_error", "fatal_error", "service_unavailable", "request_timeout",
    "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive",
})  # fmt: skip
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long")
_NOT_FETCHED = "it could not be fetched from Slack; check that the app has the files:read scope"


class SlackChannel(Channel):
    name = inbound.CHANNEL
    is_shared = True

    def __init__(self, client: AsyncWebClient, session: aiohttp.ClientSession) -> None:
        self._client = client
        self._session = session
        self._direct_chats: dict[str, str] = {}

    def split(self, card: Card) -> list[Part | Upload]:
        return drawing.split(card)

    async def send(self, address: Address, part: Part | Upload, replacing: str | None) -> str:
        try:
            where = {"channel": await self._chat(address), "thread_ts": address.thread or None}
            if isinstance(part, Upload):
                return await self._upload(where, part)
            return await self._write(where, part, replacing)
        except SlackApiError as error:
            if error.response.status_code == 429:
                raise TryLater(float(error.response.headers.get("Retry-After", 1))) from None
            if _is_passing(error):
                raise
            raise Undeliverable(code_of(error)) from None

    async def _chat(self, address: Address) -> str:
        if not address.chat.startswith(("U", "W")):
            return address.chat
        if address.chat not in self._direct_chats:
            opened = await self._client.conversations_open(users=address.chat)
            self._direct_chats[address.chat] = opened["channel"]["id"]
        return self._direct_chats[address.chat]

    async def _write(self, where: dict[str, Any], part: Part, replacing: str | None) -> str:
        content: dict[str, Any] = {"text": part.notification, "blocks": part.blocks}
        try:
            if replacing is None:
                return await self._post(where, **content)
            await self._client.chat_update(channel=where["channel"], ts=replacing, **content)
        except SlackApiError as error:
            if replacing is not None and not _is_passing(error):
                return await self._write(where, part, None)
            if code_of(error) not in _BAD_BLOCKS:
                raise
            posted = await self._post(where, text=drawing.escaped(part.plain))
            if buttons := [block for block in part.blocks if block["type"] == "actions"]:
                await self._post(where, text="Choose:", blocks=buttons)
            return posted
        return replacing

    async def _post(self, where: dict[str, Any], **content: Any) -> str:
        # Slack fetches a link to unfurl it, which can carry data out with no click.
        posted = await self._client.chat_postMessage(
            **where, **content, mrkdwn=False, unfurl_links=False, unfurl_media=False
        )
        return str(posted["ts"])

    async def _upload(self, where: dict[str, Any], upload: Upload) -> str:
        try:
            await self._client.files_upload_v2(**where, filename=upload.name, file=upload.content)
        except SlackApiError as error:
            if _is_passing(error):
                raise
            return await self._post(
                where, text=drawing.escaped(f"Slack would not take {upload.name}.")
            )
        return ""

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        url = URL(attachment.reference)
        if not url.absolute or url.origin() not in (
            _FILE_HOST,
            URL(self._client.base_url).origin(),
        ):
            raise Refusal("it is only a link to a file outside Slack, so upload the file itself")
        headers = {"Authorization": f"Bearer {self._client.token}"}
        content = bytearray()
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as response:
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > MAX_FILE_BYTES:
                        break
        except (aiohttp.ClientError, TimeoutError):
            raise Refusal(_NOT_FETCHED) from None
        # Without the scope, the answer is a sign-in page with status 200.
        is_sign_in = response.content_type == "text/html" and len(content) != attachment.size
        if response.status != 200 or is_sign_in:
            raise Refusal(_NOT_FETCHED)
        return bytes(content)


def code_of(error: SlackApiError) -> str:
    data = getattr(error.response, "data", None)
    return str(data.get("error", "")) if isinstance(data, dict) else ""


def _is_passing(error: SlackApiError) -> bool:
    return error.response.status_code != 200 or code_of(error) in _PASSING
