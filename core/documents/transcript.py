"""Collects what a format's reader finds."""

from collections.abc import Iterable

from core.documents import problems
from core.documents.limits import MAX_CHARACTERS
from core.documents.reading import Reading, Section
from core.errors import Refusal
from core.language import tr
from core.messages import storable

_MAX_PLACE_LENGTH = 100


def one_line(text: str) -> str:
    return " ".join(text.split())


class Heading(str):
    """A line that starts a section."""

    __slots__ = ()


class Transcript:
    def __init__(self) -> None:
        self._parts: list[tuple[str, list[str]]] = [("", [])]
        self._problems: list[str] = []
        self._characters = 0

    @property
    def is_empty(self) -> bool:
        return not self._characters

    def start(self, place: str) -> None:
        self._parts.append((one_line(place)[:_MAX_PLACE_LENGTH], []))

    def add(self, lines: Iterable[str]) -> None:
        for line in lines:
            if isinstance(line, Heading) and line:
                self.start(f"section {line}")
            if line := line.rstrip():
                self._characters += len(line)
                if self._characters > MAX_CHARACTERS:
                    raise Refusal(problems.too_much_text())
                self._parts[-1][1].append(line)

    def report(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.append(problem)

    def reading(self) -> Reading:
        if self.is_empty and not self._problems:
            self.report(tr(problems.EMPTY))
        sections = (
            Section(storable(place), storable("\n".join(lines)))
            for place, lines in self._parts
            if lines
        )
        return Reading(tuple(sections), tuple(self._problems))
