"""The temporary copy of an agent: a real agent that only its own simulated visitors can reach."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, delete, insert

from core.agents import confirmed_lookups, sharing, versions
from core.agents.versions import Version
from core.delivery.worker import Worker
from core.evaluation.table_rows import Figure
from core.evaluation.turn_taking import TurnTaking
from core.memory import experience
from core.memory.data_tables import StoredTable
from core.memory.files import FileSet
from core.messages.cards import Blocks, Card, Upload
from core.messages.events import Event
from core.model.types import FailureKind, Model
from core.query.engine import QueryEngine
from core.runs.results import RunReport
from core.storage.database import Database
from core.storage.tables import copies


@dataclass(slots=True)
class Recording:
    """The results of one event, which are collected instead of being sent."""

    cards: list[Card] = field(default_factory=list)
    report: RunReport | None = None
    refused: bool = False

    @property
    def page(self) -> Blocks | None:
        """Returns the last page that was shown, if any."""
        return next((c.body for c in reversed(self.cards) if isinstance(c.body, Blocks)), None)


# Handles an event through the same entry point as a real visitor's message.
Converse = Callable[[Event, Upload | None], Awaitable[Recording]]


@dataclass(slots=True)
class TemporaryCopy:
    id: int
    agent_id: int
    database: Database
    converse: Converse
    judge: Model  # The judge model. It also writes the checks and plays the visitor.
    query_engine: QueryEngine
    has_files: bool
    lacks_a_file: bool  # Whether the builder still waits for one.
    tables: dict[str, StoredTable]  # By the name that a query uses.
    figures: Sequence[Figure] = ()
    failing_tools: set[str] = field(default_factory=set)
    outage: FailureKind | None = None
    turn_taking: TurnTaking = field(default_factory=TurnTaking)


def make(db: Connection, worker_id: str, agent_id: int, version: Version) -> tuple[int, int]:
    """Creates a copy. Returns the copy's id and the id of its agent.

    Files never change, so they are shared and not copied. The copy pins the fetched pages too,
    and has no sources of its own to fetch.
    """
    copy_id = db.execute(
        insert(copies).values(worker=worker_id, original_id=agent_id).returning(copies.c.id)
    ).scalar_one()
    copy_agent_id = sharing.create_copy(db, copy_id)
    same = {"definition": version.stored, "summary": "", "effort": asdict(version.effort)}
    file_ids = [file.id for file in FileSet.readable_in(db, version).files]
    versions.store(db, {"agent_id": copy_agent_id, "number": 1, **same}, file_ids)
    experience.copy(db, agent_id, copy_agent_id)
    confirmed_lookups.copy(db, agent_id, copy_agent_id)
    return copy_id, copy_agent_id


def remove(db: Connection, copy: TemporaryCopy) -> None:
    db.execute(delete(copies).where(copies.c.id == copy.id))


def remove_abandoned(db: Connection, worker: Worker) -> None:
    """Deletes the copies whose worker has died."""
    db.execute(delete(copies).where(copies.c.worker.not_in(worker.living)))
