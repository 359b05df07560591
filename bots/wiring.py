"""Builds the core's objects from settings."""

import contextlib
import os
import re
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace

from cryptography.fernet import Fernet
from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from bots import models
from bots.settings import Settings
from core.agents import access
from core.agents.access import Agent
from core.agents.keyring import Keyring
from core.agents.usage import Budget
from core.chat.service import Service
from core.delivery.channel import Channel
from core.delivery.pacing import Allowances
from core.documents.reader import Reader
from core.documents.writer import Writer
from core.errors import Refusal
from core.evaluation.policy import Policy, set_for_everyone
from core.memory.search.shelf import Shelf
from core.model.exchange import Model
from core.people import organisation
from core.people.directory import Directory
from core.runs.fairness import Fairness
from core.runs.outside.mail_server import MailServer
from core.runs.outside.network import Network
from core.runs.run import Means
from core.storage.database import Database, open_engine
from core.storage.migrate import migrate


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


def master_key(settings: Settings) -> bytes:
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
        models.open_meaning(settings, database) as meaning,
        models.open_transcriber(settings) as transcriber,
        contextlib.aclosing(Reader()) as reader,
        contextlib.aclosing(Writer()) as writer,
    ):
        keyring, network = (
            Keyring(master_key(settings)),
            Network(settings.inglenook_allow_networks),
        )
        mail = _mail_server(settings)
        means = Means(database, model, reader, writer, Shelf(), keyring, network, mail, meaning)
        means = replace(means, judge=models.judge(settings, model), transcriber=transcriber)
        if settings.limited:
            means = replace(means, most_checks_at_once=max(1, settings.inglenook_model_calls // 4))
        rule = Policy(settings.inglenook_evaluation, settings.inglenook_evaluation_note)
        await database.run(set_for_everyone, rule)
        budget = Budget(settings.inglenook_daily_tokens, settings.inglenook_monthly_tokens)
        service = Service(
            means,
            channels,
            directories or {},
            allowances=Allowances() if settings.limited else None,
            budget=budget if settings.limited else None,
            fairness=Fairness(means.most_checks_at_once if settings.limited else None),
        )
        for channel in channels:
            channel.open(database)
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
