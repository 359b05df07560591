"""An agent at a glance: its score, its usage, and what needs a manager's attention."""

import time
from collections.abc import Iterator

from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query
from bots.web.site.views import AGENT, Values, view
from core.agents import needs, tool_health, usage
from core.agents.budget import WARNING_PERCENT
from core.chat.base.turn import Turn
from core.chat.manage import budgets, builder, flow_editing, tools
from core.chat.manage import usage as usage_cards
from core.chat.manage.evaluation import text
from core.chat.staff import desk
from core.evaluation import evaluations
from core.language import tr, trn
from core.memory import agent_files, experience, feedback
from core.sources import store as sources
from core.staff import questions, records

routes = web.RouteTableDef()

_HERE = f"{AGENT}/overview"
_DAYS_CHARTED = 30


@routes.get(_HERE)
@view("overview.html")
def show(turn: Turn, query: Query) -> Values:
    agent = turn.managed()
    now = time.time()
    month = usage.in_month(turn.db, agent.id, usage.month_of(now))
    latest = evaluations.latest(turn.db, agent.id)
    status = latest and evaluations.status_of(turn.db, latest)
    budget = budgets.of_agent(turn, agent.id)
    return {
        "status": status,
        "checks_passed": latest and text.checks_passed(latest.result),
        "needs": status and text.still_needs(status.needs),
        "month": month,
        "people": usage.people_since(turn.db, agent.id, usage.month_of(now))[0],
        "cost": usage_cards.cost_of(month.cost, has_spent=month.tokens > 0),
        "ratings": usage_cards.ratings_in(turn.db, agent.id, feedback.month_around(now)),
        "lacking": usage_cards.lacking_in(turn.db, agent.id, feedback.month_around(now)),
        "budget_used": budget and 100 * budget.used_this_month // budget.limits.month,
        "days": usage.by_day(turn.db, agent.id, _DAYS_CHARTED),
        "attention": [*_in_service(turn), *_in_the_build(turn)],
    }


def _in_service(turn: Turn) -> Iterator[tuple[str, str]]:
    """Yields what visitors are waiting for, each with the page on which to see to it."""
    db, agent = turn.db, turn.managed()
    theirs = desk.view_of(turn, agent.id).condition
    if asked := records.count(db, theirs, questions.IS_OPEN):
        words = trn(
            "{count} question waits for an answer.", "{count} questions wait for an answer.", asked
        )
        yield words, "records"
    is_waiting = (records.row.status == "waiting") & records.row.is_question.is_not(True)
    if waiting := records.count(db, theirs, is_waiting, records.is_open()):
        yield (
            trn(
                "{count} record waits for a decision.",
                "{count} records wait for a decision.",
                waiting,
            ),
            "records",
        )
    if budget := budgets.of_agent(turn, agent.id):
        if (share := 100 * budget.used_this_month // budget.limits.month) >= WARNING_PERCENT:
            yield tr("{share}% of this month's budget is used.", share=share), ""
        elif (share := 100 * budget.used_today // budget.today) >= WARNING_PERCENT:
            yield tr("{share}% of today's budget is used.", share=share), ""
    for name in tool_health.failing(db, agent.id):
        yield tr("The tool {name} keeps failing.", name=name), "tools"
    for source in sources.of_agent(db, agent.id):
        if source.failure:
            yield tr("{url} cannot be fetched.", url=source.url), "files"


def _in_the_build(turn: Turn) -> Iterator[tuple[str, str]]:
    db, agent = turn.db, turn.managed()
    if missing := needs.missing_file(db, agent.id):
        yield f"{tr('It still needs:')} {missing}", "files"
    for tool in builder.newest(turn).tools:
        if tools.lacks_access(turn, tool):
            yield tr("The tool {name} needs a key or a sign-in.", name=tool.name), "tools"
    if unread := sum(bool(each.problems) for each in agent_files.in_newest(db, agent).files):
        yield (
            trn("{count} file was not fully read.", "{count} files were not fully read.", unread),
            "files",
        )
    if checked := evaluations.last_checked(db, agent.id):
        if failed := len(checked.result.failures):
            yield (
                trn("{count} check has failed.", "{count} checks have failed.", failed),
                "evaluation",
            )
        if evaluations.status_of(db, checked).is_out_of_date:
            yield tr("The evaluation's results are now out of date."), "evaluation"
    if aside := sum(each.author is None for each in experience.listed(db, agent)):
        yield (
            trn("{count} lesson is set aside.", "{count} lessons are set aside.", aside),
            "experience",
        )
    if flow_editing.current(turn).has_changes:
        yield tr("Your edits of the flow are not saved yet."), "canvas"
    if agent.access == "private":
        yield tr("Only its managers, and people given the right, can use it."), "share"


@routes.post(f"{_HERE}/budget")
@form
def show_budget(turn: Turn, posted: Posted) -> None:
    usage_cards.show_usage(turn)
