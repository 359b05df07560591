"""Builds the core's objects from settings."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from core.agents import access
from core.agents.access import Agent
from core.agents.budget import UNLIMITED, Limits
from core.agents.keyring import Keyring
from core.chat.cleanup import Retention
from core.chat.service import Service
from core.delivery.channel import Channel
from core.delivery.pacing import Allowances
from core.documents.writer import DocumentWriter
from core.errors import Refusal
from core.evaluation.policy import Policy, set_for_everyone
from core.memory.quota import Quota
from core.memory.reader import DocumentReader
from core.memory.search.index_cache import IndexCache
from core.memory.search.semantic import SemanticSearch
from core.model.types import Model
from core.people import organisation
from core.people.directory import Directory
from core.query.engine import QueryEngine
from core.runs.fairness import Fairness
from core.runs.mail_server import MailServer
from core.runs.network import Network
from core.runs.runtime import Runtime
from core.runs.servers.pool import ServerPool
from core.storage import installation
from core.tasks import cancel_and_wait
from inglenook import llm
from inglenook.database import master_key, open_database
from inglenook.settings import Settings

if TYPE_CHECKING:
    from core.delivery.cluster import Cluster


@contextlib.asynccontextmanager
async def _open_cluster(settings: Settings) -> AsyncIterator["Cluster | None"]:
    if not settings.redis_url:
        yield None
        return
    from core.delivery.cluster import Cluster

    async with contextlib.aclosing(Cluster(settings.redis_url)) as cluster:
        yield cluster


def mail_server(settings: Settings) -> MailServer | None:
    if settings.inglenook_smtp_url and not settings.inglenook_mail_from:
        raise Refusal("INGLENOOK_MAIL_FROM is not set: name the address that mail comes from.")
    url = settings.inglenook_smtp_url
    return MailServer(url, settings.inglenook_mail_from) if url else None


def _apply_to_installation(
    db: Connection, settings: Settings, semantic: SemanticSearch | None
) -> None:
    set_for_everyone(db, Policy(settings.inglenook_evaluation, settings.inglenook_evaluation_note))
    if semantic:
        semantic.adopt(db)


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings,
    model: Model,
    channels: Sequence[Channel],
    directories: Mapping[str, Directory] | None = None,
    *,
    grace_s: float = 0,
    is_serve: bool = False,
) -> AsyncIterator[Service]:
    """Builds and starts the service, and stops it on exit.

    `grace_s` is how long work in progress may take to finish. `is_serve` is true for `inglenook
    serve`, whose settings apply to the whole installation.
    """
    async with (
        open_database(settings) as database,
        _open_cluster(settings) as cluster,
        llm.open_embedder(settings) as embedder,
        llm.open_transcriber(settings) as transcriber,
        contextlib.aclosing(DocumentReader()) as reader,
        contextlib.aclosing(DocumentWriter()) as writer,
        contextlib.aclosing(QueryEngine()) as query_engine,
        contextlib.AsyncExitStack() as stack,
    ):
        # What people have stored is embedded only if the operator has named a model.
        covers_spaces = bool(settings.inglenook_embeddings_model)
        semantic = (
            SemanticSearch(database, embedder, covers_spaces=covers_spaces) if embedder else None
        )
        keyring = Keyring(master_key(settings))
        network = Network(settings.inglenook_allow_networks)
        servers = ServerPool(database, keyring, network)
        stack.push_async_callback(servers.aclose)
        mail = mail_server(settings)
        runtime = Runtime(
            database,
            model,
            reader,
            writer,
            IndexCache(),
            keyring,
            network,
            query_engine,
            servers,
            mail,
            semantic,
        )
        runtime = replace(runtime, judge=llm.judge(settings, model), transcriber=transcriber)
        if settings.limited:
            runtime = replace(
                runtime, most_checks_at_once=max(1, settings.inglenook_model_calls // 4)
            )
            runtime = replace(runtime, quota=Quota(settings.inglenook_storage_mb))
        retention = None
        # A command that runs alongside `serve` may have other settings, and must not store them.
        if is_serve or not await database.run(installation.has_been_served):
            await database.run(_apply_to_installation, settings, semantic)
            retention = Retention(
                settings.inglenook_keep_events_days, settings.inglenook_keep_conversations_days
            )
        budget = Limits(settings.inglenook_monthly_tokens, settings.inglenook_daily_tokens)
        service = Service(
            runtime,
            channels,
            directories or {},
            allowances=(cluster or Allowances()) if settings.limited else None,
            budget=budget if settings.limited else UNLIMITED,
            fairness=Fairness(runtime.most_checks_at_once if settings.limited else None),
        )
        for channel in channels:
            channel.open(database)
        await service.start(retention)
        job_consumer = None
        # A job may be for any messenger, so a process that serves none must not take jobs.
        if cluster and any(channel.is_shared for channel in channels):
            job_consumer = asyncio.ensure_future(cluster.serve(service.inbox.start_announced))
            service.inbox.announce = cluster.announce
        try:
            yield service
        finally:
            if job_consumer:
                await cancel_and_wait(job_consumer)
            await service.stop(grace_s)


def all_agents(db: Connection) -> list[Agent]:
    """Lists the agents that the operator can use. The command line always acts as the operator."""
    return access.all_usable(db, organisation.operator(db))


def agent_named(db: Connection, slug: str) -> Agent:
    known = all_agents(db)
    for agent in known:
        if agent.slug == slug.lower():
            return agent
    slugs = ", ".join(str(agent.slug) for agent in known)
    advice = f"use one of {slugs}" if known else "build or import one first"
    raise Refusal(f"There is no agent named {slug}; {advice}.")
