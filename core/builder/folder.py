"""An agent as a folder: `agent.yaml`, and its files under `files/`."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import LiteralScalarString
from sqlalchemy import Connection

from core.agents import access, requests, sharing, versions
from core.agents.access import Access, Agent
from core.agents.definition.agent import Definition
from core.agents.definition.part import validated
from core.builder import builds, own_schedules
from core.documents.reading import MAX_FILE_BYTES
from core.documents.text import decode
from core.errors import Refusal
from core.language import tr
from core.memory import agent_files, experience
from core.memory.files import NewFile
from core.people.organisation import CONSOLE
from core.people.person import Person
from core.runs import schedules

MANIFEST = "agent.yaml"
_LARGEST_MANIFEST = 2**20
# Text pasted from a web page brings no-break spaces where YAML needs plain ones.
_LAYOUT = re.compile(r"^[ \u00a0-]*(\w+:\u00a0)?", re.MULTILINE)
_CLUTTER = ("thumbs.db", "desktop.ini")


class Manifest(Definition):
    slug: str
    access: Access = "private"
    requests: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()

    @field_validator("slug")
    @classmethod
    def _fits_a_link(cls, slug: str) -> str:
        if not versions.SLUG.fullmatch(slug.lower()):
            raise ValueError(tr("must be up to 48 Latin letters, digits, - or _, such as clinic"))
        return slug.lower()

    @field_validator("access", mode="before")
    @classmethod
    def _however_spelt(cls, level: object) -> object:
        return level.lower().replace("z", "s") if isinstance(level, str) else level

    @property
    def definition(self) -> Definition:
        return Definition(**{key: getattr(self, key) for key in Definition.model_fields})


@dataclass(frozen=True, slots=True)
class Imported:
    agent: Agent
    is_new: bool
    changes: str | None
    lessons_set_aside: int
    schedules_for_nobody: list[str]


def parse(content: bytes) -> Manifest:
    """A refusal's message can follow the file's name and a colon."""
    if len(content) > _LARGEST_MANIFEST:
        raise Refusal(tr("it is larger than 1 MB; move long material into files/"))
    text = decode(content, least_confidence=0.2) if content else ""
    if text is None:
        raise Refusal(tr("its encoding cannot be told; save it as plain text in UTF-8"))
    text = _LAYOUT.sub(lambda found: found[0].replace("\u00a0", " "), text)
    try:
        # The base loader leaves every value as typed: 007 stays 007, and "no" is not false.
        fields = _without_blanks(YAML(typ="base").load(text))
        _refuse_lost_text(text)
    except (YAMLError, RecursionError, TypeError, OverflowError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        why = str(getattr(error, "problem", None) or getattr(error, "reason", "")).split("\n")[0]
        fault = (
            tr("line {line} is not valid YAML ({detail})", line=mark.line + 1, detail=why)
            if mark
            else tr("it is not valid YAML ({detail})", detail=why)
        )
        advice = tr(
            "indent with spaces, give each key once, and put quotes around text that holds a colon"
        )
        raise Refusal(f"{fault}; {advice}") from None
    return validated(Manifest, fields)


def _refuse_lost_text(text: str) -> None:
    """To YAML, "ask at desk #4 first" ends at "desk"."""
    for token in YAML(typ="base", pure=True).scan(text):
        if getattr(token, "plain", False) and re.compile(r"[ \t]+#\S").match(
            text, token.end_mark.index
        ):
            raise Refusal(
                tr(
                    "line {line} has a # that would drop the rest of the line; put"
                    " quotes around the text, or a space after the # if it is a comment",
                    line=token.end_mark.line + 1,
                )
            )


def _without_blanks(value: Any) -> Any:
    """A key with nothing after it is as good as left out."""
    if isinstance(value, dict):
        return {k: _without_blanks(v) for k, v in value.items() if v not in ("", "null", "~")}
    return [_without_blanks(each) for each in value] if isinstance(value, list) else value


def read(folder: Path) -> tuple[Manifest, dict[str, bytes]]:
    manifest_path = folder / MANIFEST
    if not manifest_path.is_file():
        raise Refusal(f"There is no {MANIFEST} in {folder}; name the folder that holds one.")
    try:
        manifest = parse(manifest_path.read_bytes())
    except Refusal as refusal:
        raise Refusal(f"{manifest_path}: {refusal}.") from None
    held = {}
    for path in sorted((folder / "files").rglob("*")):
        inside = path.relative_to(folder / "files")
        if any(step.startswith((".", "~$")) or step.lower() in _CLUTTER for step in inside.parts):
            continue
        if path.is_symlink():
            # Every visitor can read an agent's files, so a link must not pull in the server's own.
            raise Refusal(f"{path} is a symbolic link; put the file itself there.")
        if path.is_file():
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Refusal(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB; split it.")
            held[inside.as_posix()] = path.read_bytes()
    return manifest, held


def bring_in(db: Connection, operator: Person, manifest: Manifest, held: list[NewFile]) -> Imported:
    """Over an existing slug this is just a build: its owner, access and lessons stay."""
    if is_new := not versions.is_taken(db, manifest.slug):
        versions.reserve_slug(db, sharing.create(db, operator), manifest.slug)
    agent = access.managed(db, operator, manifest.slug)
    asked = {line.text for line in requests.transcript(db, agent.id) if line.is_request}
    new_requests = [each for each in manifest.requests if each and each not in asked]
    for request in new_requests:
        requests.add_request(db, agent.id, operator.id, request)
    agent_files.add(db, agent, held)
    paths = {new.path for new in held}
    pinned = [file for file in agent_files.for_next_build(db, agent) if file.path in paths]
    asks_more = tr("Added requests.") if new_requests else ""
    changes = builds.build(
        db, agent, operator, manifest.definition, files=pinned, even_so=asks_more
    )
    set_aside = experience.import_set_aside(db, agent, manifest.lessons)
    if is_new:
        sharing.set_access(db, agent, manifest.access)
        versions.publish_newest(db, agent)
    agent = access.managed(db, operator, agent.id)
    # An import's terminal is about to close, so its schedules go to a messenger or wait.
    chats = [a for a in operator.accounts if a.address and (a.messenger, a.external_id) != CONSOLE]
    if changes:
        own_schedules.follow_build(db, agent, operator, next(iter(chats), None))
    taken = schedules.recipients(db, agent.id)
    waiting = [each.name for each in manifest.schedules if each.name not in taken]
    return Imported(agent, is_new, changes, set_aside, waiting)


def manifest_of(db: Connection, agent: Agent) -> bytes:
    """The newest version. It holds no key, and nothing of anyone's space."""
    fields = {
        "slug": agent.slug,
        "name": agent.name,
        "access": agent.access,
        **versions.get(db, agent.id, agent.newest).stored,
        "requests": [line.text for line in requests.transcript(db, agent.id) if line.is_request],
        "lessons": [lesson.text for lesson in experience.listed(db, agent)],
    }
    yaml, written = YAML(), io.BytesIO()
    yaml.width = 100
    yaml.dump(_readable({key: value for key, value in fields.items() if value}), written)
    return written.getvalue()


def contents(db: Connection, agent: Agent) -> dict[str, bytes]:
    """By path in the folder."""
    held = agent_files.in_newest(db, agent)
    stored = {f"files/{file.path}": held.upload(db, file).content for file in held.files}
    return {MANIFEST: manifest_of(db, agent), **stored}


def _readable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _readable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_readable(each) for each in value]
    if isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable():
        return LiteralScalarString(value)
    return value


def write(folder: Path, held: dict[str, bytes]) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not empty; name a new folder, so that nothing is overwritten.")
    for inside, content in held.items():
        path = folder / inside
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
