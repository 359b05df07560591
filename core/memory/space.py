"""A person's private space in one agent. Whatever reads or writes one is bound to it."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, case, delete, exists, select, update

from core.agents.access import Agent
from core.agents.usage import today
from core.people.person import Person
from core.storage.database import insert_new
from core.storage.tables import agents, metadata, spaces, staff_requests

_WITH_STAFF = exists().where(
    staff_requests.c.space_id == spaces.c.id, staff_requests.c.taken_in.is_not(None)
)
_ON_THAT_DAY = case((spaces.c.active_on == bindparam("day"), spaces.c.tokens), else_=0)
_FIND = select(spaces.c.id, spaces.c.revision, _ON_THAT_DAY, _WITH_STAFF).where(
    spaces.c.person_id == bindparam("person"), spaces.c.agent_id == bindparam("agent")
)
_SPEND = (
    update(spaces)
    .where(spaces.c.id == bindparam("space"))
    .values(tokens=_ON_THAT_DAY + bindparam("spent"), active_on=bindparam("day"))
)


@dataclass(frozen=True, slots=True)
class Space:
    id: int
    revision: int
    tokens_today: int = 0
    is_with_staff: bool = False
    author_id: int | None = None  # In a room's space, who is writing to it.

    @property
    def marks(self) -> dict[str, int | None]:
        """What each new row carries, so that erasing a person finds theirs in any room."""
        return {"space_id": self.id, "author_id": self.author_id}


def own(db: Connection, person: Person, agent: Agent) -> Space:
    """The only door to a space: it opens the asker's own, and takes nobody else's name."""
    row = db.execute(_FIND, {"person": person.id, "agent": agent.id, "day": today()}).first()
    if row is None:
        db.execute(insert_new(spaces), {"person_id": person.id, "agent_id": agent.id})
        return own(db, person, agent)
    return Space(*row)


def spend(db: Connection, space: Space, tokens: int) -> None:
    db.execute(_SPEND, {"space": space.id, "spent": tokens, "day": today()})


def all_own(db: Connection, person: Person) -> list[tuple[str, Space]]:
    """Each with its agent's slug."""
    query = select(agents.c.slug, spaces.c.id, spaces.c.revision).join_from(spaces, agents)
    rows = db.execute(query.where(spaces.c.person_id == person.id).order_by(spaces.c.id))
    return [(slug, Space(space_id, revision)) for slug, space_id, revision in rows]


def revise(db: Connection, space_id: int) -> None:
    db.execute(update(spaces).where(spaces.c.id == space_id).values(revision=spaces.c.revision + 1))


def merge(db: Connection, from_person: int, to_person: int) -> None:
    """Where both have a space in one agent, the two become one."""
    for old in db.execute(select(spaces).where(spaces.c.person_id == from_person)).all():
        kept = db.execute(_FIND, {"person": to_person, "agent": old.agent_id, "day": ""}).first()
        if kept is not None:
            for table in metadata.tables.values():
                if "space_id" in table.c:
                    theirs = table.c.space_id == old.id
                    db.execute(update(table).where(theirs).values(space_id=kept.id))
            db.execute(delete(spaces).where(spaces.c.id == old.id))
            revise(db, kept.id)
