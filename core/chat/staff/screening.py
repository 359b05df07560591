"""Keeps personal details out of a staff reply that more than one person will read."""

import re
from collections.abc import Iterable

import orjson

from core.agents import access
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.memory import experience
from core.memory.files import FileSet
from core.memory.personal_details import details_in
from core.memory.search.index_cache import Searches
from core.memory.search.ranking import Query
from core.memory.search.words import words_of
from core.runs.figures.find import Kind, scan
from core.staff.records import StaffRecord

_PASSAGES = 5
_GUEST_MARK = re.compile(r" \(\w+\)$")


def refuse_details(turn: Turn, agent_id: int, text: str, askers: Iterable[StaffRecord]) -> None:
    """Refuses a text with an asker's name or with any contact, unless the agent tells it anyway."""
    names = [_GUEST_MARK.sub("", each.name) for each in askers]
    names = [each for each in names if each not in ("Someone", tr("Someone"))]
    for amount in reversed([each for each in scan(text) if each.kind is Kind.AMOUNT]):
        text = f"{text[: amount.start]} – {text[amount.end :]}"
    personal = [
        detail
        for detail in dict.fromkeys(each.text for each in details_in(text, names))
        if not any(_holds(each, detail) for each in _told_to_everyone(turn, agent_id, detail))
    ]
    if personal:
        raise Refusal(
            tr(
                "Other people would read this, and it may hold personal details: {details}. Leave"
                " them out. If one is the business's own, first give it to the builder.",
                details=", ".join(personal),
            )
        )


def _told_to_everyone(turn: Turn, agent_id: int, about: str) -> list[str]:
    """Returns the live definition, the lessons, and the passages that best match `about`."""
    db, runtime = turn.db, turn.services.runtime
    published, newest = access.version_numbers(db, agent_id)
    version = runtime.versions.get(db, agent_id, published or newest)
    finder = Searches(runtime.index_cache)
    found = FileSet.readable_in(db, version).search(db, finder, Query.of(about), _PASSAGES)
    definition = orjson.dumps(version.definition.fields()).decode().replace("\\n", " ")
    return [definition, *experience.in_force(db, agent_id), *(each.text for each in found)]


def _holds(text: str, detail: str) -> bool:
    """Tells whether a text has the detail. A number may be spaced in another way."""
    if detail[0].isdigit() and not any(map(str.isalpha, detail)):
        return bool(re.search(r"[\s().\-/]{0,3}".join(filter(str.isdigit, detail)), text))
    return f" {' '.join(words_of(detail))} " in f" {' '.join(words_of(text))} "
