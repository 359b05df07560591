"""The queue of events and jobs.

Each is stored before it is acknowledged, and stays until its effects are committed.
"""

import asyncio
import contextlib
import hashlib
import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Protocol

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, func, select, update

from core import metrics
from core.delivery import sent_messages
from core.delivery.admission import Admission, AdmissionDecision
from core.delivery.channel import Channel
from core.delivery.lanes import GIVEN_UP, Claimed, Lanes
from core.delivery.worker import Worker
from core.messages.events import Event, Job
from core.storage.database import Database, after_commit, insert_new, older_than
from core.storage.tables import inbox

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 4
# The limit on attempts that are not counted because of an outage. More than this suggests that the
# event itself causes the outages.
MOST_EXCUSED = 8
_MOST_APOLOGIES = 6
_CHANNEL_WAIT_S = 3600  # How long a job waits for its channel to be served again.
GATHER_S = 0.7  # How long to wait for more parts. Nothing marks an album's last part.
_MOST_MERGED = 20
_LONGEST_MERGED = 20_000

# Marks an item as done, with its outcome. It is called in the operation that commits its effects.
Finish = Callable[[Connection, str], None]

_EVENT = TypeAdapter(Event)
_JOB = TypeAdapter(Job)
_PUT = insert_new(inbox)
# A finished row keeps only enough to show that its event was seen.
_EMPTIED = {"lane": None, "account": None, "payload": None, "worker": None}
_QUEUED = (
    select(*inbox.c["id", "event_id", "attempts", "payload"])
    .where(inbox.c.lane == bindparam("in_lane"))
    .order_by(inbox.c.id)
    .limit(_MOST_MERGED)
)
_announced = inbox.alias()
_LANE_OF = select(_announced.c.lane).where(
    _announced.c.event_id == bindparam("digest"), _announced.c.lane != GIVEN_UP
)
_STOPPED = select(inbox.c.event_id).where(
    inbox.c.lane > "", inbox.c.is_stopped, inbox.c.worker == bindparam("me")
)
_behind = inbox.alias()
# Finds the running turns whose sender sent more parts right after the first message.
_FOLLOWED = select(inbox.c.event_id).where(
    inbox.c.event_id.in_(bindparam("digests", expanding=True)),
    inbox.c.attempts == 1,
    _behind.c.lane == inbox.c.lane,
    _behind.c.id > inbox.c.id,
    _behind.c.account == inbox.c.account,
    _behind.c.due_at > 0,
    _behind.c.created_at < inbox.c.created_at + GATHER_S,
)


class InboxHandler(Protocol):
    async def handle(self, item: Event | Job, finish: Finish) -> None: ...

    def give_up(self, db: Connection, item: Event | Job) -> None:
        """Tells the person who is waiting that the item has failed permanently."""

    def refuse_too_fast(self, db: Connection, event: Event) -> None:
        """Tells the sender that they are writing too fast, and that the event was not read."""


class Inbox:
    handler: InboxHandler
    announce: Callable[[str], None] | None = None  # Asks any worker to start an event's lane.

    def __init__(
        self,
        database: Database,
        worker: Worker,
        channels: Mapping[str, Channel],
        admission: Admission,
    ) -> None:
        self._admission = admission
        self._channels = channels
        self._database = database
        self._worker = worker
        self.lanes = Lanes(inbox, database, worker, self._work)
        queued = ("channel", "lane", "payload")
        self._add = self.lanes.add_statement(*queued, "event_id", "account", "due_at")
        self._add_job = self.lanes.add_statement(*queued, "kept_until")
        self._claim_announced = self.lanes.advance_statement(_LANE_OF.scalar_subquery())
        self._finish = self.lanes.leave_statement(update(inbox).values(_EMPTIED))
        self._set_aside = self.lanes.leave_statement(
            update(inbox).values(_EMPTIED | {"lane": GIVEN_UP})
        )
        # Callbacks, by the digest of a turn's event.
        self._on_more: dict[str, Callable[[], None]] = {}

    async def accept(self, events: Sequence[Event]) -> None:
        """Stores the events and returns when they are on disk. Duplicates are skipped."""
        if not events:
            return
        decision = await self._admission.decide(events)
        for event in await self._database.run(self._store, decision):
            if await self._admission.may_notify(event):
                await self._database.run(self.handler.refuse_too_fast, event)

    def _store(self, db: Connection, decision: AdmissionDecision) -> list[Event]:
        """Stores the decision's events. Returns the refused ones that were not seen before."""
        self.put(db, decision.admitted, decision.due_at)
        if not decision.refused:
            return []
        rows = [
            {"event_id": each.digest, "channel": each.address.channel, "outcome": "too fast"}
            for each in decision.refused
        ]
        new = set(db.scalars(_PUT.returning(inbox.c.event_id), rows))
        after_commit(db, lambda: metrics.EVENTS.labels("too fast").inc(len(new)))
        return [each for each in decision.refused if each.digest in new]

    def put(
        self, db: Connection, events: Sequence[Event], due_at: Mapping[str, float] | None = None
    ) -> None:
        """Queues events without applying rate limits. `due_at` delays some of them, by digest."""
        if not events:
            return
        rows = [
            {
                "event_id": event.digest,
                "channel": event.address.channel,
                "lane": event.lane,
                "account": event.sender.account,
                "payload": _to_payload(event),
                "due_at": due_at.get(event.digest, 0.0) if due_at else 0.0,
            }
            for event in events
        ]
        last_in = {event.lane: event for event in events}
        # Two batches that took their lanes' locks in different orders could deadlock.
        db.execute(self._add, sorted(rows, key=itemgetter("lane")))
        delayed_lanes = {row["lane"] for row in rows if row["due_at"]}
        for lane, event in last_in.items():
            channel = self._channels.get(event.address.channel)
            if event.message.expects_more:
                waiting = update(inbox).where(inbox.c.lane == lane, inbox.c.worker.is_(None))
                until = time.time() + GATHER_S
                db.execute(waiting.where(inbox.c.due_at < until).values(due_at=until))
                self.look_for_more(db)
            elif lane in delayed_lanes:
                continue  # The sweep starts it when it is due.
            elif self.announce and channel and channel.is_shared:
                after_commit(db, partial(self.announce, event.digest))
            else:
                self.lanes.advance(db, lane)

    def see_once(self, db: Connection, key: str) -> bool:
        """Returns True only the first time for a key, for as long as finished events are kept."""
        row = {"event_id": _hashed(key), "channel": "", "outcome": "seen"}
        return db.scalar(_PUT.returning(inbox.c.id), row) is not None

    def has_seen(self, db: Connection, key: str) -> bool:
        return db.scalar(select(inbox.c.id).where(inbox.c.event_id == _hashed(key))) is not None

    async def start_announced(self, digest: str) -> None:
        """Starts the lane of an announced event."""
        await self._database.run(self.lanes.start, self._claim_announced, digest=digest)

    @contextlib.contextmanager
    def watching_for_more(self, event: Event, callback: Callable[[], None]) -> Iterator[None]:
        """Calls `callback` if more parts of the event's message arrive right after it."""
        self._on_more[digest := event.digest] = callback
        try:
            yield
        finally:
            self._on_more.pop(digest, None)

    def look_for_more(self, db: Connection) -> None:
        """Calls the `watching_for_more` callback of each event that has received more parts."""

        def notify(digest: str) -> None:
            if callback := self._on_more.get(digest):
                callback()

        if digests := list(self._on_more):
            for digest in set(db.scalars(_FOLLOWED, {"digests": digests})):
                after_commit(db, partial(notify, digest))

    async def wait_for_all_parts(self, event: Event) -> None:
        due_at = select(func.max(inbox.c.due_at)).where(inbox.c.lane == event.lane)
        while (until := await self._database.run(lambda db: db.scalar(due_at)) or 0) > time.time():
            await asyncio.sleep(until - time.time())

    def merge_queued(self, db: Connection, event: Event, *, is_alone: bool = False) -> Event:
        """Merges the sender's following queued messages into this event, and returns the result.

        `is_alone` says that the caller has seen that there are none.
        """
        queued = () if is_alone else db.execute(_QUEUED, {"in_lane": event.lane}).all()
        parts = [event]
        ids = []
        # A retried turn gets no new messages: it may have acted already, or be what keeps failing.
        if queued and (queued[0].event_id, queued[0].attempts) == (event.digest, 1):
            for row in queued[1:]:
                following = _EVENT.validate_json(row.payload)
                # In a private chat, each message may start a new thread for its answer.
                is_here = (
                    following.address == event.address
                    or "" < following.message_id == following.address.thread
                )
                is_same = is_here and following.sender == event.sender
                size = sum(len(each.text) for each in [*parts, following])
                # Only one part of an album has the caption, which contains the mention.
                is_for_bot = following.addressed or (
                    following.message.expects_more and event.message.expects_more
                )
                if (
                    not (is_same and following.message.has_content and is_for_bot)
                    or size > _LONGEST_MERGED
                ):
                    break
                replies_to = following.message.replies_to
                if replies_to and sent_messages.topic_of(db, following.address, replies_to):
                    break  # A reply to a topic is routed by that topic.
                parts.append(following)
                ids.append(row.id)
        messages = [each.message for each in parts]
        merged = replace(
            event.message,
            text="\n\n".join(filter(None, (each.for_model for each in messages))),
            attachments=tuple(one for each in messages for one in each.attachments),
            unsupported=max(each.unsupported for each in messages),
            quoted="",
            forwarded_from="",
            is_edit=False,
        )
        merged_event = replace(event, address=parts[-1].address, body=merged)
        if ids:
            db.execute(
                update(inbox)
                .where(inbox.c.id == queued[0].id)
                .values(payload=_to_payload(merged_event))
            )
            db.execute(
                update(inbox).where(inbox.c.id.in_(ids)).values(outcome="merged", **_EMPTIED)
            )
        return merged_event

    def ask_to_stop(self, db: Connection, lane: str, digest: str | None) -> bool:
        """Marks the lane's running turn to be stopped by its worker.

        Returns whether there is one.
        """
        running = update(inbox).where(inbox.c.lane == lane, inbox.c.attempts > 0)
        if digest:
            running = running.where(inbox.c.event_id == digest)
        return db.execute(running.values(is_stopped=True)).rowcount > 0

    def asked_to_stop(self, db: Connection) -> Sequence[str]:
        """Returns the digests of this worker's events that are marked to be stopped."""
        return db.scalars(_STOPPED, {"me": self._worker.id}).all()

    def holds_press(self, db: Connection, token: str) -> bool:
        """Tells whether a press of the button with this token is still in the queue."""
        has_token = inbox.c.payload.contains(token, autoescape=True)
        return db.scalar(select(inbox.c.id).where(inbox.c.lane > "", has_token)) is not None

    def put_job(self, db: Connection, job: Job, lane: str) -> None:
        payload = _JOB.dump_json(job).decode()
        channel = self._channels[job.address.channel]
        row = {"channel": channel.name, "lane": lane, "payload": payload}
        keep_s = _CHANNEL_WAIT_S if channel.keeps_jobs_while_down else 0
        db.execute(self._add_job, {**row, "kept_until": time.time() + keep_s})
        self.lanes.advance(db, lane)

    def withdraw(self, db: Connection, accounts: Collection[str], but: Event) -> None:
        """Drops these accounts' events, except `but`, and cancels their running turns."""
        theirs = (inbox.c.lane > "") & inbox.c.account.in_(accounts)
        others = inbox.c.event_id != but.digest
        fenced = {"attempts": inbox.c.attempts + 1, "outcome": "withdrawn", **_EMPTIED}
        withdrawn = update(inbox).where(theirs, others).values(fenced).returning(inbox.c.id)
        row_ids = set(db.scalars(withdrawn))
        after_commit(db, lambda: self.lanes.cancel(row_ids))

    def adopt_abandoned_jobs(self, db: Connection) -> None:
        """Takes over the jobs whose channel is gone, to give them up.

        They would block their lanes.
        """
        abandoned = update(inbox).where(
            inbox.c.lane > "",
            inbox.c.kept_until < bindparam("now"),
            inbox.c.channel.not_in(self._worker.served_channels),
        )
        taken = abandoned.values(
            channel=bindparam("mine"), attempts=inbox.c.attempts + MOST_ATTEMPTS
        )
        db.execute(taken, {"now": time.time(), "mine": self._worker.channels[0]})

    def drop_before(self, db: Connection, moment: float) -> bool:
        """Deletes a batch of finished rows. Returns whether there may be more."""
        db.execute(delete(inbox).where(inbox.c.lane == GIVEN_UP, inbox.c.created_at < moment))
        old = older_than(inbox, moment, inbox.c.lane.is_(None))
        return db.execute(delete(inbox).where(old)).rowcount > 0

    async def _work(self, row: Claimed) -> None:
        def finish(db: Connection, outcome: str) -> None:
            self.lanes.leave(db, self._finish, row, outcome=outcome)
            after_commit(db, partial(_count, row, outcome))

        def set_aside(db: Connection) -> None:
            # Sending the apology can fail too, and that must not block the lane either.
            if tries <= MOST_ATTEMPTS + _MOST_APOLOGIES:
                self.handler.give_up(db, _from_payload(row))
            self.lanes.leave(db, self._set_aside, row, outcome="set aside", due_at=time.time())
            after_commit(db, partial(_count, row, "set aside"))

        tries = row.attempts - min(row.excused, MOST_EXCUSED)
        if tries > MOST_ATTEMPTS:
            await self._database.run(set_aside)
        else:
            await self.handler.handle(_from_payload(row), finish)


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _from_payload(row: Claimed) -> Event | Job:
    if not row.event_id:
        return _JOB.validate_json(row.payload)
    event = _EVENT.validate_json(row.payload)
    return replace(event, is_retry=True) if row.attempts > 1 else event


def _to_payload(event: Event) -> str:
    return _EVENT.dump_json(event, exclude_defaults=True).decode()


def _count(row: Claimed, outcome: str) -> None:
    seconds = time.time() - row.created_at
    metrics.EVENTS.labels(outcome).inc()
    metrics.EVENT_SECONDS.observe(seconds)
    facts = {"row": row.id, "channel": row.channel, "outcome": outcome, "seconds": seconds}
    log.info("Inbox row %d: %s", row.id, outcome, extra={"facts": facts})
