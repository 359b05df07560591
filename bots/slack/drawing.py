"""A card as Slack messages. Plain text goes in rich-text blocks, where nothing is markup."""

import html
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bots.slack import modals
from core.messages import Button, Card, Rows, Text, Upload

Block = dict[str, Any]

_MOST_BLOCKS = 50
_MOST_BUTTONS = 25
_LONGEST_LABEL = 75
_LONGEST_TEXT = 3000
_LONGEST_MESSAGE = 11_000  # Slack takes 12,000 characters of Markdown.
_LONGEST_NOTIFICATION = 700  # Before escaping, which can make it five times as long.
_CONTAINERS = {"quote": "rich_text_quote", "code": "rich_text_preformatted"}
_PING = re.compile(r"<(?=[!@#])|@(?=(channel|here|everyone)\b)")


@dataclass(slots=True)
class Part:
    blocks: list[Block] = field(default_factory=list)
    plain: str = ""

    @property
    def notification(self) -> str:
        return escaped(self.plain[:_LONGEST_NOTIFICATION])


def escaped(text: str) -> str:
    return html.escape(text, quote=False)


def split(card: Card) -> list[Part | Upload]:
    parts: list[Part] = []
    for block, plain in _blocks(card):
        last = parts[-1] if parts else None
        is_full = last is not None and (
            len(last.blocks) == _MOST_BLOCKS or len(last.plain) + len(plain) > _LONGEST_MESSAGE
        )
        if last is None or is_full:
            parts.append(last := Part())
        if block["type"] == "rich_text" and last.blocks and _continues(last.blocks[-1], block):
            last.blocks[-1]["elements"] += block["elements"]
        else:
            last.blocks.append(block)
        last.plain = f"{last.plain}\n{plain}".strip("\n")
    return [*parts, *([card.upload] if card.upload else [])]


def _continues(previous: Block, block: Block) -> bool:
    """A heading starts a new block, which Slack sets a little apart."""
    [line] = block["elements"]
    is_heading = len(line["elements"]) == 1 and "style" in line["elements"][0]
    return previous["type"] == "rich_text" and not is_heading


def _blocks(card: Card) -> Iterator[tuple[Block, str]]:
    for is_button, run in itertools.groupby(card.blocks, lambda block: isinstance(block, Button)):
        for blocks in [tuple(run)] if is_button else ((each,) for each in run):
            if isinstance(listing := blocks[0], Rows) and listing.rows:
                yield from _blocks(Card((Text(listing.title, "heading"),) if listing.title else ()))
                for row in listing.rows:
                    yield from _blocks(Card((Text(listing.line(row) or "–"),), row.buttons))
            else:
                yield from _blocks(Card(blocks=blocks).flat)
    for text in card.texts:
        if text.style == "markdown":
            # A word joiner is invisible, and keeps Slack from reading a mention there.
            silent = _PING.sub("\\g<0>\u2060", text.text)
            for piece in _pieces(silent, _LONGEST_MESSAGE):
                yield {"type": "markdown", "text": piece}, piece
        else:
            for number, piece in enumerate(_pieces(text.text, _LONGEST_TEXT) or [""]):
                line = Text(piece, text.style, "" if number else text.label)
                yield _rich_text(line), f"{line.label} {piece}".strip()
    if table := card.table:
        rows = [
            [{"type": "raw_text", "text": c or " "} for c in r]
            for r in (table.columns, *table.rows)
        ]
        wrapped = [{"is_wrapped": True}] * len(table.columns)
        yield {"type": "table", "rows": rows, "column_settings": wrapped}, table.plain
    pressable = [button for button in card.buttons if button.token]
    for start in range(0, len(pressable), _MOST_BUTTONS):
        buttons = pressable[start : start + _MOST_BUTTONS]
        yield {"type": "actions", "elements": [_button(each) for each in buttons]}, ""


def _pieces(text: str, size: int) -> list[str]:
    pieces = []
    while len(text) > size:
        cut = next(
            (at for s in ("\n\n", "\n", " ") if (at := text.rfind(s, size // 2, size)) > 0), size
        )
        pieces.append(text[:cut])
        text = text[cut:]
    return [piece for piece in [*pieces, text] if piece.strip()]


def _rich_text(text: Text) -> Block:
    bold = {"style": {"bold": True}}
    elements: list[Block] = (
        [{"type": "text", "text": f"{text.label} ", **bold}] if text.label else []
    )
    if text.style == "link":
        elements.append({"type": "link", "url": text.text})
    elif text.text or not elements:
        style = bold if text.style == "heading" else {}
        elements.append({"type": "text", "text": text.text or " ", **style})
    container = _CONTAINERS.get(text.style, "rich_text_section")
    return {"type": "rich_text", "elements": [{"type": container, "elements": elements}]}


def _button(button: Button) -> Block:
    label = {"type": "plain_text", "text": button.label[:_LONGEST_LABEL], "emoji": False}
    return {
        "type": "button",
        "text": label,
        "action_id": button.token,
        "value": modals.packed(button),
    }
