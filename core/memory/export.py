"""Exports a person's data. The export is split into parts, each zipped only when it is sent."""

import asyncio
import io
import zipfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal

import orjson
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Table, func, select

from core.memory import space as spaces
from core.messages.cards import Upload
from core.people.destinations import shown_destination
from core.people.person import Person, by_account
from core.storage import tables
from core.storage.database import Database
from core.storage.file_bytes import content_of
from core.storage.tables import files, messages

PART_BYTES = 20 * 2**20
_ROW_BYTES = 150  # The approximate size of a row without its text.
_PAGE = 100
_JOURNAL = ("tool", "destination", "shown", "result")
_TO_STAFF = (
    "collection",
    "name",
    "fields",
    "confirmed_fields",
    "status",
    "service",
    "resource",
    "starts_at",
    "ends_at",
)
_IN_SPACE = {
    "notes": (tables.notes, ("text",)),
    "messages": (messages, ("conversation_id", "role", "text", "forgotten")),
    "files": (files, ("id", "path", "size")),
    "records": (tables.records, ("collection", "fields")),
    "runs": (tables.runs, ("version", "path", "attempts", "outcome", "pause")),
    "reminders": (tables.schedules, ("text", "timing")),
    "marks": (tables.marks, ("kind", "name")),
    "to_staff": (tables.staff_records, _TO_STAFF),
    "consents": (tables.consents, ("destination", "identity")),
    "stopped_announcements": (tables.opt_outs, ("id",)),
    "outside_actions": (tables.journal, _JOURNAL),
}
_IN_ROOMS = {
    messages: ("role", "text"),
    tables.notes: ("text",),
    files: ("path", "size"),
    tables.records: ("collection", "fields"),
    tables.schedules: ("text", "timing"),
    tables.consents: ("destination", "identity"),
    tables.journal: _JOURNAL,
}

_Kind = Literal["messages", "files"]


class _Part(BaseModel):
    """One file of an export. The first also holds all that is neither a message nor a file."""

    number: int
    ids: dict[_Kind, tuple[int, int]] = {}  # The first and the last id of each kind.

    def holds(self, kind: _Kind) -> ColumnElement[bool]:
        return tables.metadata.tables[kind].c.id.between(*self.ids.get(kind, (0, 0)))


@dataclass(frozen=True, slots=True)
class _Rows:
    """A list of rows in the export, which is read one page at a time."""

    table: Table
    chosen: ColumnElement[bool]
    shown: tuple[str, ...]

    def page(self, after: int, db: Connection) -> dict[int, dict[str, object]]:
        row = self.table.c
        query = select(row.id.label("key"), row.created_at, *row[self.shown])
        query = query.where(self.chosen, row.id > after).order_by(row.id).limit(_PAGE)
        rows = {
            key: {"at": datetime.fromtimestamp(at, UTC), **dict(zip(self.shown, rest, strict=True))}
            for key, at, *rest in db.execute(query)
        }
        for each in rows.values() if "destination" in self.shown else ():
            each["destination"] = shown_destination(each["destination"])
        return rows


def plan(db: Connection, person: Person) -> list[Upload]:
    """Splits the export into parts, each an upload with no content and a recipe for `make`."""
    parts = [_Part(number=1)]
    bytes_left = PART_BYTES
    for kind, row_id, size in _sizes(db, person):
        if size > bytes_left and parts[-1].ids:
            parts.append(_Part(number=len(parts) + 1))
            bytes_left = PART_BYTES
        first, _ = parts[-1].ids.get(kind, (row_id, row_id))
        parts[-1].ids[kind] = (first, row_id)
        bytes_left -= size
    name = "my-data-{}.zip" if len(parts) > 1 else "my-data.zip"
    return [Upload(name.format(each.number), b"", recipe=each.model_dump_json()) for each in parts]


def _sizes(db: Connection, person: Person) -> Iterator[tuple[_Kind, int, int]]:
    measured: list[tuple[_Kind, Table, ColumnElement[int]]] = [
        ("messages", messages, func.length(messages.c.text)),
        ("files", files, files.c.size),
    ]
    for kind, table, size in measured:
        query = select(table.c.id, size).where(_theirs(db, table, person)).order_by(table.c.id)
        # Rows are read in batches, because on PostgreSQL all turns share this thread.
        for row_id, count in db.execute(query.execution_options(yield_per=1000)):
            yield kind, row_id, count + _ROW_BYTES


def _theirs(db: Connection, table: Table, person: Person) -> ColumnElement[bool]:
    own = [space.id for _, space in spaces.all_own(db, person)]
    return table.c.space_id.in_(own) | (table.c.author_id == person.id)


async def make(database: Database, account: str, recipe: str) -> bytes | None:
    """Zips one part from the person's current data. Returns None if the person was erased."""
    part = _Part.model_validate_json(recipe)
    messenger, _, external_id = account.partition(":")
    person = await database.read(lambda db: by_account(db, messenger, external_id))
    if person is None:
        return None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if part.number == 1 or "messages" in part.ids:
            outline = await database.read(partial(_outline, person, part))
            name = "data.json" if part.number == 1 else f"messages-{part.number}.json"
            with archive.open(name, "w") as entry:
                async for chunk in _as_json(database, outline):
                    await asyncio.to_thread(entry.write, chunk)
        for file_id, path in await database.read(partial(_paths, person, part)):
            if (content := await database.read(partial(content_of, file_id=file_id))) is not None:
                await asyncio.to_thread(archive.writestr, path, content)
    return packed.getvalue()


def _outline(person: Person, part: _Part, db: Connection) -> dict[str, object]:
    """Returns the structure of a part's JSON file. Parts after the first hold only messages."""

    def rows(table: Table, key: str, value: int, shown: tuple[str, ...]) -> _Rows:
        chosen = _belongs(table, key, value)
        return _Rows(table, chosen & part.holds("messages") if table is messages else chosen, shown)

    def in_space(space_id: int) -> dict[str, _Rows]:
        return {
            name: rows(table, "space_id", space_id, shown)
            for name, (table, shown) in _IN_SPACE.items()
            if is_first or table is messages
        }

    is_first = part.number == 1
    sections = {
        "spaces": [{"agent": slug, **in_space(s.id)} for slug, s in spaces.all_own(db, person)],
        "in_rooms": {
            str(table.name): rows(table, "author_id", person.id, shown)
            for table, shown in _IN_ROOMS.items()
            if is_first or table is messages
        },
    }
    if not is_first:
        return {**sections}
    profile = rows(tables.people, "id", person.id, ("name", "language", "time_zone", "about"))
    account = ("messenger", "external_id", "name", "handle", "email")
    return {
        "profile": profile.page(0, db).get(person.id),
        "accounts": rows(tables.accounts, "person_id", person.id, account),
        "known_to_tools_as": rows(tables.callers, "person_id", person.id, ("reference",)),
        "requests": rows(tables.builder_messages, "author_id", person.id, ("text",)),
        "lessons": rows(tables.lessons, "author_id", person.id, ("text", "origin")),
        "saved_answers": rows(
            tables.saved_answers, "author_id", person.id, ("text", "answer", "origin")
        ),
        **sections,
    }


def _belongs(table: Table, key: str, value: int) -> ColumnElement[bool]:
    return table.c[key] == value


def _paths(person: Person, part: _Part, db: Connection) -> list[tuple[int, str]]:
    folders = {space.id: slug for slug, space in spaces.all_own(db, person)}
    query = select(*files.c["id", "space_id", "path"]).order_by(files.c.id)
    return [
        (file_id, f"{folders.get(space_id, 'rooms')}/{file_id}-{path.rpartition('/')[2]}")
        for file_id, space_id, path in db.execute(
            query.where(_theirs(db, files, person), part.holds("files"))
        )
    ]


async def _as_json(database: Database, value: object) -> AsyncIterator[bytes]:
    """Yields a value as JSON in chunks, with one row on each line."""
    if isinstance(value, _Rows):
        yield b"["
        after = 0
        while page := await database.read(partial(value.page, after)):
            yield (b",\n" if after else b"\n") + b",\n".join(map(orjson.dumps, page.values()))
            after = max(page)
        yield b"]"
    elif isinstance(value, dict):
        yield b"{"
        for number, (name, inner) in enumerate(value.items()):
            yield (b",\n" if number else b"\n") + orjson.dumps(name) + b": "
            async for chunk in _as_json(database, inner):
                yield chunk
        yield b"\n}"
    elif isinstance(value, list):
        yield b"["
        for number, inner in enumerate(value):
            yield b", " if number else b""
            async for chunk in _as_json(database, inner):
                yield chunk
        yield b"]"
    else:
        yield orjson.dumps(value)
