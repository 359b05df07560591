"""The definitions of all tables. Every change here needs a migration.

Times are seconds since the epoch. Ids are never reused, so a stale button or cache entry can never
point to someone else's row. Deleting a person, an agent or a temporary copy also deletes what
belongs to it, through the foreign keys.
"""

import time
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    literal_column,
)
from sqlalchemy.schema import SchemaItem

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
_Id = BigInteger().with_variant(Integer, "sqlite")
_Json = JSON(none_as_null=True)


def _table(name: str, *items: SchemaItem) -> Table:
    identity = Column("id", _Id, primary_key=True)
    created = Column("created_at", Double, nullable=False, default=lambda: time.time())
    return Table(name, metadata, identity, created, *items, sqlite_autoincrement=True)


def _part_of(name: str, table: str, *, nullable: bool = False, index: bool = True) -> Column[int]:
    """Returns a foreign key column whose row is deleted with the row that it points to."""
    key = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, _Id, key, nullable=nullable, index=index)


def _mentions(name: str, table: str) -> Column[int]:
    """Returns a foreign key column that becomes null when the row it points to is deleted."""
    return Column(name, _Id, ForeignKey(f"{table}.id", ondelete="SET NULL"), index=True)


def _text(name: str, default: str | None = None) -> Column[str]:
    return Column(name, Text, nullable=False, default=default)


def _count(name: str) -> Column[int]:
    return Column(name, _Id, nullable=False, default=0)


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, default=False)


def _author() -> Column[int]:
    """Returns the column for the person whose turn created a row in a room.

    Private rows have no author, and are left out of the index.
    """
    return _part_of("author_id", "people", nullable=True, index=False)


def _searchable() -> list[Column[Any]]:
    return [
        _text("text"),
        Column("terms", LargeBinary, nullable=False),
        Column("vector", LargeBinary),
    ]


def _queued() -> list[Column[Any]]:
    return [
        _text("channel"),
        Column("lane", Text, index=True),  # Null once the row is finished.
        # The account that caused it, so that erasing its person finds the row.
        Column("account", Text),
        Column("payload", Text),
        Column("worker", Text),
        # This is also a fencing token: a commit must name the attempt that it claimed.
        _count("attempts"),
        # The attempts that do not count, such as those when the database failed.
        _count("excused"),
        Column("due_at", Double, nullable=False, default=0.0),
    ]


installation = Table(
    "installation", metadata, Column("name", Text, primary_key=True), _text("value")
)

# Delivery

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("alive_until", Double, nullable=False),
)
inbox = _table(
    "inbox",
    *_queued(),
    Column("event_id", Text, unique=True),
    # The time until which a job waits if no worker serves its channel.
    Column("kept_until", Double),
    Column("outcome", Text),
    _flag("is_stopped"),
)
outbox = _table(
    "outbox",
    *_queued(),
    Column("upload", LargeBinary),
    _count("parts_sent"),
    Column("parked_for", Text, index=True),  # The chat's key, while the bot is blocked there.
    Column("announcement_id", _Id),  # Set if the card is one of an announcement's messages.
)
leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    _text("worker"),
    Column("down_connection", Text),  # The kind of the leased connection, while it is down.
)
posts = _table(
    "posts",
    Column("topic", Text, nullable=False, index=True),
    _text("chat"),
    _text("message"),
    Index(None, "chat", "message"),
    Index(None, "created_at"),
)
slots = Table(
    "slots",
    metadata,
    Column("name", Text, primary_key=True),
    _text("message"),
    Column("created_at", Double, nullable=False, index=True),
)
copies = _table(
    "copies",
    _text("worker"),
    Column("original_id", _Id),  # The agent that was copied, whose keys the copy uses.
)

# People

people = _table(
    "people",
    _text("name", ""),
    _text("language", ""),
    _text("time_zone", ""),
    _text("about", ""),
    _count("role"),
    _flag("is_operator"),
    Column("evaluation_policy", Text),  # The policy for their agents. Null for the default.
    _part_of("copy_id", "copies", nullable=True),
    # A room is stored as a person with no profile. A thread has the rights of its channel.
    _part_of("within_id", "people", nullable=True),
)
accounts = _table(
    "accounts",
    _part_of("person_id", "people"),
    _text("messenger"),
    _text("external_id"),
    _text("name", ""),
    _text("handle", ""),
    Column("address", _Json),  # Null until the account has sent a message.
    Column("email", Text),  # The address that the messenger's directory has verified, if any.
    _count("role"),  # The role that the messenger's directory last reported.
    Column("checked_at", Double, nullable=False, default=0.0),
    # The next two are set for a guest's browser: the keyed hash of the network address that it
    # first came from, and when to look whether its data must go.
    Column("network", Text),
    Column("kept_until", Double),
    UniqueConstraint("messenger", "external_id"),
)
sessions = _table(
    "sessions",
    Column("digest", Text, nullable=False, unique=True),
    # Null if the row only marks a messenger's signed sign-in data as used.
    _part_of("account_id", "accounts", nullable=True),
    Column("expires_at", Double, nullable=False, index=True),
)
codes = _table(
    "codes",
    Column("digest", Text, nullable=False, unique=True),
    _text("purpose"),
    _part_of("person_id", "people"),
    _part_of("agent_id", "agents", nullable=True),
    Column("address", _Json),
    Column("expires_at", Double, nullable=False),
    Column("approver", Text),  # The approver's name that an invitation is for.
)

# Agents

agents = _table(
    "agents",
    Column("slug", Text, unique=True),  # Null until something is built, and for a copy.
    _text("name", ""),
    _mentions("owner_id", "people"),
    _text("access", "private"),
    Column("invitation", Text, unique=True),
    _count("newest"),  # The newest version's number, or 0.
    _count("published"),
    _text("published_name", ""),
    Column("has_web_chat", Boolean),  # Whether the published version has `web_chat` on.
    Column("daily_tokens", _Id),  # The daily limit for each person. Null for the default.
    Column("monthly_tokens", _Id),
    # The daily limit for all people together. Null for a tenth of the monthly limit.
    Column("day_tokens", _Id),
    Column("raised_on", Text),  # The day for which a manager has raised the daily limit.
    Column("raised_to", _Id),
    Column("skips_weekly_card", Boolean),
    # What the builder says that a manager must still send, such as "the handbook".
    Column("missing_file", Text),
    _part_of("copy_id", "copies", nullable=True),
)
grants = _table(
    "grants",
    _part_of("agent_id", "agents", index=False),
    _part_of("person_id", "people"),
    _text("level"),
    UniqueConstraint("agent_id", "person_id"),
)
versions = _table(
    "versions",
    _part_of("agent_id", "agents", index=False),
    _count("number"),
    Column("definition", _Json, nullable=False),
    _text("summary"),
    _mentions("author_id", "people"),
    _count("last_request_id"),
    Column("effort", _Json, nullable=False),
    Column("based_on", Text),  # The mark in the exported file that it was built from, if any.
    Column("published_at", Double),  # When visitors first got it.
    Column("deleted_files", _Json),  # The paths of its files that have since been deleted.
    UniqueConstraint("agent_id", "number"),
)
flow_drafts = _table(
    "flow_drafts",
    _part_of("agent_id", "agents"),
    _part_of("person_id", "people"),
    Column("base", _Json, nullable=False),  # The flow that the edits began from.
    Column("edited", _Json, nullable=False),
)
builder_messages = _table(
    "builder_messages",
    _part_of("agent_id", "agents"),
    _flag("is_request"),
    _mentions("author_id", "people"),
    _text("text"),
)
lessons = _table(
    "lessons",
    _part_of("agent_id", "agents"),
    _text("text"),
    _mentions("author_id", "people"),
    _text("origin"),
)
saved_answers = _table(
    "saved_answers",
    _part_of("agent_id", "agents"),
    *_searchable(),  # The text is the question. The terms are of the answer too.
    _text("answer"),
    _mentions("author_id", "people"),
    _text("origin"),
)
secrets = _table(
    "secrets",
    _part_of("agent_id", "agents", index=False),
    _text("origin"),
    Column("sealed", LargeBinary, nullable=False),
    Column("expires_at", Double, index=True),
    UniqueConstraint("agent_id", "origin"),
)
callers = _table(
    "callers",
    _part_of("agent_id", "agents"),
    _part_of("person_id", "people"),
    Column("reference", Text, nullable=False, unique=True),
)
event_destinations = _table(
    "event_destinations",
    _part_of("agent_id", "agents", index=False),
    _text("name"),
    _part_of("account_id", "accounts"),
    _text("channel"),
    Column("address", _Json, nullable=False),
    Column("chat", Text, nullable=False, index=True),
    UniqueConstraint("agent_id", "name"),
)
tool_failures = _table(
    "tool_failures",
    _part_of("agent_id", "agents", index=False),
    _text("tool"),
    _count("turns"),  # The turns in which it has failed since it last worked.
    _flag("was_reported"),
    UniqueConstraint("agent_id", "tool"),
)
confirmed_lookups = _table(
    "confirmed_lookups",
    _part_of("agent_id", "agents", index=False),
    _text("fingerprint"),
    UniqueConstraint("agent_id", "fingerprint"),
)
blocks = _table(
    "blocks",
    _part_of("agent_id", "agents", index=False),
    _text("pseudonym"),
    _count("request_number"),  # The staff request from which the sender was blocked.
    UniqueConstraint("agent_id", "pseudonym"),
)
evaluations = _table(
    "evaluations",
    _part_of("agent_id", "agents"),
    _count("version"),
    _mentions("asked_by", "people"),
    _flag("with_checks"),
    _flag("is_adversarial"),
    _text("state"),
    Column("result", _Json),
    _text("lessons_digest", ""),
)
pinned_checks = _table(
    "pinned_checks",
    _part_of("agent_id", "agents"),
    Column("definition", _Json, nullable=False),
    _text("sample_name", ""),
    Column("sample", LargeBinary),
)
usage = _table(
    "usage",
    # Null for the installation's own usage.
    _part_of("agent_id", "agents", nullable=True, index=False),
    _text("month"),
    *map(_count, ("turns", "calls", "tokens_in", "tokens_out")),
    Column("cost", Double, nullable=False, default=0.0),
    _count("shard"),  # Without shards, all of an agent's turns would wait for one row's lock.
    Column("day", Text),  # The last day on which tokens were added to this row.
    Column("day_tokens", _Id),
    UniqueConstraint("agent_id", "month", "shard"),
)
# An agent's totals since it was created, as they were when each day began.
usage_marks = Table(
    "usage_marks",
    metadata,
    Column("agent_id", _Id, ForeignKey("agents.id", ondelete="CASCADE"), primary_key=True),
    Column("day", Text, primary_key=True),
    _count("turns"),
    Column("cost", Double, nullable=False, default=0.0),
)
spending = Table(
    "spending",
    metadata,
    Column("day", Text, primary_key=True),
    Column("pseudonym", Text, primary_key=True),
    Column("purpose", Text, primary_key=True),  # An agent's id, or "builder".
    _count("tokens"),
)
reservations = _table(
    "reservations",
    _text("worker"),
    _text("pseudonym"),
    Column("payer", _Json, nullable=False),
    _mentions("agent_id", "agents"),
    _count("tokens"),  # The most that the call can use.
    Column("estimate", _Json, nullable=False),  # The usage to book if the worker dies.
)
cooldowns = Table(
    "cooldowns",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("told_at", Double, nullable=False, index=True),
)
desks = _table(
    "desks",
    _part_of("agent_id", "agents"),
    Column("chat", Text, nullable=False, index=True),
    Column("address", _Json, nullable=False),
    _text("name"),
    _text("language"),
    Column("collection", Text),  # Null for the chat of all collections that have none.
)
bots = _table(
    "bots",
    _part_of("agent_id", "agents"),
    _mentions("maker_id", "people"),
    _text("channel"),
    Column("external_id", Text, unique=True),  # Null while the bot is still being created.
    _text("link", ""),
    Column("sealed", LargeBinary),  # Null once the messenger has rejected the token.
)

# Spaces

spaces = _table(
    "spaces",
    _part_of("agent_id", "agents"),
    _part_of("person_id", "people", index=False),
    _count("revision"),  # Increases when searchable rows are changed or deleted, not added.
    _text("active_on", ""),  # The last day on which its person had a turn.
    Column("only_in_own_bot", Boolean),  # Whether all its content came through the agent's own bot.
    # The next two say in which messenger's chat its person last used it.
    Column("last_account_id", _Id),
    Column("last_in_own_bot", Boolean),
    UniqueConstraint("person_id", "agent_id"),
)
conversations = _table(
    "conversations",
    _part_of("space_id", "spaces"),
    _count("window_start"),  # The first message that the model is still shown.
    Column("results_start", _Id),  # The first tool call whose result it is still shown.
)
messages = _table(
    "messages",
    _part_of("space_id", "spaces", index=False),
    _part_of("conversation_id", "conversations", index=False),
    _text("role"),
    *_searchable(),
    _flag("forgotten"),
    _count("rating"),
    Column("lacks_answer", Boolean),  # True if the agent said so in this message, else null.
    _author(),
    Index(None, "space_id", "id"),
    Index(None, "conversation_id", "id"),
)
notes = _table(
    "notes",
    _part_of("space_id", "spaces"),
    *_searchable(),
    _mentions("source_id", "messages"),
    _author(),
)
records = _table(
    "records",
    _part_of("space_id", "spaces", index=False),
    _text("collection"),
    Column("fields", _Json, nullable=False),
    _author(),
    Index(None, "space_id", "collection", "id"),
)
runs = _table(
    "runs",
    _part_of("space_id", "spaces"),
    _part_of("conversation_id", "conversations"),
    _count("version"),
    Column("path", _Json, nullable=False),
    _count("attempts"),
    _text("outcome"),
    _count("pauses"),
    Column("pause", _Json),
    Column("expires_at", Double),  # Set while it is paused.
    Column("changed_at", Double, nullable=False),
    _author(),
    Index(None, "expires_at", "attempts"),
)
schedules = _table(
    "schedules",
    _part_of("space_id", "spaces"),
    _part_of("account_id", "accounts"),
    _text("channel"),
    Column("address", _Json, nullable=False),
    Column("name", Text),
    Column("follows", Text),  # The name of the agent's schedule that a visitor has accepted.
    _text("action"),
    _text("text"),
    Column("timing", _Json, nullable=False),
    Column("next_at", Double),  # Null once its last firing is in the inbox.
    Column("chat", Text, nullable=False, index=True),
    _flag("is_paused"),  # Set while the bot is blocked in that chat.
    _author(),
    Index(None, "channel", "is_paused", "next_at"),
)
marks = _table("marks", _part_of("space_id", "spaces"), _text("kind"), _text("name"))
consents = _table(
    "consents",
    _part_of("space_id", "spaces"),
    _text("destination"),
    Column("identity", _Json),  # What else it may be told: "name", "email" or both.
    # Set if the consent is only for that scheduled task.
    _part_of("schedule_id", "schedules", nullable=True),
    _author(),
)
journal = _table(
    "journal",
    _part_of("space_id", "spaces"),
    Column("key", Text, nullable=False, unique=True),
    _text("tool"),
    Column("destination", Text),
    Column("shown", Text),  # What was sent, in the form that the person saw.
    Column("result", Text),  # Null until it is known how the action ended.
    _author(),
    Index(None, "created_at"),
)

# Records for the staff. They belong to the agent, and outlive their sender's space.

staff_records = _table(
    "staff_records",
    _part_of("agent_id", "agents", index=False),
    _text("collection"),  # Empty for a request of the `staff` tool.
    # The next three are null if staff entered it, or if its sender has erased their data.
    _mentions("space_id", "spaces"),
    _mentions("account_id", "accounts"),
    Column("address", _Json),
    _text("name"),
    Column("fields", _Json, nullable=False),
    Column("confirmed_fields", _Json),  # Set while a change of them waits for a decision.
    Column("file_ids", _Json, nullable=False),
    Column("approvers", Text),  # Those named when it was sent, each between line breaks.
    _text("status"),
    _count("revision"),  # Increases when its fields or its time change.
    _text("service", ""),
    _text("resource", ""),
    Column("starts_at", Double),
    Column("ends_at", Double),
    _text("time_zone", ""),
    Column("due_at", Double, index=True),  # When it expires, or when its reminder is due.
    _mentions("taken_by", "people"),
    Column("taken_in", Text),  # The staff's chat, while they have taken over the conversation.
    _flag("was_left"),  # Whether the visitor ended a take-over.
    Column("heard_at", Double),  # When the staff last wrote.
    # The keyed hash of a guest's network address. It still counts after they have linked.
    Column("network", Text),
    Column("is_question", Boolean),  # Whether it is a question that the agent did not answer.
    Index(None, "agent_id", "status", "ends_at"),
    Index(None, "collection", "id"),
)
record_history = _table(
    "record_history",
    _part_of("record_id", "staff_records"),
    _text("change"),
    _mentions("by_id", "people"),
    _text("by_name"),  # Empty for the sender, and for code.
    Column("moved_from", Double),
)
# A row for each five minutes that a record holds. The key keeps two records from overlapping.
holds = Table(
    "holds",
    metadata,
    Column("agent_id", _Id, primary_key=True, autoincrement=False),
    Column("unit", _Id, primary_key=True, autoincrement=False, index=True),
    Column("resource", Text, primary_key=True),
    _part_of("record_id", "staff_records"),
)
approvers = _table(
    "approvers",
    _part_of("agent_id", "agents", index=False),
    _text("name"),
    _part_of("person_id", "people"),
    _flag("was_member"),  # If so, the right lasts only while they are one.
    UniqueConstraint("agent_id", "name"),
)

# Files. A file belongs to a space or to an agent, never to both.

files = _table(
    "files",
    _part_of("space_id", "spaces", nullable=True),
    _part_of("agent_id", "agents", nullable=True),
    # The sender, until the file is confirmed by a manager or fully stored.
    _part_of("offered_by", "people", nullable=True),
    _flag("awaits_build"),
    _text("path"),
    _count("size"),
    _text("digest"),
    Column("problems", _Json, nullable=False),
    _count("parts"),
    Column("characters", _Id),  # The length of the text that was read from the file.
    _author(),
)
contents = _table(
    "contents", _part_of("file_id", "files"), Column("content", LargeBinary, nullable=False)
)
passages = _table(
    "passages",
    _part_of("file_id", "files", index=False),
    _count("part"),
    _text("location"),
    *_searchable(),
    Index(None, "file_id", "id"),
    Index(None, "file_id", "part"),
)
data_tables = _table(
    "data_tables",
    _part_of("file_id", "files"),
    _text("sheet"),
    Column("columns", _Json, nullable=False),
    _count("row_count"),
    Column("content", LargeBinary, nullable=False),
)
version_files = _table(
    "version_files", _part_of("version_id", "versions"), _part_of("file_id", "files")
)
sources = _table(
    "sources",
    _part_of("agent_id", "agents"),
    _text("url"),
    _flag("whole_site"),
    Column("fetched_at", Double),  # When the last good copy was fetched.
    Column("attempted_at", Double),  # When the last fetch ended.
    Column("failure", _Json),  # The last fetch's cause of failure, and its detail.
    Column("failing_since", Double),
    Column("due_at", Double, nullable=False, index=True),
)
source_files = _table(
    "source_files",
    _mentions("source_id", "sources"),  # Null once the file is replaced or its source is removed.
    _part_of("file_id", "files"),
    _text("url"),
    _text("text_digest"),
    _count("characters"),
)

# Announcements

announcements = _table(
    "announcements",
    _part_of("agent_id", "agents"),
    _mentions("account_id", "accounts"),  # The manager who sent it.
    Column("address", _Json, nullable=False),  # Where its progress is shown.
    _text("text"),
    Column("audience", _Json, nullable=False),
    *map(_count, ("total", "last_space_id", "handled", "shown")),
    Column("shown_at", Double, nullable=False),
    Column("fed_at", Double, index=True),  # When a worker last looked at it. Null once it ends.
)
opt_outs = _table("opt_outs", _part_of("space_id", "spaces"))

# Chats

chat_states = _table(
    "chat_states",
    Column("key", Text, nullable=False, unique=True),
    _part_of("account_id", "accounts", nullable=True),  # Null for a thread.
    _mentions("agent_id", "agents"),
    _flag("building"),
    _mentions("conversation_id", "conversations"),
    _text("menu", ""),  # Which command menu the chat was given.
    Column("had_agent", Boolean),  # Whether the chat had an agent, even if that was deleted.
)
questions = _table(
    "questions",
    _text("state_key"),
    _part_of("person_id", "people"),
    _text("token"),  # The token of the action that waits for a typed answer. Empty if a run waits.
    Column("ended_by", Text),  # The event that ended it, which may be run again after a crash.
    Index(None, "state_key", "person_id"),
)
feed = _table(
    "feed",
    _part_of("account_id", "accounts"),
    Column("address", Text, nullable=False, index=True),
    _text("slot"),
    _flag("is_own"),
    _text("payload"),
    Column("upload", LargeBinary),
    Column("digest", Text),  # The upload's hash, so that deleting the file finds this copy too.
    Column("changed_at", Double, index=True),
    Index(None, "created_at"),
)
actions = _table(
    "actions",
    Column("token", Text, nullable=False, unique=True),
    _text("name"),
    Column("arguments", _Json, nullable=False),
    _part_of("agent_id", "agents", nullable=True),
    _part_of("person_id", "people", nullable=True),  # Set if it is for one person alone.
    Column("choice", Text, index=True),  # A group of actions. Taking one of them ends them all.
    Column("taken_by", Text),  # The event that took it, which may be run again after a crash.
    Column("expires_at", Double, nullable=False, index=True),
)


def _index_where(column: Column[Any], chosen: ColumnElement[bool]) -> None:
    Index(None, column, sqlite_where=chosen, postgresql_where=chosen)


_AUTHORED = (messages, notes, records, runs, schedules, consents, journal, files)
for _mostly_null in (*(table.c.author_id for table in _AUTHORED), schedules.c.name):
    _index_where(_mostly_null, _mostly_null.is_not(None))
_index_where(accounts.c.network, accounts.c.network.is_not(None))
_index_where(accounts.c.kept_until, accounts.c.kept_until.is_not(None))
_index_where(schedules.c.follows, schedules.c.follows.is_not(None))
_index_where(schedules.c.next_at, schedules.c.next_at.is_(None))
_index_where(outbox.c.announcement_id, outbox.c.announcement_id.is_not(None))
_index_where(messages.c.rating, messages.c.rating != 0)
_index_where(messages.c.lacks_answer, messages.c.lacks_answer.is_not(None))
# The role is a literal, because a database uses a partial index only for that.
IS_TOOL_CALL = messages.c.role == literal_column("'tool'")
_index_where(messages.c.id, IS_TOOL_CALL)
