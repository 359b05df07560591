"""Each agent's usage, by month and by day. Only counts are stored, never who caused them."""

import time
from dataclasses import dataclass, fields
from datetime import date, timedelta
from itertools import pairwise
from operator import add

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    bindparam,
    case,
    cast,
    func,
    insert,
    literal,
    null,
    select,
    update,
)

from core.model.types import Usage
from core.storage.database import insert_new, insert_or_update, shard_of
from core.storage.tables import agents, spaces, usage, usage_marks


@dataclass(frozen=True, slots=True)
class Month:
    """An agent's usage totals for one month."""

    turns: int = 0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out


_SHARDS = 32
_SUMS = tuple(field.name for field in fields(Month))
_KEY = ("agent_id", "month", "shard")
TOKENS_TODAY = case((usage.c.day == bindparam("today"), usage.c.day_tokens), else_=0)
_BOOK = insert_or_update(
    usage,
    _KEY,
    **dict.fromkeys(_SUMS, add),
    day=lambda _, new: new,
    day_tokens=lambda _, new: TOKENS_TODAY + new,
)
_THAT_MONTH = (usage.c.agent_id == bindparam("agent")) & (usage.c.month == bindparam("in_month"))
_MONTH = select(
    *(cast(func.coalesce(func.sum(each), 0), each.type) for each in usage.c[_SUMS])
).where(_THAT_MONTH)


def today() -> str:
    """Returns today's date in UTC, so that changing one's time zone does not reset a limit."""
    return time.strftime("%Y-%m-%d", time.gmtime(time.time()))


def month_of(moment: float) -> str:
    return time.strftime("%Y-%m", time.gmtime(moment))


def book(db: Connection, used: Usage, agent_id: int | None, turns: int = 0) -> None:
    """Adds model usage to an agent's totals or, with no agent, to the installation's own."""
    day = today()
    spent = {name: getattr(used, name) for name in ("calls", "tokens_in", "tokens_out", "cost")}
    if agent_id:
        key = {"agent_id": agent_id, "month": day[:7], "shard": shard_of(db, _SHARDS)}
        daily = {"today": day, "day": day, "day_tokens": used.tokens}
        db.execute(_BOOK, {**key, **spent, **daily, "turns": turns})
        return
    # Rows with no agent never conflict, so an upsert would add one for each call.
    of_installation = usage.c.agent_id.is_(None) & (usage.c.month == day[:7])
    first = (
        usage.c.id
        == select(func.min(usage.c.id)).where(of_installation).correlate(None).scalar_subquery()
    )
    added = {name: usage.c[name] + amount for name, amount in spent.items()}
    if not db.execute(update(usage).where(first).values(added)).rowcount:
        db.execute(insert(usage), {"month": day[:7], **spent})


def in_month(db: Connection, agent_id: int, month: str) -> Month:
    return Month(*db.execute(_MONTH, {"agent": agent_id, "in_month": month}).one())


def people_since(db: Connection, agent_id: int, *days: str) -> list[int]:
    """Returns, for each of the days, how many people have used the agent on or after it."""
    counts = (func.count().filter(spaces.c.active_on >= day) for day in days)
    return list(db.execute(select(*counts).where(spaces.c.agent_id == agent_id)).one())


@dataclass(frozen=True, slots=True)
class Day:
    day: date
    turns: int
    cost: float


_TOTALS = (
    cast(func.coalesce(func.sum(usage.c.turns), 0), BigInteger),
    func.coalesce(func.sum(usage.c.cost), 0.0),
)


def mark_new_day(db: Connection, *chosen: ColumnElement[bool]) -> None:
    """Stores the agents' totals as today's starting point, unless that is done already.

    A day's usage is the difference between two marks, so a turn writes nothing more for it.
    """
    totals = select(agents.c.id, literal(today()), *_TOTALS).outerjoin_from(agents, usage)
    totals = totals.where(agents.c.copy_id.is_(None), *chosen).group_by(agents.c.id)
    db.execute(insert_new(usage_marks).from_select(list(usage_marks.c), totals))


def by_day(db: Connection, agent_id: int, days: int) -> list[Day]:
    """Returns the usage of each of the last days in UTC, oldest first."""
    first = date.fromisoformat(today()) - timedelta(days=days - 1)
    recent = (usage_marks.c.agent_id == agent_id) & (usage_marks.c.day >= first.isoformat())
    query = select(*usage_marks.c["day", "turns", "cost"]).where(recent)
    marks = [*db.execute(query.order_by(usage_marks.c.day))]
    marks.append(db.execute(select(null(), *_TOTALS).where(usage.c.agent_id == agent_id)).one())
    used = {
        day: (later[1] - turns, later[2] - cost) for (day, turns, cost), later in pairwise(marks)
    }
    shown = (first + timedelta(days=number) for number in range(days))
    return [Day(each, *used.get(each.isoformat(), (0, 0.0))) for each in shown]
