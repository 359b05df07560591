"""Alerts an agent's managers to problems, without revealing who was talking to the agent."""

import logging
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection, select

from core import metrics
from core.agents import access, sharing
from core.agents.access import Agent
from core.chat.base import cooldowns
from core.chat.base.services import ChatServices
from core.chat.base.turn import Turn, card
from core.language import tr, use_language
from core.messages.addresses import Address
from core.messages.cards import Card, Paragraphs
from core.model.types import FailureKind
from core.people import organisation
from core.people import person as persons
from core.people.person import Account, Person
from core.storage.tables import agents

log = logging.getLogger(__name__)

QUIET_S = 3600


def named_managers(db: Connection, agent_id: int) -> list[Person]:
    """Returns the agent's owner and editors, if they were members at the last check."""
    owner = persons.by_id(db, db.scalar(select(agents.c.owner_id).where(agents.c.id == agent_id)))
    editors = [person for person, level in sharing.holders(db, agent_id) if level == "edit"]
    return [each for each in (owner, *editors) if each and each.was_last_a_member]


def reachable(
    db: Connection, services: ChatServices, agent_id: int
) -> list[tuple[Person, Account]]:
    """Returns the owner and the editors who can be alerted, each with a chat account.

    Only chats on a channel that is being served count. If they have none, it tries the operator.
    """

    def among(managers: list[Person]) -> list[tuple[Person, Account]]:
        chats = (
            (manager, [a for a in manager.accounts if a.is_chat and is_served(a)])
            for manager in managers
        )
        return [(manager, accounts[0]) for manager, accounts in chats if accounts]

    def is_served(account: Account) -> bool:
        return account.address is not None and account.address.channel in services.channels

    return among(named_managers(db, agent_id)) or among([organisation.operator(db)])


def send(
    db: Connection, services: ChatServices, agent_id: int, draw: Callable[[], Card], most: int = 20
) -> None:
    """Sends a card to at most `most` managers. `draw` is called in each manager's language."""
    for manager, account in reachable(db, services, agent_id)[:most]:
        assert account.address
        with use_language(manager.language):
            made = respelled(services, draw(), account.address)
            services.outbox.put(db, account.address, made, account.key)


def respelled(services: ChatServices, made: Card, address: Address) -> Card:
    """Spells the commands that a card names as its reader's messenger does."""
    channel = services.channels.get(address.channel)
    if channel is None or not isinstance(made.body, Paragraphs):
        return made
    texts = (
        replace(each, text=services.commands.respelled(each.text, channel.command_prefix))
        for each in made.texts
    )
    return replace(made, body=replace(made.body, texts=tuple(texts)))


def tell(
    db: Connection, services: ChatServices, agent_id: int, words: Callable[[], str], most: int = 20
) -> None:
    """Sends a text to at most `most` managers. `words` is called in each manager's language."""
    send(db, services, agent_id, lambda: card(words()), most)


def report_unreachable_desk(db: Connection, services: ChatServices, agent_id: int) -> None:
    """Tells the managers, at most once an hour, that the bot cannot write to the staff chat."""

    def words() -> str:
        return tr(
            "⚠️ Staff requests to {agent} are waiting, because I can no longer write to their chat."
            " Add me to it again, or choose another with /staff.",
            agent=access.name_of(db, agent_id),
        )

    if cooldowns.is_due(db, f"staff chat of agent {agent_id}", QUIET_S):
        tell(db, services, agent_id, words)


def report_model_failure(turn: Turn, agent: Agent, failure_kind: FailureKind) -> None:
    """Counts a model failure, and tells one manager about it at most once an hour."""
    metrics.MODEL_FAILURES.labels(failure_kind.name.lower()).inc()
    if not (agent.slug and cooldowns.is_due(turn.db, f"model of agent {agent.id}", QUIET_S)):
        return
    log.warning("%s cannot answer. %s", agent.slug, failure_kind.value)

    def words() -> str:
        return tr(
            "⚠️ {agent} could not answer. {reason} I will not repeat this for an hour.",
            agent=agent.name,
            reason=tr(failure_kind.value),
        )

    tell(turn.db, turn.services, agent.id, words, most=1)
