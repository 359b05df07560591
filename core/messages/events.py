"""Events: the input that comes from a messenger or a timer."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict, Unpack

from pydantic import ConfigDict

from core.messages.addresses import ROOM, Address, Sender
from core.messages.cards import URGENT


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    size: int
    reference: str  # The data that the adapter needs to download the file.
    is_voice: bool = False


@dataclass(frozen=True, slots=True)
class ClientHistory:
    """The conversation so far, sent by an API client that stores its own history."""

    messages: tuple[tuple[Literal["user", "assistant"], str], ...]
    system: str = ""  # The client's system messages. They have no more authority than its user.


@dataclass(frozen=True, slots=True)
class TextMessage:
    """Text or files for the agent, the builder or the staff."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    # The kind of content that cannot be read, if any. Text and files sent with it are still
    # answered.
    unsupported: Literal["", "video", "sticker", "poll", "other"] = ""
    replies_to: str = ""  # The id of the message that it replies to, or whose thread it is in.
    quoted: str = ""  # The text that it replies to.
    forwarded_from: str = ""  # The original author. It is never empty for a forwarded message.
    is_edit: bool = False
    # True if more parts may follow, as in an album. Its turn then waits a moment.
    expects_more: bool = False
    history: ClientHistory | None = None

    @property
    def has_content(self) -> bool:
        return bool(self.text or self.attachments)

    @property
    def for_model(self) -> str:
        """Returns the text for the model, with notes on whether it is a reply, forward or edit."""
        quoted = self.quoted if len(self.quoted) <= 1000 else f"{self.quoted[:1000]}…"
        lines = (
            quoted and f"[In reply to: {quoted}]",
            self.forwarded_from and f"[Forwarded from {self.forwarded_from}]",
            "[They edited an earlier message. It now says:]" if self.is_edit else "",
            self.text,
        )
        return "\n".join(filter(None, lines))


@dataclass(frozen=True, slots=True)
class CommandCall:
    name: str
    argument: str = ""
    # Set if the command had no slash, because it may then be an ordinary message, such as "New".
    as_message: TextMessage | None = None


@dataclass(frozen=True, slots=True)
class ButtonPress:
    token: str
    # The field values, if its form was filled in.
    values: tuple[tuple[str, str], ...] | None = None


@dataclass(frozen=True, slots=True)
class ScheduleDue:
    schedule_id: int
    # Where the agent's own schedule really goes, if a check's visitor gets it instead.
    stands_in_for: Literal["", "manager", "chat"] = ""


@dataclass(frozen=True, slots=True)
class EventPosted:
    """One of an agent's events, which an outside system has posted."""

    agent_id: int
    event_name: str
    payload: str  # The sender's JSON.
    reference: str = ""  # The reference of the person whom it names, if it goes to a person.


@dataclass(frozen=True, slots=True)
class ChatMoved:
    """A notice that a chat has a new id. It may arrive in both the old and the new chat."""

    old_chat: str
    new_chat: str


@dataclass(frozen=True, slots=True)
class BotCreated:
    """A notice that someone has created a bot for us to manage, or changed its token or owner."""

    bot_id: str


# Stored JSON is recognised by its keys, so each type needs a required field that no other has.
EventBody = (
    TextMessage | CommandCall | ButtonPress | ScheduleDue | EventPosted | ChatMoved | BotCreated
)

NO_MESSAGE = TextMessage("")


@dataclass(frozen=True, slots=True)
class AgentBinding:
    """The single agent that an address belongs to, as on the site and in the API."""

    slug: str
    is_builder: bool = False  # True if the address is the builder's chat about that agent.


class _MessageChanges(TypedDict, total=False):
    text: str
    attachments: tuple[Attachment, ...]
    expects_more: bool


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a chat.

    The body says what, and the other fields say who and where.
    """

    # Stored JSON of another shape is refused, and is not read as an empty message.
    __pydantic_config__ = ConfigDict(extra="forbid")

    id: str  # An id that stays the same if the messenger delivers the event again.
    sender: Sender
    address: Address
    body: EventBody = NO_MESSAGE
    message_id: str = ""  # The messenger's id for the message, to reply to it or delete it.
    addressed: bool = True  # False for a message in a thread or group that is not for the bot.
    command_prefix: str = "/"  # The prefix that starts a command in this chat.
    # True in a group. Its threads share one space, and nothing is built there.
    is_group: bool = False
    room_name: str = ""
    bound_to: AgentBinding | None = None
    is_retry: bool = False  # Set by the inbox on every attempt after the first.
    # The latest time at which it can have been written.
    at: float = field(default_factory=lambda: time.time())

    @property
    def message(self) -> TextMessage:
        """Returns the body if it is a message, and otherwise an empty message."""
        return self.body if isinstance(self.body, TextMessage) else NO_MESSAGE

    @property
    def command(self) -> str:
        """Returns the command's name, or "" for any other event."""
        return self.body.name if isinstance(self.body, CommandCall) else ""

    @property
    def text(self) -> str:
        """Returns what was typed: a message's text, or a command's argument."""
        return self.body.argument if isinstance(self.body, CommandCall) else self.message.text

    @property
    def token(self) -> str:
        """Returns the pressed button's token, or "" for any other event."""
        return self.body.token if isinstance(self.body, ButtonPress) else ""

    @property
    def form_values(self) -> dict[str, str] | None:
        if isinstance(self.body, ButtonPress) and self.body.values is not None:
            return dict(self.body.values)
        return None

    @property
    def schedule_id(self) -> int | None:
        return self.body.schedule_id if isinstance(self.body, ScheduleDue) else None

    @property
    def is_unprompted(self) -> bool:
        """Tells whether a schedule or an outside system caused it, so that nobody is waiting."""
        return isinstance(self.body, ScheduleDue | EventPosted)

    @property
    def is_private(self) -> bool:
        return self.address.chat == self.sender.private.chat and self.sender.messenger != ROOM

    @property
    def is_for_builder(self) -> bool:
        return self.bound_to is not None and self.bound_to.is_builder

    @property
    def digest(self) -> str:
        """Returns a hash that identifies the event.

        The messenger's own id could reveal the person.
        """
        return hashlib.sha256(f"{self.address.channel}/{self.id}".encode()).hexdigest()[:32]

    @property
    def progress_slot(self) -> str:
        """Returns the slot of the message that shows the turn's progress."""
        return f"progress {self.digest}"

    @property
    def state_key(self) -> str:
        """Returns the key of the chat's or thread's state. A private chat's threads share one."""
        # On the site, each pane has an address of its own, and asks its own questions.
        is_whole_chat = self.is_private and not self.bound_to
        return (self.sender.private if is_whole_chat else self.address).key

    @property
    def lane(self) -> str:
        """Returns the event's inbox lane.

        Urgent events, such as Stop, have a separate lane, so that they do not wait for the running
        turn.
        """
        is_urgent = self.command == "stop" or self.token.startswith(URGENT)
        return f"{self.state_key} urgent" if is_urgent else self.state_key

    def with_message(self, **changes: Unpack[_MessageChanges]) -> "Event":
        return replace(self, body=replace(self.message, **changes))


@dataclass(frozen=True, slots=True)
class Job:
    """Background work that the service queues for itself. Its result is sent to `address`."""

    kind: Literal["evaluation"]
    subject: int  # The id of the evaluation.
    address: Address
    reader_id: int | None = None  # The person's id, if `address` is a private chat.
    then: Event | None = None  # An event to put in the inbox when the job is done.
    language: str = ""
    slot: str = ""  # The slot of its card.
