"""Calls a model through the openai SDK, and turns whatever goes wrong into a ModelFailure."""

import asyncio
import contextlib
import copy
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any, Literal

import openai
import orjson

from core.messages import storable
from core.model import chat_completions, responses
from core.model.exchange import Json, ModelFailure, Reply, Request, Said, Trouble
from core.model.failures import as_model_failure, raise_if_error

Api = Literal["responses", "chat"]

DEADLINE_S = 300  # The SDK's own timeout is for each read, so a trickle would never end.
_LONGEST_ANSWER = 200_000
_CUT_SHORT = "(This answer was cut short.)"
_BYTES_PER_TOKEN = 4
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)


def connect(api_key: str, base_url: str | None) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(
        api_key=api_key,
        base_url=base_url or "https://api.openai.com/v1",
        http_client=openai.DefaultAioHttpClient(),
    )


class OpenAIModel:
    def __init__(
        self, client: openai.AsyncOpenAI, name: str, api: Api, most_at_once: int | None
    ) -> None:
        self._client = client
        self._name = name
        self._api = api
        self._turns = asyncio.Semaphore(most_at_once) if most_at_once else contextlib.nullcontext()

    async def complete(
        self, request: Request, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        try:
            return await self._ask(request, on_text)
        except ModelFailure as failure:
            if failure.trouble is Trouble.REJECTED and request.pictures:
                raise ModelFailure(Trouble.BLIND) from failure
            raise

    async def _ask(self, request: Request, on_text: Callable[[str], None] | None) -> Reply:
        wire = responses if self._api == "responses" else chat_completions
        body, stream = wire.body(request), wire.Stream()
        with as_model_failure():
            async with self._turns, asyncio.timeout(DEADLINE_S), self._post(body) as response:
                async for events in _events(response.iter_bytes()):
                    for event in events:
                        raise_if_error(event)
                        stream.take(event)
                    if len(stream.text) > _LONGEST_ANSWER:
                        raise ModelFailure(Trouble.NONSENSE)
                    if on_text:
                        on_text(_visible(stream.text))
            if not stream.finished:
                raise ModelFailure(Trouble.DOWN)
            reply: Reply = stream.reply()
        used = reply.usage
        used.calls = 1
        used.tokens_in = used.tokens_in or len(orjson.dumps(body)) // _BYTES_PER_TOKEN
        used.tokens_out = used.tokens_out or len(reply.text) // _BYTES_PER_TOKEN
        text = storable(_visible(reply.text))
        # Half a sentence about a dose must not pass for the whole.
        return replace(reply, text=f"{text}…\n\n{_CUT_SHORT}" if text and stream.is_cut else text)

    def named(self, name: str) -> "OpenAIModel":
        """Another model of the same server, under the same cap on calls."""
        other = copy.copy(self)
        other._name = name
        return other

    def _post(self, body: Json) -> Any:
        # As `extra_body`, the messages skip the SDK's slow walk over its parameter types.
        if self._api == "responses":
            return self._client.responses.with_streaming_response.create(
                model=self._name, stream=True, extra_body=body
            )
        return self._client.chat.completions.with_streaming_response.create(
            model=self._name, messages=[], stream=True, extra_body=body
        )

    async def verify(self) -> None:
        """Fails for a rejected key or an unknown model. Spends tokens only if it is not listed."""
        quick = self._client.with_options(max_retries=0, timeout=10)
        try:
            if any([model.id == self._name async for model in quick.models.list()]):
                return
        except openai.APIConnectionError as error:
            raise ModelFailure(Trouble.DOWN) from error
        except openai.APIStatusError as error:
            if error.status_code not in (401, 403, 404):
                return  # Not every server lists its models.
        except (AttributeError, TypeError):
            pass  # A page that is no list at all: the request below tells more.
        await self.complete(Request("Answer with one word.", [Said("user", "Hello")]))


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[list[Json]]:
    # The SDK's iter_lines also breaks at U+2028, which JSON may hold unescaped.
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield [
            orjson.loads(line[5:])
            for line in lines
            if line.startswith(b"data:") and line[5:].strip() not in (b"", b"[DONE]")
        ]


def _visible(text: str) -> str:
    shown = _THINKING.sub("", text).strip()
    return "" if "<think>".startswith(shown) else shown
