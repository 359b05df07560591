"""What an agent has used, in totals that tell nothing of anyone, and its budget."""

import time
from datetime import UTC, datetime

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from core.agents import access, usage
from core.agents.usage import Budget, Month
from core.chat.actions import action
from core.chat.drawing import Texts, heading
from core.chat.filling import form_button
from core.chat.turn import Turn
from core.errors import Refusal
from core.forms import Field
from core.language import spoken, tr
from core.messages import Text
from core.people.person import Role


def _number(value: int) -> str:
    return format_decimal(value, locale=spoken())


def _cost(month: Month) -> str:
    if month.tokens and not month.cost:
        return tr("unknown, since the operator has set no price for the model")
    dollars = format_currency(max(month.cost, 0.01 * bool(month.cost)), "USD", locale=spoken())
    return tr("about {amount}", amount=dollars)


def _totals(month: Month) -> Texts:
    tokens = tr(
        "{read} in, {written} out", read=_number(month.tokens_in), written=_number(month.tokens_out)
    )
    return [
        Text(_number(month.turns), label=tr("Turns:")),
        Text(tokens, label=tr("Tokens:")),
        Text(_cost(month), label=tr("Cost:")),
        Text(
            f"👍 {_number(month.thumbs_up)} · 👎 {_number(month.thumbs_down)}", label=tr("Ratings:")
        ),
    ]


def _title(moment: float) -> str:
    return format_date(datetime.fromtimestamp(moment, UTC), "LLLL y", locale=spoken())


@action
def show_usage(turn: Turn) -> None:
    agent, now = turn.managed(), time.time()
    earlier = now - int(usage.today()[-2:]) * 86_400
    this, last = (usage.in_month(turn.db, agent.id, usage.month_of(at)) for at in (now, earlier))
    month, day = usage.people_since(turn.db, agent.id, usage.month_of(now), usage.today())
    people = tr("{month} this month, {day} today", month=_number(month), day=_number(day))
    texts: Texts = [
        heading(f"{agent.name}, {_title(now)}"),
        Text(people, label=tr("People:")),
        *_totals(this),
    ]
    buttons = []
    if usual := turn.services.budget:
        budget = usage.budget_of(agent, usual)
        limits = tr(
            "{share}% of {monthly} tokens used. Each person has {daily} a day.",
            share=100 * this.tokens // budget.monthly,
            monthly=_number(budget.monthly),
            daily=_number(budget.daily),
        )
        texts.append(Text(limits, label=tr("Budget:")))
        fields = [
            Field("monthly", tr("Tokens a month"), "number", value=str(budget.monthly)),
            Field("daily", tr("Tokens a day for each person"), "number", value=str(budget.daily)),
        ]
        buttons.append(form_button(turn, tr("Change the budget"), fields, change_budget))
    if last.calls:
        texts += [heading(_title(earlier)), *_totals(last)]
    turn.say(*texts, buttons=buttons)


@action
def change_budget(turn: Turn, values: dict[str, str]) -> None:
    agent = access.owned(turn.db, turn.person, turn.agent_id)
    if not all(each.isdecimal() and int(each) > 0 for each in values.values()):
        raise Refusal(tr("Each must be a whole number above 0."))
    wanted = Budget(int(values["daily"]), int(values["monthly"]))
    usual = turn.services.budget or wanted
    allowed = max(usual.monthly, usage.budget_of(agent, usual).monthly)
    if wanted.monthly > allowed and turn.person.role < Role.ADMIN:
        raise Refusal(
            tr("Only an admin can raise it above {count} tokens a month.", count=_number(allowed))
        )
    usage.set_budget(turn.db, agent, wanted)
    show_usage(turn)
