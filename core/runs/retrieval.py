"""Searches a run's memory and files for a question, and formats the results for the model."""

import asyncio
import itertools
import time
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from core.memory import history, notes, saved_answers
from core.memory.files import Excerpt, FileSet
from core.memory.history import StoredMessage
from core.memory.notes import Forgetting, Note
from core.memory.passages import pieces
from core.memory.search import terms
from core.memory.search.index_cache import Searches
from core.memory.search.ranking import Query
from core.runs.context import RunContext
from core.runs.file_text import cited
from core.runs.runtime import Runtime
from core.runs.state import KnownAddresses, Shown
from core.runs.transcript import READ_RESULT

_MESSAGES = 6
_NOTES = 5
_SAVED_ANSWERS = 3
_SHORT_QUESTION = 3  # A question with fewer words than this is short.
_PASSAGES = 30
# The most bytes of passages to show. Bytes follow a model's tokens better than characters do.
_AGENT_FILES_BYTES = 16_000
_OWN_FILES_BYTES = 5000
_LONG_TABLE_ROWS, _LONG_TABLE_PASSAGES = 1000, 4
_SUBJECT_MESSAGES = 4  # A follow-up's subject is looked for in this many messages before it.
_SUBJECT_CHARACTERS = 300
_EXCERPT_CHARACTERS = 400
# The most characters of messages to quote inside a store operation. Choosing excerpts is slow too.
_QUOTED_AT_ONCE = 20_000
_CUT_SHORT = "[More passages match than are shown, so this may not be all.]"


@dataclass(frozen=True, slots=True)
class _Found:
    notes: Sequence[Note]
    messages: Sequence[StoredMessage]
    saved_answers: Iterable[tuple[str, str]]
    in_agent_files: Sequence[Excerpt]
    in_own_files: Sequence[Excerpt]


class MemoryHandle:
    """Searches the run's notes, past conversations and files, and plans what to forget."""

    def __init__(
        self, runtime: Runtime, context: RunContext, shown: Shown, addresses: KnownAddresses
    ) -> None:
        self._runtime = runtime
        self._context = context
        self._shown = shown
        self._retrieval = partial(_Retrieval, runtime, context, shown, addresses)
        self._unfinished: _Retrieval | None = None

    def look_ahead(self, db: Connection, *, in_all_notes: bool, skipping: Container[int]) -> None:
        """Searches before the first model call, so that a simple question needs only one call.

        A search that needs an embedding, or is too large for the database's own thread, is left to
        `finish_look_ahead`.
        """
        retrieval = self._retrieval(
            _question_and_follow_up(self._context),
            in_all_notes=in_all_notes,
            in_agent_files=not self._context.knowledge.whole,
            skipping=skipping,
        )
        if retrieval.needs_embeddings or (found := retrieval.find_if_quick(db)) is None:
            self._unfinished = retrieval
        else:
            self._show(found)

    async def finish_look_ahead(self) -> None:
        if self._unfinished:
            self._show(await self._unfinished.find())

    def _show(self, found: str) -> None:
        self._shown.found += "\n".join(filter(None, [found, *self._shown.opened]))

    async def search(self, words: str) -> str:
        """Returns the matches for the model, or the most recent messages if nothing matches."""
        if found := await self._retrieval([words], in_all_notes=True, depth=2).find():
            return found
        context = self._context
        database = self._runtime.database
        last = await database.run(history.most_recent, context.space, 6, context.window)
        recent = await asyncio.to_thread(_quoted, context, last, Query.of(words))
        return "\n".join(["No match.", *(["Last said before:", *recent] if recent else [])])

    async def plan_to_forget(self, what: Note | str, corrected_to: str = "") -> Forgetting:
        """Finds everything from which a note, or a fact that has no note, could be recalled."""
        database = self._runtime.database
        space = self._context.space
        async with self._runtime.index_cache.permit_for(self._context.writer_id):
            if isinstance(what, Note):
                return await notes.plan_to_forget(database, space, what, corrected_to)
            return await notes.plan_to_forget_fact(database, space, what)


def _question_and_follow_up(context: RunContext) -> list[str]:
    """Returns the message, and then the message with earlier ones, which may name its subject."""
    history = context.said if context.input.earlier is None else context.input.earlier
    before = [each.text[:_SUBJECT_CHARACTERS] for each in history[-_SUBJECT_MESSAGES:]]
    question = context.input.text
    return [question, "\n".join([question, *reversed(before)])] if before else [question]


class _Retrieval:
    """The search for one question. A second wording of it adds to what the first finds."""

    def __init__(
        self,
        runtime: Runtime,
        context: RunContext,
        shown: Shown,
        addresses: KnownAddresses,
        wordings: list[str],
        *,
        in_all_notes: bool,
        in_agent_files: bool = True,
        depth: int = 1,
        skipping: Container[int] = (),
    ) -> None:
        self._runtime = runtime
        self._context = context
        self._shown = shown
        self._addresses = addresses
        self._in_all_notes = in_all_notes
        self._agent_files = context.agent_files if in_agent_files else FileSet(())
        self._depth = depth
        self._skipping = skipping
        question = Query.of(wordings[0])
        self._is_short = len(question.words) < _SHORT_QUESTION
        self._searches_knowledge = bool(self._agent_files.files or context.saved_questions)
        has_files = self._searches_knowledge or context.own_files.files
        self._wordings = wordings if has_files or self._is_short else wordings[:1]
        self._queries = [question, *map(Query.of, self._wordings[1:])]
        self._searches = [Searches(runtime.index_cache) for _ in self._queries]

    @property
    def needs_embeddings(self) -> bool:
        semantic = self._runtime.semantic
        if semantic is None or not self._wordings[0].strip():
            return False
        return semantic.covers_spaces or self._searches_knowledge

    async def find(self) -> str:
        if self._runtime.semantic and self.needs_embeddings:
            vectors = await self._runtime.semantic.of_questions(self._wordings)
            self._queries = list(map(Query.of, self._wordings, vectors))
        found = await self._runtime.database.run(self.find_if_quick)
        return await self._find_slowly() if found is None else found

    def find_if_quick(self, db: Connection) -> str | None:
        """Searches inside a store operation. Returns None if that would block others too long."""
        found = self._find(db)
        if any(each.large for each in self._searches) or not _is_quick_to_quote(found.messages):
            return None
        return self._formatted(found, _quoted(self._context, found.messages, self._queries[0]))

    async def _find_slowly(self) -> str:
        """Runs a search that is too large for `find_if_quick`, in batches and on other threads."""
        database = self._runtime.database
        async with self._runtime.index_cache.permit_for(self._context.writer_id):
            for searches in self._searches:
                await searches.rank_large(database)
            found = await database.run(self._find)
            query = self._queries[0]
            quotes = await asyncio.to_thread(_quoted, self._context, found.messages, query)
        return self._formatted(found, quotes)

    def _find(self, db: Connection) -> _Found:
        pairs = list(zip(self._searches, self._queries, strict=True))
        remembered = [self._recall(db, *pair) for pair in pairs[: 2 if self._is_short else 1]]
        found_notes, messages = next(filter(any, remembered), remembered[0])

        def passages_of(file_set: FileSet) -> list[Excerpt]:
            rankings = [file_set.search(db, finder, query, _PASSAGES) for finder, query in pairs]
            taken_in_turn = itertools.chain(*itertools.zip_longest(*rankings))
            unique = {(e.file.id, e.location, e.text): e for e in taken_in_turn if e}
            return [each for each in unique.values() if each.file.id not in self._skipping]

        answers = dict.fromkeys(each for pair in pairs for each in self._saved_answers(db, *pair))
        in_files = passages_of(self._agent_files), passages_of(self._context.own_files)
        return _Found(found_notes, messages, answers, *in_files)

    def _saved_answers(
        self, db: Connection, finder: Searches, query: Query
    ) -> list[tuple[str, str]]:
        agent_id, ids = self._context.agent.id, self._context.saved_questions
        most = _SAVED_ANSWERS * self._depth
        return saved_answers.search(db, finder, agent_id, ids, query, most) if ids else []

    def _recall(
        self, db: Connection, finder: Searches, query: Query
    ) -> tuple[Sequence[Note], Sequence[StoredMessage]]:
        space, depth = self._context.space, self._depth
        return (
            notes.search(db, finder, space, query, _NOTES * depth) if self._in_all_notes else (),
            history.recall(db, finder, space, query, _MESSAGES * depth, self._context.window),
        )

    def _formatted(self, found: _Found, quotes: list[str]) -> str:
        shown = self._shown
        in_prompt = shown.notes[: shown.notes_in_prompt]
        noted = [f"Note {shown.number_of(n)}: {n.text}" for n in found.notes if n not in in_prompt]
        of_agent = [f"[Saved answer: {question}]\n{text}" for question, text in found.saved_answers]
        tables = self._context.knowledge.tables
        long_tables = {each.file.id for each in tables if each.row_count > _LONG_TABLE_ROWS}
        of_agent += _cited_within(found.in_agent_files, _AGENT_FILES_BYTES, long_tables)
        of_person = _cited_within(found.in_own_files, _OWN_FILES_BYTES * self._depth)
        self._addresses.add_source(*of_agent)
        return "\n".join([*noted, *quotes, *of_agent, *of_person])


def _cited_within(
    excerpts: Sequence[Excerpt], most_bytes: int, long_tables: Container[int] = ()
) -> list[str]:
    """Returns the best passages that fit, and says so if there may be more.

    A long table's rows are much alike, so they could fill the room. A query finds the rest.
    """
    rows = [each for each in excerpts if each.file.id in long_tables]
    texts = [cited(each) for each in excerpts if each not in rows[_LONG_TABLE_PASSAGES:]]
    totals = itertools.accumulate(len(each.encode()) for each in texts)
    fitting = texts[: max(1, sum(total <= most_bytes for total in totals))]
    is_cut = len(fitting) < len(excerpts) or len(excerpts) >= _PASSAGES
    return [*fitting, _CUT_SHORT] if is_cut else fitting


def _is_quick_to_quote(messages: Iterable[StoredMessage]) -> bool:
    return sum(len(each.text) for each in messages) <= _QUOTED_AT_ONCE


def _quoted(context: RunContext, messages: Iterable[StoredMessage], query: Query) -> list[str]:
    def quote(message: StoredMessage) -> str:
        day = f"{datetime.fromtimestamp(message.created_at, context.zone):%Y-%m-%d}"
        gist = _gist(message.text, query)
        if message.role == "tool":  # The figure check finds its end by the end of the line.
            return f"{day}, tool said: {' '.join(gist.split())} [{READ_RESULT} {message.id}]"
        return f"{day}, {'they' if message.role == 'user' else 'you'} said: {gist}"

    return [quote(each) for each in sorted(messages, key=lambda each: each.id)]


def _gist(text: str, query: Query) -> str:
    """Returns the part of a long message that best matches the query."""
    if len(text) <= _EXCERPT_CHARACTERS:
        return text

    def match_count(piece: str) -> int:
        if len(text) > _QUOTED_AT_ONCE // 2:
            # This releases the GIL. Otherwise each step of every other turn would wait 5 ms for it.
            time.sleep(0)
        piece_terms = terms.unpack(terms.terms_of(piece))
        return sum(not word.isdisjoint(piece_terms) for word in query.words)

    return f"…{max(pieces(text, _EXCERPT_CHARACTERS), key=match_count, default='')}…"
