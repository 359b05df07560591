"""A fresh database for each test: SQLite, or PostgreSQL and Redis with TEST_DATABASE=postgresql."""

import asyncio
import contextlib
import itertools
import os
import shutil
import sqlite3

import psycopg
import pytest
from psycopg.types.string import TextLoader
from redis import Redis

from benchmarks import servers
from core.storage import sqlite

IS_ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"
SECRET_KEY = "dGVzdHMgb25seSwgdGVzdHMgb25seSwgdGVzdHMgb24="
only_on_sqlite = pytest.mark.skipif(IS_ON_POSTGRESQL, reason="It is about SQLite's own files.")
_numbers = itertools.count()


def sql(settings, query, *values):
    if settings.is_on_postgresql:
        with psycopg.connect(settings.database_url, autocommit=True) as db:
            db.adapters.register_loader("json", TextLoader)
            done = db.execute(query.replace("%", "%%").replace("?", "%s"), values)
            return done.fetchall() if done.description else []
    with contextlib.closing(sqlite3.connect(settings.database_path)) as db, db:
        return db.execute(query, values).fetchall()


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Copying this takes a hundredth of the time that migrating does."""
    path = tmp_path_factory.mktemp("migrated") / "inglenook.db"
    sqlite.migrated(path).dispose()
    return path


@pytest.fixture
def on_sqlite(tmp_path, migrated):
    (tmp_path / "data").mkdir(mode=0o700, exist_ok=True)
    shutil.copy(migrated, tmp_path / "data")
    return {"database_url": "", "redis_url": "", "inglenook_secret_key": ""}


@pytest.fixture(scope="session")
def real_servers():
    if not servers.ARE_INSTALLED:
        assert not os.environ.get("REQUIRE_SERVERS"), "PostgreSQL and Redis must be installed"
        pytest.skip("PostgreSQL and Redis are not installed (apt install postgresql redis-server).")
    from core.storage.postgresql import PostgreSQL

    async def migrate(url):
        await (database := PostgreSQL(url)).migrate()
        await database.close()

    with servers.postgresql(is_durable=False) as postgresql, servers.redis() as redis:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(migrate(_named(postgresql, "template1")))
        yield postgresql, redis


def _named(server, name):
    return f"{server.url.rpartition('/')[0]}/{name}"


@pytest.fixture
def new_postgresql(real_servers):
    (postgresql, redis), made = real_servers, []

    def administer(statement):
        with psycopg.connect(postgresql.url, autocommit=True) as db:
            db.execute(statement)

    def make(template="template1"):
        made.append(name := f"test{next(_numbers)}")
        administer(f"CREATE DATABASE {name} TEMPLATE {template}")
        with Redis.from_url(redis.url) as client:
            client.flushall()
        urls = {"database_url": _named(postgresql, name), "redis_url": redis.url}
        return {**urls, "inglenook_secret_key": SECRET_KEY}

    yield make
    for name in made:
        administer(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def on_postgresql(new_postgresql):
    return new_postgresql()


@pytest.fixture
def database_settings(request):
    return request.getfixturevalue("on_postgresql" if IS_ON_POSTGRESQL else "on_sqlite")
