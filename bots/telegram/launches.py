"""Who has opened the site as a Mini App."""

from collections.abc import Iterable

from aiogram.utils.web_app import safe_parse_webapp_init_data
from aiogram.utils.web_app_signature import PRODUCTION_PUBLIC_KEY, check_webapp_signature

from bots.telegram.api import Line
from bots.telegram.inbound import sender_of
from core.messages import Launch


def launched_by(lines: Iterable[Line], launch_data: str) -> Launch | None:
    for line in lines:
        try:
            launch = safe_parse_webapp_init_data(line.bot.token, launch_data)
            # An agent's owner has its bot's token, so there only Telegram's own key is proof.
            is_proven = not line.via or check_webapp_signature(
                line.bot.id, launch_data, PRODUCTION_PUBLIC_KEY
            )
        except (ValueError, TypeError):
            continue
        if launch.user and is_proven:
            sender = sender_of(line, launch.user.model_dump())
            return Launch(sender, launch.auth_date.timestamp(), launch.hash)
    return None
