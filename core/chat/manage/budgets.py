"""Warns managers when an agent's budget is low, and lets them raise today's limit."""

import time
from collections.abc import Callable

from babel.numbers import format_decimal

from core.agents import budget as budgets
from core.agents import usage
from core.agents.budget import WARNING_PERCENT, Budget
from core.chat.base import alerts, cooldowns
from core.chat.base.actions import action
from core.chat.base.buttons import ButtonOptions
from core.chat.base.turn import Turn, card
from core.errors import Refusal
from core.language import current_language, tr
from core.messages.cards import Card

_BUTTON_LIFETIME_S = 86_400
USUAL_TOKENS = 2000
_ENOUGH_TURNS = 50


def of_agent(turn: Turn, agent_id: int) -> Budget | None:
    """Returns the agent's budget, or None if the agent was deleted."""
    return budgets.of_agent(turn.db, agent_id, turn.services.ledger.limits)


def tokens_per_message(turn: Turn, agent_id: int) -> int:
    """Returns what a message to this agent has cost lately. Managers see budgets in messages."""
    now = time.time()
    months = {usage.month_of(now), usage.month_of(now - 28 * 86_400)}
    used = [usage.in_month(turn.db, agent_id, each) for each in months]
    turns, tokens = sum(each.turns for each in used), sum(each.tokens for each in used)
    return max(1, tokens // turns) if turns >= _ENOUGH_TURNS else USUAL_TOKENS


def in_messages(tokens: int, each_message: int) -> int:
    return max(1, tokens // each_message)


def warn_if_low(turn: Turn, agent_id: int) -> None:
    """Alerts the managers once when a budget is low, and once when it is spent."""
    if (budget := of_agent(turn, agent_id)) is None:
        return

    def warn(period: str, used: int, limit: int, draw: Callable[[int], Card]) -> None:
        share = 100 * used // limit
        reached = 100 if share >= 100 else WARNING_PERCENT
        subject = f"{reached}% of {limit} in {period} for agent {agent_id}"
        if share >= reached and cooldowns.is_due(turn.db, subject):
            alerts.send(turn.db, turn.services, agent_id, lambda: draw(share))

    day = usage.today()
    warn(day[:7], budget.used_this_month, budget.limits.month, lambda n: _month_card(budget, n))
    if budget.today < budget.limits.month:
        warn(day, budget.used_today, budget.today, lambda n: _day_card(turn, agent_id, budget, n))


def _month_card(budget: Budget, share: int) -> Card:
    if share >= 100:
        return card(
            tr(
                "⚠️ {agent} has used up its budget for this month, and no longer answers. Send"
                " /usage to raise it.",
                agent=budget.agent_name,
            )
        )
    return card(
        tr(
            "⚠️ {agent} has used {share}% of its budget for this month. At 100% it stops"
            " answering. Send /usage to raise it.",
            agent=budget.agent_name,
            share=share,
        )
    )


def _day_card(turn: Turn, agent_id: int, budget: Budget, share: int) -> Card:
    if share >= 100:
        words = tr(
            "⚠️ {agent} has used up its budget for today, and no longer answers.",
            agent=budget.agent_name,
        )
    else:
        words = tr(
            "⚠️ {agent} has used {share}% of its budget for today. People who first came in the"
            " last 24 hours must now wait until tomorrow, and at 100% everyone must.",
            agent=budget.agent_name,
            share=share,
        )
    options = ButtonOptions(agent_id=agent_id, only_for=None, lifetime_s=_BUTTON_LIFETIME_S)
    raise_button = turn.button(
        tr("Double today's budget"), raise_day.bind(day=usage.today(), seen=budget.today), **options
    )
    return card(words, buttons=[raise_button])


@action("raise_day")
def raise_day(turn: Turn, day: str, seen: int) -> None:
    """Doubles today's budget. `seen` is the budget that the warning was about.

    Every manager gets the button, but the budget is doubled only once, even if several press it.
    """
    agent = turn.managed()
    budget = of_agent(turn, agent.id)
    if budget is None or day != usage.today():
        raise Refusal(tr("That day is over, and the new one has its own budget."))
    tokens = 2 * seen if budget.today == seen else budget.today
    budgets.raise_today(turn.db, agent.id, tokens)
    count = format_decimal(
        in_messages(tokens, tokens_per_message(turn, agent.id)), locale=current_language()
    )
    turn.say(tr("{agent} can answer about {count} messages today.", agent=agent.name, count=count))
