"""`inglenook serve` as its own process, under the conditions of a real company's network."""

import asyncio
import contextlib
import os
import re
import ssl
import sys

import aiohttp
import pytest
import trustme

from tests import servers
from tests.core.documents.samples import pdf
from tests.databases import only_on_postgresql
from tests.standins import model as model_standin
from tests.standins import model_quirks as quirks
from tests.standins import slack as slack_standin
from tests.standins import telegram as telegram_standin
from tests.standins.model import build, call, sse
from tests.standins.proxy import PASSWORD, Proxy
from tests.standins.server import serving

RATE_LIMIT = {"type": "too_many_requests", "message": "Please retry after 0.01 seconds."}


@contextlib.asynccontextmanager
async def inglenook(command, folder, environment):
    """Yields the first line that it prints. Its log goes to a file named after the command."""
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    with (folder / f"{command}.log").open("w") as log:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "inglenook", command),
            env=inherited | environment,
            cwd=folder,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
        )
    try:
        first_line = (await process.stdout.readline()).decode()
        assert first_line, (folder / f"{command}.log").read_text()
        yield first_line
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()


async def becomes_ready(site, status):
    async with aiohttp.ClientSession() as client, asyncio.timeout(40):
        while (await client.get(f"{site}/readyz")).status != status:
            await asyncio.sleep(0.05)


def settings_for(model, telegram):
    return {
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "OPENAI_API_KEY": model_standin.KEY,
        "OPENAI_MODEL": model_standin.NAME,
        "TELEGRAM_BOT_TOKEN": telegram_standin.TOKEN,
        "TELEGRAM_API_URL": telegram.url,
        "INGLENOOK_LIMITS": "off",
        "PORT": "0",
    }


@pytest.fixture
async def behind_a_proxy(tmp_path):
    """The three services over https, and a .env that names the proxy and its authority."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    services = (
        model_standin.ModelServer(),
        slack_standin.SlackServer(),
        telegram_standin.TelegramServer(),
    )
    async with contextlib.AsyncExitStack() as stack:
        proxy = await stack.enter_async_context(Proxy().running())
        for each in services:
            proxy.guard(each.app)
            each.url = await stack.enter_async_context(serving(each.app, tls))
        (tmp_path / ".env").write_text(f"HTTPS_PROXY={proxy.url}\nSSL_CERT_FILE=company.pem\n")
        yield proxy, *services
    assert not any(each.refused for each in services)


def with_slack(settings, slack):
    return settings | {
        "SLACK_BOT_TOKEN": slack_standin.BOT_TOKEN,
        "SLACK_APP_TOKEN": slack_standin.APP_TOKEN,
        "SLACK_API_URL": f"{slack.url}/api/",
    }


async def test_a_price_list_sent_in_slack_answers_a_visitor_in_telegram(behind_a_proxy, tmp_path):
    proxy, model, slack, telegram = behind_a_proxy
    model.quirks = quirks.Azure()
    olga, ada = slack.user("UOLGA", "Olga"), telegram.user(1, "Ada")

    async with inglenook(
        "serve", tmp_path, with_slack(settings_for(model, telegram), slack)
    ) as line:
        site = line.split()[-1]
        model.will(build(name="Clinic", instructions="Answer from the list."), kind="BuilderAnswer")
        owner = await olga.mentions("Answer price questions from our list.")
        await owner.reads("/ 100")

        slack.refuses_handshakes = True
        await slack.drop_socket()
        await becomes_ready(site, 503)
        slack.refuses_handshakes = False
        await becomes_ready(site, 200)

        await owner.attaches("prices.pdf", pdf("A crown costs 640 euros."))
        await owner.reads("Add 1 file")
        await owner.presses("Add")
        await owner.reads("version 2: 60 / 100")
        await owner.presses("Check, then publish")
        await owner.reads("is published")
        await owner.presses("Open to everyone")
        await owner.reads("Anyone can use it")

        await ada.says("/start clinic", expecting="Clinic")
        model.will(
            sse({"type": "error", "error": RATE_LIMIT}),
            call("remember", fact="Needs a crown", replaces=None),
            lambda seen: re.search(r"A crown costs \d+ euros", seen.text)[0],
        )
        assert (await ada.says("How much is a crown?")).text == "A crown costs 640 euros"
        ada.attaches("scan.txt", b"Tooth 36", "And this?")
        await ada.reads("OK.")
        assert "Tooth 36" in model.last.context

    assert "input" in model.last.body
    assert slack.redirected
    assert not proxy.bypassed
    log = (tmp_path / "serve.log").read_text()
    assert "handshake was refused" in log
    assert PASSWORD not in log
    assert '"error"' not in log


async def test_no_proxy_holds_for_all_three_services(behind_a_proxy, tmp_path):
    proxy, model, slack, telegram = behind_a_proxy
    settings = with_slack(settings_for(model, telegram), slack) | {
        "NO_PROXY": "a.example,127.0.0.1"
    }
    async with inglenook("serve", tmp_path, settings):
        await slack.connected()
    assert {"/api/auth.test", "/socket", "/v1/models"} <= set(proxy.bypassed)
    assert any(path.endswith("/getMe") for path in proxy.bypassed)


@only_on_postgresql
@pytest.mark.parametrize("pool_mode", ["session", "transaction"])
async def test_serve_and_a_worker_run_through_pgbouncer(
    new_postgresql, model, telegram, tmp_path, pool_mode
):
    if not servers.PGBOUNCER:
        assert not os.environ.get("REQUIRE_SERVERS"), "PgBouncer must be installed"
        pytest.skip("PgBouncer is not installed (apt install pgbouncer).")
    empty = {name.upper(): value for name, value in new_postgresql("template0").items()}
    olga, people = telegram.user(9, "Olga"), [telegram.user(n, f"P{n}") for n in range(10, 30)]
    model.always["agent"] = lambda seen: f"Heard {seen.last}"

    with servers.pgbouncer(empty["DATABASE_URL"], pool_mode) as pooler:
        settings = settings_for(model, telegram) | empty | {"DATABASE_URL": pooler.url}
        settings["INGLENOOK_OPERATOR"] = "telegram:9"
        async with inglenook("serve", tmp_path, settings):
            model.will(build(name="Clinic", instructions="x"), kind="BuilderAnswer")
            await olga.says("A desk.", expecting="/ 100")
            await olga.says("/publish", expecting="published")
            olga.presses("Open to everyone")
            await olga.reads("Anyone can use it")
        # The second start meets whatever the first left on the pooler's server connections.
        async with inglenook("serve", tmp_path, settings), inglenook("worker", tmp_path, settings):
            for text in ("One", "Two"):
                await asyncio.gather(
                    *(each.says(text, expecting=f"Heard {text}") for each in people)
                )

    assert (tmp_path / "serve.log").read_text() + (tmp_path / "worker.log").read_text() == ""
