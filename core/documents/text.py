"""Bytes to text, for every text file that the product reads."""

from chardet import EncodingEra, detect


def decode(content: bytes) -> str | None:
    """None if the bytes are not text."""
    encoding = detect(
        content,
        encoding_era=EncodingEra.MODERN_WEB,
        prefer_superset=True,
        max_bytes=len(content) + 1,  # The only letter that is not ASCII may be the last.
    )["encoding"]
    return None if encoding is None else content.decode(encoding, "replace")
