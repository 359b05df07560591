"""Reserves tokens before each model call, and books (saves) the real usage after it.

A reservation is a database row, so parallel turns on any machine see it, and a call is still booked
if its worker dies.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, Select, bindparam, delete, insert

from core import metrics
from core.agents import allowance, usage
from core.agents.allowance import Payer
from core.agents.budget import Limits
from core.model.metering import METER, Bill
from core.model.types import Usage
from core.people.pseudonyms import Pseudonyms
from core.storage.database import Database, after_commit, lock
from core.storage.tables import reservations

_FIRST_WAIT_S = 0.02
_LONGEST_WAIT_S = 2
_RESERVATION_LIFETIME_S = 3600
_RESERVE = insert(reservations).returning(reservations.c.id)
_RELEASE = delete(reservations).where(reservations.c.id == bindparam("reservation"))


@dataclass(slots=True, eq=False)
class _Entry:
    bill: Bill
    pseudonyms: list[str]  # Empty if no person's allowance pays.
    purpose: str
    agent_id: int | None
    reservation: int | None = None
    is_closed: bool = False


class Ledger:
    """Checks and books the token usage of one worker's model calls."""

    def __init__(self, database: Database, worker_id: str, limits: Limits | None) -> None:
        """Creates a ledger. If `limits` is None, calls are booked but never reserved or refused."""
        self.database = database
        self.limits = limits
        self.pseudonyms = Pseudonyms()
        self.worker_id = worker_id
        self.left_over: list[_Entry] = []  # Unbooked calls of work that ended without a commit.

    @contextlib.contextmanager
    def tracker(self) -> Iterator["UsageTracker"]:
        """Tracks every model call that is made inside the `with` block.

        The installation pays for the calls until `charge_to` names a payer.
        """
        token = METER.set(tracker := UsageTracker(self))
        try:
            yield tracker
        finally:
            METER.reset(token)
            self.left_over += tracker.unbooked
            tracker.unbooked = self.left_over

    def check(self, db: Connection, payer: Payer) -> None:
        """Raises BudgetSpent if the payer has nothing left, before any work prepares a call."""
        if self.limits and payer.person.copy_id is None:
            allowance.may_call(db, payer, self.pseudonyms_of(payer), self.limits)

    def pseudonyms_of(self, payer: Payer) -> list[str]:
        """Returns the pseudonyms whose allowance a call uses."""
        if payer.is_paid_by_agent:
            return []
        own = self.pseudonyms.of(payer.person, is_named=payer.is_named)
        return [*own, allowance.ALL_GUESTS] if payer.person.is_web_guest else own

    def settle_left_over(self, db: Connection) -> None:
        _settle(db, self.left_over)

    def settle_abandoned(self, db: Connection, living_workers: Select[str]) -> None:
        """Records the estimate of each call whose worker died or whose reservation expired."""
        is_expired = reservations.c.created_at < time.time() - _RESERVATION_LIFETIME_S
        abandoned = reservations.c.worker.not_in(living_workers) | is_expired
        for row in db.execute(delete(reservations).where(abandoned).returning(reservations)).all():
            _book(db, Usage(**row.estimate), agent_id=row.agent_id, **row.payer)


class UsageTracker:
    """Tracks the model calls of one turn or job.

    Each call is booked with the next commit, to save a round trip to the database.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.payer: Payer | None = None
        self.unbooked: list[_Entry] = []
        self._ledger = ledger
        self._open: dict[Bill, _Entry] = {}

    async def reserve(self, bill: Bill) -> None:
        """Reserves tokens for a call, waiting while other calls' reservations leave no room."""
        payer = self.payer
        ledger = self._ledger
        if payer:
            entry = _Entry(bill, ledger.pseudonyms_of(payer), payer.purpose, payer.agent_id)
        else:
            entry = _Entry(bill, [], "", None)
        self._open[bill] = entry
        wait_s = _FIRST_WAIT_S
        while ledger.limits and not await ledger.database.run(self._reserve, entry, ledger.limits):
            await asyncio.sleep(wait_s := min(2 * wait_s, _LONGEST_WAIT_S))

    def _reserve(self, db: Connection, entry: _Entry, limits: Limits) -> bool:
        for pseudonym in entry.pseudonyms:
            lock(db, f"spending {pseudonym}")
        self.settle(db)
        if self.payer and not allowance.may_call(db, self.payer, entry.pseudonyms, limits):
            return False
        row = {
            "worker": self._ledger.worker_id,
            "pseudonym": next(iter(entry.pseudonyms), ""),
            "payer": {"pseudonyms": entry.pseudonyms, "purpose": entry.purpose},
            "agent_id": entry.agent_id,
            "tokens": entry.bill.most_tokens,
            "estimate": asdict(entry.bill.estimate),
        }
        reservation = db.execute(_RESERVE, row).scalar_one()

        def on_reserved() -> None:
            entry.reservation = reservation
            if entry.is_closed:  # The call was cancelled while this row was being written.
                self.unbooked.append(entry)

        after_commit(db, on_reserved)
        return True

    def close(self, bill: Bill) -> None:
        entry = self._open.pop(bill)
        entry.is_closed = True
        if entry.reservation or bill.used.calls:
            self.unbooked.append(entry)

    def settle(self, db: Connection) -> None:
        """Records the calls that have ended, and releases their reservations."""
        _settle(db, self.unbooked)


def charge_to(payer: Payer) -> None:
    """Sets who pays for the model calls that follow. A check's simulated visitor never pays."""
    if isinstance(tracker := METER.get(), UsageTracker):
        tracker.payer = payer if payer.person.copy_id is None else None


def _settle(db: Connection, unbooked: list[_Entry]) -> None:
    entries = list(unbooked)
    for entry in entries:
        # If the reservation no longer exists, the call has already been booked.
        if (
            not entry.reservation
            or db.execute(_RELEASE, {"reservation": entry.reservation}).rowcount
        ):
            _book(db, entry.bill.used, entry.pseudonyms, entry.purpose, entry.agent_id)

    def remove_booked() -> None:
        unbooked[:] = [each for each in unbooked if each not in entries]

    if entries:
        after_commit(db, remove_booked)


def _book(
    db: Connection, used: Usage, pseudonyms: list[str], purpose: str, agent_id: int | None
) -> None:
    def update_metrics() -> None:
        metrics.TOKENS.labels("in").inc(used.tokens_in)
        metrics.TOKENS.labels("out").inc(used.tokens_out)

    if used.calls:
        if pseudonyms:
            allowance.spend(db, pseudonyms, purpose, used.tokens)
        usage.book(db, used, agent_id)
        after_commit(db, update_metrics)
