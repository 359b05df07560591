"""Takes the tables out of a model's Markdown, since no messenger's text shows one legibly."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.documents.writing import csv_file
from core.messages import Table, Upload

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


def apart(markdown: str) -> list[str | Table | Upload]:
    """Text, small tables, and a file for each table that is too large to read in a chat."""
    if "|" not in markdown:
        return [markdown]
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    pieces: list[str | Table | Upload] = []
    done = 0
    for start, end, table in _tables(_PARSER.parse("\n".join(lines)), lines):
        pieces += ["\n".join(lines[done:start]), table if table.is_small else _as_file(table)]
        done = end
    pieces.append("\n".join(lines[done:]))
    return [each for each in pieces if not isinstance(each, str) or each.strip()]


def _tables(tokens: list[Token], lines: list[str]) -> Iterator[tuple[int, int, Table]]:
    rows: list[list[str]] = []
    span = None
    for token in tokens:
        if token.type == "table_open" and token.level == 0:
            span, rows = token.map, []
        elif span and token.type == "tr_open":
            rows.append([])
        elif span and token.type == "inline":
            rows[-1].append(_shown(token))
        elif span and token.type == "table_close":
            start, end = span
            span = None
            # The parser drops the cells of a row that is wider than the header.
            if all(_width(line) <= len(rows[0]) for line in lines[start:end]):
                yield start, end, Table(tuple(rows[0]), tuple(map(tuple, rows[1:])))


def _width(line: str) -> int:
    return line.strip().replace("\\|", "").removeprefix("|").removesuffix("|").count("|") + 1


def _shown(cell: Token) -> str:
    """A cell has no formatting, so a link is spelt out."""
    text, url = "", ""
    for token in cell.children or ():
        text += token.content.replace("<br>", "\n")
        if token.type in ("link_open", "image"):
            url = str(token.attrs.get("href") or token.attrs.get("src"))
        if token.type in ("link_close", "image") and not text.endswith(url):
            text += f" ({url})"
    return text


def _as_file(table: Table) -> Upload:
    return Upload("table.csv", csv_file.of_rows([table.columns, *table.rows]))
