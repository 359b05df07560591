"""A turn's two database steps: loading what it needs, and saving what it did."""

from collections.abc import Sequence

from sqlalchemy import Connection, Exists, Table, bindparam, exists, select, true

from core import schedules
from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.language import tr
from core.memory import data_tables, experience, files, forgetting, history, notes, saved_answers
from core.memory.files import FileSet
from core.memory.history import StoredMessage
from core.memory.quota import Quota
from core.memory.space import Space
from core.people.person import Person
from core.runs import file_text
from core.runs.context import RunContext, RunInput
from core.runs.effects import SaveTarget
from core.runs.flows import inputs
from core.runs.results import FlowEnded, NeedsAnswer, NeedsConsent, RunResult, answer_of
from core.runs.run import Run
from core.runs.runtime import Runtime
from core.runs.state import RunState
from core.runs.transcript import ASKED_FOR_CONSENT
from core.staff import records as staff_records
from core.staff.records import StaffRecord
from core.storage import tables

_NOTES_CHARACTERS = 2000
_MOST_NOTES = 40
_FROM_RECORDS = "[Answered from the staff's records. That is not kept: query again if needed.]"
_MOST_OPEN_RECORDS = 10


def _space_has_rows_in(table: Table) -> Exists:
    return exists().where(table.c.space_id == bindparam("space"))


# Most spaces have few of these, and one query that checks for all is cheaper than loading each.
_INVENTORY = select(
    exists().where(tables.version_files.c.version_id == bindparam("version")).label("agent_files"),
    exists().where(tables.lessons.c.agent_id == bindparam("agent")).label("lessons"),
    exists().where(tables.saved_answers.c.agent_id == bindparam("agent")).label("saved_answers"),
    _space_has_rows_in(tables.files).label("own_files"),
    _space_has_rows_in(tables.schedules).label("schedules"),
    _space_has_rows_in(tables.notes).label("notes"),
    history.HAS_PAST.label("past"),
).subquery()
_WINDOW = history.WINDOW.order_by(None).subquery()
_LOAD = (
    select(_INVENTORY, _WINDOW).outerjoin_from(_INVENTORY, _WINDOW, true()).order_by(_WINDOW.c.id)
)


def prepare(
    db: Connection,
    runtime: Runtime,
    person: Person,
    agent: Agent,
    space: Space,
    conversation_id: int,
    run_input: RunInput,
) -> Run:
    """Loads everything that the first model call needs, and returns the run."""
    resumed = run_input.resumes
    version = runtime.versions.get(db, agent.id, resumed.version if resumed else agent.version)
    where = {"agent": agent.id, "version": version.id, "space": space.id}
    rows = db.execute(_LOAD, {**where, "conversation": conversation_id}).all()
    has = rows[0]
    window = [StoredMessage(*row[-len(_WINDOW.c) :]) for row in rows] if has.id else []
    agent_files = (
        FileSet.readable_in(db, version) if has.agent_files or version.sources else FileSet(())
    )
    own_files = (
        FileSet.of_space(db, space).renamed_to_avoid(agent_files) if has.own_files else FileSet(())
    )
    attached = [own_files.by_id(file.id) for file in run_input.attached]
    text = f"{run_input.speaker}: {run_input.text}" if run_input.speaker else run_input.text
    lines = [text, *run_input.not_fetched, *map(inputs.marker, attached)]
    context = RunContext(
        input=run_input,
        message="\n".join(lines).strip(),
        attached=attached,
        person=person,
        agent=agent,
        version=version.number,
        definition=version.definition,
        lessons=experience.in_force(db, agent.id) if has.lessons else [],
        saved_questions=saved_answers.questions(db, agent.id) if has.saved_answers else {},
        agent_files=agent_files,
        knowledge=runtime.knowledge.get(db, agent_files),
        space=space,
        own_files=own_files,
        own_tables=data_tables.of_files(db, own_files.files),
        conversation_id=conversation_id,
        window=window,
        has_past=has.past,
        reminders=schedules.in_space(db, space) if has.schedules else [],
        open_records=_open_records(db, version.definition, person, space),
    )
    run = Run.begin(runtime, context, _first_state(context))
    run.shown.records += [(each.collection, each.id) for each in context.open_records]
    run.addresses.add_source(context.knowledge.whole)
    run.addresses.add_result(*(each.from_server for each in context.shown_calls))
    has_more_notes = run.shown.has_more_notes = has.notes and _show_newest_notes(db, run)
    if run_input.overheard:
        run.shown.found = f"Earlier in this thread:\n{run_input.overheard}\n"
    if has_more_notes or has.past or has.own_files or has.saved_answers or _is_searched(context):
        read_whole = _open_attached(db, run)
        run.memory.look_ahead(db, in_all_notes=has_more_notes, skipping=read_whole)
    _show_pictures(db, run)
    return run


def _open_records(
    db: Connection, definition: Definition, person: Person, space: Space
) -> list[StaffRecord]:
    names = [each.name for each in definition.collections if each.for_staff]
    if person.is_room or not names:
        return []
    theirs = (staff_records.of_space(space), staff_records.row.collection.in_(names))
    return staff_records.open_ones(db, *theirs, most=_MOST_OPEN_RECORDS)


def _is_searched(context: RunContext) -> bool:
    """Tells whether the agent has files that are too large to be shown whole."""
    return bool(context.agent_files.files) and not context.knowledge.whole


def _first_state(context: RunContext) -> RunState:
    state = RunState(not_read=list(context.input.not_fetched))
    if pause := context.resumes:
        state.progress = pause.progress
        state.work_done = list(pause.work_done)
        state.has_read_others = pause.has_read_others
        state.agreed = pause.consent if context.input.is_agreed else None
    return state


def _open_attached(db: Connection, run: Run) -> set[int]:
    """Shows the first part of each attached file. Returns the ids of files that need no search."""
    context = run.context
    progress = run.state.progress
    readable = [file for file in context.attached[: inputs.MOST_OPENED] if not file.is_picture]
    run.shown.opened = [file_text.part_of(db, context.own_files, file, 1) for file in readable]
    read_whole = {file.id for file in readable if file.parts == 1}
    return read_whole.union(progress.parts_read if progress else ())


def _show_pictures(db: Connection, run: Run) -> None:
    for file in (each for each in run.context.attached if each.is_picture):
        if run.shown.picture_bytes + file.size > file_text.MOST_PICTURE_BYTES:
            problem = tr("too many pictures came at once; ask about it in another message")
            run.state.not_read += files.problem_warnings(file.path, [problem])
        else:
            run.shown.picture_bytes += file.size
            run.shown.pictures += file_text.pictures(db, run.context.own_files, [file])


def _show_newest_notes(db: Connection, run: Run) -> bool:
    """Puts the newest notes in the prompt. Returns whether some did not fit."""
    newest = notes.newest(db, run.context.space, _MOST_NOTES + 1)
    characters_left = _NOTES_CHARACTERS
    for note in newest[:_MOST_NOTES]:
        if (characters_left := characters_left - len(note.text)) >= 0:
            run.shown.notes.insert(0, note)
    run.shown.notes_in_prompt = len(run.shown.notes)
    return len(newest) > len(run.shown.notes)


def save(db: Connection, run: Run, result: RunResult, quota: Quota) -> int:
    """Stores the turn's messages and its tools' effects. Returns the id of the answer."""
    context = run.context
    target = SaveTarget(db, context.space, context.person.is_room, quota, run.state.warn)
    effects = list(run.effects)
    lines = [answer_of(result), *(each.save(target) for each in effects), *_ending(run, result)]
    messages = _add_messages(db, run, "\n".join(filter(None, lines)) or "[Done]")
    for each in effects:
        each.after_messages(target, messages)
    if _hides_messages(run):
        forgetting.hide_messages(db, context.space, [each.id for each in messages])
    return messages[-1].id


def save_unfinished(db: Connection, run: Run, answer: str) -> None:
    """Stores only the messages of a turn that stopped or failed, and none of its effects."""
    if not _hides_messages(run):
        _add_messages(db, run, answer)


def _hides_messages(run: Run) -> bool:
    return any(each.hides_messages for each in run.effects)


def _add_messages(db: Connection, run: Run, answer: str) -> Sequence[StoredMessage]:
    context = run.context
    if run.state.has_read_others:  # A later turn could keep it, even after those people's erasure.
        answer = _FROM_RECORDS
    return history.add_exchange(
        db,
        context.space,
        context.conversation_id,
        history.Exchange(
            context.message, answer, context.now, context.person.name, run.state.kept_calls
        ),
        context.window,
        is_window_long=bool(context.definition.servers),
    )


def _ending(run: Run, result: RunResult) -> list[str]:
    """Returns the lines that tell later turns how this turn ended."""
    lines = []
    if isinstance(result, FlowEnded) and result.ending != "completed":
        lines.append(f"[The run ended: {result.ending}]")
    lines += run.state.warnings
    if isinstance(result, NeedsAnswer):
        lines.append(result.question.text)
    if isinstance(result, NeedsConsent):
        lines.append(f"{ASKED_FOR_CONSENT} {result.consent.tool}. Only a button sends it.]")
    return lines
