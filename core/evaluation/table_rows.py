"""Finds the figures in the tables of an agent's files, and chooses some from all over them."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import Connection

from core.evaluation.check import Check
from core.memory.files import FileSet
from core.query.numbers import read_number
from core.runs.figures.find import scan
from core.runs.figures.vocabulary import PRICE_WORD

ROWS_ASKED = 20  # If one price in five is wrong, this many miss it about once in 90 times.
_MOST_PARTS = 40  # Larger files are sampled evenly.
_MOST_CELLS_NAMED = 4
_LONGEST_CELL = 80
PRICE = re.compile(PRICE_WORD, re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Figure:
    """A cell that holds one number, with the cells that tell which row it is in."""

    column: str
    cell: str
    row: tuple[tuple[str, str], ...]

    @property
    def is_price(self) -> bool:
        number = read_number(self.cell)
        return bool(PRICE.search(self.column) or (number and number.is_money))

    @property
    def question(self) -> str:
        return f"{', '.join(f'{header}: {cell}' for header, cell in self.row)} – {self.column}?"

    def is_in(self, answer: str) -> bool:
        for _, cell in self.row:  # A number in the row's name is not the answer.
            answer = answer.replace(cell, " ") if not read_number(cell) else answer
        number = read_number(self.cell)
        right = {*numbers_in(self.cell), *map(abs, number.values.values() if number else ())}
        return not right.isdisjoint(numbers_in(answer))


def numbers_in(text: str) -> list[Decimal]:
    return [each.value for each in scan(re.sub(r"[*_`]", "", text)) if not each.contact]


def load(db: Connection, file_set: FileSet) -> list[str]:
    """Returns the lines that may be rows of tables, from all over the files."""
    parts = [(file, n) for file in file_set.files for n in range(1, file.parts + 1)]
    sampled = parts[:: -(-len(parts) // _MOST_PARTS) or 1]
    texts = (each.text for file, n in sampled for each in file_set.part(db, file, n))
    return [line for text in texts for line in text.splitlines() if "|" in line]


def figures_in(lines: Sequence[str]) -> list[Figure]:
    """Returns the figures that a question can name without doubt, in their order."""
    found = [each for cells in _rows(lines) for each in _figures_of(cells)]
    counts = Counter(each.question for each in found)
    return [each for each in found if counts[each.question] == 1]


def _rows(lines: Sequence[str]) -> Iterator[dict[str, str]]:
    """Reads rows as the readers of files write them, "Header: cell | …", or as Markdown."""
    headers: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        cells = [each.strip() for each in line.strip().strip("|").split("|")]
        if re.fullmatch(r"[\s|:]*-[\s|:-]*", following):
            headers = cells
        elif all(": " in each for each in cells):
            yield {header: cell for header, _, cell in (c.partition(": ") for c in cells)}
        elif len(cells) == len(headers):
            yield dict(zip(headers, cells, strict=True))


def _figures_of(cells: dict[str, str]) -> Iterator[Figure]:
    numbers = [header for header, cell in cells.items() if read_number(cell)]
    names = [
        (header, cell)
        for place, (header, cell) in enumerate(cells.items())
        if 0 < len(cell) <= _LONGEST_CELL and (header not in numbers or not place)
    ]
    for header in numbers:
        if row := tuple(each for each in names if each[0] != header)[:_MOST_CELLS_NAMED]:
            yield Figure(header, cells[header], row)


def chosen(figures: Sequence[Figure], check: Check) -> list[Figure]:
    """Chooses figures from all over the check's column. One price column stands for them all."""
    named = [each for each in figures if each.column.casefold() == check.column.casefold()]
    if any(each.is_price for each in named):
        named = [each for each in figures if each.is_price]
    count, chance = min(ROWS_ASKED, len(named)), random.Random(check.seed)
    return [
        named[chance.randrange(n * len(named) // count, (n + 1) * len(named) // count)]
        for n in range(count)
    ]
