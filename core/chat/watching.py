"""What a person sees while the agent works: the answer so far, or a run's progress and Stop."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection

from core.agents.definition.flow import END
from core.chat.actions import action
from core.chat.turn import Turn, card
from core.errors import log_failure
from core.language import tr
from core.runs import loop
from core.runs.loop import Loop
from core.storage.database import after_commit

log = logging.getLogger(__name__)

TICK_S = 1.0
_PREVIEW_REFRESH_TICKS = 15  # Previews fade, so one that has not changed is sent again.
_TICKS_TO_PROGRESS = 3
_TICKS_TO_LONG_TURN = 20


class Watch:
    def __init__(self, turn: Turn, working: Loop) -> None:
        self._turn = turn
        self._working = working
        self._status = ""
        self._slot = f"progress {turn.event.digest}"

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        running, event = self._turn.services.running, self._turn.event
        running[event.place] = (event.digest, self._working)
        ticking = asyncio.create_task(self._tick())
        try:
            yield
        finally:
            ticking.cancel()
            running.pop(event.place, None)

    def close(self, turn: Turn, how: str) -> None:
        if self._status:
            turn.send(card(how, slot=self._slot))

    async def _tick(self) -> None:
        turn, shown, unchanged = self._turn, None, 0
        try:
            for ticks in itertools.count(1):
                await asyncio.sleep(TICK_S)
                if (status := self._status_after(ticks)) and status != self._status:
                    self._status = status
                    await turn.services.means.database.run(self._post, status)
                unchanged = unchanged + 1 if self._working.preview == shown else 0
                if unchanged % _PREVIEW_REFRESH_TICKS == 0 and not self._status:
                    shown = self._working.preview
                    await turn.outside.preview(turn.event.address, shown)
        except Exception as error:
            log_failure(log, "Showing progress", error)

    def _status_after(self, ticks: int) -> str:
        run = self._working.run
        if run.is_on_copy or run.is_scheduled:
            return ""
        if run.progress is None or ticks < _TICKS_TO_PROGRESS:
            return (
                tr("Working…") if ticks >= _TICKS_TO_LONG_TURN and not self._working.preview else ""
            )
        if run.progress.step == END:
            return tr("Checking the result, attempt {number}…", number=run.progress.attempts)
        # A step's id, and not its task, which is the owner's to show or not.
        return tr(
            "Step {number}: {name}…",
            number=len(run.progress.visited),
            name=run.progress.step.replace("_", " "),
        )

    def _post(self, db: Connection, status: str) -> None:
        turn = replace(self._turn, db=db)
        options = {"is_urgent": True, "lifetime_s": loop.DEADLINE_S, "event": turn.event.digest}
        turn.send(
            card(status, buttons=[turn.button(tr("Stop"), stop_turn, **options)], slot=self._slot)
        )


def stop_running(turn: Turn, event: str | None = None) -> bool:
    """The stopped turn itself says so, with whatever it had already done."""
    digest, working = turn.services.running.get(turn.event.place, ("", None))
    if working is None or event not in (None, digest):
        return False
    after_commit(turn.db, working.stop)
    return True


@action
def stop_turn(turn: Turn, event: str) -> None:
    if not stop_running(turn, event):
        turn.say(tr("That has already ended."))
