"""Reserves tokens before each model call, and books (saves) the real usage after it.

A reservation is a database row, so parallel turns on any machine see it, and a call is still booked
if its worker dies.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, Select, bindparam, delete, insert, select

from core import metrics
from core.agents import allowance, usage
from core.agents.allowance import Payer
from core.agents.budget import Limits
from core.model.metering import METER, Bill
from core.model.types import Usage
from core.people.pseudonyms import Pseudonyms
from core.storage.database import Database, after_commit, lock
from core.storage.tables import agents, reservations

_FIRST_WAIT_S = 0.02
_LONGEST_WAIT_S = 2
_RESERVATION_LIFETIME_S = 3600
# A reservation loses its agent if that is deleted, and is then booked to the installation.
_AGENT = select(agents.c.id).where(agents.c.id == bindparam("agent")).scalar_subquery()
_RESERVE = insert(reservations).values(agent_id=_AGENT).returning(reservations.c.id)
_RELEASE = (
    delete(reservations)
    .where(reservations.c.id == bindparam("reservation"))
    .returning(reservations.c.agent_id)
)


@dataclass(slots=True, eq=False)
class _Entry:
    bill: Bill
    pseudonyms: list[str]  # Empty if no person's allowance pays.
    purpose: str
    agent_id: int | None
    reservation: int | None = None
    is_closed: bool = False
    ends_turn: bool = False


class Ledger:
    """Checks and books the token usage of one worker's model calls."""

    def __init__(self, database: Database, worker_id: str, limits: Limits) -> None:
        """Creates a ledger. `limits` apply to each agent that has none of its own."""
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
        if payer.person.copy_id is None:
            allowance.decide(db, payer, self.pseudonyms_of(payer), self.limits)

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
        self.is_near_a_limit = False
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
        while not await ledger.database.run(self._reserve, entry):
            await asyncio.sleep(wait_s := min(2 * wait_s, _LONGEST_WAIT_S))

    def _reserve(self, db: Connection, entry: _Entry) -> bool:
        for pseudonym in entry.pseudonyms:
            lock(db, f"spending {pseudonym}")
        self.settle(db)
        if self.payer:
            decision = allowance.decide(db, self.payer, entry.pseudonyms, self._ledger.limits)
            if not decision.may_call:
                return False
            if decision.budget and decision.budget.may_run_low(entry.bill.most_tokens):
                self.is_near_a_limit = True
        row = {
            "worker": self._ledger.worker_id,
            "pseudonym": next(iter(entry.pseudonyms), ""),
            "payer": {"pseudonyms": entry.pseudonyms, "purpose": entry.purpose},
            "agent": entry.agent_id,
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
        if entry.reservation:
            self.unbooked.append(entry)

    def settle(self, db: Connection) -> None:
        """Records the calls that have ended, and releases their reservations."""
        _settle(db, self.unbooked)


def charge_to(payer: Payer) -> None:
    """Sets who pays for the model calls that follow. A check's simulated visitor never pays."""
    if isinstance(tracker := METER.get(), UsageTracker):
        tracker.payer = payer if payer.person.copy_id is None else None


def count_turn() -> None:
    """Counts an agent's turn together with its last model call, if it made one."""
    if isinstance(tracker := METER.get(), UsageTracker) and tracker.unbooked:
        tracker.unbooked[-1].ends_turn = True


def is_near_a_limit() -> bool:
    """Tells whether this turn's model calls may have left their agent's budget low."""
    return isinstance(tracker := METER.get(), UsageTracker) and tracker.is_near_a_limit


def _settle(db: Connection, unbooked: list[_Entry]) -> None:
    entries = list(unbooked)
    for entry in entries:
        # If the reservation no longer exists, the call has already been booked.
        if row := db.execute(_RELEASE, {"reservation": entry.reservation}).first():
            turns = int(entry.ends_turn)
            _book(db, entry.bill.used, entry.pseudonyms, entry.purpose, row.agent_id, turns)

    def remove_booked() -> None:
        unbooked[:] = [each for each in unbooked if each not in entries]

    if entries:
        after_commit(db, remove_booked)


def _book(
    db: Connection,
    used: Usage,
    pseudonyms: list[str],
    purpose: str,
    agent_id: int | None,
    turns: int = 0,
) -> None:
    def update_metrics() -> None:
        metrics.TOKENS.labels("in").inc(used.tokens_in)
        metrics.TOKENS.labels("out").inc(used.tokens_out)

    if used.calls:
        if pseudonyms:
            allowance.spend(db, pseudonyms, purpose, used.tokens)
        usage.book(db, used, agent_id, turns)
        after_commit(db, update_metrics)
