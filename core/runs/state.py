"""The working state of a run: what changes from one model call to the next."""

from dataclasses import dataclass, field

from core.agents.definition.agent import Definition
from core.memory.history import NewMessage
from core.memory.notes import Note
from core.model.types import Picture, Usage
from core.runs import links
from core.runs.pause import Consent, Progress
from core.runs.servers.faults import Fault


@dataclass(slots=True)
class RunState:
    progress: Progress | None = None  # Set during a run of the flow.
    work_done: list[str] = field(default_factory=list)  # A log that the model gets after a pause.
    kept_calls: list[NewMessage] = field(default_factory=list)  # For the conversation's history.
    # Set once it has read other people's records. It then keeps no note and no tool's result.
    has_read_others: bool = False
    usage: Usage = field(default_factory=Usage)
    failing_tools: set[str] = field(default_factory=set)  # The tools whose last call failed.
    # For a check: whether a call lacked its key, and whether a look-up was only recorded.
    has_lacked_key: bool = False
    has_unrun_look_up: bool = False
    looked_up: list[str] = field(default_factory=list)  # What its real look-ups returned.
    refused_tools: set[str] = field(default_factory=set)  # The model service refuses these.
    agreed: Consent | None = None  # The call that the person has agreed to, until it is made.
    calls_begun: dict[str, str] = field(default_factory=dict)  # Destinations, by journal key.
    calls_declined: set[str] = field(default_factory=set)  # Those that their server refused.
    # How each tool's last real call ended, for its managers. None if it worked.
    faults: dict[str, Fault | None] = field(default_factory=dict)
    # The external changes, described for people.
    calls_made: list[str] = field(default_factory=list)
    figure_sources: list[str] = field(default_factory=list)  # For `check_figures` after a pause.
    # Code shows the next three to the person, whatever the model writes.
    not_read: list[str] = field(default_factory=list)  # Warnings about input that the model missed.
    notices: list[str] = field(default_factory=list)  # Texts shown before the answer.
    warnings: list[str] = field(default_factory=list)  # Texts shown after the answer.

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


@dataclass(slots=True)
class Shown:
    """What the model has been shown in this turn, or will be with its next call."""

    # The model refers to a note or a record by its number in these lists, never by its id.
    notes: list[Note] = field(default_factory=list)
    records: list[tuple[str, int]] = field(default_factory=list)  # Pairs of collection name and id.
    has_more_notes: bool = False
    notes_in_prompt: int = 0
    is_shortened: bool = False  # The model refused a request as too long, so it is shown less.
    found: str = ""  # The results of the search before the first model call.
    opened: list[str] = field(default_factory=list)  # The first part of each attached file.
    missing_tools: list[str] = field(default_factory=list)  # The unavailable tools, with reasons.
    picture_bytes: int = 0  # The total size of the pictures in the whole turn.
    # The next two are sent with the next model call.
    pictures: list[Picture] = field(default_factory=list)
    just_read: list[tuple[int, int]] = field(default_factory=list)  # Pairs of file id and part.

    def number_of(self, note: Note) -> int:
        """Returns the note's number for the model. A new note is added to the list first."""
        if note not in self.notes:
            self.notes.append(note)
        return self.notes.index(note) + 1


class KnownAddresses:
    """The URLs that come from the agent's definition, its files or a tool, not from the model."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._addresses: set[str] | None = None
        self.sources: list[str] = []  # The figure check reads these too.
        self._unsearched: list[str] = []  # Most answers have no link, so these wait for one.

    def add_source(self, *texts: str) -> None:
        """Adds text from the agent's files."""
        self.sources += texts
        self._unsearched += texts

    def add_result(self, *texts: str) -> None:
        """Adds the results of external tools."""
        self._unsearched += texts

    def knows(self, address: str) -> bool:
        if self._addresses is None:
            self._addresses = links.addresses_in(self._definition.model_dump_json())
        while self._unsearched:
            self._addresses |= links.addresses_in(self._unsearched.pop())
        return address in self._addresses
