"""The core as one running thing. Adapters put events in, and are handed cards to send."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from sqlalchemy import Connection

from core.chat import actions
from core.chat.dispatcher import Dispatcher
from core.chat.roles import with_fresh_roles
from core.chat.turn import Later, Services, Turn
from core.delivery import feed
from core.delivery.channel import Channel
from core.delivery.inbox import Inbox
from core.delivery.outbox import Outbox
from core.delivery.timers import every
from core.delivery.worker import Worker
from core.evaluation.copy import remove_abandoned
from core.memory import agent_files
from core.messages import Event
from core.model.exchange import ModelFailure
from core.people import codes, credentials
from core.people.directory import Directory
from core.runs import records, schedules
from core.runs.outside import errands
from core.runs.run import Means

log = logging.getLogger(__name__)

T = TypeVar("T")

SWEEP_EVERY_S = 0.5
_RENEW_EVERY_S = 2
_TIDY_EVERY_S = 600
_EMBED_EVERY_S = 1
_EMBED_PAUSE_S = 60


class Service:
    def __init__(
        self,
        means: Means,
        channels: Sequence[Channel],
        directories: Mapping[str, Directory],
        *,
        limited: bool,
    ) -> None:
        by_name = {channel.name: channel for channel in channels}
        self.database = means.database
        self._meaning = means.meaning
        self._worker = Worker(by_name)
        self.inbox = Inbox(self.database, self._worker, by_name)
        self.outbox = Outbox(self.database, self._worker, by_name)
        services = Services(means, self.inbox, self.outbox, by_name, directories, limited)
        self.means, self.limited = means, limited
        self.inbox.handler = self.dispatcher = Dispatcher(services, self._worker.id)
        self._timers: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        run = self.database.run
        for operation in (self._renew, self._tidy, self.sweep):
            await run(operation)
        timers = [
            every(_RENEW_EVERY_S, "Renewing the lease", lambda: run(self._renew)),
            every(SWEEP_EVERY_S, "Looking for work", lambda: run(self.sweep)),
            every(_TIDY_EVERY_S, "Tidying", lambda: run(self._tidy)),
        ]
        if self._meaning:
            await run(self._meaning.start)
            timers.append(every(_EMBED_EVERY_S, "Embedding", self._embed))
        self._timers = [asyncio.create_task(timer) for timer in timers]

    async def stop(self, grace_s: float) -> None:
        await self.inbox.lanes.stop(grace_s)
        await self.outbox.lanes.stop(grace_s)
        for timer in self._timers:
            timer.cancel()
        await asyncio.gather(*self._timers, return_exceptions=True)
        await self.database.run(self._worker.retire)

    async def ask(self, event: Event, function: Callable[[Turn], T]) -> T:
        """Runs one store operation as the event's sender, with their roles up to date."""
        results: list[T] = []

        def handler(turn: Turn) -> Later | None:
            return with_fresh_roles(turn, lambda turn: results.append(function(turn)))

        if refusal := (await self.dispatcher.answer_directly(event, handler=handler)).refusal:
            raise refusal
        return results[0]

    async def settled(self) -> None:
        """Waits until every event, job and card of this process's channels is done."""

        def is_idle(db: Connection) -> bool:
            return self.inbox.lanes.is_empty(db) and self.outbox.lanes.is_empty(db)

        pause = 0.001
        while not await self.database.run(is_idle):
            await asyncio.sleep(pause := min(pause * 1.3, 0.1))

    def _renew(self, db: Connection) -> None:
        self._worker.renew(db)
        self.inbox.adopt_abandoned_jobs(db)
        remove_abandoned(db)

    def sweep(self, db: Connection) -> None:
        self.inbox.put(db, schedules.take_due(db, self._worker.channels))
        self.inbox.lanes.sweep(db)
        self.outbox.lanes.sweep(db)

    def _tidy(self, db: Connection) -> None:
        for keeper in (
            self.inbox,
            self.outbox,
            actions,
            codes,
            credentials,
            feed,
            agent_files,
            records,
            errands,
            schedules,
        ):
            keeper.tidy(db)

    async def _embed(self) -> None:
        try:
            if self._meaning:
                await self._meaning.catch_up()
        except ModelFailure as failure:
            log.warning("Embedding is paused for a minute (%s).", failure.trouble.name)
            await asyncio.sleep(_EMBED_PAUSE_S)
