"""People, and the accounts through which they are recognised."""

import itertools
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import tzinfo
from enum import IntEnum
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    exists,
    insert,
    select,
    update,
)

from core.errors import NotFound, Refusal
from core.language import tr
from core.messages.addresses import ROOM, Address, Sender
from core.people.time_zones import zone_of
from core.storage.database import lock
from core.storage.tables import accounts, approvers, people

# A role from a messenger's directory is looked up again after ROLE_FRESH_S. It stops counting
# after ROLE_LAPSES_S, so rights expire if the directory cannot be reached.
ROLE_FRESH_S = 60
ROLE_LAPSES_S = 3600

# A person creates these accounts explicitly. Unlike a messenger account, one is never created by
# its first message.
WEB, KEY = "web", "key"


class Role(IntEnum):
    GUEST = 0
    MEMBER = 1
    ADMIN = 2
    OWNER = 3


@dataclass(frozen=True, slots=True)
class Account:
    id: int
    messenger: str
    external_id: str
    name: str
    handle: str
    address: Address | None
    role: Role
    checked_at: float
    network: str | None = None  # For a guest's browser, the pseudonym of its network address.

    @property
    def is_chat(self) -> bool:
        """Tells whether a message can be sent to this account without the person asking first."""
        return self.messenger not in (WEB, KEY)

    @property
    def key(self) -> str:
        return f"{self.messenger}:{self.external_id}"

    @property
    def label(self) -> str:
        if self.network:
            return tr("A guest in a browser")
        handle = f"@{self.handle}, " if self.handle else ""
        name = tr("Browser") if self.messenger == WEB else self.name or tr("Someone")
        return f"{name} ({handle}{self.messenger.title()})"


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    name: str
    language: str
    time_zone: str
    about: str
    own_role: Role  # The role given in Inglenook, not by a messenger's directory.
    is_operator: bool
    copy_id: int | None  # The temporary copy that a simulated visitor belongs to.
    within_id: int | None  # The room of a thread's channel.
    is_approver: bool  # Whether some agent has named them to decide records.
    accounts: tuple[Account, ...]

    @property
    def is_room(self) -> bool:
        return self.accounts[0].messenger == ROOM

    @property
    def guest_network(self) -> str | None:
        """Returns the pseudonym of a web guest's network address, and None for anyone else."""
        return self.accounts[0].network

    @property
    def is_web_guest(self) -> bool:
        """Tells whether they came through a public web chat, and have linked no messenger."""
        return self.guest_network is not None

    @property
    def zone(self) -> tzinfo:
        return zone_of(self.time_zone)

    @property
    def grantee_id(self) -> int:
        """Returns the id whose grants apply: the channel's for a thread, otherwise its own."""
        return self.within_id or self.id

    @property
    def role(self) -> Role:
        """Returns the highest of the person's own role and their unexpired directory roles."""
        oldest = time.time() - ROLE_LAPSES_S
        return max([self.own_role, *(a.role for a in self.accounts if a.checked_at > oldest)])

    @property
    def last_known_role(self) -> Role:
        """Returns the person's highest role at the last check, however long ago that was.

        This is enough to send them a notice, but never to authorise an action.
        """
        return max([self.own_role, *(each.role for each in self.accounts)])

    @property
    def was_last_a_member(self) -> bool:
        return self.last_known_role >= Role.MEMBER

    @property
    def label(self) -> str:
        if self.is_operator:
            known = (each.name for each in self.accounts if each.is_chat and each.name)
            return self.name or next(known, tr("the operator"))
        return self.name or self.accounts[0].label

    @property
    def first_chat(self) -> Account | None:
        """Returns their first account that can be written to, if they have one."""
        return next((each for each in self.accounts if each.is_chat and each.address), None)

    def require_messenger(self) -> None:
        if self.is_web_guest:
            raise Refusal(tr("A guest cannot do that. Continue in a messenger first."))

    def with_last_known_role(self) -> "Person":
        """Returns the person as if `last_known_role` still held. Use it only to send a notice."""
        return replace(self, own_role=self.last_known_role)

    def chat_for(self, sender: Sender) -> Account:
        """Returns the account that later receives what this sender sets up, such as a reminder."""
        used = self.accounts[0] if self.is_room else self.account_of(sender)
        return used if used.is_chat else self.first_chat or used

    def account_of(self, sender: Sender) -> Account:
        return next(each for each in self.accounts if each.key == sender.account)


def _with_accounts(chosen: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    person = ("id", "name", "language", "time_zone", "about", "role", "is_operator")
    belonging = ("copy_id", "within_id")
    account = ("id", "messenger", "external_id", "name", "handle", "address", "role", "checked_at")
    is_approver = exists().where(approvers.c.person_id == people.c.id)
    columns = [*people.c[person + belonging], is_approver, *accounts.c[account]]
    columns.append(accounts.c.network)
    return select(*columns).join_from(people, accounts).where(chosen).order_by(accounts.c.id)


_used = accounts.alias()
_BY_ID = _with_accounts(people.c.id == bindparam("person"))
BY_ACCOUNT = _with_accounts(
    people.c.id
    == select(_used.c.person_id)
    .where(_used.c.messenger == bindparam("on"), _used.c.external_id == bindparam("known_as"))
    .scalar_subquery()
)


def _load(db: Connection, query: Select[*tuple[Any, ...]], **values: object) -> Person | None:
    rows = db.execute(query, values).all()
    return from_rows(rows) if rows else None


def from_rows(rows: Sequence[Sequence[Any]]) -> Person:
    """Returns a person, given a row for each of their accounts."""
    loaded_accounts = []
    for row in rows:
        account_id, messenger, external_id, name, handle, address, role, *rest = row[10:]
        address = address and Address(**address)
        loaded_accounts.append(
            Account(account_id, messenger, external_id, name, handle, address, Role(role), *rest)
        )
    person_id, name, language, time_zone, about, role, is_operator, copy_id, within_id = rows[0][:9]
    profile = (name, language, time_zone, about)
    standing = (Role(role), is_operator, copy_id, within_id, rows[0][9])
    return Person(*(person_id, *profile, *standing), tuple(loaded_accounts))


def by_id(db: Connection, person_id: int | None) -> Person | None:
    return _load(db, _BY_ID, person=person_id)


def by_ids(db: Connection, person_ids: Collection[int]) -> list[Person]:
    query = _with_accounts(people.c.id.in_(list(person_ids)))
    rows = sorted(db.execute(query), key=lambda row: row[0])
    return [from_rows(list(own)) for _, own in itertools.groupby(rows, lambda row: row[0])]


def by_account(db: Connection, messenger: str, external_id: str) -> Person | None:
    return _load(db, BY_ACCOUNT, on=messenger, known_as=external_id)


def lock_account(db: Connection, sender: Sender) -> None:
    lock(db, f"account {sender.account}")


def identify(
    db: Connection, sender: Sender, copy_id: int | None = None, loaded: Person | None = None
) -> Person:
    """Returns the person who has the sender's account. Creates both if the account is new.

    A caller that has already read the person, after `lock_account`, can pass them as `loaded`.
    """
    lock_account(db, sender)
    person = loaded or by_account(db, sender.messenger, sender.id)
    if person and len(person.accounts) > 1:
        lock(db, f"person {person.id}")
    if sender.messenger in (WEB, KEY):
        if person is None:
            raise NotFound(tr("That key or sign-in is no longer valid."))
        return person
    if person is None:
        profile = {"name": sender.name, "language": sender.language, "copy_id": copy_id}
        person_id = db.scalar(insert(people).returning(people.c.id), profile)
        account = {"person_id": person_id, "messenger": sender.messenger, "external_id": sender.id}
        db.execute(insert(accounts), {**account, **_account_fields(sender)})
        return identify(db, sender)
    known = person.account_of(sender)
    renamed = sender.name and (sender.name, sender.handle) != (known.name, known.handle)
    if renamed or known.address != _main_bot_address(sender):
        db.execute(
            update(accounts).where(accounts.c.id == known.id).values(_account_fields(sender))
        )
        return identify(db, sender)
    return person


def _account_fields(sender: Sender) -> dict[str, object]:
    names = {"name": sender.name, "handle": sender.handle} if sender.name else {}
    return {"address": asdict(_main_bot_address(sender)), **names}


def _main_bot_address(sender: Sender) -> Address:
    """Returns the sender's private chat with the main bot.

    A notification may be about any agent, so it is never sent through one agent's own bot.
    """
    return replace(sender.private, via="") if sender.private.via else sender.private


def labels_of(db: Connection, person_ids: Iterable[int | None]) -> dict[int, str]:
    """Returns the label of each of these people who still exists, by id."""
    return {found.id: found.label for each in person_ids if (found := by_id(db, each))}
