"""Who owns an agent, and who else may use or edit it.

A function that changes an agent expects one that was fetched with `access.owned`.
"""

from sqlalchemy import Connection, delete, func, insert, select, update

from core.agents import usage
from core.agents.access import Access, Agent, Level
from core.errors import Refusal
from core.language import tr, tr_noop
from core.people import codes
from core.people import person as persons
from core.people.person import Person, Role
from core.storage import loose_files
from core.storage.database import scrub_after_commit
from core.storage.tables import agents, grants

NOT_A_MEMBER = tr_noop(
    "Only members of this organisation can build agents. Its operator can invite you."
)
_RANKS: list[Level] = ["invited", "use", "edit"]


def create(db: Connection, owner: Person) -> int:
    """Creates an empty agent and returns its id. Only a member may own one."""
    if owner.role < Role.MEMBER:
        raise Refusal(tr(NOT_A_MEMBER))
    made = insert(agents).values(owner_id=owner.id).returning(agents.c.id)
    agent_id = int(db.execute(made).scalar_one())
    usage.mark_new_day(db, agents.c.id == agent_id)
    return agent_id


def set_access(db: Connection, agent: Agent, access: Access) -> None:
    """Sets who may use the agent, and removes the access of those who came by the old link.

    Choosing `invite` creates a new invitation link.
    """
    invitation = codes.new_secret() if access == "invite" else None
    _change(db, agent, access=access, invitation=invitation)
    db.execute(delete(grants).where(grants.c.agent_id == agent.id, grants.c.level == "invited"))


def invitation(db: Connection, agent: Agent) -> str | None:
    return db.scalars(select(agents.c.invitation).where(agents.c.id == agent.id)).first()


def accept_invitation(db: Connection, person: Person, typed: str) -> int | None:
    """Grants access by an invitation code. Returns the agent's id, or None for a wrong code."""
    agent_id: int | None = db.scalar(
        select(agents.c.id).where(agents.c.invitation == typed.upper())
    )
    if agent_id is not None:
        give(db, agent_id, person.id, "invited")
    return agent_id


def give(db: Connection, agent_id: int, person_id: int, level: Level) -> None:
    """Grants a person access to an agent. Never lowers the level that they already have."""
    theirs = (grants.c.agent_id == agent_id) & (grants.c.person_id == person_id)
    held = db.scalars(delete(grants).where(theirs).returning(grants.c.level)).all()
    highest = max([level, *held], key=_RANKS.index)
    db.execute(insert(grants).values(agent_id=agent_id, person_id=person_id, level=highest))


def take_back(db: Connection, agent: Agent, person_id: int) -> None:
    db.execute(delete(grants).where(grants.c.agent_id == agent.id, grants.c.person_id == person_id))


def holders(db: Connection, agent_id: int) -> list[tuple[Person, Level]]:
    """Returns the people who were granted access by name, each with their level.

    People who came by the invitation link are left out, for their privacy.
    """
    named = (grants.c.agent_id == agent_id) & (grants.c.level != "invited")
    rows = db.execute(select(grants).where(named).order_by(grants.c.id)).all()
    return [(person, row.level) for row in rows if (person := persons.by_id(db, row.person_id))]


def hand_over(db: Connection, agent: Agent, heir_id: int) -> None:
    """Makes one of the agent's editors its owner. The previous owner becomes an editor."""
    if not any(person.id == heir_id and level == "edit" for person, level in holders(db, agent.id)):
        raise Refusal(tr("An agent can be handed only to someone who can edit it."))
    take_back(db, agent, heir_id)
    if agent.owner_id is not None:
        give(db, agent.id, agent.owner_id, "edit")
    _change(db, agent, owner_id=heir_id)


def remove(db: Connection, agent: Agent) -> None:
    loose_files.erase(db, loose_files.of_agent(agent.id))
    db.execute(delete(agents).where(agents.c.id == agent.id))
    scrub_after_commit(db)


def owned_names(db: Connection, person: Person) -> list[str]:
    built = (agents.c.owner_id == person.id) & (agents.c.newest > 0)
    return list(db.scalars(select(agents.c.name).where(built).order_by(func.lower(agents.c.name))))


def move_grants(db: Connection, from_person: int, to_person: int) -> None:
    moved = delete(grants).where(grants.c.person_id == from_person).returning(grants)
    for row in db.execute(moved).all():
        give(db, row.agent_id, to_person, row.level)


def _change(db: Connection, agent: Agent, **values: object) -> None:
    db.execute(update(agents).where(agents.c.id == agent.id).values(values))


def release_all(db: Connection, owner_id: int, heir_id: int) -> None:
    """Gives an owner's agents to the heir. Those with nothing built are deleted."""
    theirs = agents.c.owner_id == owner_id
    db.execute(delete(agents).where(theirs, agents.c.newest == 0))
    db.execute(update(agents).where(theirs).values(owner_id=heir_id))


def create_copy(db: Connection, copy_id: int) -> int:
    """Adds the agent of a temporary copy: public, with no slug, and at its first version."""
    twin = insert(agents).values(copy_id=copy_id, access="public", newest=1, published=1)
    return int(db.execute(twin.returning(agents.c.id)).scalar_one())
