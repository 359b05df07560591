"""A run's two visits to the database: one to gather what it needs, one to keep what it did."""

from collections.abc import Sequence

from sqlalchemy import Connection

from core.agents import versions
from core.agents.access import Agent
from core.memory import experience, forgetting, history, notes
from core.memory.files import File, FileSet
from core.memory.search.ranking import Floats, Query
from core.memory.space import Space
from core.people.person import Person
from core.runs import lookup
from core.runs.run import Means, Run

_NOTES_CHARACTERS = 2000
_MOST_NOTES = 40
_SHORT_QUESTION = 3
_MOST_FILES_SHOWN = 3


def prepare(
    db: Connection,
    means: Means,
    person: Person,
    agent: Agent,
    space: Space,
    conversation_id: int,
    *,
    text: str,
    attached: Sequence[File] = (),
    vector: Floats | None = None,
) -> Run:
    """Looks things up before the first model call, so that a plain question costs only one."""
    version = versions.get(db, agent.id, agent.version)
    run = Run(
        means,
        person,
        agent.is_manager,
        version.load(),
        experience.in_force(db, agent.id),
        FileSet.of_version(db, version.id),
        space,
        FileSet.of_space(db, space),
        conversation_id,
        history.window(db, space, conversation_id),
        "\n".join([text, *(f"[Attached: {file.path}]" for file in attached)]).strip(),
        list(attached),
    )
    has_more_notes = _show_newest_notes(db, run)
    query = Query.of(text, vector)
    found = lookup.look_up(db, run, query, in_all_notes=has_more_notes)
    if not found and len(query.words) < _SHORT_QUESTION and len(run.window) > 1:
        # "And how much is that?" is about what they asked before.
        found = lookup.look_up(db, run, Query.of(run.window[-2].text), in_all_notes=has_more_notes)
    opened = [lookup.part_of(db, run.own_files, file, 1) for file in attached[:_MOST_FILES_SHOWN]]
    run.found = "\n".join(filter(None, [found, *opened]))
    return run


def _show_newest_notes(db: Connection, run: Run) -> bool:
    """Returns whether some did not fit."""
    newest = notes.newest(db, run.space, _MOST_NOTES + 1)
    room = _NOTES_CHARACTERS
    for note in newest[:_MOST_NOTES]:
        if (room := room - len(note.text)) >= 0:
            run.notes.insert(0, note)
    run.notes_in_prompt = len(run.notes)
    return len(newest) > len(run.notes)


def keep(db: Connection, run: Run) -> None:
    for forget in run.forgettings:
        forget(db)
    said = history.add(
        db,
        run.space,
        run.conversation_id,
        [("user", run.message), ("assistant", run.outcome.answer)],
        run.now,
        run.person.name,
    )
    for fact in run.new_notes:
        notes.add(db, run.space, fact, source_id=said[0].id)
    if run.off_the_record:
        forgetting.hide_messages(db, run.space, [each.id for each in said])
    else:
        history.trim(db, run.conversation_id, [*run.window, *said])
