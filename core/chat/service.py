"""The running core. Adapters put events into it, and get cards from it to send."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection, Table

from core import schedules
from core.agents import usage
from core.agents.allowance import Payer
from core.agents.budget import Limits
from core.agents.ledger import Ledger, charge_to
from core.agents.own_bots import OwnBot
from core.builder.exploring import Explorer
from core.chat import cleanup, doctor_button
from core.chat.account import erase
from core.chat.base import forms
from core.chat.base.effects import LiveEffects, OutsideTurn
from core.chat.base.roles import with_fresh_roles
from core.chat.base.services import ChatServices
from core.chat.base.turn import Deferred, Turn
from core.chat.chat_changes import ChatChanges
from core.chat.cleanup import Retention
from core.chat.commands import COMMANDS
from core.chat.dispatcher import Dispatcher
from core.chat.manage import own_bot, sources, weekly
from core.chat.manage.announcements import feeding
from core.chat.staff import decisions
from core.chat.talk.events import intake
from core.delivery.admission import Admission
from core.delivery.channel import Channel
from core.delivery.connections import ConnectionKind, ConnectionStatus, count_down_connections
from core.delivery.inbox import Inbox
from core.delivery.outbox import Outbox
from core.delivery.pacing import Allowances, Pacer
from core.delivery.priority import SenderPriority
from core.delivery.timers import every
from core.delivery.upload_loader import UploadLoader
from core.delivery.worker import RENEW_EVERY_S, Worker
from core.errors import StorageDown
from core.evaluation.temporary_copy import remove_abandoned
from core.forms import Field
from core.memory import export, reindex
from core.messages.addresses import WEB_CHANNEL
from core.messages.cards import Button
from core.messages.events import Event
from core.model.types import ModelFailure
from core.people.directory import Directory
from core.runs.fairness import Fairness
from core.runs.runtime import Runtime
from core.sources.fetcher import Fetcher
from core.storage import loose_files
from core.storage.database import after_commit
from core.tasks import cancel_and_wait

log = logging.getLogger(__name__)

T = TypeVar("T")

SWEEP_EVERY_S = 0.5
_CLEANUP_EVERY_S = 600
_CLEAR_EVERY_S = 2
_FETCH_EVERY_S = 30
_EMBED_EVERY_S = 1
_EMBED_PAUSE_S = 60


class Service:
    """Connects the inbox, the dispatcher and the outbox, and runs the background timers."""

    def __init__(
        self,
        runtime: Runtime,
        channels: Sequence[Channel],
        directories: Mapping[str, Directory],
        *,
        allowances: Allowances | None,
        budget: Limits,
        fairness: Fairness,
    ) -> None:
        """Creates the service. If `allowances` is None, no rate limits apply."""
        by_name = {channel.name: channel for channel in channels}
        self.database = runtime.database
        self._semantic = runtime.semantic
        self._stale_marks: Mapping[Table, int] | None = None
        self._worker = Worker(by_name)
        self.runtime = runtime
        self.limited = allowances is not None
        self.pacer = Pacer(allowances)
        priority = SenderPriority(self.database)
        upload_loader = UploadLoader(self.database, export.make)
        admission = Admission(self.pacer, priority, by_name)
        self.inbox = Inbox(self.database, self._worker, by_name, admission)
        self.outbox = Outbox(
            self.database,
            self._worker,
            by_name,
            self.pacer,
            chats := ChatChanges(),
            priority,
            upload_loader,
        )
        self._ledger = ledger = Ledger(self.database, self._worker.id, budget)
        self._services = chats.services = ChatServices(
            runtime,
            self.inbox,
            self.outbox,
            by_name,
            directories,
            self.limited,
            ledger,
            fairness,
            COMMANDS,
            Fetcher(self.database, runtime.reader, runtime.network),
            Explorer(runtime),
        )
        self.dispatcher = Dispatcher(self._services, self.pacer, self._worker.id)
        self.inbox.handler = self.dispatcher
        self._timers: list[asyncio.Task[None]] = []
        self._marked_day = ""

    async def start(self, retention: Retention | None) -> None:
        """Recovers unfinished work and starts the timers.

        If `retention` is None, this process leaves the deletion of old data to another process.
        """
        run = self.database.run
        await run(self._worker.renew)
        await run(self._ledger.pseudonyms.load_key)
        await run(self.recover)
        if retention:
            await self.cleanup(retention)
        await run(self.sweep)
        timers = [
            every(RENEW_EVERY_S, "Renewing the lease", self._renew),
            every(RENEW_EVERY_S, "Looking after claims", lambda: run(self.recover)),
            every(SWEEP_EVERY_S, "Looking for work", lambda: run(self.sweep)),
            every(_CLEAR_EVERY_S, "Deleting files", partial(loose_files.clear_away, self.database)),
        ]
        if retention:
            timers.append(every(_CLEANUP_EVERY_S, "Tidying", lambda: self.cleanup(retention)))
        if retention and self._stale_marks:
            catch_up = partial(reindex.catch_up, self.database, self.runtime.reader)
            timers.append(
                self.run_exclusively("reindexing", partial(every, 1, "Reindexing", catch_up))
            )
        # A command that runs beside the service could not tell managers about a failed fetch.
        if retention or any(channel.is_shared for channel in self._services.channels.values()):
            timers.append(every(_FETCH_EVERY_S, "Fetching sources", self.fetch_due_sources))
        if self._semantic:
            embed = partial(every, _EMBED_EVERY_S, "Embedding", self._embed)
            timers.append(self.run_exclusively(f"embedding {self._semantic.model_name}", embed))
        self._timers = [asyncio.create_task(timer) for timer in timers]

    @property
    def is_alive(self) -> bool:
        """Tells whether this process has recently been able to write to the database."""
        return self._worker.has_lived_since(time.time())

    async def _renew(self) -> None:
        await self.database.run_first(self._worker.renew)

    async def stop(self, grace_s: float) -> None:
        await self.inbox.lanes.stop(grace_s)
        await self.outbox.lanes.stop(grace_s)
        await cancel_and_wait(*self._timers)
        with contextlib.suppress(StorageDown):  # Without storage, the lease simply expires.
            await self.database.run_first(self._ledger.settle_left_over)
            await self.database.run_first(self._worker.retire)

    def pseudonym_of_network(self, address: str) -> str:
        return self._ledger.pseudonyms.of_network(address)

    async def run_as_sender(self, event: Event, function: Callable[[Turn], T]) -> T:
        """Runs one store operation as the event's sender, with their roles up to date."""
        results: list[T] = []

        def handler(turn: Turn) -> Deferred | None:
            return with_fresh_roles(turn, lambda turn: results.append(function(turn)))

        if refusal := (await self.dispatcher.answer_directly(event, handler=handler)).refusal:
            raise refusal
        return results[0]

    @contextlib.contextmanager
    def charging(self, payer: Payer) -> Iterator[None]:
        """Limits and books the model calls of a block that is not part of a turn."""
        with self._ledger.tracker():
            charge_to(payer)
            yield

    async def settled(self) -> None:
        """Waits until every event, job and card of this process's channels is done."""

        def is_idle(db: Connection) -> bool:
            return self.inbox.lanes.is_empty(db) and self.outbox.lanes.is_empty(db)

        pause = 0.001
        while not await self.database.run(is_idle):
            await asyncio.sleep(pause := min(pause * 1.3, 0.1))

    async def run_exclusively(
        self, name: str, work: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        """Runs work that only one process may do at a time."""
        await self._worker.run_exclusively(self.database, name, work)

    async def hold_connection(
        self,
        name: str,
        kind: ConnectionKind,
        receive: Callable[[ConnectionStatus], Awaitable[None]],
    ) -> None:
        """Receives from a messenger in one process at a time, and tracks whether that works."""

        async def tracked() -> None:
            status = ConnectionStatus(self.database, self._worker, name, kind)
            async with contextlib.aclosing(status):
                await receive(status)

        await self.run_exclusively(name, tracked)

    def connections_down(self, db: Connection) -> Counter[ConnectionKind]:
        """Counts the messenger connections that are down, by kind."""
        return count_down_connections(db, self._worker)

    def supersede(self, db: Connection) -> None:
        """Takes over the previous server's work at once, without waiting for its lease to end.

        Only a process that is known to be the only server may call this.
        """
        self._worker.supersede(db)
        self.sweep(db)

    async def report_rejected(self, bot: OwnBot) -> None:
        """Marks an own bot's token as rejected by the messenger, and alerts the managers."""
        await self.database.run(own_bot.on_token_rejected, self._services, bot)

    async def form_fields_of(self, press: Event) -> Sequence[Field]:
        """Returns the fields of the form that a button opens, if the presser may see them.

        The button is not used up.
        """
        return await self.database.run(forms.form_fields_of, press)

    async def verify_event(
        self, slug: str, name: str, headers: Mapping[str, str], body: bytes
    ) -> intake.Post | None:
        return await self.database.run(intake.verify, self._services, (slug, name), headers, body)

    async def accept_event(self, post: intake.Post) -> bool:
        """Returns when the event is on disk. Returns False if it is a repetition."""
        return await self.database.run(intake.accept, self._services, post)

    async def new_test_button(self, label: str) -> Button:
        return await self.database.run(doctor_button.new_button, label)

    async def was_pressed(self, test_button: Button) -> bool:
        return await self.database.run(doctor_button.was_pressed, self.inbox, test_button)

    async def cleanup(self, retention: Retention) -> None:
        await cleanup.cleanup(self.database, retention, self.inbox, self.outbox, self._worker)
        await weekly.send_due(self._services)
        effects = LiveEffects(self._services, self.pacer)
        # The erasure says goodbye through the web's channel, which only `serve` has.
        while WEB_CHANNEL in self._services.channels and await self.database.run(
            erase.erase_overdue_guest, self._services, effects
        ):
            pass

    async def fetch_due_sources(self) -> None:
        await sources.fetch_due(self._services)

    def recover(self, db: Connection) -> None:
        """Releases or takes over abandoned work, and checks which embedding model is in use."""
        self.inbox.lanes.release_strays(db)
        self.outbox.lanes.release_strays(db)
        self.inbox.adopt_abandoned_jobs(db)
        remove_abandoned(db, self._worker)
        self._ledger.settle_abandoned(db, self._worker.living)
        if self._semantic:
            self._semantic.check_model(db)
        if self._stale_marks != {} and (marks := reindex.marks(db)) != self._stale_marks:
            self._stale_marks = marks  # Some process has indexed more rows again.
            self.runtime.index_cache.clear()
            self.runtime.knowledge.clear()

    def sweep(self, db: Connection) -> None:
        """Starts the work that is due or waiting, and stops the turns that were asked to stop."""
        if (day := usage.today()) != self._marked_day:
            usage.mark_new_day(db)
            after_commit(db, lambda: setattr(self, "_marked_day", day))
        self._ledger.settle_left_over(db)
        self.inbox.put(db, schedules.take_due(db, self._worker.channels))
        timer = OutsideTurn(db, self._services, LiveEffects(self._services, self.pacer))
        decisions.handle_due(timer)
        feeding.feed(timer)
        self.inbox.lanes.sweep(db)
        self.outbox.lanes.sweep(db)
        self.inbox.look_for_more(db)  # Another process may have stored it.
        if self._services.running and (digests := self.inbox.asked_to_stop(db)):
            after_commit(db, lambda: self._stop_turns(digests))

    def _stop_turns(self, digests: Sequence[str]) -> None:
        for digest, stop in self._services.running.values():
            if digest in digests:
                stop()

    async def _embed(self) -> None:
        try:
            if self._semantic:
                with self._ledger.tracker():
                    await self._semantic.catch_up()
        except ModelFailure as failure:
            log.warning("Embedding is paused for a minute (%s).", failure.kind.name)
            await asyncio.sleep(_EMBED_PAUSE_S)
