"""A person's private space in one agent. Whatever reads or writes one is bound to it."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from core.agents.access import Agent
from core.people.person import Person
from core.storage.tables import agents, metadata, spaces

_FIND = select(spaces.c.id, spaces.c.revision).where(
    spaces.c.person_id == bindparam("person"), spaces.c.agent_id == bindparam("agent")
)


@dataclass(frozen=True, slots=True)
class Space:
    id: int
    revision: int


def own(db: Connection, person: Person, agent: Agent) -> Space:
    """The only door to a space: it opens the asker's own, and takes nobody else's name."""
    row = db.execute(_FIND, {"person": person.id, "agent": agent.id}).first()
    if row is None:
        db.execute(insert(spaces), {"person_id": person.id, "agent_id": agent.id})
        return own(db, person, agent)
    return Space(*row)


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
        kept = db.execute(_FIND, {"person": to_person, "agent": old.agent_id}).first()
        if kept is not None:
            for table in metadata.tables.values():
                if "space_id" in table.c:
                    theirs = table.c.space_id == old.id
                    db.execute(update(table).where(theirs).values(space_id=kept.id))
            db.execute(delete(spaces).where(spaces.c.id == old.id))
            revise(db, kept.id)
