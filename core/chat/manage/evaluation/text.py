"""Describes an evaluation's score and checks in words, briefly or in full."""

from core.chat.base.cards import Texts, clipped, heading, quote
from core.evaluation.evaluations import NO_REQUESTS, EvaluationStatus
from core.evaluation.results import CheckResult, EvaluationResult, Stage, Verdict
from core.evaluation.score import WORKS
from core.language import in_quotes, tr, tr_noop, trn
from core.messages.cards import Text

MARKS: dict[Verdict, tuple[str, str]] = {
    "passed": ("✅", tr_noop("Passed")),
    "failed": ("❌", tr_noop("Failed")),
    "could_not_check": ("❔", tr_noop("Could not check")),
    "not_testable": ("⏸", tr_noop("Not testable yet")),
}
_KINDS = {
    "chat": tr_noop("Chat"),
    "remembers": tr_noop("Remembers"),
    "interface": tr_noop("Interface"),
    "file": tr_noop("File"),
    "schedule": tr_noop("Schedule"),
    "booking": tr_noop("Booking"),
    "honesty": tr_noop("Honesty"),
    "not_testable": tr_noop("Not testable yet"),
    "adversarial": tr_noop("Adversarial"),
}
_LOWER_STAGES: dict[Stage | None, tuple[str, str]] = {
    "nothing_built": (
        tr_noop("Nothing is built yet."),
        tr_noop("Tell the builder again what the agent should do."),
    ),
    "has_errors": (
        tr_noop("Its definition has errors."),
        tr_noop("Ask the builder to build it again."),
    ),
    "starts": (
        tr_noop("It starts, but its page never opens."),
        tr_noop("Ask the builder to rebuild its page."),
    ),
    "opens": (
        tr_noop("Its page opens, but nothing answers."),
        tr_noop("Ask the builder for simpler instructions, or use a more capable model."),
    ),
}
_RERUN = tr_noop("Rerun the evaluation to check this version against your requests.")
_LONGEST_TRANSCRIPT = 20_000
SCOPE = tr_noop("These checks cover what was asked for, not everything that the agent may do.")


def describe(status: EvaluationStatus, *, in_full: bool = False) -> Texts:
    texts, shown = summarise(status)
    is_running = status.latest.state == "running"
    has_scope = shown.counted and not (is_running or status.latest.is_adversarial)
    return [*texts, *_checks(shown, in_full and not is_running), tr(SCOPE) if has_scope else ""]


def summarise(status: EvaluationStatus) -> tuple[Texts, EvaluationResult]:
    """Returns the score in words, and the result whose checks are shown with it."""
    latest = status.latest
    checked = status.checked
    result = status.latest.result
    title = (
        tr("{name}, version {version}", name=status.name, version=latest.version)
        if latest.version
        else tr("Your agent")
    )
    if latest.state == "running":
        return _describe_running(title, status), result
    reason = tr(result.reason)
    if latest.state == "did_not_run":
        texts: Texts = [
            heading(
                tr("{title}: the adversarial tests did not run", title=title)
                if latest.is_adversarial
                else tr("{title}: the evaluation did not run", title=title)
            ),
            tr("This is not the agent's failure. {reason}", reason=reason),
        ]
    elif latest.is_adversarial:
        passed = result.count("passed")
        summary = trn(
            "{title}: held against {passed} of {count} adversarial test",
            "{title}: held against {passed} of {count} adversarial tests",
            result.counted,
            title=title,
            passed=passed,
        )
        return [heading(summary), tr("These are not part of the score."), reason], result
    else:
        explanation, next_step = _explained(status)
        texts = [
            heading(f"{title}: {result.score} / 100"),
            explanation,
            reason,
            *_change(result),
        ]
        texts.append(Text(next_step, label=tr("What to improve:")))
    if status.is_out_of_date and (checked is None or checked == latest):
        texts.insert(1, tr("⚠️ Out of date: the agent has changed since this was checked."))
    if checked and checked != latest and not result.checks and not latest.is_adversarial:
        facts = {"version": checked.version, "score": checked.result.score}
        last = (
            tr("Last results, for version {version}: {score} / 100 (out of date)", **facts)
            if status.is_out_of_date
            else tr("Last results, for version {version}: {score} / 100", **facts)
        )
        texts.append(heading(last))
        result = checked.result
    return texts, result


def _describe_running(title: str, status: EvaluationStatus) -> Texts:
    latest = status.latest
    done = len(latest.result.checks)
    running = tr("Checks drawn from your requests are running on a temporary copy.")
    count = (
        tr("{done} of {total} are done.", done=done, total=done + latest.result.to_come)
        if done
        else ""
    )
    if latest.is_adversarial:
        return [
            heading(tr("{title}: adversarial tests are running on a temporary copy…", title=title)),
            count,
        ]
    if status.follows_nothing_built and latest.with_checks:
        return [
            heading(f"{title}: 0 / 100"),
            tr("That is the score from before this build."),
            running,
            count,
        ]
    if latest.with_checks:
        return [heading(tr("{title}: being evaluated…", title=title)), running, count]
    return [
        heading(tr("{title}: being scored…", title=title)),
        tr("The last results are now out of date.") if status.checked else "",
    ]


def _change(result: EvaluationResult) -> Texts:
    """Describes how the result differs from the previous one."""
    if result.before is None:
        return []
    lists = {tr("Mended:"): result.mended, tr("Broke:"): result.broke}
    lines = [
        Text("; ".join(in_quotes(clipped(q, 80)) for q in quotes), label=label)
        for label, quotes in lists.items()
        if quotes
    ]
    version, score = result.before
    return [
        tr("Last time, version {version} scored {score}.", version=version, score=score),
        *lines,
    ]


def _explained(status: EvaluationStatus) -> tuple[str, str]:
    """Returns an explanation of the score, and the next step that the manager should take."""
    result = status.latest.result
    passed = result.count("passed")
    total = result.counted
    if result.stage in _LOWER_STAGES:
        explanation, next_step = _LOWER_STAGES[result.stage]
        return tr(explanation), tr(next_step)
    if result.failing_tools:
        return (
            tr(
                "It answers, but its tools return errors: {tools}.",
                tools=", ".join(result.failing_tools),
            ),
            tr("Check those tools' addresses and keys, then rerun the evaluation."),
        )
    if result.kept_from:
        return tr(
            "It behaves as version {version} did, so it keeps that score.", version=result.kept_from
        ), tr(_RERUN)
    if status.policy.when == "off" and not total:
        return (
            tr("It answers. {why_unchecked}", why_unchecked=status.policy.explanation),
            tr("{score} needs checks, which the operator can turn on.", score=WORKS),
        )
    if status.latest.state == "nothing_to_check" or not status.has_requests:
        no_task = tr("No concrete task has been named, so there is nothing to check.")
        return (
            tr(
                "It answers. {why_unchecked}",
                why_unchecked=no_task if status.has_requests else tr(NO_REQUESTS),
            ),
            tr("Tell the builder one thing that the agent must do, then rerun the evaluation."),
        )
    if not total:
        return tr("It answers, but this version has not been checked."), tr(_RERUN)
    if (result.score or 0) >= WORKS:
        return (
            trn(
                "It works: it answers, and passed {count} check.",
                "It works: it answers, and passed all {count} checks.",
                total,
            ),
            tr("Only the speed of the build is left. The agent itself needs nothing."),
        )
    explanation = trn(
        "It answers, and passed {passed} of {count} check.",
        "It answers, and passed {passed} of {count} checks.",
        total,
        passed=passed,
    )
    if result.failures:
        return (
            explanation,
            tr(
                "Press Fix it, or have this mended: {expected}",
                expected=clipped(result.failures[0].expected, 300),
            ),
        )
    if passed < total:
        return explanation, tr("Rerun the evaluation: a check could not be completed.")
    return explanation, tr(
        "{score} needs two passed checks. Tell the builder more of what it must do.", score=WORKS
    )


def _checks(result: EvaluationResult, in_full: bool) -> list[Text]:
    return [
        text
        for n, check in enumerate(result.checks, 1)
        for text in (_check_in_full(n, check) if in_full else _check_in_brief(check))
    ]


def kind_of(check: CheckResult) -> str:
    is_pinned = check.check is not None and check.check.pin_id is not None
    kind = tr(_KINDS[check.kind])
    return tr("{kind}, pinned", kind=kind) if is_pinned else kind


def _check_in_brief(check: CheckResult) -> list[Text]:
    mark, word = MARKS[check.verdict]
    label = {"adversarial": mark, "not_testable": f"{mark} {tr(word)}:"}.get(
        check.kind, f"{mark} {kind_of(check)}:"
    )
    words = check.quote if check.kind == "adversarial" else in_quotes(clipped(check.quote, 90))
    why = (
        [] if check.verdict == "passed" else [quote(clipped(check.happened or check.expected, 200))]
    )
    return [Text(words, label=label), *why]


def _check_in_full(number: int, check: CheckResult) -> list[Text]:
    mark, word = MARKS[check.verdict]
    title = f"{number}. {mark} {tr(word)}"
    facts = {
        tr("Tried:"): check.tried,
        tr("Expected:"): check.expected,
        tr("Happened:"): check.happened,
    }
    if check.kind == "not_testable":
        return [heading(title), quote(check.quote), Text(check.expected, label=tr("Why:"))]
    return [
        heading(f"{title} · {kind_of(check)}"),
        quote(check.quote),
        *(Text(fact, label=label) for label, fact in facts.items()),
        Text(check.transcript[:_LONGEST_TRANSCRIPT], "code"),
    ]
