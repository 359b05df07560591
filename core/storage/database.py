"""Runs store operations: plain functions over a connection, each all or nothing.

On SQLite the operations that are waiting run together on one thread, under one commit. That
costs a turn about half of what awaiting each statement does.
"""

import asyncio
import contextlib
import contextvars
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import orjson
from sqlalchemy import URL, Connection, Engine, Table, bindparam, create_engine, event, func, select
from sqlalchemy.dialects.postgresql import Insert, insert

from core.storage.scrubbing import Scrubber

P = ParamSpec("P")
T = TypeVar("T")

BUSY_TIMEOUT_S = 30
_MOST_IN_A_BATCH = 256
_LOCK = select(func.pg_advisory_xact_lock(func.hashtextextended(bindparam("name"), 0)))
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",  # What is erased must leave the file too.
    "temp_store=MEMORY",
)


def after_commit(db: Connection, callback: Callable[[], object]) -> None:
    """Calls back on the event loop once this operation is on disk, and never if it is undone."""
    db.info["operation"].callbacks.append(callback)


def scrub_after_commit(db: Connection) -> None:
    """Has the traces of this operation's deleted rows taken off the disk."""
    db.info["operation"].scrub = True


def insert_new(table: Table) -> Insert:
    """An insert that skips a row which is already there."""
    return insert(table).on_conflict_do_nothing()


def insert_or_update(table: Table, key: Sequence[str], **changes: Any) -> Insert:
    """Each change is a function of the stored column and the new one."""
    new = insert(table)
    changed = {name: how(table.c[name], new.excluded[name]) for name, how in changes.items()}
    return new.on_conflict_do_update(index_elements=list(key), set_=changed)


def lock(db: Connection, name: str) -> None:
    """Until it commits, no other operation gets past the same name. SQLite runs one at a time."""
    if db.dialect.name == "postgresql" and name not in (held := db.info["operation"].locks):
        db.execute(_LOCK, {"name": name})
        held.add(name)


def open_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None},
        hide_parameters=True,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _driver_of(db: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, db.connection.driver_connection)


@contextlib.contextmanager
def write_transaction(db: Connection) -> Iterator[sqlite3.Connection]:
    """Takes the write lock first: asking for it midway fails at once if another process wrote."""
    driver = _driver_of(db)
    with db.begin():
        driver.execute("BEGIN IMMEDIATE")
        yield driver


@dataclass(slots=True)
class _Operation:
    call: Callable[[Connection], Any]
    future: asyncio.Future[Any]
    callbacks: list[Callable[[], object]] = field(default_factory=list)
    scrub: bool = False
    locks: set[str] = field(default_factory=set)
    result: Any = None
    error: Exception | None = None


class Database:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._loop = asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[_Operation | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="database", daemon=True)
        self._thread.start()

    async def run(
        self, operation: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        future: asyncio.Future[T] = self._loop.create_future()
        run = contextvars.copy_context().run
        self._waiting.put(_Operation(lambda db: run(operation, db, *args, **kwargs), future))
        return await future

    async def close(self) -> None:
        self._waiting.put(None)
        await asyncio.to_thread(self._thread.join)
        self._engine.dispose()

    def _serve(self) -> None:
        with self._engine.connect() as db:
            scrubber = Scrubber(_driver_of(db))
            is_closing = False
            while not is_closing:
                taken = self._take(scrubber.seconds_to_wait())
                batch = [each for each in taken if each is not None]
                is_closing = len(batch) < len(taken)
                _commit_together(db, batch)
                scrubber.is_wanted |= any(operation.scrub for operation in batch)
                if scrubber.is_wanted and (is_closing or not scrubber.seconds_to_wait()):
                    scrubber.scrub()
                self._loop.call_soon_threadsafe(_settle, batch)

    def _take(self, timeout: float | None) -> list[_Operation | None]:
        taken = []
        with contextlib.suppress(queue.Empty):
            taken.append(self._waiting.get(timeout=timeout))
            while len(taken) < _MOST_IN_A_BATCH:
                taken.append(self._waiting.get_nowait())
        return taken


def _commit_together(db: Connection, batch: list[_Operation]) -> None:
    try:
        with write_transaction(db) as driver:
            for operation in batch:
                db.info["operation"] = operation
                driver.execute("SAVEPOINT operation")
                try:
                    operation.result = operation.call(db)
                except Exception as error:
                    operation.error = error
                    driver.execute("ROLLBACK TO operation")
                driver.execute("RELEASE operation")
    except Exception as error:
        for operation in batch:
            operation.error = operation.error or error


def _settle(batch: list[_Operation]) -> None:
    for operation in batch:
        if operation.error is None:
            for callback in operation.callbacks:
                callback()
        if operation.future.cancelled():
            continue
        if operation.error is None:
            operation.future.set_result(operation.result)
        else:
            operation.future.set_exception(operation.error)
