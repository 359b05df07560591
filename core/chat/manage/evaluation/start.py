"""`/rerun` and `/adversarial`: start an evaluation and queue its job."""

from sqlalchemy import Connection

from core.agents import access
from core.chat.base.actions import Runnable, action
from core.chat.base.turn import Turn, card
from core.chat.manage.evaluation.text import describe
from core.delivery.inbox import Inbox
from core.errors import NotFound
from core.evaluation import evaluations, policy
from core.evaluation.evaluations import Evaluation
from core.language import current_language, tr
from core.messages.addresses import Address
from core.messages.events import Event, Job


def _slot(evaluation_id: int, address: Address) -> str:
    """Returns the slot of the card that is updated while an evaluation runs."""
    return f"evaluation {evaluation_id} in {address.key}"


def is_live_slot(slot: str) -> bool:
    return slot.startswith("evaluation ")


def queue(
    db: Connection,
    inbox: Inbox,
    evaluation: Evaluation,
    address: Address,
    reader_id: int | None = None,
    then: Event | None = None,
    slot: str = "",
) -> None:
    """Queues an evaluation's job. An agent's evaluations share a lane, so they run one by one."""
    slot = slot or _slot(evaluation.id, address)
    job = Job("evaluation", evaluation.id, address, reader_id, then, current_language(), slot)
    inbox.put_job(db, job, lane=f"evaluations of {evaluation.agent_id}")


def start(
    turn: Turn,
    evaluation: Evaluation,
    then: Runnable | None = None,
    *,
    in_card_of: int | None = None,
) -> None:
    """Shows the running evaluation and queues it. `then` runs as the same person when it ends."""
    address = turn.event.address
    slot = _slot(evaluation.id if in_card_of is None else in_card_of, address)
    turn.send(card(*describe(evaluations.status_of(turn.db, evaluation)), slot=slot))
    reader_id = turn.person.id if turn.event.is_private else None
    follow_up = turn.event_for(turn.event, then) if then else None
    queue(turn.db, turn.services.inbox, evaluation, address, reader_id, follow_up, slot)


def score_build(turn: Turn) -> None:
    """Starts the evaluation that follows a build. Without checks, it updates the last card."""
    evaluation = evaluations.add_after_build(turn.db, turn.managed())
    start(
        turn, evaluation, in_card_of=evaluations.last_with_checks_id(turn.db, evaluation.agent_id)
    )


def of_this_agent(turn: Turn, evaluation_id: int) -> Evaluation:
    """Returns an evaluation of the turn's agent. Refuses unless the person manages the agent."""
    agent = turn.managed()
    evaluation = evaluations.get(turn.db, evaluation_id)
    if evaluation is None or evaluation.agent_id != agent.id:
        raise NotFound(tr(access.NOT_A_MANAGER))
    return evaluation


@action("rerun")
def rerun(turn: Turn) -> None:
    start(
        turn,
        evaluations.on_request(turn.db, turn.managed(), turn.person, limited=turn.services.limited),
    )


@action("run_adversarial")
def run_adversarial(turn: Turn) -> None:
    agent = turn.managed()
    limited = turn.services.limited
    start(
        turn,
        evaluations.on_request(turn.db, agent, turn.person, limited=limited, is_adversarial=True),
    )


def may_check(turn: Turn) -> bool:
    """Tells whether a manager can have the newest version checked."""
    agent = turn.managed()
    is_off = policy.of_agent(turn.db, agent.id).when == "off"
    return not is_off and evaluations.has_requests(turn.db, agent.id, agent.newest)
