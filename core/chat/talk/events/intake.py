"""Checks who posted an event, and puts the event in the inbox of its recipient."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import orjson
from sqlalchemy import Connection
from standardwebhooks import Webhook, WebhookVerificationError

from core.agents import access, callers, destinations, keyring
from core.agents.definition.event import OutsideEvent
from core.agents.destinations import Destination
from core.agents.usage import today
from core.announcements import audience
from core.chat.base import alerts, cooldowns
from core.chat.base.services import ChatServices
from core.chat.base.turn import card
from core.chat.talk import event_fallback
from core.chat.talk.event_payload import value_at
from core.errors import Refusal
from core.language import tr
from core.messages.addresses import Sender
from core.messages.cards import Card
from core.messages.events import Event, EventPosted
from core.people import person as persons
from core.storage.database import lock


@dataclass(frozen=True, slots=True)
class Post:
    """A request whose signature is right."""

    agent_id: int
    event: OutsideEvent
    webhook_id: str
    body: bytes


class NotAnObject(Exception):
    """The body is not a JSON object."""


def published(
    db: Connection, services: ChatServices, agent: int | str, name: str
) -> tuple[int, OutsideEvent] | None:
    """Returns the agent's id, and the event of this name in its published version."""
    if (found := access.published_version(db, agent)) is None:
        return None
    try:
        events = services.runtime.versions.get(db, *found).definition.events
    except Refusal:
        return None
    return next(((found[0], each) for each in events if each.name == name), None)


def verify(
    db: Connection,
    services: ChatServices,
    where: tuple[str, str],
    headers: Mapping[str, str],
    body: bytes,
) -> Post | None:
    """Returns the post to `where`, a slug and a name. Every kind of bad request gets None."""
    if (found := published(db, services, *where)) is None:
        return None
    agent_id, event = found
    secret = services.runtime.keyring.key_for(db, agent_id, keyring.event_secret_name(event.name))
    if not secret:
        return None
    try:
        Webhook(secret).verify(body, dict(headers), json_parse=False)
    except (WebhookVerificationError, ValueError):
        return None
    return Post(agent_id, event, headers["webhook-id"], body)


def accept(db: Connection, services: ChatServices, post: Post) -> bool:
    """Queues an event, if it has a recipient. Returns False if its id was seen before."""
    try:
        data = orjson.loads(post.body)
    except orjson.JSONDecodeError:
        raise NotAnObject from None
    if not isinstance(data, dict):
        raise NotAnObject
    agent_id, event = post.agent_id, post.event
    key = f"event {agent_id} {event.name} {post.webhook_id}"
    if not services.inbox.see_once(db, key):
        return False
    posted = EventPosted(agent_id, event.name, post.body.decode())
    if event.to != "person":
        destination = destinations.of_events(db, agent_id).get(event.name)
        if destination is None:  # The sender will not post it again.
            alerts.send(db, services, agent_id, partial(_for_nobody, db, posted), most=1)
    elif callers.is_reference(reference := value_at(data, event.reference)):
        destination = _chat_of_caller(db, services, post, reference)
        # No model is ever shown a reference.
        posted = replace(posted, payload=posted.payload.replace(reference, ""), reference=reference)
    else:
        destination = None
        if cooldowns.is_due(db, f"event {agent_id} {event.name} had no reference on {today()}"):
            alerts.send(db, services, agent_id, partial(_without_reference, event), most=1)
    if destination and (sender := _sender_at(db, destination)):
        services.inbox.put(db, [Event(key, sender, destination.address, posted)])
    return True


def _for_nobody(db: Connection, posted: EventPosted) -> Card:
    why = tr("No chat or manager is chosen for it. Choose one from the agent's “edit” command.")
    made = event_fallback.draw(db, posted)
    return card(*made.texts, why)


def _without_reference(event: OutsideEvent) -> Card:
    return card(
        tr(
            "⚠️ A “{name}” event reached nobody, because it had no person's reference in “{field}”."
            " Your system gets that reference with each tool call.",
            name=event.name,
            field=event.reference,
        )
    )


def _chat_of_caller(
    db: Connection, services: ChatServices, post: Post, reference: str
) -> Destination | None:
    """Returns the chat in which the reference's person last used the agent."""
    person = persons.by_id(db, callers.person_id_of(db, post.agent_id, reference))
    if person is None or person.is_room:
        return None
    found = audience.recipient_of(db, post.agent_id, person, services.channels)
    return Destination(person.id, found.account.id, found.address) if found else None


def _sender_at(db: Connection, destination: Destination) -> Sender | None:
    """Returns the account whose lane gets the event.

    It takes the locks that a turn takes, so an erasure either comes first or finds the event.
    """
    person = persons.by_id(db, destination.person_id)
    for account in person.accounts if person else ():
        if account.id == destination.account_id:
            lock(db, f"account {account.key}")
            lock(db, f"person {destination.person_id}")
            if persons.by_account(db, account.messenger, account.external_id):
                return Sender(account.messenger, account.external_id, destination.address)
    return None
