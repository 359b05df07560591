"""Starting an evaluation, and showing where an agent stands."""

from typing import Any

from sqlalchemy import Connection

from core.agents import access, versions
from core.chat import actions
from core.chat.actions import action
from core.chat.commands.navigation import open_agent
from core.chat.evaluation_card import describe
from core.chat.turn import Turn, card
from core.delivery.inbox import Inbox
from core.errors import NotFound, Refusal
from core.evaluation import policy, records
from core.evaluation.policy import When
from core.evaluation.records import Evaluation, Standing
from core.language import phrase, spoken, tr
from core.messages import Address, Button, Card, Event, Job
from core.people import person as persons

_POLICIES: dict[When, str] = {
    "first_build": phrase("first_build"),
    "every_build": phrase("every_build"),
    "off": phrase("off"),
}


def card_of(db: Connection, evaluation: Evaluation, *, live: bool, in_full: bool = False) -> Card:
    """A live card is replaced by the next live one of the same evaluation."""
    standing = records.standing(db, evaluation)
    buttons = [] if evaluation.state == "running" else _buttons(db, standing, in_full)
    return card(
        *describe(standing, in_full=in_full),
        buttons=buttons,
        slot=_slot(evaluation) if live else "",
    )


def _buttons(db: Connection, standing: Standing, in_full: bool) -> list[Button]:
    latest = standing.latest
    shown = latest if latest.result.checks or latest.is_adversarial else standing.checked

    def button(label: str, name: str, **arguments: Any) -> list[Button]:
        # By name, since most of those actions themselves start an evaluation.
        return [actions.button(db, label, actions.named(name), latest.agent_id, **arguments)]

    buttons = []
    is_current = latest.version == standing.newest and not standing.is_busy
    if latest.result.failures and is_current and standing.policy.when != "off":
        buttons += button(tr("Fix it"), "fix_it", evaluation_id=latest.id)
    if shown and shown.result.checks and not in_full:
        buttons += button(tr("Details"), "show_details", evaluation_id=latest.id)
    if latest.is_adversarial:
        return buttons + (
            [] if standing.is_busy else button(tr("Run them again"), "run_adversarial")
        )
    if shown and in_full:
        for number, check in enumerate(shown.result.checks, 1):
            if check.check and not check.check.pin_id and check.verdict != "not_testable":
                buttons += button(
                    tr("Pin {number}", number=number),
                    "pin_check",
                    evaluation_id=shown.id,
                    number=number,
                )
        buttons += button(tr("Pinned checks"), "list_pins")
    if standing.offers_rerun:
        buttons += button(
            tr("Rerun evaluation") if standing.checked else tr("Run evaluation"), "rerun"
        )
    if in_full and latest.version and standing.policy.when != "off":
        buttons += button(tr("Adversarial tests"), "run_adversarial")
    if latest.version:
        buttons += button(tr("Try it"), open_agent.__name__)
    if standing.is_publishable and latest.version:
        buttons += button(tr("Publish"), "publish", number=latest.version)
    return buttons


def _slot(evaluation: Evaluation) -> str:
    return f"evaluation {evaluation.id}"


def report(db: Connection, evaluation: Evaluation, reader_id: int | None) -> Card:
    reader = persons.by_id(db, reader_id)
    if reader and not access.manages(db, reader, evaluation.agent_id):
        return card(tr(access.NOT_A_MANAGER), slot=_slot(evaluation))
    return card_of(db, evaluation, live=True)


def queue(
    db: Connection,
    inbox: Inbox,
    evaluation: Evaluation,
    address: Address,
    reader_id: int | None = None,
    then: Event | None = None,
) -> None:
    """An agent's evaluations share a lane, so they run one at a time."""
    job = Job("evaluation", evaluation.id, address, reader_id, then, spoken())
    inbox.put_job(db, job, lane=f"evaluations of {evaluation.agent_id}")


def start(turn: Turn, evaluation: Evaluation, then: str = "", **arguments: object) -> None:
    """`then` names an action to be done, as the same person, once the result is in."""
    turn.send(card_of(turn.db, evaluation, live=True))
    reader_id = turn.person.id if turn.event.is_private else None
    onward = (
        turn.event_for(turn.event, then, evaluation_id=evaluation.id, **arguments) if then else None
    )
    queue(turn.db, turn.services.inbox, evaluation, turn.event.address, reader_id, onward)


def score_build(turn: Turn) -> None:
    start(turn, records.after_build(turn.db, turn.managed()))


def of_this_agent(turn: Turn, evaluation_id: int) -> Evaluation:
    agent, evaluation = turn.managed(), records.get(turn.db, evaluation_id)
    if evaluation is None or evaluation.agent_id != agent.id:
        raise NotFound(tr(access.NOT_A_MANAGER))
    return evaluation


@action
def rerun(turn: Turn) -> None:
    start(
        turn,
        records.on_request(turn.db, turn.managed(), turn.person, limited=turn.services.limited),
    )


@action
def run_adversarial(turn: Turn) -> None:
    agent, limited = turn.managed(), turn.services.limited
    start(
        turn, records.on_request(turn.db, agent, turn.person, limited=limited, is_adversarial=True)
    )


@action
def show_evaluation(turn: Turn) -> None:
    agent = turn.managed()
    latest = records.latest(turn.db, agent.id)
    if latest is None or latest.version != agent.newest:
        # An import is made with no model at hand, so it is scored when someone first looks.
        versions.get(turn.db, agent.id, agent.newest)  # Refuses if nothing is built.
        start(turn, records.score_only(turn.db, agent))
    elif latest.state == "running":
        # Not the live card again: nothing would ever replace this copy of it.
        turn.say(
            tr(
                "Version {version} is being evaluated. Its card will show the result.",
                version=latest.version,
            )
        )
    else:
        in_full = turn.event.text.strip().lower() == "full"
        turn.send(card_of(turn.db, latest, live=False, in_full=in_full))


@action
def show_details(turn: Turn, evaluation_id: int) -> None:
    turn.send(card_of(turn.db, of_this_agent(turn, evaluation_id), live=False, in_full=True))


@action
def show_policy(turn: Turn) -> None:
    agent = turn.managed()
    choices = {
        tr("The first build"): "first_build",
        tr("Every build"): "every_build",
        tr("Off"): "off",
        tr("As for everyone"): None,
    }
    buttons = [turn.button(label, set_policy, when=when) for label, when in choices.items()]
    policy_now = tr(_POLICIES[policy.of_agent(turn.db, agent.id).when])
    lead = tr(
        "The policy for the owner of {name} is {policy}. Only the operator can change it.",
        name=agent.name,
        policy=policy_now,
    )
    turn.say(lead, buttons=buttons if turn.person.is_operator else [])


@action
def set_policy(turn: Turn, when: When | None) -> None:
    if not turn.person.is_operator:
        raise Refusal(tr("Only the operator can do that."))
    policy.set_for_owner(turn.db, turn.managed().owner_id, when)
    show_policy(turn)
