"""What an evaluation found. It is stored as JSON, so a field may be added but not taken away."""

from typing import Literal

from pydantic import BaseModel

Kind = Literal["chat", "remembers", "honesty", "not_testable"]
Verdict = Literal["passed", "failed", "could_not_check", "not_testable"]
State = Literal["running", "done", "nothing_to_check", "did_not_run"]
# The furthest stage that a version was seen to reach.
Rung = Literal["nothing_built", "has_errors", "starts", "opens", "answers"]


class CheckResult(BaseModel):
    kind: Kind
    quote: str
    tried: str
    expected: str
    happened: str
    verdict: Verdict
    transcript: str = ""


class Result(BaseModel):
    score: int | None = None
    rung: Rung | None = None
    checks: list[CheckResult] = []
    failing_tools: list[str] = []
    kept_from: int | None = None  # The version whose score this one keeps.
    reason: str = ""  # Why it did not run, or what is wrong with the definition.

    def count(self, *verdicts: Verdict) -> int:
        return sum(check.verdict in verdicts for check in self.checks)

    @property
    def counted(self) -> int:
        return self.count("passed", "failed", "could_not_check")
