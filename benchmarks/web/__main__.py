"""Measures the web site against `serve` with its default settings. Linux only."""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TypeVar

import aiohttp
import uvloop
from sqlalchemy import Connection

from benchmarks.stage import Stage, staged
from benchmarks.web import crowd, filling, pages, sizes, turns
from benchmarks.web.browser import Browser, connections
from benchmarks.web.report import Report
from core.people import credentials, organisation
from inglenook.database import open_database
from inglenook.process import allow_many_connections

T = TypeVar("T")


@contextlib.asynccontextmanager
async def _served(
    fill: Callable[[Connection], T],
) -> AsyncIterator[tuple[Stage, aiohttp.ClientSession, T]]:
    with tempfile.TemporaryDirectory() as folder:
        async with staged(Path(folder), {"INGLENOOK_LIMITS": "on"}) as stage:
            async with open_database(stage.settings) as database:
                filled = await database.run(fill)
            async with stage.served(), connections(stage.site) as client:
                yield stage, client, filled


async def _sizes(report: Report) -> None:
    async with _served(lambda db: filling.for_guests(db, 0)) as (_, client, _):
        await sizes.measure(client, report)


async def _turns(report: Report) -> None:
    def fill(db: Connection) -> str:
        filling.for_guests(db, 0)
        return credentials.new_key(db, organisation.operator(db))

    async with _served(fill) as (stage, client, key):
        print("\nTurns")
        await turns.first_words(stage, client, report, "The first word")
        await turns.api_turns(client, report, key)


async def _crowd(report: Report) -> None:
    async with _served(lambda db: filling.for_guests(db, crowd.CHATS)) as (stage, client, sessions):
        await crowd.measure(stage, client, report, sessions)


async def _pages(report: Report) -> None:
    async def at(size: dict[str, int]) -> pages.Figures:
        async with _served(lambda db: filling.for_owner(db, size)) as (_, client, owner):
            return await pages.measure(Browser(client, owner.session), owner)

    print("\nThe owner's pages")
    for name, counts in filling.SIZES.items():
        print(f"  {name.capitalize():42}" + "".join(f"{each:22,}" for each in counts), flush=True)
    columns = zip(*filling.SIZES.values(), strict=True)
    pages.show([await at(dict(zip(filling.SIZES, each, strict=True))) for each in columns])


_PARTS = {"sizes": _sizes, "turns": _turns, "crowd": _crowd, "pages": _pages}


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks.web", description=__doc__)
    parser.add_argument("--only", choices=_PARTS, nargs="+", default=list(_PARTS))
    parts, report = parser.parse_args().only, Report()
    # Each open chat takes a file descriptor here too.
    allow_many_connections()
    for part in parts:
        uvloop.run(_PARTS[part](report))
        print(f"  The load average is {os.getloadavg()[0]:.1f}.", flush=True)
    print("\nMISSED: " + "; ".join(report.missed) if report.missed else "\nEvery target was met.")
    return int(bool(report.missed))


if __name__ == "__main__":
    sys.exit(main())
