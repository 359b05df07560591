"""Media types by file extension, the same on every machine.

Python's global table is filled from the system's table, which a slim container does not have.
"""

import mimetypes

MEDIA_TYPES = mimetypes.MimeTypes()

_OFFICE = "application/vnd.openxmlformats-officedocument"
for _extension, _type in {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".md": "text/markdown",
    ".webp": "image/webp",
}.items():
    MEDIA_TYPES.add_type(_type, _extension)


def is_spreadsheet(path: str) -> bool:
    """Tells whether a file's name is that of a spreadsheet."""
    return path.lower().endswith((".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"))
