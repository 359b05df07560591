"""What people are told about a file that was not read. None of it quotes the file."""

from collections.abc import Sequence
from itertools import groupby

from core.documents.limits import MAX_CHARACTERS, MAX_PAGES, MAX_UNPACKED_BYTES
from core.documents.reading import MAX_FILE_BYTES

_SPLIT = "split it into smaller files"

EMPTY = "it has no text in it"
DAMAGED = "it is damaged or is not what its name says; save it again and send the new copy"
LOCKED = "it is locked with a password; send a copy without one"
PICTURE = "it is a picture, and text in pictures cannot be read; send the text itself"
OLD_WORD = "this Word format cannot be read; save it as .docx or PDF"
OLD_SLIDES = "this slide format cannot be read; save it as .pptx or PDF"
ARCHIVE = "it is an archive; send the files in it one by one"
UNSUPPORTED = "this kind of file cannot be read; send PDF, Word, Excel, PowerPoint, CSV or text"
DYNAMIC_FORM = "its form cannot be read; print it to a new PDF and send that"
EMBEDDED = "files embedded in it were not read; send them separately"
TOO_LARGE = f"it is larger than {MAX_FILE_BYTES // 2**20} MB; {_SPLIT}"
TOO_MANY_PAGES = f"it has more than {MAX_PAGES:,} pages; {_SPLIT}"
TOO_LARGE_UNPACKED = f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB; {_SPLIT}"
TOO_MUCH_TEXT = f"it has more than {MAX_CHARACTERS:,} characters of text; {_SPLIT}"
SHEET_TOO_WIDE = "a sheet spans too many cells; clear any stray cell far from its table"
TOO_COMPLEX = f"it is too large or complex to read; {_SPLIT}"
TOO_SLOW = f"it takes too long to read; {_SPLIT}"
UNAVAILABLE = "it could not be read just now; send it again in a moment"


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "page 4" or "pages 1-3, 7", from rising numbers."""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    spans = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(spans)}"


def pictures(noun: str, numbers: Sequence[int]) -> str:
    are = "are pictures" if len(numbers) > 1 else "is a picture"
    return (
        f"{numbered(noun, numbers)} {are} with little or no text, and pictures cannot be read; "
        "send the text itself or a copy with recognised text (OCR)"
    )


def large_pictures(count: int) -> str:
    found = f"{count} large pictures" if count > 1 else "a large picture"
    return f"it has {found}, and text in pictures cannot be read"


def damaged_pages(numbers: Sequence[int]) -> str:
    return f"{numbered('page', numbers)} could not be read; save the PDF again from its source"


def uncalculated(sheet: int, cells: int, first_row: int) -> str:
    formulas = f"{cells} formulas" if cells > 1 else "a formula"
    return (
        f"sheet {sheet} has {formulas} with no saved result, starting in row {first_row}; "
        "open the file in Excel or LibreOffice, recalculate and save it"
    )
