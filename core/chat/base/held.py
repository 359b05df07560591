"""Holds a message that has no agent yet, and passes it on once one is chosen or allowed.

It waits as a hidden button of its writer's. So it is erased with them, and when it is pressed it
can go only to that agent: never to the builder, or into a form that is open by then.
"""

import time
from dataclasses import replace

from sqlalchemy import delete, func, select, update

from core.chat.base.buttons import withdraw_choice
from core.chat.base.shared_actions import answer_held
from core.chat.base.turn import QUESTION_LIFETIME_S, Turn
from core.messages.events import ButtonPress, Event
from core.storage.tables import actions

_UNTIL_ALLOWED_S = 86_400
_MOST_OF_A_PERSON = 3


def hold(turn: Turn) -> None:
    theirs = (actions.c.choice == _key(turn)) & (actions.c.person_id == turn.person.id)
    turn.db.execute(delete(actions).where(theirs, actions.c.expires_at < time.time()))
    count = turn.db.scalar(select(func.count()).where(theirs)) or 0
    if turn.event.message.has_content and not turn.person.is_room and count < _MOST_OF_A_PERSON:
        turn.button(
            "",
            answer_held.bind(turn.event),
            only_for=turn.person.id,
            choice=_key(turn),
            lifetime_s=_UNTIL_ALLOWED_S if turn.agent_id else QUESTION_LIFETIME_S,
        )


def drop(turn: Turn) -> None:
    withdraw_choice(turn.db, _key(turn))


def release(turn: Turn) -> None:
    """Queues the held messages, except those that have expired or were meant for another agent."""
    held = select(actions).where(actions.c.choice == _key(turn), actions.c.expires_at > time.time())
    for row in turn.db.execute(held.order_by(actions.c.id)).all():
        if row.agent_id in (None, turn.agent_id):
            expires_at = time.time() + QUESTION_LIFETIME_S
            chosen = {"agent_id": turn.agent_id, "choice": None, "expires_at": expires_at}
            turn.db.execute(update(actions).where(actions.c.id == row.id).values(chosen))
            waiting: Event = answer_held.validate(row.arguments)["waiting"]
            press = replace(waiting, id=f"{waiting.id}+", body=ButtonPress(row.token))
            turn.effects.enqueue(turn.db, replace(press, is_retry=False))
    drop(turn)


def again(waiting: Event, event_id: str) -> Event:
    """Returns a message that has waited, as a new event."""
    event = replace(waiting, id=event_id, is_retry=False)
    return event.with_message(expects_more=False) if event.message.expects_more else event


def _key(turn: Turn) -> str:
    return f"held in {turn.event.state_key}"
