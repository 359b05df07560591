"""Builds the core's objects from settings."""

import contextlib
import logging
import os
import re
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace

from cryptography.fernet import Fernet
from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from bots.settings import DEFAULT_MODEL, Settings
from core.agents import access
from core.agents.access import Agent
from core.agents.keyring import Keyring
from core.chat.service import Service
from core.delivery.channel import Channel
from core.documents.reader import Reader
from core.documents.writer import Writer
from core.errors import Refusal
from core.evaluation.policy import Policy, set_for_everyone
from core.memory.search.meaning import Meaning
from core.memory.search.shelf import Shelf
from core.model.client import Embedder, OpenAIModel, connect
from core.model.exchange import Model, ModelFailure, Trouble
from core.people import organisation
from core.people.directory import Directory
from core.runs.outside.mail_server import MailServer
from core.runs.outside.network import Network
from core.runs.run import Means
from core.storage.database import Database, open_engine
from core.storage.migrate import migrate

log = logging.getLogger(__name__)

_NO_KEY = "none"  # The SDK insists on a key, and local servers ignore it.


@contextlib.asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    path = settings.database_path
    engine = open_engine(path)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        migrate(engine)
    except (OSError, DatabaseError, sqlite3.Error) as error:
        why = getattr(error, "strerror", None) or getattr(error, "orig", error)
        raise Refusal(f"{path} cannot be opened ({why}); check DATA_DIR.") from None
    database = Database(engine)
    try:
        await database.run(organisation.operator)
        yield database
    finally:
        await database.close()


@contextlib.asynccontextmanager
async def open_model(settings: Settings) -> AsyncIterator[OpenAIModel]:
    if not settings.has_model:
        raise Refusal(
            "No model is set: put OPENAI_API_KEY in .env, or OPENAI_BASE_URL and OPENAI_MODEL for a"
            " compatible server."
        )
    if settings.openai_base_url and not settings.openai_model:
        raise Refusal("OPENAI_MODEL is not set: name the model that OPENAI_BASE_URL serves.")
    async with connect(settings.openai_api_key or _NO_KEY, settings.openai_base_url) as client:
        yield OpenAIModel(
            client,
            settings.openai_model or DEFAULT_MODEL,
            settings.inglenook_model_api or ("chat" if settings.openai_base_url else "responses"),
            settings.inglenook_model_calls if settings.limited else None,
        )


async def verify(model: OpenAIModel) -> None:
    """Wrong settings stop the start. An outage does not, since it may pass."""
    try:
        await model.verify()
    except ModelFailure as failure:
        if failure.trouble in (Trouble.BAD_KEY, Trouble.UNKNOWN_MODEL):
            raise Refusal(str(failure)) from None
        log.warning("%s", failure)


@contextlib.asynccontextmanager
async def _open_meaning(settings: Settings, database: Database) -> AsyncIterator[Meaning | None]:
    if not settings.inglenook_embeddings_model:
        yield None
        return
    url, key = settings.inglenook_embeddings_url, settings.inglenook_embeddings_key
    if not url:  # The model's key goes only to the model's own server.
        url, key = settings.openai_base_url, key or settings.openai_api_key
    async with connect(key or _NO_KEY, url) as client:
        yield Meaning(database, Embedder(client, settings.inglenook_embeddings_model))


def _master_key(settings: Settings) -> bytes:
    """Kept beside the database and not in it, so that a copy of the database opens no key."""
    if settings.inglenook_secret_key:
        return settings.inglenook_secret_key.encode()
    path = settings.database_path.with_name("secret.key")
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as made:
            made.write(Fernet.generate_key())
            made.flush()
            os.fsync(made.fileno())
            with contextlib.suppress(FileExistsError):  # Another process was first.
                os.link(made.name, path)
    key = path.read_bytes().strip()
    if not re.fullmatch(rb"[A-Za-z0-9_-]{43}=", key):
        raise Refusal(
            f"{path} is damaged; restore it, or delete it and enter each tool's key again."
        )
    return key


def _mail_server(settings: Settings) -> MailServer | None:
    if settings.inglenook_smtp_url and not settings.inglenook_mail_from:
        raise Refusal("INGLENOOK_MAIL_FROM is not set: name the address that mail comes from.")
    url = settings.inglenook_smtp_url
    return MailServer(url, settings.inglenook_mail_from) if url else None


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings,
    model: Model,
    channels: Sequence[Channel],
    directories: Mapping[str, Directory] | None = None,
    *,
    grace_s: float = 0,
) -> AsyncIterator[Service]:
    async with (
        open_database(settings) as database,
        _open_meaning(settings, database) as meaning,
        contextlib.aclosing(Reader()) as reader,
        contextlib.aclosing(Writer()) as writer,
    ):
        keyring, network = (
            Keyring(_master_key(settings)),
            Network(settings.inglenook_allow_networks),
        )
        mail = _mail_server(settings)
        means = Means(database, model, reader, writer, Shelf(), keyring, network, mail, meaning)
        if settings.inglenook_judge_model and isinstance(model, OpenAIModel):
            means = replace(means, judge=model.named(settings.inglenook_judge_model))
        if settings.limited:
            means = replace(means, most_checks_at_once=max(1, settings.inglenook_model_calls // 4))
        rule = Policy(settings.inglenook_evaluation, settings.inglenook_evaluation_note)
        await database.run(set_for_everyone, rule)
        service = Service(means, channels, directories or {}, limited=settings.limited)
        await service.start()
        try:
            yield service
        finally:
            await service.stop(grace_s)


def all_agents(db: Connection) -> list[Agent]:
    """As the operator sees them: the command line acts as nobody else."""
    return access.all_usable(db, organisation.operator(db))


def agent_named(db: Connection, slug: str) -> Agent:
    known = all_agents(db)
    for agent in known:
        if agent.slug == slug.lower():
            return agent
    slugs = ", ".join(str(agent.slug) for agent in known)
    mend = f"use one of {slugs}" if known else "build or import one first"
    raise Refusal(f"There is no agent named {slug}; {mend}.")
