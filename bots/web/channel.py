"""The web as a messenger. Its cards wait in the feed until a browser asks for them."""

import asyncio

from core.delivery import feed
from core.errors import Refusal
from core.messages import Address, Attachment, Card, Sender
from core.storage.database import Database

NAME = "web"
PANEL = "panel"  # The part of the page beside the chat. Each tab's has an address of its own.


def sender_of(kind: str, external_id: str, subject: str) -> Sender:
    return Sender(kind, external_id, Address(NAME, f"{external_id}/{subject}"))


class WebChannel:
    name = NAME
    comes_back = True

    def __init__(self) -> None:
        # The service needs its channels before it starts, and opens the database as it does.
        self.database: asyncio.Future[Database] = asyncio.Future()
        self.previews: dict[Address, str] = {}

    def split(self, card: Card) -> list[Card]:
        return [card]

    async def send(self, address: Address, part: Card, replacing: str | None) -> str:
        self.previews.pop(address, None)
        return str(await (await self.database).run(feed.add, address, part))

    async def preview(self, address: Address, text: str) -> None:
        self.previews[address] = text

    async def download(self, attachment: Attachment) -> bytes:
        if upload := await (await self.database).run(feed.upload, None, int(attachment.reference)):
            return upload.content
        raise Refusal("it is no longer here, so please send it again")
