"""Bytes to text, for every text file that the product reads."""

from charset_normalizer import from_bytes


def decode(content: bytes) -> str | None:
    """None if the bytes are not text."""
    match = from_bytes(content).best()
    return None if match is None else str(match)
