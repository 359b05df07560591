import json
import logging
import subprocess
import sys
import time

import aiohttp
import pytest
from ruamel.yaml import YAML

from core.delivery import lanes
from core.errors import Refusal, StorageDown
from inglenook import logs, settings
from inglenook.commands import backup
from inglenook.commands.folders import import_agent
from inglenook.commands.serve import run_server, run_worker
from tests.databases import only_on_sqlite, sql
from tests.paths import ROOT
from tests.standins.model import call
from tests.standins.server import eventually
from tests.world import World

CRM = {"kind": "http", "name": "crm", "description": "x", "url": "https://crm.example"}


@pytest.fixture
async def get(settings, capsys):
    async with run_server(settings.model_copy(update={"port": 0})) as (service, _):
        site = capsys.readouterr().out.split()[3]
        async with aiohttp.ClientSession(site) as session:

            async def get(path, **headers):
                async with session.get(path, headers=headers) as response:
                    return response.status, await response.text()

            get.service = service
            yield get


async def test_health_follows_the_oldest_work_that_nobody_takes(get, settings, monkeypatch):
    async def statuses():
        return [(await get(path))[0] for path in ("/healthz", "/readyz")]

    assert await statuses() == [200, 200]
    monkeypatch.setattr(lanes.Lanes, "start", lambda *_: None)
    sql(
        settings,
        "INSERT INTO outbox (created_at, channel, lane, attempts, excused, due_at, parts_sent)"
        " VALUES (?, 'web', 'a', 0, 0, 0, 0)",
        time.time() - 60,
    )
    assert await statuses() == [200, 503]
    sql(settings, "UPDATE outbox SET created_at = 1")
    assert await statuses() == [503, 503]
    sql(settings, "UPDATE outbox SET due_at = 1e12")  # A messenger's outage is not ours.
    assert await statuses() == [200, 200]
    assert 'inglenook_waiting{queue="outbox"} 1.0' in (await get("/metrics"))[1]
    assert (await get("/metrics", **{"X-Forwarded-For": "192.0.2.1"}))[0] == 404

    async def down(operation):
        raise StorageDown

    monkeypatch.setattr(get.service.database, "run_first", down)
    assert await statuses() == [200, 503]


def test_logs_are_json_and_hold_no_text_and_no_secret():
    formatter = logs.Formatter(["sk-blueheron"], as_json=True)

    def logged(name, message, *arguments, error=None):
        info = error and (type(error), error, None)
        return formatter.format(logging.LogRecord(name, 40, "", 0, message, arguments, info))

    ours = logged("core.x", "%s at %s", "sk-blueheron", "postgresql://u:blueheron@db/1")
    assert json.loads(ours)["message"] == "[secret] at postgresql://[secret]@db/1"
    theirs = logged(
        "asyncio", "Failed %s\nfuture: blueheron", "blueheron", error=OSError("blueheron")
    )
    assert "OSError" in theirs
    assert "blueheron" not in theirs + logged("bots.x", "/bot123456:blueheron-token-1/get")


@only_on_sqlite
async def test_a_second_serve_on_one_folder_is_refused(get, settings):
    with pytest.raises(Refusal, match="Another inglenook is serving"):
        async with run_server(settings.model_copy(update={"port": 0})):
            pass
    with pytest.raises(Refusal, match="A worker needs"):
        async with run_worker(settings):
            pass


def test_two_processes_may_make_one_sqlite_file_at_once(tmp_path):
    script = "import sys; from core.storage.sqlite import migrated; migrated(sys.argv[1])"
    command = [sys.executable, "-c", script, tmp_path / "new.db"]
    assert [each.wait() for each in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]


@only_on_sqlite
@pytest.mark.logs_errors
async def test_on_a_full_disk_nothing_is_acknowledged_and_nothing_is_lost(world, model, ada):
    def room_for(pages):
        return world.service.database.run(
            lambda db: db.exec_driver_sql(f"PRAGMA max_page_count = {pages}").all()
        )

    model.always["agent"] = "A long answer. " * 12_000
    await room_for(world.sql("PRAGMA page_count")[0][0] + 2)
    await ada.sends("Hi")
    await eventually(lambda: world.sql("SELECT * FROM inbox WHERE lane > '' AND due_at > 0"))
    with pytest.raises(StorageDown):
        await ada.sends("x" * 200_000)
    await room_for(10**6)
    await world.service.settled()
    assert [card.plain[:8] for card in ada.cards[1:]] == ["A long a"]


async def test_old_conversations_go_only_if_the_operator_says_so(world, model, ada):
    model.will(call("remember", fact="Vegan"), "Noted.")
    await ada.says("My locker is blueheron.")
    world.sql("UPDATE messages SET created_at = created_at - 40 * 86400")
    await world.restart()
    await ada.says("Recent words")
    assert "blueheron" in model.last.text
    await world.restart(inglenook_keep_conversations_days=30)
    await ada.says("What is my locker?")
    assert b"blueheron" not in world.on_disk()
    assert "Recent words" in model.last.text
    assert "Vegan" in model.last.text


@pytest.fixture(params=["sqlite", "postgresql"])
def there(request, tmp_path):
    """The settings of another installation, which is empty."""
    if request.param == "postgresql":
        return request.getfixturevalue("new_postgresql")()
    return {"data_dir": tmp_path / "new", "database_url": "", "redis_url": ""}


async def test_a_backup_made_while_serving_restores_whole(
    there, world, model, owner, ada, tmp_path
):
    await owner.gives(tools=[{**CRM, "auth": "bearer"}])
    await owner.presses("Enter the key for https://crm.example")
    await owner.says("sk-blueheron")
    model.will(call("remember", fact="Vegan"), "Noted.")
    await ada.attaches("scan.txt", "Haemoglobin 140", "I'm vegan.")
    await (gone := world.visitor("Gone")).says("/erase")
    [(last_id,)] = world.sql("SELECT max(id) FROM people")
    await gone.presses("Erase everything")
    await backup.backup(world.settings, file := tmp_path / "saved.db")
    assert file.stat().st_mode & 0o077 == 0
    assert b"blueheron" not in file.read_bytes()

    moved = World(world.settings.model_copy(update=there), model)
    await backup.restore(moved.settings, file)
    for table in ("people", "versions", "messages", "notes", "contents", "passages", "actions"):
        assert sorted(map(_plain, moved.dump(table)[table])) == sorted(
            map(_plain, world.dump(table)[table])
        )
    with pytest.raises(Refusal, match="already holds data"):
        await backup.restore(moved.settings, file)

    await world.stop()
    world.settings = moved.settings
    await world.start()
    await ada.says("What is my haemoglobin?")
    assert "Vegan" in model.last.text
    assert "Haemoglobin 140" in model.last.text
    assert "has its key" in await owner.says("/edit")
    await world.visitor("New").says("Hi")
    assert world.sql("SELECT max(id) FROM people")[0][0] > last_id


def _plain(row):
    return repr([int(cell) if isinstance(cell, bool) else cell for cell in row])


@pytest.mark.parametrize("content", [b"", b"not a database", "cut"])
async def test_what_is_not_a_whole_backup_is_refused(world, tmp_path, content):
    await backup.backup(world.settings, file := tmp_path / "saved.db")
    with pytest.raises(Refusal, match="already exists"):
        await backup.backup(world.settings, file)
    file.write_bytes(file.read_bytes()[:50_000] if content == "cut" else content)
    elsewhere = {"data_dir": tmp_path / "new", "database_url": ""}
    with pytest.raises(Refusal, match="not a backup, or it is damaged"):
        await backup.restore(world.settings.model_copy(update=elsewhere), file)


def test_the_compose_file_uses_only_real_settings():
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    for name in ("service", "worker"):
        given = {k: str(v) for k, v in services[name]["environment"].items() if "${" not in k}
        given |= {"INGLENOOK_SECRET_KEY": "", "DATABASE_URL": "postgresql://postgres"}
        assert settings.validated(given).redis_url == "redis://redis"


async def test_an_import_starts_no_program_unless_the_operator_agrees(settings, tmp_path):
    (tmp_path / "agent.yaml").write_text(
        "slug: a\nname: A\ninstructions: x\ntools: [{kind: mcp, name: m, command: [echo, hi]}]"
    )
    with pytest.raises(Refusal, match=r"echo hi.*--allow-programs"):
        await import_agent(settings, tmp_path)
    await import_agent(settings, tmp_path, allow_programs=True)
    assert sql(settings, "SELECT slug FROM agents") == [("a",)]


def test_a_public_address_must_be_https_unless_it_is_this_machine():
    assert settings.validated({"PUBLIC_URL": "http://localhost:8080"}).public_url
    for url in ("http://desk.example", "http://localhost.example"):
        with pytest.raises(Refusal, match="must be https"):
            settings.validated({"PUBLIC_URL": url})
