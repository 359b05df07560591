"""Sends cards through Telegram, and fetches what people attach."""

import contextlib
from dataclasses import replace
from typing import Any

import aiohttp
from aiogram import Bot, exceptions
from aiogram.types import BufferedInputFile, LinkPreviewOptions, MessageEntity

from bots.telegram import drawing
from bots.telegram.drawing import Deletion, Part, Piece
from core.delivery.channel import Channel, Preview, TryLater, Undeliverable
from core.errors import Refusal
from core.messages import Address, Attachment, Card, Table, Upload

LARGEST_DOWNLOAD = 20 * 2**20
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)  # A fetched link can carry data out unseen.
_UPLOAD_TIMEOUT_S = 300
_DRAFT_ID = 1


class TelegramChannel(Channel):
    is_shared = True

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self.name = f"telegram:{bot.id}"

    def split(self, card: Card) -> list[Piece]:
        return drawing.split(card)

    async def send(self, address: Address, part: Piece, replacing: str | None) -> str:
        try:
            if isinstance(part, Upload):
                return await self._upload(address, part)
            if isinstance(part, Table):
                return await self._tabulate(address, part)
            if isinstance(part, Deletion):
                await self._bot.delete_message(address.chat, part.message_id)
                return ""
            return await self._write(address, part, replacing)
        except exceptions.TelegramRetryAfter as error:
            raise TryLater(error.retry_after) from None
        except (
            exceptions.TelegramForbiddenError,
            exceptions.TelegramBadRequest,
            exceptions.TelegramEntityTooLarge,
            exceptions.TelegramMigrateToChat,
        ) as error:
            raise Undeliverable(type(error).__name__) from None

    async def _write(self, address: Address, part: Part, replacing: str | None) -> str:
        content: dict[str, Any] = {
            "text": part.text,
            "entities": [MessageEntity(**each.to_dict()) for each in part.entities] or None,
            "reply_markup": part.keyboard,
            "link_preview_options": _NO_PREVIEW,
        }
        try:
            if replacing is None:
                return str((await self._bot.send_message(**_to(address), **content)).message_id)
            await self._bot.edit_message_text(
                chat_id=address.chat, message_id=int(replacing), **content
            )
        except exceptions.TelegramBadRequest as error:
            if replacing is None and not part.entities:
                raise
            if replacing is None:
                return await self._write(address, replace(part, entities=[]), None)
            if "not modified" not in error.message:  # The old message is gone.
                return await self._write(address, part, None)
        return replacing

    async def _tabulate(self, address: Address, table: Table) -> str:
        try:
            await self._bot.send_rich_message(**_to(address), rich_message=drawing.rich(table))
        except (exceptions.TelegramBadRequest, exceptions.TelegramNotFound):
            for part in drawing.monospaced(table):
                await self._write(address, part, None)
        return ""

    async def _upload(self, address: Address, upload: Upload) -> str:
        document = BufferedInputFile(upload.content, upload.name)
        try:
            sent = await self._bot.send_document(
                **_to(address), document=document, request_timeout=_UPLOAD_TIMEOUT_S
            )
        except (exceptions.TelegramBadRequest, exceptions.TelegramEntityTooLarge):
            return await self._write(
                address, Part(f"Telegram would not take {upload.name}.", []), None
            )
        return str(sent.message_id)

    async def preview(self, preview: Preview, shown: str | None) -> None:
        address, text = preview.event.address, preview.text
        # Half the limit, since a character may count as two.
        shown = text[-drawing.LONGEST_MESSAGE // 2 :]
        with contextlib.suppress(exceptions.AiogramError):
            await self._bot.send_message_draft(**_to(address), draft_id=_DRAFT_ID, text=shown)

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        if attachment.size > LARGEST_DOWNLOAD:
            raise Refusal("Telegram does not let a bot fetch a file larger than 20 MB")
        try:
            fetched = await self._bot.download(attachment.reference, timeout=120)
        except (exceptions.AiogramError, aiohttp.ClientError, TimeoutError):
            fetched = None  # The error names the link, and the link holds the bot's token.
        if fetched is None:
            raise Refusal("it could not be fetched from Telegram, so please send it again")
        return fetched.read()


def _to(address: Address) -> dict[str, Any]:
    topic = int(address.thread) if address.thread else None
    return {"chat_id": int(address.chat), "message_thread_id": topic}
