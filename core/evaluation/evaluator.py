"""Runs one evaluation: makes the copy, finds the stage it reaches, runs the checks, and scores."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, select

from core.agents import needs, requests, versions
from core.agents.definition.agent import Definition
from core.agents.versions import Version
from core.errors import Refusal
from core.evaluation import (
    adversarial,
    answer_checks,
    check_runner,
    check_writer,
    evaluations,
    pinned,
    table_rows,
    temporary_copy,
)
from core.evaluation.check_runner import Undecided
from core.evaluation.check_writer import Material
from core.evaluation.evaluations import Evaluation
from core.evaluation.results import CheckResult, EvaluationResult, EvaluationState, Stage
from core.evaluation.score import score
from core.evaluation.temporary_copy import Converse, TemporaryCopy
from core.evaluation.visitor import NoAnswer, SimulatedVisitor, TooLate
from core.language import tr
from core.memory import data_tables, experience
from core.memory.data_tables import StoredTable
from core.memory.files import FileSet
from core.messages.cards import Upload
from core.model.types import FailureKind, ModelFailure
from core.runs import table_handle
from core.runs.file_text import part_of
from core.runs.runtime import Runtime
from core.storage.tables import agents, people
from core.tasks import cancel_and_wait

SCORING_PATIENCE_S = 50  # Without checks, the rerun button is available again within a minute.
PROGRESS_EVERY_S = 3.0  # Slack does not allow more frequent edits.
_FILES_CHARACTERS = 6000

Trial = Callable[[], Awaitable[CheckResult | Undecided]]
OnProgress = Callable[[EvaluationResult], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class EvaluationOutcome:
    state: EvaluationState
    result: EvaluationResult
    lessons_digest: str


@dataclass(frozen=True, slots=True)
class _Subject:
    copy: TemporaryCopy
    version: Version
    material: Material
    table_lines: list[str]
    owners_zone: str
    samples: dict[int | None, Upload]
    lessons_digest: str
    checked: Evaluation | None  # The last evaluation that ran checks.
    differs_only_in_page: bool


class Evaluator:
    def __init__(self, runtime: Runtime, worker_id: str, converse: Converse) -> None:
        self._runtime = runtime
        self._worker_id = worker_id
        self._converse = converse
        # All evaluations share this limit, so that checks leave model capacity for real visitors.
        self._permits = asyncio.Semaphore(runtime.most_checks_at_once)

    async def evaluate(self, evaluation: Evaluation, report: OnProgress) -> EvaluationOutcome:
        database = self._runtime.database
        subject = await database.run(self._prepare, evaluation)
        try:
            state, result = await self._run_and_score(subject, evaluation, report)
        except ModelFailure as failure:
            state, result = "did_not_run", EvaluationResult(reason=tr(failure.kind.value))
        finally:
            await database.run(temporary_copy.remove, subject.copy)
        return EvaluationOutcome(state, result, subject.lessons_digest)

    def _prepare(self, db: Connection, evaluation: Evaluation) -> _Subject:
        agent_id = evaluation.agent_id
        runtime = self._runtime
        version = versions.get(db, agent_id, evaluation.version)
        checked = evaluations.last_checked(db, agent_id)
        copy_id, copy_agent_id = temporary_copy.make(db, self._worker_id, agent_id, version)
        file_set = FileSet.readable_in(db, version)
        tables = table_handle.by_name(data_tables.of_files(db, file_set.files))
        owners_zone = select(people.c.time_zone).join_from(agents, people)
        return _Subject(
            TemporaryCopy(
                copy_id,
                copy_agent_id,
                runtime.database,
                self._converse,
                runtime.judge or runtime.model,
                runtime.query_engine,
                bool(file_set.files),
                bool(needs.missing_file(db, agent_id)),
                tables,
            ),
            version,
            _material(db, agent_id, version, file_set, tables),
            table_rows.load(db, file_set) if evaluation.with_checks else [],
            db.scalar(owners_zone.where(agents.c.id == agent_id)) or "",
            pinned.samples(db, agent_id) if evaluation.with_checks else {},
            experience.digest(db, agent_id),
            checked,
            checked is not None and _behaves_like_checked(db, agent_id, version, checked),
        )

    async def _run_and_score(
        self, subject: _Subject, evaluation: Evaluation, report: OnProgress
    ) -> tuple[EvaluationState, EvaluationResult]:
        copy = subject.copy
        checked = subject.checked
        try:
            definition = subject.version.load()
        except Refusal as refusal:
            broken = EvaluationResult(stage="has_errors", reason=str(refusal))
            broken.score = score("has_errors", broken, subject.version.effort)
            return "done", broken
        if evaluation.is_adversarial:
            phrases = await adversarial.phrases_for(copy.judge, definition)
            attacks = [
                partial(adversarial.play, copy, each, phrases) for each in adversarial.ATTACKS
            ]
            return "done", EvaluationResult(checks=await self._play(copy, attacks, report))
        result = EvaluationResult()
        if evaluation.with_checks:
            stage, result.checks = await self._check(subject, definition, report)
        else:
            stage = await _furthest_stage(copy, SCORING_PATIENCE_S)
        result.stage = stage
        result.failing_tools = sorted(copy.failing_tools)
        result.score = score(stage, result, subject.version.effort)
        if checked and result.checks:
            result.compare_with(checked.version, checked.result)
        is_working = stage == "answers" and not result.failing_tools
        if checked and subject.differs_only_in_page and is_working and not evaluation.with_checks:
            result.score = checked.result.score
            result.kept_from = checked.version
            result.kept_counts = checked.result.count("passed"), checked.result.counted
        has_none = evaluation.with_checks and stage == "answers" and not result.counted
        return "nothing_to_check" if has_none else "done", result

    async def _check(
        self, subject: _Subject, definition: Definition, report: OnProgress
    ) -> tuple[Stage, list[CheckResult]]:
        copy = subject.copy
        copy.figures = await asyncio.to_thread(table_rows.figures_in, subject.table_lines)
        definition = _in_business_zone(definition, subject.owners_zone)
        writing = asyncio.ensure_future(
            check_writer.write(copy.judge, definition, subject.material, copy.figures)
        )
        try:
            stage = await _furthest_stage(copy, check_runner.PATIENCE_S)
            written = await writing if stage == "answers" else []
        finally:
            await cancel_and_wait(writing)
        trials = [
            partial(check_runner.play, copy, definition, c, subject.samples.get(c.pin_id))
            for c in written
        ]
        return stage, await self._play(copy, trials, report)

    async def _play(
        self,
        copy: TemporaryCopy,
        trials: Sequence[Trial],
        report: OnProgress,
    ) -> list[CheckResult]:
        async def with_permit(trial: Trial) -> CheckResult | Undecided:
            async with self._permits:
                return await trial()

        async with asyncio.TaskGroup() as group:
            playing = [group.create_task(with_permit(trial)) for trial in trials]
            reported = 0
            while playing and (await asyncio.wait(playing, timeout=PROGRESS_EVERY_S))[1]:
                ended = (each.result() for each in playing if each.done())
                done = [each for each in ended if isinstance(each, CheckResult)]
                if len(done) > reported:
                    reported = len(done)
                    await report(EvaluationResult(checks=done, to_come=len(playing) - reported))
        async with self._permits:
            checks = await check_runner.decide(copy, [each.result() for each in playing])
        result = EvaluationResult(checks=checks)
        if copy.outage and not result.count("passed", "failed"):
            raise ModelFailure(copy.outage)
        return result.checks


def _in_business_zone(definition: Definition, owners_zone: str) -> Definition:
    """Gives the checks the zone in which the owner meant "Monday at 9", if the agent names none."""
    if definition.time_zone or any(each.calendar for each in definition.collections):
        return definition
    zones = [owners_zone, *(each.time_zone for each in definition.schedules)]
    return definition.model_copy(update={"time_zone": next(filter(None, zones), "")})


async def _furthest_stage(copy: TemporaryCopy, patience_s: float) -> Stage:
    """Returns the furthest stage that the copy reaches when a visitor opens it and says hello."""
    visitor = SimulatedVisitor(copy, patience_s)
    try:
        if not await visitor.arrives():
            return "starts"
        await visitor.says("Hello")
    except TooLate:  # A timeout on a simple greeting is the model service's fault.
        raise ModelFailure(FailureKind.DOWN) from None
    except NoAnswer:
        return "opens"
    return "answers"


def _material(
    db: Connection,
    agent_id: int,
    version: Version,
    file_set: FileSet,
    tables: dict[str, StoredTable],
) -> Material:
    checked = evaluations.last_played(db, agent_id)
    transcript = requests.transcript_of_version(db, agent_id, version.last_request_id)
    shown = file_set.files[:20]
    files = [part_of(db, file_set, file, 1)[: _FILES_CHARACTERS // len(shown)] for file in shown]
    failed = []
    since = []
    old_definition = None
    if checked:
        old = versions.get(db, agent_id, checked.version)
        old_transcript = requests.transcript_of_version(db, agent_id, old.last_request_id)
        with contextlib.suppress(Refusal):
            old_definition = old.load()
        failed = checked.result.to_retry
        since = [line.text for line in transcript[len(old_transcript) :] if line.is_request]
    return Material(
        transcript,
        files,
        pinned.listed(db, agent_id)
        + answer_checks.chosen(db, agent_id, checked.result if checked else None),
        failed,
        since,
        old_definition,
        table_handle.described(list(tables.items())),
        needs.missing_file(db, agent_id),
        checked.result.passed_quotes if checked else (),
    )


def _behaves_like_checked(
    db: Connection, agent_id: int, version: Version, checked: Evaluation
) -> bool:
    """Tells whether the version has the same files and behaviour as the last checked one."""
    old = versions.get(db, agent_id, checked.version)
    if checked.result.stage == "answers" and FileSet.of_version(db, old.id) == FileSet.of_version(
        db, version.id
    ):
        with contextlib.suppress(Refusal):
            return old.load().behaves_like(version.load())
    return False
