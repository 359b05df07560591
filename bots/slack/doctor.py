"""Tries the Slack settings, and says what to mend."""

from collections.abc import AsyncIterator

from slack_sdk.web.async_client import AsyncWebClient

from bots.settings import Settings
from bots.slack.api import make_client, open_session
from bots.slack.manifest import HOOK, SCOPES
from bots.slack.wiring import checked, require_tokens
from core.errors import Refusal


async def examine(settings: Settings) -> AsyncIterator[tuple[bool, str]]:
    try:
        require_tokens(settings)
    except Refusal as refusal:
        yield False, str(refusal)
    async with open_session() as session:
        client = make_client(settings.slack_bot_token, settings.slack_api_url, session)
        if settings.slack_bot_token:
            for finding in await _bot_token(client):
                yield finding
        if settings.slack_app_token:
            yield await _app_token(client, settings.slack_app_token)
        elif settings.slack_signing_secret:
            yield _address(settings.public_url)


async def _bot_token(client: AsyncWebClient) -> list[tuple[bool, str]]:
    try:
        identity = await checked(client.auth_test(), "SLACK_BOT_TOKEN")
    except Refusal as refusal:
        return [(False, str(refusal))]
    works = (True, f"Slack accepts SLACK_BOT_TOKEN for {identity.get('team', 'its workspace')}.")
    granted = {each.strip() for each in identity.headers.get("x-oauth-scopes", "").split(",")}
    if missing := ", ".join(scope for scope in SCOPES if scope not in granted):
        mend = "paste the output of `inglenook slack-manifest` into its settings, and reinstall it"
        return [works, (False, f"The Slack app lacks {missing}; {mend}.")]
    return [works, (True, "The Slack app has every scope that it needs.")]


async def _app_token(client: AsyncWebClient, token: str) -> tuple[bool, str]:
    try:
        await checked(client.apps_connections_open(app_token=token), "SLACK_APP_TOKEN")
    except Refusal as refusal:
        return False, f"{refusal} It needs the scope connections:write, and Socket Mode turned on."
    return True, "Slack accepts SLACK_APP_TOKEN for Socket Mode."


def _address(public_url: str) -> tuple[bool, str]:
    if not public_url.startswith("https://"):
        return False, "Slack delivers only over HTTPS; set PUBLIC_URL, or SLACK_APP_TOKEN instead."
    return True, (
        f"Slack is to deliver to {public_url.rstrip('/')}{HOOK}. Only Slack can try"
        " SLACK_SIGNING_SECRET: the app's Event Subscriptions page should say Verified."
    )
