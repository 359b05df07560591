"""What stored schedules cost an idle service.

python -m benchmarks.schedules
"""

import asyncio
import json
import tempfile
import time
from pathlib import Path

from sqlalchemy import Connection, insert, select

from benchmarks.scratch import new_space
from bots import wiring
from bots.settings import Settings
from bots.terminal.channel import Terminal
from bots.terminal.replay import Replay
from core.agents.definition.schedule import Timing
from core.people.person import identify
from core.runs import schedules
from core.runs.schedules import Plan
from core.storage import tables

STORED = 100_000
WATCHED_S = 20


def fill(db: Connection, terminal: Terminal) -> None:
    operator = identify(db, terminal.operator)
    plan = Plan("say", "Take the pill.", Timing.model_validate({"at": "2999-01-01 08:00"}))
    schedules.add(db, new_space(db), operator, operator.account_of(terminal.operator), plan)
    row = dict(db.execute(select(tables.schedules)).one()._mapping)
    more = [
        {**row, "id": number, "next_at": row["next_at"] + number} for number in range(2, STORED + 1)
    ]
    db.execute(insert(tables.schedules), more)


async def main(folder: Path) -> None:
    terminal = Terminal("benchmark", print, folder)
    async with wiring.open_service(Settings(data_dir=folder), Replay(), [terminal]) as service:
        await service.database.run(fill, terminal)
        started = time.process_time()
        await asyncio.sleep(WATCHED_S)
        share = (time.process_time() - started) / WATCHED_S
    print(json.dumps({"schedules": STORED, "idle_percent_of_a_core": round(100 * share, 2)}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
