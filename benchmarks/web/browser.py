"""Speaks to the site as its scripts do."""

import contextlib
import re
import secrets
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import orjson

from bots.web.site.visitors import TOKEN_HEADER

# An open stream keeps its request in memory, so the headers are those of a real browser.
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/140.0.0.0 Mobile Safari/537.36",
    "Accept-Encoding": "gzip, deflate",
    "Accept-Language": "en-GB,en;q=0.9",
    "Sec-Ch-Ua": '"Chromium";v="140", "Not=A?Brand";v="24", "Google Chrome";v="140"',
    "Sec-Ch-Ua-Mobile": "?1",
    "Sec-Ch-Ua-Platform": '"Android"',
    "Sec-Fetch-Dest": "empty",
    "Sec-Fetch-Mode": "cors",
    "Sec-Fetch-Site": "same-origin",
}
_SILENCE_S = 60  # The chat's script gives up a connection after this long.


def connections(site: str) -> aiohttp.ClientSession:
    """Returns a client that many browsers can share, because it keeps no cookies."""
    return aiohttp.ClientSession(
        site,
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers=_HEADERS,
        raise_for_status=True,
        timeout=aiohttp.ClientTimeout(connect=_SILENCE_S, sock_read=_SILENCE_S),
    )


def network_address(number: int) -> str:
    """Returns an address for X-Forwarded-For, from the range that is reserved for benchmarks."""
    return f"198.18.{number // 256}.{number % 256}"


class Stream:
    """The server-sent events of an open chat."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response, self._unread = response, b""

    async def next_event(self) -> dict[str, Any]:
        """Returns the next event's data, which is empty for a heartbeat."""
        while b"\n\n" not in self._unread:
            if not (part := await self._response.content.readany()):
                raise ConnectionError("the service has closed a chat's stream")
            self._unread += part
        event, _, self._unread = self._unread.partition(b"\n\n")
        return dict(orjson.loads(event[6:])) if event.startswith(b"data: ") else {}

    async def shows(self, text: str) -> None:
        """Waits for a stored message with this text. An answer's preview does not count."""
        while True:
            event = await self.next_event()
            if any(text in each["html"] for each in event.get("items", ())):
                return


class Browser:
    def __init__(self, client: aiohttp.ClientSession, session: str = "", address: str = "") -> None:
        self._client = client
        self._headers = {"Cookie": f"session={session}"} if session else {}
        self._headers |= {"X-Forwarded-For": address} if address else {}

    async def gets(self, path: str) -> str:
        async with self._client.get(path, headers=self._headers) as response:
            return await response.text()

    async def opens(self, path: str, expecting: str) -> None:
        """Loads a page, and keeps its token for the next forms."""
        html = await self.gets(path)
        assert expecting in html, f"{path} does not show {expecting}"
        for token in re.findall(r'data-token="(\w+)', html):
            self._headers[TOKEN_HEADER] = token

    async def becomes_guest(self, slug: str) -> None:
        form = {"time_zone": "Europe/Rome"}
        async with self._client.post(f"/a/{slug}/guest", data=form, headers=self._headers) as made:
            self._headers[TOKEN_HEADER] = (await made.json())["token"]
            self._headers["Cookie"] = made.headers["Set-Cookie"].partition(";")[0]

    async def sends(self, slug: str, text: str = "", file: tuple[str, bytes] | None = None) -> None:
        form = aiohttp.FormData({"text": text, "once": secrets.token_hex(16)})
        if file:
            form.add_field("file", file[1], filename=file[0])
        path = f"/a/{slug}/chat/messages"
        async with self._client.post(path, data=form, headers=self._headers) as response:
            await response.read()

    @contextlib.asynccontextmanager
    async def listening(self, slug: str) -> AsyncIterator[Stream]:
        async with self._client.get(f"/a/{slug}/chat/stream", headers=self._headers) as response:
            yield Stream(response)
