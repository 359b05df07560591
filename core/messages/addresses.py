"""The sender of an event, and the address that a card is sent to."""

from dataclasses import dataclass

ROOM = "room"  # The `messenger` of a sender that is a whole room and not a person.
WEB_CHANNEL = "web"


@dataclass(frozen=True, slots=True)
class Address:
    """A chat or thread that cards are sent to.

    Only the adapter named by `channel` interprets the other fields.
    """

    channel: str
    chat: str
    thread: str = ""
    via: str = ""  # The id of an agent's own bot, or empty for the installation's bot.

    @classmethod
    def of_chat_key(cls, chat_key: str) -> "Address":
        bot, _, chat = chat_key.partition("/")
        channel, _, via = bot.partition(":")
        return cls(channel, chat.removesuffix("/"), via=via)

    @classmethod
    def on_web(cls, external_id: str, subject: str) -> "Address":
        """Returns the chat of a browser's or an API key's account. `subject` begins with a slug."""
        return cls(WEB_CHANNEL, f"{external_id}/{subject}")

    @property
    def key(self) -> str:
        return self.chat_key + self.thread

    @property
    def chat_key(self) -> str:
        """Returns the key of the chat, which is the same for all of its threads."""
        return f"{self.channel}{self.via and ':'}{self.via}/{self.chat}/"


@dataclass(frozen=True, slots=True)
class Sender:
    messenger: str
    id: str
    private: Address  # The sender's private chat, which nobody else can read.
    name: str = ""
    handle: str = ""
    language: str = ""

    @classmethod
    def anonymous(cls, room: Address) -> "Sender":
        """Returns the sender for someone who writes as a group or channel.

        They have no private chat.
        """
        return cls(ROOM, "", room)

    @property
    def account(self) -> str:
        return f"{self.messenger}:{self.id}"


@dataclass(frozen=True, slots=True)
class MiniAppLogin:
    """Data signed by a messenger, which proves who has opened our site as a Mini App."""

    sender: Sender
    signed_at: float
    signature: str
