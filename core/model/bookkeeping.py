"""Who a model's work is booked to."""

from typing import Literal

from sqlalchemy import Connection, insert

from core.model.exchange import Usage
from core.storage import tables

_BOOK = insert(tables.usage)


def book(
    db: Connection,
    usage: Usage,
    purpose: Literal["chat", "build", "evaluation"],
    agent_id: int | None = None,
    person_id: int | None = None,
) -> None:
    """With no agent and no person, the work is the installation's own."""
    if usage.calls:
        spent = {"calls": usage.calls, "tokens_in": usage.tokens_in, "tokens_out": usage.tokens_out}
        payer = {"agent_id": agent_id, "person_id": person_id}
        db.execute(_BOOK, {"purpose": purpose, **payer, **spent})
