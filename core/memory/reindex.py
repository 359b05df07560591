"""Indexes again, in the background, the rows that an upgrade has marked as stale.

Each table's mark is the id of its newest stale row. Batches go down from it, so recent text is
searchable first, and a restart continues where the last process stopped.
"""

import asyncio
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    bindparam,
    delete,
    insert,
    select,
    update,
)

from core.documents import problems
from core.documents.media_types import is_spreadsheet
from core.language import tr
from core.memory import history, passages, storing
from core.memory.reader import DocumentReader, ParsedFile
from core.memory.search.corpus import AnyRow
from core.memory.search.terms import terms_of
from core.memory.space import Space, revise
from core.people.time_zones import zone_of
from core.storage import installation, tables
from core.storage.database import Database
from core.storage.file_bytes import content_of

_ROWS_IN_A_BATCH = 200
_PAUSE_S = 5

_MARKS: dict[Table, installation.Fact] = {
    tables.passages: "stale_passages",
    tables.notes: "stale_notes",
    tables.messages: "stale_messages",
    tables.files: "stale_files",
}
_TEXTS: dict[Table, Select[*tuple[Any, ...]]] = {
    tables.passages: select(
        *tables.passages.c["id", "text", "location"], tables.files.c.path
    ).join_from(tables.passages, tables.files),
    tables.notes: select(*tables.notes.c["id", "text"]),
    tables.messages: select(
        *tables.messages.c["id", "text", "role", "created_at"],
        *tables.people.c["name", "time_zone"],
    )
    .join_from(tables.messages, tables.spaces)
    .join(tables.people, tables.people.c.id == tables.spaces.c.person_id)
    .where(~tables.messages.c.forgotten),
}


def marks(db: Connection) -> dict[Table, int]:
    """Returns the mark of each table that still has stale rows."""
    stored = select(tables.installation).where(tables.installation.c.name.in_(_MARKS.values()))
    values = {row.name: row.value for row in db.execute(stored)}
    return {table: int(values[name]) for table, name in _MARKS.items() if name in values}


async def catch_up(database: Database, reader: DocumentReader) -> None:
    for table, mark in (await database.run(marks)).items():
        while mark:
            if table is tables.files:
                mark = await _add_tables(database, reader, mark)
            else:
                mark = await _renew_terms(database, table, mark)
            await database.run(_set_mark, table, mark)


async def catch_up_space(database: Database, space: Space) -> None:
    """Does one space at once. Forgetting finds text by its terms, so it cannot wait."""
    for table, mark in (await database.run(marks)).items():
        if table in (tables.notes, tables.messages):
            while mark:
                mark = await _renew_terms(database, table, mark, table.c.space_id == space.id)
            await database.run(revise, space.id)


def _set_mark(db: Connection, table: Table, mark: int) -> None:
    if mark:
        installation.put(db, _MARKS[table], str(mark))
    else:
        db.execute(delete(tables.installation).where(tables.installation.c.name == _MARKS[table]))


async def _renew_terms(
    database: Database, table: Table, mark: int, *chosen: ColumnElement[bool]
) -> int:
    """Does one batch, and returns the next mark, which is 0 after the last."""
    stale = _TEXTS[table].where(table.c.id <= mark, *chosen).order_by(table.c.id.desc())
    rows = await database.read(lambda db: db.execute(stale.limit(_ROWS_IN_A_BATCH)).all())
    if not rows:
        return 0
    renewed = await asyncio.to_thread(
        lambda: [{"row": row.id, "terms": _terms(table, row)} for row in rows]
    )
    save = update(table).where(table.c.id == bindparam("row"))
    if table is tables.messages:  # One may have been forgotten meanwhile.
        save = save.where(~table.c.forgotten)
    await database.run(lambda db: db.execute(save, renewed))
    return int(rows[-1].id) - 1


def _terms(table: Table, row: AnyRow) -> bytes:
    if table is tables.passages:
        return passages.terms_in(row.path, row.location, row.text)
    if table is tables.notes:
        return terms_of(row.text)
    written = datetime.fromtimestamp(row.created_at, zone_of(row.time_zone))
    return history.terms_in(row.role, row.text, written, row.name)


async def _add_tables(database: Database, reader: DocumentReader, mark: int) -> int:
    """Reads the spreadsheets among one batch of files, and returns the next mark."""
    files = tables.files.c
    stale = select(files.id, files.path).where(files.id <= mark).order_by(files.id.desc())
    rows = await database.read(lambda db: db.execute(stale.limit(_ROWS_IN_A_BATCH)).all())
    for file_id, path in (row for row in rows if is_spreadsheet(row.path)):
        if content := await database.read(partial(content_of, file_id=file_id)):
            parsed = await reader.read(path, content)
            if tr(problems.UNAVAILABLE) in parsed.problems:
                await asyncio.sleep(_PAUSE_S)
                return int(file_id)
            await database.run(_save_tables, file_id, parsed)
    return int(rows[-1].id) - 1 if rows else 0


def _save_tables(db: Connection, file_id: int, parsed: ParsedFile) -> None:
    typed, is_this = parsed.tables, tables.files.c.id == file_id
    known = db.scalar(select(tables.files.c.problems).where(is_this))
    if known is None:  # The file has been deleted meanwhile.
        return
    if parsed.problems and not known and not typed:
        db.execute(update(tables.files).where(is_this).values(problems=parsed.problems))
    db.execute(delete(tables.data_tables).where(tables.data_tables.c.file_id == file_id))
    if typed:
        db.execute(insert(tables.data_tables), [storing.table_row(file_id, each) for each in typed])
