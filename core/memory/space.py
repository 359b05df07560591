"""A space: one person's private data in one agent. Every read or write is limited to one space."""

from dataclasses import dataclass, replace
from typing import Any, cast

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from core.agents.access import Agent
from core.agents.usage import today
from core.people.person import Person
from core.storage.database import insert_new
from core.storage.tables import agents, metadata, spaces, staff_records

_WITH_STAFF = exists().where(
    staff_records.c.space_id == spaces.c.id, staff_records.c.taken_in.is_not(None)
)
_CHANGE = update(spaces).where(spaces.c.id == bindparam("space"))
_STORED = ("id", "revision", "active_on", "only_in_own_bot", "last_account_id", "last_in_own_bot")
COLUMNS = (*spaces.c[_STORED], _WITH_STAFF)  # The fields of a `Space`.
_FIND = select(*COLUMNS).where(
    spaces.c.person_id == bindparam("person"), spaces.c.agent_id == bindparam("agent")
)


@dataclass(frozen=True, slots=True)
class Space:
    id: int
    revision: int  # Increases when searchable rows are changed or deleted.
    active_on: str = ""
    only_in_own_bot: bool | None = None  # Whether all its content came through the agent's own bot.
    last_account_id: int | None = None
    last_in_own_bot: bool | None = None
    is_with_staff: bool = False
    author_id: int | None = None  # The person who is writing, if this is a room's space.

    def written_by(self, author_id: int | None) -> "Space":
        return replace(self, author_id=author_id)

    @property
    def owner_columns(self) -> dict[str, int | None]:
        """Returns the columns that every new row gets: the space and the author.

        The author is stored so that erasing a person finds their rows in any room.
        """
        return {"space_id": self.id, "author_id": self.author_id}


def own(db: Connection, person: Person, agent: Agent, *, in_own_bot: bool = False) -> Space:
    """Returns the person's own space in an agent, and creates it on first use.

    This is the only way to open a space. It takes the person who is asking, and never another
    person's name or a space's id.
    """
    row = db.execute(_FIND, {"person": person.id, "agent": agent.id}).first()
    if row is None:
        db.execute(insert_new(spaces), {"person_id": person.id, "agent_id": agent.id})
        return own(db, person, agent)
    if row.only_in_own_bot and not in_own_bot:
        _change(db, row.id, only_in_own_bot=False)
        return own(db, person, agent)
    return Space(*cast(tuple[Any, ...], row))


def _change(db: Connection, space_id: int, **values: object) -> None:
    db.execute(_CHANGE.values(values), {"space": space_id})


def begin_in_own_bot(db: Connection, space: Space) -> None:
    """Marks a space as holding only content that came through the agent's own bot."""
    _change(db, space.id, only_in_own_bot=True)


def clear_only_in_own_bot(db: Connection, person_id: int, but_agent: int | None = None) -> None:
    """Clears `only_in_own_bot` on all of a person's spaces, except the one in `but_agent`.

    Call this for content that enters all their spaces, such as their profile.
    """
    theirs = (spaces.c.person_id == person_id) & (spaces.c.agent_id != (but_agent or 0))
    db.execute(update(spaces).where(theirs).values(only_in_own_bot=False))


def mark_active(db: Connection, space: Space) -> None:
    if space.active_on != (day := today()):
        db.execute(_CHANGE, {"space": space.id, "active_on": day})


def mark_chat(db: Connection, space: Space, account_id: int, *, in_own_bot: bool) -> None:
    """Stores the chat in which the person uses the agent, so that an announcement goes there."""
    if (space.last_account_id, space.last_in_own_bot) != (account_id, in_own_bot):
        _change(db, space.id, last_account_id=account_id, last_in_own_bot=in_own_bot)


def all_own(db: Connection, person: Person) -> list[tuple[str, Space]]:
    """Returns all of a person's spaces, each with its agent's slug."""
    query = select(agents.c.slug, spaces.c.id, spaces.c.revision).join_from(spaces, agents)
    rows = db.execute(query.where(spaces.c.person_id == person.id).order_by(spaces.c.id))
    return [(slug, Space(space_id, revision)) for slug, space_id, revision in rows]


def revise(db: Connection, space_id: int) -> None:
    """Increases the space's revision, which invalidates its cached search indexes."""
    _change(db, space_id, revision=spaces.c.revision + 1)


def merge(db: Connection, from_person: int, to_person: int) -> None:
    """Merges two people's spaces in each agent where both have one."""
    for person_id in (from_person, to_person):
        clear_only_in_own_bot(db, person_id)
    for old in db.execute(select(spaces).where(spaces.c.person_id == from_person)).all():
        kept = db.execute(_FIND, {"person": to_person, "agent": old.agent_id}).first()
        if kept is not None:
            for table in metadata.tables.values():
                if "space_id" in table.c:
                    theirs = table.c.space_id == old.id
                    db.execute(update(table).where(theirs).values(space_id=kept.id))
            db.execute(delete(spaces).where(spaces.c.id == old.id))
            revise(db, kept.id)
