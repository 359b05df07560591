"""How a table is fitted to a page or a slide."""

from collections.abc import Callable
from dataclasses import dataclass

from core.documents.limits import MAX_PAGE_COLUMNS
from core.documents.writing.content import Document, Table, plain
from core.documents.writing.values import holds_amounts, is_amount
from core.errors import Refusal

PADDING = 5  # Points on each side of a cell's text.
_LONGEST_WORD, _LONGEST_LINE = 20, 60  # Characters. Longer ones may be broken.
_UPRIGHT_COLUMNS = 7
_SMALLEST_SCALE = 0.7


@dataclass(frozen=True, slots=True)
class Columns:
    widths: list[float]
    alignments: list[str]
    font_size: float


def needs_landscape(document: Document) -> bool:
    return any(len(table.alignments) > _UPRIGHT_COLUMNS for table in document.tables)


def office_width(text: str) -> float:
    """In ems, and on the generous side: the font is the reader's, so it cannot be measured."""
    return sum(map(_office_character_width, text))


def _office_character_width(character: str) -> float:
    if character in " .,:;'!ijl":
        return 0.3
    if character >= "\u2e80" or character in "MW@%—№ЖМФШЩЫЮ":
        return 1
    return 0.8 if character.isupper() or character in "mwжмфшщыю" else 0.55


def fit(table: Table, room: float, font_size: float, ems: Callable[[str], float]) -> Columns:
    """Each column gets its longest word, and what is left goes where the text is long."""
    count = len(table.alignments)
    if count > MAX_PAGE_COLUMNS:
        raise Refusal(
            f"A table has {count} columns, and {MAX_PAGE_COLUMNS} fit on a page. "
            "Split it, or write an .xlsx workbook."
        )
    least, wanted, alignments = [], [], []
    for asked, cells in zip(table.alignments, zip(*table.rows, strict=True), strict=True):
        header, *texts = map(plain, cells)
        distinct = {header, *texts}
        words = {w for text in distinct for w in ([text] if is_amount(text) else text.split())}
        least.append(max([1, *(ems(word[:_LONGEST_WORD]) for word in words)]) + 0.1)
        wanted.append(max(least[-1], *(ems(text[:_LONGEST_LINE]) for text in distinct)) + 0.1)
        alignments.append(asked or ("right" if holds_amounts(header, texts) else "left"))
    room -= 2 * PADDING * count
    fitting_size = int(2 * room / sum(least)) / 2
    font_size = min(font_size, max(fitting_size, round(font_size * _SMALLEST_SCALE)))
    growth = max(0, min(1, (room / font_size - sum(least)) / (sum(wanted) - sum(least))))
    shares = [low + (high - low) * growth for low, high in zip(least, wanted, strict=True)]
    widths = [share / sum(shares) * room + 2 * PADDING for share in shares]
    return Columns(widths, alignments, font_size)
