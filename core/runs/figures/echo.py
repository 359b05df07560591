"""Removes from a tool's result the figures that the model itself put into the call."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

import orjson

from core.runs.figures import contacts, sql
from core.runs.figures.check import Conversation
from core.runs.figures.find import Found, Kind, scan
from core.runs.figures.sources import Sources, readings
from core.runs.figures.visible import Visible

_PLAIN_NUMBER = re.compile(r"\d{1,30}(?:\.\d{1,30})?")
_JSON_ESCAPE = re.compile(r"\\(?:u([0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})|[nrt])")
_LONGEST_EXPRESSION = 2000
_OPERAND = r"\(*+\d{1,30}+(?:\.\d{1,30}+)?\)*+"
_EXPRESSION = re.compile(rf"(?<![\d.(]){_OPERAND}(?: ?[-+*/] ?{_OPERAND}){{1,50}}")
_MOST_EXPRESSIONS = 20
# The model may multiply a price by these without anyone having said them.
_USUAL_FACTORS = frozenset(map(Decimal, (*range(1, 32), 52, 60, 100, 365, "0.5")))
_OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


@dataclass(frozen=True, slots=True)
class _Term:
    """A part of an expression, and what it can stand for."""

    value: Decimal
    may_be_amount: bool
    may_be_factor: bool


_UNKNOWN = _Term(Decimal(0), may_be_amount=False, may_be_factor=False)
_COLUMN = _Term(Decimal("NaN"), may_be_amount=True, may_be_factor=True)


def strings_in(data: object, label: str = "") -> Iterator[str]:
    """Yields each value in JSON data as a line, after its key."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from strings_in(value, f"{key}: ")
    elif isinstance(data, list | tuple):
        for value in data:
            yield from strings_in(value, label)
    elif data is not None:
        yield f"{label}{data}"


def decoded(arguments: str) -> str:
    """Returns a call's arguments as lines of text, with no JSON escapes."""
    try:
        return "\n".join(strings_in(orjson.loads(arguments)))
    except (orjson.JSONDecodeError, RecursionError):
        return arguments


class Echoes:
    """What the model has put into the calls of one turn."""

    def __init__(self, sources: Sources, conversation: Conversation) -> None:
        self._sources = sources
        self._conversation = conversation
        # One call can store a figure and another can return it, so these last for the whole turn.
        self._amounts: set[Decimal] = set()
        self._contacts: set[str] = set()

    def without(self, arguments: str, result: str) -> str:
        """Returns the result with each number and contact of the arguments blanked out."""
        sent = Visible(arguments).text
        numbers = {*map(Decimal, _PLAIN_NUMBER.findall(sent)), *self._invented_results(arguments)}
        for each in scan(sent):
            numbers.update(readings(sent, each))
            if each.kind is Kind.AMOUNT:
                self._amounts.add(each.value)
            elif each.is_figure:
                self._contacts.add(_key(each.contact))
        numbers |= self._amounts
        sent_contacts = self._contacts | {
            _key(contacts.digits_of(each[0])) for each in contacts.digit_groups(sent)
        }
        text = Visible(_JSON_ESCAPE.sub(_unescaped, result)).text

        def is_echo(found: Found) -> bool:
            if found.contact:
                return _key(found.contact) in sent_contacts
            return not numbers.isdisjoint(readings(text, found))

        echoed = [(each.start, each.end) for each in scan(text) if is_echo(each)]
        echoed += [
            each.span()
            for each in contacts.digit_groups(text)
            if _key(contacts.digits_of(each[0])) in sent_contacts
        ]
        pieces, position = [], 0
        for start, end in sorted(echoed):
            pieces.append(text[position:start])
            position = max(position, end)
        return "…".join([*pieces, text[position:]])

    def is_grounded(self, expression: str) -> bool:
        """Tells whether an expression works only on known amounts, counts and percentages."""
        term = self._read(expression)
        return term.may_be_amount and term.value.is_finite()

    def true_part(self, query: str, rows: str) -> str:
        """Returns a query's rows as a source, or "" if the query may have invented their values."""
        terms = list(map(self._read, sql.expressions(query)))
        own = [each for each in terms if not each.may_be_amount]
        if not all(each.may_be_factor and each.value.is_finite() for each in own):
            return ""
        # A count may have its own column, as in "SELECT 3 AS nights", but it is not an amount.
        counts = {each.value for each in own}
        counts.update(map(Decimal, _PLAIN_NUMBER.findall(" ".join(sql.labels(query)))))
        return _PLAIN_NUMBER.sub(lambda n: "…" if Decimal(n[0]) in counts else n[0], rows)

    def _invented_results(self, arguments: str) -> Iterator[Decimal]:
        """Yields the result of any arithmetic on invented numbers, as in "SELECT 80 + 15"."""
        for written in _EXPRESSION.findall(arguments)[:_MOST_EXPRESSIONS]:
            for term in map(self._read, {written, written.lstrip("("), written.rstrip(")")}):
                if not term.may_be_amount:
                    yield term.value

    def _read(self, expression: str) -> _Term:
        source = " ".join(expression[:_LONGEST_EXPRESSION].replace("^", "**").split())
        try:
            return self._term(ast.parse(source, mode="eval").body)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
            return _UNKNOWN

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(int() | float() as number):
                value = Decimal(str(number))
                return _Term(value, value in self._sources.amounts, self._is_factor(value))
            case ast.Name("x"):
                return _COLUMN
            case ast.Tuple(choices):  # A query gives any one of these.
                terms = [each for each in map(self._term, choices) if each.value not in (0, 1)]
                is_amount = all(each.may_be_amount for each in terms)
                return _Term(_COLUMN.value, is_amount, all(each.may_be_factor for each in terms))
            case ast.UnaryOp(_, operand) | ast.Call(_, [operand, *_]):
                return self._term(operand)
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
                one, other = self._term(left), self._term(right)
                is_amount = one.may_be_amount and other.may_be_amount
                is_factor = one.may_be_factor and other.may_be_factor
                if not isinstance(operation, ast.Add | ast.Sub):
                    is_amount |= one.may_be_amount and other.may_be_factor
                elif one.value.is_nan() or other.value.is_nan():
                    # "1 + rate" is a factor, but "price + 15" is not.
                    is_factor &= is_amount or one.value in (1, 100) or other.value == 1
                if isinstance(operation, ast.Mult):
                    is_amount |= one.may_be_factor and other.may_be_amount
                value = _OPERATORS[type(operation)](one.value, other.value)
                return _Term(value, is_amount, is_factor)
        return _UNKNOWN

    def _is_factor(self, value: Decimal) -> bool:
        # A discount of 15% can be written as 15, 0.15, 0.85 or 85, and a tax as 1.15 or 115.
        percents = {value, value * 100, abs(value * 100 - 100), abs(value - 100)}
        return (
            value in _USUAL_FACTORS
            or value in self._conversation.counts
            or not percents.isdisjoint(self._sources.percents)
        )


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else "\n"


def _key(contact: str) -> str:
    """Returns what stays the same when a tool writes a contact in another way."""
    return contact if "@" in contact else contact[-7:]
