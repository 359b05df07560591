"""Connects to Telegram, and polls it.

aiogram's own loop confirms a batch while its handlers still run, so a crash would lose it. Here a
batch is confirmed, by the next poll, only after it is in the inbox.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from aiogram import Bot, exceptions
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.methods import TelegramMethod
from aiogram.utils.web_app import safe_parse_webapp_init_data

from bots.settings import Settings
from bots.telegram import inbound
from bots.telegram.outbound import TelegramChannel
from core.chat.service import Service
from core.errors import Refusal, log_failure
from core.messages import Launch, Sender

log = logging.getLogger(__name__)

_POLL_S = 30
_LONGEST_PAUSE_S = 30
_REJECTED = "Telegram rejected TELEGRAM_BOT_TOKEN; copy the current token from BotFather."


class GetRawUpdates(TelegramMethod[list[dict[str, Any]]]):
    """Parsed as a whole, a batch fails for one update of a kind that aiogram does not know."""

    __returning__ = list[dict[str, Any]]
    __api_method__ = "getUpdates"

    offset: int | None
    timeout: int = _POLL_S
    allowed_updates: list[str] = inbound.ALLOWED_UPDATES


class Telegram:
    name = inbound.MESSENGER
    directory = None
    start_command = ""

    def __init__(self, bot: Bot, username: str) -> None:
        self._bot = bot
        self.channel = TelegramChannel(bot)
        self.start_link = f"https://t.me/{username}?start="

    def sender(self, external_id: str) -> Sender:
        return inbound.sender_of(self.channel.name, external_id)

    def launched_by(self, launch_data: str) -> Launch | None:
        """Who opened the Mini App, if Telegram has signed this for our bot."""
        try:
            launch = safe_parse_webapp_init_data(self._bot.token, launch_data)
        except (ValueError, TypeError):
            return None
        if launch.user is None:
            return None
        name = " ".join(filter(None, [launch.user.first_name, launch.user.last_name]))
        sender = replace(
            self.sender(str(launch.user.id)), name=name, handle=launch.user.username or ""
        )
        return Launch(sender, launch.auth_date.timestamp(), launch.hash)

    def routes(self, service: Service) -> list[Any]:
        return []

    async def listen(self, service: Service) -> None:
        offset, pause = None, 0.5
        async with asyncio.TaskGroup() as answering:
            while True:
                try:
                    updates = await self._bot(GetRawUpdates(offset=offset), _POLL_S + 15)
                    events = [inbound.event_of(self.channel.name, update) for update in updates]
                    await service.inbox.accept([event for event in events if event])
                except exceptions.TelegramUnauthorizedError:
                    break
                except Exception as error:
                    _explain(error)
                    await asyncio.sleep(getattr(error, "retry_after", pause))
                    pause = min(pause * 2, _LONGEST_PAUSE_S)
                    continue
                # An empty poll has confirmed all before it, and ids may start lower after a lull.
                offset, pause = updates[-1]["update_id"] + 1 if updates else None, 0.5
                for event in events:
                    if event and event.press:
                        answering.create_task(self._stop_spinner(event.id.removeprefix("press ")))
        raise Refusal(_REJECTED)

    async def _stop_spinner(self, query_id: str) -> None:
        with contextlib.suppress(exceptions.AiogramError):
            await self._bot.answer_callback_query(query_id)


def _explain(error: Exception) -> None:
    if isinstance(error, exceptions.TelegramConflictError):
        log.warning("Another program polls with this TELEGRAM_BOT_TOKEN, or it has a webhook.")
    elif isinstance(error, exceptions.AiogramError):
        log.warning("Telegram cannot be polled (%s). Trying again.", type(error).__name__)
    else:
        log_failure(log, "Storing Telegram's updates", error)


@contextlib.asynccontextmanager
async def connect_telegram(settings: Settings) -> AsyncIterator[Telegram]:
    api = TelegramAPIServer.from_base(settings.telegram_api_url)
    async with AiohttpSession(api=api) as session:
        bot = Bot(settings.telegram_bot_token, session)
        try:
            me = await bot.get_me(request_timeout=15)
        except (exceptions.TelegramUnauthorizedError, exceptions.TelegramNotFound):
            raise Refusal(_REJECTED) from None
        except exceptions.AiogramError:
            raise Refusal(
                "Telegram cannot be reached; check the network and TELEGRAM_API_URL."
            ) from None
        yield Telegram(bot, me.username or "")
