"""The figure check of one turn: collects its sources, and checks what the model writes."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial

import orjson
from sqlalchemy import Connection

from core.agents import versions
from core.language import tr
from core.memory.history import MadeCall
from core.memory.space import Space
from core.messages.cards import Table
from core.model.types import ToolCall
from core.runs.context import RunContext
from core.runs.figures.check import Check, Conversation
from core.runs.figures.echo import Echoes, decoded, strings_in
from core.runs.figures.sources import Source, Sources, only_figures, shared_source
from core.runs.figures.stream import StreamGate
from core.runs.handles import SpaceHandle
from core.runs.state import KnownAddresses, RunState, Shown
from core.runs.transcript import READ_RESULT

# The arguments that the person sees, now or later. Some also become sources in later turns.
SHOWN_ARGUMENTS = {
    "remind": ("text",),
    "remember": ("fact",),
    "decline": ("fact",),
    "save_record": ("values",),
    "offer_times": ("values",),
    "draft_staff_request": ("text",),
    "propose_lesson": ("lesson",),
    "lack_answer": ("question",),
    "offer_choices": ("options",),
}
# Their results only repeat the model's own work.
_FLOW_TOOLS = ("start_run", "complete_step", "make_document", "make_table")
_QUERY_NOTICE = re.compile(r"\n\[Only the first .*\]\Z")
# An earlier answer as `retrieval` quotes it. It ends at the next quote or excerpt.
_RECALLED_ANSWER = re.compile(
    r"^(\d{4}-\d\d-\d\d), you said: "
    r"(.{0,410}?(?=^\d{4}-\d\d-\d\d, \w+ said: |^\[[^\n:]+\.\w+[^\n]*\]$|\Z)|.{410})",
    re.MULTILINE | re.DOTALL,
)
# An excerpt of a result is no source, because it may repeat what the model put into the call.
_RECALLED_RESULT = re.compile(r"^\d{4}-\d\d-\d\d, tool said: .*", re.MULTILINE)
_MOST_ATTEMPTS = 2
_RECENT_MESSAGES = 4
_MOST_CHARACTERS = 1_000_000  # No more than this is read from the sources of one turn.
_LONGEST_SHARED = 50_000
_LONGEST_KEPT = 400_000  # The most characters of sources that are kept across a pause.
_STREAMED_CALCULATIONS = 20  # A stream is checked on the event loop, so it gets little time.


def cannot_confirm() -> str:
    """Returns what the agent says instead of an answer whose figures did not pass."""
    return tr("Sorry, I cannot confirm that amount or contact, so I would rather not give it.")


def correction(failed: Sequence[str]) -> str:
    """Returns the text that tells the model which figures did not pass."""
    return (
        f"They did not see that, because no source has: {'; '.join(failed)}. Write it again with"
        " only amounts and contacts from your instructions, files or tools, and show each step of"
        " a calculation. If you lack the figure, say so, and give none."
    )


class FigureGuard:
    """Checks the model's words against everything true that it was shown in this turn."""

    def __init__(
        self,
        context: RunContext,
        state: RunState,
        shown: Shown,
        addresses: KnownAddresses,
        space: SpaceHandle,
    ) -> None:
        self._context = context
        self._state = state
        self._shown = shown
        self._added = addresses.sources
        self._added_read = 0
        self._space = space
        self._sources = Sources()
        self._conversation = Conversation()
        self._echoes: Echoes | None = None
        self._read: set[str] = set()
        self._characters_left = _MOST_CHARACTERS
        self._checked_since = 0.0
        self._rejected_calls: set[int] = set()  # The numbers of the model calls that failed.
        self.stream = StreamGate(partial(self._check, most_calculations=_STREAMED_CALCULATIONS))

    @property
    def is_out_of_attempts(self) -> bool:
        return len(self._rejected_calls) >= _MOST_ATTEMPTS

    async def read_sources(self) -> None:
        """Reads the sources that are new. Call it before each model call."""
        if self._echoes is None:
            self._checked_since = await self._space.call(_checked_since, self._context)
            await asyncio.to_thread(self._read_context)
        if self._added_read < len(self._added):
            await asyncio.to_thread(self._read_shown)

    async def unconfirmed(self, text: str) -> list[str]:
        """Returns the figures of a text that do not pass."""
        await self.read_sources()
        return (await asyncio.to_thread(self._check, text)).failed_texts

    async def reject(self, text: str) -> str:
        """Counts a text that fails, and returns what to tell the model. Otherwise returns ""."""
        if not (failed := await self.unconfirmed(text)):
            return ""
        if not self._state.progress:  # A flow counts its own attempts.
            self._rejected_calls.add(self._state.usage.calls)
        return correction(failed)

    async def before_call(self, call: ToolCall) -> str:
        """Checks the arguments that the person would see, and returns what `reject` does."""
        await self.read_sources()
        if call.name not in SHOWN_ARGUMENTS:
            return ""
        arguments = orjson.loads(call.valid_arguments)
        texts = [_as_text(arguments.get(name)) for name in SHOWN_ARGUMENTS[call.name]]
        return await self.reject("\n\n".join(texts))

    async def after_call(self, call: ToolCall, result: str) -> None:
        """Takes a built-in tool's result as a source, apart from what the model put into it."""
        if any(call.name == f"ask_{each.name}" for each in self._context.definition.helpers):
            return  # The helper's own calls have been taken, and its words are a model's.
        if call.name == "query":
            if not result.startswith("Error:"):
                # The model can name the columns as it likes, so only the rows count.
                rows = _QUERY_NOTICE.sub("", result).partition("\n")[2]
                await asyncio.to_thread(self._read_rows, _sql_of(call), rows)
            return
        table = self._state.progress.table if self._state.progress else None
        is_made = call.name == "make_table" and not result.startswith("Error:")
        if is_made and table and (sql := _sql_of(call)):
            await self.after_query(sql, table)
        if call.name not in (*_FLOW_TOOLS, *SHOWN_ARGUMENTS, READ_RESULT):
            await asyncio.to_thread(self._read_result, call, result)

    async def after_external_call(self, made: MadeCall) -> None:
        """Takes an external result as a source, apart from what the model put into the call."""
        await self.read_sources()
        await asyncio.to_thread(lambda: self._keep(self._without_echoes(made)))

    def _without_echoes(self, made: MadeCall) -> str:
        assert self._echoes
        return self._echoes.without(decoded(made.arguments), made.result[: self._characters_left])

    async def after_query(self, sql: str, result: Table) -> None:
        """Takes as a source a query's result that goes straight into a table or a document."""
        cells = dict.fromkeys(cell for row in result.rows for cell in row)
        await asyncio.to_thread(self._read_rows, sql, " |\n".join(cells))

    def _read_rows(self, sql: str, rows: str) -> None:
        assert self._echoes
        self._keep(self._echoes.true_part(sql, rows[: self._characters_left]))

    def _check(self, text: str, **limits: int) -> Check:
        return Check(text, self._sources, self._conversation, **limits)

    def _read_context(self) -> None:
        context = self._context
        asked = [context.message]
        answered: list[str] = []
        for role, text in reversed(list(self._earlier_messages())):
            (asked if role == "user" else answered).append(text)
        if context.resumes:
            asked.insert(1, context.resumes.request)
        recent = _RECENT_MESSAGES // 2
        self._conversation = Conversation(asked[: recent + 1], answered[:recent])
        self._add("\n".join(strings_in(context.definition.fields())), read=_shared)
        about = [context.person.about, context.input.preamble, context.input.event_json]
        reminders = [each.plan.text for each in context.reminders]
        for text in asked:
            # As a row, "2 fillings?" would match itself better than the row that has the price.
            self._add(text, read=partial(Source, has_rows=False))
        for text in (*context.lessons, *map(only_figures, answered), *about, *reminders):
            self._add(text)
        for text in context.resumes.figure_sources if context.resumes else ():
            self._keep(text)
        self._read_shown()
        found = self._with_answers_reduced(self._shown.found)
        for passage in self._added:  # These have just been read, and reading is slow.
            found = found.replace(f"{passage}\n", "").removesuffix(passage)
        self._keep(found)
        self._echoes = Echoes(self._sources, self._conversation)
        for made in context.shown_calls:
            self._add(self._without_echoes(made))

    def _earlier_messages(self) -> Iterator[tuple[str, str]]:
        if (sent := self._context.input.earlier) is not None:
            # An API client sends its own history, so all of it is the person's word.
            yield from ((each.role, each.text) for each in sent)
            return
        for each in self._context.said:
            if each.role == "user" or each.created_at >= self._checked_since:
                yield each.role, each.text

    def _with_answers_reduced(self, found: str) -> str:
        """Reduces each earlier answer in search results to the figures that passed the check."""
        day = f"{datetime.fromtimestamp(self._checked_since, self._context.zone):%Y-%m-%d}"
        return _RECALLED_ANSWER.sub(
            lambda quote: f"{only_figures(quote[2])}\n" if quote[1] > day else "",
            _RECALLED_RESULT.sub("", found),
        )

    def _read_shown(self) -> None:
        for text in self._added[self._added_read :]:
            self._keep(text, read=_shared)
        self._added_read = len(self._added)
        for note in self._shown.notes:
            self._add(note.text)

    def _read_result(self, call: ToolCall, result: str) -> None:
        assert self._echoes
        self._read_shown()
        arguments = decoded(call.arguments)
        if call.name == "search":
            result = self._with_answers_reduced(result)
        expression = arguments.removeprefix("expression: ")
        if call.name != "calculate" or self._echoes.is_grounded(expression):
            self._keep(self._echoes.without(arguments, result[: self._characters_left]))

    def _keep(self, text: str, *, read: Callable[[str], Source] = Source) -> None:
        """Adds a source that a resumed run could not load again."""
        kept = self._state.figure_sources
        is_new = self._add(text, read=read)
        if is_new and sum(map(len, kept)) + len(text) <= _LONGEST_KEPT:
            kept.append(text)

    def _add(self, text: str, *, read: Callable[[str], Source] = Source) -> bool:
        """Adds a source. Returns whether it is new."""
        if text in self._read:
            return False
        self._read.add(text)
        text = text[: self._characters_left]
        self._characters_left -= len(text)
        self._sources.add(read(text))
        return bool(text)


def _shared(text: str) -> Source:
    return shared_source(text) if len(text) <= _LONGEST_SHARED else Source(text)


def _as_text(argument: object) -> str:
    """Returns an argument as the person would read it. A record has a line for each field."""
    if not isinstance(argument, list):
        return str(argument or "")
    return "\n".join(
        f"{each.get('field')}: {each.get('value')}" if isinstance(each, dict) else str(each)
        for each in argument
    )


def _sql_of(call: ToolCall) -> str:
    return str(orjson.loads(call.valid_arguments).get("sql") or "")


def _checked_since(db: Connection, space: Space, context: RunContext) -> float:
    return versions.checks_figures_since(db, context.agent.id, context.version)
