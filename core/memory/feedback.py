"""Ratings, and the answers that an agent lacked. Both are stored with the agent's message.

Managers see only totals, and only those that cover enough people.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, func, literal_column, select, update

from core.people.person import Person
from core.storage.tables import messages, people, spaces

FEWEST_SHOWN = 5  # With fewer people, a manager could tell who is meant.

Period = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Question:
    """What a person asked an agent."""

    agent_id: int
    text: str


def rate(db: Connection, holder: Person, message_id: int, *, is_up: bool) -> bool:
    """Saves a rating, and returns whether it changed. Ignores an answer in another's space."""
    theirs = (
        select(messages.c.rating)
        .join_from(messages, spaces)
        .where(messages.c.id == message_id, messages.c.role == "assistant")
        .where(spaces.c.person_id == holder.id)
    )
    rating = 1 if is_up else -1
    if (row := db.execute(theirs).first()) is None or row.rating == rating:
        return False
    db.execute(update(messages).where(messages.c.id == message_id).values(rating=rating))
    return True


def given(db: Connection, message_ids: Collection[int]) -> dict[int, int]:
    """Returns the rating, 1 or -1, of each of these answers that has one."""
    rated = select(*messages.c["id", "rating"]).where(messages.c.id.in_(message_ids))
    return {message_id: rating for message_id, rating in db.execute(rated) if rating}


def mark_lacking(db: Connection, message_id: int) -> None:
    db.execute(update(messages).where(messages.c.id == message_id).values(lacks_answer=True))


def question_of(db: Connection, holder: Person, answer_id: int) -> Question | None:
    """Returns the message that one of the holder's answers replied to, unless it is forgotten.

    There is none for an answer that the agent lacked, which has had its own offer.
    """
    answer = messages.alias()
    asked = (
        select(spaces.c.agent_id, messages.c.text, messages.c.forgotten)
        .join_from(messages, spaces)
        .join(answer, answer.c.conversation_id == messages.c.conversation_id)
        .where(answer.c.id == answer_id, answer.c.lacks_answer.is_(None))
        .where(spaces.c.person_id == holder.id, messages.c.role == "user")
        .where(messages.c.id < answer_id)
    )
    row = db.execute(asked.order_by(messages.c.id.desc()).limit(1)).first()
    return Question(row.agent_id, row.text) if row and not row.forgotten else None


def month_around(moment: float) -> Period:
    day = datetime.fromtimestamp(moment, UTC)
    start = datetime(day.year, day.month, 1, tzinfo=UTC)
    return start.timestamp(), (start + timedelta(days=31)).replace(day=1).timestamp()


def thumbs(db: Connection, agent_id: int, period: Period) -> tuple[int, int] | None:
    """Returns the numbers of thumbs up and down, or None if too few people gave them."""
    # The partial index is used only with a literal 0, not with a bound parameter.
    counts = _count(db, agent_id, period, messages.c.rating != literal_column("0"))
    return counts and (counts[1], counts[0] - counts[1])


def lacking(db: Connection, agent_id: int, period: Period) -> int | None:
    """Returns how often the agent lacked an answer, or None if that was for too few people."""
    counts = _count(db, agent_id, period, messages.c.lacks_answer.is_not(None))
    return counts and counts[0]


def _count(
    db: Connection, agent_id: int, period: Period, chosen: ColumnElement[bool]
) -> tuple[int, int] | None:
    """Counts the chosen messages, and those of them that were rated up. A room is one person."""
    person_id = func.coalesce(people.c.within_id, people.c.id)
    counts = (
        func.count(person_id.distinct()),
        func.count(),
        func.count().filter(messages.c.rating > 0),
    )
    query = select(*counts).join_from(messages, spaces)
    query = query.join(people, people.c.id == spaces.c.person_id).where(
        # The "+ 0" makes SQLite begin with the few chosen messages, and not with every space.
        chosen,
        messages.c.created_at.between(*period),
        spaces.c.agent_id + 0 == agent_id,
    )
    covered, total, up = db.execute(query).one()
    return (total, up) if covered >= FEWEST_SHOWN else None
