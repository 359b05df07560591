"""A card as Telegram messages. Formatting travels as entities, so no text is ever parsed."""

import re
from dataclasses import dataclass, replace

from aiogram.types import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputRichBlockTable,
    InputRichMessage,
    RichBlockTableCell,
    WebAppInfo,
)
from telegramify_markdown import MessageEntity, convert, split_entities, utf16_len

from core.messages import Button, Card, Table, Text, Upload

LONGEST_MESSAGE = 4096
_MOST_ENTITIES = 100
_ROW_WIDTH = 30
_STYLES = {"heading": "bold", "quote": "blockquote", "code": "code"}
_SAFE_LINKS = ("https://", "http://", "mailto:")
_MOST_PADDING = 60_000
_TOO_DEEP = re.compile(r"^[ \t]{80}|^(?:[ \t]*+(?:>|[-*+][ \t]|\d+[.)][ \t])){10}", re.MULTILINE)
# The converter drops what looks like HTML or a link's definition, so those marks pass in disguise.
_DROPPED = re.compile(r"<(?!https?://|br ?/?>)|(?<=\]):")
_HIDE, _SHOW = str.maketrans("<:", "\ue000\ue001"), str.maketrans("\ue000\ue001", "<:")


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    entities: list[MessageEntity]
    keyboard: InlineKeyboardMarkup | None = None


@dataclass(frozen=True, slots=True)
class Deletion:
    message_id: int


Piece = Part | Upload | Table | Deletion


def split(card: Card) -> list[Piece]:
    card, text, entities = card.flat, "", []
    for each in card.texts:
        if text:
            text += "\n\n" if each.style == "heading" or _is_prose(each) else "\n"
        shown, inside = _formatted(each)
        start = utf16_len(text)
        entities += [entity.copy_with(offset=entity.offset + start) for entity in inside]
        text += shown
    parts = [
        Part(shown, inside[:_MOST_ENTITIES])
        for shown, inside in split_entities(text, entities, LONGEST_MESSAGE)
    ]
    if parts and card.buttons:
        parts[-1] = replace(parts[-1], keyboard=_keyboard(card.buttons))
    others = (card.table, card.upload, Deletion(int(card.deletes)) if card.deletes else None)
    return [*parts, *(each for each in others if each)]


def rich(table: Table) -> InputRichMessage:
    cells = [
        [
            RichBlockTableCell(text=cell or " ", is_header=number == 0, align="left", valign="top")
            for cell in row
        ]
        for number, row in enumerate([table.columns, *table.rows])
    ]
    block = InputRichBlockTable(cells=cells, is_bordered=True)
    return InputRichMessage(blocks=[block], skip_entity_detection=True)


def monospaced(table: Table) -> list[Part]:
    whole = [MessageEntity("pre", 0, utf16_len(table.plain))]
    return [Part(*each) for each in split_entities(table.plain, whole, LONGEST_MESSAGE)]


def _is_prose(text: Text) -> bool:
    return text.style in ("plain", "markdown") and not text.label


def _formatted(text: Text) -> tuple[str, list[MessageEntity]]:
    if text.style == "markdown":
        return _converted(text.text)
    if text.label:
        return f"{text.label} {text.text}".strip(), [
            MessageEntity("bold", 0, utf16_len(text.label))
        ]
    style = _STYLES.get(text.style)
    return text.text, [MessageEntity(style, 0, utf16_len(text.text))] if style else []


def _converted(markdown: str) -> tuple[str, list[MessageEntity]]:
    rows = [len(line) for line in markdown.split("\n") if "|" in line]
    if len(rows) * max(rows, default=0) > _MOST_PADDING or _TOO_DEEP.search(markdown):
        return markdown, []  # Padded and indented, it would be thousands of messages.
    shown, entities = convert(_DROPPED.sub(lambda found: found[0].translate(_HIDE), markdown))
    if not shown.strip():
        return markdown, []
    safe = [e.copy_with(url=e.url and e.url.translate(_SHOW)) for e in entities if _is_safe(e)]
    return shown.translate(_SHOW), safe


def _is_safe(entity: MessageEntity) -> bool:
    """A tg:// link can mention a person or act in the app."""
    if entity.type == "text_link":
        return (entity.url or "").lower().startswith(_SAFE_LINKS)
    return entity.type not in ("custom_emoji", "text_mention")


def _keyboard(buttons: tuple[Button, ...]) -> InlineKeyboardMarkup:
    """Buttons share a row while their labels fit a phone."""
    rows: list[list[InlineKeyboardButton]] = []
    for button in buttons:
        app = WebAppInfo(url=button.app_url) if button.app_url else None
        key = InlineKeyboardButton(
            text=button.label, callback_data=button.token or None, web_app=app
        )
        row = [*(rows[-1] if rows else []), key]
        if rows and len(row) * max(6, *(len(each.text) for each in row)) <= _ROW_WIDTH:
            rows[-1] = row
        else:
            rows.append([key])
    return InlineKeyboardMarkup(inline_keyboard=rows)
