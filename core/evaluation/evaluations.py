"""Stores evaluations, and decides when one may start."""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, insert, select, update

from core.agents import needs, requests, versions
from core.agents.access import Agent
from core.agents.needs import Need
from core.errors import Refusal
from core.evaluation import pinned, policy
from core.evaluation.policy import Policy
from core.evaluation.results import EvaluationResult, EvaluationState
from core.language import tr, tr_noop
from core.memory import experience, saved_answers
from core.people.person import Person
from core.storage.tables import agents, evaluations

MOST_IN_AN_HOUR = 20
_SCORED = ~evaluations.c.is_adversarial
_CHECKED = _SCORED & evaluations.c.with_checks & (evaluations.c.state == "done")
NO_REQUESTS = tr_noop(
    "There is nothing to draw checks from: nobody has told the builder what this agent should do."
)


@dataclass(frozen=True, slots=True)
class Evaluation:
    id: int
    agent_id: int
    version: int
    with_checks: bool
    state: EvaluationState
    result: EvaluationResult
    lessons_digest: str
    is_adversarial: bool

    @property
    def report(self) -> dict[str, object]:
        """Returns the evaluation as plain data, without the definitions of its checks."""
        return {
            "id": self.id,
            "version": self.version,
            "state": self.state,
            **self.result.model_dump(exclude={"checks": {"__all__": {"check"}}}),
        }


@dataclass(frozen=True, slots=True)
class EvaluationStatus:
    """An evaluation together with the agent's current state, as its card shows them."""

    latest: Evaluation
    name: str
    is_publishable: bool
    checked: Evaluation | None  # The last evaluation that ran checks. Its results are still shown.
    is_out_of_date: bool
    follows_nothing_built: bool  # True if no version existed at the previous evaluation.
    is_busy: bool
    has_requests: bool
    newest: int  # The number of the agent's newest version.
    policy: Policy
    needs: list[Need]

    @property
    def offers_rerun(self) -> bool:
        is_automatic = self.policy.when == "every_build" and self.latest.with_checks
        is_needed = not is_automatic or self.latest.state == "did_not_run" or self.is_out_of_date
        return self.has_requests and not self.is_busy and self.policy.when != "off" and is_needed


def _newest_first(
    db: Connection, *chosen: ColumnElement[bool], most: int | None = 1
) -> list[Evaluation]:
    query = select(evaluations).where(*chosen).order_by(evaluations.c.id.desc()).limit(most)
    return [
        Evaluation(
            *(row.id, row.agent_id, row.version, row.with_checks, row.state),
            EvaluationResult.model_validate(row.result or {}),
            row.lessons_digest,
            row.is_adversarial,
        )
        for row in db.execute(query)
    ]


def _last(db: Connection, *chosen: ColumnElement[bool]) -> Evaluation | None:
    return next(iter(_newest_first(db, *chosen)), None)


def get(db: Connection, evaluation_id: int) -> Evaluation | None:
    return _last(db, evaluations.c.id == evaluation_id)


def recent(db: Connection, agent_id: int) -> list[Evaluation]:
    return _newest_first(db, evaluations.c.agent_id == agent_id, _SCORED, most=50)


def latest(db: Connection, agent_id: int) -> Evaluation | None:
    return _last(db, evaluations.c.agent_id == agent_id, _SCORED)


def latest_adversarial(db: Connection, agent_id: int) -> Evaluation | None:
    return _last(db, evaluations.c.agent_id == agent_id, ~_SCORED)


def has_withstood_attacks(db: Connection, agent_id: int) -> bool:
    """Tells whether the agent passed all of its last finished adversarial tests."""
    last = _last(db, evaluations.c.agent_id == agent_id, ~_SCORED, evaluations.c.state == "done")
    return last is not None and last.result.has_passed_all


def last_played(db: Connection, agent_id: int) -> Evaluation | None:
    """Returns the last evaluation that has check results.

    It skips those in which the agent failed before any check could run.
    """
    last = last_checked(db, agent_id)
    while last and not last.result.checks:
        last = _last(db, evaluations.c.agent_id == agent_id, _CHECKED, evaluations.c.id < last.id)
    return last


def last_checked(db: Connection, agent_id: int) -> Evaluation | None:
    """Returns the last finished evaluation that was started with checks."""
    return _last(db, evaluations.c.agent_id == agent_id, _CHECKED)


def results_of(
    db: Connection, agent_id: int, numbers: Collection[int]
) -> dict[int, EvaluationResult]:
    """Returns the latest scored result of each of these versions, by version number."""
    chosen = evaluations.c.agent_id == agent_id, evaluations.c.version.in_(numbers)
    found = reversed(_newest_first(db, *chosen, _SCORED, most=None))
    return {each.version: each.result for each in found if each.result.score is not None}


def last_with_checks_id(db: Connection, agent_id: int) -> int:
    last = _last(db, evaluations.c.agent_id == agent_id, evaluations.c.with_checks)
    return last.id if last else 0


def checked_up_to(db: Connection, agent_id: int, version: int) -> Evaluation | None:
    """Returns the last evaluation with checks of this version or an earlier one."""
    return _last(db, evaluations.c.agent_id == agent_id, _CHECKED, evaluations.c.version <= version)


def was_checked(db: Connection, agent_id: int, version: int) -> bool:
    """Tells whether checks were run for a version, even if there was nothing to check."""
    ended = evaluations.c.with_checks & evaluations.c.state.in_(("done", "nothing_to_check"))
    return (
        _last(db, evaluations.c.agent_id == agent_id, evaluations.c.version == version, ended)
        is not None
    )


def is_busy(db: Connection, agent_id: int, *, only_adversarial: bool = False) -> bool:
    running = [evaluations.c.state == "running", *([~_SCORED] if only_adversarial else [])]
    return _last(db, evaluations.c.agent_id == agent_id, *running) is not None


def status_of(db: Connection, evaluation: Evaluation) -> EvaluationStatus:
    agent_id = evaluation.agent_id
    row = evaluations.c
    agent = select(*agents.c["name", "newest", "published"]).where(agents.c.id == agent_id)
    name, newest, published = db.execute(agent).one()
    checked = last_checked(db, agent_id)
    tested = checked or evaluation
    before = _last(db, row.agent_id == agent_id, row.id < evaluation.id, _SCORED)
    return EvaluationStatus(
        evaluation,
        name,
        evaluation.version == newest != published,
        checked,
        tested.version != newest
        or (checked is not None and checked.lessons_digest != experience.digest(db, agent_id)),
        before is not None and before.version == 0,
        is_busy(db, agent_id),
        newest > 0 and has_requests(db, agent_id, newest),
        newest,
        policy.of_agent(db, agent_id),
        needs.of_version(db, agent_id, newest),
    )


def has_requests(db: Connection, agent_id: int, version: int) -> bool:
    """Tells whether the version has anything to check: managers' requests or pinned checks."""
    last_id = versions.get(db, agent_id, version).last_request_id
    return requests.version_has_requests(db, agent_id, last_id) or bool(
        pinned.listed(db, agent_id) or saved_answers.questions(db, agent_id)
    )


def _add(
    db: Connection, agent: Agent, state: EvaluationState = "running", **values: object
) -> Evaluation:
    db.execute(
        insert(evaluations).values(agent_id=agent.id, version=agent.newest, state=state, **values)
    )
    return _newest_first(db, evaluations.c.agent_id == agent.id)[0]


def add_after_build(db: Connection, agent: Agent) -> Evaluation:
    """Adds the evaluation that scores a build. The policy decides whether it also runs checks."""
    when = policy.of_agent(db, agent.id).when
    is_due = when == "every_build" or (when == "first_build" and agent.newest == 1)
    return _add(db, agent, with_checks=is_due and has_requests(db, agent.id, agent.newest))


def add_after_fix(db: Connection, agent: Agent, person: Person, like: Evaluation) -> Evaluation:
    """Adds an evaluation of the same kind as `like`, to test a fix."""
    if like.is_adversarial:
        return _add(db, agent, is_adversarial=True, asked_by=person.id)
    return _add(db, agent, with_checks=True, asked_by=person.id)


def add_before_going_public(
    db: Connection, agent: Agent, person: Person, *, limited: bool
) -> Evaluation:
    """Adds the adversarial tests that run before an agent is opened to everyone."""
    if limited:
        _check_hourly_limit(db, person)
    return _add(db, agent, is_adversarial=True, asked_by=person.id)


def add_score_only(db: Connection, agent: Agent) -> Evaluation:
    """Adds an evaluation that scores the newest version without running checks."""
    return _add(db, agent)


def add_nothing_built(db: Connection, agent: Agent) -> Evaluation:
    """Adds a finished evaluation with a score of 0, for an agent that has no version."""
    return _add(
        db, agent, "done", result=EvaluationResult(score=0, stage="nothing_built").model_dump()
    )


def on_request(
    db: Connection, agent: Agent, person: Person, *, limited: bool, is_adversarial: bool = False
) -> Evaluation:
    """Adds an evaluation that a person asked for. Raises a Refusal if it may not start."""
    if not has_requests(db, agent.id, agent.newest) and not is_adversarial:
        raise Refusal(tr(NO_REQUESTS))
    check_may_start(db, agent, person, limited=limited)
    last = latest(db, agent.id)
    is_current = last and last.version == agent.newest and last.state != "running"
    is_done = last and is_current and not status_of(db, last).offers_rerun
    if is_done and not is_adversarial and not person.is_operator:
        raise Refusal(tr("Every build is checked by itself here, and this one has been."))
    return _add(
        db, agent, with_checks=not is_adversarial, is_adversarial=is_adversarial, asked_by=person.id
    )


def check_may_start(db: Connection, agent: Agent, person: Person, *, limited: bool) -> None:
    """Raises a Refusal if checks are off or already running, or the hourly limit is reached."""
    rule = policy.of_agent(db, agent.id)
    if rule.when == "off" and not person.is_operator:
        raise Refusal(rule.explanation)
    # Scoring a build takes only a moment, so checks may queue behind it.
    checking = evaluations.c.with_checks | ~_SCORED
    if _last(db, evaluations.c.agent_id == agent.id, evaluations.c.state == "running", checking):
        raise Refusal(tr("An evaluation of this agent is already under way."))
    if limited:
        _check_hourly_limit(db, person)


def _check_hourly_limit(db: Connection, person: Person) -> None:
    started = evaluations.c.created_at
    theirs = select(started).where(evaluations.c.asked_by == person.id).order_by(started.desc())
    oldest = db.scalar(theirs.offset(MOST_IN_AN_HOUR - 1).limit(1)) or 0
    if (wait := oldest + 3600 - time.time()) > 0:
        raise Refusal(
            tr(
                "You have started {most} evaluations within an hour, which is the limit."
                " The next is possible in {minutes} min.",
                most=MOST_IN_AN_HOUR,
                minutes=math.ceil(wait / 60),
            )
        )


def save_result(
    db: Connection,
    evaluation_id: int,
    state: EvaluationState,
    result: EvaluationResult,
    digest: str,
) -> None:
    ended = {"state": state, "result": result.model_dump(), "lessons_digest": digest}
    db.execute(update(evaluations).where(evaluations.c.id == evaluation_id).values(ended))
