"""Types for a model request and its reply, independent of the two APIs."""

import base64
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, Protocol

import orjson

from core.language import tr_noop

Json = dict[str, Any]


class FailureKind(Enum):
    """The cause of a model failure.

    Each value is safe to show to a manager, unlike a server's error, which may quote a visitor.
    """

    DOWN = tr_noop(
        "The model service is not answering. Check that it is running and OPENAI_BASE_URL."
    )
    BUSY = tr_noop(
        "The model service is limiting our requests. Wait, or raise the account's rate limit."
    )
    NO_CREDIT = tr_noop(
        "The model account is out of credit. Top it up, or raise its spending limit."
    )
    BAD_KEY = tr_noop("The model service rejected OPENAI_API_KEY. Set a valid key.")
    REGION = tr_noop(
        "The model service is not offered in this server's country. Choose another service."
    )
    FORBIDDEN = tr_noop(
        "The model service does not allow this account or network to use the model. The operator"
        " can run inglenook doctor to see why."
    )
    FILTERED = tr_noop("The model service's content filter blocked the message or its answer.")
    NO_TOOLS = tr_noop(
        "The model or its server cannot call tools. Choose a model that can, or turn tool calls on."
    )
    CAPPED = tr_noop(
        "The model reached its cap on output before it finished. Raise INGLENOOK_MODEL_MAX_TOKENS,"
        " or the model's context window."
    )
    UNKNOWN_MODEL = tr_noop(
        "The model service does not know the model. Check OPENAI_MODEL and OPENAI_BASE_URL."
    )
    TOO_LONG = tr_noop(
        "The request does not fit the model. Choose one with a larger context window."
    )
    REJECTED = tr_noop(
        "The model service refused the request. The operator can run inglenook doctor to see why."
    )
    BLIND = tr_noop("The model cannot see pictures. Choose one that can.")
    ENDLESS = tr_noop(
        "The agent went on too long without an answer. Simplify its task, or its tools."
    )
    NONSENSE = tr_noop(
        "The model gave no usable answer. If this goes on, choose a more capable model."
    )


class ModelFailure(Exception):
    def __init__(self, kind: FailureKind) -> None:
        super().__init__(kind.value)
        self.kind = kind


@dataclass(slots=True)
class Usage:
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    retries: int = 0
    cost: float = 0.0  # The cost in dollars of the calls whose model has a known price.
    tokens_cached: int = 0  # The part of `tokens_in` that the server read from its cache.
    tokens_to_cache: int = 0  # The part of `tokens_in` that the server wrote to its cache.

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out

    def note_cache(self, details: Json | None) -> None:
        """Sets the cache counts from the input token details, whose keys both APIs share."""
        self.tokens_cached = (details or {}).get("cached_tokens") or 0
        self.tokens_to_cache = (details or {}).get("cache_write_tokens") or 0

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.tokens_in += other.tokens_in
        self.tokens_out += other.tokens_out
        self.retries += other.retries
        self.cost += other.cost


@dataclass(frozen=True, slots=True)
class Picture:
    media_type: str
    content: bytes

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant"]
    text: str
    pictures: Sequence[Picture] = ()


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str

    @property
    def valid_arguments(self) -> str:
        """Returns the arguments if they are a JSON object, or else "{}", for sending back.

        Servers refuse a conversation that contains arguments that they cannot parse.
        """
        try:
            return self.arguments if isinstance(orjson.loads(self.arguments), dict) else "{}"
        except orjson.JSONDecodeError:
            return "{}"


def new_call_id() -> str:
    """Returns a random id of nine letters and digits, the only kind that Mistral accepts."""
    return f"c{secrets.token_hex(4)}"


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    text: str


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: Sequence[ToolCall] = ()
    usage: Usage = field(default_factory=Usage)
    # The reply as the server wrote it. Reasoning models need it back with the calls' results.
    echo: Sequence[Json] = ()
    author: object = None  # The model and API that wrote the reply. Only they get the echo.
    cut_by: FailureKind | None = None  # Why the reply is incomplete, if it is.


Item = Message | Reply | ToolResult  # One entry of a conversation.


@dataclass(frozen=True, slots=True)
class Schema:
    """The JSON schema of a tool's arguments or of a structured answer."""

    name: str
    description: str
    parameters: Json
    strict: bool = True
    is_foreign: bool = False  # Whether a third party wrote it, so that a server may refuse it.


@dataclass(frozen=True, slots=True)
class ModelRequest:
    instructions: str
    messages: Sequence[Item]
    tools: Sequence[Schema] = ()
    answer: Schema | None = None
    may_be_long: bool = False  # Whether the answer may contain a whole document.

    @property
    def pictures(self) -> list[Picture]:
        return [
            picture
            for message in self.messages
            if isinstance(message, Message)
            for picture in message.pictures
        ]


class Model(Protocol):
    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """Returns the model's reply to a request.

        Calls `on_text` with the text so far, and with "" when the text starts again. Raises only
        ModelFailure and BudgetSpent.
        """


class Transcriber(Protocol):
    async def transcribe(self, name: str, content: bytes, language: str) -> str:
        """Returns the text of an audio file.

        `language` is the speaker's language code, or empty. Raises only ModelFailure and
        BudgetSpent.
        """
