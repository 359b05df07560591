"""The files that belong to an agent. Each is offered, confirmed, then added to a version."""

import posixpath
import time
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, exists, update

from core.agents import needs, versions
from core.agents.access import Agent
from core.errors import Refusal
from core.language import tr
from core.memory import files as stored
from core.memory.files import File, FileSet, NewFile
from core.people.person import Person
from core.storage import loose_files
from core.storage.tables import files, source_files

OFFER_LIFETIME_S = 7 * 86_400


def _managed_id(agent: Agent) -> int:
    agent.require_manager()
    return agent.id


def offer(db: Connection, agent: Agent, manager: Person, new: NewFile) -> File:
    """Stores a file for an agent. Runs and the builder cannot read it until it is confirmed."""
    return stored.store(db, new, agent_id=_managed_id(agent), offered_by=manager.id)


def all_offered(db: Connection, agent: Agent) -> list[File]:
    """Returns the files that wait for confirmation."""
    chosen = (files.c.agent_id == _managed_id(agent)) & files.c.offered_by.is_not(None)
    return stored.load(db, stored.listing(chosen))


def offered(db: Connection, agent: Agent, file_ids: Collection[int]) -> list[File]:
    """Returns those of the files that still wait for confirmation. Refuses if none does."""
    found = [file for file in all_offered(db, agent) if file.id in file_ids]
    if not found:
        raise Refusal(tr("Those files are no longer waiting. Send them again."))
    return found


def path_in(folder: str, file: File) -> str:
    """Returns the path that a file gets in `folder`. If that is empty, it stays in its own."""
    return stored.clean_path(f"{folder}/{posixpath.basename(file.path)}") if folder else file.path


def confirm(db: Connection, agent: Agent, file_ids: Collection[int], folder: str = "") -> None:
    """Accepts offered files for the next build, and puts them in `folder`."""
    for file in offered(db, agent, file_ids):
        confirmed = {"offered_by": None, "awaits_build": True, "path": path_in(folder, file)}
        db.execute(update(files).where(files.c.id == file.id).values(confirmed))
    needs.set_missing_file(db, agent.id, "")


def discard(db: Connection, agent: Agent, file_ids: Collection[int]) -> None:
    loose_files.erase(db, files.c.id.in_([file.id for file in offered(db, agent, file_ids)]))


def add(db: Connection, agent: Agent, given: Iterable[NewFile]) -> None:
    """Stores files for the next build with no confirmation step, and skips unchanged ones."""
    existing = {
        file.path.casefold(): (file.path, stored.edition_of(file))
        for file in for_next_build(db, agent)
    }
    for new in given:
        if existing.get(new.path.casefold()) != (new.path, stored.edition_of(new)):
            stored.store(db, new, agent_id=_managed_id(agent), awaits_build=True)
            needs.set_missing_file(db, agent.id, "")
            existing[new.path.casefold()] = new.path, stored.edition_of(new)


def in_newest(db: Connection, agent: Agent) -> FileSet:
    """Returns the files of the agent's newest version."""
    if not agent.newest:
        return FileSet(())
    return FileSet.of_version(db, versions.get(db, _managed_id(agent), agent.newest).id)


def in_newest_or_published(db: Connection, agent: Agent) -> FileSet:
    """Returns the newest version's files, and those that only the published version has."""
    in_published = (
        FileSet.of_version(db, versions.get(db, _managed_id(agent), agent.published).id).files
        if agent.published
        else ()
    )
    return FileSet(list({f.path: f for f in [*in_published, *in_newest(db, agent).files]}.values()))


def fetched_for_newest(db: Connection, agent: Agent) -> list[File]:
    """Returns the last good copy of the newest version's sources."""
    if not agent.newest:
        return []
    readable = FileSet.readable_in(db, versions.get(db, _managed_id(agent), agent.newest))
    return list(readable.files[len(in_newest(db, agent).files) :])


def awaiting_build(db: Connection, agent: Agent) -> list[File]:
    return stored.load(
        db, stored.listing((files.c.agent_id == _managed_id(agent)) & files.c.awaits_build)
    )


def for_next_build(db: Connection, agent: Agent) -> list[File]:
    """Returns the files of the next version. A new file replaces one with the same path."""
    both = [*in_newest(db, agent).files, *awaiting_build(db, agent)]
    return list({file.path.casefold(): file for file in both}.values())


def mark_built(db: Connection, agent: Agent) -> None:
    db.execute(
        update(files).where(files.c.agent_id == _managed_id(agent)).values(awaits_build=False)
    )


def remove_everywhere(db: Connection, agent: Agent, path: str) -> None:
    """Deletes every file with this path from all of the agent's versions."""
    is_fetched = exists().where(source_files.c.file_id == files.c.id)
    existing = stored.load(
        db, stored.listing((files.c.agent_id == _managed_id(agent)) & ~is_fetched)
    )
    ids = [file.id for file in existing if file.path.casefold() == path.casefold()]
    loose_files.erase(db, files.c.id.in_(ids))


def cleanup(db: Connection) -> None:
    old = files.c.created_at < time.time() - OFFER_LIFETIME_S
    loose_files.erase(db, (files.c.offered_by > 0) & old)
