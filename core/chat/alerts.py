"""Tells an agent's owner that the model is failing, without a word about who was talking."""

import logging
import time

from sqlalchemy import update

from core.agents.access import Agent
from core.chat.turn import Turn, card
from core.model.exchange import Trouble
from core.people import person as persons
from core.storage.tables import agents

log = logging.getLogger(__name__)

QUIET_S = 3600


def model_failed(turn: Turn, agent: Agent, trouble: Trouble) -> None:
    now = time.time()
    is_due = (agents.c.id == agent.id) & (agents.c.alerted_at < now - QUIET_S)
    owner = persons.by_id(turn.db, agent.owner_id)
    if (
        not owner
        or not turn.db.execute(update(agents).where(is_due).values(alerted_at=now)).rowcount
    ):
        return
    log.warning("%s cannot answer. %s", agent.slug, trouble.value)
    reachable = {account.address: account.key for account in owner.accounts if account.address}
    if reachable:
        address = max(reachable, key=lambda each: each.channel in turn.services.channels)
        alert = card(
            f"⚠️ {agent.name} could not answer. {trouble.value} I will not repeat this for an hour."
        )
        turn.outside.send(turn.db, address, alert, reachable[address])
