"""Counts the tokens of 100 conversations with each example, and how many a provider can cache.

python -m benchmarks.examples

The model's answers are scripted, and a token is four bytes of a request's JSON.
"""

import asyncio
import bisect
import json
import os.path
import tempfile
from collections import deque
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import orjson
from ruamel.yaml import YAML
from sqlalchemy import Connection

from bots.terminal.channel import Terminal
from core.builder import folder
from core.chat.service import Service
from core.memory import files
from core.messages.addresses import Address, Sender
from core.model import chat_completions
from core.model.dialect import Dialect
from core.model.metering import BYTES_PER_TOKEN
from core.model.types import ModelRequest, Reply, ToolCall, ToolResult, new_call_id
from core.people import organisation
from inglenook import wiring
from inglenook.settings import Settings

CONVERSATIONS = 100
_EXAMPLES = Path(__file__).parents[1] / "examples"
# OpenAI caches a repeated beginning of at least this many tokens, in steps.
_LEAST_CACHED, _CACHE_STEP = 1024, 128


class CountingModel:
    """Gives the scripted answers in order, and counts what it is sent."""

    def __init__(self) -> None:
        self.script: deque[Any] = deque()
        self.calls = self.tokens_in = self.tokens_cached = self.tokens_out = 0
        self._prompts: list[bytes] = []

    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        if isinstance(last := request.messages[-1], ToolResult) and last.text.startswith("Error"):
            raise RuntimeError(f"The script is out of date: {last.text}")
        body = chat_completions.body(request, Dialect())
        self._count(orjson.dumps([body.get("tools"), body["messages"]]))
        answer = self.script.popleft()
        self.tokens_out += len(orjson.dumps(answer)) // BYTES_PER_TOKEN
        if isinstance(answer, str):
            return Reply(answer)
        return Reply("", [ToolCall(new_call_id(), n, json.dumps(a)) for n, a in answer.items()])

    def _count(self, prompt: bytes) -> None:
        # In sorted order, the prompt with the longest common beginning is a neighbour.
        at = bisect.bisect(self._prompts, prompt)
        neighbours = self._prompts[max(0, at - 1) : at + 1]
        common = (os.path.commonprefix([prompt, each]) for each in neighbours)  # noqa: RUF071
        repeated = max(map(len, common), default=0) // BYTES_PER_TOKEN
        self._prompts.insert(at, prompt)
        self.calls += 1
        self.tokens_in += len(prompt) // BYTES_PER_TOKEN
        if repeated >= _LEAST_CACHED:
            self.tokens_cached += repeated - repeated % _CACHE_STEP


async def _publish(service: Service, example: Path) -> str:
    manifest = folder.parse(folder.manifest_in(example)).model_copy(update={"access": "public"})
    paths = sorted((example / "files").glob("*"))
    given = [await files.read(service.runtime.reader, p.name, p.read_bytes()) for p in paths]

    def store(db: Connection) -> None:
        folder.import_agent(db, organisation.operator(db), manifest, given)

    await service.database.run(store)
    return manifest.slug


def _turns_of(name: str, number: int, scratch: Path) -> list[Any]:
    """Returns one visitor's conversation. Their contract and their day of booking differ."""
    contract = scratch / "contract.txt"
    clauses = (f"{n}. Party {number} shall deliver item {n} in {n % 9} days." for n in range(400))
    contract.write_text("\n".join(clauses))
    today = date.today()  # noqa: DTZ011
    thursday = today + timedelta(days=10 - today.weekday() + 7 * (number % 11))
    text = Path(__file__).with_suffix(".yaml").read_text()
    for key, value in {"$contract": contract, "$day": thursday, "$number": number}.items():
        text = text.replace(key, str(value))
    return list(YAML(typ="safe").load(text)[name])


async def measure(example: Path, scratch: Path) -> CountingModel:
    model, terminal = CountingModel(), Terminal("benchmark", lambda *_: None, scratch)
    settings = Settings(data_dir=scratch, inglenook_limits="off")
    async with wiring.open_service(settings, model, [terminal]) as service:
        start = {"says": f"/start {await _publish(service, example)}"}
        for number in range(CONVERSATIONS):
            name = f"Visitor {number}"
            visitor = Sender("benchmark", name, Address(terminal.name, name), name)
            for turn in [start, *_turns_of(example.name, number, scratch)]:
                model.script += turn.get("model", ())
                event = terminal.event(turn["says"], visitor)
                await service.inbox.accept([event])
                await service.settled()
                if model.script:
                    raise RuntimeError(f"The script is out of date after: {turn['says']}")
    return model


def main() -> None:
    print(f"{'Example':20}{'Calls':>8}{'Tokens in':>12}{'Cacheable':>11}{'Tokens out':>12}")
    for example in sorted(_EXAMPLES.iterdir()):
        with tempfile.TemporaryDirectory() as scratch:
            used = asyncio.run(measure(example, Path(scratch)))
        share = used.tokens_cached / used.tokens_in
        print(
            f"{example.name:20}{used.calls:8}{used.tokens_in:12,}{share:11.0%}{used.tokens_out:12,}"
        )


if __name__ == "__main__":
    main()
