"""Verifies that a model's quote really appears in its source."""

import re
from collections.abc import Iterable


def find(quote: str, sources: Iterable[str]) -> str | None:
    """Returns the quote as a source spells it, or None.

    Case, spacing and punctuation may differ.
    """
    words = re.findall(r"[^\W_]+", quote)
    if not words:
        return None
    pattern = re.compile(r"[\W_]+".join(map(re.escape, words)), re.IGNORECASE)
    for source in sources:
        for match in pattern.finditer(source):
            around = source[max(match.start() - 1, 0) : match.start()] + source[match.end() :][:1]
            # "80" must not match in "180". Scripts without spaces have no such word boundary.
            if not any(c.isalnum() and ord(c) < 0x0E00 for c in around):
                is_open = match[0].count("(") > match[0].count(")")
                if is_open and source.startswith(")", match.end()):
                    return match[0] + ")"
                return match[0]
    return None
