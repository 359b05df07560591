"""`inglenook import` and `inglenook export`."""

import asyncio
import contextlib
import shlex
from pathlib import Path

from bots import storage, wiring
from bots.settings import Settings
from core.builder import folder
from core.documents.reader import Reader
from core.errors import Refusal
from core.language import trn
from core.memory import files
from core.people import organisation


async def import_agent(settings: Settings, source: Path, *, allow_programs: bool = False) -> None:
    manifest, held = folder.read(source)
    if manifest.definition.programs and not allow_programs:
        named = "; ".join(sorted(map(shlex.join, manifest.definition.programs)))
        raise Refusal(
            f"It would run this on the server: {named!r}. To agree, add --allow-programs."
        )
    async with contextlib.aclosing(Reader()) as reader:
        read = await asyncio.gather(*(files.read(reader, *each) for each in held.items()))
    async with storage.open_database(settings) as database:
        done = await database.run(
            lambda db: folder.bring_in(db, organisation.operator(db), manifest, read)
        )
    agent = done.agent
    if done.is_new:
        print(f"Imported and published {agent.slug}, with {agent.access} access.")
    elif done.changes:
        print(f"Built version {agent.newest} of {agent.slug}. {done.changes} It is not published.")
    else:
        print(f"{agent.slug} is already like this, so no version was made.")
    if done.lessons_set_aside:
        count = trn("{count} lesson", "{count} lessons", done.lessons_set_aside)
        print(f"Set aside {count} with no known author. A manager can add each from /experience.")
    for name in done.schedules_for_nobody:
        print(f"The schedule {name} goes to nobody yet. A manager can take it from /edit.")
    for file in read:
        for line in files.unread(file.path, file.problems):
            print(line)


async def export_agent(settings: Settings, slug: str, target: Path) -> None:
    async with storage.open_database(settings) as database:
        held = await database.run(lambda db: folder.contents(db, wiring.agent_named(db, slug)))
    folder.write(target, held)
    print(f"Exported {slug} to {target}.")
