"""An agent's limits in tokens, and how much of them is used."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    bindparam,
    case,
    cast,
    func,
    select,
    update,
)

from core.agents.usage import TOKENS_TODAY, today
from core.storage.tables import agents, reservations, usage

# This is enough for the longest of 25 recorded customer-service conversations with tools.
VISITORS_DAY = 250_000
MEMBERS_DAY = 1_000_000
# The percentage of a budget at which managers are warned and new accounts must wait.
WARNING_PERCENT = 80
_DAYS_IN_A_BUDGET = 10


@dataclass(frozen=True, slots=True)
class Limits:
    """The token limits that were set for the installation or for one agent."""

    month: int
    person: int | None = None  # The daily limit for each person.
    day: int | None = None  # The daily limit for all people together.

    def for_person(self, *, is_member: bool) -> int:
        return self.person or (MEMBERS_DAY if is_member else VISITORS_DAY)


UNLIMITED = Limits(month=10**15, person=10**15)


@dataclass(frozen=True, slots=True)
class Budget:
    """An agent's limits and its current usage, in tokens."""

    agent_name: str
    limits: Limits
    today: int  # Today's limit, including any raise for today.
    used_this_month: int
    used_today: int
    reserved: int  # The tokens reserved by calls in progress.

    def may_run_low(self, tokens: int) -> bool:
        """Tells whether the calls in progress and this many more tokens can cause a warning."""
        periods = ((self.used_this_month, self.limits.month), (self.used_today, self.today))
        more = self.reserved + tokens
        return any(100 * (used + more) >= WARNING_PERCENT * limit for used, limit in periods)


def total(counts: ColumnElement[int]) -> ColumnElement[int]:
    """Returns a SQL sum that is 0 when there are no rows."""
    return cast(func.coalesce(func.sum(counts), 0), BigInteger)


_THIS_MONTH = (usage.c.agent_id == agents.c.id) & (usage.c.month == bindparam("in_month"))
QUERY = select(
    *agents.c["name", "published_name", "monthly_tokens", "daily_tokens", "day_tokens"],
    *agents.c["raised_on", "raised_to"],
    select(total(usage.c.tokens_in + usage.c.tokens_out)).where(_THIS_MONTH).label("in_month"),
    select(total(TOKENS_TODAY)).where(_THIS_MONTH).label("in_day"),
    select(total(reservations.c.tokens))
    .where(reservations.c.agent_id == agents.c.id)
    .label("reserved"),
).where(agents.c.id == bindparam("agent"))


def of_agent(db: Connection, agent_id: int, usual: Limits) -> Budget | None:
    """Returns the agent's budget, or None if it was deleted. `usual` holds the default limits."""
    day = today()
    row = db.execute(QUERY, {"agent": agent_id, "today": day, "in_month": day[:7]}).first()
    return from_row(row, day, usual) if row else None


def from_row(row: Row[*tuple[Any, ...]], day: str, usual: Limits) -> Budget:
    """Returns the budget in a row of `QUERY`."""
    limits = Limits(
        row.monthly_tokens or usual.month, row.daily_tokens or usual.person, row.day_tokens
    )
    usual_day = limits.day or max(1, limits.month // _DAYS_IN_A_BUDGET)
    this_day = max(row.raised_to, usual_day) if row.raised_on == day else usual_day
    name = row.published_name or row.name
    return Budget(name, limits, this_day, row.in_month, row.in_day, row.reserved)


def set_limits(db: Connection, agent_id: int, limits: Limits) -> None:
    stored = {"monthly_tokens": limits.month, "daily_tokens": limits.person}
    this = update(agents).where(agents.c.id == agent_id)
    # A raise for today stays in effect unless the daily limit changes.
    raised_on = case((agents.c.day_tokens == limits.day, agents.c.raised_on))
    db.execute(this.values(day_tokens=limits.day, raised_on=raised_on, **stored))


def raise_today(db: Connection, agent_id: int, tokens: int) -> None:
    """Raises the agent's daily limit to `tokens`, for today only."""
    this = update(agents).where(agents.c.id == agent_id)
    db.execute(this.values(raised_on=today(), raised_to=tokens))
