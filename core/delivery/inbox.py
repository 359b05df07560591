"""Events and jobs, stored before they are acknowledged and kept until their effects commit."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, update

from core.delivery.channel import Channel
from core.delivery.lanes import Claimed, Lanes
from core.delivery.worker import SERVED_CHANNELS, Worker
from core.messages import Event, Job
from core.storage.database import Database, after_commit, insert_new
from core.storage.tables import inbox

MOST_ATTEMPTS = 4
_AWAY_S = 3600
KEEP_S = 3 * 86_400  # Longer than any messenger goes on redelivering.

# Called inside the operation that commits an item's effects, with how the item ended.
Finish = Callable[[Connection, str], None]

_EVENT = TypeAdapter(Event)
_JOB = TypeAdapter(Job)
_PUT = insert_new(inbox)
# What is left of a finished row tells only that its event was seen.
_EMPTIED = {"lane": None, "account": None, "payload": None, "worker": None}


class Handler(Protocol):
    async def handle(self, item: Event | Job, finish: Finish) -> None: ...

    def give_up(self, db: Connection, item: Event | Job) -> None:
        """Tells whoever is waiting that the item has failed for good."""


class Inbox:
    handler: Handler

    def __init__(self, database: Database, worker: Worker, channels: Mapping[str, Channel]) -> None:
        self._channels = channels
        self._database = database
        self._worker = worker
        self.lanes = Lanes(inbox, database, worker, self._work)
        self._finish = update(inbox).where(self.lanes.still_ours).values(_EMPTIED)

    async def accept(self, events: Sequence[Event]) -> None:
        """Returns once the events are on disk. One that was seen before is skipped."""
        if events:
            await self._database.run(self.put, events)

    def put(self, db: Connection, events: Sequence[Event]) -> None:
        if not events:
            return
        rows = [
            {
                "event_id": event.digest,
                "channel": event.address.channel,
                "lane": event.lane,
                "account": event.sender.account,
                "payload": _EVENT.dump_json(event).decode(),
            }
            for event in events
        ]
        db.execute(_PUT, rows)
        for lane in dict.fromkeys(event.lane for event in events):
            self.lanes.advance(db, lane)

    def put_job(self, db: Connection, job: Job, lane: str) -> None:
        payload = _JOB.dump_json(job).decode()
        channel = self._channels[job.address.channel]
        row = {"channel": channel.name, "lane": lane, "payload": payload}
        db.execute(_PUT, {**row, "kept_until": time.time() + _AWAY_S * channel.comes_back})
        self.lanes.advance(db, lane)

    def withdraw(self, db: Connection, accounts: Collection[str], but: Event) -> None:
        """Drops what these accounts sent, and stops the turns that are answering it."""
        theirs = inbox.c.account.in_(accounts)
        others = inbox.c.event_id != but.digest
        fenced = {"attempts": inbox.c.attempts + 1, "outcome": "withdrawn", **_EMPTIED}
        withdrawn = update(inbox).where(theirs, others).values(fenced).returning(inbox.c.id)
        row_ids = set(db.scalars(withdrawn))
        after_commit(db, lambda: self.lanes.cancel(row_ids))

    def adopt_abandoned_jobs(self, db: Connection) -> None:
        """A job whose channel is gone would block its lane, so it is taken and given up."""
        abandoned = update(inbox).where(
            inbox.c.lane > "",
            inbox.c.kept_until < bindparam("now"),
            inbox.c.channel.not_in(SERVED_CHANNELS),
        )
        taken = abandoned.values(channel=bindparam("mine"), attempts=MOST_ATTEMPTS)
        db.execute(taken, {"now": time.time(), "mine": self._worker.channels[0]})

    def tidy(self, db: Connection) -> None:
        old = inbox.c.created_at < time.time() - KEEP_S
        db.execute(delete(inbox).where(inbox.c.lane.is_(None), old))

    async def _work(self, row: Claimed) -> None:
        item = (_EVENT if row.event_id else _JOB).validate_json(row.payload)

        def finish(db: Connection, outcome: str) -> None:
            self.lanes.change(db, self._finish, row, outcome=outcome)
            self.lanes.advance(db, row.lane)

        def set_aside(db: Connection) -> None:
            self.handler.give_up(db, item)
            finish(db, "set aside")

        if row.attempts > MOST_ATTEMPTS:
            await self._database.run(set_aside)
        else:
            await self.handler.handle(item, finish)
