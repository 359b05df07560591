"""Times the owner's pages, at three sizes of data."""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.bookings.filling import DAYS_AHEAD
from benchmarks.web.browser import Browser
from benchmarks.web.filling import FLOWS_OF_A_LENGTH, SALON, STEPS, TUTOR, Owner, flow_slug

_ROUNDS = 11
_PAUSE_S = 0.02  # With it, the reads stay within the owner's rate limit.

Figures = dict[str, tuple[float, float]]  # The milliseconds and the kilobytes of each page.


async def _timed(browser: Browser, paths: Sequence[str], expecting: str) -> tuple[float, float]:
    taken = []
    for path in paths:
        await asyncio.sleep(_PAUSE_S)
        started = time.perf_counter()
        text = await browser.gets(path)
        taken.append(1000 * (time.perf_counter() - started))
        assert expecting in text, f"{path} does not show {expecting}"
    return median(taken), len(text.encode()) / 1000


async def measure(browser: Browser, owner: Owner) -> Figures:
    full_week = datetime.now(UTC).date() + timedelta(days=DAYS_AHEAD - 7)
    pages = {
        "Overview": (f"{SALON}/overview", "100"),
        "Records, as a table": (f"{SALON}/records", "Person "),
        "Records, as a week": (f"{SALON}/records?as=week&day={full_week}", "Person "),
        "Files": (f"{SALON}/files", "manual 0.txt"),
        "Versions": (f"{SALON}/versions", 'id="version-'),
        "A chat's oldest 40 messages": (f"{SALON}/chat/history?before={owner.early_item}", "<li>"),
        "An agent's page": (f"{TUTOR}/page", "Remove"),
    }
    figures = {
        name: await _timed(browser, [f"/a/{path}"] * _ROUNDS, expecting)
        for name, (path, expecting) in pages.items()
    }
    for steps in STEPS:
        flows = [f"/a/{flow_slug(steps, each)}/canvas" for each in range(FLOWS_OF_A_LENGTH)]
        name, drawn = f"Canvas of {steps} steps", 'id="drawing"'
        figures[f"{name}, with a new layout"] = await _timed(browser, flows, drawn)
        figures[name] = await _timed(browser, flows[:1] * _ROUNDS, drawn)
    return figures


def show(measured: Sequence[Figures]) -> None:
    print(f"  {'Median':42}{'Small':>22}{'Usual':>22}{'Ten times':>22}")
    for name in measured[0]:
        cells = ("{:.1f} ms {:6,.0f} KB".format(*each[name]) for each in measured)
        print(f"  {name:42}" + "".join(f"{cell:>22}" for cell in cells))
