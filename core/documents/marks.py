"""How the things around a text are written into it, the same in every format."""

from core.documents.transcript import one_line

_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")


def mark(label: str, text: str) -> str:
    return f"[{label}: {one_line(text)}]" if text.strip() else ""


def comment(text: str, author: str = "") -> str:
    return mark(f"comment by {author}" if author else "comment", text)


def raised(text: str) -> str:
    """So that 10 to the power of 9 is not read as 109."""
    return text.translate(_RAISED)


def link(text: str, address: str) -> str:
    """What follows a link's text: its address, if that leads outside and is not the text."""
    scheme, _, rest = address.partition(":")
    if scheme not in ("http", "https", "mailto", "tel") or rest.strip("/") in text:
        return ""
    return f" ({address})"
