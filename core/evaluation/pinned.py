"""Checks that a manager has pinned. They run every time, and the builder cannot change them."""

from sqlalchemy import Connection, delete, insert, select

from core.agents.access import Agent
from core.errors import Refusal
from core.evaluation.check import Check
from core.language import tr
from core.messages.cards import Upload
from core.storage.database import scrub_after_commit
from core.storage.tables import pinned_checks

MOST_PINNED = 10


def _managed_id(agent: Agent) -> int:
    agent.require_manager()
    return agent.id


def listed(db: Connection, agent_id: int) -> list[Check]:
    query = select(*pinned_checks.c["id", "definition"]).where(pinned_checks.c.agent_id == agent_id)
    return [
        Check(**row.definition | {"pin_id": row.id})
        for row in db.execute(query.order_by(pinned_checks.c.id))
    ]


def samples(db: Connection, agent_id: int) -> dict[int | None, Upload]:
    """Returns the sample files of the agent's pinned checks, by pin id."""
    query = select(pinned_checks).where(
        pinned_checks.c.agent_id == agent_id, pinned_checks.c.sample_name > ""
    )
    return {row.id: Upload(row.sample_name, row.sample) for row in db.execute(query)}


def add(db: Connection, agent: Agent, check: Check, sample: Upload | None = None) -> None:
    existing = listed(db, _managed_id(agent))
    if not sample and any(each.identity == check.identity for each in existing):
        raise Refusal(tr("That check is already pinned."))
    if len(existing) >= MOST_PINNED:
        raise Refusal(
            tr("An agent can have {most} pinned checks. Unpin one first.", most=MOST_PINNED)
        )
    stored = {
        "definition": check.model_dump(exclude={"pin_id", "answer_id", "is_retried"}),
        "agent_id": agent.id,
    }
    attached = {"sample_name": sample.name, "sample": sample.content} if sample else {}
    db.execute(insert(pinned_checks).values(**stored, **attached))


def remove(db: Connection, agent: Agent, pin_id: int) -> None:
    db.execute(
        delete(pinned_checks).where(
            pinned_checks.c.agent_id == _managed_id(agent), pinned_checks.c.id == pin_id
        )
    )
    scrub_after_commit(db)
