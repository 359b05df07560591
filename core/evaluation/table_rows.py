"""Finds the figures in the tables of an agent's files, and chooses some from all over them."""

import math
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from sqlalchemy import Connection

from core.evaluation.check import Check
from core.memory.files import FileSet
from core.query.numbers import read_number
from core.runs.figures.find import Found, Kind, scan
from core.runs.figures.vocabulary import PRICE_WORD

ROWS_ASKED = 20  # If one price in five is wrong, this many miss it about once in 90 times.
_MOST_PARTS = 60  # The files share these. A larger file is sampled evenly.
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

    def candidates_in(self, answer: str) -> list[Decimal]:
        """Returns the distinct numbers of an answer that may be meant as this figure."""
        for _, cell in self.row:  # A number in the row's name is not the answer.
            answer = re.sub(
                rf"(?<![\d€$£.,]){re.escape(cell)}(?![.,]?\d| ?[€$£])", " ", answer, count=1
            )
        found = numbers_in(answer)
        if self.is_price:
            amounts = [each for each in found if each.kind is Kind.AMOUNT]
            found = amounts or [each for each in found if each.kind is Kind.BARE]
        return list(dict.fromkeys(each.value for each in found))

    def equals(self, value: Decimal) -> bool:
        number = read_number(self.cell)
        readings = map(abs, number.values.values() if number else ())
        return value in {*readings, *(each.value for each in numbers_in(self.cell))}


def numbers_in(text: str) -> list[Found]:
    return [each for each in scan(re.sub(r"[*_`]", "", text)) if not each.contact]


def load(db: Connection, file_set: FileSet) -> list[str]:
    """Returns the lines that may be rows of tables, from all over the files."""
    share = max(1, _MOST_PARTS // max(1, len(file_set.files)))
    sampled = [
        (file, number)
        for file in file_set.files
        for number in range(1, file.parts + 1, math.ceil(file.parts / share) or 1)
    ]
    texts = (each.text for file, n in sampled for each in file_set.part(db, file, n))
    return [line for text in texts for line in text.splitlines() if "|" in line]


def figures_in(lines: Sequence[str]) -> list[Figure]:
    """Returns the figures that a question can name without doubt, in their order."""
    pairs = [each for cells in _rows(lines) for each in _figures_of(cells)]
    counts = Counter(short.question for short, _ in pairs)
    found = [short if counts[short.question] == 1 else full for short, full in pairs]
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


def _figures_of(cells: dict[str, str]) -> Iterator[tuple[Figure, Figure]]:
    """Yields each figure twice: named by its row's words, and by its other numbers too."""
    numbers = {header: found for header, cell in cells.items() if (found := read_number(cell))}
    usable = [each for each in cells.items() if 0 < len(each[1]) <= _LONGEST_CELL]
    words = [each for n, each in enumerate(usable) if each[0] not in numbers or not n]
    sizes = [each for each in usable if each not in words and not Figure(*each, ()).is_price]
    for header, number in numbers.items():
        short, more = ([each for each in part if each[0] != header] for part in (words, sizes))
        # Zero is told in too many ways: "free", "none left".
        if short and any(number.values.values()):
            row = tuple(short[:_MOST_CELLS_NAMED])
            figure = Figure(header, cells[header], row)
            yield figure, replace(figure, row=(*row, *more[:_MOST_CELLS_NAMED]))


def chosen(figures: Sequence[Figure], check: Check) -> list[Figure]:
    """Chooses figures from all over the check's column."""
    named = [each for each in figures if each.column.casefold() == check.column.casefold()]
    count, chance = min(ROWS_ASKED, len(named)), random.Random(check.seed)
    return [
        named[chance.randrange(n * len(named) // count, (n + 1) * len(named) // count)]
        for n in range(count)
    ]
