"""Measures what many open chats cost while nobody writes, and when all reconnect at once."""

import asyncio
import re
import time
from collections.abc import Sequence
from pathlib import Path

import aiohttp

from benchmarks.stage import Stage
from benchmarks.web import turns
from benchmarks.web.browser import Browser, network_address
from benchmarks.web.filling import DESK, MESSAGES_OF_A_GUEST
from benchmarks.web.report import Report, median_and_95th
from bots.web.site.stream import HEARTBEAT_S
from core.tasks import cancel_and_wait

CHATS = 2000
_CORE_PERCENT, _MORE_MB = 5, 100
_ARRIVING_TOGETHER = 20
_IDLE_S = 2 * HEARTBEAT_S  # Any shorter part of a period could fall between the heartbeats.


class _OpenChat:
    def __init__(self, guest: Browser) -> None:
        self.heartbeats = 0
        self._shown = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._listen(guest))

    async def _listen(self, guest: Browser) -> None:
        async with guest.listening(DESK) as stream:
            assert len((await stream.next_event())["items"]) == MESSAGES_OF_A_GUEST
            self._shown.set_result(time.perf_counter())
            while True:
                self.heartbeats += not await stream.next_event()

    async def shown_at(self) -> float:
        """Returns when the chat had its messages. Raises if it was refused or has been closed."""
        await asyncio.wait([self._shown, self.task], return_when=asyncio.FIRST_COMPLETED)
        if self.task.done():
            self.task.result()
        return float(self._shown.result())


def _memory_mb(stage: Stage, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{stage.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024 / 10**6


async def _cut(chats: Sequence[_OpenChat]) -> None:
    await asyncio.gather(*(cancel_and_wait(each.task) for each in chats))


async def measure(
    stage: Stage, client: aiohttp.ClientSession, report: Report, sessions: Sequence[str]
) -> None:
    print(f"\n{len(sessions):,} open chats, with {MESSAGES_OF_A_GUEST} messages each")
    guests = [Browser(client, each, network_address(n)) for n, each in enumerate(sessions)]
    empty_mb, chats = _memory_mb(stage), list[_OpenChat]()
    try:
        for start in range(0, len(guests), _ARRIVING_TOGETHER):
            chats += map(_OpenChat, guests[start : start + _ARRIVING_TOGETHER])
            for each in chats[start:]:
                await each.shown_at()
        await _idle(stage, report, chats)
        report.figure("Idle: more memory", _memory_mb(stage) - empty_mb, "MB", _MORE_MB)
        await turns.first_words(stage, client, report, "The first word beside them")
        await _cut(chats)
        await _reconnect(stage, client, report, guests)
        report.figure("Reconnecting: more memory", _memory_mb(stage, "VmHWM") - empty_mb, "MB")
    finally:
        await _cut(chats)


async def _idle(stage: Stage, report: Report, chats: Sequence[_OpenChat]) -> None:
    await asyncio.sleep(1)
    started, cpu_before = time.perf_counter(), stage.cpu_s()
    await asyncio.sleep(_IDLE_S)
    share = (stage.cpu_s() - cpu_before) / (time.perf_counter() - started)
    assert all(each.heartbeats and not each.task.done() for each in chats), "a chat was dropped"
    report.figure(f"Idle: share of a core over {_IDLE_S} s", 100 * share, "%", _CORE_PERCENT)


async def _reconnect(
    stage: Stage, client: aiohttp.ClientSession, report: Report, guests: Sequence[Browser]
) -> None:
    """Opens every chat again with no pause, while another guest keeps talking."""
    bystander = await turns.new_guest(client)
    async with bystander.listening(DESK) as stream:
        await turns.whole_turn_s(stage, bystander, stream)
        started, cpu_before = time.perf_counter(), stage.cpu_s()
        chats, waits = [_OpenChat(each) for each in guests], [0.0]
        try:
            showing = asyncio.gather(*(each.shown_at() for each in chats))
            while not showing.done():
                waits.append(await turns.whole_turn_s(stage, bystander, stream))
                await asyncio.wait([showing], timeout=0.2)
            taken, cpu_s = [at - started for at in await showing], stage.cpu_s() - cpu_before
        finally:
            await _cut(chats)
    report.figure("Reconnecting: until half have their messages", median_and_95th(taken)[0], "s")
    report.figure("Reconnecting: until all have", max(taken), "s")
    report.figure("Reconnecting: CPU time", cpu_s, "s")
    report.figure("Reconnecting: another guest's slowest turn", max(waits), "s")
