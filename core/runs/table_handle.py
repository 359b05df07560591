"""Names the tables that a run may query, describes them for the prompt, and runs its queries."""

import asyncio
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from pathlib import PurePosixPath
from typing import TypeVar

from sqlalchemy import Connection

from core.agents.definition.page import Collection
from core.documents.limits import MAX_WRITTEN_CHARACTERS
from core.errors import Refusal
from core.memory import data_tables, records
from core.memory.data_tables import StoredTable
from core.messages.cards import Table
from core.query.engine import QueryResult
from core.query.table import Column, TypedTable, pack
from core.runs.context import RunContext
from core.runs.effects import PendingEffects
from core.runs.handles import FileHandle
from core.runs.record_changes import RecordChanged
from core.runs.runtime import Runtime
from core.runs.state import RunState
from core.staff import table as staff_table

TableT = TypeVar("TableT", bound=StoredTable | Collection)

MOST_ROWS_DELIVERED = 10_000

_TOO_LARGE = f"That is too large to send. Select less, and at most {MOST_ROWS_DELIVERED} rows."
_SCHEMA_CHARACTERS = 6000  # For the agent's tables, and again for the person's.
_LONGEST_SQL = 10_000
_FIELD_TYPES = {"number": "DECIMAL(38,6)", "date": "DATE"}
_QUERY_BLOCK = re.compile(r"^```query[ \t]*\n(.*?)^```[ \t]*$", re.MULTILINE | re.DOTALL)
_MOST_BLOCKS = 20
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


class TableHandle:
    """Queries the version's spreadsheets, the space's own, and the space's records."""

    def __init__(
        self,
        runtime: Runtime,
        context: RunContext,
        state: RunState,
        files: FileHandle,
        effects: PendingEffects,
    ) -> None:
        self._effects = effects
        self._state = state
        self._files = files
        self._runtime = runtime
        self._context = context

    @property
    def exist(self) -> bool:
        context = self._context
        return bool(context.knowledge.tables or context.own_tables or self._collections)

    @cached_property
    def _collections(self) -> list[Collection]:
        """Returns the collections that are tables. One for the staff is a table only for them."""
        definition, view = self._context.definition, self._context.input.staff_view
        own = [each for each in definition.collections if not each.for_staff]
        return own + [each for each in definition.staff_collections if view and view.covers(each)]

    def of_agent(self) -> list[str]:
        """Describes the tables whose names and columns are the same for every visitor."""
        shared = len(self._collections) + len(self._context.knowledge.tables)
        return described(list(self._by_name.items())[:shared])

    def of_person(self) -> list[str]:
        own = len(self._context.own_tables)
        return described(list(self._by_name.items())[-own:]) if own else []

    async def query(self, sql: str, most_rows: int) -> QueryResult:
        if len(sql) > _LONGEST_SQL:
            raise Refusal(f"A query can be at most {_LONGEST_SQL} characters.")
        database = self._runtime.database
        named = self._named_in(sql)
        stored = {name: each for name, each in named.items() if isinstance(each, StoredTable)}
        tables = {
            name: await self._records(each)
            for name, each in named.items()
            if isinstance(each, Collection)
        }
        key = [(name, each.id) for name, each in stored.items()], dict(tables)

        def load(db: Connection) -> dict[str, TypedTable]:
            loaded = {name: data_tables.with_rows(db, each) for name, each in stored.items()}
            return tables | {name: each for name, each in loaded.items() if each}

        try:
            return await self._runtime.query_engine.run(
                sql, most_rows, self._context.writer_id, key, lambda: database.read(load)
            )
        except Refusal as refusal:
            if not str(refusal).startswith("Catalog Error: Table with name"):
                raise
            names = ", ".join(self._by_name)[:_SCHEMA_CHARACTERS]
            raise Refusal(f"There is no such table. The tables are: {names}.") from None

    async def whole_result(self, sql: str) -> Table:
        """Returns a result for the person. It is refused if it would be incomplete."""
        for table in self._named_in(sql).values():
            if isinstance(table, StoredTable):
                await self._files.require_sendable(table.file)
        result = await self.query(sql, MOST_ROWS_DELIVERED)
        if result.is_cut:
            raise Refusal(_TOO_LARGE)
        return Table(tuple(result.columns), tuple(map(tuple, result.rows)))

    async def with_results(self, markdown: str) -> tuple[str, dict[str, Table]]:
        """Replaces each `query` block in a document by a table. Also returns the results by SQL."""
        results: dict[str, Table] = {}
        pieces = _QUERY_BLOCK.split(markdown) if self.exist else [markdown]
        if len(pieces) > 2 * _MOST_BLOCKS + 1:
            raise Refusal(f"A document can have at most {_MOST_BLOCKS} queries.")
        for index in range(1, len(pieces), 2):
            table = results[pieces[index]] = await self.whole_result(pieces[index])
            pieces[index] = await asyncio.to_thread(_as_markdown, table)
            if sum(map(len, pieces)) > MAX_WRITTEN_CHARACTERS:
                raise Refusal(_TOO_LARGE)
        return "".join(pieces), results

    def _named_in(self, sql: str) -> dict[str, StoredTable | Collection]:
        """Returns the tables that a query may mean. The engine is given no others."""
        text = sql.casefold()
        return {
            name: table
            for name, table in self._by_name.items()
            if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
        }

    @cached_property
    def _by_name(self) -> dict[str, StoredTable | Collection]:
        context = self._context
        return by_name([*self._collections, *context.knowledge.tables, *context.own_tables])

    async def _records(self, collection: Collection) -> TypedTable:
        if not collection.for_staff:
            return await self._runtime.database.run(self._own_records, collection)
        self._state.has_read_others = True
        view, zone = self._context.input.staff_view, self._context.definition.zone
        assert view
        rows = await self._runtime.database.read(
            lambda db: staff_table.rows(db, collection, view.condition, zone)
        )
        columns = _columns_of(collection)
        cells = [map(itemgetter(number), rows) for number in range(len(columns))]
        return TypedTable("", columns, len(rows), await asyncio.to_thread(pack, cells))

    def _own_records(self, db: Connection, collection: Collection) -> TypedTable:
        context = self._context
        held = records.newest(db, context.space, collection, records.MOST_IN_A_COLLECTION)[::-1]
        for change in self._effects.of(RecordChanged):
            if change.collection == collection:
                held = change.applied_to(held)
        cells = [[each.values.get(f.name, "") for each in held] for f in collection.fields]
        added = (datetime.fromtimestamp(each.added_at, context.zone) for each in held)
        cells.append([each.date().isoformat() for each in added])
        return TypedTable("", _columns_of(collection), len(held), pack(cells))


def by_name(tables: Sequence[TableT]) -> dict[str, TableT]:
    """Gives each table the name that a query uses."""
    found: dict[str, TableT] = {}
    for table in tables:
        if isinstance(table, StoredTable):
            words = f"{PurePosixPath(table.file.path).stem} {table.sheet}"
        else:
            words = table.name or "staff requests"
        name = "_".join(_PUNCTUATION.sub(" ", words).casefold().split())[:80] or "data"
        numbered = (f"{name}_{number}" for number in range(2, len(found) + 3))
        found[next(each for each in (name, *numbered) if each not in found)] = table
    return found


def _columns_of(collection: Collection) -> list[Column]:
    fields = collection.fields
    columns = [Column(each.name, _FIELD_TYPES.get(each.type, "VARCHAR")) for each in fields]
    of_staff = staff_table.own_columns(collection) if collection.for_staff else []
    return [*columns, Column("_added", "DATE"), *of_staff]


def described(tables: Sequence[tuple[str, StoredTable | Collection]]) -> list[str]:
    lines: list[str] = []
    size = 0
    for name, table in tables:
        if isinstance(table, Collection):
            about = (
                "what everyone sent to the staff; code has checked that they may read it"
                if table.for_staff
                else "their records"
            )
            columns = _columns_of(table)
        else:
            about, columns = f"{table.file.path}, {table.row_count} rows", list(table.columns)
        listed = (f'"{c.name}" {c.type}' + (f" ({c.note})" if c.note else "") for c in columns)
        line = f'"{name}" ({about}): {", ".join(listed)}'
        if (size := size + len(line)) > _SCHEMA_CHARACTERS:
            others = ", ".join(f'"{name}"' for name, _ in tables[len(lines) :])
            return [*lines, f"Use DESCRIBE for these: {others[:_SCHEMA_CHARACTERS]}"]
        lines.append(line)
    return lines


def _as_markdown(table: Table) -> str:
    """Escapes every cell, so that text from a spreadsheet never becomes markup."""

    def line(cells: Sequence[str]) -> str:
        escaped = (_PUNCTUATION.sub(r"\\\g<0>", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|" + "---|" * len(table.columns)
    return "\n".join(["", line(table.columns), rule, *map(line, table.rows), ""])
