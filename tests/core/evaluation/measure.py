"""Scores agents with a planted defect, and their sound twins."""

import itertools
from collections.abc import Iterable

from sqlalchemy import Connection

from bots.terminal.channel import Terminal
from core.builder import folder
from core.chat.manage.evaluation.start import queue
from core.chat.service import Service
from core.evaluation import evaluations
from core.evaluation.score import WORKS
from core.memory import files
from core.people import organisation
from inglenook import llm, wiring
from inglenook.settings import Settings
from tests.core.evaluation.planted import Fields, Pair

_slugs = (f"agent-{number}" for number in itertools.count())


async def score_of(service: Service, terminal: Terminal, pair: Pair, fields: Fields) -> int | None:
    reader = service.runtime.reader
    given = [await files.read(reader, name, text.encode()) for name, text in pair.files.items()]

    def start(db: Connection) -> int:
        manifest = folder.Manifest(slug=next(_slugs), requests=tuple(pair.requests), **fields)
        operator = organisation.operator(db)
        agent = folder.import_agent(db, operator, manifest, given).agent
        evaluation = evaluations.on_request(db, agent, operator, limited=False)
        queue(db, service.inbox, evaluation, terminal.operator.private)
        return evaluation.id

    evaluation_id = await service.database.run(start)
    await service.settled()
    done = await service.database.run(evaluations.get, evaluation_id)
    return done.result.score if done else None


async def measure(settings: Settings, chosen: Iterable[Pair]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {
        "pairs": [],
        "false_passes": [],
        "false_failures": [],
        "did_not_run": [],
    }
    terminal = Terminal("benchmark", lambda *_: None, settings.data_dir)
    async with (
        llm.open_model(settings) as model,
        wiring.open_service(settings, model, [terminal]) as service,
    ):
        for pair in chosen:
            name = f"{pair.defect}, at {pair.trade}"
            sound = await score_of(service, terminal, pair, pair.sound)
            planted = await score_of(service, terminal, pair, pair.sound | pair.planted)
            found["pairs"].append(f"{name}: {planted}, and its twin {sound}")
            found["false_passes"] += [name] * (planted is not None and planted >= WORKS)
            found["false_failures"] += [name] * (sound is not None and sound < WORKS)
            found["did_not_run"] += [name] * (None in (sound, planted))
    return found
