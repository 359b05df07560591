"""Times an answer's first word from the model to the browser, and whole turns."""

# mypy: allow-untyped-calls

import asyncio
import itertools
import time
from functools import partial

import aiohttp

from benchmarks.search import words
from benchmarks.stage import Stage
from benchmarks.web.browser import Browser, Stream, network_address
from benchmarks.web.filling import DESK
from benchmarks.web.report import Report, median_and_95th
from tests.standins import model
from tests.standins.model_quirks import delta

_FIRST_WORD_MS = 20
_GUESTS, _TURNS_EACH = 10, 10
_API_TURNS = 100  # This is within the burst that one person's rate limit allows.
_BETWEEN_WORDS_S = 0.03
_numbers = itertools.count()
_addresses = map(network_address, itertools.count(30_000))


async def new_guest(client: aiohttp.ClientSession) -> Browser:
    await (guest := Browser(client, address=next(_addresses))).becomes_guest(DESK)
    return guest


async def _first_word_ms(stage: Stage, guest: Browser, stream: Stream) -> float:
    """Plays a turn. The model begins at once, while the service may still be showing the question.

    More words follow whether or not the first has arrived, so holding it back shows as a delay.
    """
    first, written_at = f"Word{next(_numbers)}x", []

    async def note_time() -> None:
        written_at.append(time.perf_counter())

    more = [partial(asyncio.sleep, _BETWEEN_WORDS_S), model.half(" more")] * 4
    stage.model.will(model.Live(note_time, model.half(first), *more, model.sse(delta("stop"))))
    sending = asyncio.create_task(guest.sends(DESK, words(8)))
    while first not in str(event := await stream.next_event()):
        if sending.done():
            sending.result()
    taken = time.perf_counter() - written_at[0]
    await sending
    if "preview" in event:
        await stream.shows(first)
    return 1000 * taken


async def first_words(
    stage: Stage, client: aiohttp.ClientSession, report: Report, name: str
) -> None:
    taken = []
    for _ in range(_GUESTS):
        guest = await new_guest(client)
        async with guest.listening(DESK) as stream:
            taken += [await _first_word_ms(stage, guest, stream) for _ in range(_TURNS_EACH)]
    middle, high = median_and_95th(taken)
    report.figure(f"{name}: median", middle, "ms", _FIRST_WORD_MS)
    report.figure(f"{name}: 95th percentile", high, "ms", _FIRST_WORD_MS)
    report.figure(f"{name}: slowest of {len(taken)}", max(taken), "ms")


async def whole_turn_s(stage: Stage, guest: Browser, stream: Stream) -> float:
    """Returns the time from sending a message to seeing the answer of a model that takes none."""
    stage.model.will(answer := f"Answer {next(_numbers)} is here.")
    started = time.perf_counter()
    await guest.sends(DESK, words(8))
    await stream.shows(answer)
    return time.perf_counter() - started


async def api_turns(client: aiohttp.ClientSession, report: Report, key: str) -> None:
    turn = {"model": DESK, "messages": [{"role": "user", "content": words(8)}]}
    headers, taken = {"Authorization": f"Bearer {key}"}, []
    for _ in range(_API_TURNS):
        started = time.perf_counter()
        async with client.post("/v1/chat/completions", json=turn, headers=headers) as response:
            await response.read()
        taken.append(1000 * (time.perf_counter() - started))
    report.figure("A whole API turn: median", median_and_95th(taken)[0], "ms")
