"""Loads YAML that a person typed as plain lists, dicts and strings, with limits on its size."""

import re
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from core.documents.text import decode
from core.errors import Refusal
from core.language import tr

MOST_VALUES = 30_000
MOST_CHARACTERS = 2_000_000
_MAX_DEPTH = 50
# Text pasted from a web page brings no-break spaces where YAML needs plain ones.
_LAYOUT = re.compile(r"^[ \u00a0-]*(\w+:\u00a0)?", re.MULTILINE)


_AFTER_TEXT = re.compile(r"[ \t]+#\S")
_AFTER_KEY = re.compile(r"[ \t]+#(?:[0-9A-Fa-f]{3}){1,2}(?!\S)")  # A colour.


@dataclass(frozen=True, slots=True)
class _Size:
    values: int = 0
    characters: int = 0

    def __add__(self, other: "_Size") -> "_Size":
        return _Size(self.values + other.values, self.characters + other.characters)

    def __sub__(self, other: "_Size") -> "_Size":
        return _Size(self.values - other.values, self.characters - other.characters)


def load(content: bytes) -> Any:
    """Parses YAML. A refusal's message is written to follow the file's name and a colon."""
    text = decode(content, least_confidence=0.2) if content else ""
    if text is None:
        raise Refusal(tr("its encoding cannot be told; save it as plain text in UTF-8"))
    text = _LAYOUT.sub(lambda found: found[0].replace("\u00a0", " "), text)
    try:
        _refuse_too_large(text)
        # The base loader leaves every value as typed: 007 stays 007, and "no" is not false.
        fields = _without_blanks(YAML(typ="base").load(text))
        _refuse_lost_text(text)
    except (YAMLError, RecursionError, TypeError, OverflowError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        why = str(getattr(error, "problem", None) or getattr(error, "reason", "")).split("\n")[0]
        fault = (
            tr("line {line} is not valid YAML ({detail})", line=mark.line + 1, detail=why)
            if mark
            else tr("it is not valid YAML ({detail})", detail=why)
        )
        advice = tr(
            "indent with spaces, give each key once, and put quotes around text that holds a colon"
        )
        raise Refusal(f"{fault}; {advice}") from None
    return fields


def _refuse_too_large(text: str) -> None:
    """Refuses YAML that is too large or deep. Counts each alias in full, without expanding it."""
    total = _Size()
    has_aliases = False
    anchored: dict[str | None, _Size] = {}
    # Each open collection's anchor, and the total size before the collection began.
    opened: list[tuple[str | None, _Size]] = []
    for event in YAML(typ="base", pure=True).parse(text):
        line = event.start_mark.line + 1
        if isinstance(event, ScalarEvent):
            anchored[event.anchor] = _Size(1, len(event.value))
            total += anchored[event.anchor]
        elif isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, total))
            total += _Size(1)
        elif isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = total - before
        elif isinstance(event, AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise Refusal(
                    tr("line {line} has an alias (*) inside its own anchor (&)", line=line)
                )
            total += anchored.get(event.anchor, _Size())
            has_aliases = True
        if len(opened) > _MAX_DEPTH:
            raise Refusal(tr("line {line} nests its YAML too deeply", line=line))
        if total.values > MOST_VALUES or total.characters > MOST_CHARACTERS:
            raise Refusal(_too_large_message(line, has_aliases))


def _too_large_message(line: int, has_aliases: bool) -> str:
    if has_aliases:
        return tr(
            "by line {line} its aliases (*) expand to more than {values} values or {characters}"
            " characters; repeat less",
            line=line,
            values=MOST_VALUES,
            characters=MOST_CHARACTERS,
        )
    return tr(
        "by line {line} it holds more than {values} values; shorten its lists",
        line=line,
        values=MOST_VALUES,
    )


def _refuse_lost_text(text: str) -> None:
    """Refuses text that a # would cut short: YAML reads "ask at desk #4" as "ask at desk"."""
    for token in YAML(typ="base", pure=True).scan(text):
        cut = (
            _AFTER_TEXT
            if getattr(token, "plain", False)
            else _AFTER_KEY
            if token.id == ":"
            else None
        )
        if cut and cut.match(text, token.end_mark.index):
            raise Refusal(
                tr(
                    "line {line} has a # that would drop the rest of the line; put"
                    " quotes around the text, or a space after the # if it is a comment",
                    line=token.end_mark.line + 1,
                )
            )


def _without_blanks(value: Any) -> Any:
    """Removes keys whose value is empty or null, so that they count as missing."""
    if isinstance(value, dict):
        return {k: _without_blanks(v) for k, v in value.items() if v not in ("", "null", "~")}
    return [_without_blanks(each) for each in value] if isinstance(value, list) else value
