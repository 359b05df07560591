"""Makes text from outside safe to store."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ENDS_IN_A_QUESTION = re.compile(r"[?？؟]\W{0,4}\Z")


def is_question(text: str) -> bool:
    return bool(_ENDS_IN_A_QUESTION.search(text))


def storable(text: str) -> str:
    """Replaces NULs and lone surrogates, which JSON can carry but databases cannot store."""
    return _UNSTORABLE.sub("\ufffd", text)


def is_note(text: str) -> bool:
    """Tells whether code wrote a message in a person's place, as for a press or a schedule."""
    return bool(re.fullmatch(r"\[[^\]]*\]|\[Scheduled\].*", text, re.DOTALL))
