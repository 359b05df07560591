"""Thumbs-up and thumbs-down ratings. Each is stored with its answer. Managers see only totals."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, func, literal_column, select, update

from core.agents import usage
from core.people.person import Person
from core.storage.tables import messages, people, spaces

FEWEST_SHOWN = 5  # With fewer raters, a manager could tell who gave a rating.


def rate(db: Connection, holder: Person, message_id: int, *, is_up: bool) -> None:
    """Saves a rating, replacing any earlier one. Ignores an answer in another person's space."""
    theirs = (
        select(messages.c.rating, messages.c.created_at, spaces.c.agent_id)
        .join_from(messages, spaces)
        .where(messages.c.id == message_id, messages.c.role == "assistant")
        .where(spaces.c.person_id == holder.id)
    )
    if row := db.execute(theirs).first():
        rated = update(messages).where(messages.c.id == message_id)
        db.execute(rated.values(rating=1 if is_up else -1))
        # An earlier rating is subtracted from the totals.
        up = int(is_up) - int(row.rating > 0)
        down = int(not is_up) - int(row.rating < 0)
        usage.count_thumbs(db, row.agent_id, usage.month_of(row.created_at), up, down)


def given(db: Connection, message_ids: Collection[int]) -> dict[int, int]:
    """Returns the rating, 1 or -1, of each of these answers that has one."""
    rated = select(*messages.c["id", "rating"]).where(messages.c.id.in_(message_ids))
    return {message_id: rating for message_id, rating in db.execute(rated) if rating}


def count_raters(db: Connection, agent_id: int, in_month_of: float) -> int:
    """Counts the people who have rated an answer of that month. A room counts as one person."""
    day = datetime.fromtimestamp(in_month_of, UTC)
    start = datetime(day.year, day.month, 1, tzinfo=UTC)
    end = (start + timedelta(days=31)).replace(day=1)
    rater_id = func.coalesce(people.c.within_id, people.c.id)
    rated = select(func.count(rater_id.distinct())).join_from(messages, spaces)
    rated = rated.join(people, people.c.id == spaces.c.person_id).where(
        # The partial index is used only with a literal 0, not with a bound parameter.
        messages.c.rating != literal_column("0"),
        messages.c.created_at.between(start.timestamp(), end.timestamp()),
        spaces.c.agent_id == agent_id,
    )
    return db.scalar(rated) or 0
