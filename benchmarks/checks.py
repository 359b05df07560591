"""Times eight two-turn checks at 2 s per model call, and a visitor's added latency meanwhile.

python -m benchmarks.checks
"""

import asyncio
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from bots.terminal.channel import Terminal
from core.chat.service import Service
from core.messages.addresses import Address, Sender
from core.model.types import ModelRequest, Reply
from inglenook import wiring
from inglenook.settings import Settings
from tests.core.evaluation.measure import score_of
from tests.core.evaluation.planted import Pair

MODEL_S = 2
_CHECKS = [
    {"kind": "chat", "quote": "Help", "expected": "x", "messages": [f"{n}", "b"]} for n in range(8)
]
_PASSED = {"evidence": "OK", "happened": "x", "verdict": "passed"}
_ANSWERS = {
    "Checks": {"checks": _CHECKS},
    "Judgements": {"checks": [{"number": n + 1, "judgement": _PASSED} for n in range(8)]},
}


class SlowModel:
    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        await asyncio.sleep(MODEL_S)
        return Reply(json.dumps(_ANSWERS[request.answer.name]) if request.answer else "OK")


async def added_ms(service: Service, terminal: Terminal, heard: asyncio.Queue[Address]) -> float:
    """Returns the median time that a visitor's turn takes beyond the model's own time."""
    visitor, added = Sender("benchmark", "1", Address(terminal.name, "1")), []
    for _ in range(3):
        started = time.perf_counter()
        await service.inbox.accept([terminal.event("Hi", visitor)])
        while await heard.get() != visitor.private:
            pass
        added.append(1000 * (time.perf_counter() - started - MODEL_S))
    return round(median(added), 1)


async def main(folder: Path) -> None:
    heard: asyncio.Queue[Address] = asyncio.Queue()
    terminal = Terminal("benchmark", lambda address, _: heard.put_nowait(address), folder)
    agent = {"name": "Desk", "instructions": "Help."}
    pair = Pair("", "", ["Help."], agent, {})
    async with wiring.open_service(Settings(data_dir=folder), SlowModel(), [terminal]) as service:
        await score_of(service, terminal, pair, agent | {"access": "public"})
        alone = await added_ms(service, terminal, heard)
        started, visiting = (
            time.perf_counter(),
            asyncio.create_task(added_ms(service, terminal, heard)),
        )
        score = await score_of(service, terminal, pair, agent)
        figures = {"score": score, "card_after_s": round(time.perf_counter() - started, 1)}
        print(
            json.dumps(
                figures | {"visitor_added_ms": {"alone": alone, "meanwhile": await visiting}}
            )
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
