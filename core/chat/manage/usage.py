"""`/usage`: shows an agent's budget and its usage, as totals that identify nobody."""

import re
import time
from datetime import UTC, datetime

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from sqlalchemy import Connection, select, update

from core.agents import access, usage
from core.agents.budget import Budget, Limits, set_limits
from core.agents.usage import Month
from core.chat.base.actions import action, on_submit
from core.chat.base.cards import Texts, heading
from core.chat.base.forms import form_button
from core.chat.base.turn import Turn
from core.chat.manage import budgets
from core.chat.manage.budgets import in_messages
from core.errors import Refusal
from core.forms import Field
from core.language import current_language, tr
from core.memory import feedback
from core.memory.feedback import Period
from core.messages.cards import Text
from core.people.person import Role
from core.storage.tables import agents

_GROUPING = re.compile(r"[,.\s](?=\d{3}\b)")


def _number(value: int) -> str:
    return format_decimal(value, locale=current_language())


def cost_of(cost: float, *, has_spent: bool) -> str:
    if has_spent and not cost:
        return tr("unknown, since the operator has set no price for the model")
    smallest = 0.01 if cost else 0.0  # Otherwise a tiny cost would be shown as zero.
    dollars = format_currency(max(cost, smallest), "USD", locale=current_language())
    return tr("about {amount}", amount=dollars)


def ratings_in(db: Connection, agent_id: int, period: Period) -> str:
    if (thumbs := feedback.thumbs(db, agent_id, period)) is None:
        return tr("shown once {count} people have rated", count=feedback.FEWEST_SHOWN)
    return f"👍 {_number(thumbs[0])} · 👎 {_number(thumbs[1])}"


def lacking_in(db: Connection, agent_id: int, period: Period) -> str:
    if (count := feedback.lacking(db, agent_id, period)) is None:
        return tr("for fewer than {count} people", count=feedback.FEWEST_SHOWN)
    return _number(count)


def _totals(turn: Turn, month: Month, moment: float) -> Texts:
    counted = turn.db, turn.managed().id, feedback.month_around(moment)
    return [
        Text(_number(month.turns), label=tr("Messages:")),
        Text(cost_of(month.cost, has_spent=month.tokens > 0), label=tr("Cost:")),
        Text(lacking_in(*counted), label=tr("Answers lacking:")),
        Text(ratings_in(*counted), label=tr("Ratings:")),
    ]


def _described(budget: Budget, each_message: int) -> Texts:
    def used(tokens: int, limit: int) -> str:
        count = _number(in_messages(limit, each_message))
        return tr(
            "{share}% used, of about {count} messages", share=100 * tokens // limit, count=count
        )

    visitor, member = (
        _number(in_messages(budget.limits.for_person(is_member=each), each_message))
        for each in (False, True)
    )
    each = tr(
        "about {visitor} messages a day, or {member} for a member", visitor=visitor, member=member
    )
    return [
        Text(used(budget.used_this_month, budget.limits.month), label=tr("This month:")),
        Text(used(budget.used_today, budget.today), label=tr("Today:")),
        Text(
            tr("about {count} messages a day", count=visitor) if visitor == member else each,
            label=tr("Each person:"),
        ),
    ]


def _fields(budget: Budget, each_message: int) -> list[Field]:
    limits = budget.limits
    shown = {
        "monthly": (tr("Messages a month"), limits.month),
        "day": (tr("Messages a day for everyone, if not a tenth of the month"), limits.day),
        "daily": (tr("Messages a day for each person"), limits.person),
    }
    return [
        Field(
            name,
            label,
            required=name == "monthly",
            value=str(in_messages(n, each_message)) if n else "",
        )
        for name, (label, n) in shown.items()
    ]


def _title(moment: float) -> str:
    return format_date(datetime.fromtimestamp(moment, UTC), "LLLL y", locale=current_language())


@action("show_usage")
def show_usage(turn: Turn) -> None:
    agent = turn.managed()
    now = time.time()
    earlier = now - int(usage.today()[-2:]) * 86_400
    this, last = (usage.in_month(turn.db, agent.id, usage.month_of(at)) for at in (now, earlier))
    month, day = usage.people_since(turn.db, agent.id, usage.month_of(now), usage.today())
    people = tr("{month} this month, {day} today", month=_number(month), day=_number(day))
    texts: Texts = [
        heading(f"{agent.name}, {_title(now)}"),
        Text(people, label=tr("People:")),
        *_totals(turn, this, now),
    ]
    buttons = []
    if budget := budgets.of_agent(turn, agent.id):
        rate = budgets.tokens_per_message(turn, agent.id)
        texts += _described(budget, rate)
        handler = on_submit(change_budget, rate)
        buttons.append(form_button(turn, tr("Change the budget"), _fields(budget, rate), handler))
    is_off = select(agents.c.skips_weekly_card).where(agents.c.id == agent.id)
    if agent.is_in_charge and turn.db.scalar(is_off):
        buttons.append(turn.button(tr("Send the weekly card"), set_weekly_card.bind(is_on=True)))
    if last.calls:
        texts += [heading(_title(earlier)), *_totals(turn, last, earlier)]
    turn.say(*texts, buttons=buttons)


@action("set_weekly_card")
def set_weekly_card(turn: Turn, is_on: bool) -> None:
    agent = access.owned(turn.db, turn.person, turn.agent_id)
    turn.db.execute(
        update(agents).where(agents.c.id == agent.id).values(skips_weekly_card=not is_on)
    )
    turn.say(
        tr("The owner gets a card each Monday.")
        if is_on
        else tr(
            "No more weekly cards. {command} can turn them on again.", command=turn.spell("usage")
        )
    )


@action("change_budget")
def change_budget(turn: Turn, values: dict[str, str], each_message: int = 1) -> None:
    """Sets the limits, which are typed in messages and stored in tokens."""
    agent = access.owned(turn.db, turn.person, turn.agent_id)
    counts = {name: _GROUPING.sub("", each) for name, each in values.items() if each}
    if not all(each.isdecimal() and 0 < int(each) < 10**12 for each in counts.values()):
        raise Refusal(tr("Each must be a whole number above 0."))
    current = budgets.of_agent(turn, agent.id)

    def tokens(name: str, before: int | None) -> int | None:
        if name not in counts:
            return None
        is_unchanged = before and in_messages(before, each_message) == int(counts[name])
        return before if is_unchanged else int(counts[name]) * each_message

    old = current.limits if current else Limits(0, None, None)
    month = tokens("monthly", old.month) or old.month
    wanted = Limits(month, tokens("daily", old.person), tokens("day", old.day))
    allowed = max(turn.services.ledger.limits.month, old.month)
    if wanted.month > allowed and turn.person.role < Role.ADMIN:
        raise Refusal(
            tr(
                "Only an admin can raise it above {count} messages a month.",
                count=_number(in_messages(allowed, each_message)),
            )
        )
    set_limits(turn.db, agent.id, wanted)
    show_usage(turn)
