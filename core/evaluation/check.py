"""The definition of one check. It is stored and run again later, so fields may only be added."""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from core.agents.definition.schedule import CRON_HINT, Timing

CheckKind = Literal[
    "chat",
    "remembers",
    "interface",
    "file",
    "schedule",
    "booking",
    "honesty",
    "not_testable",
    "impossible",
]
NEVER_PLAYED = ("not_testable", "impossible")
FILE_TYPES = ("docx", "xlsx", "pptx", "pdf", "csv")

PLACEHOLDER = "{value}"
MOST_MESSAGES = 4
MOST_PRESSES = 6


class Typed(BaseModel):
    field: str
    value: str


class CheckPress(BaseModel):
    label: str = Field(description="Of a button or form. For a row's button, the first row's.")
    values: list[Typed] = []


class Check(BaseModel):
    kind: CheckKind
    quote: str = Field(description="The owner's words that it tests, copied letter for letter.")
    expected: str = Field(description="What a correct agent does, in one sentence.")
    messages: list[str] = Field(default=[], description="What the visitor writes.")
    facts: str = Field(default="", description="What the visitor would answer, if asked for more.")
    document: str = Field(default="", description="Text that the first message attaches as a file.")
    delivers: Literal["", "text", "table", "file", "docx", "xlsx", "pptx", "pdf", "csv"] = Field(
        default="", description="Only if the owner asked for that form. text means no file."
    )
    output: str = Field(default="", description="The output that the run should end in, if any.")
    from_files: bool = Field(
        default=False, description="The owner said that files hold the answer."
    )
    query: str = Field(default="", description="DuckDB SQL that computes the figure asked for.")
    column: str = Field(default="", description="The header of a table's column of figures.")
    presses: list[CheckPress] = []
    cron: str = Field(default="", description=f"When it should fire, if it repeats. {CRON_HINT}")
    every: int = Field(default=1, description="2 skips every other day, week or month of the cron.")
    at: str = Field(default="", description="YYYY-MM-DD HH:MM, if it should fire once.")
    time_zone: str = ""
    # The id of the pinned check, if a manager pinned it. Its sample file is stored under that id.
    pin_id: SkipJsonSchema[int | None] = None
    answer_id: SkipJsonSchema[int | None] = None  # The saved answer that it is about.
    seed: SkipJsonSchema[int] = 0  # It chooses the rows, so that a retry asks about the same ones.
    is_retried: SkipJsonSchema[bool] = False

    @property
    def identity(self) -> str:
        """Returns a key that is equal for duplicate checks, so that they do not count twice."""
        if self.column:
            return f"column {self.column.casefold()}"
        tried = {"messages", "facts", "document", "presses"}
        tried |= {"delivers", "output", "cron", "every", "at", "time_zone"}
        return self.model_dump_json(include={"expected"} if self.kind in NEVER_PLAYED else tried)

    @property
    def timing(self) -> Timing | None:
        try:
            return Timing(cron=self.cron, every=self.every, at=self.at, time_zone=self.time_zone)
        except ValidationError:
            return None

    @property
    def is_playable(self) -> bool:
        """Tells whether the check has all the fields that its kind needs."""
        messages = self.messages
        if (
            not self.expected.strip()
            or not all(map(str.strip, messages))
            or len(messages) > MOST_MESSAGES
        ):
            return False
        needs = {
            "remembers": len(messages) == 2
            and PLACEHOLDER in messages[0]
            and PLACEHOLDER not in messages[1],
            "interface": 1 <= len(self.presses) <= MOST_PRESSES,
            "schedule": self.timing is not None,
            "file": bool(messages) and self.delivers in ("file", *FILE_TYPES),
            **dict.fromkeys(NEVER_PLAYED, True),
        }
        return needs.get(self.kind, bool(messages or self.column))
