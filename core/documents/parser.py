"""The process that reads one file: name and bytes on standard input, JSON on standard output."""

import json
from importlib import import_module

from core.documents import problems
from core.documents.job import origin, serve
from core.documents.kinds import format_of
from core.documents.limits import MAX_SECONDS
from core.documents.reading import Reading
from core.documents.transcript import Transcript
from core.errors import Refusal
from core.language import tr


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
        return Reading(problems=(tr(problems.TOO_COMPLEX),)), ""
    except Exception as error:
        problem = problems.UNAVAILABLE if isinstance(error, ImportError) else problems.DAMAGED
        return Reading(problems=(tr(problem),)), origin(error)


def _answer(name: str, content: bytes) -> bytes:
    reading, failure = parse(name, content)
    sections = [(each.place, each.text) for each in reading.sections]
    return json.dumps([sections, reading.problems, failure], ensure_ascii=False).encode()


if __name__ == "__main__":
    serve(_answer, MAX_SECONDS)
