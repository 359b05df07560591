"""Tools for the space's own memory."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from core.agents.definition.tools import EXTERNAL_KINDS
from core.errors import Refusal
from core.memory import history, notes
from core.memory.history import StoredMessage
from core.memory.notes import Forgetting, Note
from core.model.structured import schema_of
from core.model.types import Schema
from core.runs.effects import SaveTarget, ToolEffect
from core.runs.run import Run
from core.runs.tools.tool import Tool, ToolReply
from core.runs.transcript import READ_RESULT

_MOST_CHANGES = 20


def _note_by_number(run: Run, number: int) -> Note:
    if not 1 <= number <= len(run.shown.notes):
        raise Refusal(notes.NO_SUCH_NOTE)
    return run.shown.notes[number - 1]


def _check_change_limit(run: Run) -> None:
    changes = len(run.effects.of(FactForgotten))
    changes += sum(2 if each.replaces else 1 for each in run.effects.of(NoteAdded))
    if changes >= _MOST_CHANGES:
        raise Refusal("That is too many changes to memory for one message.")


@dataclass(frozen=True)
class NoteAdded(ToolEffect):
    order = 0

    fact: str
    replaces: Forgetting | None

    def save(self, target: SaveTarget) -> str:
        if self.replaces:
            notes.forget(target.db, target.space, self.replaces)
        return ""

    def after_messages(self, target: SaveTarget, messages: Sequence[StoredMessage]) -> None:
        try:
            notes.add(target.db, target.space, self.fact, source_id=messages[0].id)
        except Refusal as refusal:
            target.warn(str(refusal))


@dataclass(frozen=True)
class FactForgotten(ToolEffect):
    order = 0
    hides_messages = True  # The request to forget a fact contains the fact too.

    plan: Forgetting

    def save(self, target: SaveTarget) -> str:
        notes.forget(target.db, target.space, self.plan)
        return ""


class _AboutAFact(Tool):
    """A tool whose second sentence and second argument are about a note that exists."""

    fact: str

    @classmethod
    def schema_in(cls, run: Run) -> Schema:
        return cls.tool_schema() if run.shown.notes else cls._without_note()

    @classmethod
    @functools.cache
    def _without_note(cls) -> Schema:
        whole = cls.tool_schema()
        first_sentence = whole.description[: whole.description.index(".") + 1]
        return replace(_AboutAFact.tool_schema(), name=whole.name, description=first_sentence)


class Remember(_AboutAFact):
    """Keep one fact for this person only. replaces: number of the note it corrects."""

    needs_no_result = keeps_text = True

    replaces: int | None = None

    async def use(self, run: Run) -> ToolReply:
        _check_change_limit(run)
        fact = notes.checked(self.fact)
        plan = None
        if self.replaces:
            plan = await run.memory.plan_to_forget(_note_by_number(run, self.replaces), fact)
        return ToolReply("Kept.", NoteAdded(fact, plan))


class Forget(_AboutAFact):
    """Forget a fact from notes and past chats, when asked to. note: its number, if noted."""

    needs_no_result = True

    note: int | None = None

    @classmethod
    def is_for(cls, run: Run) -> bool:
        return bool(run.shown.notes or run.context.window or run.context.has_past)

    async def use(self, run: Run) -> ToolReply:
        _check_change_limit(run)
        what = _note_by_number(run, self.note) if self.note else notes.checked(self.fact)
        return ToolReply("Forgotten.", FactForgotten(await run.memory.plan_to_forget(what)))


class Search(Tool):
    """Search notes, earlier conversations and files by keywords."""

    query: str

    @classmethod
    def is_for(cls, run: Run) -> bool:
        context = run.context
        has_files = context.agent_files.files or context.own_files.files
        remembers_more = context.has_past or run.shown.has_more_notes
        return bool(has_files or remembers_more or context.saved_questions)

    async def use(self, run: Run) -> str:
        return await run.memory.search(self.query)


class ReadResult(Tool):
    """Show again, whole, the result of an earlier tool call."""

    number: int = Field(ge=1, le=2**53)

    @classmethod
    def tool_schema(cls) -> Schema:
        return schema_of(cls, READ_RESULT)

    @classmethod
    def is_for(cls, run: Run) -> bool:
        context = run.context
        has_external_tools = any(each.kind in EXTERNAL_KINDS for each in context.definition.tools)
        is_any_trimmed = any(each.is_result_hidden for each in context.window)
        return is_any_trimmed or (has_external_tools and context.has_past)

    async def use(self, run: Run) -> str:
        if (made := await run.space.call(history.made_call, self.number)) is None:
            raise Refusal("There is no such result. Call its tool again, if it is a look-up.")
        run.addresses.add_result(made.from_server)
        if run.figures:
            await run.figures.after_external_call(made)
        return made.text
