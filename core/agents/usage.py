"""What each agent has used in a month, and its limits. It holds counts only, and nobody's name."""

import time
from dataclasses import dataclass, fields
from operator import add
from random import randrange

from sqlalchemy import Connection, bindparam, cast, func, select, update

from core import metrics
from core.agents.access import Agent
from core.model.exchange import Usage
from core.storage.database import insert_or_update
from core.storage.tables import agents, spaces, usage


@dataclass(frozen=True, slots=True)
class Budget:
    daily: int  # Tokens for each person.
    monthly: int  # Tokens for the agent.


@dataclass(frozen=True, slots=True)
class Month:
    turns: int = 0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    thumbs_up: int = 0
    thumbs_down: int = 0

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out


_SHARDS = 32
_SUMS = tuple(field.name for field in fields(Month))
_ADD = insert_or_update(usage, ["agent_id", "month", "shard"], **dict.fromkeys(_SUMS, add))
_THAT_MONTH = (usage.c.agent_id == bindparam("agent")) & (usage.c.month == bindparam("in_month"))
_MONTH = select(
    *(cast(func.coalesce(func.sum(each), 0), each.type) for each in usage.c[_SUMS])
).where(_THAT_MONTH)


def today() -> str:
    """In UTC, so that a change of time zone starts nothing afresh."""
    return time.strftime("%Y-%m-%d", time.gmtime(time.time()))


def month_of(moment: float) -> str:
    return time.strftime("%Y-%m", time.gmtime(moment))


def book(db: Connection, used: Usage, agent_id: int | None, *, turns: int = 0) -> None:
    """With no agent, the work is the installation's own."""
    if used.calls:
        spent = {"calls": used.calls, "tokens_in": used.tokens_in, "tokens_out": used.tokens_out}
        where = {"agent_id": agent_id, "month": month_of(time.time()), "shard": randrange(_SHARDS)}
        db.execute(_ADD, {"turns": turns, "cost": used.cost, **spent, **where})
        metrics.TOKENS.labels("in").inc(used.tokens_in)
        metrics.TOKENS.labels("out").inc(used.tokens_out)


def count_thumbs(db: Connection, agent_id: int, month: str, up: int, down: int) -> None:
    db.execute(_ADD, {"agent_id": agent_id, "month": month, "thumbs_up": up, "thumbs_down": down})


def in_month(db: Connection, agent_id: int, month: str) -> Month:
    return Month(*db.execute(_MONTH, {"agent": agent_id, "in_month": month}).one())


def people_since(db: Connection, agent_id: int, *days: str) -> list[int]:
    counts = (func.count().filter(spaces.c.active_on >= day) for day in days)
    return list(db.execute(select(*counts).where(spaces.c.agent_id == agent_id)).one())


def budget_of(agent: Agent, usual: Budget) -> Budget:
    return Budget(agent.daily_tokens or usual.daily, agent.monthly_tokens or usual.monthly)


def set_budget(db: Connection, agent: Agent, budget: Budget) -> None:
    limits = {"daily_tokens": budget.daily, "monthly_tokens": budget.monthly, "warned": ""}
    db.execute(update(agents).where(agents.c.id == agent.id).values(limits))


def is_news(db: Connection, agent_id: int, per_cent: int) -> bool:
    """True once a month for each share of the budget."""
    mark = f"{month_of(time.time())} {per_cent:03}"
    untold = update(agents).where(agents.c.id == agent_id, agents.c.warned < mark)
    return db.execute(untold.values(warned=mark)).rowcount > 0
