"""Spaces sends out to a messenger's limits, with live replies ahead of scheduled ones."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from core.delivery.channel import Limit

_SWEEP_AT = 10_000
_MOST_NEAR = 12


class Allowances:
    """Those of this process alone."""

    def __init__(self) -> None:
        self._full_at: dict[str, float] = {}
        self._sweep_at = _SWEEP_AT

    async def reserve(self, limit: Limit, patience_s: float = math.inf) -> float | None:
        """How long to wait for the turn that this takes. None, and no turn, if that is too long."""
        now, interval = time.monotonic(), 1 / limit.per_second
        full_at = max(self._full_at.get(limit.key, now), now)
        wait = max(0, full_at - now - (limit.burst - 1) * interval)
        if wait > patience_s:
            return None
        self._full_at[limit.key] = full_at + interval
        if len(self._full_at) > self._sweep_at:
            self._full_at = {key: at for key, at in self._full_at.items() if at > now}
            self._sweep_at = _SWEEP_AT + len(self._full_at)
        return wait


class Pacer:
    def __init__(self, allowances: Allowances | None) -> None:
        """With no allowances, nothing is limited."""
        self._allowances = allowances
        self._scheduled: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._near = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(_MOST_NEAR))

    async def wait(
        self,
        limits: Sequence[Limit],
        *,
        is_scheduled: bool,
        when_near: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """A scheduled send does `when_near` shortly before its turn.

        Done after it, work of uneven length would bunch the sends up again.
        """
        for limit in limits:
            if is_scheduled and limit is limits[-1]:
                # They queue here, outside the allowance, so a live reply waits behind one at most.
                async with self._near[limit.key]:
                    if when_near:
                        await when_near()
                    async with self._scheduled[limit.key]:
                        await self._wait(limit)
            else:
                await self._wait(limit)

    async def allows(self, *limits: Limit) -> bool:
        for limit in limits:
            if self._allowances and await self._allowances.reserve(limit, 0) is None:
                return False
        return True

    async def _wait(self, limit: Limit) -> None:
        if self._allowances and (seconds := await self._allowances.reserve(limit)):
            await asyncio.sleep(seconds)
