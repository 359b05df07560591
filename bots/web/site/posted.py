"""Reads a posted form, and merges it with what a colleague has saved meanwhile."""

import asyncio
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import orjson
from aiohttp import web

from bots.web.site.visitors import PostedForm
from core.chat.base.forms import conflict
from core.errors import Conflict
from core.forms import Field
from core.messages.cards import Upload
from core.messages.text import storable

Query = Mapping[str, str]


_GONE = "gone"


@dataclass(slots=True)
class Posted:
    """A form's text fields. The action may set `then` to the address to show next."""

    fields: dict[str, str]
    then: str = ""

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int:
        return number_in(self.fields, name)

    def merged_into(self, fields: Sequence[Field]) -> dict[str, str]:
        """Returns the stored values with the person's edits. `seen` marks what they began from.

        A field that only a colleague has changed keeps their text. If both have, this refuses.
        """
        seen = dict(zip((each.name for each in fields), self["seen"].split(), strict=False))
        edited = [each for each in fields if mark_of(self._value_for(each)) != seen.get(each.name)]
        clashing = [
            each
            for each in edited
            if _mark_of_field(each) not in (seen.get(each.name), mark_of(self._value_for(each)))
        ]
        if clashing:
            marks = (_mark_of_field(f) if f in clashing else seen.get(f.name, "-") for f in fields)
            raise conflict(" ".join(marks), *(f"{f.label}: {f.shown(f.value)}" for f in clashing))
        return {f.name: self._value_for(f) if f in edited else f.value for f in fields}

    def _value_for(self, field: Field) -> str:
        typed = self[f"field:{field.name}"].strip()
        return typed or ("no" if field.type == "yes_no" else "")

    def require_gone(self, warning: str) -> None:
        """Refuses the first time that a form arrives for something which no longer exists."""
        if self["seen"] != _GONE:
            raise Conflict(warning, _GONE)


def mark_of(*values: str) -> str:
    return hashlib.sha256(orjson.dumps(values)).hexdigest()[:16]


def seen_in(fields: Sequence[Field]) -> str:
    """Returns the marks of the values that a form is drawn with, for `Posted.merged_into`."""
    return " ".join(map(_mark_of_field, fields))


def _mark_of_field(field: Field) -> str:
    """Returns the mark of a stored value, as a browser would send it back unchanged."""
    value = re.sub(r"\r\n?", "\n", field.value).strip()
    return mark_of(value or ("no" if field.type == "yes_no" else ""))


def number_in(query: Query, name: str) -> int:
    """Returns a field as a whole number, or 0 if it is none."""
    typed = query.get(name, "")
    return int(typed) if typed.isascii() and typed.isdecimal() and len(typed) < 10 else 0


def text_fields(sent: PostedForm) -> dict[str, str]:
    texts = ((name, value) for name, value in sent.items() if isinstance(value, str))
    return {storable(name): storable(value).replace("\r\n", "\n") for name, value in texts}


async def uploads_in(sent: PostedForm) -> list[Upload]:
    chosen = [each for each in sent.getall("file", ()) if isinstance(each, web.FileField)]
    return [Upload(storable(f.filename), await asyncio.to_thread(f.file.read)) for f in chosen]
