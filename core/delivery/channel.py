"""The interface that a messenger's adapter implements for the core."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from core.messages.addresses import Address
from core.messages.cards import Card
from core.messages.events import Attachment, Event
from core.storage.database import Database


class Undeliverable(Exception):
    """A permanent failure: sending the message again would fail again."""


class Blocked(Undeliverable):
    """The bot may not write to this chat until someone there writes to it."""


class Moved(Exception):
    """The chat has a new id, and the message must be sent there."""

    def __init__(self, chat: str) -> None:
        self.chat = chat


class TryLater(Exception):
    """The messenger asks us to wait before we send again."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


@dataclass(frozen=True, slots=True)
class Limit:
    """A token-bucket rate limit. All limits with the same key share one bucket."""

    key: str
    per_second: float
    burst: int = 1


@dataclass(frozen=True, slots=True)
class Preview:
    """An unfinished answer, shown while the model is still writing."""

    event: Event  # The event that is being answered.
    text: str  # The whole answer so far. It may be empty, and may start again.
    speaker: str = ""
    stop: str = ""  # The command that stops the answer, as it is typed in this chat.


@dataclass(frozen=True, slots=True)
class ThreadMessage:
    name: str
    text: str
    attachments: tuple[Attachment, ...] = ()
    is_new: bool = True  # True if it was written after the bot's last message.


@dataclass(frozen=True, slots=True)
class BotIdentity:
    id: str
    link: str
    token: str


class BotMaker(Protocol):
    """Sets up agents' own bots, in a messenger that has them. Each method may raise a Refusal."""

    def link_to_make(self, slug: str, name: str) -> str:
        """Returns the link where a person creates a bot for us, or "" if that is turned off."""

    async def made(self, bot_id: str) -> BotIdentity:
        """Returns the bot that a `BotCreated` event was about."""

    async def identify(self, token: str) -> BotIdentity: ...


class Channel(ABC):
    """The base class of a messenger's adapter."""

    name: str  # The value of `Address.channel` for this adapter.
    # True if its jobs wait for it after its process ends. A terminal may never reopen.
    keeps_jobs_while_down = True
    is_shared = False  # True if every worker serves it.
    is_public = True  # True if strangers can write to it, so its events are rate-limited.
    # The errors of `send` that mean the messenger is unreachable. Such sends are retried for days.
    outages: tuple[type[Exception], ...] = (OSError,)
    has_menus = False
    command_prefix = "/"  # What is typed before a command in a private chat.
    edits_cards = False  # True if a card in a slot changes the message that is already there.
    redraws_cards = False  # True if it renders pages and their forms each time they are opened.
    bot_maker: BotMaker | None = None

    def open(self, database: Database) -> None:
        """Gives the adapter the database. It is called before anything is sent."""
        self.database = database

    @abstractmethod
    def split(self, card: Card) -> Sequence[Any]:
        """Splits a card into messages.

        The result must be deterministic, so that sending can resume.
        """

    @abstractmethod
    async def send(self, address: Address, part: Any, replacing: str | None) -> str:
        """Sends one message from `split` and returns its id.

        An unexpected error is retried a few times. `replacing` is the id that an earlier `send` or
        `preview` returned. It is given only with a card's first part.
        """

    @abstractmethod
    async def download(self, address: Address, attachment: Attachment) -> bytes:
        """Returns an attachment's content.

        On failure it raises a Refusal, whose message is shown after the file's name and a colon.
        """

    def limits(self, address: Address, *, for_preview: bool) -> Sequence[Limit]:
        """Returns the rate limits for an address, the narrowest first.

        A send waits for each limit. A preview is skipped if it would have to wait.
        """
        return ()

    def lane_of(self, address: Address) -> str:
        """Returns the address's outbox lane. The cards of one lane are sent in order."""
        return address.key

    def hears_mentions(self, address: Address) -> bool:
        """Tells whether a message that only mentions the bot is sure to arrive from this chat."""
        return True

    def listener_for(self, event: Event) -> Callable[[str], None] | None:
        """Returns a callback that gets the answer so far at every word, if the adapter has one.

        A messenger has none, because it allows only a few `preview`s.
        """
        return None

    async def preview(self, preview: Preview, shown: str | None) -> str | None:
        """Shows an unfinished answer. It does not raise if the messenger refuses.

        If the preview is a permanent message, returns its id. That id is passed back as `shown`,
        also after a crash, and as `replacing` with the card that ends the turn.
        """
        return None

    async def thread_messages(self, event: Event) -> Sequence[ThreadMessage]:
        """Returns the messages that came before the event in its thread, oldest first.

        Only the messages written since the bot's last answer include their attachments.
        """
        return ()
