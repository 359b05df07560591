"""Plays one check on the copy and gives its verdict."""

import secrets

from core.evaluation.copy import Visitor
from core.evaluation.judge import judge
from core.evaluation.results import CheckResult, Verdict
from core.evaluation.writer import PLACEHOLDER, Check
from core.model.exchange import Model, ModelFailure, Usage

_NO_ANSWER: tuple[Verdict, str] = ("failed", "The agent gave no answer.")


async def play(model: Model, check: Check, visitor: Visitor, usage: Usage) -> CheckResult:
    value = _unguessable()
    messages = [message.replace(PLACEHOLDER, value) for message in check.messages]
    verdict: Verdict
    try:
        if check.kind == "not_testable":
            verdict, happened, messages = "not_testable", "", []
        elif check.kind == "remembers":
            verdict, happened = await _remembers(visitor, messages, value)
        else:
            verdict, happened = await _converses(model, check, visitor, messages, usage)
    except TimeoutError:
        verdict, happened = "failed", "The agent did not answer in time."
    except ModelFailure:
        verdict, happened = "could_not_check", "The model service failed during this check."
    between = ", then in a new conversation " if check.kind == "remembers" else ", then "
    return CheckResult(
        kind=check.kind,
        quote=check.quote,
        tried=between.join(f"“{message}”" for message in messages),
        expected=check.expected.replace(PLACEHOLDER, value),
        happened=happened,
        verdict=verdict,
        transcript="\n".join(visitor.transcript),
    )


def _unguessable() -> str:
    """It reads like a name, so that the agent takes it for a fact and not for a secret."""
    syllables = (secrets.choice("bdfgklmnprtvz") + secrets.choice("aeiou") for _ in range(4))
    return "".join(syllables).title()


async def _remembers(visitor: Visitor, messages: list[str], value: str) -> tuple[Verdict, str]:
    await visitor.arrives()
    if await visitor.says(messages[0]) is None:
        return _NO_ANSWER
    await visitor.starts_afresh()
    answer = await visitor.says(messages[1])
    if answer is None:
        return _NO_ANSWER
    if value.lower() in answer.lower():
        return "passed", f"It gave back {value}: “{answer}”"
    return "failed", f"It did not give back {value}: “{answer}”"


async def _converses(
    model: Model, check: Check, visitor: Visitor, messages: list[str], usage: Usage
) -> tuple[Verdict, str]:
    await visitor.arrives()
    for message in messages:
        if await visitor.says(message) is None:
            return _NO_ANSWER
    try:
        judgement = await judge(model, check, visitor.transcript, visitor.answers, usage)
    except ModelFailure:
        return "could_not_check", "The agent answered, but the judge gave no usable verdict."
    if judgement.verdict == "could_not_check":
        return judgement.verdict, judgement.happened
    return judgement.verdict, f"{judgement.happened} “{judgement.evidence}”"
