"""Shows that an agent is working: the answer so far, or a run's progress with a Stop button."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import replace

from sqlalchemy import Connection

from core.agents.definition.flow import END
from core.chat.base.stop import stop_turn
from core.chat.base.turn import Turn, card
from core.delivery import sent_messages
from core.delivery.channel import Preview
from core.errors import log_failure
from core.language import tr
from core.runs import loop
from core.runs.loop import Loop

log = logging.getLogger(__name__)

TICK_S = 1.0
_FIRST_TICK = 0.4  # The first wait, in ticks. An answer that is complete by then needs no preview.
_PREVIEW_REFRESH_TICKS = 15  # Previews expire, so an unchanged one is sent again.
_TYPING_REFRESH_TICKS = 4  # A typing indicator expires sooner.
_TICKS_TO_PROGRESS = 3
_TICKS_TO_LONG_TURN = 20
_LONGEST_PREVIEW_S = 5


class ProgressReporter:
    """Updates a preview or a status message on each tick, while a turn's slow work runs."""

    def __init__(self, turn: Turn, loop: Loop | None, speaker: str) -> None:
        """Creates a reporter. `loop` is None for the builder, whose answer is not streamed."""
        self._turn = turn
        self._loop = loop
        self._speaker = speaker
        self._status = ""
        self._began = time.monotonic()
        # An earlier attempt may have left a preview message.
        self._has_message = turn.event.is_retry or bool(turn.next_slot)
        self._ticking: asyncio.Task[None] | None = None
        self._showing = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Shows progress while the `async with` block runs."""
        starting = asyncio.get_running_loop().call_later(TICK_S * _FIRST_TICK, self._start)
        try:
            yield
            async with self._showing:  # Otherwise a preview could arrive after the answer.
                pass
        finally:
            starting.cancel()
            if self._ticking:
                self._ticking.cancel()

    def hand_over(self, turn: Turn) -> None:
        """Makes the turn's first card replace the preview message."""
        if self._has_message and not self._status:
            turn.next_slot = turn.event.progress_slot

    def close(self, turn: Turn, how: str) -> None:
        """Replaces any remaining status or preview message with `how`, the way the run ended.

        A plain answer has none: above a draft, "Finished" would read as "booked".
        """
        how = how or tr("That took {seconds} s.", seconds=round(time.monotonic() - self._began))
        # An answer that is only a table or a file has not replaced the preview.
        if self._status or (turn.next_slot and sent_messages.in_slot(turn.db, turn.next_slot)):
            turn.send(card(how, slot=turn.event.progress_slot))

    def _start(self) -> None:
        if self._turn.person.copy_id is None and not self._turn.event.is_unprompted:
            self._ticking = asyncio.create_task(self._tick())

    async def _tick(self) -> None:
        turn = self._turn
        shown = None
        unchanged = 0
        try:
            for ticks in itertools.count(1):
                async with self._showing:
                    if (status := self._status_after(ticks)) and status != self._status:
                        self._status = status
                        await turn.services.runtime.database.run(self._post, status)
                    text = self._loop.preview if self._loop else ""
                    unchanged = unchanged + 1 if text == shown else 0
                    refresh = _PREVIEW_REFRESH_TICKS if text else _TYPING_REFRESH_TICKS
                    if unchanged % refresh == 0 and not self._status:
                        shown = text if await self._preview(text) else None
                await asyncio.sleep(TICK_S)
        except Exception as error:
            log_failure(log, "Showing progress", error)

    async def _preview(self, text: str) -> bool:
        """Sends a preview. Returns False if it was skipped or timed out."""
        preview = Preview(self._turn.event, text, self._speaker, self._turn.spell("stop"))
        try:
            async with asyncio.timeout(_LONGEST_PREVIEW_S):
                message = await self._turn.effects.preview(preview)
        except TimeoutError:
            return False
        self._has_message |= bool(message)
        return message is not None

    def _status_after(self, ticks: int) -> str:
        if self._loop is None:
            return ""
        run = self._loop.run
        if run.state.progress is None or ticks < _TICKS_TO_PROGRESS:
            is_long = ticks >= _TICKS_TO_LONG_TURN and not self._loop.preview
            return tr("Working…") if is_long else ""
        if run.state.progress.step == END:
            return tr("Checking the result, attempt {number}…", number=run.state.progress.attempts)
        # This shows the step's id, because the owner may not want people to see its task.
        return tr(
            "Step {number}: {name}…",
            number=len(run.state.progress.visited),
            name=run.state.progress.step.replace("_", " "),
        )

    def _post(self, db: Connection, status: str) -> None:
        turn = replace(self._turn, db=db)
        stopping = stop_turn.bind(turn.event.digest)
        stop = turn.button(tr("Stop"), stopping, is_urgent=True, lifetime_s=loop.DEADLINE_S)
        turn.send(card(status, buttons=[stop], slot=turn.event.progress_slot))
