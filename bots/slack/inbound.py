"""Slack's events, presses and slash commands as events."""

import re
from typing import Any

import orjson

from bots.slack import modals
from core.chat import words
from core.messages import Address, Attachment, Event, Sender, storable

MESSENGER = CHANNEL = "slack"
SLASH_COMMAND = "/inglenook"

_FROM_PEOPLE = (None, "file_share", "thread_broadcast")
_LINK = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def sender_of(user_id: str) -> Sender:
    """A direct chat is addressed by its user, whose id is known before any chat is open."""
    return Sender(MESSENGER, user_id, Address(CHANNEL, user_id))


def written(message: dict[str, Any], bot_user_id: str) -> Event | None:
    if message.get("bot_id") or message.get("subtype") not in _FROM_PEOPLE or "user" not in message:
        return None
    mention = re.compile(rf"<@{re.escape(bot_user_id)}(\|[^>]*)?>[:,]? ?")
    typed, mentions = mention.subn("", message.get("text") or "")
    sender, thread = sender_of(message["user"]), message.get("thread_ts")
    is_direct = message.get("channel_type") == "im"
    if is_direct:
        address = Address(CHANNEL, sender.id, thread or "")
    elif mentions or thread:
        address = Address(CHANNEL, message["channel"], thread or message["ts"])
    else:
        return None
    attachments = tuple(
        Attachment(
            storable(f.get("name") or "file"), f.get("size") or 0, f.get("url_private") or ""
        )
        for f in message.get("files") or ()
    )
    typed = _as_typed(typed).strip()
    command, text = ("", typed) if attachments else words.read(typed, bare_words=True)
    return Event(
        # A mention comes both as a message and as app_mention, under different event ids.
        f"{message['channel']}/{message['ts']}",
        sender,
        address,
        text,
        command,
        attachments=attachments,
        addressed=is_direct or mentions > 0,
        command_prefix=_prefix(address),
    )


def pressed(body: dict[str, Any]) -> Event:
    [action] = body["actions"]
    sender, channel = sender_of(body["user"]["id"]), body["channel"]["id"]
    thread = body.get("message", {}).get("thread_ts", "")
    address = Address(CHANNEL, sender.id if channel.startswith("D") else channel, thread)
    event_id = f"{sender.id}/{action['action_ts']}"
    return Event(
        event_id, sender, address, press=action["action_id"], command_prefix=_prefix(address)
    )


def submitted(body: dict[str, Any]) -> Event:
    sender, view = sender_of(body["user"]["id"]), body["view"]
    token, chat, thread = orjson.loads(view["private_metadata"])
    address = Address(CHANNEL, chat, thread)
    values = tuple((name, storable(value)) for name, value in modals.values_of(view))
    return Event(
        view["id"], sender, address, press=token, values=values, command_prefix=_prefix(address)
    )


def commanded(body: dict[str, Any]) -> Event:
    """It is answered in the direct chat, wherever it was typed."""
    sender, typed = sender_of(body["user_id"]), _as_typed(body.get("text") or "help").strip()
    command, text = words.read(typed)
    if not command:
        command, text = words.read(f"/{typed}")
    prefix = _prefix(sender.private)
    return Event(
        body["trigger_id"], sender, sender.private, text, command or "help", command_prefix=prefix
    )


def _prefix(address: Address) -> str:
    """Slack has no slash commands in threads."""
    return "" if address.thread else f"{SLASH_COMMAND} "


def _as_typed(text: str) -> str:
    def plain(link: re.Match[str]) -> str:
        target, label = link[1], link[2]
        if target[0] in "@#!":
            return f"{'#' if target[0] == '#' else '@'}{(label or target[1:]).lstrip('@')}"
        return (
            label
            if label and target.endswith(label)
            else f"{label} ({target})"
            if label
            else target
        )

    unlinked = _LINK.sub(plain, storable(text))
    return unlinked.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
