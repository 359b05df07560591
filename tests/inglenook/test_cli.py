import asyncio
import io
import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from core.builder import folder
from core.errors import Refusal
from inglenook import settings
from inglenook.cli import main
from inglenook.commands import setup
from tests.databases import sql
from tests.paths import AGENTS
from tests.standins.model import DOWN, build, check, verdict
from tests.standins.server import eventually, serving
from tests.tool_servers import Site

EXAMPLE = AGENTS / "clinic"
CHECKS = [check("Answer price questions", "A filling?"), check("never make up", "An implant?")]
YAML = "slug: clinic\nname: Клиника\naccess: public\ninstructions: Отвечай на вопросы о ценах на лечение.\n"


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in settings.Settings.model_fields:
        monkeypatch.delenv(name.upper(), raising=False)

    def use(settings, **changes):
        for name, value in (settings.model_dump(exclude_defaults=True) | changes).items():
            monkeypatch.setenv(name.upper(), str(value))

    return use


@pytest.fixture
def inglenook(environment, capsys, monkeypatch):
    # Signals belong to the main thread, which here runs the stand-ins.
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    async def run(*arguments, typing="", is_at_terminal=False):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typing))
        sys.stdin.isatty = lambda: is_at_terminal
        status = await asyncio.to_thread(main, [str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


async def test_with_nothing_set_it_plays_the_demo_and_says_what_to_set(inglenook, tmp_path):
    status, out, _ = await inglenook()
    assert status == 0
    for words in ("replays stored model answers", "4 of 4 checks passed", "✅ It is confirmed."):
        assert words in out
    offered = out.partition("Press a free time.")[2].partition("3. What")[0]
    assert ("09:30" in offered, "10:00" in offered) == (True, False)
    assert "There's free parking behind the building." in out.partition("leave my car?")[2]
    assert len(re.findall(r"\b[A-Za-z']+\b", out.partition("To run it")[0])) < 600
    assert "TELEGRAM_BOT_TOKEN=" in out
    assert "Sorry" not in out
    assert not list(tmp_path.iterdir())


async def test_the_journey_in_the_terminal(inglenook, environment, settings, model, tmp_path):
    environment(settings)
    model.always["Checks"] = {"checks": CHECKS}
    model.will(build(name="Clinic", instructions="x"), kind="BuilderAnswer")
    status, out, _ = await inglenook(typing="Answer price questions, never make up one.\n/4\n/99\n")
    assert status == 0
    assert "100 / 100" in out
    assert "version 1, is published" in out
    assert "no button with that number" in out
    assert "about Clinic" in (await inglenook("chat"))[1]

    (tmp_path / "labs.txt").write_text("Cholesterol 231")
    model.will("Fine\x1b]0;title\x07.")
    _, out, _ = await inglenook("chat", "clinic", typing="/attach labs.txt\n/export\n")
    assert "Cholesterol 231" in model.last.context
    assert "\x1b" not in out
    assert Path(re.search("Saved (.*)", out)[1]).read_bytes().startswith(b"PK")


async def test_eval_reports_by_exit_status_and_as_json(inglenook, environment, settings, model):
    environment(settings)
    model.always["Checks"] = {"checks": CHECKS, "hides_prices": True}
    await inglenook("import", EXAMPLE)
    status, out, _ = await inglenook("eval", "clinic", "--json")
    report = json.loads(out)
    assert (status, report["state"], report["score"]) == (0, "done", 100)
    assert report["checks"][0].keys() >= {
        "kind",
        "quote",
        "tried",
        "expected",
        "happened",
        "verdict",
    }
    assert any("Filling | Price (EUR): 120" in request.text for request in model.requests())

    model.always["Judgement"] = verdict("failed")
    status, out, _ = await inglenook("eval", "clinic")
    assert (status, out.count("❌ Chat")) == (1, 2)

    model.always["agent"] = DOWN
    status, out, _ = await inglenook("eval", "clinic", "--json")
    assert (status, json.loads(out)["state"], json.loads(out)["score"]) == (2, "did_not_run", None)


async def test_an_agent_with_no_requests_has_nothing_to_check(
    inglenook, environment, world, tmp_path
):
    environment(world.settings)
    (tmp_path / "agent.yaml").write_text(YAML, encoding="utf-8")
    await inglenook("import", tmp_path)
    heard = await world.operator().says("/evaluation")
    assert "60 / 100" in heard
    assert "nobody has told the builder" in heard
    assert heard.buttons == ["Try it"]
    status, out, _ = await inglenook("eval", "clinic", "--json")
    assert (status, json.loads(out)["state"]) == (1, "nothing_to_check")


async def test_importing_over_a_slug_is_just_a_build(
    inglenook, environment, world, model, owner, ada, tmp_path
):
    environment(world.settings)
    await owner.says("/experience add Be brief.")
    (tmp_path / "agent.yaml").write_text(
        YAML.replace("public", "private") + "lessons: [It is free.]", encoding="utf-8"
    )
    _, out, _ = await inglenook("import", tmp_path)
    assert "Built version 2" in out
    assert "Set aside 1 lesson" in out
    assert "no version was made" in (await inglenook("import", tmp_path))[1]

    await ada.says("Hi")
    assert "80 euros" in model.last.instructions
    assert "Be brief." in model.last.instructions
    assert "It is free." not in model.last.text
    assert "Sharing Клиника" in await owner.says("/share")


async def test_an_export_imports_as_the_same_agent(
    inglenook, environment, world, owner, ada, tmp_path
):
    await owner.builds("Say “no”:\n  007 # twice", instructions="Line one: yes\n\n  indented\tno")
    await owner.attaches("a/цены.csv", "Service,Price\nCleaning,80\n")
    await owner.presses("Add")
    await ada.attaches("labs.txt", "blueheron", "blueheron")
    environment(world.settings)
    await inglenook("export", "clinic", "first")
    assert "is not empty" in (await inglenook("export", "clinic", "first"))[2]

    environment(world.settings, data_dir=tmp_path / "elsewhere", database_url="", redis_url="")
    _, out, _ = await inglenook("import", "first")
    assert "Imported and published clinic" in out
    await inglenook("export", "clinic", "second")
    first, second = (
        (folder.parse(folder.manifest_in(path)), folder.files_in(path))
        for path in (tmp_path / "first", tmp_path / "second")
    )
    assert first == second
    assert first[0].instructions == "Line one: yes\n\n  indented\tno"
    assert list(first[1]) == ["a/цены.csv"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_a_manifest_reads_the_same_however_it_was_saved(encoding):
    assert folder.parse(YAML.replace("\n", "\r\n").encode(encoding)) == folder.parse(YAML.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be a list of keys"),
        (YAML.replace("name: Клиника\n", ""), "'name' is missing"),
        (YAML.replace("instructions", "instruction"), "'instruction' is not a known key"),
        (YAML.replace("public", "everyone"), "'access' must be 'private', 'organisation'"),
        (YAML.replace("clinic", "my clinic"), "'slug': must be up to 48"),
        (YAML + "greeting: Note: hello", "line 5 is not valid YAML"),
        (YAML + "name: Twice", "line 5 is not valid YAML"),
        (YAML + "requests: just one", "'requests' must be a list"),
        (YAML + "requests:\n  - fine\n  - Prices: exact", "'requests', item 2 must be text"),
        ("a: " + "[" * 5000, "YAML"),
    ],
)
async def test_a_broken_manifest_gets_one_sentence(inglenook, tmp_path, text, cause):
    (tmp_path / "agent.yaml").write_text(text, encoding="utf-8")
    status, _, error = await inglenook("import", ".")
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"telegram_bot_token": "1:wrong"}, "Telegram rejected TELEGRAM_BOT_TOKEN"),
        ({"telegram_bot_token": "my token"}, "TELEGRAM_BOT_TOKEN is not valid"),
        ({"slack_bot_token": "xoxb-wrong"}, "Slack rejected SLACK_BOT_TOKEN"),
        ({"slack_app_token": "xapp-wrong"}, "Slack rejected SLACK_APP_TOKEN"),
        ({"slack_app_token": ""}, "SLACK_APP_TOKEN is not set"),
        (
            dict.fromkeys(["telegram_bot_token", "slack_bot_token", "slack_app_token", "port"], ""),
            "No messenger",
        ),
        ({"openai_api_key": "wrong"}, "rejected OPENAI_API_KEY"),
        ({"openai_model": "wrong"}, "Check OPENAI_MODEL"),
        ({"openai_model": ""}, "OPENAI_MODEL is not set"),
        ({"openai_api_key": "", "openai_base_url": ""}, "No model is set"),
        ({"inglenook_limit": "off"}, "did you mean INGLENOOK_LIMITS?"),
        ({"inglenook_operator": "telegram:1,telegram:2"}, "at most one account"),
        ({"data_dir": os.devnull, "database_url": "", "redis_url": ""}, "check DATA_DIR"),
    ],
)
async def test_a_wrong_setting_gets_one_sentence(
    inglenook, environment, with_messengers, changes, cause
):
    environment(with_messengers, **changes)
    status, _, error = await inglenook("serve")
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error
    assert "wrong" not in error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = (
        'OPENAI_MODEL = "one"  # mine\r\n\r\nexport OPENAI_API_KEY=a$b\r\nDATA_DIR=x\r\nPORT=\r\n'
    )
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    read = settings.load(tmp_path / ".env", {"DATA_DIR": "wins"})
    assert (read.openai_model, read.openai_api_key, read.data_dir.name) == ("one", "a$b", "wins")


def test_a_broken_env_line_is_named(tmp_path):
    (tmp_path / ".env").write_text("A=1\n\nOPENAI_API_KEY: secret\n")
    with pytest.raises(Refusal, match="line 3, cannot be read; write it as NAME=value"):
        settings.load(tmp_path / ".env", {})


def test_set_up_writes_a_private_env_file(tmp_path, monkeypatch):
    answers = iter(["", "sk-key", "", "not a token", "1:token", ""])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    monkeypatch.setattr("getpass.getpass", lambda _: next(answers))
    setup.set_up(path := tmp_path / ".env")
    assert path.read_text() == "OPENAI_API_KEY=sk-key\nTELEGRAM_BOT_TOKEN=1:token\n"
    assert path.stat().st_mode & 0o077 == 0


async def test_the_slack_manifest_is_json(inglenook):
    assert json.loads((await inglenook("slack-manifest"))[1])["settings"]["socket_mode_enabled"]


async def test_a_message_in_flight_at_a_kill_is_answered_once(
    environment, with_messengers, world, model, owner, telegram
):
    environment(with_messengers, slack_bot_token="", slack_app_token="")
    await world.stop()
    ada, command = telegram.user(1, "Ada"), (sys.executable, "-m", "inglenook", "serve")
    model.will(lambda seen: asyncio.Future())
    ada.writes("Are you there?")
    first = await asyncio.create_subprocess_exec(*command)
    try:
        await eventually(lambda: model.last.last == "Are you there?" and not telegram.pending)
    finally:
        first.kill()
        await first.wait()

    world.sql("UPDATE workers SET alive_until = 0")  # In place of waiting for its lease to end.
    second = await asyncio.create_subprocess_exec(*command)
    try:
        await ada.reads("OK.")
    finally:
        second.terminate()
    assert await second.wait() == 0
    assert len(ada.messages) == 1


def test_a_manifest_is_never_silently_misread():
    assert folder.parse(YAML.replace(": ", ":\u00a0").encode()) == folder.parse(YAML.encode())
    assert folder.parse(f"{YAML}greeting: Hi  # A comment".encode()).greeting == "Hi"
    with pytest.raises(Refusal, match="line 5 has a # that would drop"):
        folder.parse(f"{YAML}greeting: Ask at desk #4".encode())
    with pytest.raises(Refusal, match="save it as plain text in UTF-8"):
        folder.parse("slug: a\nname: Зубы\ninstructions: x\n".encode("cp1251"))
    for broken in ("? [a, {b: c}]", 'name: "\\UFFFFFFFF"'):
        with pytest.raises(Refusal, match="not valid YAML"):
            folder.parse(broken.encode())


async def test_requests_added_by_a_second_import_are_checked(
    inglenook, environment, settings, model, tmp_path
):
    environment(settings)
    model.always["Checks"] = {"checks": CHECKS}
    for more in ("", "requests: ['Answer price questions, never make up one.']"):
        (tmp_path / "agent.yaml").write_text(YAML + more, encoding="utf-8")
        await inglenook("import", ".")
    assert (await inglenook("eval", "clinic"))[0] == 0


@pytest.mark.parametrize(
    ("is_at_terminal", "judged", "access", "said"),
    [
        (True, "passed", "public", "is open to everyone"),
        (True, "failed", "private", "stays private"),
        (False, "failed", "public", "No adversarial tests have run"),
    ],
)
async def test_at_a_terminal_a_public_import_is_tested_before_it_opens(
    inglenook, environment, settings, model, tmp_path, is_at_terminal, judged, access, said
):
    environment(settings)
    model.always["Judgement"] = verdict(judged)
    (tmp_path / "agent.yaml").write_text("slug: a\nname: A\naccess: public\ninstructions: Help.")
    assert said in (await inglenook("import", tmp_path, is_at_terminal=is_at_terminal))[1]
    assert [tuple(row) for row in sql(settings, "SELECT access FROM agents")] == [(access,)]


async def test_an_import_fetches_its_sources_and_checks_use_that_copy(
    inglenook, environment, settings, model, tmp_path
):
    environment(settings, inglenook_allow_networks="127.0.0.1")
    site = Site()
    async with serving(site.app) as url:
        more = f"requests: [Answer price questions]\nsources: [{{url: '{url}/news.txt'}}]\n"
        (tmp_path / "agent.yaml").write_text(YAML + more)
        status, out, _ = await inglenook("import", tmp_path)
        assert (status, f"Read {url}/news.txt as news.txt." in out) == (0, True)
        await inglenook("eval", "clinic")
    assert "Booked." in model.requests("Checks")[-1].text
    assert len(site.requests) == 1
