"""Runs one evaluation: makes the copy, climbs the rungs, plays the checks, and scores."""

import asyncio
from dataclasses import dataclass

from sqlalchemy import Connection

from core.agents import requests, versions
from core.agents.requests import Line
from core.agents.versions import Version
from core.errors import Refusal
from core.evaluation import checks, records, writer
from core.evaluation import copy as copies
from core.evaluation.copy import Converse, Copy, Visitor
from core.evaluation.records import Evaluation
from core.evaluation.results import Result, Rung, State
from core.evaluation.score import score
from core.memory import experience
from core.memory.files import FileSet
from core.model.bookkeeping import book
from core.model.exchange import ModelFailure, Trouble
from core.runs import lookup
from core.runs.run import Means

CHECK_PATIENCE_S = 180
SCORING_PATIENCE_S = 50  # A build that is only scored gives its button back within a minute.
_FILES_CHARACTERS = 6000


@dataclass(frozen=True, slots=True)
class Finding:
    state: State
    result: Result
    lessons_digest: str


@dataclass(frozen=True, slots=True)
class _Subject:
    copy: Copy
    version: Version
    said: list[Line]
    files: list[str]
    lessons_digest: str
    like: Evaluation | None  # The last checked version, if this one differs only in its page.


class Evaluator:
    def __init__(self, means: Means, worker_id: str, converse: Converse) -> None:
        self._means = means
        self._worker_id = worker_id
        self._converse = converse

    async def evaluate(self, evaluation: Evaluation) -> Finding:
        database = self._means.database
        subject = await database.run(self._prepare, evaluation)
        try:
            state, result = await self._observe(subject, evaluation.with_checks)
        except ModelFailure as failure:
            state, result = "did_not_run", Result(reason=str(failure))
        finally:
            await database.run(_clean_up, subject.copy)
        return Finding(state, result, subject.lessons_digest)

    def _prepare(self, db: Connection, evaluation: Evaluation) -> _Subject:
        agent_id = evaluation.agent_id
        version = versions.get(db, agent_id, evaluation.version)
        held = FileSet.of_version(db, version.id)
        shown = held.files[:20]
        return _Subject(
            copies.make(db, self._worker_id, agent_id, version),
            version,
            requests.behind(db, agent_id, version.last_request_id),
            [lookup.part_of(db, held, f, 1)[: _FILES_CHARACTERS // len(shown)] for f in shown],
            experience.digest(db, agent_id),
            _checked_alike(db, agent_id, version),
        )

    async def _observe(self, subject: _Subject, with_checks: bool) -> tuple[State, Result]:
        copy, result = subject.copy, Result()
        state: State = "done"
        try:
            subject.version.load()
        except Refusal as refusal:
            rung: Rung = "has_errors"
            result.reason = str(refusal)
        else:
            rung = await self._climb(copy, CHECK_PATIENCE_S if with_checks else SCORING_PATIENCE_S)
        if with_checks and rung == "answers":
            model = self._means.model
            written = await writer.write(model, subject.said, subject.files, copy.usage)
            async with asyncio.TaskGroup() as group:
                playing = [
                    group.create_task(
                        checks.play(model, check, self._visitor(copy, CHECK_PATIENCE_S), copy.usage)
                    )
                    for check in written
                ]
            result.checks = [each.result() for each in playing]
            if copy.outage and not result.count("passed", "failed"):
                raise ModelFailure(copy.outage)
            state = "done" if result.counted else "nothing_to_check"
        result.rung, result.failing_tools = rung, sorted(copy.failing_tools)
        result.score = score(rung, result, subject.version.effort)
        if subject.like and not with_checks and rung == "answers" and not result.failing_tools:
            result.score, result.kept_from = subject.like.result.score, subject.like.version
        return state, result

    async def _climb(self, copy: Copy, patience_s: float) -> Rung:
        visitor = self._visitor(copy, patience_s)
        try:
            if not await visitor.arrives():
                return "starts"
            return "answers" if await visitor.says("Hello") else "opens"
        except TimeoutError:
            # A greeting gives an agent nothing to hang on, so this is the service being slow.
            raise ModelFailure(Trouble.DOWN) from None

    def _visitor(self, copy: Copy, patience_s: float) -> Visitor:
        return Visitor(self._means.database, self._converse, copy, patience_s)


def _checked_alike(db: Connection, agent_id: int, version: Version) -> Evaluation | None:
    checked = records.last_checked(db, agent_id)
    if checked is None or checked.result.rung != "answers":
        return None
    old = versions.get(db, agent_id, checked.version)
    same_files = FileSet.of_version(db, old.id) == FileSet.of_version(db, version.id)
    try:
        return checked if same_files and old.load().behaves_like(version.load()) else None
    except Refusal:
        return None


def _clean_up(db: Connection, copy: Copy) -> None:
    copies.remove(db, copy)
    book(db, copy.usage, "evaluation")
