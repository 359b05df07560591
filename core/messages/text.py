"""Makes text from outside safe to store."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replaces NULs and lone surrogates, which JSON can carry but databases cannot store."""
    return _UNSTORABLE.sub("\ufffd", text)


def is_note(text: str) -> bool:
    """Tells whether code wrote a message in a person's place, as for a press or a schedule."""
    return bool(re.fullmatch(r"\[[^\]]*\]|\[Scheduled\].*", text, re.DOTALL))
