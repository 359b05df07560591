"""Creates a new version of an agent, from the builder's change or from a manual edit."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from core.agents import versions
from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.agents.versions import Effort
from core.builder import parts
from core.errors import Refusal
from core.language import tr, tr_noop
from core.memory import agent_files
from core.memory.files import File, FileSet, edition_of
from core.people.person import Person

BY_HAND = Effort()

# A change of these gets a sentence of its own.
_PLAIN_NAMES = {
    "never_send": tr_noop("files that are never sent"),
    "collections": tr_noop("bookings, forms and lists"),
}
_TOLD_APART = ("check_figures", "time_zone", "web_chat", "web_sites")

# A summary names a definition's parts by their keys, so the keys are marked for translation.
_PARTS = (
    tr_noop("name"),
    tr_noop("instructions"),
    tr_noop("greeting"),
    tr_noop("flow"),
    tr_noop("outputs"),
    tr_noop("tools"),
    tr_noop("helpers"),
    tr_noop("schedules"),
    tr_noop("events"),
    tr_noop("sources"),
    tr_noop("page"),
    tr_noop("colour"),
)


def current(db: Connection, agent: Agent) -> Definition | None:
    """Returns the newest definition, or None if there is none or it is invalid until rebuilt."""
    return definition_of(db, agent, agent.newest)


def definition_of(db: Connection, agent: Agent, number: int) -> Definition | None:
    """Returns a version's definition, or None if the version is missing or invalid."""
    try:
        return versions.get(db, agent.id, number).load()
    except Refusal:
        return None


def build(
    db: Connection,
    agent: Agent,
    author: Person,
    definition: Definition,
    *,
    files: Sequence[File] | None = None,
    summary: str = "",
    effort: Effort = BY_HAND,
    other_change: str = "",
    based_on: str = "",
) -> str | None:
    """Saves a new version and returns what changed. If nothing did, saves none and returns None.

    `even_so` describes a change outside the definition and the files, which also needs a version.
    """
    version_files = agent_files.for_next_build(db, agent) if files is None else files
    before = current(db, agent)
    if not author.is_operator and definition.programs - (before.programs if before else set()):
        raise Refusal(
            tr("Only the operator can add an MCP server that is a program on this machine.")
        )
    definition = _with_first_days(definition, before, author)
    changes = describe_changes(
        before, definition, agent_files.in_newest(db, agent).files, version_files
    )
    changes = changes or other_change
    if not changes:
        return None
    versions.add(
        db,
        agent,
        definition,
        [file.id for file in version_files],
        summary=summary or changes,
        author_id=author.id,
        effort=effort,
        based_on=based_on,
    )
    agent_files.mark_built(db, agent)
    return changes


def _with_first_days(new: Definition, old: Definition | None, author: Person) -> Definition:
    """Gives each schedule that skips days, weeks or months the day from which it counts them."""
    names = {each.name for each in new.schedules}
    known = old.schedules if old else ()
    schedules = []
    for schedule in new.schedules:
        edited = [each for each in known if each.name == schedule.name]
        renamed = [each for each in known if each.name not in names and each.cron == schedule.cron]
        zone = new.time_zone or author.time_zone
        schedules.append(schedule.with_first_day(time.time(), zone, edited or renamed))
    return new.model_copy(update={"schedules": tuple(schedules)})


def describe_changes(
    old: Definition | None, new: Definition, held: Sequence[File] = (), pinned: Sequence[File] = ()
) -> str:
    """Describes what changed, or returns "". `held` are the old files, and `pinned` the new."""
    before = {file.path: edition_of(file) for file in held}
    after = {file.path: edition_of(file) for file in pinned}
    changed = {
        tr_noop("Changed {names}."): [
            tr(_PLAIN_NAMES.get(key, key))
            for key in Definition.model_fields
            if old and key not in _TOLD_APART and getattr(old, key) != getattr(new, key)
        ],
        tr_noop("Added {names}."): [path for path in after if path not in before],
        tr_noop("Replaced {names}."): [
            path for path in after if before.get(path, after[path]) != after[path]
        ],
        tr_noop("Removed {names}."): [path for path in before if path not in after],
    }
    sentences = [
        tr(template, names=_short_list(names)) for template, names in changed.items() if names
    ]
    if added := [each for each in parts.only_in(new, old) if each[0] == "sources"]:
        sentences.append(tr("Added {names}.", names=parts.listed(added)))
    if new.check_figures and not (old and old.check_figures):
        sentences.append(tr("Turned on the check of amounts and contacts."))
    elif old and old.check_figures and not new.check_figures:
        sentences.append(tr("Turned off the check of amounts and contacts."))
    if new.time_zone != (old.time_zone if old else ""):
        zone = new.time_zone or tr("not set")
        sentences.append(tr("The business's time zone: {time_zone}.", time_zone=zone))
    if new.web_chat != bool(old and old.web_chat):
        sentences.append(
            tr("Turned on the web chat.") if new.web_chat else tr("Turned off the web chat.")
        )
    if new.web_sites != (old.web_sites if old else ()):
        sites = ", ".join(new.web_sites) or tr("not set")
        sentences.append(tr("The sites that may show the web chat: {sites}.", sites=sites))
    if removed := parts.only_in(old, new):
        sentences.append(tr("Removed {names}.", names=parts.listed(removed)))
    return " ".join(sentences if old else [tr("First build."), *sentences])


def _short_list(names: list[str]) -> str:
    first = ", ".join(names[:5])
    others = len(names) - 5
    return tr("{names} and {count} more", names=first, count=others) if others > 0 else first


def newest_equals(db: Connection, agent: Agent, number: int) -> bool:
    """Tells whether the newest version has the same definition and files as version `number`."""
    old = versions.get(db, agent.id, number)
    newest_files = agent_files.in_newest(db, agent)
    old_files = FileSet.of_version(db, old.id)
    return not describe_changes(current(db, agent), old.load(), newest_files.files, old_files.files)


def restore(db: Connection, agent: Agent, author: Person, number: int) -> str | None:
    """Rolls back by saving a copy of an old version, with its files, as the newest version."""
    old = versions.get(db, agent.id, number)
    files = FileSet.of_version(db, old.id).files
    summary = tr("Rolled back to version {number}.", number=number)
    definition = old.load()
    # Only "Allow sending" removes a file's mark.
    marked = (current(db, agent) or definition).never_send
    if added := [path for path in marked if definition.may_send(path)]:
        definition = definition.model_copy(update={"never_send": (*definition.never_send, *added)})
    return build(db, agent, author, definition, files=files, summary=summary)


def delete_file(db: Connection, agent: Agent, author: Person, file: File) -> str | None:
    """Saves a version without the file, and erases the file from all earlier versions."""
    definition = versions.get(db, agent.id, agent.newest).load()
    others = [each for each in agent_files.for_next_build(db, agent) if each.path != file.path]
    changes = build(db, agent, author, definition, files=others)
    versions.note_deleted_file(db, agent.id, file.path)
    agent_files.remove_everywhere(db, agent, file.path)
    return changes
