"""The results of an evaluation. They are stored as JSON, so fields may be added but not removed."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from core.evaluation.check import Check, CheckKind

Verdict = Literal["passed", "failed", "could_not_check", "not_testable"]
EvaluationState = Literal["running", "done", "nothing_to_check", "did_not_run"]
# The furthest stage that a version was seen to reach.
Stage = Literal["nothing_built", "has_errors", "starts", "opens", "answers"]


# What a manager must supply before a check can pass. The builder cannot mend these.
Lack = Literal["file", "key", "look_up"]


class CheckResult(BaseModel):
    kind: CheckKind | Literal["adversarial"]
    quote: str
    tried: str
    expected: str
    happened: str
    verdict: Verdict
    transcript: str = ""
    check: Check | None = None  # The original check, so that it can be pinned or run again.
    lacks: Lack | None = None

    @property
    def can_be_pinned(self) -> bool:
        is_fresh = self.check is not None and not (self.check.pin_id or self.check.answer_id)
        return is_fresh and self.verdict != "not_testable"


_KEYS: tuple[Callable[[CheckResult], object], ...] = (
    lambda each: each.check and (each.check.identity, each.quote),
    lambda each: (each.kind, each.quote),
)


class Comparison(BaseModel):
    """How two evaluations did on the checks that they share."""

    version: int  # The earlier one's.
    shared: int
    passed_then: int
    passed_now: int


class EvaluationResult(BaseModel):
    score: int | None = None
    stage: Stage | None = None
    checks: list[CheckResult] = []
    failing_tools: list[str] = []
    kept_from: int | None = None  # The version whose score this one keeps.
    kept_counts: tuple[int, int] | None = None  # That version's passed checks, and all of them.
    reason: str = ""  # Why it did not run, or what is wrong with the definition.
    to_come: int = 0  # The number of checks that have not finished yet.
    compared: Comparison | None = None  # With the last checked version.
    mended: list[str] = []  # The quotes of the checks that failed last time and pass now.
    broke: list[str] = []  # The quotes of the checks that passed last time and fail now.

    @property
    def failures(self) -> list[CheckResult]:
        return [check for check in self.checks if check.verdict == "failed"]

    @property
    def passed_quotes(self) -> list[str]:
        """Returns the wishes that passed a check which is not run again by itself."""
        passed = (each for each in self.checks if each.verdict == "passed" and each.can_be_pinned)
        return list(dict.fromkeys(each.quote for each in passed))

    @property
    def is_broken(self) -> bool:
        return self.stage not in (None, "answers") or bool(self.failing_tools)

    @property
    def mendable(self) -> list[CheckResult]:
        return [check for check in self.failures if not check.lacks]

    @property
    def to_retry(self) -> list[Check]:
        """Returns the unpinned checks to run again.

        A failed check stays until it passes: "could not check" does not clear it.
        """
        return [
            each.check
            for each in self.checks
            if each.check
            and not (each.check.pin_id or each.check.answer_id)
            and each.lacks != "file"  # It was written without the file, so it only guessed.
            and (
                each.verdict == "failed"
                or (each.verdict == "could_not_check" and each.check.is_retried)
            )
        ]

    def compare_with(self, version: int, earlier: "EvaluationResult") -> None:
        """Stores how the two did on the checks that they share, and which of those changed."""
        shared = self.shared_with(earlier)
        then, now = sum(each[1] for each in shared), sum(each[2] for each in shared)
        self.compared = Comparison(
            version=version, shared=len(shared), passed_then=then, passed_now=now
        )
        self.mended = list(dict.fromkeys(quote for quote, then, now in shared if now > then))
        self.broke = list(dict.fromkeys(quote for quote, then, now in shared if now < then))

    def shared_with(self, earlier: "EvaluationResult") -> list[tuple[str, bool, bool]]:
        """Returns each shared check's quote, whether it passed then, and whether it passes now.

        Checks are written afresh, so two also count as one if their kind and quote are the same.
        """
        old, new = (
            [each for each in result.checks if each.verdict in ("passed", "failed")]
            for result in (earlier, self)
        )
        shared = []
        for key in _KEYS:
            for now in list(new):
                if then := next(
                    (each for each in old if key(each) and key(each) == key(now)), None
                ):
                    shared.append((now.quote, then.verdict == "passed", now.verdict == "passed"))
                    old.remove(then)
                    new.remove(now)
        return shared

    def count(self, *verdicts: Verdict) -> int:
        return sum(check.verdict in verdicts for check in self.checks)

    @property
    def counted(self) -> int:
        """Returns the number of checks that count for the score: all but the untestable ones."""
        return self.count("passed", "failed", "could_not_check")

    @property
    def has_passed_all(self) -> bool:
        return 0 < self.count("passed") == self.counted
