"""Tells an agent's managers of trouble, with no word of who was talking."""

import logging
import time
from collections.abc import Callable

from sqlalchemy import Connection, select, update

from core import metrics
from core.agents import access, sharing
from core.agents.access import Agent
from core.chat.surroundings import Services
from core.chat.turn import Turn, card
from core.language import speaking, tr
from core.model.exchange import Trouble
from core.people import organisation
from core.people import person as persons
from core.people.person import Account, Person
from core.storage.tables import agents

log = logging.getLogger(__name__)

QUIET_S = 3600


def reachable(db: Connection, services: Services, agent_id: int) -> list[tuple[Person, Account]]:
    """The owner and the editors, or else the operator, each with a chat that is being served."""
    owner = persons.by_id(db, db.scalar(select(agents.c.owner_id).where(agents.c.id == agent_id)))
    editors = [person for person, level in sharing.holders(db, agent_id) if level == "edit"]

    def among(managers: list[Person | None]) -> list[tuple[Person, Account]]:
        chats = (
            (manager, [a for a in manager.accounts if a.is_chat and is_served(a)])
            for manager in managers
            if manager and manager.was_last_a_member
        )
        return [(manager, accounts[0]) for manager, accounts in chats if accounts]

    def is_served(account: Account) -> bool:
        return account.address is not None and account.address.channel in services.channels

    return among([owner, *editors]) or among([organisation.operator(db)])


def tell(
    db: Connection, services: Services, agent_id: int, words: Callable[[], str], most: int = 20
) -> None:
    for manager, account in reachable(db, services, agent_id)[:most]:
        assert account.address
        with speaking(manager.language):
            services.outbox.put(db, account.address, card(words()), account.key)


def _is_due(db: Connection, agent_id: int) -> bool:
    now, row = time.time(), agents.c
    quiet = update(agents).where(row.id == agent_id, row.alerted_at < now - QUIET_S, row.slug > "")
    return db.execute(quiet.values(alerted_at=now)).rowcount > 0


def desk_is_shut(db: Connection, services: Services, agent_id: int) -> None:
    def words() -> str:
        return tr(
            "⚠️ Staff requests to {agent} are waiting, because I can no longer write to their chat."
            " Add me to it again, or choose another with /staff.",
            agent=access.name_of(db, agent_id),
        )

    if _is_due(db, agent_id):
        tell(db, services, agent_id, words)


def model_failed(turn: Turn, agent: Agent, trouble: Trouble) -> None:
    metrics.MODEL_FAILURES.labels(trouble.name.lower()).inc()
    if not _is_due(turn.db, agent.id):
        return
    log.warning("%s cannot answer. %s", agent.slug, trouble.value)

    def words() -> str:
        return tr(
            "⚠️ {agent} could not answer. {reason} I will not repeat this for an hour.",
            agent=agent.name,
            reason=tr(trouble.value),
        )

    tell(turn.db, turn.services, agent.id, words, most=1)
