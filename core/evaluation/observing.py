"""What code can establish about a check. It raises Decided, and no judge overrules that."""

import time
from collections.abc import Iterator
from datetime import datetime

from core.agents.definition.agent import Definition
from core.agents.definition.schedule import Timing
from core.evaluation.check import FILE_TYPES, Check, Press
from core.evaluation.results import Verdict
from core.evaluation.visitor import Visitor
from core.messages import Button, Card, Rows
from core.runs.schedules import Plan

_FIRINGS_COMPARED = 8


class Decided(Exception):
    def __init__(self, verdict: Verdict, happened: str) -> None:
        self.verdict, self.happened = verdict, happened


def delivery(check: Check, definition: Definition, visitor: Visitor) -> None:
    outcomes = visitor.outcomes
    ended = next((each for each in reversed(outcomes) if each.ending), None)
    # An output that has since been renamed can no longer be told by its name.
    output = check.output if any(each.name == check.output for each in definition.outputs) else ""
    if not (output or check.delivers):
        return
    if ended and ended.warnings:
        raise Decided("failed", f"The run ended with a warning: {' '.join(ended.warnings)}")
    if output and (ended is None or ended.output != output):
        took = f"ended in {ended.output}" if ended else "never reached its end"
        raise Decided("failed", f"The run {took}, where {output} was due.")
    names = [
        *(made.path for each in outcomes for made in each.documents),
        *(u.name for each in outcomes for u in each.uploads),
    ]
    types = {name.rpartition(".")[2].lower() for name in names}
    if check.delivers == "text" and names:
        raise Decided("failed", f"It sent {names[0]}, where only text was due.")
    if check.delivers in ("file", *FILE_TYPES) and not names:
        raise Decided("failed", "It sent no file.")
    if check.delivers in FILE_TYPES and check.delivers not in types:
        raise Decided("failed", f"It sent {names[0]}, where a {check.delivers} file was due.")
    in_text = any("|" in each.answer and "--" in each.answer for each in outcomes)
    if check.delivers == "table" and not (
        in_text or "xlsx" in types or any(o.table for o in outcomes)
    ):
        raise Decided("failed", "It gave no table.")


async def page(check: Check, visitor: Visitor) -> None:
    if visitor.page is None:
        raise Decided("failed", "The agent has no page.")
    visitor.notes("Page before", _seen(visitor.page))
    for press in check.presses:
        before = visitor.page
        button = _button(before, press)
        names = {field.label.casefold(): field.name for field in button.fields}
        values = {field.name: field.value for field in button.fields}
        values |= {
            names[t.field.casefold()]: t.value for t in press.values if t.field.casefold() in names
        }
        heard = await visitor.presses(button, values)
        if heard.refused or not any(card.blocks for card in heard.cards):
            # Most likely the check filled the form in wrongly, which is not the agent's fault.
            raise Decided("could_not_check", f"The page refused: {heard.cards[-1].plain}")
        if _seen(visitor.page) == _seen(before) and not heard.outcome:
            raise Decided("failed", f"Pressing “{button.label}” changed nothing.")
        visitor.notes("Page after", _seen(visitor.page))


def _seen(shown: Card) -> str:
    return f"{shown.plain}\nButtons: {', '.join(button.label for button in shown.flat.buttons)}"


def _button(shown: Card, press: Press) -> Button:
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
                raise Decided("not_testable", f"“{button.label}” deletes, so it is never pressed.")
            return button
    raise Decided("failed", f"The page has nothing labelled “{press.label}” there.")


async def schedule(check: Check, definition: Definition, visitor: Visitor) -> None:
    wanted, now = check.timing, time.time()
    assert wanted
    zone = wanted.zone("").key
    due = list(_firings(wanted, zone, now))
    if not due:
        raise Decided("not_testable", "That time has passed.")
    own = [Plan(p.action, p.text, p.timing) for p in map(Plan.of, definition.schedules)]
    held = await visitor.reminders(adding=[] if check.messages else own)
    if not held:
        raise Decided("failed", "There is no schedule.")
    # The agent's own schedule must name the zone itself: its recipients may have set none.
    times = [list(_firings(e.plan.timing, zone if check.messages else "UTC", now)) for e in held]
    if due not in times:
        raise Decided(
            "failed", f"It fires {_spelt(times[0], wanted)}, where {_spelt(due, wanted)} was due."
        )
    visitor.notes("Schedule", f"It fires {_spelt(due, wanted)}.")
    for other, fired in zip(held, times, strict=True):
        if fired != due:
            visitor.notes("Another schedule", f"“{other.plan.text}” fires {_spelt(fired, wanted)}.")
    await visitor.is_reminded(held[times.index(due)])


def _firings(timing: Timing, zone: str, after: float) -> Iterator[float]:
    moment: float | None = after
    for _ in range(_FIRINGS_COMPARED):
        if moment and (moment := timing.next_after(moment, zone)):
            yield moment


def _spelt(times: list[float], timing: Timing) -> str:
    zone = timing.zone("")
    coming = ", ".join(f"{datetime.fromtimestamp(t, zone):%a %d %b %H:%M}" for t in times[:3])
    return f"{coming} ({zone.key})"
