"""`inglenook import` and `inglenook export`."""

import asyncio
import contextlib
import shlex
import sys
from pathlib import Path

from sqlalchemy import Connection

from core.agents import access, sharing
from core.agents.access import Agent
from core.agents.budget import UNLIMITED
from core.agents.ledger import Ledger
from core.builder import folder
from core.builder.bindings import kind_of
from core.builder.folder import Imported, Manifest
from core.builder.manifest_reader import ManifestReader
from core.documents.limits import MAX_AGENT_CHARACTERS
from core.errors import Refusal
from core.evaluation import evaluations, policy
from core.language import trn
from core.memory import files, scans
from core.memory.files import NewFile
from core.memory.reader import DocumentReader
from core.people import organisation
from core.runs.network import Network
from core.sources import report, store
from core.sources.fetcher import Fetcher
from core.staff import rules, wording
from core.storage import installation
from inglenook import wiring
from inglenook.database import open_database
from inglenook.settings import Settings


async def _manifest_in(source: Path) -> Manifest:
    content = folder.manifest_in(source)
    try:
        return await ManifestReader().read(content)
    except Refusal as refusal:
        raise Refusal(f"{source / folder.MANIFEST}: {refusal}.") from None


def _are_checks_off(db: Connection, settings: Settings, agent_id: int) -> bool:
    if not installation.has_been_served(db):  # No policy is stored before `serve` first runs.
        return settings.inglenook_evaluation == "off"
    return policy.of_agent(db, agent_id).when == "off"


def _import(
    db: Connection, settings: Settings, manifest: Manifest, new_files: list[NewFile]
) -> tuple[Imported, bool]:
    """Imports the agent. Also returns whether it is private until the adversarial tests pass.

    A script never waits for these tests, because nobody is there to open an agent that fails one.
    """
    may_test = manifest.access == "public" and settings.has_model and sys.stdin.isatty()
    private = manifest.model_copy(update={"access": "private"})
    done = folder.import_agent(
        db, organisation.operator(db), private if may_test else manifest, new_files
    )
    if may_test and done.is_new and _are_checks_off(db, settings, done.agent.id):
        _make_public(db, done.agent.id)
        return done, False
    return done, may_test and done.is_new


def _make_public(db: Connection, agent_id: int) -> None:
    sharing.set_access(db, access.owned(db, organisation.operator(db), agent_id), "public")


async def _make_public_if_tests_pass(settings: Settings, agent: Agent) -> None:
    """Runs the adversarial tests, and makes the agent public if it passes all of them."""
    from inglenook.commands.evaluate import run_evaluation

    print("Before strangers can use it, what they will try is tried on a copy.", flush=True)

    def begin(db: Connection, tested: Agent) -> evaluations.Evaluation:
        operator = organisation.operator(db)
        return evaluations.add_before_going_public(db, tested, operator, limited=False)

    done, card_text = await run_evaluation(settings, str(agent.slug), begin)
    print(card_text)
    if done and done.result.has_passed_all:
        async with open_database(settings) as database:
            await database.run(_make_public, agent.id)
        print(f"{agent.slug} is open to everyone.")
    else:
        print(f"{agent.slug} stays private. Mend it, or open it anyway from /share.")


async def _transcribed(
    settings: Settings, reader: DocumentReader, new_files: list[NewFile]
) -> list[NewFile]:
    """Has the model read the files' scanned pages, and books its tokens."""
    from inglenook.llm import open_model

    async with open_model(settings) as model, open_database(settings) as database:
        with Ledger(database, "import", UNLIMITED).tracker() as tracker:
            done = [await scans.transcribed(reader, model, e, is_for_agent=True) for e in new_files]
            await database.run(tracker.settle)
    return done


async def _fetch_new_sources(settings: Settings, agent: Agent) -> None:
    """Fetches the sources that were never fetched, and prints each result."""
    async with open_database(settings) as database, contextlib.aclosing(DocumentReader()) as reader:
        fetcher = Fetcher(database, reader, Network(settings.inglenook_allow_networks))
        for source in await database.run(store.never_fetched, agent.id):
            if fetched := await fetcher.fetch(source):
                print(*await database.run(report.first_fetch, fetched), sep="\n", flush=True)


async def import_agent(settings: Settings, source: Path, *, allow_programs: bool = False) -> None:
    manifest = await _manifest_in(source)
    contents = folder.files_in(source)
    if manifest.definition.programs and not allow_programs:
        named = "; ".join(sorted(map(shlex.join, manifest.definition.programs)))
        raise Refusal(
            f"It would run this on the server: {named!r}. To agree, add --allow-programs."
        )
    async with contextlib.aclosing(DocumentReader()) as reader:
        new_files = await asyncio.gather(
            *(files.read(reader, *each, MAX_AGENT_CHARACTERS) for each in contents.items())
        )
        if settings.has_model and any(each.unread_pages for each in new_files):
            new_files = await _transcribed(settings, reader, new_files)
    async with open_database(settings) as database:
        done, awaits_tests = await database.run(_import, settings, manifest, new_files)
        stranded = await database.run(rules.stranded, done.agent.id, manifest.definition)
    agent = done.agent
    if awaits_tests:
        print(f"Imported and published {agent.slug}.")
    elif done.is_new:
        print(f"Imported and published {agent.slug}, with {manifest.access} access.")
        if manifest.access == "public":
            print("No adversarial tests have run. A manager can start them with /adversarial.")
    elif done.changes:
        print(f"Built version {agent.newest} of {agent.slug}. {done.changes} It is not published.")
    else:
        print(f"{agent.slug} is already like this, so no version was made.")
    if stranded:
        numbers = wording.numbers(stranded)
        print(f"These bookings do not fit its calendar: {numbers}. They stay, in /records.")
    if done.read_only_warning:
        print(done.read_only_warning)
    for part in done.held:
        print(
            f"The {kind_of(part)} {part.name} goes on as it is published until you publish this"
            " version."
        )
    if done.lessons_set_aside:
        count = trn("{count} lesson", "{count} lessons", done.lessons_set_aside)
        print(f"Set aside {count} with no known author. A manager can add each from /experience.")
    if done.answers_set_aside:
        count = trn("{count} saved answer", "{count} saved answers", done.answers_set_aside)
        print(f"Set aside {count} with no known author. A manager can add each from /experience.")
    for part in done.for_nobody:
        how = "choose its chat with /room" if part.to == "chat" else "take it from /edit"
        print(f"The {kind_of(part)} {part.name} goes to nobody yet. A manager can {how}.")
    for file in new_files:
        warnings = files.problem_warnings(file.path, file.problems)
        for line in [*files.transcription_notice(file), *warnings]:
            print(line)
    if manifest.sources:
        await _fetch_new_sources(settings, agent)
    if awaits_tests:
        await _make_public_if_tests_pass(settings, agent)


async def export_agent(settings: Settings, slug: str, target: Path) -> None:
    async with open_database(settings) as database:
        contents = await database.run(lambda db: folder.contents(db, wiring.agent_named(db, slug)))
    folder.write(target, contents)
    print(f"Exported {slug} to {target}.")
