"""Shares notifications of new work, and rate limits, between processes through Redis.

The database is the source of truth, so a Redis outage only causes delay: the sweep finds the work,
and each process applies the rate limits by itself.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

from redis.asyncio import Redis, RedisError
from taskiq import AckableMessage
from taskiq.exceptions import SendTaskError
from taskiq.receiver import Receiver
from taskiq_redis import RedisStreamBroker

from core.delivery.channel import Limit
from core.delivery.pacing import Allowances
from core.errors import StorageDown
from core.tasks import cancel_and_wait

log = logging.getLogger(__name__)

_TIMEOUT_S = 2
_PAUSE_S = 1
# The same calculation as in `Allowances`, in milliseconds. A bucket is full when its key expires,
# so all processes go by Redis's clock.
_RESERVE = """
local interval, until_full = tonumber(ARGV[1]), math.max(0, redis.call('PTTL', KEYS[1]))
local wait = math.max(0, until_full - (ARGV[2] - 1) * interval)
if wait > tonumber(ARGV[3]) then return false end
redis.call('SET', KEYS[1], '', 'PX', until_full + interval)
return wait
"""


class _Broker(RedisStreamBroker):
    """Delivers each job at most once. The sweep finds the work of a job that was lost.

    Taskiq's own listener would spend eight more commands on each job to deliver it again.
    """

    async def listen(self) -> AsyncGenerator[AckableMessage, None]:
        async def ack() -> None:
            """Does nothing, because Redis keeps no list of these jobs."""

        async with Redis(connection_pool=self.connection_pool) as redis:
            while True:
                streams: Any = await redis.xreadgroup(
                    self.consumer_group_name,
                    self.consumer_name,
                    {self.queue_name: ">"},
                    count=self.count,
                    block=self.block,
                    noack=True,
                )
                for _, jobs in streams or ():
                    for _, job in jobs:
                        yield AckableMessage(data=job[b"data"], ack=ack)


class Cluster(Allowances):
    """Rate limits and work notifications in Redis, with a local fallback while Redis is down."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._broker = _Broker(
            url,
            queue_name="inglenook:work",
            max_connection_pool_size=16,
            xread_block=1000,
            xread_count=10,
            maxlen=10_000,
            # On Python 3.11, a timeout can swallow a cancellation and block shutdown.
            socket_timeout=None,
            socket_connect_timeout=_TIMEOUT_S,
        )
        self._redis = Redis(connection_pool=self._broker.connection_pool)
        self._reserve = self._redis.register_script(_RESERVE)
        self._down_until = 0.0
        self._announcing: set[asyncio.Task[None]] = set()

    async def reserve(self, limit: Limit, patience_s: float = math.inf) -> float | None:
        if time.monotonic() > self._down_until:
            try:
                async with asyncio.timeout(_TIMEOUT_S):
                    return await self._reserve_in_redis(limit, patience_s)
            except (RedisError, OSError):
                self._mark_down()
        return await super().reserve(limit, patience_s)

    async def _reserve_in_redis(self, limit: Limit, patience_s: float) -> float | None:
        key, interval_ms = f"inglenook:limit:{limit.key}", math.ceil(1000 / limit.per_second)
        # A bucket that allows bursts is usually full, and then one plain command is enough.
        if limit.burst > 1 and await self._redis.set(key, "", px=interval_ms, nx=True):
            return 0
        wait_ms = await self._reserve(
            [key], [interval_ms, limit.burst, min(patience_s, 1e9) * 1000]
        )
        return None if wait_ms is None else wait_ms / 1000

    def announce(self, digest: str) -> None:
        """Notifies the workers that an event is waiting. The notification identifies no person."""
        self._announcing.add(task := asyncio.create_task(self._announce(digest)))
        task.add_done_callback(self._announcing.discard)

    async def _announce(self, digest: str) -> None:
        if time.monotonic() > self._down_until:
            try:
                async with asyncio.timeout(_TIMEOUT_S):
                    await self._job.kiq(digest)
                return
            except (SendTaskError, TimeoutError):
                self._mark_down()
        await self._job(digest)

    def _mark_down(self) -> None:
        if time.monotonic() > self._down_until + 60:
            log.warning("Redis cannot be reached, so this process goes on by itself.")
        self._down_until = time.monotonic() + _PAUSE_S

    def serve(self, work: Callable[[str], Awaitable[None]]) -> Awaitable[None]:
        """Returns the listener to await.

        It calls `work` with the digest of each announced event.
        """

        async def start_announced(digest: str) -> None:
            with contextlib.suppress(StorageDown):
                await work(digest)

        self._job = self._broker.register_task(start_announced, "take up")
        return self._listen()

    async def _listen(self) -> None:
        # If a listener fails while it is cancelled, Taskiq raises the error and not the
        # cancellation.
        while (task := asyncio.current_task()) and not task.cancelling():
            try:
                # If Redis restarted without its data, the consumer group must be created again.
                await self._broker.startup()
                receiver = Receiver(self._broker, run_startup=False, max_async_tasks=10)
                await receiver.listen(asyncio.Event())
            except* (RedisError, OSError):
                self._mark_down()
            await asyncio.sleep(_PAUSE_S)

    async def is_up(self) -> bool:
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                return bool(await self._redis.ping())
        except (RedisError, OSError):
            return False

    async def aclose(self) -> None:
        await cancel_and_wait(*self._announcing)
        await self._broker.shutdown()
