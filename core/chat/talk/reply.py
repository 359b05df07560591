"""Shows the result of an agent's run in the chat."""

from collections.abc import Sequence
from dataclasses import replace

from core.chat.base.cards import heading, with_hidden_shown
from core.chat.base.shared_actions import say_to_agent
from core.chat.base.turn import Turn
from core.chat.talk.effect_cards import show_effect
from core.language import tr, tr_noop
from core.memory import files
from core.messages.cards import RATING, Button, Card, Paragraphs, Text
from core.messages.text import is_question
from core.model.types import FailureKind
from core.runs.effects import AFTER_WARNINGS
from core.runs.results import FlowEnded, RunResult, answer_of
from core.runs.run import Run
from core.runs.tools.offers import ChoicesOffered
from core.runs.tools.staff_records import RecordDrafted

_CHOICES_LIFETIME_S = 86_400
SORRY = tr_noop("Sorry, I can't answer just now. Please try again in a little while.")
_FILTERED = tr_noop(
    "Sorry, the content filter of the AI service blocked that. Please try other words."
)


def apology_for(failure_kind: FailureKind) -> str:
    """Returns the apology for a model failure.

    It names the cause only for a content filter, because the person can act on that. Managers are
    told the other causes.
    """
    return tr(_FILTERED if failure_kind is FailureKind.FILTERED else SORRY)


def warn_of_unread(turn: Turn, run: Run) -> None:
    """Warns about input that could not be read, and shows the run's notices.

    Code sends these warnings, so that a model cannot hide that a page was not read.
    """
    unread = [
        line
        for file in run.context.attached
        for line in files.problem_warnings(file.path, file.problems)
    ]
    if lines := [
        x for x in [*run.state.not_read, *unread, *run.state.notices] if x not in run.state.warnings
    ]:
        turn.say(*dict.fromkeys(lines))


def report_interruption(turn: Turn, run: Run, why: str) -> None:
    """Says why a run ended early, and lists the external changes that it had already started."""
    done = [
        tr("This was already sent, or begun: {errand}.", errand=external_call)
        for external_call in run.state.calls_made
    ]
    turn.say(why, *done)


def _choices(turn: Turn, run: Run) -> tuple[Button, ...]:
    """Returns the buttons that the agent has offered. A press says exactly its label."""
    offered = (each.options for each in run.effects if isinstance(each, ChoicesOffered))
    labels = [with_hidden_shown(each) for each in next(offered, ())]
    options = turn.own_choice(_CHOICES_LIFETIME_S) if labels else {}
    return tuple(turn.button(each, say_to_agent.bind(each, False), **options) for each in labels)


def deliver(
    turn: Turn, run: Run, result: RunResult, answer_id: int, lead: Sequence[Text], speaker: str
) -> None:
    """Sends the answer, what the tools made, any warnings, and then cards with buttons."""
    if answer := answer_of(result):
        texts = (*lead, Text(answer, "markdown"))
        body = Paragraphs(texts, _choices(turn, run), rating=f"{RATING}{answer_id}")
        turn.send(Card(body, speaker=speaker))
        is_in_thread = turn.is_in_room and not (turn.event.is_group or run.context.is_scheduled)
        if is_in_thread and (body.buttons or is_question(answer)):
            turn.await_answer("")  # They need not mention the bot to answer.
    elif lead and not run.context.is_scheduled:
        turn.say(*lead)
    for effect in run.effects:
        if effect.order < AFTER_WARNINGS:
            show_effect(effect, turn, run.context)
    if run.state.warnings:
        has_failed = isinstance(result, FlowEnded) and result.ending == "failed"
        title = tr("The run failed") if has_failed else tr("⚠️ Completed with warnings")
        turn.say(heading(title), *run.state.warnings)
    has_several_drafts = len(run.effects.of(RecordDrafted)) > 1
    for effect in run.effects:
        if isinstance(effect, RecordDrafted):
            effect = replace(effect, is_one_of_several=has_several_drafts)
        if effect.order >= AFTER_WARNINGS:
            show_effect(effect, turn, run.context)
