"""An agent's lessons: advice that is included in the prompt of every run, for every person.

Lessons change only through a manager's own action. No tool of a run can call these functions.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, delete, insert, select

from core.agents.access import Agent
from core.errors import Refusal
from core.language import tr
from core.memory import saved_answers
from core.people import person as persons
from core.people.person import Person
from core.storage.tables import lessons

LessonOrigin = Literal["added", "proposed", "edited", "imported"]

MOST_LESSONS = 30
LONGEST_LESSON = 500

_OF_AGENT = lessons.c.agent_id == bindparam("agent")
_IN_FORCE = (
    select(lessons.c.text).where(_OF_AGENT, lessons.c.author_id.is_not(None)).order_by(lessons.c.id)
)


@dataclass(frozen=True, slots=True)
class Lesson:
    id: int
    text: str
    origin: LessonOrigin
    created_at: float
    # None if the author is unknown. The lesson is then inactive: no run reads it.
    author: str | None


def in_force(db: Connection, agent_id: int) -> list[str]:
    """Returns the texts of the active lessons, which are those with a known author."""
    return list(db.scalars(_IN_FORCE, {"agent": agent_id}))


def digest(db: Connection, agent_id: int) -> str:
    """Returns a hash of the active lessons and saved answers."""
    answers = (" ".join(texts) for _, *texts in saved_answers.in_force(db, agent_id))
    return hashlib.sha256("\n".join([*in_force(db, agent_id), *answers]).encode()).hexdigest()


def listed(db: Connection, agent: Agent) -> list[Lesson]:
    agent.require_manager()
    rows = db.execute(
        select(lessons).where(_OF_AGENT).order_by(lessons.c.id), {"agent": agent.id}
    ).all()
    labels = persons.labels_of(db, {row.author_id for row in rows})
    return [Lesson(r.id, r.text, r.origin, r.created_at, labels.get(r.author_id)) for r in rows]


def get(db: Connection, agent: Agent, lesson_id: int) -> Lesson:
    for lesson in listed(db, agent):
        if lesson.id == lesson_id:
            return lesson
    raise Refusal(tr("There is no such lesson. It may have been changed or deleted."))


def checked(advice: str) -> str:
    """Returns a lesson's text with normalised whitespace. Refuses an empty or too long one."""
    text = " ".join(advice.split())
    if not text:
        raise Refusal(tr("A lesson cannot be empty."))
    if len(text) > LONGEST_LESSON:
        raise Refusal(
            tr("A lesson can be at most {count} characters. Shorten it.", count=LONGEST_LESSON)
        )
    return text


def add(db: Connection, agent: Agent, author: Person, advice: str, origin: LessonOrigin) -> None:
    text = checked(advice)
    for same in listed(db, agent):
        if same.text == text:
            remove(db, agent, same.id)
    if len(in_force(db, agent.id)) >= MOST_LESSONS:
        raise Refusal(
            tr("An agent keeps at most {count} lessons. Delete one first.", count=MOST_LESSONS)
        )
    row = {"agent_id": agent.id, "text": text, "author_id": author.id, "origin": origin}
    db.execute(insert(lessons), row)


def remove(db: Connection, agent: Agent, lesson_id: int) -> None:
    db.execute(delete(lessons).where(lessons.c.id == get(db, agent, lesson_id).id))


def import_set_aside(db: Connection, agent: Agent, brought: Iterable[str]) -> int:
    """Imports lessons as inactive, and returns how many were new.

    They stay inactive because no manager here has approved them yet.
    """
    known = {lesson.text for lesson in listed(db, agent)}
    new = [text for text in dict.fromkeys(" ".join(each.split()) for each in brought) if text]
    rows = [{"agent_id": agent.id, "text": t, "origin": "imported"} for t in new if t not in known]
    if rows:
        db.execute(insert(lessons), rows)
    return len(rows)


def copy(db: Connection, from_agent: int, to_agent: int) -> None:
    saved_answers.copy(db, from_agent, to_agent)
    for row in db.execute(select(lessons).where(_OF_AGENT), {"agent": from_agent}).all():
        kept = {"text": row.text, "author_id": row.author_id, "origin": row.origin}
        db.execute(insert(lessons), {"agent_id": to_agent, **kept})
