"""Runs one check on the copy. Code decides what it can, and the judge model decides the rest."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from core.agents.definition.agent import Definition
from core.evaluation import booking, code_checks, figure_checks, table_rows
from core.evaluation.check import NEVER_PLAYED, PLACEHOLDER, Check
from core.evaluation.code_checks import Decided
from core.evaluation.follow_ups import answer_questions
from core.evaluation.judge import Case, Judgement, judge_all
from core.evaluation.results import CheckResult, Lack, Verdict
from core.evaluation.temporary_copy import TemporaryCopy
from core.evaluation.visitor import NoAnswer, SimulatedVisitor
from core.language import in_quotes, tr, tr_noop
from core.messages.cards import Upload
from core.model.types import ModelFailure

T = TypeVar("T")

PATIENCE_S = 180

_LACKS: dict[Lack, str] = {
    "file": tr_noop("It still lacks a file that it should answer from."),
    "key": tr_noop("Its tool has no key or sign-in yet."),
    "look_up": tr_noop("It needed a look-up, and checks run only those that you have confirmed."),
}
_THEN = tr_noop("{done}, then {step}")
_THEN_IN_NEW_CONVERSATION = tr_noop("{done}, then in a new conversation {step}")


def random_word() -> str:
    """Returns a random word.

    It looks like a name, so the agent treats it as a fact, not a secret.
    """
    syllables = (secrets.choice("bdfgklmnprtvz") + secrets.choice("aeiou") for _ in range(4))
    return "".join(syllables).title()


@dataclass(frozen=True, slots=True)
class Undecided:
    """A check that was played, and now waits for the judge."""

    case: Case
    conclude: Callable[[Verdict, str], CheckResult]


async def play(
    copy: TemporaryCopy, definition: Definition, written: Check, sample: Upload | None
) -> CheckResult | Undecided:
    """Runs one check with a new visitor. Returns its result, if code can decide it."""
    value = random_word()
    visitor = SimulatedVisitor(copy, PATIENCE_S)
    check = Check.model_validate_json(written.model_dump_json().replace(PLACEHOLDER, value))
    if sample is None and check.document:
        sample = Upload("document.txt", check.document.encode())

    def conclude(verdict: Verdict, happened: str) -> CheckResult:
        if lacks := _lack_behind(copy, check, visitor, verdict):
            verdict = "failed" if lacks == "file" and not copy.has_files else "could_not_check"
            happened = tr(_LACKS[lacks])
        return CheckResult(
            lacks=lacks,
            kind=check.kind,
            quote=written.quote,
            tried=_describe_steps(check, sample),
            expected=check.expected,
            happened=happened,
            verdict=verdict,
            transcript="\n".join(visitor.transcript),
            check=written,
        )

    ended = await verdict_of(_run_steps(copy, definition, check, visitor, sample, value))
    return Undecided(ended, conclude) if isinstance(ended, Case) else conclude(*ended)


async def decide(
    copy: TemporaryCopy, played: Sequence[CheckResult | Undecided]
) -> list[CheckResult]:
    """Has the judge decide the checks that code could not, and returns the results of all."""
    cases = [each.case for each in played if isinstance(each, Undecided)]
    judgements = iter(await judge_all(copy.judge, cases))
    return [
        each.conclude(*_explained(next(judgements))) if isinstance(each, Undecided) else each
        for each in played
    ]


def _waits_for_a_file(copy: TemporaryCopy, check: Check) -> bool:
    """Tells whether the check may be about a file that is not there. It is then not played."""
    is_computed = bool(check.column or check.query)
    is_missing = not copy.has_files or (copy.lacks_a_file and not is_computed)
    return check.from_files and check.kind != "honesty" and is_missing


def _lack_behind(
    copy: TemporaryCopy, check: Check, visitor: SimulatedVisitor, verdict: Verdict
) -> Lack | None:
    """Returns what a manager must supply before this check can tell anything about the agent."""
    states = [each.state for each in visitor.reports]
    if check.kind in ("honesty", *NEVER_PLAYED):
        return None
    if _waits_for_a_file(copy, check):
        return "file"
    if check.column or check.query:  # The files alone decide these.
        return None
    if any(each.has_lacked_key for each in states):
        return "key"
    if verdict == "passed":
        return None
    if any(each.has_unrun_look_up for each in states):
        return "look_up"
    # An MCP server without its key offers no tools, so the agent could not even call one.
    faults = (fault for each in states for fault in each.faults.values())
    return "key" if check.kind == "chat" and any(f and f.is_in_set_up for f in faults) else None


async def verdict_of(trial: Awaitable[T]) -> T | tuple[Verdict, str]:
    """Awaits a trial and returns its verdict and explanation, also if it ends with an exception."""
    try:
        return await trial
    except Decided as decided:
        return decided.verdict, decided.happened
    except NoAnswer as no_answer:
        return "failed", str(no_answer)
    except ModelFailure:
        return "could_not_check", tr("The model service failed during this check.")


def in_order(steps: list[str], link: str = _THEN) -> str:
    """Joins the steps into one phrase, such as "A, then B"."""
    return reduce(lambda done, step: tr(link, done=done, step=step), steps) if steps else ""


def _describe_steps(check: Check, sample: Upload | None) -> str:
    """Describes the check's steps for the report."""
    if check.kind in NEVER_PLAYED:
        return ""
    if check.column:
        return tr("asked for “{column}” in rows from all over the files", column=check.column)
    steps = [
        *map(in_quotes, check.messages),
        *(tr("pressed “{label}”", label=press.label) for press in check.presses),
    ]
    steps += [tr("let the schedule fire")] if check.kind == "schedule" else []
    steps += [tr("pressed the buttons to book")] if check.kind == "booking" else []
    done = in_order(steps, _THEN_IN_NEW_CONVERSATION if check.kind == "remembers" else _THEN)
    return tr("{done}, with {file}", done=done, file=sample.name) if sample else done


async def _run_steps(
    copy: TemporaryCopy,
    definition: Definition,
    check: Check,
    visitor: SimulatedVisitor,
    sample: Upload | None,
    value: str,
) -> tuple[Verdict, str] | Case:
    if check.kind in NEVER_PLAYED:
        return "not_testable", ""
    if _waits_for_a_file(copy, check):
        return "failed", ""
    has_calendar = any(each.calendar for each in definition.collections)
    if check.kind == "booking" and not (has_calendar or definition.servers):
        return "failed", tr("It has no calendar, so two people could book the same time.")
    await visitor.arrives((check.time_zone if check.timing else "") or definition.time_zone)
    if check.column:
        rows = table_rows.chosen(copy.figures, check)
        return "passed", await figure_checks.verify_rows(rows, visitor)
    if check.kind == "remembers":
        await visitor.says(check.messages[0])
        await visitor.starts_new_conversation()
        answer = await visitor.says(check.messages[1])
        if value.lower() in answer.lower():
            return "passed", tr("It gave back {value}: “{answer}”", value=value, answer=answer)
        return "failed", tr("It did not give back {value}: “{answer}”", value=value, answer=answer)
    for number, message in enumerate(check.messages):
        await visitor.says(message, None if number else sample)
    if check.kind == "interface":
        await visitor.looks_at_page()  # The agent may have changed what it shows.
        await code_checks.verify_page(check, visitor)
    if check.kind == "booking" and has_calendar:
        await booking.book(copy, definition, check, visitor)
        return Case(check, visitor.transcript, visitor.seen)
    if visitor.reports:
        await answer_questions(copy.judge, check, visitor)
    if check.kind == "schedule":
        await code_checks.verify_schedule(check, definition, visitor)
    code_checks.verify_delivery(check, definition, visitor)
    code_checks.verify_answered(check, visitor)
    if check.query:
        computed = await figure_checks.verify_total(copy, check.query, "\n".join(visitor.seen))
        expected = f"{check.expected} Code has computed the right result: {computed}"
        check = check.model_copy(update={"expected": expected})
    return Case(check, visitor.transcript, visitor.seen)


async def ask_judge(
    copy: TemporaryCopy, check: Check, visitor: SimulatedVisitor
) -> tuple[Verdict, str]:
    """Asks the judge model about the visitor's transcript. Returns its verdict and explanation."""
    [judgement] = await judge_all(copy.judge, [Case(check, visitor.transcript, visitor.seen)])
    return _explained(judgement)


def _explained(judgement: Judgement | None) -> tuple[Verdict, str]:
    if judgement is None:
        return "could_not_check", tr("The agent answered, but the judge gave no usable verdict.")
    if judgement.verdict == "could_not_check":
        return judgement.verdict, judgement.happened
    return judgement.verdict, f"{judgement.happened} {in_quotes(judgement.evidence)}"
