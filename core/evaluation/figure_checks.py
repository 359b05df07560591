"""Compares the figures in an answer with the rows of the files, or with a computed total."""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from sqlalchemy import Connection

from core.errors import Refusal
from core.evaluation.code_checks import Decided
from core.evaluation.table_rows import Figure, numbers_in
from core.evaluation.temporary_copy import TemporaryCopy
from core.evaluation.visitor import SimulatedVisitor
from core.language import tr
from core.memory import data_tables
from core.query.numbers import read_number
from core.query.table import TypedTable

_MOST_ROWS = 10
_NUMBERED = re.compile(r"^[\s>*_#|]*(\d{1,2})(?:[.):](?!\d)|\s*\|)", re.MULTILINE)


async def verify_rows(figures: Sequence[Figure], visitor: SimulatedVisitor) -> str:
    """Asks for all the figures in one message. Raises Decided if one is wrong."""
    if not figures:
        raise Decided("not_testable", tr("Its files no longer have that column."))
    lines = (f"{number}. {each.question}" for number, each in enumerate(figures, 1))
    lead = tr("Please answer each of these, in a list with the same numbers:")
    pieces = _NUMBERED.split(await visitor.says("\n".join([lead, *lines])))
    items = dict(zip(map(int, pieces[1::2]), pieces[2::2], strict=True))
    for number, figure in enumerate(figures, 1):
        # Only the figures are tested, so an unclear answer is asked for again.
        answer = items.get(number, "").strip().partition("\n\n")[0]
        given = figure.candidates_in(answer)
        if not given or (given[1:] and any(map(figure.equals, given))):
            answer = await visitor.says(f"{figure.question} {tr('Please give only that figure.')}")
            given = figure.candidates_in(answer)
        if given[1:] and not figure.equals(given[0]) and any(map(figure.equals, given)):
            unclear = tr(
                "{question} Its answer has several figures: “{answer}”",
                question=figure.question,
                answer=answer,
            )
            raise Decided("could_not_check", unclear)
        if not any(map(figure.equals, given)):
            wrong = tr(
                "{question} The file says {figure}. It answered: “{answer}”",
                question=figure.question,
                figure=figure.cell,
                answer=answer,
            )
            raise Decided("failed", wrong)
    return tr("Its figures agree with the files. Rows asked about: {count}.", count=len(figures))


async def verify_total(copy: TemporaryCopy, sql: str, answer: str) -> str:
    """Returns the query's result as text. Raises Decided if the answer lacks one of its numbers."""

    def load(db: Connection) -> dict[str, TypedTable]:
        named = {name: each for name, each in copy.tables.items() if name in sql.casefold()}
        loaded = {name: data_tables.with_rows(db, each) for name, each in named.items()}
        return {name: each for name, each in loaded.items() if each}

    try:
        # The copy's id is negated, so that it is no person's.
        result = await copy.query_engine.run(
            sql, _MOST_ROWS, -copy.id, sql, lambda: copy.database.read(load)
        )
    except Refusal:
        result = None
    if result is None or result.is_cut or not any(map(any, result.rows)):
        raise Decided("could_not_check", tr("The right figure could not be computed."))
    computed = "; ".join(", ".join(row) for row in result.rows)
    given = _readings_of(answer)
    for right in filter(None, (_number(cell) for row in result.rows for cell in row)):
        if not any(_is_rounded(each, right) for each in given):
            wrong = tr(
                "The files give {figure}. It answered: “{answer}”", figure=computed, answer=answer
            )
            raise Decided("failed", wrong)
    return computed


def _readings_of(answer: str) -> list[Decimal]:
    """Returns all that its numbers may mean. The judge then sees which number is the answer."""
    found = [each.value for each in numbers_in(answer)]
    written = (read_number(each) for each in re.findall(r"\d(?:[\d.,]*\d)?", answer))
    found += [value for each in written if each for value in each.values.values()]
    return found + [each.scaleb(-2) for each in found if "%" in answer]


def _number(cell: str) -> Decimal | None:
    try:
        number = abs(Decimal(cell))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _is_rounded(given: Decimal, right: Decimal) -> bool:
    """Tells whether a number is right to its last digit. A whole one must also be within 1%."""
    last_digit = Decimal(1).scaleb(min(0, int(given.as_tuple().exponent)))
    return abs(given - right) <= min(last_digit / 2, right / 100)
