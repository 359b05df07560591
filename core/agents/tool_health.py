"""Counts the turns in which an agent's tool has failed since it last worked."""

from sqlalchemy import Connection, delete, select, update

from core.storage.database import insert_or_update
from core.storage.tables import tool_failures

_rows = tool_failures.c


def note_success(db: Connection, agent_id: int, tools: list[str]) -> None:
    db.execute(delete(tool_failures).where(_rows.agent_id == agent_id, _rows.tool.in_(tools)))


def failing(db: Connection, agent_id: int) -> list[str]:
    """Returns the tools that have failed often enough to be reported, and not worked since."""
    reported = select(_rows.tool).where(_rows.agent_id == agent_id, _rows.was_reported)
    return list(db.scalars(reported.order_by(_rows.tool)))


def note_failure(db: Connection, agent_id: int, tool: str, turns_to_report: int) -> bool:
    """Counts a failure. Returns True once, when the tool has failed in enough turns in a row."""
    counted = insert_or_update(tool_failures, ["agent_id", "tool"], turns=lambda old, _: old + 1)
    db.execute(counted, {"agent_id": agent_id, "tool": tool, "turns": 1})
    this = (_rows.agent_id == agent_id) & (_rows.tool == tool)
    is_due = ~_rows.was_reported & (_rows.turns >= turns_to_report)
    return (
        db.execute(update(tool_failures).where(this, is_due).values(was_reported=True)).rowcount > 0
    )
