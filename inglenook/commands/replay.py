"""A fake model for the demo, which replays the answers in `replay.yaml`."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from string import Template
from zoneinfo import ZoneInfo

import orjson
from ruamel.yaml import YAML

from core.model.types import (
    FailureKind,
    Message,
    ModelFailure,
    ModelRequest,
    Reply,
    ToolCall,
    ToolResult,
)


class Replay:
    def __init__(self) -> None:
        self._stored = YAML(typ="safe").load(Path(__file__).with_suffix(".yaml").read_bytes())

    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        texts = [each.text for each in request.messages if isinstance(each, Message)]
        prompt = "\n".join([request.instructions, *texts])
        for stored in self._stored.get(request.answer.name if request.answer else "Agent", ()):
            # An answer that depends on a saved one is given only if the request contains that.
            found = re.search(stored.get("given", ""), prompt)
            if found and stored["to"] in texts[-1].rpartition("</context>")[2]:
                value = found.groupdict().get("value", "")
                return _reply(stored, value, isinstance(request.messages[-1], ToolResult))
        raise ModelFailure(FailureKind.NONSENSE)


def _days() -> dict[str, object]:
    tomorrow = datetime.now(ZoneInfo("Europe/Rome")).date() + timedelta(days=1)
    sunday = tomorrow + timedelta(days=6 - tomorrow.weekday())
    return {
        "tomorrow": tomorrow,
        "sunday": sunday,
        "day": f"{tomorrow:%A} {tomorrow.day} {tomorrow:%B}",
    }


def _reply(stored: dict[str, object], value: str, has_called: bool) -> Reply:
    def text(part: object) -> str:
        written = part if isinstance(part, str) else orjson.dumps(part).decode()
        return Template(written).safe_substitute(_days(), value=value)

    if "calls" in stored and not has_called:
        return Reply("", [ToolCall("call", str(stored["calls"]), text(stored["with"]))])
    return Reply(text(stored["answer"]))
