"""Decodes the bytes of every text file that the product reads."""


def decode(content: bytes, least_confidence: float = 0) -> str | None:
    """Detects the encoding and returns the text.

    Returns None if the bytes are not text, or if the detected encoding is too uncertain.
    """
    from chardet import EncodingEra, detect  # The service itself rarely needs it.

    found = detect(
        content,
        encoding_era=EncodingEra.MODERN_WEB,
        prefer_superset=True,
        max_bytes=len(content) + 1,  # The only non-ASCII character may be the last one.
    )
    if found["encoding"] is None or found["confidence"] < least_confidence:
        return None
    return content.decode(found["encoding"], "replace")
