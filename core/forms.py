"""The fields of a form. Their input is parsed the same way in every messenger."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from babel.numbers import format_decimal

from core.errors import Refusal
from core.language import current_language, tr

FieldType = Literal["text", "long_text", "number", "date", "choice", "yes_no"]

_YES_NO = {
    **dict.fromkeys(("yes", "true", "y", "да", "sì", "sí", "si"), "yes"),
    **dict.fromkeys(("no", "false", "n", "нет"), "no"),
}
_NUMBER = re.compile(r"[+-]?\d{1,18}([.,]\d{1,18})?", re.ASCII)
_DAY_FIRST = re.compile(r"(\d{1,2})[./](\d{1,2})[./](\d{4})", re.ASCII)


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    type: FieldType = "text"
    options: tuple[str, ...] = ()
    required: bool = True
    value: str = ""
    longest: int = 1000
    is_secret: bool = False  # A browser hides it, and keeps no draft of it.

    @property
    def choices(self) -> tuple[str, ...]:
        return ("yes", "no") if self.type == "yes_no" else self.options

    def shown(self, value: str) -> str:
        """Formats a stored value for display."""
        labels = {"yes": tr("yes"), "no": tr("no")} if self.type == "yes_no" else {}
        return labels.get(value, value)

    def read(self, typed: str) -> str:
        """Parses input into the value to store, or raises a Refusal that says what is expected."""
        text = (
            typed.replace("\r\n", "\n").strip()
            if self.type == "long_text"
            else " ".join(typed.split())
        )
        if not text:
            if self.required and self.type != "yes_no":
                raise Refusal(tr("{field} cannot be empty.", field=self.label))
            return "no" if self.type == "yes_no" else ""
        if len(text) > self.longest:
            raise Refusal(
                tr(
                    "{field} can be at most {count} characters.",
                    field=self.label,
                    count=format_decimal(self.longest, locale=current_language()),
                )
            )
        if self.choices:
            spellings = (
                _YES_NO if self.type == "yes_no" else {o.casefold(): o for o in self.options}
            )
            if text.casefold() not in spellings:
                choices = ", ".join(map(self.shown, self.choices))
                raise Refusal(
                    tr("{field} must be one of: {choices}.", field=self.label, choices=choices)
                )
            return spellings[text.casefold()]
        if self.type == "number":
            return self._number(re.sub(r"(?<=\d) (?=\d{3}\b)", "", text))
        return self._date(text) if self.type == "date" else text

    def _number(self, text: str) -> str:
        # "1,500" and "1.500" are ambiguous: each is 1.5 in some countries, and 1500 in others.
        if not _NUMBER.fullmatch(text) or re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
            raise Refusal(tr("{field} must be a number, such as 1500 or 1.5.", field=self.label))
        return text.replace(",", ".").removeprefix("+")

    def _date(self, text: str) -> str:
        # In English, 2/1/2027 is ambiguous: it can be in January or in February.
        if current_language() != "en" and (parts := _DAY_FIRST.fullmatch(text)):
            text = "{2}-{1:0>2}-{0:0>2}".format(*parts.groups())
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise Refusal(
                tr("{field} must be a date written as 2027-03-31.", field=self.label)
            ) from None


def read_all(fields: Sequence[Field], typed: Mapping[str, str]) -> dict[str, str]:
    return {field.name: field.read(typed.get(field.name, "")) for field in fields}


def nonempty_lines(typed: str) -> list[str]:
    return [each.strip() for each in typed.splitlines() if each.strip()]
