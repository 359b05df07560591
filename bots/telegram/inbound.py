"""Telegram updates as events."""

import logging
from dataclasses import replace
from typing import Any

from aiogram.types import CallbackQuery, Message, User
from pydantic import ValidationError

from core.chat import words
from core.messages import Address, Attachment, Event, Sender, storable

log = logging.getLogger(__name__)

MESSENGER = "telegram"
ALLOWED_UPDATES = ["message", "callback_query"]

_UNSUPPORTED = ("voice", "photo", "video", "sticker", "rich_message")
_ENVELOPE = ("message_id", "date", "chat", "from", "sender_chat")


def event_of(channel: str, update: dict[str, Any]) -> Event | None:
    """None for an update that needs no answer or cannot be read. Neither holds up the others."""
    try:
        if query := update.get("callback_query"):
            return _pressed(channel, query)
        if message := update.get("message"):
            return _written(channel, str(update["update_id"]), message)
    except (ValidationError, AttributeError, TypeError):
        log.warning("Telegram update %s cannot be read and is skipped.", update.get("update_id"))
    return None


def sender_of(channel: str, user_id: str) -> Sender:
    return Sender(MESSENGER, user_id, Address(channel, user_id))


def _sender(channel: str, user: User) -> Sender:
    return replace(
        sender_of(channel, str(user.id)),
        name=storable(user.full_name),
        handle=user.username or "",
        language=user.language_code or "",
    )


def _pressed(channel: str, raw: dict[str, Any]) -> Event | None:
    # Buttons are only ever sent to private chats, so the message around one adds nothing.
    query = CallbackQuery.model_validate({**raw, "message": None})
    sender = _sender(channel, query.from_user)
    press = storable(query.data or "")
    return Event(f"press {query.id}", sender, sender.private, press=press) if press else None


def _written(channel: str, event_id: str, raw: dict[str, Any]) -> Event | None:
    unsupported: Any = "other" * any(key in raw for key in _UNSUPPORTED)
    try:
        message = Message.model_validate(raw)
    except ValidationError:
        # Telegram adds kinds of content faster than the library learns them.
        message = Message.model_validate({key: raw[key] for key in _ENVELOPE if key in raw})
        unsupported = unsupported or "other"
    if message.from_user is None or message.from_user.is_bot or message.sender_chat:
        return None
    sender = _sender(channel, message.from_user)
    topic = str(message.message_thread_id) if message.is_topic_message else ""
    address = Address(channel, str(message.chat.id), topic)
    command, text = words.read(storable(message.text or message.caption or ""))
    if message.chat.type != "private":
        return Event(event_id, sender, address, unsupported="other") if command else None
    if unsupported:
        return Event(event_id, sender, address, unsupported=unsupported)
    if document := message.document:
        name = storable(document.file_name or "file")
        attached = (Attachment(name, document.file_size or 0, document.file_id),)
        return Event(
            event_id, sender, address, storable(message.caption or ""), attachments=attached
        )
    written = Event(event_id, sender, address, text, command, message=str(message.message_id))
    return written if text or command else None
