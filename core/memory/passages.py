"""Cuts what was read from a file into passages to search, and parts to read through."""

import textwrap
import time
from collections.abc import Iterator
from typing import NamedTuple

from core.documents.reading import Reading
from core.memory.search.terms import terms_of
from core.messages import storable

PASSAGE_CHARACTERS = 1200
PART_CHARACTERS = 10_000


class Passage(NamedTuple):
    part: int
    place: str
    text: str
    terms: bytes


def cut(reading: Reading, path: str) -> list[Passage]:
    passages: list[Passage] = []
    part, filled = 1, 0
    title = path.rpartition(".")[0]
    for section in reading.sections:
        place = storable(section.place)
        for text in pieces(storable(section.text), PASSAGE_CHARACTERS):
            if filled + len(text) > PART_CHARACTERS:
                part, filled = part + 1, 0
            filled += len(text)
            passages.append(Passage(part, place, text, terms_of(f"{title} {place} {text}")))
            if len(passages) % 4 == 0:
                time.sleep(0)  # Or each step of anyone's turn waits 5 ms for the interpreter.
    return passages


def pieces(text: str, size: int) -> Iterator[str]:
    """Cut between lines where it can be, so that a row stays whole."""
    piece = ""
    for line in filter(str.strip, text.splitlines()):
        for fitting in [line] if len(line) <= size else textwrap.wrap(line, size):
            if piece and len(piece) + len(fitting) >= size:
                yield piece
                piece = ""
            piece = f"{piece}\n{fitting}" if piece else fitting
    if piece:
        yield piece
