"""Verifies that words which a model cites were really written."""

import re
from collections.abc import Iterable


def find(quote: str, sources: Iterable[str]) -> str | None:
    """The source's own spelling of the quote. Only case, spacing and punctuation may differ."""
    words = re.findall(r"[^\W_]+", quote)
    if not words:
        return None
    pattern = re.compile(r"[\W_]+".join(map(re.escape, words)), re.IGNORECASE)
    for source in sources:
        for match in pattern.finditer(source):
            around = source[max(match.start() - 1, 0) : match.start()] + source[match.end() :][:1]
            # "80" is not in "180". Scripts without spaces have no such boundary.
            if not any(c.isalnum() and ord(c) < 0x0E00 for c in around):
                is_open = match[0].count("(") > match[0].count(")")
                return match[0] + ")" * (is_open and source.startswith(")", match.end()))
    return None
