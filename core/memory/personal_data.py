"""Merges or erases all the data of one person."""

from sqlalchemy import Connection, delete, func, select, update

from core.agents import sharing
from core.errors import Refusal
from core.language import tr
from core.memory import space as spaces
from core.people import guests, organisation
from core.people.person import Person, Role
from core.storage import loose_files, tables
from core.storage.database import scrub_after_commit
from core.storage.tables import people


def merge(db: Connection, one: Person, other: Person) -> None:
    """Merges two people into one, and keeps the data of both."""
    kept, gone = (other, one) if other.is_operator or one.is_web_guest else (one, other)
    if gone.is_web_guest:
        guests.end_guesthood(db, gone)
    spaces.merge(db, gone.id, kept.id)
    # The operator's choice for an owner must outlive their link with a new account.
    policies = select(func.max(people.c.evaluation_policy))  # "off" sorts last, so it wins.
    policy = db.scalar(policies.where(people.c.id.in_([kept.id, gone.id])))
    sharing.move_grants(db, gone.id, kept.id)
    for table in tables.metadata.tables.values():
        for key in table.foreign_keys:
            if key.references(people):
                db.execute(update(table).where(key.parent == gone.id).values({key.parent: kept.id}))
    db.execute(delete(people).where(people.c.id == gone.id))
    profile = {
        "name": kept.name or gone.name,
        "language": kept.language or gone.language,
        "time_zone": kept.time_zone or gone.time_zone,
        "about": " ".join(dict.fromkeys([kept.about, gone.about])).strip(),
        "role": max(kept.own_role, gone.own_role),
        "evaluation_policy": policy,
    }
    db.execute(update(people).where(people.c.id == kept.id).values(profile))


def check_erasable(db: Connection, person: Person) -> None:
    """Raises a Refusal if the person is a member who still owns an agent."""
    if person.role >= Role.MEMBER and (names := sharing.owned_names(db, person)):
        raise Refusal(
            tr(
                "You own {agents}. Hand each agent over or delete it first, from its sharing card.",
                agents=", ".join(names),
            )
        )


def erase(db: Connection, person: Person) -> None:
    check_erasable(db, person)
    # The operator gets the agents, because a former member can no longer hand them over.
    sharing.release_all(db, person.id, heir_id=organisation.operator(db).id)
    for table in (tables.messages, tables.notes):
        rooms = select(table.c.space_id).where(table.c.author_id == person.id).distinct()
        for space_id in db.scalars(rooms).all():
            spaces.revise(db, space_id)
    loose_files.erase(db, loose_files.of_person(person.id))
    db.execute(delete(people).where(people.c.id == person.id))
    organisation.operator(db)  # This creates a new operator if the erased person was the operator.
    scrub_after_commit(db)
