"""A simulated person for each interface. Each action returns when the expected text appears."""

# mypy: allow-untyped-calls

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from benchmarks.stage import Stage
from benchmarks.web.browser import Browser, Stream, connections


class Messenger:
    def __init__(self, stage: Stage, name: str, external_id: str) -> None:
        self.name = name
        self.user: Any = (
            stage.telegram.user(int(external_id), "Pat")
            if name == "telegram"
            else stage.slack.user(external_id, "Pat")
        )

    async def says(self, text: str, expecting: str) -> None:
        await self._does("writes", text, expecting=expecting)

    async def attaches(self, name: str, content: bytes, expecting: str) -> None:
        await self._does("attaches", name, content, expecting=expecting)

    async def presses(self, label: str, expecting: str) -> None:
        await self._does("presses", label, expecting=expecting)

    async def _does(self, what: str, *arguments: object, expecting: str) -> None:
        for earlier in self.user.messages:
            earlier.is_read = True
        if sending := getattr(self.user, what)(*arguments):
            await sending if asyncio.iscoroutine(sending) else None
        await self.user.reads(expecting)


class Api:
    name = "api"

    def __init__(self, client: aiohttp.ClientSession, agent: str = "library") -> None:
        self._client, self._agent = client, agent

    async def asks(self, method: str, path: str, **options: Any) -> Any:
        async with self._client.request(method, f"/v1/{path}", **options) as answer:
            return await answer.json(content_type=None)

    async def says(self, text: str, expecting: str) -> None:
        turn = {"model": self._agent, "messages": [{"role": "user", "content": text}]}
        answer = await self.asks("POST", "chat/completions", json=turn)
        assert expecting in answer["choices"][0]["message"]["content"]

    async def attaches(self, name: str, content: bytes, expecting: str) -> None:
        (form := aiohttp.FormData()).add_field("file", content, filename=name)
        await self.asks("POST", f"agents/{self._agent}/files", data=form)
        await self.says("What is in it?", expecting)


class WebChat:
    name = "web"

    def __init__(self, browser: Browser, stream: Stream, agent: str) -> None:
        self.browser, self._stream, self._agent = browser, stream, agent

    async def says(self, text: str, expecting: str) -> None:
        await self.browser.sends(self._agent, text)
        await self._reads(expecting)

    async def attaches(self, name: str, content: bytes, expecting: str) -> None:
        await self.browser.sends(self._agent, file=(name, content))
        await self._reads(expecting)

    async def _reads(self, text: str) -> None:
        async with asyncio.timeout(40):
            await self._stream.shows(text)


@contextlib.asynccontextmanager
async def web_chat(stage: Stage, secret: str, agent: str) -> AsyncIterator[WebChat]:
    async with connections(stage.site) as client:
        await (browser := Browser(client, secret)).opens(f"/a/{agent}", agent.title())
        async with browser.listening(agent) as stream:
            yield WebChat(browser, stream, agent)


@contextlib.asynccontextmanager
async def session(stage: Stage, **options: Any) -> AsyncIterator[aiohttp.ClientSession]:
    async with aiohttp.ClientSession(stage.site, raise_for_status=True, **options) as client:
        yield client
