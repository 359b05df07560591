"""`/evaluation`: shows the card with an agent's score and checks."""

from sqlalchemy import Connection

from core.agents import access, versions
from core.chat.base.actions import Runnable, action
from core.chat.base.buttons import add_button
from core.chat.base.shared_actions import ask_for_files, lead_on, open_agent, review_tools
from core.chat.base.turn import Turn, card
from core.chat.manage.evaluation.fix import fix_it
from core.chat.manage.evaluation.pinned_checks import list_pins, pin_check
from core.chat.manage.evaluation.start import (
    of_this_agent,
    rerun,
    run_adversarial,
    start,
)
from core.chat.manage.evaluation.text import BROKEN, describe
from core.chat.manage.publish import publish
from core.evaluation import evaluations
from core.evaluation.evaluations import Evaluation, EvaluationStatus
from core.language import tr
from core.messages.cards import Button, Card, distinct_labels
from core.messages.events import Job
from core.people import person as persons


def card_of(
    db: Connection, evaluation: Evaluation, *, slot: str = "", in_full: bool = False
) -> Card:
    status = evaluations.status_of(db, evaluation)
    buttons = [] if evaluation.state == "running" else _buttons(db, status, in_full)
    return card(*describe(status, in_full=in_full), buttons=buttons, slot=slot)


def offers_fix(status: EvaluationStatus) -> bool:
    is_current = status.latest.version == status.newest and not status.is_busy
    return bool(status.latest.result.mendable) and is_current and status.policy.when != "off"


def _buttons(db: Connection, status: EvaluationStatus, in_full: bool) -> list[Button]:
    latest = status.latest
    shown = latest if latest.result.checks or latest.is_adversarial else status.checked

    def button(label: str, runnable: Runnable) -> list[Button]:
        return [add_button(db, label, runnable, agent_id=latest.agent_id)]

    buttons = []
    if offers_fix(status):
        buttons += button(tr("Fix it"), fix_it.bind(latest.id))
    lacks = {each.lacks for each in latest.result.checks}
    if "file" in lacks:
        buttons += button(tr("Add files"), ask_for_files)
    if "key" in lacks and status.needs:
        buttons += button(tr("Give it access"), lead_on)
    if "look_up" in lacks:
        buttons += button(tr("Its look-ups"), review_tools)
    if shown and shown.result.checks and not in_full:
        buttons += button(tr("Details"), show_details.bind(latest.id))
    if latest.is_adversarial:
        return buttons + ([] if status.is_busy else button(tr("Run them again"), run_adversarial))
    if shown and in_full:
        checks = shown.result.checks
        for number, name in enumerate(distinct_labels([each.quote for each in checks]), 1):
            if checks[number - 1].can_be_pinned:
                buttons += button(tr("Pin: {check}", check=name), pin_check.bind(shown.id, number))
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


def report(db: Connection, evaluation: Evaluation, job: Job) -> list[Card]:
    """Returns an evaluation's live card, or a refusal if its reader is no longer a manager."""
    reader = persons.by_id(db, job.reader_id)
    if reader and not access.manages(db, reader, evaluation.agent_id):
        return [card(tr(access.NOT_A_MANAGER), slot=job.slot)]
    result = evaluation.result
    cards = [card_of(db, evaluation, slot=job.slot)]
    # That card may be far up in the chat, where nobody sees it change.
    if not evaluation.with_checks and result.is_broken:
        cards.append(
            card(
                tr(BROKEN, version=evaluation.version),
                buttons=[
                    add_button(db, tr("Evaluation"), show_evaluation, agent_id=evaluation.agent_id)
                ],
            )
        )
    return cards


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
        turn.send(card_of(turn.db, latest, in_full=in_full))


@action("show_details")
def show_details(turn: Turn, evaluation_id: int) -> None:
    turn.send(card_of(turn.db, of_this_agent(turn, evaluation_id), in_full=True))
