"""Tells one of an agent's managers that the model is failing, with no word of who was talking."""

import logging
import time

from sqlalchemy import update

from core.agents import sharing
from core.agents.access import Agent
from core.chat.turn import Turn, card
from core.language import speaking, tr
from core.model.exchange import Trouble
from core.people import organisation
from core.people import person as persons
from core.storage.tables import agents

log = logging.getLogger(__name__)

QUIET_S = 3600


def model_failed(turn: Turn, agent: Agent, trouble: Trouble) -> None:
    """The owner, or else an editor, or else the operator: the first who can be reached now."""
    db, now = turn.db, time.time()
    is_due = (
        (agents.c.id == agent.id) & (agents.c.alerted_at < now - QUIET_S) & (agents.c.slug > "")
    )
    if not db.execute(update(agents).where(is_due).values(alerted_at=now)).rowcount:
        return
    log.warning("%s cannot answer. %s", agent.slug, trouble.value)
    editors = [person for person, level in sharing.holders(db, agent) if level == "edit"]
    managers = [persons.by_id(db, agent.owner_id), *editors, organisation.operator(db)]
    reachable = [
        (account.address, account.key, manager.language)
        for manager in managers
        if manager and manager.was_last_a_member
        for account in manager.accounts
        if account.address
    ]
    if reachable:
        address, account, language = max(
            reachable, key=lambda each: each[0].channel in turn.services.channels
        )
        with speaking(language):
            alert = tr(
                "⚠️ {agent} could not answer. {reason} I will not repeat this for an hour.",
                agent=agent.name,
                reason=tr(trouble.value),
            )
        turn.outside.send(db, address, card(alert), account)
