"""The people whom an agent's managers have blocked. A block stays after the person is erased."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select

from core.agents.access import Agent
from core.storage.database import insert_new
from core.storage.tables import blocks


@dataclass(frozen=True, slots=True)
class BlockedSender:
    request_number: int  # The staff request from which the sender was blocked.
    at: float


def add(db: Connection, agent: Agent, pseudonyms: Sequence[str], request_number: int) -> None:
    agent.require_manager()
    block = {"agent_id": agent.id, "request_number": request_number}
    db.execute(insert_new(blocks), [{"pseudonym": each, **block} for each in pseudonyms])


def extend(db: Connection, old: Sequence[str], new: Sequence[str]) -> None:
    """Makes each block of the `old` pseudonyms cover the `new` ones too."""
    held = select(*blocks.c["agent_id", "request_number"]).where(blocks.c.pseudonym.in_(old))
    for block in db.execute(held).mappings().all():
        db.execute(insert_new(blocks), [{"pseudonym": each, **block} for each in new])


def lift(db: Connection, agent: Agent, request_number: int) -> None:
    """Removes the block that was made from this staff request."""
    agent.require_manager()
    this = (blocks.c.agent_id == agent.id) & (blocks.c.request_number == request_number)
    db.execute(delete(blocks).where(this))


def covers(db: Connection, agent: Agent, pseudonyms: Sequence[str]) -> bool:
    """Tells whether the agent has blocked any of these pseudonyms."""
    theirs = (blocks.c.agent_id == agent.id) & blocks.c.pseudonym.in_(pseudonyms)
    return db.scalar(select(blocks.c.id).where(theirs).limit(1)) is not None


def pseudonyms_in(db: Connection, agent_id: int) -> set[str]:
    return set(db.scalars(select(blocks.c.pseudonym).where(blocks.c.agent_id == agent_id)))


def listed(db: Connection, agent: Agent) -> list[BlockedSender]:
    agent.require_manager()
    number = blocks.c.request_number
    query = select(number, func.min(blocks.c.created_at)).where(blocks.c.agent_id == agent.id)
    return [
        BlockedSender(*row) for row in db.execute(query.group_by(number).order_by(number.desc()))
    ]
