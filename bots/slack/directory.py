"""Who is who in the workspace."""

import asyncio
import logging
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bots.slack.outbound import code_of
from core.messages import storable
from core.people.directory import Standing
from core.people.person import Role

log = logging.getLogger(__name__)

_DEADLINE_S = 5


class SlackDirectory:
    def __init__(self, client: AsyncWebClient, team_id: str) -> None:
        self._client = client
        self._team_id = team_id

    async def look_up(self, external_id: str) -> Standing | None:
        try:
            async with asyncio.timeout(_DEADLINE_S):
                user = (await self._client.users_info(user=external_id, include_locale=True))[
                    "user"
                ]
        except (SlackApiError, aiohttp.ClientError, TimeoutError) as error:
            code = code_of(error) if isinstance(error, SlackApiError) else type(error).__name__
            if code in ("user_not_found", "user_not_visible"):
                return Standing(Role.GUEST)
            log.warning("Slack did not say who someone is (%s).", code)
            return None
        return Standing(
            self._role(user),
            storable(user.get("real_name") or user.get("name") or ""),
            storable(user.get("name") or ""),
            user.get("locale") or "",
            user.get("tz") or "",
        )

    def _role(self, user: dict[str, Any]) -> Role:
        # An outsider in a shared channel may be an admin, but of another workspace.
        is_home = user.get("team_id") == self._team_id
        is_ours = is_home or self._team_id in user.get("enterprise_user", {}).get("teams", ())
        barred = ("deleted", "is_bot", "is_restricted", "is_ultra_restricted", "is_stranger")
        if not is_ours or any(user.get(flag) for flag in barred):
            return Role.GUEST
        if is_home and (user.get("is_owner") or user.get("is_primary_owner")):
            return Role.OWNER
        return Role.ADMIN if is_home and user.get("is_admin") else Role.MEMBER
