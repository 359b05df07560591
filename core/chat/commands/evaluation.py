"""Starting an evaluation, and showing where an agent stands."""

from sqlalchemy import Connection

from core.agents import access, versions
from core.chat import actions
from core.chat.actions import action
from core.chat.commands.navigation import open_agent
from core.chat.commands.publishing import publish
from core.chat.evaluation_card import describe
from core.chat.turn import Turn, card
from core.delivery.inbox import Inbox
from core.evaluation import records
from core.evaluation.records import Evaluation
from core.messages import Address, Card, Job
from core.people import person as persons


def card_of(db: Connection, evaluation: Evaluation, *, live: bool, in_full: bool = False) -> Card:
    """A live card is replaced by the next live one of the same evaluation."""
    standing, agent_id = records.standing(db, evaluation), evaluation.agent_id
    buttons = []
    if standing.has_requests and not standing.is_busy:
        label = "Rerun evaluation" if standing.checked else "Run evaluation"
        buttons.append(actions.button(db, label, rerun, agent_id))
    if evaluation.version and evaluation.state != "running":
        buttons.append(actions.button(db, "Try it", open_agent, agent_id))
        if standing.is_publishable:
            buttons.append(
                actions.button(db, "Publish", publish, agent_id, number=evaluation.version)
            )
    return card(
        *describe(standing, in_full=in_full),
        buttons=buttons,
        slot=_slot(evaluation) if live else "",
    )


def _slot(evaluation: Evaluation) -> str:
    return f"evaluation {evaluation.id}"


def report(db: Connection, evaluation: Evaluation, reader_id: int | None) -> Card:
    reader = persons.by_id(db, reader_id)
    if reader and not access.manages(db, reader, evaluation.agent_id):
        return card(access.NOT_A_MANAGER, slot=_slot(evaluation))
    return card_of(db, evaluation, live=True)


def queue(
    db: Connection,
    inbox: Inbox,
    evaluation: Evaluation,
    address: Address,
    reader_id: int | None = None,
) -> None:
    """An agent's evaluations share a lane, so they run one at a time."""
    job = Job("evaluation", evaluation.id, address, reader_id)
    inbox.put_job(db, job, lane=f"evaluations of {evaluation.agent_id}")


def _start(turn: Turn, evaluation: Evaluation) -> None:
    turn.send(card_of(turn.db, evaluation, live=True))
    reader_id = turn.person.id if turn.event.is_private else None
    queue(turn.db, turn.services.inbox, evaluation, turn.event.address, reader_id)


def score_build(turn: Turn) -> None:
    _start(turn, records.after_build(turn.db, turn.managed()))


@action
def rerun(turn: Turn) -> None:
    limited = turn.services.limited
    _start(turn, records.on_request(turn.db, turn.managed(), turn.person, limited=limited))


@action
def show_evaluation(turn: Turn) -> None:
    agent = turn.managed()
    latest = records.latest(turn.db, agent.id)
    if latest is None or latest.version != agent.newest:
        # An import is made with no model at hand, so it is scored when someone first looks.
        versions.get(turn.db, agent.id, agent.newest)
        _start(turn, records.score_only(turn.db, agent))
    else:
        in_full = turn.event.text.strip().lower() == "full"
        turn.send(card_of(turn.db, latest, live=False, in_full=in_full))
