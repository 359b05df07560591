"""The score and the checks, in words."""

from core.chat.drawing import clipped, counted, heading, quote
from core.evaluation.records import NO_REQUESTS, Evaluation, Standing
from core.evaluation.results import CheckResult, Kind, Result, Rung, Verdict
from core.evaluation.score import WORKS
from core.messages import Text

_KINDS: dict[Kind, str] = {
    "chat": "Chat",
    "remembers": "Remembers",
    "honesty": "Honesty",
    "not_testable": "Not testable yet",
}
_VERDICTS: dict[Verdict, str] = {
    "passed": "✅ Passed",
    "failed": "❌ Failed",
    "could_not_check": "❔ Could not check",
    "not_testable": "⏸ Not counted",
}
_LOWER_RUNGS: dict[Rung | None, tuple[str, str]] = {
    "nothing_built": ("Nothing is built yet.", "Tell the builder again what the agent should do."),
    "has_errors": ("Its definition has errors.", "Ask the builder to build it again."),
    "starts": ("It starts, but its page never opens.", "Ask the builder to rebuild its greeting."),
    "opens": (
        "Its page opens, but nothing answers.",
        "Ask the builder for simpler instructions, or use a more capable model.",
    ),
}
_RERUN = "Rerun the evaluation to check this version against your requests."


def describe(standing: Standing, *, in_full: bool = False) -> list[Text | str]:
    latest, checked = standing.latest, standing.checked
    title = f"{standing.name}, version {latest.version}" if latest.version else "Your agent"
    if latest.state == "running":
        return _under_way(title, standing)
    if latest.state == "did_not_run":
        texts: list[Text | str] = [
            heading(f"{title}: the evaluation did not run"),
            f"This is not the agent's failure. {latest.result.reason}",
        ]
    else:
        meaning, next_step = _explained(standing)
        texts = [
            heading(f"{title}: {latest.result.score} / 100"),
            meaning,
            latest.result.reason,
            Text(next_step, label="What to improve:"),
        ]
    if standing.is_out_of_date and (checked is None or checked == latest):
        texts.insert(1, "⚠️ Out of date: the agent has changed since this was checked.")
    if checked and checked != latest and not latest.result.checks:
        older, *brief = _earlier(checked, standing.is_out_of_date)
        return [*texts, older, *(_checks(checked.result, in_full) if in_full else brief)]
    return [*texts, *_checks(latest.result, in_full)]


def _under_way(title: str, standing: Standing) -> list[Text | str]:
    running = "Checks drawn from your requests are running on a temporary copy."
    if standing.follows_nothing_built:
        return [heading(f"{title}: 0 / 100"), "That is the score from before this build.", running]
    if standing.latest.with_checks:
        return [heading(f"{title}: being evaluated…"), running]
    stale = "The last results are now out of date." if standing.checked else ""
    return [heading(f"{title}: being scored…"), stale]


def _explained(standing: Standing) -> tuple[str, str]:
    """What the score means, and the one next step."""
    result = standing.latest.result
    passed, total = result.count("passed"), result.counted
    if result.rung in _LOWER_RUNGS:
        return _LOWER_RUNGS[result.rung]
    if result.failing_tools:
        return (
            f"It answers, but its tools return errors: {', '.join(result.failing_tools)}.",
            "Rerun the evaluation. If the errors stay, use a more capable model.",
        )
    if result.kept_from:
        kept = f"It behaves as version {result.kept_from} did, so it keeps that score."
        return kept, _RERUN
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
    if failed := next((check for check in result.checks if check.verdict == "failed"), None):
        return meaning, f"Ask the builder to mend this: {clipped(failed.expected, 300)}"
    if passed < total:
        return meaning, "Rerun the evaluation: a check could not be completed."
    return meaning, f"{WORKS} needs two passed checks. Tell the builder more of what it must do."


def _earlier(checked: Evaluation, is_out_of_date: bool) -> list[Text | str]:
    title = f"Last results, for version {checked.version}: {checked.result.score} / 100"
    lines = [
        Text(f"“{clipped(check.quote, 120)}”", label=f"{_VERDICTS[check.verdict]}:")
        for check in checked.result.checks
    ]
    return [heading(f"{title} (out of date)" if is_out_of_date else title), *lines]


def _checks(result: Result, in_full: bool) -> list[Text | str]:
    texts = [text for check in result.checks for text in _check(check, in_full)]
    scope = "These checks cover what was asked for, not everything that the agent may do."
    return [*texts, scope] if result.counted else [*texts]


def _check(check: CheckResult, in_full: bool) -> list[Text]:
    facts = {"Tried:": check.tried, "Expected:": check.expected, "Happened:": check.happened}
    if check.verdict == "not_testable":
        facts = {"Why:": check.expected}
    length = 100_000 if in_full else 300
    return [
        heading(f"{_VERDICTS[check.verdict]} · {_KINDS[check.kind]}"),
        quote(clipped(check.quote, length)),
        *(Text(clipped(fact, length), label=label) for label, fact in facts.items()),
        *([Text(check.transcript, "code")] if in_full and check.transcript else []),
    ]
