"""The stored form of a paused run. Later releases must read it, so fields may only be added."""

from dataclasses import dataclass

from pydantic import BaseModel

from core.agents.definition.tools import IdentityField
from core.messages.cards import Table

YOU_CALLED = "You called "  # Begins a tool call's entry in `Pause.work_done`.


class DocumentDraft(BaseModel):
    """A document as the model wrote it. The file is made from this again after a pause."""

    name: str
    markdown: str


class Progress(BaseModel):
    """How far a run of the flow has come."""

    step: str
    visited: list[str] = []
    path: list[str] = []
    results: dict[str, str] = {}
    answers: dict[str, str] = {}  # What the person has said before a question was asked.
    attempts: int = 1
    drafts: list[DocumentDraft] = []
    sent: list[int] = []  # The ids of the stored files that are sent with the output.
    table: Table | None = None
    parts_read: dict[int, set[int]] = {}  # The numbers of the parts read, by input file id.
    unread: list[str] = []  # Warnings about input that never arrived or was cut.
    was_told_to_read: bool = False


class Question(BaseModel):
    text: str
    options: list[str]


class Consent(BaseModel):
    """A call that waits for the person to agree to exactly what is shown."""

    tool: str
    arguments: str
    destination: str
    shown: str
    enclosed: list[str] = []  # The digests of the attached files.
    title: str = ""
    is_change: bool = True
    identity: list[IdentityField] = []  # What the destination is told about the person.

    def covers(self, call: "Consent") -> bool:
        """Tells whether this consent applies to `call`.

        Consent to a look-up never covers a change.
        """
        sent = {"tool", "arguments", "destination", "enclosed", "identity"}
        is_same = self.model_dump(include=sent) == call.model_dump(include=sent)
        return is_same and (self.is_change or not call.is_change)


class Pause(BaseModel):
    request: str
    # The work so far. It is plain text and not model messages, so that any model can resume the
    # run.
    work_done: list[str]
    progress: Progress | None
    question: Question | None = None
    consent: Consent | None = None
    # The name and arguments of each call that the model made together with the one that waits.
    later_calls: list[tuple[str, str]] = []
    is_scheduled: bool = False
    schedule_id: int | None = None
    has_read_others: bool = False
    figure_sources: list[str] = []  # The files and results that `check_figures` had read.


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: int
    created_at: float
    version: int
    conversation_id: int
    path: list[str]
    attempts: int
    outcome: str
    pauses: int  # A counter that keeps an earlier question's button from answering a later one.
    pause: Pause | None
