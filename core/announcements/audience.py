"""Finds the people who get an announcement, and the chat of each. Managers get only counts."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select

from core.agents import access, blocks, own_bots
from core.agents.own_bots import OwnBot
from core.announcements.opt_outs import HAS_OPTED_OUT
from core.messages.addresses import WEB_CHANNEL, Address
from core.people import person as persons
from core.people.destinations import OWN_BOT
from core.people.organisation import CONSOLE
from core.people.person import Account, Person
from core.people.pseudonyms import Pseudonyms
from core.staff import records
from core.storage.tables import agents, consents, spaces

Span = tuple[float, float]  # A start and an end.

_COUNTED_AT_ONCE = 500
# Otherwise a message in the agent's own bot would show its owner what the person did elsewhere.
_MAY_USE_OWN_BOT = spaces.c.only_in_own_bot.is_(True) | exists().where(
    consents.c.space_id == spaces.c.id, consents.c.destination == OWN_BOT
)
_SPACES = select(
    *spaces.c["id", "person_id", "last_account_id"],
    (spaces.c.last_in_own_bot.is_(True) & _MAY_USE_OWN_BOT).label("uses_own_bot"),
    HAS_OPTED_OUT.label("has_opted_out"),
    select(agents.c.slug).where(agents.c.id == spaces.c.agent_id).label("slug"),
).order_by(spaces.c.id)


@dataclass(frozen=True, slots=True)
class Audience:
    """The people whom an announcement is for."""

    newest_space_id: int  # People who first come after the preview are left out.
    channels: tuple[str, ...]  # The channels in service. A message to another would wait forever.
    booked_in: Span | None = None  # If set, only people with a booking in this time.

    @classmethod
    def as_of_now(cls, db: Connection, channels: set[str], booked_in: Span | None) -> "Audience":
        newest = db.scalar(select(func.max(spaces.c.id))) or 0
        return cls(newest, tuple(sorted(channels)), booked_in)


@dataclass(frozen=True, slots=True)
class Recipient:
    person: Person
    account: Account
    address: Address
    has_opted_out: bool


@dataclass(frozen=True, slots=True)
class Batch:
    recipients: list[Recipient]
    last_space_id: int  # The next batch begins after this space.


def batch_after(
    db: Connection, agent_id: int, audience: Audience, pseudonyms: Pseudonyms, after: int, most: int
) -> Batch | None:
    """Returns the recipients among the agent's next `most` spaces, or None if no space is left."""
    query = _SPACES.where(
        spaces.c.agent_id == agent_id, spaces.c.id.between(after + 1, audience.newest_space_id)
    )
    if audience.booked_in:
        booked = select(records.row.space_id).where(_booked(agent_id, audience.booked_in))
        query = query.where(spaces.c.id.in_(booked))
    found = {space.person_id: space for space in db.execute(query.limit(most))}
    if not found:
        return None
    people = [each for each in persons.by_ids(db, found) if not (each.is_room or each.copy_id)]
    blocked = blocks.pseudonyms_in(db, agent_id)
    bot = own_bots.of_agent(db, agent_id)
    recipients = (
        _in_their_chat(person, found[person.id], audience.channels, bot)
        for person in access.last_open_to(db, agent_id, people)
        if not blocked or blocked.isdisjoint(pseudonyms.of(person))
    )
    return Batch(list(filter(None, recipients)), max(space.id for space in found.values()))


def recipient_of(
    db: Connection, agent_id: int, person: Person, channels: Container[str]
) -> Recipient | None:
    """Returns where one person gets the agent's messages, if they may use it."""
    theirs = _SPACES.where(spaces.c.agent_id == agent_id, spaces.c.person_id == person.id)
    space = db.execute(theirs).first()
    if space is None or not access.last_open_to(db, agent_id, [person]):
        return None
    return _in_their_chat(person, space, channels, own_bots.of_agent(db, agent_id))


def _in_their_chat(
    person: Person, space: Row[*tuple[Any, ...]], channels: Container[str], bot: OwnBot | None
) -> Recipient | None:
    """Chooses the chat in which the person last used the agent, or else their first one."""
    if person.is_web_guest and WEB_CHANNEL in channels:  # They find it when they come back.
        on_web = Address.on_web(person.accounts[0].external_id, space.slug)
        return Recipient(person, person.accounts[0], on_web, space.has_opted_out)
    for account in sorted(person.accounts, key=lambda each: each.id != space.last_account_id):
        address = account.address
        is_lasting = account.is_chat and account.messenger != CONSOLE[0]
        if address and is_lasting and address.channel in channels:
            if bot and bot.sealed and space.uses_own_bot and account.id == space.last_account_id:
                address = replace(address, via=bot.id)
            return Recipient(person, account, address, space.has_opted_out)
    return None


def count(db: Connection, agent_id: int, audience: Audience, pseudonyms: Pseudonyms) -> int:
    """Counts the people for a preview. It is a long read.

    People who have opted out are counted too, or a manager could work out who they are.
    """
    total = after = 0
    while batch := batch_after(db, agent_id, audience, pseudonyms, after, _COUNTED_AT_ONCE):
        total += len(batch.recipients)
        after = batch.last_space_id
    return total


def count_entered_by_staff(db: Connection, agent_id: int, span: Span) -> int:
    """Counts the bookings in this time that staff have entered. They have no chat."""
    is_entered = records.row.space_id.is_(None) & (records.row.name != "")  # Erased ones have none.
    return records.count(db, _booked(agent_id, span), is_entered)


def _booked(agent_id: int, span: Span) -> records.Condition:
    record = records.row
    is_in_span = (record.ends_at > span[0]) & (record.starts_at < span[1])
    return (record.agent_id == agent_id) & record.status.in_(("waiting", "confirmed")) & is_in_span
