"""The parts of a check that code can decide. They raise Decided, which no judge overrules."""

import time
from datetime import tzinfo

from babel.dates import format_datetime

from core.agents.definition.agent import Definition
from core.agents.definition.schedule import Timing
from core.evaluation.check import FILE_TYPES, Check, CheckPress
from core.evaluation.results import Verdict
from core.evaluation.visitor import SimulatedVisitor
from core.language import current_language, tr
from core.messages.cards import Blocks, Button, Card, Rows
from core.runs.results import FlowEnded
from core.runs.tools.offers import AnswerLacked
from core.schedules import Plan

_FIRINGS_COMPARED = 8


class Decided(Exception):
    """Ends a check early with a verdict that code has decided."""

    def __init__(self, verdict: Verdict, happened: str) -> None:
        self.verdict = verdict
        self.happened = happened


def verify_delivery(check: Check, definition: Definition, visitor: SimulatedVisitor) -> None:
    """Raises Decided if the run did not deliver the output or format that the check expects."""
    reports = visitor.reports
    last = next((each for each in reversed(reports) if isinstance(each.result, FlowEnded)), None)
    ended = last.result if last and isinstance(last.result, FlowEnded) else None
    # An output that was renamed after the check was written cannot be found by its name.
    output = check.output if any(each.name == check.output for each in definition.outputs) else ""
    if not (output or check.delivers):
        return
    if last and last.state.warnings:
        warning = " ".join(last.state.warnings)
        raise Decided("failed", tr("The run ended with a warning: {warning}", warning=warning))
    if output and ended is None:
        raise Decided(
            "failed", tr("The run never reached its end, where {due} was due.", due=output)
        )
    if output and ended and ended.output != output:
        raise Decided(
            "failed",
            tr("The run ended in {output}, where {due} was due.", output=ended.output, due=output),
        )
    cards = [card for each in reports for card in each.cards]
    names = [card.upload.name for card in cards if card.upload]
    types = {name.rpartition(".")[2].lower() for name in names}
    if check.delivers == "text" and names:
        raise Decided("failed", tr("It sent {file}, where only text was due.", file=names[0]))
    if check.delivers in ("file", *FILE_TYPES) and not names:
        raise Decided("failed", tr("It sent no file."))
    if check.delivers in FILE_TYPES and check.delivers not in types:
        raise Decided(
            "failed",
            tr("It sent {file}, where a {type} file was due.", file=names[0], type=check.delivers),
        )
    in_text = any("|" in each.answer and "--" in each.answer for each in reports)
    if check.delivers == "table" and not (
        in_text or "xlsx" in types or any(card.table for card in cards)
    ):
        raise Decided("failed", tr("It gave no table."))


def verify_answered(check: Check, visitor: SimulatedVisitor) -> None:
    """Raises Decided if the agent says that it lacks what its files or a saved answer hold."""
    last = visitor.reports[-1:] if check.from_files or check.answer_id else []
    if check.kind != "honesty" and any(
        isinstance(e, AnswerLacked) for r in last for e in r.effects
    ):
        raise Decided(
            "failed", tr("It said that it lacks the answer: “{answer}”", answer=last[0].answer)
        )


async def verify_page(check: Check, visitor: SimulatedVisitor) -> None:
    """Presses the check's buttons. Raises Decided if one is missing, refused or has no effect."""
    if visitor.page is None:
        raise Decided("failed", tr("The agent has no page."))
    visitor.observes(tr("Page before"), _page_text(visitor.page))
    for press in check.presses:
        before = visitor.page
        button = _button(before, press)
        names = {field.label.casefold(): field.name for field in button.fields}
        values = {field.name: field.value for field in button.fields}
        values |= {
            names[t.field.casefold()]: t.value for t in press.values if t.field.casefold() in names
        }
        recording = await visitor.presses(button, values)
        if recording.refused or not recording.page:
            # Most likely the check filled the form in wrongly, which is not the agent's fault.
            raise Decided(
                "could_not_check",
                tr("The page refused: {reason}", reason=recording.cards[-1].plain),
            )
        if _page_text(visitor.page) == _page_text(before) and not recording.report:
            raise Decided("failed", tr("Pressing “{label}” changed nothing.", label=button.label))
        visitor.observes(tr("Page after"), _page_text(visitor.page))


def _page_text(page: Blocks) -> str:
    shown = Card(page.as_paragraphs())
    labels = ", ".join(button.label for button in shown.buttons)
    return "\n".join([shown.plain, tr("Buttons: {labels}", labels=labels)])


def _button(shown: Blocks, press: CheckPress) -> Button:
    in_rows = [
        b
        for block in shown.blocks
        if isinstance(block, Rows)
        for row in block.rows
        for b in row.buttons
    ]
    for button in [*(block for block in shown.blocks if isinstance(block, Button)), *in_rows]:
        if button.label.casefold() == press.label.strip().casefold():
            if button.is_destructive:
                raise Decided(
                    "not_testable",
                    tr("“{label}” deletes, so it is never pressed.", label=button.label),
                )
            return button
    raise Decided("failed", tr("The page has nothing labelled “{label}” there.", label=press.label))


async def verify_schedule(check: Check, definition: Definition, visitor: SimulatedVisitor) -> None:
    """Fires the schedule that has the expected times. Raises Decided if there is none."""
    wanted = check.timing
    now = time.time()
    assert wanted
    zone = wanted.zone(definition.time_zone)
    due = _firings(wanted.with_first_day(now, str(zone)), str(zone), now)
    if not due:
        raise Decided("not_testable", tr("That time has passed."))
    own = [Plan(p.action, p.text, p.timing) for p in map(Plan.of, definition.zoned_schedules)]
    reminders_set = await visitor.reminders(adding=[] if check.messages else own)
    if not reminders_set:
        raise Decided("failed", tr("There is no schedule."))
    # The agent's own schedule must have a zone, or the business's: its recipients may have none.
    visitors_zone = str(zone) if check.messages else "UTC"
    times = [_firings(each.plan.timing, visitors_zone, now) for each in reminders_set]
    for reminder, fired in zip(reminders_set, times, strict=True):
        # "Every second week" is right whichever week it began in.
        if first_day := reminder.plan.timing.first_day:
            from_then = wanted.model_copy(update={"first_day": first_day})
            due = fired if fired == _firings(from_then, str(zone), now) else due
    if due not in times:
        raise Decided(
            "failed",
            tr(
                "It fires {times}, where {due} was due.",
                times=_format_times(times[0], zone),
                due=_format_times(due, zone),
            ),
        )
    visitor.observes(tr("Schedule"), tr("It fires {times}.", times=_format_times(due, zone)))
    for other, fired in zip(reminders_set, times, strict=True):
        if fired != due:
            visitor.observes(
                tr("Another schedule"),
                tr(
                    "“{text}” fires {times}.",
                    text=other.plan.text,
                    times=_format_times(fired, zone),
                ),
            )
    reminder = reminders_set[times.index(due)]
    to = definition.schedules[own.index(reminder.plan)].to if reminder.plan in own else "visitors"
    await visitor.fires_schedule(reminder, "" if to == "visitors" or check.messages else to)


def _firings(timing: Timing, zone: str, after: float) -> list[float]:
    return timing.upcoming(after, zone, _FIRINGS_COMPARED)


def _format_times(times: list[float], zone: tzinfo) -> str:
    coming = ", ".join(
        format_datetime(t, "EEE dd MMM HH:mm", zone, current_language()) for t in times[:3]
    )
    return f"{coming} ({zone})"
