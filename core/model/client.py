"""One model of one server, asked once through the openai SDK."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any, Literal

import httpx2
import openai
import orjson

from core.language import tr
from core.messages import storable
from core.model import chat_completions, metering, reasoning, responses, server
from core.model.dialect import Dialect
from core.model.exchange import Json, ModelFailure, Reply, Request, Said, Trouble
from core.model.failures import Setback, as_model_failure, broken_stream, raise_if_error
from core.model.handover import handed_to
from core.model.metering import Price

log = logging.getLogger(__name__)

Api = Literal["responses", "chat"]
Stream = responses.Stream | chat_completions.Stream

HELD_ANSWERS = 20  # Not for ever, since anyone can get a model to write the tag once.
_LONGEST_ANSWER = 200_000


class OpenAIModel:
    def __init__(
        self,
        client: openai.AsyncOpenAI,
        name: str,
        api: Api,
        price: Price,
        turns: AbstractAsyncContextManager[Any],
        deadline_s: float,
    ) -> None:
        self._client = client
        self.name = name
        self._api = api
        self._price = price
        self._turns = turns
        self._deadline_s = deadline_s
        self._dialect = Dialect(server.is_openai(client.base_url))
        self._answers_to_hold = 0
        self._has_warned = False

    def named(self, name: str, price: Price) -> "OpenAIModel":
        """Another model of the same server, under the same cap on calls."""
        return OpenAIModel(self._client, name, self._api, price, self._turns, self._deadline_s)

    async def complete(
        self, request: Request, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """Asks again only in another dialect, which it keeps if that works."""
        request = handed_to(self, request)
        dialect = known = self._dialect
        while True:
            try:
                reply = await self._ask(request, dialect, on_text)
            except Setback as setback:
                if on_text:
                    on_text("")
                tried = dialect
                if setback.may_be_refusal:
                    dialect = tried.after(request, setback.details)
                if dialect != tried:
                    continue
                if request.pictures and setback.is_about_pictures(self.name):
                    raise ModelFailure(Trouble.BLIND) from setback
                raise
            if dialect is not known:
                self._dialect = dialect
            return reply

    async def _ask(
        self, request: Request, dialect: Dialect, on_text: Callable[[str], None] | None
    ) -> Reply:
        wire = responses if self._api == "responses" else chat_completions
        body, stream = wire.body(request, dialect), wire.Stream()
        with as_model_failure():
            async with self._turns, asyncio.timeout(self._deadline_s):
                await self._receive(body, stream, on_text)
            reply: Reply = stream.reply()
            usage = metering.metered(request, body, reply, self._price)
        if not self._has_warned and metering.seems_truncated(request, body, usage):
            self._has_warned = True
            log.warning(
                "The model's server seems to drop what does not fit %d tokens. Raise its context"
                " length (OLLAMA_CONTEXT_LENGTH for Ollama).",
                usage.tokens_in,
            )
        return replace(reply, text=self._answer(request, stream), usage=usage, author=self)

    async def _receive(
        self, body: Json, stream: Stream, on_text: Callable[[str], None] | None
    ) -> None:
        preview = reasoning.Preview(begins_thinking=self._answers_to_hold > 0)
        shown = ""
        async with contextlib.aclosing(await self._post(body)) as response:
            # An answer that is whole is kept, even if the connection then breaks.
            with contextlib.suppress(httpx2.TransportError):
                async for events in server.events(response.aiter_bytes()):
                    for event in events:
                        raise_if_error(event)
                        stream.take(event)
                    if len(stream.text) > _LONGEST_ANSWER:
                        raise ModelFailure(Trouble.NONSENSE)
                    if on_text and (latest := preview.of(stream.text)) != shown:
                        if latest and not latest.startswith(shown):
                            on_text("")
                        on_text(shown := latest)
        if not stream.finished:
            raise broken_stream()

    def _answer(self, request: Request, stream: Stream) -> str:
        reading = (reasoning.read_json if request.answer else reasoning.read)(stream.text)
        if reading.first_tag == reasoning.CLOSE:
            self._answers_to_hold = HELD_ANSWERS
        elif self._answers_to_hold and stream.text and not request.answer:
            if stream.is_cut and not reading.first_tag:
                return ""  # It never got to the end of its reasoning.
            self._answers_to_hold -= 1
        text = storable(reading.shown.strip())
        if text and (stream.is_cut or reading.is_thinking):
            # Half a sentence about a dose must not pass for the whole.
            return text + "…\n\n" + tr("(This answer was cut short.)")
        return text

    async def _post(self, body: Json) -> httpx2.Response:
        # The SDK's typed methods would walk and encode the messages, at many times this cost.
        return await self._client.post(
            "/responses" if self._api == "responses" else "/chat/completions",
            cast_to=httpx2.Response,
            content=orjson.dumps({"model": self.name, "stream": True, **body}),
            stream=True,
        )

    async def verify(self) -> None:
        """Fails for a rejected key or an unknown model. Spends tokens only if it is not listed."""
        quick = self._client.with_options(timeout=10)
        try:
            if any([model.id == self.name async for model in quick.models.list()]):
                return
        except openai.APIConnectionError as error:
            raise ModelFailure(Trouble.DOWN) from error
        except openai.APIStatusError as error:
            if error.status_code not in (400, 401, 403, 404):
                return  # Not every server lists its models.
        except (AttributeError, TypeError):
            pass  # A page that is no list at all: the request below tells more.
        await self.complete(Request("Answer with one word.", [Said("user", "Hello")]))
