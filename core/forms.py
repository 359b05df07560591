"""The fields of a form. What is typed into one is read the same way in every messenger."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from core.errors import Refusal

FieldType = Literal["text", "long_text", "number", "date", "choice", "yes_no"]

_YES_NO = {"yes": "yes", "true": "yes", "y": "yes", "no": "no", "false": "no", "n": "no"}
_NUMBER = re.compile(r"[+-]?\d{1,18}([.,]\d{1,18})?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    type: FieldType = "text"
    options: tuple[str, ...] = ()
    required: bool = True
    value: str = ""
    longest: int = 1000

    @property
    def choices(self) -> tuple[str, ...]:
        return ("yes", "no") if self.type == "yes_no" else self.options

    def read(self, typed: str) -> str:
        """The value as it is stored, or a Refusal that says what is wanted."""
        text = (
            typed.replace("\r\n", "\n").strip()
            if self.type == "long_text"
            else " ".join(typed.split())
        )
        if not text:
            if self.required and self.type != "yes_no":
                raise Refusal(f"{self.label} cannot be empty.")
            return "no" if self.type == "yes_no" else ""
        if len(text) > self.longest:
            raise Refusal(f"{self.label} can be at most {self.longest:,} characters.")
        if self.choices:
            spellings = (
                _YES_NO if self.type == "yes_no" else {o.casefold(): o for o in self.options}
            )
            if text.casefold() not in spellings:
                raise Refusal(f"{self.label} must be one of: {', '.join(self.choices)}.")
            return spellings[text.casefold()]
        if self.type == "number":
            return self._number(re.sub(r"(?<=\d) (?=\d{3}\b)", "", text))
        return self._date(text) if self.type == "date" else text

    def _number(self, text: str) -> str:
        # "1,500" and "1.500" are each one and a half in some places, and 1500 in others.
        if not _NUMBER.fullmatch(text) or re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
            raise Refusal(f"{self.label} must be a number, such as 1500 or 1.5.")
        return text.replace(",", ".").removeprefix("+")

    def _date(self, text: str) -> str:
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise Refusal(f"{self.label} must be a date written as 2027-03-31.") from None


def read_all(fields: Sequence[Field], typed: Mapping[str, str]) -> dict[str, str]:
    return {field.name: field.read(typed.get(field.name, "")) for field in fields}
