"""A card as Telegram messages. Formatting travels as entities, so no text is ever parsed."""

from dataclasses import dataclass, replace

from aiogram.types import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputRichBlockTable,
    InputRichMessage,
    RichBlockTableCell,
)
from telegramify_markdown import MessageEntity, convert, split_entities, utf16_len

from core.messages import Button, Card, Table, Text, Upload

LONGEST_MESSAGE = 4096
_MOST_ENTITIES = 100
_ROW_WIDTH = 30
_STYLES = {"heading": "bold", "quote": "blockquote", "code": "code"}
_SAFE_LINKS = ("https://", "http://", "mailto:")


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
    text, entities = "", []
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
        shown, entities = convert(text.text)
        # Markdown with nothing visible in it would otherwise be an answer that never arrives.
        return (shown, list(filter(_is_safe, entities))) if shown.strip() else (text.text, [])
    if text.label:
        return f"{text.label} {text.text}".strip(), [
            MessageEntity("bold", 0, utf16_len(text.label))
        ]
    style = _STYLES.get(text.style)
    return text.text, [MessageEntity(style, 0, utf16_len(text.text))] if style else []


def _is_safe(entity: MessageEntity) -> bool:
    """A tg:// link can mention a person or act in the app."""
    if entity.type == "text_link":
        return (entity.url or "").lower().startswith(_SAFE_LINKS)
    return entity.type not in ("custom_emoji", "text_mention")


def _keyboard(buttons: tuple[Button, ...]) -> InlineKeyboardMarkup:
    """Buttons share a row while their labels fit a phone."""
    rows: list[list[InlineKeyboardButton]] = []
    for button in buttons:
        key = InlineKeyboardButton(text=button.label, callback_data=button.token)
        row = [*(rows[-1] if rows else []), key]
        if rows and len(row) * max(6, *(len(each.text) for each in row)) <= _ROW_WIDTH:
            rows[-1] = row
        else:
            rows.append([key])
    return InlineKeyboardMarkup(inline_keyboard=rows)
