"""The temporary copy: a real agent that only its own made-up visitors can reach."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, delete, insert

from core.agents import keyring, versions
from core.agents.versions import Version
from core.delivery.worker import LIVING
from core.memory import experience
from core.memory.files import FileSet
from core.messages import Address, Card, Event, Sender
from core.model.exchange import ModelFailure, Trouble, Usage
from core.people.person import identify
from core.runs.run import Outcome
from core.storage.database import Database
from core.storage.tables import agents, copies

_CHANNEL = "copy"
_FILE_EVIDENCE = 8000


@dataclass(slots=True)
class Heard:
    """What one event led to, recorded in place of being sent."""

    cards: list[Card] = field(default_factory=list)
    outcome: Outcome | None = None
    refused: bool = False


# The entry point that a real visitor's message takes.
Converse = Callable[[Event], Awaitable[Heard]]


@dataclass(slots=True)
class Copy:
    id: int
    agent_id: int
    usage: Usage = field(default_factory=Usage)
    failing_tools: set[str] = field(default_factory=set)
    outage: Trouble | None = None


def make(db: Connection, worker_id: str, agent_id: int, version: Version) -> Copy:
    """The definition, lessons and files. Files never change, so they are shared and not copied."""
    copy_id = db.execute(
        insert(copies).values(worker=worker_id).returning(copies.c.id)
    ).scalar_one()
    twin = insert(agents).values(copy_id=copy_id, access="public", newest=1, published=1)
    twin_id = db.execute(twin.returning(agents.c.id)).scalar_one()
    same = {"definition": version.stored, "summary": "", "effort": asdict(version.effort)}
    file_ids = [file.id for file in FileSet.of_version(db, version.id).files]
    versions.store(db, {"agent_id": twin_id, "number": 1, **same}, file_ids)
    experience.copy(db, agent_id, twin_id)
    keyring.copy(db, agent_id, twin_id)  # For the read-only tools, which really run.
    return Copy(copy_id, twin_id)


def remove(db: Connection, copy: Copy) -> None:
    db.execute(delete(copies).where(copies.c.id == copy.id))


def remove_abandoned(db: Connection) -> None:
    db.execute(delete(copies).where(copies.c.worker.not_in(LIVING)), {"now": time.time()})


class Visitor:
    """Someone who has just found the copy, with an empty space of their own."""

    def __init__(
        self, database: Database, converse: Converse, copy: Copy, patience_s: float
    ) -> None:
        self._database = database
        self._converse = converse
        self._copy = copy
        self._patience_s = patience_s
        name = secrets.token_hex(8)
        self._sender = Sender(_CHANNEL, name, Address(_CHANNEL, name))
        self.transcript: list[str] = []
        self.answers: list[str] = []

    async def arrives(self) -> bool:
        """Whether the agent's page opens."""
        await self._database.run(identify, self._sender, self._copy.id)
        heard = await self._does(command="start")
        return bool(heard.cards) and not heard.refused

    async def starts_afresh(self) -> None:
        await self._does(command="new")
        self.transcript.append("(A new conversation begins.)")

    async def says(self, text: str) -> str | None:
        """None if the agent gave no answer. A failure of the model service is raised instead."""
        self.transcript.append(f"Visitor: {text}")
        outcome = (await self._does(text=text)).outcome or Outcome()
        self._copy.usage.add(outcome.usage)
        if outcome.trouble not in (None, Trouble.NONSENSE, Trouble.ENDLESS):
            self._copy.outage = outcome.trouble
            raise ModelFailure(outcome.trouble)
        answer = _as_evidence(outcome)
        if outcome.trouble or outcome.ending == "failed" or not answer:
            return None
        self._copy.failing_tools |= outcome.failing_tools
        self.answers.append(answer)
        self.transcript.append(f"Agent: {answer}")
        return answer

    async def _does(self, *, text: str = "", command: str = "") -> Heard:
        # What a check says is never read as a command, whatever its writer put there.
        event = Event(secrets.token_hex(8), self._sender, self._sender.private, text, command)
        async with asyncio.timeout(self._patience_s):
            return await self._converse(event)


def _as_evidence(outcome: Outcome) -> str:
    opened = {made.path: "\n".join(p.text for p in made.passages) for made in outcome.documents}
    lines = [
        outcome.answer,
        outcome.table.plain if outcome.table else "",
        *(f"(sends {path}, which holds: {text[:_FILE_EVIDENCE]})" for path, text in opened.items()),
        *(f"(sends {each.name})" for each in outcome.uploads),
        *(f"(calls {errand})" for errand in outcome.errands),
        *(f"(schedules for {p.timing.cron or p.timing.at}: {p.text})" for p in outcome.plans),
        *(f"(warns: {warning})" for warning in outcome.warnings),
        " / ".join([outcome.question.text, *outcome.question.options]) if outcome.question else "",
    ]
    return "\n".join(filter(None, lines))
