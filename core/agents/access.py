"""Access control for agents. Each function that fetches an agent also checks the permission."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, select

from core.errors import NotFound
from core.language import tr, tr_noop
from core.people.person import Person, Role
from core.storage.database import lock
from core.storage.tables import agents, blocks, grants, spaces

Access = Literal["private", "organisation", "invite", "public"]
Level = Literal["invited", "use", "edit"]

# A missing agent and a forbidden one get the same message, so it does not reveal which exist.
NOT_OPEN = tr_noop("There is no such agent, or it is not open to you.")
NOT_A_MANAGER = tr_noop("Only an agent's managers can do that.")
NOT_THE_OWNER = tr_noop("Only an agent's owner, or an admin, can do that.")


@dataclass(frozen=True, slots=True)
class Agent:
    """An agent, with the rights that one person has to it."""

    id: int
    slug: str | None
    name: str
    owner_id: int | None
    access: Access
    newest: int  # The number of the newest version, or 0.
    published: int  # The number of the published version, or 0.
    has_blocks: bool
    is_manager: bool
    is_in_charge: bool  # Whether the person may share, hand over and delete it.
    is_open: bool  # Whether the person may use it.

    @property
    def version(self) -> int:
        """Returns the number of the version that this person uses."""
        return self.newest if self.is_manager else self.published

    def require_manager(self) -> None:
        if not self.is_manager:
            raise NotFound(tr(NOT_A_MANAGER))


class AgentRow(NamedTuple):
    """What decides a person's rights to an agent. `COLUMNS` selects it."""

    id: int
    slug: str | None
    name: str
    published_name: str
    owner_id: int | None
    access: Access
    newest: int
    published: int
    copy_id: int | None
    has_web_chat: bool | None
    level: Level | None  # From the person's grant.
    has_blocks: bool


COLUMNS = (
    *agents.c[AgentRow._fields[:-2]],
    grants.c.level,
    exists().where(blocks.c.agent_id == agents.c.id),
)


def _query(chosen: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    theirs = (grants.c.agent_id == agents.c.id) & (grants.c.person_id == bindparam("person"))
    return select(*COLUMNS).outerjoin_from(agents, grants, theirs).where(chosen)


_BY_ID = _query(agents.c.id == bindparam("agent"))
_BY_SLUG = _query(agents.c.slug == bindparam("named"))
_BUILT = _query(agents.c.newest > 0).order_by(agents.c.name, agents.c.id)


def as_seen_by(person: Person, values: Sequence[Any]) -> Agent:
    """Returns the agent with this person's rights, given the values of `COLUMNS`."""
    row = AgentRow(*values)
    role = person.role
    # A person who leaves the organisation stops being a manager, even if they have a grant.
    is_member = role >= Role.MEMBER and row.copy_id is None
    is_in_charge = is_member and (role >= Role.ADMIN or row.owner_id == person.id)
    is_manager = is_in_charge or (is_member and row.level == "edit")
    admitted = (
        row.access == "public"
        or (row.access == "organisation" and is_member)
        or (row.access == "invite" and row.level == "invited")
        or row.level == "use"
    )
    if person.is_web_guest:
        admitted = row.access == "public" and bool(row.has_web_chat)
    is_open = row.newest > 0 if is_manager else admitted and row.published > 0
    return Agent(
        *(
            row.id,
            row.slug,
            row.name if is_manager else row.published_name,
            row.owner_id,
            row.access,
            row.newest,
            row.published,
            row.has_blocks,
        ),
        is_manager,
        is_in_charge,
        # A temporary copy is open only to its own test visitors, who can use no other agent.
        is_open and row.copy_id == person.copy_id,
    )


def _fetch(db: Connection, person: Person, which: int | str | None) -> Agent | None:
    if isinstance(which, str):
        row = db.execute(_BY_SLUG, {"person": person.grantee_id, "named": which.lower()}).first()
    else:
        row = db.execute(_BY_ID, {"person": person.grantee_id, "agent": which}).first()
    return None if row is None else as_seen_by(person, row)


def _fetch_to_change(db: Connection, person: Person, which: int | str | None) -> Agent | None:
    """Fetches an agent and, for a manager, locks it.

    The lock makes managers change an agent one at a time, even from different machines.
    """
    agent = _fetch(db, person, which)
    if agent and agent.is_manager and lock(db, f"agent {agent.id}"):
        return _fetch(db, person, agent.id)
    return agent


def usable(db: Connection, person: Person, which: int | str | None) -> Agent:
    """Returns the agent with this id or slug. Raises NotFound unless the person may use it."""
    agent = _fetch(db, person, which)
    if agent is None or not agent.is_open:
        raise NotFound(tr(NOT_OPEN))
    return agent


def managed(db: Connection, person: Person, which: int | str | None) -> Agent:
    """Locks and returns the agent. Raises NotFound unless the person is one of its managers."""
    agent = _fetch_to_change(db, person, which)
    if agent is None or not agent.is_manager:
        raise NotFound(tr(NOT_A_MANAGER))
    return agent


def owned(db: Connection, person: Person, which: int | str | None) -> Agent:
    """Locks and returns the agent. Raises NotFound unless the person is its owner or an admin."""
    agent = _fetch_to_change(db, person, which)
    if agent is None or not agent.is_in_charge:
        raise NotFound(tr(NOT_THE_OWNER))
    return agent


def visited(db: Connection, person: Person, agent_id: int | None) -> Agent:
    """Returns an agent that the person may use or has a space in, or raises NotFound.

    A person may see and clear their own memory even after they lose access to the agent.
    """
    theirs = (spaces.c.agent_id == agent_id) & (spaces.c.person_id == person.id)
    agent = _fetch(db, person, agent_id)
    if agent is None or not (agent.is_open or db.scalar(select(spaces.c.id).where(theirs))):
        raise NotFound(tr(NOT_OPEN))
    return agent


def manages(db: Connection, person: Person, which: int | str | None) -> bool:
    agent = _fetch(db, person, which)
    return agent is not None and agent.is_manager


def is_open_to(db: Connection, person: Person, which: int | str | None) -> bool:
    agent = _fetch(db, person, which)
    return agent is not None and agent.is_open


def last_open_to(db: Connection, agent_id: int, people: Sequence[Person]) -> list[Person]:
    """Returns those of the people who may use the agent, by their last known roles."""
    theirs = grants.c.person_id.in_([person.id for person in people])
    granted = select(*grants.c["person_id", "level"]).where(grants.c.agent_id == agent_id, theirs)
    levels = {grant.person_id: grant.level for grant in db.execute(granted)}
    # People with the same level, or with none, have the same row. So one of each is asked for.
    rows = {
        level: db.execute(_BY_ID, {"person": person_id, "agent": agent_id}).one()
        for level, person_id in {levels.get(each.id): each.id for each in people}.items()
    }

    def is_open(person: Person) -> bool:
        return as_seen_by(person.with_last_known_role(), rows[levels.get(person.id)]).is_open

    return list(filter(is_open, people))


def name_of(db: Connection, agent_id: int) -> str:
    """Returns the name that visitors see, with no permission check.

    The name is shown to people who handle one of the agent's records.
    """
    row = db.execute(select(agents).where(agents.c.id == agent_id)).one()
    return str(row.published_name or row.name)


def version_numbers(db: Connection, agent_id: int) -> tuple[int, int]:
    """Returns the published and the newest version's number, with no permission check."""
    row = db.execute(select(agents).where(agents.c.id == agent_id)).one()
    return row.published, row.newest


def published_version(db: Connection, which: int | str) -> tuple[int, int] | None:
    """Returns an agent's id and its published version's number, with no permission check."""
    this = agents.c.slug == which if isinstance(which, str) else agents.c.id == which
    row = db.execute(select(agents).where(this, agents.c.published > 0)).first()
    return (row.id, row.published) if row else None


def all_usable(db: Connection, person: Person) -> list[Agent]:
    query = _BUILT.where(agents.c.copy_id == person.copy_id) if person.copy_id else _BUILT
    seen = (as_seen_by(person, row) for row in db.execute(query, {"person": person.grantee_id}))
    return [agent for agent in seen if agent.is_open]


@dataclass(frozen=True, slots=True)
class PublicAgent:
    """What anyone may know of a published agent whose access is public."""

    id: int
    slug: str
    published: int


def public(db: Connection, slug: str) -> PublicAgent | None:
    is_public = (agents.c.access == "public") & (agents.c.published > 0)
    query = select(*agents.c["id", "slug", "published"]).where(agents.c.slug == slug, is_public)
    return PublicAgent(*row) if (row := db.execute(query).first()) else None
