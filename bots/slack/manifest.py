"""The manifest that an operator makes the Slack app from."""

from typing import Any

SCOPES = [
    "app_mentions:read",
    "channels:history",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "groups:history",
    "im:history",
    "im:write",
    "users:read",
]
EVENTS = ["app_mention", "message.channels", "message.groups", "message.im", "user_change"]


def manifest() -> dict[str, Any]:
    command = {
        "command": "/inglenook",
        "description": "Your agents, memory and profile",
        "usage_hint": "help",
        "should_escape": False,
    }
    return {
        "display_information": {"name": "Inglenook", "description": "Build AI agents by talking."},
        "features": {
            "bot_user": {"display_name": "Inglenook", "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": SCOPES}},
        "settings": {
            "event_subscriptions": {"bot_events": EVENTS},
            "interactivity": {"is_enabled": True},
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }
