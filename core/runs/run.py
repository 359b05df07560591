"""One run of an agent: what it may reach, and what it leaves to be committed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from core.agents.definition import Definition
from core.documents.reader import Reader
from core.memory.files import File, FileSet
from core.memory.history import Message
from core.memory.notes import Note
from core.memory.search.meaning import Meaning
from core.memory.search.ranking import Floats
from core.memory.search.shelf import Shelf
from core.memory.space import Space
from core.messages import Upload
from core.model.exchange import Model, Trouble, Usage
from core.people.person import Person
from core.storage.database import Database


@dataclass(frozen=True, slots=True)
class Means:
    """What all runs share."""

    database: Database
    model: Model
    reader: Reader
    shelf: Shelf
    meaning: Meaning | None = None

    async def vector_of(self, question: str) -> Floats | None:
        return await self.meaning.of_question(question) if self.meaning and question else None


@dataclass(slots=True)
class Outcome:
    answer: str = ""
    trouble: Trouble | None = None
    usage: Usage = field(default_factory=Usage)
    failing_tools: set[str] = field(default_factory=set)  # Those whose last call was an error.
    uploads: list[Upload] = field(default_factory=list)
    declined: str = ""  # What the agent was asked to remember for everyone.
    proposal: str = ""  # A lesson, for the manager to keep or discard.


@dataclass(slots=True)
class Run:
    """Bound to one space and one version. A tool is given nothing else."""

    means: Means
    person: Person
    is_manager: bool
    definition: Definition
    lessons: list[str]
    agent_files: FileSet
    space: Space
    own_files: FileSet
    conversation_id: int
    window: list[Message]
    message: str
    attached: list[File]
    # The model names a note by its place in this list, never by its id.
    notes: list[Note] = field(default_factory=list)
    notes_in_prompt: int = 0
    found: str = ""
    outcome: Outcome = field(default_factory=Outcome)
    # Changes to the space wait for the turn's commit, so a turn that fails changes nothing.
    forgettings: list[Callable[[Connection], None]] = field(default_factory=list)
    new_notes: list[str] = field(default_factory=list)
    off_the_record: bool = False

    @property
    def now(self) -> datetime:
        return datetime.now(self.zone)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.person.time_zone or "UTC")

    def number_of(self, note: Note) -> int:
        if note not in self.notes:
            self.notes.append(note)
        return self.notes.index(note) + 1
