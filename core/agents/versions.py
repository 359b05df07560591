"""An agent's versions. Each is written once and never changed."""

import hashlib
import itertools
import re
import time
import unicodedata
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import orjson
from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from core.agents import requests, source_rows
from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.agents.definition.part import validated
from core.agents.definition.source import Source
from core.errors import Refusal
from core.language import tr
from core.storage.tables import agents, files, version_files, versions

SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,47}")  # A slug must fit in a Telegram start link.

_CYRILLIC_IN_LATIN = str.maketrans(
    "абвгдезиіклмнопрстуфыэ", "abvgdeziiklmnoprstufye"
) | str.maketrans(
    {"ж": "zh", "х": "kh", "ц": "ts", "ч": "ch", "ш": "sh", "щ": "shch", "ю": "yu", "я": "ya"}
)
_CACHE_SIZE = 256
_ONE = select(versions).where(
    versions.c.agent_id == bindparam("agent"), versions.c.number == bindparam("numbered")
)


@dataclass(frozen=True, slots=True)
class Effort:
    """The time and model usage that building a version took. All zero if it was made by hand."""

    seconds: float = 0.0
    calls: int = 0
    tokens: int = 0
    retries: int = 0


@dataclass(frozen=True, slots=True)
class Version:
    id: int
    number: int
    created_at: float
    summary: str
    last_request_id: int
    effort: Effort
    stored: dict[str, Any]  # The definition as JSON. `load` validates it.
    author_id: int | None = None
    based_on: str = ""  # The `mark` in the exported file that it was built from, if any.
    was_published: bool = False
    deleted_files: tuple[str, ...] = ()  # The paths of its files that have since been deleted.

    @property
    def mark(self) -> str:
        """Returns a short hash of the definition. Versions that differ only in files share it."""
        canonical = orjson.dumps(self.stored, option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(canonical).hexdigest()[:12]

    @property
    def sources(self) -> tuple[Source, ...]:
        """Returns the sources, even if the rest of the definition has an error."""
        return tuple(Source.model_construct(**each) for each in self.stored.get("sources", ()))

    def load(self) -> Definition:
        try:
            return validated(Definition, self.stored)
        except Refusal as refusal:
            raise Refusal(
                tr(
                    "Version {version} of this agent has an error: {error}.",
                    version=self.number,
                    error=refusal,
                )
            ) from None


def _version(row: Row[*tuple[Any, ...]]) -> Version:
    return Version(
        *(row.id, row.number, row.created_at, row.summary, row.last_request_id),
        Effort(**row.effort),
        row.definition,
        row.author_id,
        row.based_on or "",
        row.published_at is not None,
        tuple(row.deleted_files or ()),
    )


def get(db: Connection, agent_id: int, number: int) -> Version:
    row = db.execute(_ONE, {"agent": agent_id, "numbered": number}).first()
    if row is None:
        raise Refusal(tr("Nothing is built yet. Tell the builder what the agent should do."))
    return _version(row)


def in_use(db: Connection, agent: Agent) -> Definition:
    """Returns the newest definition for a manager, and the published one for anyone else."""
    return get(db, agent.id, agent.version).load()


@dataclass(frozen=True, slots=True)
class Loaded:
    """A version with its validated definition."""

    id: int
    number: int
    definition: Definition

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.definition.sources


class VersionCache:
    """An LRU cache of the versions that were run recently."""

    def __init__(self) -> None:
        self._cached: OrderedDict[tuple[int, int], Loaded] = OrderedDict()

    def get(self, db: Connection, agent_id: int, number: int) -> Loaded:
        if (loaded := self._cached.pop((agent_id, number), None)) is None:
            version = get(db, agent_id, number)
            loaded = Loaded(version.id, number, version.load())
        self._cached[agent_id, number] = loaded
        if len(self._cached) > _CACHE_SIZE:
            self._cached.popitem(last=False)
        return loaded


def newest_first(db: Connection, agent: Agent, most: int, skip: int) -> list[Version]:
    query = select(versions).where(versions.c.agent_id == agent.id)
    query = query.order_by(versions.c.number.desc()).limit(most).offset(skip)
    return [_version(row) for row in db.execute(query)]


def down_from(db: Connection, agent_id: int, number: int, most: int) -> list[Version]:
    """Returns up to `most` versions, from version `number` backwards."""
    query = select(versions).where(versions.c.agent_id == agent_id, versions.c.number <= number)
    query = query.order_by(versions.c.number.desc()).limit(most)
    return [_version(row) for row in db.execute(query)]


def add(
    db: Connection,
    agent: Agent,
    definition: Definition,
    file_ids: Iterable[int],
    *,
    summary: str,
    author_id: int,
    effort: Effort,
    based_on: str = "",
) -> int:
    """Saves a definition and its files as the agent's newest version, and returns its number."""
    number = agent.newest + 1
    row = {
        "agent_id": agent.id,
        "number": number,
        "definition": definition.fields(),
        "summary": summary,
        "author_id": author_id,
        "last_request_id": requests.last_request_id(db, agent.id),
        "effort": asdict(effort),
        "based_on": based_on or None,
    }
    store(db, row, file_ids)
    slug = agent.slug or _free_slug(db, definition.name)
    changed = {"newest": number, "name": definition.name, "slug": slug}
    db.execute(update(agents).where(agents.c.id == agent.id).values(changed))
    source_rows.sync(db, agent.id)
    return number


def store(db: Connection, row: dict[str, Any], file_ids: Iterable[int]) -> None:
    """Inserts a version's row and links its files to it, without changing the agent's row."""
    version_id = db.scalar(insert(versions).returning(versions.c.id), row)
    if links := [{"version_id": version_id, "file_id": file_id} for file_id in file_ids]:
        db.execute(insert(version_files), links)


def publish_newest(db: Connection, agent: Agent) -> None:
    this = update(agents).where(agents.c.id == agent.id)
    published = this.values(published=agents.c.newest, published_name=agents.c.name)
    version = get(db, agent.id, db.execute(published.returning(agents.c.newest)).scalar_one())
    db.execute(this.values(has_web_chat=bool(version.stored.get("web_chat"))))
    if not version.was_published:
        db.execute(
            update(versions).where(versions.c.id == version.id).values(published_at=time.time())
        )
    source_rows.sync(db, agent.id)


def note_deleted_file(db: Connection, agent_id: int, path: str) -> None:
    """Marks the versions that have a file with this path. Call it before the file is deleted."""
    held = select(versions.c.id, versions.c.deleted_files, files.c.path).where(
        versions.c.agent_id == agent_id
    )
    held = held.join_from(versions, version_files).join(
        files, files.c.id == version_files.c.file_id
    )
    for version_id, deleted, held_path in db.execute(held).all():
        if held_path.casefold() == path.casefold():
            noted = update(versions).where(versions.c.id == version_id)
            db.execute(noted.values(deleted_files=[*(deleted or ()), held_path]))


def checks_figures_since(db: Connection, agent_id: int, number: int) -> float:
    """Returns since when each version up to `number` has had `check_figures`, or 0 if all have."""
    up_to = (versions.c.agent_id == agent_id) & (versions.c.number <= number)
    is_off = versions.c.definition["check_figures"].as_boolean().is_not(True)
    last_off = select(versions.c.number).where(up_to, is_off).order_by(versions.c.number.desc())
    later = versions.c.number > last_off.limit(1).correlate(None).scalar_subquery()
    return db.scalar(select(func.min(versions.c.created_at)).where(up_to, later)) or 0.0


def reserve_slug(db: Connection, agent_id: int, slug: str) -> None:
    db.execute(update(agents).where(agents.c.id == agent_id).values(slug=slug))


def is_taken(db: Connection, slug: str) -> bool:
    return db.scalar(select(agents.c.id).where(agents.c.slug == slug)) is not None


def _free_slug(db: Connection, name: str) -> str:
    transliterated = unicodedata.normalize("NFKD", name).lower().translate(_CYRILLIC_IN_LATIN)
    letters = transliterated.encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", letters))[:40] or "agent"
    candidates = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    return next(slug for slug in candidates if not is_taken(db, slug))
