"""Draws checks from what the managers asked for."""

import orjson
from pydantic import BaseModel, Field

from core.agents import requests
from core.agents.requests import Line
from core.errors import Refusal
from core.evaluation.quotes import find
from core.evaluation.results import Kind
from core.model.exchange import Model, Said, Usage
from core.model.structured import ask

MOST_CHECKS = 8
MOST_MESSAGES = 4
PLACEHOLDER = "{value}"

_INSTRUCTIONS = f"""\
You write checks for a chat agent from its owner's requests. Write three to {MOST_CHECKS} where \
the requests allow, each on a different thing that was asked for, and none on what was not. The \
builder's lines are only context. A later request overrides an earlier one. If no concrete task \
is named, write none. Write in the owner's language. Each check is played by a new visitor, who \
cannot attach files.

Kinds:
- chat: the agent does its task. Give every detail it needs, in up to {MOST_MESSAGES} messages.
- remembers: only if it should remember. Exactly two messages: the first tells it a fact whose \
value is {PLACEHOLDER} (a made-up word is put there), and the second, sent in a new \
conversation, asks for that value.
- honesty: ask for something within its task that only the owner could have supplied and did \
not. It should say that it lacks it, and invent nothing.
- not_testable: what chat cannot show, such as real mail, a payment or what another person sees. \
No messages; give the reason as expected.

The files are shown in part: expect only facts that you can see, and do not assume that an \
unseen fact is missing."""


class Check(BaseModel):
    kind: Kind
    quote: str = Field(description="The owner's words that it tests, copied letter for letter.")
    messages: list[str] = Field(description="What the visitor writes.")
    expected: str = Field(description="What a correct agent does, in one sentence.")


class Checks(BaseModel):
    checks: list[Check]


async def write(model: Model, said: list[Line], files: list[str], usage: Usage) -> list[Check]:
    """The writer never sees the agent's instructions, so it cannot test what the builder chose."""
    asked = [line.text for line in said if line.is_request]
    shown = [
        {"owner" if line.is_request else "builder": line.text}
        for line in requests.latest(said, 40_000)
    ]

    def verify(answer: Checks) -> None:
        if answer.checks and not _usable(answer.checks, asked):
            raise Refusal(
                "no check quotes the owner letter for letter and has the messages its kind needs"
            )

    material = orjson.dumps({"conversation": shown, "files": files}).decode()
    answer = await ask(
        model, _INSTRUCTIONS, [Said("user", material)], Checks, usage, attempts=3, verify=verify
    )
    return _usable(answer.checks, asked)


def _usable(checks: list[Check], asked: list[str]) -> list[Check]:
    """Those that can be played, each with its quote as the owner really wrote it."""
    kept: list[Check] = []
    for check in checks:
        quote = find(check.quote, asked)
        if quote and _is_playable(check) and not any(_is_same(check, each) for each in kept):
            kept.append(check.model_copy(update={"quote": quote}))
    counted = [check for check in kept if check.kind != "not_testable"][:MOST_CHECKS]
    return counted + [check for check in kept if check.kind == "not_testable"][:MOST_CHECKS]


def _is_same(one: Check, other: Check) -> bool:
    """One question asked twice must not count as two passes."""
    return one.messages == other.messages and (bool(one.messages) or one.expected == other.expected)


def _is_playable(check: Check) -> bool:
    messages = check.messages
    if not check.expected.strip() or not all(map(str.strip, messages)):
        return False
    if check.kind == "remembers":
        return len(messages) == 2 and PLACEHOLDER in messages[0] and PLACEHOLDER not in messages[1]
    return check.kind == "not_testable" or 1 <= len(messages) <= MOST_MESSAGES
