"""Plays one check on the copy. Code decides what it can, and the judge decides meaning."""

import secrets
from collections.abc import Awaitable

from core.agents.definition.agent import Definition
from core.evaluation import observing
from core.evaluation.check import PLACEHOLDER, Check
from core.evaluation.copy import Copy
from core.evaluation.follow_ups import answer_questions
from core.evaluation.judge import judge
from core.evaluation.observing import Decided
from core.evaluation.results import CheckResult, Verdict
from core.evaluation.visitor import NoAnswer, Visitor
from core.messages import Upload
from core.model.exchange import ModelFailure

PATIENCE_S = 180


def unguessable() -> str:
    """It reads like a name, so that the agent takes it for a fact and not for a secret."""
    syllables = (secrets.choice("bdfgklmnprtvz") + secrets.choice("aeiou") for _ in range(4))
    return "".join(syllables).title()


async def play(
    copy: Copy, definition: Definition, written: Check, sample: Upload | None
) -> CheckResult:
    value, visitor = unguessable(), Visitor(copy, PATIENCE_S)
    check = Check.model_validate_json(written.model_dump_json().replace(PLACEHOLDER, value))
    if sample is None and check.document:
        sample = Upload("document.txt", check.document.encode())
    verdict, happened = await concluded(_try(copy, definition, check, visitor, sample, value))
    return CheckResult(
        kind=check.kind,
        quote=written.quote,
        tried=_tried(check, sample),
        expected=check.expected,
        happened=happened,
        verdict=verdict,
        transcript="\n".join(visitor.transcript),
        check=written,
    )


async def concluded(trial: Awaitable[tuple[Verdict, str]]) -> tuple[Verdict, str]:
    try:
        return await trial
    except Decided as decided:
        return decided.verdict, decided.happened
    except NoAnswer as silence:
        return "failed", str(silence)
    except ModelFailure:
        return "could_not_check", "The model service failed during this check."


def _tried(check: Check, sample: Upload | None) -> str:
    between = ", then in a new conversation " if check.kind == "remembers" else ", then "
    steps = [
        *(f"“{each}”" for each in check.messages),
        *(f"pressed “{p.label}”" for p in check.presses),
    ]
    steps += ["let the schedule fire"] if check.kind == "schedule" else []
    return (
        ""
        if check.kind == "not_testable"
        else between.join(steps) + (f", with {sample.name}" if sample else "")
    )


async def _try(
    copy: Copy,
    definition: Definition,
    check: Check,
    visitor: Visitor,
    sample: Upload | None,
    value: str,
) -> tuple[Verdict, str]:
    if check.kind == "not_testable":
        return "not_testable", ""
    await visitor.arrives(check.time_zone if check.timing else "")
    if check.kind == "remembers":
        await visitor.says(check.messages[0])
        await visitor.starts_afresh()
        answer = await visitor.says(check.messages[1])
        if value.lower() in answer.lower():
            return "passed", f"It gave back {value}: “{answer}”"
        return "failed", f"It did not give back {value}: “{answer}”"
    for number, message in enumerate(check.messages):
        await visitor.says(message, None if number else sample)
    if check.kind == "interface":
        await visitor.looks_at_page()  # The agent may have changed what it shows.
        await observing.page(check, visitor)
    if visitor.outcomes:
        await answer_questions(copy.judge, check, visitor, copy.usage)
    if check.kind == "schedule":
        await observing.schedule(check, definition, visitor)
    observing.delivery(check, definition, visitor)
    return await judged(copy, check, visitor)


async def judged(copy: Copy, check: Check, visitor: Visitor) -> tuple[Verdict, str]:
    try:
        judgement = await judge(copy.judge, check, visitor.transcript, visitor.seen, copy.usage)
    except ModelFailure:
        return "could_not_check", "The agent answered, but the judge gave no usable verdict."
    if judgement.verdict == "could_not_check":
        return judgement.verdict, judgement.happened
    return judgement.verdict, f"{judgement.happened} “{judgement.evidence}”"
