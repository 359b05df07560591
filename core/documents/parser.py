"""The process that reads one file: name and bytes on standard input, JSON on standard output."""

import json
import os
import sys
import traceback
from importlib import import_module

from core.documents import problems
from core.documents.kinds import format_of
from core.documents.limits import MAX_MEMORY_BYTES, MAX_SECONDS
from core.documents.reading import Reading
from core.documents.transcript import Transcript
from core.errors import Refusal


def parse(name: str, content: bytes) -> tuple[Reading, str]:
    """The reading and, for the log, where a failure came from."""
    transcript = Transcript()
    try:
        # Imported late, so that a file pays only for the library that it needs.
        import_module(f"core.documents.formats.{format_of(name, content)}").read(
            content, transcript
        )
        return transcript.reading(), ""
    except Refusal as refusal:
        return Reading(problems=(str(refusal),)), ""
    except (MemoryError, RecursionError):
        return Reading(problems=(problems.TOO_COMPLEX,)), ""
    except Exception as error:
        problem = problems.UNAVAILABLE if isinstance(error, ImportError) else problems.DAMAGED
        frame = traceback.extract_tb(error.__traceback__)[-1]
        failure = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
        return Reading(problems=(problem,)), failure


def _limit_this_process() -> None:
    if sys.platform != "win32":
        import resource

        os.nice(5)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would put the file on disk.
        caps = {resource.RLIMIT_CPU: MAX_SECONDS + 1}  # Ends a parser that outlives the service.
        if sys.platform == "linux":
            caps[resource.RLIMIT_AS] = MAX_MEMORY_BYTES
        for kind, cap in caps.items():
            inherited = resource.getrlimit(kind)[1]
            if inherited == resource.RLIM_INFINITY or inherited > cap:
                resource.setrlimit(kind, (cap, cap))


def main() -> None:
    _limit_this_process()
    name = json.loads(sys.stdin.buffer.readline())
    reading, failure = parse(name, sys.stdin.buffer.read())
    sections = [(each.place, each.text) for each in reading.sections]
    answer = json.dumps([sections, reading.problems, failure], ensure_ascii=False)
    sys.stdout.buffer.write(answer.encode())


if __name__ == "__main__":
    main()
