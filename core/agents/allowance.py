"""Decides whether a person may cause one more model call, and counts what each has spent today.

The counts are stored under pseudonyms, so erasing a person, or linking or unlinking an account,
does not reset them.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import add
from typing import NamedTuple

from sqlalchemy import Connection, Text, bindparam, delete, func, select

from core.agents import budget as budgets
from core.agents.budget import WARNING_PERCENT, Budget, Limits, total
from core.agents.usage import today
from core.errors import BudgetSpent
from core.language import tr, tr_noop
from core.people.person import Person, Role
from core.storage.database import insert_or_update
from core.storage.tables import people, reservations, spending

ALL_GUESTS = "guests"  # The pseudonym under which all web guests' spending is counted as well.

_BUILDER = "builder"
_DAY_S = 86_400
_MONTH_IS_SPENT = tr_noop(
    "{agent} has used up its budget for this month, so it cannot answer until its"
    " managers raise it or the next month begins."
)
_DAY_IS_SPENT = tr_noop(
    "{agent} has used up its budget for today. Please write again after {time}."
)
_GUESTS_MUST_WAIT = tr_noop(
    "{agent} cannot answer any more guests on the web today. Please write again after {time}."
)
_ALLOWANCE_IS_SPENT = tr_noop(
    "You have used today's allowance with {agent}. It starts again at {time}."
)
_BUILDING_IS_SPENT = tr_noop(
    "You have used today's allowance with the builder. It starts again at {time}."
)

_ADD = insert_or_update(spending, ["day", "pseudonym", "purpose"], tokens=add)
_SET = insert_or_update(spending, ["day", "pseudonym", "purpose"], tokens=lambda _, new: new)
_THEIRS = bindparam("pseudonyms", expanding=True, type_=Text)
_TODAY = spending.c.pseudonym.in_(_THEIRS) & (spending.c.day == bindparam("today"))
# Each of a person's accounts stores the person's whole count, so this takes the maximum.
_SPENT = select(func.coalesce(func.max(spending.c.tokens), 0)).where(_TODAY)
_SPENT_AND_RESERVED = select(
    _SPENT.where(spending.c.purpose == bindparam("spent_on")).scalar_subquery(),
    select(total(reservations.c.tokens))
    .where(reservations.c.pseudonym.in_(_THEIRS))
    .scalar_subquery(),
)
_WITH_BUDGET = budgets.QUERY.add_columns(*_SPENT_AND_RESERVED.selected_columns)


@dataclass(frozen=True, slots=True)
class Payer:
    """The person who causes a model call, and the agent that the call is charged to."""

    person: Person
    agent_id: int | None
    is_building: bool = False
    # Whether a room pays under its own pseudonym instead of the anonymous one.
    is_named: bool = False
    is_paid_by_agent: bool = False  # Whether only the agent's budget pays, and no allowance.

    @property
    def purpose(self) -> str:
        """Returns the name of the allowance to charge: the agent's id, or "builder".

        A person has one allowance for all building, because they can create any number of agents.
        """
        return _BUILDER if self.is_building or self.agent_id is None else str(self.agent_id)


class Decision(NamedTuple):
    may_call: bool  # False while the answer depends on calls in progress.
    budget: Budget | None  # The agent's, if that pays for the call.


def decide(db: Connection, payer: Payer, pseudonyms: Sequence[str], usual: Limits) -> Decision:
    """Decides whether the payer may make a model call now.

    Raises BudgetSpent if a limit is used up.
    """
    day = today()
    own = [each for each in pseudonyms if each != ALL_GUESTS]
    parameters = {"pseudonyms": own, "today": day, "spent_on": payer.purpose}
    row = None
    # An agent's budget never stops its managers from working on it.
    if payer.agent_id and not payer.is_building:
        of_agent = {"agent": payer.agent_id, "in_month": day[:7]}
        row = db.execute(_WITH_BUDGET, parameters | of_agent).first()
    budget = budgets.from_row(row, day, usual) if row else None
    *_, spent, reserved = row or db.execute(_SPENT_AND_RESERVED, parameters).one()
    is_member = payer.person.role >= Role.MEMBER
    if budget is None:
        checks = [(spent, reserved, usual.for_person(is_member=is_member), _BUILDING_IS_SPENT)]
    else:
        checks = [
            (budget.used_this_month, budget.reserved, budget.limits.month, _MONTH_IS_SPENT),
            (spent, reserved, budget.limits.for_person(is_member=is_member), _ALLOWANCE_IS_SPENT),
            (
                budget.used_today,
                budget.reserved,
                _daily_limit_for(db, payer.person, budget),
                _DAY_IS_SPENT,
            ),
        ]
        if ALL_GUESTS in pseudonyms:
            by_guests = db.scalar(_SPENT_AND_RESERVED, parameters | {"pseudonyms": [ALL_GUESTS]})
            checks.append(
                (by_guests, budget.reserved, max(1, budget.today // 2), _GUESTS_MUST_WAIT)
            )
    for used, _, limit, template in checks:
        if used >= limit:
            agent = budget.agent_name if budget else ""
            message = tr(template, agent=agent, time=_reset_time(payer.person))
            raise BudgetSpent(message, payer.agent_id if budget else None)
    return Decision(all(used + pending < limit for used, pending, limit, _ in checks), budget)


def _daily_limit_for(db: Connection, person: Person, budget: Budget) -> int:
    """Returns the agent's daily limit as it applies to this person.

    Visitors who joined less than a day ago cannot use the last part of the daily budget.
    """
    newcomer_limit = max(1, budget.today * WARNING_PERCENT // 100)
    if budget.used_today + budget.reserved < newcomer_limit or person.role >= Role.MEMBER:
        return budget.today
    joined_at = db.scalar(select(people.c.created_at).where(people.c.id == person.id))
    return budget.today if joined_at and joined_at < time.time() - _DAY_S else newcomer_limit


def _reset_time(person: Person) -> str:
    midnight = datetime.fromtimestamp((time.time() // _DAY_S + 1) * _DAY_S, person.zone)
    return f"{midnight:%H:%M} ({person.zone})"


def spend(db: Connection, pseudonyms: Sequence[str], purpose: str, tokens: int) -> None:
    count = {"purpose": purpose, "day": today(), "tokens": tokens}
    db.execute(_ADD, [{"pseudonym": each, **count} for each in pseudonyms])


def merge_spending(db: Connection, one: Sequence[str], other: Sequence[str]) -> None:
    """Adds up today's spending of two people who are being merged, and stores it for both."""
    by_purpose = _SPENT.add_columns(spending.c.purpose).group_by(spending.c.purpose)
    sums: dict[str, int] = {}
    for pseudonyms in (one, other):
        for tokens, purpose in db.execute(by_purpose, {"pseudonyms": pseudonyms, "today": today()}):
            sums[purpose] = sums.get(purpose, 0) + tokens
    for purpose, tokens in sums.items():
        count = {"purpose": purpose, "day": today(), "tokens": tokens}
        db.execute(_SET, [{"pseudonym": each, **count} for each in (*one, *other)])


def cleanup(db: Connection) -> None:
    db.execute(delete(spending).where(spending.c.day < today()))
