"""Connects to Slack in Socket Mode. An envelope is acknowledged only once it is in the inbox."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import aiohttp
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bots.settings import Settings
from bots.slack import inbound, modals
from bots.slack.directory import SlackDirectory
from bots.slack.outbound import SlackChannel, code_of
from core.chat.service import Service
from core.errors import Refusal, log_failure
from core.messages import Event, Sender
from core.people import directory

log = logging.getLogger(__name__)

# Slack's libraries log whole payloads, which hold what people wrote.
_SILENT = logging.Logger("slack", logging.CRITICAL + 1)
_SILENT.disabled = True


class Slack:
    name = inbound.MESSENGER
    start_link = ""
    start_command = f"{inbound.SLASH_COMMAND} start "

    def __init__(
        self,
        client: AsyncWebClient,
        session: aiohttp.ClientSession,
        identity: AsyncSlackResponse,
        app_token: str,
    ) -> None:
        self._client = client
        self._identity = identity
        self._app_token = app_token
        self.channel = SlackChannel(client, session)
        self.directory = SlackDirectory(client, identity["team_id"])

    def sender(self, external_id: str) -> Sender:
        return inbound.sender_of(external_id)

    def routes(self, service: Service) -> list[Any]:
        return []

    async def listen(self, service: Service) -> None:
        handler = AsyncSocketModeHandler(self._app(service), self._app_token, _SILENT)
        try:
            await handler.connect_async()  # type: ignore[no-untyped-call]
            await asyncio.Future()
        finally:
            await handler.close_async()  # type: ignore[no-untyped-call]

    async def _opened_modal(self, body: dict[str, Any]) -> bool:
        """Slack allows three seconds for this. Otherwise the core asks a field at a time."""
        try:
            view = modals.view_for(body["actions"][0], inbound.pressed(body).address)
            if view:
                async with asyncio.timeout(2):
                    await self._client.views_open(trigger_id=body["trigger_id"], view=view)
        except (SlackApiError, aiohttp.ClientError, TimeoutError, LookupError, ValueError):
            return False
        return view is not None

    def launched_by(self, launch_data: str) -> None:
        """Slack opens no pages of ours."""

    def _app(self, service: Service) -> AsyncApp:
        async def authorize() -> AuthorizeResult:
            return AuthorizeResult.from_auth_test_response(
                bot_token=self._client.token, auth_test_response=self._identity
            )

        app = AsyncApp(
            client=self._client,
            authorize=authorize,
            logger=_SILENT,
            process_before_response=True,  # Or Bolt acknowledges first, and a crash loses it.
            request_verification_enabled=False,  # The socket itself is authenticated.
        )

        async def store(read: Callable[[], Event | None]) -> None:
            try:
                event = read()
            except (LookupError, TypeError, ValueError, AttributeError):
                log.warning("A Slack event cannot be read and is skipped.")
            else:
                await service.inbox.accept([event] if event else [])

        @app.event(re.compile(""))
        async def on_event(event: dict[str, Any]) -> None:
            if event["type"] in ("message", "app_mention"):
                await store(lambda: inbound.written(event, self._identity["user_id"]))
            elif event["type"] == "user_change":
                await service.database.run(directory.expire, self.name, event["user"]["id"])

        @app.action(re.compile(""))
        async def on_press(ack: AsyncAck, body: dict[str, Any]) -> None:
            if not await self._opened_modal(body):
                await store(lambda: inbound.pressed(body))
            await ack()

        @app.view(modals.CALLBACK)
        async def on_submit(ack: AsyncAck, body: dict[str, Any]) -> None:
            await store(lambda: inbound.submitted(body))
            await ack()

        @app.command(inbound.SLASH_COMMAND)
        async def on_command(ack: AsyncAck, body: dict[str, Any]) -> None:
            await store(lambda: inbound.commanded(body))
            is_direct = body.get("channel_id", "").startswith("D")
            await ack("" if is_direct else "I will answer in our direct messages.")

        @app.error
        async def on_error(error: Exception) -> None:
            log_failure(log, "Storing a Slack event", error)

        return app


async def _checked(call: Awaitable[AsyncSlackResponse], setting: str) -> AsyncSlackResponse:
    try:
        return await call
    except (SlackApiError, aiohttp.ClientError, TimeoutError) as error:
        if isinstance(error, SlackApiError) and (code := code_of(error)):
            mend = "copy the current token from the app's settings"
            raise Refusal(f"Slack rejected {setting} ({code}); {mend}.") from None
        raise Refusal("Slack cannot be reached; check the network and SLACK_API_URL.") from None


@contextlib.asynccontextmanager
async def connect_slack(settings: Settings) -> AsyncIterator[Slack]:
    if not settings.slack_bot_token or not settings.slack_app_token:
        missing = "SLACK_APP_TOKEN" if settings.slack_bot_token else "SLACK_BOT_TOKEN"
        raise Refusal(f"{missing} is not set; Slack needs both its xoxb- and its xapp- token.")
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(120, connect=15)) as session:
        client = AsyncWebClient(
            settings.slack_bot_token,
            base_url=settings.slack_api_url.rstrip("/") + "/",
            session=session,
            logger=_SILENT,
            retry_handlers=[],  # The outbox is the one place that retries.
        )
        identity = await _checked(client.auth_test(), "SLACK_BOT_TOKEN")
        # The socket client would retry a bad token for ever.
        await _checked(
            client.apps_connections_open(app_token=settings.slack_app_token), "SLACK_APP_TOKEN"
        )
        yield Slack(client, session, identity, settings.slack_app_token)
