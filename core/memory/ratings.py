"""Thumbs up and down. Each is kept with its answer, and managers see only the totals."""

from sqlalchemy import Connection, select, update

from core.agents import usage
from core.people.person import Person
from core.storage.tables import messages, spaces


def rate(db: Connection, holder: Person, message_id: int, *, is_up: bool) -> None:
    """A second press replaces the first. Someone else's answer is left alone."""
    theirs = (
        select(messages.c.rating, messages.c.created_at, spaces.c.agent_id)
        .join_from(messages, spaces)
        .where(messages.c.id == message_id, messages.c.role == "assistant")
        .where(spaces.c.person_id == holder.id)
    )
    if row := db.execute(theirs).first():
        rated = update(messages).where(messages.c.id == message_id)
        db.execute(rated.values(rating=1 if is_up else -1))
        up, down = is_up - (row.rating > 0), (not is_up) - (row.rating < 0)
        usage.count_thumbs(db, row.agent_id, usage.month_of(row.created_at), up, down)
