"""Web guests: people who talk to a public agent in a browser, with no messenger account."""

import time

from sqlalchemy import Connection, Select, insert, select, update

from core.people import credentials
from core.people import person as persons
from core.people.person import Person
from core.people.time_zones import known_zone
from core.storage.tables import accounts, people

KEPT_S = 30 * 86_400
_VISIT_S = 3600  # Visits that are closer together than this cost only one write.


def create(db: Connection, network: str, language: str, time_zone: str) -> str:
    """Creates a guest, and returns the secret of their browser's session."""
    profile = {"language": language, "time_zone": known_zone(time_zone)}
    person_id = db.execute(insert(people).returning(people.c.id), profile).scalar_one()
    kept_until = time.time() + KEPT_S + _VISIT_S
    credentials.add_browser_account(db, person_id, network=network, kept_until=kept_until)
    guest = persons.by_id(db, person_id)
    assert guest
    return credentials.open_session(db, guest)


def note_visit(db: Connection, guest: Person) -> None:
    keep_after(db, guest, time.time())


def keep_after(db: Connection, guest: Person, moment: float) -> None:
    """Keeps a guest's data for the usual time after `moment`, unless it is kept longer already."""
    is_sooner = (accounts.c.id == guest.accounts[0].id) & (accounts.c.kept_until < moment + KEPT_S)
    db.execute(update(accounts).where(is_sooner).values(kept_until=moment + KEPT_S + _VISIT_S))


def next_overdue(db: Connection) -> Person | None:
    """Returns a guest who has not come for too long, and locks their account's row."""
    overdue = select(accounts.c.person_id).where(accounts.c.kept_until < time.time())
    return persons.by_id(db, db.scalar(overdue.limit(1).with_for_update(skip_locked=True)))


def end_guesthood(db: Connection, guest: Person) -> None:
    """Makes a guest's browser an ordinary one, because they have linked a messenger."""
    theirs = update(accounts).where(accounts.c.person_id == guest.id)
    db.execute(theirs.values(network=None, kept_until=None))
    credentials.shorten_sessions(db, guest.accounts[0])


def on_network(network: str) -> Select[int]:
    """Selects the ids of the guests who came from one network address. They share their limits."""
    return select(accounts.c.person_id).where(accounts.c.network == network).correlate(None)
