"""The score and the checks, in words: at a glance, or in full."""

from core.chat.drawing import Texts, clipped, counted, heading, quote
from core.evaluation.records import NO_REQUESTS, Standing
from core.evaluation.results import CheckResult, Result, Rung, Verdict
from core.evaluation.score import WORKS
from core.messages import Text

_MARKS: dict[Verdict, tuple[str, str]] = {
    "passed": ("✅", "Passed"),
    "failed": ("❌", "Failed"),
    "could_not_check": ("❔", "Could not check"),
    "not_testable": ("⏸", "Not testable yet"),
}
_LOWER_RUNGS: dict[Rung | None, tuple[str, str]] = {
    "nothing_built": ("Nothing is built yet.", "Tell the builder again what the agent should do."),
    "has_errors": ("Its definition has errors.", "Ask the builder to build it again."),
    "starts": ("It starts, but its page never opens.", "Ask the builder to rebuild its page."),
    "opens": (
        "Its page opens, but nothing answers.",
        "Ask the builder for simpler instructions, or use a more capable model.",
    ),
}
_RERUN = "Rerun the evaluation to check this version against your requests."
_LONGEST_TRANSCRIPT = 20_000
_SCOPE = "These checks cover what was asked for, not everything that the agent may do."


def describe(standing: Standing, *, in_full: bool = False) -> Texts:
    latest, checked, result = standing.latest, standing.checked, standing.latest.result
    title = f"{standing.name}, version {latest.version}" if latest.version else "Your agent"
    if latest.state == "running":
        return [*_under_way(title, standing), *_checks(result, in_full=False)]
    if latest.state == "did_not_run":
        what = "adversarial tests" if latest.is_adversarial else "evaluation"
        texts: Texts = [
            heading(f"{title}: the {what} did not run"),
            f"This is not the agent's failure. {result.reason}",
        ]
    elif latest.is_adversarial:
        held = f"held against {result.count('passed')} of {result.counted} adversarial tests"
        return [
            heading(f"{title}: {held}"),
            "These are not part of the score.",
            result.reason,
            *_checks(result, in_full),
        ]
    else:
        meaning, next_step = _explained(standing)
        texts = [
            heading(f"{title}: {result.score} / 100"),
            meaning,
            result.reason,
            *_change(result),
        ]
        texts.append(Text(next_step, label="What to improve:"))
    if standing.is_out_of_date and (checked is None or checked == latest):
        texts.insert(1, "⚠️ Out of date: the agent has changed since this was checked.")
    if checked and checked != latest and not result.checks and not latest.is_adversarial:
        last = f"Last results, for version {checked.version}: {checked.result.score} / 100"
        texts.append(heading(f"{last} (out of date)" if standing.is_out_of_date else last))
        result = checked.result
    return [*texts, *_checks(result, in_full), _SCOPE if result.counted else ""]


def _under_way(title: str, standing: Standing) -> Texts:
    latest = standing.latest
    done = len(latest.result.checks)
    running = "Checks drawn from your requests are running on a temporary copy."
    count = f"{done} of {done + latest.result.to_come} are done." if done else ""
    if latest.is_adversarial:
        return [heading(f"{title}: adversarial tests are running on a temporary copy…"), count]
    if standing.follows_nothing_built and latest.with_checks:
        return [
            heading(f"{title}: 0 / 100"),
            "That is the score from before this build.",
            running,
            count,
        ]
    if latest.with_checks:
        return [heading(f"{title}: being evaluated…"), running, count]
    return [
        heading(f"{title}: being scored…"),
        "The last results are now out of date." if standing.checked else "",
    ]


def _change(result: Result) -> Texts:
    if result.before is None:
        return []
    lists = {"Mended:": result.mended, "Broke:": result.broke}
    lines = [
        Text("; ".join(f"“{clipped(q, 80)}”" for q in quotes), label=label)
        for label, quotes in lists.items()
        if quotes
    ]
    return [f"Last time, version {result.before[0]} scored {result.before[1]}.", *lines]


def _explained(standing: Standing) -> tuple[str, str]:
    """What the score means, and the one next step."""
    result = standing.latest.result
    passed, total = result.count("passed"), result.counted
    if result.rung in _LOWER_RUNGS:
        return _LOWER_RUNGS[result.rung]
    if result.failing_tools:
        return (
            f"It answers, but its tools return errors: {', '.join(result.failing_tools)}.",
            "Check those tools' addresses and keys, then rerun the evaluation.",
        )
    if result.kept_from:
        return f"It behaves as version {result.kept_from} did, so it keeps that score.", _RERUN
    if standing.policy.when == "off" and not total:
        return (
            f"It answers. {standing.policy.explanation}",
            f"{WORKS} needs checks, which the operator can turn on.",
        )
    if standing.latest.state == "nothing_to_check" or not standing.has_requests:
        no_task = "No concrete task has been named, so there is nothing to check."
        return (
            f"It answers. {no_task if standing.has_requests else NO_REQUESTS}",
            "Tell the builder one thing that the agent must do, then rerun the evaluation.",
        )
    if not total:
        return "It answers, but this version has not been checked.", _RERUN
    if (result.score or 0) >= WORKS:
        return (
            f"It works: it answers, and passed all {total} checks.",
            "Only the speed of the build is left. The agent itself needs nothing.",
        )
    meaning = f"It answers, and passed {passed} of {counted(total, 'check')}."
    if result.failures:
        return (
            meaning,
            f"Press Fix it, or have this mended: {clipped(result.failures[0].expected, 300)}",
        )
    if passed < total:
        return meaning, "Rerun the evaluation: a check could not be completed."
    return meaning, f"{WORKS} needs two passed checks. Tell the builder more of what it must do."


def _checks(result: Result, in_full: bool) -> list[Text]:
    return [
        text
        for n, check in enumerate(result.checks, 1)
        for text in (_in_full(n, check) if in_full else _at_a_glance(check))
    ]


def _kind(check: CheckResult) -> str:
    is_pinned = check.check is not None and check.check.pin_id is not None
    return check.kind.title() + (", pinned" if is_pinned else "")


def _at_a_glance(check: CheckResult) -> list[Text]:
    mark, word = _MARKS[check.verdict]
    label = {"adversarial": mark, "not_testable": f"{mark} {word}:"}.get(
        check.kind, f"{mark} {_kind(check)}:"
    )
    words = check.quote if check.kind == "adversarial" else f"“{clipped(check.quote, 90)}”"
    why = (
        [] if check.verdict == "passed" else [quote(clipped(check.happened or check.expected, 200))]
    )
    return [Text(words, label=label), *why]


def _in_full(number: int, check: CheckResult) -> list[Text]:
    title = " ".join([f"{number}.", *_MARKS[check.verdict]])
    facts = {"Tried:": check.tried, "Expected:": check.expected, "Happened:": check.happened}
    if check.kind == "not_testable":
        return [heading(title), quote(check.quote), Text(check.expected, label="Why:")]
    return [
        heading(f"{title} · {_kind(check)}"),
        quote(check.quote),
        *(Text(fact, label=label) for label, fact in facts.items()),
        Text(check.transcript[:_LONGEST_TRANSCRIPT], "code"),
    ]
