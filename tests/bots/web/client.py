"""A browser without a screen. It sends what the site's scripts send, and reads what they read."""

import asyncio
import contextlib
import json
import secrets
from dataclasses import dataclass
from functools import cached_property

import aiohttp
import lxml.html

_AFTER_THE_LAST = 999_999_999


@dataclass
class Page:
    """A response, or a chat's messages. `in` looks through its text."""

    html: str
    status: int = 200
    headers: dict | None = None

    @cached_property
    def tree(self):
        return lxml.html.fromstring(self.html or "<p></p>")

    @property
    def text(self):
        return self.tree.text_content()

    @property
    def json(self):
        return json.loads(self.html)

    @property
    def buttons(self):
        return [each.text_content() for each in self.all("//button[@name='press']")]

    @property
    def downloads(self):
        return self.all("//a[starts-with(@href, '/downloads/')]/@href")

    @property
    def renewed(self):
        """The values that a refusal gives the form's hidden fields."""
        return json.loads(self.all("//@data-renewed")[0])

    def all(self, path, **values):
        return self.tree.xpath(path, **values)

    def form(self, label, having=""):
        """The address and the fields that the last button with this label would send."""
        found = "//form[@action][contains(@action, $having) or .//@value=$having]//button[normalize-space()=$label]"
        buttons = self.all(found, label=label, having=having)
        assert buttons, (label, self)
        button = buttons[-1]
        form = next(button.iterancestors("form"))
        # A browser drops the line break that follows <textarea>.
        fields = {name: value.removeprefix("\n") for name, value in form.form_values()}
        if button.get("name"):
            fields |= {button.get("name"): button.get("value"), "label": label}
        return form.action, fields

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return repr((self.status, " ".join(self.text.split())))


class Browser:
    """`site` has the server's `url` and its `service`. A relative path is under the agent's."""

    def __init__(self, site, client, slug):
        self.site, self.client, self.root = site, client, f"/a/{slug}"
        self.headers = {}

    def _url(self, path):
        return self.site.url + (path if path.startswith("/") else f"{self.root}/{path}")

    async def asks(self, method, path, headers=None, **options):
        headers = self.headers | (headers or {})
        async with self.client.request(method, self._url(path), headers=headers, **options) as got:
            return Page(await got.text(errors="replace"), got.status, got.headers)

    async def gets(self, path, **options):
        return await self.asks("GET", path, **options)

    async def posts(self, path, /, headers=None, files=None, **fields):
        """Does not wait for what the post sets off."""
        fields.setdefault("once", secrets.token_hex())
        texts = {name: str(value) for name, value in fields.items()}
        form = aiohttp.FormData(texts, quote_fields=False)
        for name, content in (files or {}).items():
            form.add_field("file", content, filename=name)
        return await self.asks("POST", path, headers, data=form)

    async def does(self, path, /, **fields):
        answer = await self.posts(path, **fields)
        await self.site.service.settled()
        return answer

    async def submits(self, page, label, having="", /, **changes):
        """Sends one of a page's forms as it was drawn, but for the changes."""
        action, fields = page.form(label, having)
        return await self.does(action, **fields | changes)

    async def signs_in(self, path):
        await self.posts(path)
        [self.headers["Inglenook-Token"]] = (await self.gets("chat")).all("//body/@data-token")
        return self

    async def becomes_a_guest(self, **fields):
        answer = await self.posts("guest", **fields)
        assert answer.status == 200, answer
        names = {"token": "Inglenook-Token", "secret": "Inglenook-Session"}
        self.headers |= {names[key]: value for key, value in answer.json.items() if key in names}
        return self

    async def items(self, chat="chat"):
        """The chat's whole history, oldest first."""
        items, before, has_more = [], _AFTER_THE_LAST, True
        while has_more:
            answer = await self.gets(f"{chat}/history?before={before}")
            assert answer.status == 200, answer
            items, has_more = answer.json["items"] + items, answer.json["has_more"]
            before = items and items[0]["id"]
        return items

    async def reads(self, chat="chat", after=0):
        items = await self.items(chat)
        return Page("".join(each["html"] for each in items if each["id"] > after))

    async def says(self, text="", chat="chat", **fields):
        """Returns what has been added to the chat once the message is answered."""
        last = max((each["id"] for each in await self.items(chat)), default=0)
        answer = await self.does(f"{chat}/messages", text=text, **fields)
        assert answer.status == 200, answer
        return await self.reads(chat, last)

    async def presses(self, label, chat="chat", /, **changes):
        """Presses a button in the chat, and returns the whole chat, as a card may be redrawn."""
        answer = await self.submits(await self.reads(chat), label, **changes)
        assert answer.status == 200, answer
        return await self.reads(chat)

    @contextlib.asynccontextmanager
    async def listening(self, chat="chat"):
        """Gives a function that waits for the stream's next event to hold the words."""
        url = self._url(f"{chat}/stream")
        async with self.client.get(url, headers=self.headers, raise_for_status=True) as stream:

            async def hears(words=""):
                async with asyncio.timeout(40):  # The limit only ends a hang.
                    async for line in stream.content:
                        if line.startswith(b"data: ") and words in line.decode():
                            return json.loads(line.removeprefix(b"data: "))
                raise AssertionError(f"The stream ended without {words!r}")

            yield hears
