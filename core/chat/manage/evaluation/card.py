"""`/evaluation`: shows the card with an agent's score and checks."""

from sqlalchemy import Connection

from core.agents import access, versions
from core.chat.base.actions import Runnable, action
from core.chat.base.buttons import add_button
from core.chat.base.shared_actions import open_agent
from core.chat.base.turn import Turn, card
from core.chat.manage.evaluation.fix import fix_it
from core.chat.manage.evaluation.pinned_checks import list_pins, pin_check
from core.chat.manage.evaluation.start import (
    live_slot,
    of_this_agent,
    rerun,
    run_adversarial,
    start,
)
from core.chat.manage.evaluation.text import describe
from core.chat.manage.publish import publish
from core.evaluation import evaluations
from core.evaluation.evaluations import Evaluation, EvaluationStatus
from core.language import tr
from core.messages.cards import Button, Card
from core.people import person as persons


def card_of(db: Connection, evaluation: Evaluation, *, live: bool, in_full: bool = False) -> Card:
    """Returns an evaluation's card. A live card replaces the evaluation's previous live card."""
    status = evaluations.status_of(db, evaluation)
    buttons = [] if evaluation.state == "running" else _buttons(db, status, in_full)
    return card(
        *describe(status, in_full=in_full),
        buttons=buttons,
        slot=live_slot(evaluation) if live else "",
    )


def offers_fix(status: EvaluationStatus) -> bool:
    is_current = status.latest.version == status.newest and not status.is_busy
    return bool(status.latest.result.failures) and is_current and status.policy.when != "off"


def _buttons(db: Connection, status: EvaluationStatus, in_full: bool) -> list[Button]:
    latest = status.latest
    shown = latest if latest.result.checks or latest.is_adversarial else status.checked

    def button(label: str, runnable: Runnable) -> list[Button]:
        return [add_button(db, label, runnable, agent_id=latest.agent_id)]

    buttons = []
    if offers_fix(status):
        buttons += button(tr("Fix it"), fix_it.bind(latest.id))
    if shown and shown.result.checks and not in_full:
        buttons += button(tr("Details"), show_details.bind(latest.id))
    if latest.is_adversarial:
        return buttons + ([] if status.is_busy else button(tr("Run them again"), run_adversarial))
    if shown and in_full:
        for number, check in enumerate(shown.result.checks, 1):
            if check.check and not check.check.pin_id and check.verdict != "not_testable":
                buttons += button(
                    tr("Pin {number}", number=number), pin_check.bind(shown.id, number)
                )
        buttons += button(tr("Pinned checks"), list_pins)
    if status.offers_rerun:
        buttons += button(tr("Rerun evaluation") if status.checked else tr("Run evaluation"), rerun)
    if in_full and latest.version and status.policy.when != "off":
        buttons += button(tr("Adversarial tests"), run_adversarial)
    if latest.version:
        buttons += button(tr("Try it"), open_agent)
    if status.is_publishable and latest.version:
        buttons += button(tr("Publish"), publish.bind(latest.version))
    return buttons


def report(db: Connection, evaluation: Evaluation, reader_id: int | None) -> Card:
    """Returns an evaluation's live card, or a refusal if its reader is no longer a manager."""
    reader = persons.by_id(db, reader_id)
    if reader and not access.manages(db, reader, evaluation.agent_id):
        return card(tr(access.NOT_A_MANAGER), slot=live_slot(evaluation))
    return card_of(db, evaluation, live=True)


@action("show_evaluation")
def show_evaluation(turn: Turn) -> None:
    agent = turn.managed()
    latest = evaluations.latest(turn.db, agent.id)
    if latest is None or latest.version != agent.newest:
        # No model is available during an import, so the version is scored when first viewed.
        versions.get(turn.db, agent.id, agent.newest)  # This refuses if nothing is built.
        start(turn, evaluations.add_score_only(turn.db, agent))
    elif latest.state == "running":
        # A second copy of the live card would never be updated, so a notice is sent instead.
        turn.say(
            tr(
                "Version {version} is being evaluated. Its card will show the result.",
                version=latest.version,
            )
        )
    else:
        in_full = turn.event.text.strip().lower() == "full"
        turn.send(card_of(turn.db, latest, live=False, in_full=in_full))


@action("show_details")
def show_details(turn: Turn, evaluation_id: int) -> None:
    turn.send(card_of(turn.db, of_this_agent(turn, evaluation_id), live=False, in_full=True))
