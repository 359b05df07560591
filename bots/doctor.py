"""`inglenook doctor`: tries everything that the settings name, and says what to mend."""

import contextlib
import shutil
import time
from collections.abc import AsyncIterator

from sqlalchemy import Connection, func, select

from bots import models, storage
from bots.settings import Settings
from core.agents import keyring
from core.agents.keyring import Keyring
from core.errors import Refusal
from core.model.exchange import ModelFailure, Request, Said
from core.runs.tools.memory import Remember

Findings = AsyncIterator[tuple[bool, str]]

_LEAST_FREE = 200 * 2**20
_MOST_SKEW_S = 2


async def doctor(settings: Settings) -> int:
    examinations = [_database, _model, _web]
    if settings.redis_url:
        examinations.append(_redis)
    if settings.telegram_bot_token:
        from bots.telegram.doctor import examine as telegram

        examinations.append(telegram)
    if settings.has_slack:
        from bots.slack.doctor import examine as slack

        examinations.append(slack)
    faults = 0
    for examine in examinations:
        async for is_well, finding in _refusing(examine(settings)):
            faults += not is_well
            print("ok  " if is_well else "MEND", finding, flush=True)
    print(f"To mend: {faults}." if faults else "All is well.")
    return 1 if faults else 0


async def _refusing(findings: Findings) -> Findings:
    try:
        async for finding in findings:
            yield finding
    except (Refusal, ModelFailure) as refusal:
        yield False, str(refusal)


def _skew(db: Connection) -> float:
    return abs(db.execute(select(func.clock_timestamp())).scalar_one().timestamp() - time.time())  # type: ignore[no-any-return]


async def _database(settings: Settings) -> Findings:
    async with storage.open_database(settings) as database:
        yield True, "The database opens, and has this release's tables."
        key = storage.master_key(settings)
        if key is None:
            yield False, keyring.NO_MASTER_KEY
        elif count := await database.run(keyring.count_unreadable, Keyring(key)):
            yield False, f"{count} stored keys were made with another INGLENOOK_SECRET_KEY."
        if settings.is_on_postgresql:
            if await database.run(_skew) > _MOST_SKEW_S:
                yield False, "This machine's clock differs from the database's. Turn on NTP."
            return
    path = settings.database_path
    if shutil.disk_usage(path).free < max(_LEAST_FREE, 2 * path.stat().st_size):
        yield False, f"The disk of {path} is nearly full. Keep twice the database's size free."


async def _redis(settings: Settings) -> Findings:
    from core.delivery.cluster import Cluster

    async with contextlib.aclosing(Cluster(settings.redis_url)) as cluster:
        is_up = await cluster.is_up()
    yield is_up, "Redis answers." if is_up else "Redis cannot be used; check REDIS_URL."


async def _model(settings: Settings) -> Findings:
    asked = [Said("user", "Remember that I keep bees.")]
    request = Request("Use the tool.", asked, [Remember.describe()])
    async with models.open_model(settings) as model:
        await models.verify(model)
        if (await model.complete(request)).calls:
            yield True, "The model answers, and calls tools."
        else:
            yield False, "The model answers but calls no tools. Choose one that supports them."


async def _web(settings: Settings) -> Findings:
    if not settings.has_messenger and not settings.wants_web:
        yield False, "No messenger is set: put TELEGRAM_BOT_TOKEN or Slack's tokens in .env."
