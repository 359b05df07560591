"""Imports and exports an agent as a folder: `agent.yaml`, and its files under `files/`."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString
from sqlalchemy import Connection

from core.agents import access, requests, sharing, versions
from core.agents.access import Access, Agent
from core.agents.definition.agent import Definition
from core.agents.definition.part import Part, validated
from core.builder import bindings, builds, own_events, own_schedules, parts, plain_yaml
from core.builder.bindings import Sent
from core.builder.history import History
from core.documents.reading import MAX_FILE_BYTES
from core.errors import Refusal
from core.language import tr
from core.memory import agent_files, experience, saved_answers
from core.memory.files import NewFile
from core.people.organisation import CONSOLE
from core.people.person import Person

MANIFEST = "agent.yaml"
_LARGEST_MANIFEST = 2**20
_MOST_ITEMS = {"requests": 10_000, "lessons": 2_000}
_MOST_OTHER_ITEMS = 1_000
_LONGEST_CRON = 500
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


class Answer(Part):
    question: str = Field(min_length=1, max_length=saved_answers.LONGEST_QUESTION)
    answer: str = Field(min_length=1, max_length=saved_answers.LONGEST_ANSWER)


class Manifest(Definition):
    slug: str
    access: Access = "private"
    # The digest (`Version.mark`) of the version that this file was exported from.
    based_on: str = Field("", max_length=64)
    requests: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()

    @field_validator("slug")
    @classmethod
    def _validate_slug(cls, slug: str) -> str:
        if not versions.SLUG.fullmatch(slug.lower()):
            raise ValueError(tr("must be up to 48 Latin letters, digits, - or _, such as clinic"))
        return slug.lower()

    @field_validator("access", mode="before")
    @classmethod
    def _normalise_spelling(cls, level: object) -> object:
        return level.lower().replace("z", "s") if isinstance(level, str) else level

    @property
    def definition(self) -> Definition:
        return Definition(**{key: getattr(self, key) for key in Definition.model_fields})


@dataclass(frozen=True, slots=True)
class Imported:
    """The result of an import."""

    agent: Agent
    is_new: bool
    changes: str | None
    lessons_set_aside: int
    answers_set_aside: int
    for_nobody: list[Sent]
    held: list[
        Sent
    ]  # Schedules and events that work as published, although the draft changes them.
    read_only_warning: str


def parse(content: bytes) -> Manifest:
    """Parses and validates an `agent.yaml`. It can be slow, so the service uses `ManifestReader`.

    A refusal's message is written to follow the file's name and a colon.
    """
    require_small(content)
    manifest = validated(Manifest, plain_yaml.load(content))
    for key, value in manifest.fields().items():
        _refuse_long(key, value)
    return manifest


def require_small(content: bytes) -> None:
    if len(content) > _LARGEST_MANIFEST:
        raise Refusal(tr("it is larger than 1 MB; move long material into files/"))


def _refuse_long(key: str, value: Any) -> None:
    """Refuses lists and cron expressions that are too long.

    `Definition` does not limit these itself, because a stored version of any length must load.
    """
    if isinstance(value, dict):
        for inner, each in value.items():
            _refuse_long(inner, each)
    elif isinstance(value, list):
        if len(value) > (most := _MOST_ITEMS.get(key, _MOST_OTHER_ITEMS)):
            fault = tr("{where} has too many items; keep it to {max_length}")
            raise Refusal(fault.format(where=f"'{key}'", max_length=most))
        for each in value:
            _refuse_long(key, each)
    elif key == "cron" and len(value) > _LONGEST_CRON:
        fault = tr("{where} is too long; keep it to {max_length} characters")
        raise Refusal(fault.format(where=f"'{key}'", max_length=_LONGEST_CRON))


def manifest_in(folder: Path) -> bytes:
    if not (folder / MANIFEST).is_file():
        raise Refusal(f"There is no {MANIFEST} in {folder}; name the folder that holds one.")
    with (folder / MANIFEST).open("rb") as file:
        return file.read(_LARGEST_MANIFEST + 1)


def files_in(folder: Path) -> dict[str, bytes]:
    """Reads the files under `files/`, by relative path. Skips hidden and system files."""
    by_path = {}
    for path in sorted((folder / "files").rglob("*")):
        relative = path.relative_to(folder / "files")
        if any(
            part.startswith((".", "~$")) or part.lower() in _SYSTEM_FILES for part in relative.parts
        ):
            continue
        if path.is_symlink():
            # Every visitor can read an agent's files, so a link could expose the server's files.
            raise Refusal(f"{path} is a symbolic link; put the file itself there.")
        if path.is_file():
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Refusal(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB; split it.")
            by_path[relative.as_posix()] = path.read_bytes()
    return by_path


def import_agent(
    db: Connection, operator: Person, manifest: Manifest, held: list[NewFile]
) -> Imported:
    """Imports an agent, and publishes it if it is new.

    If the slug exists, this only builds a version. The owner, access and lessons are kept.
    """
    if is_new := not versions.is_taken(db, manifest.slug):
        versions.reserve_slug(db, sharing.create(db, operator), manifest.slug)
    agent = access.managed(db, operator, manifest.slug)
    before = builds.current(db, agent)
    if before != manifest.definition:
        _refuse_stale(db, agent, operator, manifest.based_on)
    asked = {line.text for line in requests.transcript(db, agent.id) if line.is_request}
    new_requests = [each for each in manifest.requests if each and each not in asked]
    requests.add_requests(db, agent.id, operator.id, new_requests)
    agent_files.add(db, agent, held)
    paths = {new.path for new in held}
    version_files = [file for file in agent_files.for_next_build(db, agent) if file.path in paths]
    changes = builds.build(
        db,
        agent,
        operator,
        manifest.definition,
        files=version_files,
        other_change=tr("Added requests.") if new_requests else "",
        based_on=manifest.based_on,
    )
    set_aside = experience.import_set_aside(db, agent, manifest.lessons)
    answers = [(" ".join(each.question.split()), each.answer) for each in manifest.answers]
    answers_set_aside = saved_answers.import_set_aside(db, agent, answers)
    if is_new:
        sharing.set_access(db, agent, manifest.access)
        versions.publish_newest(db, agent)
    old_agent = agent
    agent = access.managed(db, operator, agent.id)
    # The terminal closes after an import, so new schedules go to a messenger or stay unassigned.
    chats = [a for a in operator.accounts if a.address and (a.messenger, a.external_id) != CONSOLE]
    chat = next(iter(chats), None)
    synced = own_schedules.sync(db, old_agent, agent, operator, chat)
    synced += own_events.sync(db, old_agent, agent, operator, chat)
    sent: list[Sent] = [*manifest.schedules, *manifest.events]
    return Imported(
        agent,
        is_new,
        changes,
        set_aside,
        answers_set_aside,
        [p for p in sent if bindings.can_be_bound(p) and not bindings.recipient_id(db, agent, p)],
        [each.part for each in synced if each.effect == "held"],
        parts.read_only_warning(before, manifest.definition),
    )


def _refuse_stale(db: Connection, agent: Agent, operator: Person, based_on: str) -> None:
    history = History(agent, based_on)
    while history.read_more(db):
        pass
    history.refuse_if_stale(db, operator)


def manifest_of(db: Connection, agent: Agent) -> bytes:
    """Returns the newest version as `agent.yaml`. It has no keys and nothing from any space."""
    newest = versions.get(db, agent.id, agent.newest)
    fields = {
        "slug": agent.slug,
        "name": agent.name,
        "access": agent.access,
        "based_on": newest.mark,
        **newest.stored,
        "requests": [line.text for line in requests.transcript(db, agent.id) if line.is_request],
        "lessons": [lesson.text for lesson in experience.listed(db, agent)],
        "answers": [
            {"question": each.question, "answer": each.answer}
            for each in saved_answers.listed(db, agent)
        ],
    }
    return as_yaml(fields)


def as_yaml(fields: dict[str, Any], width: int = 100) -> bytes:
    yaml = YAML()
    written = io.BytesIO()
    yaml.width = width
    yaml.dump(_with_literal_blocks({key: value for key, value in fields.items() if value}), written)
    return written.getvalue()


def contents(db: Connection, agent: Agent) -> dict[str, bytes]:
    """Returns the content of each file to export, by its path in the folder."""
    file_set = agent_files.in_newest(db, agent)
    stored = {f"files/{file.path}": file_set.upload(db, file).content for file in file_set.files}
    return {MANIFEST: manifest_of(db, agent), **stored}


def _with_literal_blocks(value: Any) -> Any:
    """Marks multi-line text to be written as YAML literal blocks, which are easier to read."""
    if isinstance(value, dict):
        return {key: _with_literal_blocks(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_literal_blocks(each) for each in value]
    if isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable():
        return LiteralScalarString(value)
    return value


def write(folder: Path, held: dict[str, bytes]) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not empty; name a new folder, so that nothing is overwritten.")
    for relative, content in held.items():
        path = folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
