"""Weighs what a guest's browser loads, with an empty cache."""

import re
import zlib
from urllib.parse import urljoin

import aiohttp

from benchmarks.web.filling import DESK
from benchmarks.web.report import Report

_EMBED_SCRIPT_KB, _CHAT_KB = 5, 60
_LANGUAGES = ("en", "ru", "it")
_REFERENCES = {
    "html": r"""<(?:link|script|img)\b[^>]*?\b(?:href|src)=["']([^"']+)""",
    "javascript": r"""\b(?:import|from)\s*\(?["']([./][^"']+)""",
    "css": r"""(?:url\(["']?|@import\s+["'])(?!data:|#)([^"')]+)""",
}


def loaded_by(path: str, content_type: str, text: str) -> list[str]:
    """Returns the paths of the files that a page, a script or a style sheet loads."""
    pattern = _REFERENCES.get(content_type.partition("/")[2])
    return [urljoin(path, each) for each in re.findall(pattern, text)] if pattern else []


async def _weigh(client: aiohttp.ClientSession, first: str, language: str) -> tuple[int, int, int]:
    """Returns the bytes uncompressed and as sent, without headers, and the number of files."""
    paths, plain, sent = [first], 0, 0
    headers = {"Accept-Language": language}
    for path in paths:
        async with client.get(path, headers=headers, auto_decompress=False) as response:
            body = await response.read()
        sent += len(body)
        if "Content-Encoding" in response.headers:
            body = zlib.decompress(body, wbits=32 + zlib.MAX_WBITS)  # Either gzip or deflate.
        plain += len(body)
        found = loaded_by(path, response.content_type, body.decode(errors="replace"))
        paths.extend(each for each in dict.fromkeys(found) if each not in paths)
    return plain, sent, len(paths)


async def measure(client: aiohttp.ClientSession, report: Report) -> None:
    print("\nSizes, in the language in which they are largest")
    for name, path, target in (
        ("The embed script", f"/a/{DESK}/embed.js", _EMBED_SCRIPT_KB),
        ("The guest chat", f"/a/{DESK}", _CHAT_KB),
        ("The guest chat in a frame", f"/a/{DESK}/embed", _CHAT_KB),
    ):
        plain, sent, files = max([await _weigh(client, path, each) for each in _LANGUAGES])
        report.figure(f"{name}: files", files, "")
        report.figure(f"{name}: as sent", sent / 1000, "KB", target)
        report.figure(f"{name}: uncompressed", plain / 1000, "KB", target)
