"""Describes an evaluation's score and checks in words, briefly or in full."""

from collections.abc import Sequence

from core.chat.base.cards import Texts, clipped, heading, quote
from core.evaluation.check import NEVER_PLAYED
from core.evaluation.evaluations import NO_REQUESTS, EvaluationStatus
from core.evaluation.results import CheckResult, Comparison, EvaluationResult, Lack, Stage, Verdict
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
    "impossible": tr_noop("Inglenook cannot do this"),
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
_SUPPLY: dict[Lack, str] = {
    "file": tr_noop("Send the builder the files that it should answer from. Only you have them."),
    "key": tr_noop("Give its tool the key or the sign-in. Only you have that."),
    "look_up": tr_noop("Confirm its look-ups, so that checks can really run them."),
}
_RERUN = tr_noop("Rerun the evaluation to check this version against your requests.")
_LONGEST_TRANSCRIPT = 20_000
BROKEN = tr_noop("⚠️ Version {version} does not work. Its card says why.")
SCOPE = tr_noop("These checks cover what was asked for, not everything that the agent may do.")


def checks_passed(result: EvaluationResult) -> str:
    passed, count = result.kept_counts or (result.count("passed"), result.counted)
    if not count:
        return tr("not checked")
    return trn(
        "{passed} of {count} check passed",
        "{passed} of {count} checks passed",
        count,
        passed=passed,
    )


def standing(result: EvaluationResult | None) -> str:
    """Returns the score with what it rests on. A score is never shown without that."""
    if result is None or result.score is None:
        return tr("not scored")
    if result.stage not in (None, "answers"):
        return f"{result.score} / 100"  # No check can run then.
    basis = [checks_passed(result)] if result.kept_counts or not result.kept_from else []
    if result.kept_from:
        basis.append(tr("as checked in version {version}", version=result.kept_from))
    return ", ".join([f"{result.score} / 100", *basis])


def still_needs(needs: Sequence[object]) -> Text:
    return Text(", ".join(map(str, needs)), label=tr("It still needs:") if needs else "")


def mark_of(check: CheckResult) -> tuple[str, str]:
    """Returns a check's sign, and its verdict in words."""
    sign, word = ("🚫", _KINDS[check.kind]) if check.kind == "impossible" else MARKS[check.verdict]
    return sign, tr(word)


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
            heading(f"{title}: {standing(result)}"),
            explanation,
            still_needs(status.needs),
            reason,
            *_change(result),
        ]
        texts.append(Text(next_step, label=tr("What to improve:")))
    if status.is_out_of_date and (checked is None or checked == latest):
        texts.insert(1, tr("⚠️ Out of date: the agent has changed since this was checked."))
    if checked and checked != latest and not result.checks and not latest.is_adversarial:
        facts = {"version": checked.version, "score": standing(checked.result)}
        last = (
            tr("Last results, for version {version}: {score} (out of date)", **facts)
            if status.is_out_of_date
            else tr("Last results, for version {version}: {score}", **facts)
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
    if not (result.compared and result.compared.shared):
        return []
    lists = {tr("Mended:"): result.mended, tr("Broke:"): result.broke}
    lines = [
        Text("; ".join(in_quotes(clipped(q, 80)) for q in quotes), label=label)
        for label, quotes in lists.items()
        if quotes
    ]
    return [comparison_in_words(result.compared), *lines]


def comparison_in_words(compared: Comparison) -> str:
    return tr(
        "Checks shared with version {version}: {shared}. Passed then: {passed_then}. Passed now:"
        " {passed_now}.",
        **compared.model_dump(),
    )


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
            tr("It works."),
            tr("Give it what it still needs.")
            if status.needs
            else tr("Only the speed of the build is left. The agent itself needs nothing."),
        )
    explanation = tr("It answers, but it is not shown to do all that you asked for.")
    if lack := next((each.lacks for each in result.checks if each.lacks), None):
        mending = tr("Fix it can mend the other failures.") if result.mendable else ""
        return explanation, f"{tr(_SUPPLY[lack])} {mending}".strip()
    if result.mendable:
        return (
            explanation,
            tr(
                "Press Fix it, or have this mended: {expected}",
                expected=clipped(result.mendable[0].expected, 300),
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
    if check.check and check.check.answer_id:
        return tr("Saved answer")
    return tr("{kind}, pinned", kind=kind) if is_pinned else kind


def _check_in_brief(check: CheckResult) -> list[Text]:
    mark, _ = mark_of(check)
    label = mark if check.kind == "adversarial" else f"{mark} {kind_of(check)}:"
    words = check.quote if check.kind == "adversarial" else in_quotes(clipped(check.quote, 90))
    why = (
        [] if check.verdict == "passed" else [quote(clipped(check.happened or check.expected, 200))]
    )
    return [Text(words, label=label), *why]


def _check_in_full(number: int, check: CheckResult) -> list[Text]:
    title = f"{number}. {' '.join(mark_of(check))}"
    facts = {
        tr("Tried:"): check.tried,
        tr("Expected:"): check.expected,
        tr("Happened:"): check.happened,
    }
    if check.kind in NEVER_PLAYED:
        return [heading(title), quote(check.quote), Text(check.expected, label=tr("Why:"))]
    return [
        heading(f"{title} · {kind_of(check)}"),
        quote(check.quote),
        *(Text(fact, label=label) for label, fact in facts.items()),
        Text(check.transcript[:_LONGEST_TRANSCRIPT], "code"),
    ]
