"""The connection to a model server, and the events of its streams."""

from collections.abc import AsyncIterator

import httpx2
import openai
import orjson

from core.model.exchange import Json, ModelFailure, Trouble

OPENAI = "https://api.openai.com/v1"

_CONNECT_S = 5
_LONGEST_STREAM = 2**26


def is_openai(base_url: str | httpx2.URL) -> bool:
    return httpx2.URL(base_url or OPENAI).host == httpx2.URL(OPENAI).host


def connect(api_key: str, base_url: str, silence_s: float) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(
        api_key=api_key,
        base_url=base_url or OPENAI,
        max_retries=0,
        timeout=httpx2.Timeout(silence_s, connect=_CONNECT_S),
        http_client=openai.DefaultAioHttpClient(),
    )


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[list[Json]]:
    """Those that arrived together come together."""
    # The SDK's iter_lines also breaks at U+2028, which JSON may hold unescaped.
    rest, size = bytearray(), 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > _LONGEST_STREAM:
            raise ModelFailure(Trouble.NONSENSE)
        rest += chunk
        if b"\n" in chunk:
            *lines, last = bytes(rest).split(b"\n")
            rest[:] = last
            yield [
                orjson.loads(line[5:])
                for line in lines
                if line.startswith(b"data:") and line[5:].strip() not in (b"", b"[DONE]")
            ]
