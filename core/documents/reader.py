"""Reads files, each in a process of its own that can be killed."""

import asyncio
import json
import logging
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path

from core.documents import problems
from core.documents.limits import MAX_SECONDS
from core.documents.reading import MAX_FILE_BYTES, Reading, Section
from core.errors import log_failure

log = logging.getLogger(__name__)

PARSERS_PER_LANE = 2
_NEEDED_BY_PYTHON = ("LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT")


class Reader:
    """When every full-time parser is busy, a file gets a short try in an express lane.

    So slow files wait for each other, and quick ones pass them.
    """

    def __init__(self, *, seconds: float = MAX_SECONDS, express_seconds: float = 4) -> None:
        self._seconds = seconds
        self._express_seconds = express_seconds
        self._main_lane = asyncio.Semaphore(PARSERS_PER_LANE)
        self._express_lane = asyncio.Semaphore(PARSERS_PER_LANE)
        self._parsers: set[Process] = set()
        self._closed = False

    async def read(self, name: str, content: bytes) -> Reading:
        if len(content) > MAX_FILE_BYTES:
            return _unread(problems.TOO_LARGE)
        if self._main_lane.locked():
            with suppress(TimeoutError):
                async with self._express_lane:
                    return await self._parse(name, content, self._express_seconds)
        try:
            async with self._main_lane:
                return await self._parse(name, content, self._seconds)
        except TimeoutError:
            return _unread(problems.TOO_SLOW)

    async def aclose(self) -> None:
        self._closed = True
        for parser in self._parsers:
            _kill(parser)
        await asyncio.gather(*(parser.wait() for parser in self._parsers))

    async def _parse(self, name: str, content: bytes, seconds: float) -> Reading:
        try:
            parser = await _start()
        except OSError as error:
            log_failure(log, "Starting a parser", error)
            return _unread(problems.UNAVAILABLE)
        self._parsers.add(parser)
        # The name is not an argument, where every user of the machine could see it.
        request = json.dumps(name).encode() + b"\n" + content
        try:
            async with asyncio.timeout(seconds):
                answer = b"" if self._closed else (await parser.communicate(request))[0]
        finally:
            self._parsers.discard(parser)
            _kill(parser)
            await parser.communicate()  # Waiting alone would hang on output that was not read.
        if self._closed:
            return _unread(problems.UNAVAILABLE)
        if parser.returncode != 0:
            log.error("A parser ended with status %s", parser.returncode)
            return _unread(problems.TOO_COMPLEX)
        sections, found, failure = json.loads(answer)
        if failure:
            log.warning("Reading a file failed with %s", failure)
        return Reading(tuple(Section(*each) for each in sections), tuple(found))


def _unread(problem: str) -> Reading:
    return Reading(problems=(problem,))


async def _start() -> Process:
    environment = {name: os.environ[name] for name in _NEEDED_BY_PYTHON if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join([*sys.path, str(Path(__file__).parents[2])])
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "core.documents.parser"),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,  # A library's complaints may quote the file.
        env=environment,
    )


def _kill(parser: Process) -> None:
    with suppress(ProcessLookupError):
        parser.kill()
