"""Restarts an answer when its message turns out to be the first of several.

Telegram sends a comment just before the forwarded messages that it is about, and does not mark it.
Waiting would delay every single message. So the answer starts at once, and is dropped if more
messages come.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from core.chat.base.turn import DatabaseStep, Deferred, Turn


def restart_if_more_comes(
    turn: Turn,
    answering: Deferred,
    again: Callable[[Turn], Deferred | None],
    has_acted: Callable[[], bool] = lambda: False,
) -> Deferred:
    """Runs `answering`. If more parts of the message come, cancels it and calls `again`.

    It is not cancelled once `has_acted` returns True.
    """
    if turn.is_restarted or turn.event.message.attachments:
        return answering
    inbox = turn.services.inbox

    async def watched() -> DatabaseStep:
        def interrupt() -> None:
            if not (has_acted() or deadline.expired()):
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(None) as deadline:
                with inbox.watching_for_more(turn.event, interrupt):
                    return await answering()
        except TimeoutError:
            if not deadline.expired():
                raise
        await inbox.wait_for_all_parts(turn.event)
        return lambda db: again(replace(turn, db=db, usual=None, is_restarted=True))

    return watched
