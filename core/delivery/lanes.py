"""A durable queue with lanes: one lane's rows are processed in order, and lanes in parallel.

Only a lane's oldest row can be claimed, so the table alone shows who is working on what.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Executable,
    Row,
    Select,
    Table,
    Update,
    and_,
    bindparam,
    case,
    exists,
    func,
    literal,
    select,
    true,
    update,
)

from core import metrics
from core.delivery.worker import Worker
from core.errors import StorageDown, log_failure
from core.storage.database import Database, TakeLock, TryLock, after_commit, insert_new, lock
from core.tasks import cancel_and_wait

log = logging.getLogger(__name__)

Claimed = Row[*tuple[Any, ...]]
# The lane of rows that were given up. Their `due_at` says when. They are never processed.
GIVEN_UP = ""
RECENT_S = 3600
_LONGEST_PAUSE_S = 60
_MOST_IN_A_SWEEP = 500
_CONFIRM: ContextVar[Callable[[Connection], None] | None] = ContextVar("confirm", default=None)


class ClaimLost(Exception):
    """The row was withdrawn, or taken over by another worker, so nothing may be committed."""


def confirm_claim(db: Connection) -> None:
    """Raises ClaimLost if the current task no longer owns its row.

    Call it before an effect that cannot wait for the final commit. Outside a queue it does nothing.
    """
    if confirm := _CONFIRM.get():
        confirm(db)


def backoff_s(failures: int) -> float:
    """Returns the seconds to wait before the next attempt, with exponential backoff."""
    return min(2.0 ** min(failures - 2, 10), _LONGEST_PAUSE_S)


@dataclass(frozen=True, slots=True)
class Backlog:
    count: int
    oldest_s: float
    overdue_s: float  # The longest wait of a row that is ready but that no worker has claimed.
    retrying: int  # The number of rows that had an attempt which did not finish them.
    given_up: int  # The number of rows that were given up in the last RECENT_S seconds.


class Lanes:
    """Claims the rows of one queue table, and runs `work` on each in its own task."""

    def __init__(
        self,
        table: Table,
        database: Database,
        worker: Worker,
        work: Callable[[Claimed], Awaitable[None]],
    ) -> None:
        self._table = table
        self._database = database
        self._worker = worker
        self._work = work
        self._tasks: dict[asyncio.Task[None], int] = {}
        self._stopping = False
        self._lock_prefix = f"{table.name} "
        self._strays: set[tuple[int, int]] = set()
        row = table.c
        self.still_ours = (row.id == bindparam("claimed")) & (row.attempts == bindparam("fence"))
        self._touch = update(table).where(self.still_ours).values(worker=worker.id)
        self._is_claimable = and_(
            row.due_at <= bindparam("now"),
            row.worker.is_(None) | ((row.worker != worker.id) & row.worker.not_in(worker.living)),
            row.channel.in_([bindparam(None, name) for name in worker.channels]),
        )
        oldest = select(func.min(row.id)).correlate(None)
        self._waiting_in = self._oldest_in(bindparam("in_lane"))
        self._claim_one = self.advance_statement(bindparam("in_lane"))
        heads = row.id.in_(oldest.where(row.lane > "").group_by(row.lane))
        # A frozen worker may hold a row's lock, and must not block the other rows.
        free = select(row.id).where(heads, self._is_claimable).with_for_update(skip_locked=True)
        self._claim_all = self._claim(row.id.in_(free.limit(_MOST_IN_A_SWEEP).correlate(None)))

    def _claim(self, chosen: ColumnElement[bool]) -> Executable:
        return (
            update(self._table)
            .where(chosen, self._is_claimable)
            .values(worker=self._worker.id, attempts=self._table.c.attempts + 1)
            .returning(self._table)
        )

    def add_statement(self, *columns: str) -> Executable:
        """Builds the statement that adds a row with these columns, unless it is a duplicate.

        It locks the lane before the row gets its id, so that a lane's rows commit in order.
        """
        values = {name: bindparam(name, type_=self._table.c[name].type) for name in columns}
        locked = select(TakeLock(literal(self._lock_prefix) + values["lane"])).subquery()
        # Without a WHERE, SQLite would read ON CONFLICT as the start of a join.
        row = select(*values.values()).select_from(locked).where(true())
        return insert_new(self._table).from_select(columns, row)

    def advance_statement(self, lane: ColumnElement[str]) -> Executable:
        """Builds the statement that claims a lane's oldest row, for `start`."""
        return self._claim(self._table.c.id == self._oldest_in(lane).scalar_subquery())

    def _oldest_in(self, lane: ColumnElement[str]) -> Select[int]:
        return select(func.min(self._table.c.id)).where(self._table.c.lane == lane).correlate(None)

    def advance(self, db: Connection, lane: str) -> None:
        """Starts work on a lane's oldest row, unless a worker has already claimed it."""
        self.start(db, self._claim_one, in_lane=lane)

    def sweep(self, db: Connection) -> None:
        """Starts the rows that are due, were left by a dead worker or were added by another one."""
        self.start(db, self._claim_all)

    def release_strays(self, db: Connection) -> None:
        """Releases the rows that this worker has claimed but is not working on.

        A claim can commit although the database's reply is lost. No other worker would take that
        row.
        """
        row = self._table.c
        ours = select(row.id, row.attempts).where(row.lane > "", row.worker == self._worker.id)
        running = set(self._tasks.values())
        strays = {(id_, fence) for id_, fence in db.execute(ours) if id_ not in running}
        # A row that is seen twice is not just starting.
        for claimed, fence in strays & self._strays:
            released = update(self._table).where(self.still_ours).values(worker=None)
            db.execute(released, {"claimed": claimed, "fence": fence})
        self._strays = strays

    def change(self, db: Connection, statement: Executable, row: Claimed, /, **values: Any) -> None:
        """Runs an update or delete that is conditional on `still_ours`, or raises ClaimLost."""
        parameters = {"claimed": row.id, "fence": row.attempts, **values}
        if db.execute(statement, parameters).rowcount == 0:
            raise ClaimLost

    def leave_statement(self, statement: Update | Delete) -> Executable:
        """Builds the statement that `leave` runs to take a claimed row out of its lane."""
        other = self._table.alias()
        behind = (other.c.lane == bindparam("in_lane")) & (other.c.id != bindparam("claimed"))
        # If another operation has the lane's lock, it may be adding a row that we cannot see yet.
        is_locked = ~TryLock(literal(self._lock_prefix) + bindparam("in_lane"))
        return statement.where(self.still_ours).returning(is_locked | exists().where(behind))

    def leave(self, db: Connection, statement: Executable, row: Claimed, /, **values: Any) -> None:
        """Takes a claimed row out of its lane and starts the next row, or raises ClaimLost."""
        parameters = {"claimed": row.id, "fence": row.attempts, "in_lane": row.lane, **values}
        may_be_followed = db.scalar(statement, parameters)
        if may_be_followed is None:
            raise ClaimLost
        if may_be_followed:
            # This deadlocks if the lock's holder adds this very row again. PostgreSQL then ends
            # one of the two operations, and it is run again.
            lock(db, self._lock_prefix + row.lane)
            self.advance(db, row.lane)

    def postpone(
        self, db: Connection, row: Claimed, seconds: float, *, is_excused: bool = False
    ) -> None:
        """Releases a row for a later attempt. An excused attempt does not count as a failure."""
        statement = update(self._table).where(self.still_ours)
        excused = row.excused + 1 if is_excused else row.excused
        self.change(db, statement, row, worker=None, due_at=time.time() + seconds, excused=excused)

    def is_empty(self, db: Connection) -> bool:
        """Tells whether no rows are left for this worker's channels."""
        row = self._table.c
        waiting = select(row.id).where(row.lane > "", row.channel.in_(self._worker.channels))
        return db.scalar(waiting.limit(1)) is None

    def backlog(self, db: Connection) -> Backlog:
        row = self._table.c
        now = time.time()
        waiting = row.lane > ""
        has_failed = row.attempts > case((row.worker.is_(None), 0), else_=1)
        totals = select(func.count(), func.min(row.created_at), func.count().filter(has_failed))
        count, oldest, retrying = db.execute(totals.where(waiting)).one()
        given_up = select(func.count()).where(row.lane == GIVEN_UP, row.due_at > now - RECENT_S)
        heads = select(func.min(row.id)).where(waiting).group_by(row.lane).correlate(None)
        due_since = case((row.due_at > row.created_at, row.due_at), else_=row.created_at)
        unclaimed = select(func.min(due_since)).where(row.id.in_(heads), self._is_claimable)
        overdue_s = now - (db.scalar(unclaimed, {"now": now}) or now)
        return Backlog(count, now - (oldest or now), overdue_s, retrying, db.scalar(given_up) or 0)

    def is_busy(self, db: Connection, lane: str) -> bool:
        return db.scalar(self._waiting_in, {"in_lane": lane}) is not None

    def cancel(self, row_ids: set[int]) -> None:
        for task, row_id in self._tasks.items():
            if row_id in row_ids:
                task.cancel()

    async def stop(self, grace_s: float) -> None:
        """Gives running work `grace_s` to finish. The rest is resumed after the next start."""
        self._stopping = True
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=grace_s)
        await cancel_and_wait(*self._tasks)

    def start(self, db: Connection, claim: Executable, /, **parameters: Any) -> None:
        """Starts work on the rows that a statement claims."""
        if not self._stopping:
            for row in db.execute(claim, {**parameters, "now": time.time()}).all():
                after_commit(db, partial(self._spawn, row))

    def _spawn(self, row: Claimed) -> None:
        if not self._stopping:
            task = asyncio.create_task(self._attempt(row))
            self._tasks[task] = row.id
            task.add_done_callback(self._tasks.pop)

    async def _attempt(self, row: Claimed) -> None:
        _CONFIRM.set(lambda db: self.change(db, self._touch, row))
        try:
            await self._work(row)
        except ClaimLost:
            pass
        except Exception as error:
            log_failure(log, f"Attempt {row.attempts} at {self._table.name} row {row.id}", error)
            metrics.FAILURES.labels(self._table.name).inc()
            with contextlib.suppress(ClaimLost):
                await self._retry_later(row, error)

    async def _retry_later(self, row: Claimed, error: Exception) -> None:
        """Postpones a row after a failed attempt. The attempt is excused if the database is down.

        If this small write succeeds, the database was not down: only the attempt's own write
        failed.
        """
        postpone = partial(self.postpone, row=row, seconds=backoff_s(row.attempts - row.excused))
        if not isinstance(error, StorageDown):
            return await self.run_with_retries(postpone)
        try:
            await self._database.run_first(postpone)
        except StorageDown:
            await self.run_with_retries(partial(postpone, is_excused=True))

    async def run_with_retries(self, operation: Callable[[Connection], None]) -> None:
        """Retries an operation until it commits, even through a full disk or an outage.

        Use it to store something that has already happened.
        """
        while True:
            try:
                return await self._database.run(operation)
            except ClaimLost:
                raise
            except Exception as error:
                log_failure(log, f"Recording work on the {self._table.name}", error)
                await asyncio.sleep(1)
