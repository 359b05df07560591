"""Finds personal details, to keep them out of what an agent tells everyone."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from core.memory.search import terms
from core.memory.search.words import words_of
from core.people.person import Person

_CONTACTS = {
    "an e-mail address": re.compile(
        r"[\w.+-]{1,64}\s?(@|\[at\]|\(at\))\s?[\w-]+(\.|\s?\[dot\]\s?)\w+", re.IGNORECASE
    ),
    # Seven or more digits.
    "a phone or card number": re.compile(r"\d(?:[\s().\-\u2010-\u2015/]{0,3}\d){6,}"),
    "a handle": re.compile(r"(?<![\w.+-])@\w{2,}"),
}
_CLOCK = r"[0-2]?\d[.:][0-5][05]"
_HOURS = r"[12]?\d[-–][12]?\d(?: ?/ ?| )[12]?\d[-–][12]?\d"  # As in "9-13 / 15-19".
_DATE_OR_HOURS = re.compile(
    rf"(?<![-./\d])\b(\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{{4}}|{_CLOCK} ?[-–] ?{_CLOCK}"
    rf"|{_HOURS})\b(?![-./]?\d)"
)


@dataclass(frozen=True, slots=True)
class Detail:
    kind: str  # For a model.
    text: str


def details_in(text: str, names: Iterable[str]) -> Iterator[Detail]:
    """Yields each contact in the text, and each word of it that is in one of the names."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", text) if not _is_invisible(c))
    without_times = _DATE_OR_HOURS.sub("date", visible)
    for kind, pattern in _CONTACTS.items():
        yield from (Detail(kind, each[0]) for each in pattern.finditer(without_times))
    # Stems are compared, so that a name is also found with a different grammatical ending.
    named = {term for word in words_of(" ".join(names)) for term in _stems(word)}
    yield from (Detail("a name", w) for w in words_of(visible) if not named.isdisjoint(_stems(w)))


def personal_detail_in(text: str, speaker: Person) -> str | None:
    """Returns the kind of personal detail that the text contains, or None."""
    names = [speaker.name, *(f"{each.name} {each.handle}" for each in speaker.accounts)]
    return next((each.kind for each in details_in(text, names)), None)


def _stems(word: str) -> frozenset[int]:
    return terms.topic_words(word).get(word, frozenset()) if len(word) > 1 else frozenset()


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf"
