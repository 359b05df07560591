"""The database interface, and helpers for store operations on SQLite and PostgreSQL.

A store operation is a plain function that takes a connection. It is atomic.
"""

import contextlib
import contextvars
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar

import orjson
from sqlalchemy import Boolean, ColumnElement, Connection, Table, bindparam, select
from sqlalchemy.dialects.postgresql import Insert, insert
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from core.errors import Refusal

P = ParamSpec("P")
T = TypeVar("T")

ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
}
_MOST_AT_ONCE = 5000


@dataclass(slots=True)
class CommitHooks:
    """The state of one operation besides its SQL: callbacks, scrubbing, locks and shard choice."""

    callbacks: list[Callable[[], object]] = field(default_factory=list)
    scrub: bool = False
    locks: set[str] = field(default_factory=set)
    shard_seed: int = field(default_factory=lambda: random.getrandbits(16))


class Database(ABC):
    async def run(
        self, operation: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs a store operation atomically and returns its result.

        The operation may be rolled back and run again, so it must use `after_commit` for any effect
        outside the database.
        """
        in_context = contextvars.copy_context().run
        return await self._run(lambda db: in_context(operation, db, *args, **kwargs))

    async def run_first(self, operation: Callable[[Connection], T]) -> T:
        """Runs an operation that must not wait behind a backlog, such as renewing a lease."""
        return await self._run(operation)

    @abstractmethod
    async def _run(self, operation: Callable[[Connection], T]) -> T: ...

    @abstractmethod
    async def read(self, operation: Callable[[Connection], T]) -> T:
        """Runs a long read on a consistent snapshot, without blocking other operations."""

    @abstractmethod
    async def close(self) -> None: ...


def after_commit(db: Connection, callback: Callable[[], object]) -> None:
    """Runs the callback on the event loop after the commit, and never after a rollback."""
    db.info["hooks"].callbacks.append(callback)


@contextlib.contextmanager
def savepoint(db: Connection) -> Iterator[None]:
    """Rolls back the block's changes if it refuses. The rest of the operation is kept.

    Any other error ends the whole operation. After a full disk, the savepoint is already gone.
    """
    hooks: CommitHooks = db.info["hooks"]
    callbacks = list(hooks.callbacks)
    locks = set(hooks.locks)
    nested = db.begin_nested()
    try:
        yield
    except Refusal:
        nested.rollback()
        # Rolling back to a savepoint makes PostgreSQL release the locks that were taken after it.
        hooks.callbacks = callbacks
        hooks.locks = locks
        raise
    nested.commit()


def scrub_after_commit(db: Connection) -> None:
    """Requests that the rows this operation deletes are also erased from SQLite's files."""
    db.info["hooks"].scrub = True


def shard_of(db: Connection, count: int) -> int:
    """Picks a random shard, the same for the whole operation, because using two could deadlock."""
    return int(db.info["hooks"].shard_seed % count)


class TakeLock(FunctionElement[bool]):
    """A SQL expression that takes a named lock, as `lock` does, inside another statement.

    The statement does not see what was committed while it waited.
    """

    inherit_cache = True
    on_postgresql = "pg_advisory_xact_lock"


class TryLock(TakeLock):
    """Does the same without waiting, and is true if it got the lock."""

    inherit_cache = True
    on_postgresql = "pg_try_advisory_xact_lock"
    type = Boolean()


@compiles(TakeLock)
def _compile_lock(taking: TakeLock, compiler: SQLCompiler, **options: Any) -> str:
    if compiler.dialect.name != "postgresql":
        return "1"
    name = compiler.process(taking.clauses, **options)
    return f"{taking.on_postgresql}(hashtextextended({name}, 0))"


_LOCK = select(TakeLock(bindparam("name")))


def lock(db: Connection, name: str) -> bool:
    """Takes a named lock until the commit. SQLite needs none, as it runs one operation at a time.

    Returns whether data that was read before the lock may have changed.
    """
    if db.dialect.name != "postgresql" or name in (held := db.info["hooks"].locks):
        return False
    db.execute(_LOCK, {"name": name})
    held.add(name)
    return True


# SQLite supports PostgreSQL's ON CONFLICT syntax, so one construct works for both.
def insert_new(table: Table) -> Insert:
    """Builds an INSERT that skips a row which already exists."""
    return insert(table).on_conflict_do_nothing()


def insert_or_update(table: Table, key: Sequence[str], **changes: Any) -> Insert:
    """Builds an upsert. Each change is a function of the stored column and the new value."""
    new = insert(table)
    changed = {name: how(table.c[name], new.excluded[name]) for name, how in changes.items()}
    return new.on_conflict_do_update(index_elements=list(key), set_=changed)


def older_than(table: Table, moment: float, *chosen: ColumnElement[bool]) -> ColumnElement[bool]:
    """Builds a condition that matches one batch of the rows created before `moment`.

    Ids increase with time, so only the oldest rows are read.
    """
    first = select(table.c.id, table.c.created_at).where(*chosen).order_by(table.c.id)
    oldest = first.limit(_MOST_AT_ONCE).subquery()
    return table.c.id.in_(select(oldest.c.id).where(oldest.c.created_at < moment))
