"""An agent's evaluation: its score, each check with its transcript, and the adversarial tests."""

from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query
from bots.web.site.views import AGENT, Values, view
from core.chat.base.turn import Turn
from core.chat.manage.evaluation import card, fix, pinned_checks, start, text
from core.errors import NotFound
from core.evaluation import evaluations
from core.evaluation.evaluations import Evaluation
from core.language import tr

routes = web.RouteTableDef()

_HERE = f"{AGENT}/evaluation"


def is_builder_busy(turn: Turn) -> bool:
    return turn.services.inbox.lanes.is_busy(turn.db, turn.event.lane)


def _section(turn: Turn, evaluation: Evaluation | None) -> Values | None:
    if evaluation is None:
        return None
    status = evaluations.status_of(turn.db, evaluation)
    texts, result = text.summarise(status)
    is_own = result is evaluation.result
    return {
        "status": status,
        "texts": list(filter(None, texts)),
        "checks": [(each, text.kind_of(each), text.mark_of(each)) for each in result.checks],
        "shown_id": evaluation.id if is_own or not status.checked else status.checked.id,
        "offers_fix": card.offers_fix(status),
    }


@routes.get(_HERE)
@view("evaluation.html")
def show(turn: Turn, query: Query) -> Values:
    agent = turn.managed()
    latest = evaluations.latest(turn.db, agent.id)
    return {
        "score": _section(turn, latest),
        "is_unscored": latest is None or latest.version != agent.newest,
        "adversarial": _section(turn, evaluations.latest_adversarial(turn.db, agent.id)),
        "is_busy": evaluations.is_busy(turn.db, agent.id),
        "is_builder_busy": is_builder_busy(turn),
        "scope": tr(text.SCOPE),
    }


@routes.post(f"{_HERE}/score")
@form
def score(turn: Turn, posted: Posted) -> None:
    card.show_evaluation(turn)


@routes.post(f"{_HERE}/rerun")
@form
def rerun(turn: Turn, posted: Posted) -> None:
    start.rerun(turn)


@routes.post(f"{_HERE}/adversarial")
@form
def run_adversarial(turn: Turn, posted: Posted) -> None:
    start.run_adversarial(turn)


@routes.post(f"{_HERE}/fix")
@form
def fix_it(turn: Turn, posted: Posted) -> None:
    """Has the builder mend what failed. Its chat shows the work, and can stop it."""
    if not is_builder_busy(turn):
        turn.follow_up(turn.event, fix.fix_it.bind(posted.number("id")))
    posted.then = f"/a/{turn.managed().slug}/builder"


@routes.post(f"{_HERE}/pin")
@form
def pin(turn: Turn, posted: Posted) -> None:
    evaluation = start.of_this_agent(turn, posted.number("id"))
    number = posted.number("number")
    if not (
        0 < number <= len(evaluation.result.checks) and evaluation.result.checks[number - 1].check
    ):
        raise NotFound
    pinned_checks.pin_check(turn, evaluation.id, number)


@routes.post(f"{_HERE}/pins")
@form
def list_pins(turn: Turn, posted: Posted) -> None:
    pinned_checks.list_pins(turn)
