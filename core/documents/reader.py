"""Reads files, each in a process of its own that can be killed."""

import json
import logging

from core.documents import problems
from core.documents.limits import MAX_SECONDS
from core.documents.reading import MAX_FILE_BYTES, Reading, Section
from core.documents.workers import EXPRESS_SECONDS, Died, Unavailable, Workers
from core.language import tr

log = logging.getLogger(__name__)


class Reader:
    def __init__(
        self, *, seconds: float = MAX_SECONDS, express_seconds: float = EXPRESS_SECONDS
    ) -> None:
        self._workers = Workers("core.documents.parser", seconds, express_seconds)

    async def read(self, name: str, content: bytes) -> Reading:
        if len(content) > MAX_FILE_BYTES:
            return _unread(problems.too_large())
        try:
            sections, found, failure = json.loads(await self._workers.run(name, content))
        except TimeoutError:
            return _unread(tr(problems.TOO_SLOW))
        except Unavailable:
            return _unread(tr(problems.UNAVAILABLE))
        except Died:
            return _unread(tr(problems.TOO_COMPLEX))
        if failure:
            log.warning("Reading a file failed with %s", failure)
        return Reading(tuple(Section(*each) for each in sections), tuple(found))

    async def aclose(self) -> None:
        await self._workers.aclose()


def _unread(problem: str) -> Reading:
    return Reading(problems=(problem,))
