"""Bytes to text, for every text file that the product reads."""

from chardet import EncodingEra, detect


def decode(content: bytes, least_confidence: float = 0) -> str | None:
    """None if the bytes are not text, or if their encoding is too much of a guess."""
    found = detect(
        content,
        encoding_era=EncodingEra.MODERN_WEB,
        prefer_superset=True,
        max_bytes=len(content) + 1,  # The only letter that is not ASCII may be the last.
    )
    if found["encoding"] is None or found["confidence"] < least_confidence:
        return None
    return content.decode(found["encoding"], "replace")
