"""The weekly card: on Monday it tells an agent's owner how the last seven days went."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import Connection, exists, select

from core.agents import access, usage
from core.chat.base import alerts, cooldowns
from core.chat.base.buttons import add_button
from core.chat.base.cards import Texts, clipped, heading
from core.chat.base.services import ChatServices
from core.chat.base.turn import card
from core.chat.manage import usage as usage_cards
from core.chat.staff.questions import line_of, list_questions
from core.errors import Refusal
from core.language import tr, use_language
from core.messages.cards import Card, Text
from core.staff import questions, records
from core.storage.tables import agents, versions

_HOUR = 9
_DAYS = 7
_QUESTIONS_SHOWN = 5


async def send_due(services: ChatServices) -> None:
    """Sends the cards that are due. One that was missed on Monday is sent later in the week."""
    wanted = agents.c.skips_weekly_card.is_not(True) & agents.c.copy_id.is_(None)
    published = select(agents.c.id).where(wanted, agents.c.published > 0)
    run = services.runtime.database.run
    for agent_id in await run(lambda db: db.scalars(published).all()):
        await run(_send_if_due, services, agent_id)


def _send_if_due(db: Connection, services: ChatServices, agent_id: int) -> None:
    agent = db.execute(select(agents).where(agents.c.id == agent_id)).first()
    reachable = alerts.reachable(db, services, agent_id) if agent else []
    if not (agent and reachable and reachable[0][0].id == agent.owner_id):
        return
    owner, account = reachable[0]
    try:
        definition = services.runtime.versions.get(db, agent_id, agent.published).definition
    except Refusal:
        return
    now = datetime.fromtimestamp(
        time.time(), definition.zone if definition.time_zone else owner.zone
    )
    shifted = now - timedelta(hours=_HOUR)
    due = (shifted - timedelta(days=shifted.weekday())).replace(hour=_HOUR, minute=0, second=0)
    was_live = (versions.c.agent_id == agent_id) & (versions.c.published_at < due.timestamp())
    subject = f"week of {due.date()} for agent {agent_id}"
    if db.scalar(select(exists().where(was_live))) and cooldowns.is_due(db, subject):
        with use_language(owner.language):
            if (made := _card(db, agent_id, owner.id)) and account.address:
                services.outbox.put(db, account.address, made, account.key)


def _card(db: Connection, agent_id: int, owner_id: int) -> Card | None:
    """Returns the card, or None if nobody came and no question is open."""
    days = usage.by_day(db, agent_id, _DAYS + 1)[:-1]
    start = datetime.combine(days[0].day, datetime.min.time(), UTC).timestamp()
    period = (start, start + _DAYS * 86_400)
    [people] = usage.people_since(db, agent_id, days[0].day.isoformat())
    of_agent = records.row.agent_id == agent_id
    groups = questions.open_groups(db, of_agent)
    if not (people or groups):
        return None
    is_booked = records.row.status.in_(("waiting", "confirmed")) & records.row.starts_at.is_not(
        None
    )
    bookings = records.count(db, of_agent, is_booked, records.row.created_at.between(*period))
    has_spent = any(each.turns for each in days)
    texts: Texts = [
        heading(tr("The last week of {agent}", agent=access.name_of(db, agent_id))),
        Text(str(people), label=tr("People:")),
        Text(usage_cards.lacking_in(db, agent_id, period), label=tr("Answers lacking:")),
        Text(usage_cards.ratings_in(db, agent_id, period), label=tr("Ratings:")),
        Text(str(bookings), label=tr("New bookings:")) if bookings else "",
        Text(
            usage_cards.cost_of(sum(d.cost for d in days), has_spent=has_spent), label=tr("Cost:")
        ),
        heading(tr("Open questions")) if groups else "",
        *(f"• {clipped(line_of(each), 150)}" for each in groups[:_QUESTIONS_SHOWN]),
    ]
    button = partial(add_button, db, agent_id=agent_id, only_for=owner_id)
    buttons = (
        [button(tr("Questions ({count})", count=sum(map(len, groups))), list_questions)]
        if groups
        else []
    )
    buttons.append(
        button(tr("Stop the weekly card"), usage_cards.set_weekly_card.bind(is_on=False))
    )
    return card(*texts, buttons=buttons)
