"""Times each feature through each interface, at the usual data size and at ten times that.

python -m benchmarks.features [--postgresql] [WORD ...]    WORDs choose features or interfaces.

"Done" is the time until the person sees the result. "CPU" is the CPU time of the service's process
or of the command. "Held" is the slowest turn of another person who keeps talking meanwhile.
"""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.features import clients, filling, salon
from benchmarks.features.cases import BYSTANDER_SAYS, Case, Cases, Script
from benchmarks.features.filling import Credentials
from benchmarks.stage import Stage, staged, storage_settings
from inglenook.database import open_database

SCALES = (1, 10)
Figures = dict[tuple[str, str], tuple[float, float, float]]


async def timed(stage: Stage, case: Case, bystander: clients.Api) -> tuple[float, float, float]:
    def cpu_s() -> float:
        return sum(os.times()[2:4]) if case.interface == "shell" else stage.cpu_s()

    if case.is_repeatable:
        await case.play()
    started, cpu_before = time.perf_counter(), cpu_s()
    await case.play()
    done, cpu, held = time.perf_counter() - started, cpu_s() - cpu_before, 0.0
    playing = asyncio.ensure_future(case.play())
    while not playing.done():
        started = time.perf_counter()
        await bystander.says(BYSTANDER_SAYS, "OK.")
        held = max(held, time.perf_counter() - started)
        await asyncio.sleep(0.005)
    await playing
    stage.model.seen.clear()
    return done, cpu, held


async def _all_cases(stage: Stage, scale: int, own: Credentials) -> AsyncIterator[Case]:
    script = Script(stage)
    async with clients.session(stage, headers={"Authorization": f"Bearer {own.key}"}) as api:
        async with clients.web_chat(stage, own.session, "salon") as web_chat:
            async for case in salon.cases(stage, script, web_chat, clients.Api(api, "salon")):
                yield case
        async with clients.web_chat(stage, own.session, "library") as web_chat:
            async for case in Cases(stage, script, scale, web_chat, clients.Api(api)).all():
                yield case


async def measure(folder: Path, scale: int, wanted: set[str], settings: dict[str, str]) -> Figures:
    async with staged(folder, settings) as stage:
        async with open_database(stage.settings) as database:
            own = await database.run(filling.fill, scale)
            await database.run(salon.fill, scale, await salon.price_list(scale))
        key = {"Authorization": f"Bearer {own.bystander_key}"}
        async with stage.served(), clients.session(stage, headers=key) as other:
            bystander, figures = clients.Api(other, "desk0"), {}
            await bystander.says(BYSTANDER_SAYS, "OK.")
            async for case in _all_cases(stage, scale, own):
                if not wanted or wanted & {case.feature, case.interface}:
                    figures[case.feature, case.interface] = await timed(stage, case, bystander)
    return figures


def main() -> None:
    measured, wanted = [], set(sys.argv[1:]) - {"--postgresql"}
    for scale in SCALES:
        with (
            tempfile.TemporaryDirectory() as folder,
            storage_settings(on_postgresql="--postgresql" in sys.argv) as settings,
        ):
            measured.append(asyncio.run(measure(Path(folder), scale, wanted, settings)))
    usual = filling.USUAL | salon.USUAL
    print("The usual size:", ", ".join(f"{n:,} {name}" for name, n in usual.items()))
    print("An upload has 30 pages, and a document 5. Milliseconds, as usual / at ten times that.\n")
    print(f"{'':26}{'Done':>15}{'CPU':>15}{'Held':>15}")
    features = [feature for feature, _ in measured[0]]
    for key in sorted(measured[0], key=lambda key: features.index(key[0])):
        pairs = zip(*(each[key] for each in measured), strict=True)
        cells = (" / ".join(f"{1000 * seconds:.0f}" for seconds in pair) for pair in pairs)
        print(f"{key[0]:18}{key[1]:8}" + "".join(f"{cell:>15}" for cell in cells))


main()
