"""Holds a message that has no agent yet, and passes it on once one is chosen or allowed."""

import time
from dataclasses import replace

from sqlalchemy import delete

from core.chat.base.actions import action
from core.chat.base.buttons import withdraw_choice
from core.chat.base.turn import QUESTION_LIFETIME_S, Turn
from core.messages.events import Event
from core.storage.tables import actions

_UNTIL_ALLOWED_S = 86_400


def hold(turn: Turn) -> None:
    """Keeps the turn's message, instead of any earlier one here. It is erased with its writer."""
    if not turn.event.message.has_content or turn.person.is_room:
        return
    drop(turn)
    turn.button(
        "",
        pass_on.bind(turn.event),
        only_for=turn.person.id,
        choice=_key(turn),
        lifetime_s=_UNTIL_ALLOWED_S if turn.agent_id else QUESTION_LIFETIME_S,
    )


def drop(turn: Turn) -> None:
    withdraw_choice(turn.db, _key(turn))


def release(turn: Turn) -> None:
    """Queues the held message, unless it has expired or was meant for another agent."""
    taken = delete(actions).where(actions.c.choice == _key(turn)).returning(actions)
    for row in turn.db.execute(taken).all():
        if row.expires_at > time.time() and row.agent_id in (None, turn.agent_id):
            pass_on(turn, **pass_on.validate(row.arguments))


@action("pass_on_held")
def pass_on(turn: Turn, waiting: Event) -> None:
    again = replace(waiting, id=f"{turn.event.id}+", is_retry=False)
    if again.message.expects_more:
        again = again.with_message(expects_more=False)
    turn.effects.enqueue(turn.db, again)


def _key(turn: Turn) -> str:
    return f"held in {turn.event.state_key}"
