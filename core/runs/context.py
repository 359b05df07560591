"""The input and context of a run. They do not change during the run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.memory.data_tables import StoredTable
from core.memory.files import File, FileSet
from core.memory.history import MadeCall, StoredMessage
from core.memory.space import Space
from core.model.types import Message
from core.people.person import Person
from core.runs.knowledge import Knowledge
from core.runs.pause import Pause, StoredRun
from core.schedules import Reminder
from core.staff.records import StaffRecord
from core.staff.view import StaffView


@dataclass(frozen=True, slots=True)
class RunInput:
    """The message, button press or schedule that starts a turn."""

    event_key: str
    text: str
    attached: Sequence[File] = ()
    not_fetched: Sequence[str] = ()  # Warnings about attachments that were not received.
    is_scheduled: bool = False
    resumes: StoredRun | None = None  # The paused run that this turn continues.
    earlier: Sequence[Message] | None = None  # An API client's own history. It replaces the window.
    speaker: str = ""  # The name of the person who is writing, in a room.
    overheard: str = ""  # The earlier messages of the thread.
    preamble: str = ""  # An API client's system messages. They are kept when the history is cut.
    schedule_id: int | None = None
    is_message_only: bool = False  # True if the run may only read, and write its one message.
    event_json: str = ""  # What an outside system posted. The conversation does not keep it.
    staff_view: StaffView | None = None  # Other people's records that this chat may see, if any.
    is_agreed: bool = False  # True if the person agreed to the call that the resumed run waits for.


@dataclass(frozen=True, slots=True)
class RunContext:
    """One space and one version of an agent, as they were when the turn began."""

    input: RunInput
    message: str  # The input's text, with its speaker and the names of its files.
    attached: list[File]
    person: Person  # The owner of the space, which may be a room.
    agent: Agent
    version: int
    definition: Definition
    lessons: list[str]
    saved_questions: dict[int, str]  # The questions that have a saved answer, by its id.
    agent_files: FileSet
    knowledge: Knowledge  # What the prompt says of those files.
    space: Space
    own_files: FileSet
    own_tables: Sequence[StoredTable]
    conversation_id: int
    window: list[StoredMessage]  # The part of the conversation that the model is shown.
    has_past: bool  # Whether the space has messages outside the window.
    reminders: list[Reminder]
    open_records: Sequence[StaffRecord]  # What the person has sent to the staff, and is not over.

    @property
    def resumes(self) -> Pause | None:
        return self.input.resumes.pause if self.input.resumes else None

    @property
    def said(self) -> list[StoredMessage]:
        """Returns the window without its tool calls."""
        return [each for each in self.window if each.role != "tool"]

    @property
    def shown_calls(self) -> list[MadeCall]:
        """Returns the window's tool calls whose results the model is shown."""
        calls = (each for each in self.window if each.role == "tool" and not each.is_result_hidden)
        return [MadeCall.parse(each.text) for each in calls]

    @property
    def is_scheduled(self) -> bool:
        return self.input.is_scheduled

    @property
    def schedule_id(self) -> int | None:
        """Returns the id of the scheduled task that the run is doing, also after a pause."""
        return self.resumes.schedule_id if self.resumes else self.input.schedule_id

    @property
    def is_on_copy(self) -> bool:
        """Tells whether the run is on an evaluation's temporary copy of the agent."""
        return self.person.copy_id is not None

    @property
    def writer_id(self) -> int:
        """Returns the id of the person who is writing. In a room, that is not the space's owner."""
        return self.space.author_id or self.person.id

    @property
    def zone(self) -> tzinfo:
        """Returns the person's time zone. If they have none, the business's is the guess."""
        return self.person.zone if self.person.time_zone else self.definition.zone

    @property
    def now(self) -> datetime:
        return datetime.now(self.zone)
