"""What the core asks of a messenger's adapter."""

from collections.abc import Sequence
from typing import Any, Protocol

from core.messages import Address, Attachment, Card


class Undeliverable(Exception):
    """Sending this again would fail again, as when a person has blocked the bot."""


class TryLater(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Channel(Protocol):
    @property
    def name(self) -> str:
        """What `Address.channel` holds for this adapter."""

    @property
    def comes_back(self) -> bool:
        """Whether its work waits for it after its process ends. A terminal may never reopen."""

    def split(self, card: Card) -> Sequence[Any]:
        """The messages that make up a card. Always the same, so that sending can resume."""

    async def send(self, address: Address, part: Any, replacing: str | None) -> str:
        """Sends one of those messages and returns its id. Errors of other kinds are retried."""

    async def preview(self, address: Address, text: str) -> None:
        """Shows an unfinished answer, where the messenger can."""

    async def download(self, attachment: Attachment) -> bytes:
        """Raises a Refusal whose message can follow the file's name and a colon."""
