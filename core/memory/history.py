"""The conversations in a space.

A call to an external tool is one message together with its result. So any range of messages is a
valid prompt, and whatever hides or deletes a turn reaches its calls too.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, bindparam, case, exists, func, insert, select, update

from core.memory.search.corpus import Corpus, CorpusSearch, Finder
from core.memory.search.ranking import DIALOGUE, Query
from core.memory.search.terms import date_and_speaker_terms, terms_of
from core.memory.space import Space
from core.storage.tables import conversations, messages

MessageRole = Literal["user", "assistant", "tool"]

# The window is cut to half when it overflows, not by a turn each time, so that most requests
# begin like the one before and the model service can reuse its cache.
WINDOW_CHARACTERS = 8000
# A change often needs an id from the start of a conversation, so an agent with servers sees more.
LONG_WINDOW_CHARACTERS = 24_000
RESULTS_CHARACTERS = 48_000
LONGEST_IN_WINDOW = 4000
# A chat never ends. So what was said before a break this long gets only the short window.
BREAK_S = 6 * 3600
_OVERHEAD = 30  # The characters counted for each message in addition to its text.
_CALL_OVERHEAD = 150
_SHORT_RESULT = 200
_MOST_CALLS_IN_A_TURN = 60
_CALL_CHARACTERS_IN_A_TURN = 200_000
_JSON_BREAK = re.compile(r"\\[nrt]")

_REMEMBERED = (messages.c.space_id == bindparam("space")) & ~messages.c.forgotten
_MESSAGES = Corpus(messages, _REMEMBERED, messages.c.conversation_id, DIALOGUE)
_COLUMNS = messages.c["id", "role", "text", "created_at"]
_IS_TRIMMED = (messages.c.role == "tool") & (messages.c.id < conversations.c.results_start)
_TEXT_IN_WINDOW = case(
    (_IS_TRIMMED, func.substr(messages.c.text, 1, LONGEST_IN_WINDOW)), else_=messages.c.text
)
WINDOW = (
    select(messages.c.id, messages.c.role, _TEXT_IN_WINDOW, messages.c.created_at, _IS_TRIMMED)
    .join_from(conversations, messages)
    .where(conversations.c.id == bindparam("conversation"))
    .where(messages.c.id >= conversations.c.window_start, ~messages.c.forgotten)
    # The "+ 0" stops SQLite from using the space_id index, which would read every conversation.
    .where(messages.c.space_id + 0 == bindparam("space"))
    .order_by(messages.c.id)
)
_WINDOW_START = select(conversations.c.window_start).where(
    conversations.c.id == bindparam("conversation")
)
# Whether the space has messages outside the window.
HAS_PAST = exists().where(
    messages.c.space_id == bindparam("space"),
    (messages.c.conversation_id != bindparam("conversation"))
    | (messages.c.id < _WINDOW_START.scalar_subquery()),
)
_ADD = insert(messages).returning(messages.c.id)


@dataclass(frozen=True, slots=True)
class MadeCall:
    """A call to an external tool, and its result."""

    name: str
    arguments: str  # A JSON object, on one line.
    result: str

    @property
    def text(self) -> str:
        return f"{self.name} {self.arguments}\n{self.result}"

    @property
    def from_server(self) -> str:
        """Returns the result, unless it is an error. Ours quote what the model wrote."""
        return "" if self.result.startswith("Error:") else self.result

    @classmethod
    def parse(cls, text: str) -> "MadeCall":
        call, _, result = text.partition("\n")
        name, _, arguments = call.partition(" ")
        return cls(name, arguments, result)


@dataclass(frozen=True, slots=True)
class NewMessage:
    role: MessageRole
    text: str
    terms: bytes
    is_change: bool = False  # Whether it is a call that may have changed something.


@dataclass(frozen=True, slots=True)
class StoredMessage:
    id: int
    role: MessageRole
    text: str
    created_at: float
    is_trimmed: bool | None = False  # True for a call whose result no longer has room.

    @property
    def is_result_hidden(self) -> bool:
        """Tells whether a notice replaces its result. A short one takes no more room than that."""
        if not self.is_trimmed:
            return False
        return (
            len(self.text) >= LONGEST_IN_WINDOW
            or len(MadeCall.parse(self.text).result) > _SHORT_RESULT
        )


@dataclass(frozen=True, slots=True)
class Exchange:
    """A person's message and the answer to it."""

    asked: str
    answered: str
    when: datetime
    speaker: str
    calls: Sequence[NewMessage] = ()  # The calls that were made between the two.


def latest(db: Connection, space: Space) -> int:
    """Returns the id of the space's latest conversation. Creates one if there is none."""
    last = select(func.max(conversations.c.id)).where(conversations.c.space_id == space.id)
    return db.scalar(last) or begin(db, space)


def begin(db: Connection, space: Space) -> int:
    """Creates a new conversation and returns its id."""
    made = insert(conversations).returning(conversations.c.id)
    return int(db.execute(made, {"space_id": space.id}).scalar_one())


def has_begun(db: Connection, space: Space) -> bool:
    """Tells whether the space has any message."""
    return bool(db.scalar(select(exists().where(messages.c.space_id == space.id))))


def window(db: Connection, space: Space, conversation_id: int) -> list[StoredMessage]:
    """Returns the conversation's recent messages, which are shown to the model."""
    rows = db.execute(WINDOW, {"space": space.id, "conversation": conversation_id})
    return [StoredMessage(*row) for row in rows]


def made_call(db: Connection, space: Space, message_id: int) -> MadeCall | None:
    """Returns one of the space's calls with its whole result, unless it was forgotten."""
    this = (messages.c.id == message_id) & (messages.c.role == "tool")
    text = db.scalar(select(messages.c.text).where(_REMEMBERED, this), {"space": space.id})
    return MadeCall.parse(text) if text else None


def add(
    db: Connection,
    space: Space,
    conversation_id: int,
    said: Sequence[tuple[MessageRole, str]],
    when: datetime,
    speaker: str = "",
) -> list[StoredMessage]:
    new = [indexed(role, text, when, speaker) for role, text in said]
    return _store(db, space, conversation_id, new, when.timestamp())


def _store(
    db: Connection, space: Space, conversation_id: int, new: Sequence[NewMessage], at: float
) -> list[StoredMessage]:
    shared = {**space.owner_columns, "conversation_id": conversation_id, "created_at": at}
    rows = [{**shared, "role": each.role, "text": each.text, "terms": each.terms} for each in new]
    ids = sorted(db.scalars(_ADD, rows))
    return [StoredMessage(id_, m.role, m.text, at) for id_, m in zip(ids, new, strict=True)]


def indexed(role: MessageRole, text: str, when: datetime, speaker: str = "") -> NewMessage:
    return NewMessage(role, text, terms_in(role, text, when, speaker))


def terms_in(role: MessageRole, text: str, when: datetime, speaker: str) -> bytes:
    own = terms_of_json(text) if role == "tool" else terms_of(text)
    return own + date_and_speaker_terms(when, role, speaker if role == "user" else "")


def terms_of_json(text: str) -> bytes:
    """Returns the terms of a text that may be JSON, where the "n" of a line break joins a word."""
    return terms_of(_JSON_BREAK.sub(" ", text))


def add_exchange(
    db: Connection,
    space: Space,
    conversation_id: int,
    exchange: Exchange,
    shown: Sequence[StoredMessage] | None = None,
    *,
    is_window_long: bool = False,
) -> list[StoredMessage]:
    """Saves a message and its answer, and shortens the window if it has become too long.

    A caller that has already read the conversation's window can pass it as `shown`.
    """
    shown = window(db, space, conversation_id) if shown is None else shown
    new = [
        indexed("user", exchange.asked, exchange.when, exchange.speaker),
        *_newest_that_fit(exchange.calls),
        indexed("assistant", exchange.answered, exchange.when),
    ]
    added = _store(db, space, conversation_id, new, exchange.when.timestamp())
    most = LONG_WINDOW_CHARACTERS if is_window_long else WINDOW_CHARACTERS
    _trim(db, conversation_id, [*shown, *added], most)
    return added


def _newest_that_fit(calls: Sequence[NewMessage]) -> Sequence[NewMessage]:
    """Returns every change, and the newest look-ups. A forgotten change might be made again."""
    kept: list[NewMessage] = []
    size = 0
    for call in reversed(calls):
        size += len(call.text)
        if call.is_change or (
            size <= _CALL_CHARACTERS_IN_A_TURN and len(kept) < _MOST_CALLS_IN_A_TURN
        ):
            kept.insert(0, call)
    return kept


def _trim(db: Connection, conversation_id: int, shown: Sequence[StoredMessage], most: int) -> None:
    """Drops the oldest turns from the window, and then the oldest results, if they are too long."""
    changes = {}
    if start := _first_kept(shown, list(map(_size, shown)), "user", most):
        changes["window_start"] = shown[start].id
        shown = shown[start:]
    sizes = [len(each.text) if each.role == "tool" and not each.is_trimmed else 0 for each in shown]
    if start := _first_kept(shown, sizes, "tool", RESULTS_CHARACTERS):
        changes["results_start"] = shown[start].id
    if changes:
        this = conversations.c.id == conversation_id
        db.execute(update(conversations).where(this).values(changes))


def _size(message: StoredMessage) -> int:
    """Returns the room that a message takes in the window. A call's result is counted apart."""
    if message.role == "tool":
        return len(message.text.partition("\n")[0]) + _CALL_OVERHEAD
    return min(len(message.text), LONGEST_IN_WINDOW) + _OVERHEAD


def _first_kept(
    shown: Sequence[StoredMessage], sizes: Sequence[int], role: MessageRole, most: int
) -> int:
    """Returns the position of the oldest message to keep. It cuts only before one with `role`."""
    if sum(sizes) <= WINDOW_CHARACTERS:
        return 0

    def halved(start: int, end: int, limit: int) -> int:
        """Returns where a stretch of messages begins, after it is halved if it is too long."""
        cuts = [n for n in range(start, end) if shown[n].role == role and sizes[n]]
        if not cuts or sum(sizes[start:end]) <= limit:
            return start
        return next((n for n in cuts if sum(sizes[n:end]) <= limit // 2), cuts[-1])

    pairs = enumerate(itertools.pairwise(each.created_at for each in shown), 1)
    after_break = max((n for n, (before, at) in pairs if at - before > BREAK_S), default=0)
    return halved(halved(0, after_break, WINDOW_CHARACTERS), len(shown), most)


def recall(
    db: Connection,
    finder: Finder,
    space: Space,
    query: Query,
    most: int,
    shown: Sequence[StoredMessage],
) -> list[StoredMessage]:
    """Returns the messages that best match a query, except those already shown."""
    skip = tuple(each.id for each in shown)
    of = {"space": space.id}
    rows = finder.search(db, CorpusSearch(_MESSAGES, of, query, most, space.revision, skip))
    return [StoredMessage(row.id, row.role, row.text, row.created_at) for row in rows]


def most_recent(
    db: Connection, space: Space, most: int, shown: Sequence[StoredMessage]
) -> list[StoredMessage]:
    query = select(*_COLUMNS).where(_REMEMBERED, messages.c.id.not_in([each.id for each in shown]))
    rows = db.execute(query.order_by(messages.c.id.desc()).limit(most), {"space": space.id})
    return [StoredMessage(*row) for row in rows]
