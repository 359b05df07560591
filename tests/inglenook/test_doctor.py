"""`inglenook doctor`, with and without --live."""

import asyncio
import contextlib
import logging
import socket

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from core.errors import Refusal
from core.model import retries
from core.model.types import FailureKind, Reply
from core.proxy import proxy_advice
from inglenook import llm, settings
from inglenook.commands.doctor import command, live, mail, network
from inglenook.commands.doctor import model as model_rehearsal
from inglenook.commands.doctor.command import doctor
from inglenook.commands.serve import run_server
from tests.standins import model_quirks as quirks
from tests.standins.model import KEY, TRANSCRIBER, Fail, build, call, check, silence
from tests.standins.proxy import PASSWORD, Proxy
from tests.standins.telegram import Refused


def capable(seen):
    if seen.pictures:
        return "Red."
    return call("remember", fact="Bees") if seen.tools and not seen.results else "Done."


@pytest.fixture
def examine(with_messengers, model, capsys, caplog, monkeypatch):
    """Runs the doctor. Returns all that it printed, and the lines that say what to mend."""
    caplog.set_level(
        "WARNING", "core.model"
    )  # So that the doctor's own level is undone afterwards.
    monkeypatch.setattr(live, "PAUSE_S", 0.01)
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0)
    model.always |= {
        "agent": capable,
        "BuilderAnswer": build(name="Bikes", instructions="12 euros."),
        "Checks": {"checks": [check("a puncture repair costs 12 euros", "How much?")]},
    }

    async def examine(is_live=False, **changes):
        status = await doctor(with_messengers.model_copy(update=changes), live=is_live)
        printed = capsys.readouterr().out
        mends = [line for line in printed.splitlines() if line.startswith("MEND")]
        assert status == bool(mends)
        return printed, mends

    return examine


@pytest.mark.parametrize("server", [quirks.Plain, quirks.Azure, quirks.Anthropic])
async def test_it_sends_the_model_all_that_the_service_will(examine, model, slack, server):
    model.quirks, model.meanings = server(), [["tyre"], ["hours"]]
    extras = {"inglenook_embeddings_model": "e", "inglenook_transcription_model": TRANSCRIBER}
    printed, mends = await examine(**extras)
    assert not mends
    assert {each.kind for each in model.seen} == {"agent", "BuilderAnswer", "Checks", "Judgement"}
    assert any(each.results for each in model.seen)
    assert any(each.pictures for each in model.seen)
    assert (len(model.embedded), len(model.transcribed)) == (1, 1)
    assert ("through the Responses API" in printed) is (server is quirks.Azure)
    assert not slack.posted


async def test_each_wrong_token_is_named(examine):
    wrong = {
        "openai_api_key": "wrong",
        "telegram_bot_token": "1:wrong",
        "slack_app_token": "xapp-1",
    }
    _, mends = await examine(**wrong)
    assert len(mends) == len(wrong)
    for name in wrong:
        assert any(name.upper() in line for line in mends)


async def test_a_refusal_is_given_in_the_servers_words_with_no_secret(examine, model):
    words = f"Schemas are off for {KEY}, also known as sk-abc***xyz."
    model.always["BuilderAnswer"] = Fail(400, {"message": words, "code": "no_schemas"})
    _, [line] = await examine()
    assert line.startswith("MEND The builder: The model service refused the request. (status 400")
    assert "no_schemas: Schemas are off for [secret], also known as [secret]." in line


@pytest.mark.parametrize(
    ("answers", "told"),
    [
        (["Hi", "I will."], "the model called none"),
        (["Hi", call("remember", fact="Bees"), "Kept.", "Blue."], "did not see it"),
        (["Hi", silence], "no whole answer came"),
    ],
)
async def test_a_model_that_falls_short_is_told_apart(examine, model, monkeypatch, answers, told):
    monkeypatch.setattr(model_rehearsal, "STEP_DEADLINE_S", 2)
    model.will(*answers)
    _, [line] = await examine()
    assert told in line


async def test_a_fallback_does_not_hide_the_models_failure(examine, model):
    model.names.remove("stand-in-model")
    printed, [line] = await examine(inglenook_fallback_model="judge", openai_model="gone")
    assert "Check OPENAI_MODEL" in line
    assert "ok   The fallback judge: it answers" in printed


async def test_a_socket_that_never_opens_is_found(examine, slack):
    slack.refuses_handshakes = True
    _, [line] = await examine()
    assert "handshake was refused" in line


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")
@pytest.mark.parametrize(("password", "is_right"), [("p@ss/w#rd", True), ("heron-1", False)])
async def test_mail_is_tried_with_credentials_as_people_paste_them(examine, password, is_right):
    def authenticate(server, session, envelope, mechanism, given):
        is_known = (given.login, given.password) == (b"desk@clinic.example", b"p@ss/w#rd")
        return AuthResult(success=is_known, handled=False)

    options = {"authenticator": authenticate, "auth_required": True, "auth_require_tls": False}
    loop = asyncio.get_running_loop()
    server = await loop.create_server(
        lambda: SMTP(object(), hostname="x", **options), "127.0.0.1", 0
    )
    with contextlib.closing(server):
        typed = (
            f"smtp://desk@clinic.example:{password}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        )
        url = settings.validated({"INGLENOOK_SMTP_URL": typed}).inglenook_smtp_url
        printed, mends = await examine(
            inglenook_smtp_url=url, inglenook_mail_from="d@clinic.example"
        )
    assert ["wrong user or password" in line for line in mends] == [True] * (not is_right)
    assert ("ok   Mail" in printed) is is_right
    assert password not in printed


@pytest.fixture
def closed_port():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        yield not_listening.getsockname()[1]


@pytest.fixture
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


async def found_by(examination, settings, **changes):
    return [each async for each in examination(settings.model_copy(update=changes))]


@pytest.mark.parametrize("path", ["", "/api"])
async def test_an_address_with_no_version_gets_one(examine, settings, model, path):
    url = model.url + path
    _, [first, second] = await examine(
        openai_base_url=url,
        inglenook_embeddings_model="e",
        inglenook_embeddings_url=url + "/x",
        inglenook_embeddings_key=KEY,
    )
    assert f"Set OPENAI_BASE_URL to {model.url}/v1" in first
    assert f"Set INGLENOOK_EMBEDDINGS_URL to {model.url}/v1 or {url}/x/v1." in second
    async with llm.open_model(settings.model_copy(update={"openai_base_url": url})) as lineup:
        with pytest.raises(Refusal, match=f"Set OPENAI_BASE_URL to {model.url}/v1"):
            await llm.verify(lineup)


async def test_a_wrong_judge_is_named_once(examine):
    _, [line] = await examine(inglenook_judge_model="gone")
    assert "Check INGLENOOK_JUDGE_MODEL and OPENAI_BASE_URL" in line


async def test_a_server_that_lacks_a_feature_is_not_called_down(examine, model):
    model.will(*[Fail(501, {"message": "No audio input."})] * 3, kind="transcription")
    _, [line] = await examine(inglenook_transcription_model=TRANSCRIBER)
    assert "does not offer this" in line
    assert "INGLENOOK_TRANSCRIPTION_URL" in line


async def test_a_model_with_no_tools_is_tried_no_further(examine, model):
    refusal = Fail(400, {"message": "It does not support tools"})
    model.always["agent"] = lambda seen: refusal if seen.tools else "Hi"
    _, [line] = await examine()
    assert "cannot call tools" in line
    assert {each.kind for each in model.seen} == {"agent"}


@pytest.mark.parametrize(
    ("answers", "told"),
    [
        ([Reply("Passed.")] * 2, "not valid JSON"),
        ([Reply('So: {"mood": "good"}')] * 2, "a field was missing or wrong"),
        ([Reply("")] * 2, "was empty"),
        (
            [Reply('{"ver', cut_by=FailureKind.CAPPED), Reply("Passed.")],
            "INGLENOOK_MODEL_MAX_TOKENS",
        ),
    ],
)
async def test_it_says_why_an_answer_is_of_no_use(examine, monkeypatch, answers, told):
    replies = iter(answers)

    class Judge:
        async def complete(self, request, on_text=None):
            return next(replies) if request.answer.name == "Judgement" else Reply("")

    monkeypatch.setattr(llm, "judge", lambda *_: Judge())
    _, [_, line] = await examine()
    assert told in line


async def test_a_dead_proxy_is_named_once_for_each_service(
    examine, no_proxies, monkeypatch, closed_port
):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{closed_port}")
    printed, mends = await examine()
    assert ["check HTTP_PROXY" in line for line in mends] == [True] * 3
    assert "add 127.0.0.1 to NO_PROXY" in mends[0]
    assert printed.count("To call it directly, add 127.0.0.1 to NO_PROXY") == 3
    assert "To mend: 3." in printed
    assert "HTTPS_PROXY" not in printed
    assert "--live" not in printed


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("https://model.example", "; check https_proxy"),
        ("http://10.0.0.7:8000", "; check HTTP_PROXY, or add 10.0.0.7 to NO_PROXY"),
        ("http://ollama:11434", "; check HTTP_PROXY, or add ollama to NO_PROXY"),
        ("https://direct.example", ""),
    ],
)
def test_only_the_proxy_in_use_is_named(no_proxies, monkeypatch, url, told):
    monkeypatch.setenv("https_proxy", "one.example:3128")
    monkeypatch.setenv("HTTP_PROXY", "two.example:3128")
    monkeypatch.setenv("NO_PROXY", "direct.example")
    assert proxy_advice(url) == told


async def test_a_proxy_that_wants_a_password_says_so(examine, no_proxies, monkeypatch):
    async with Proxy().running() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace(PASSWORD, "egret"))
        printed, mends = await examine()
    assert ["user and password" in line and "HTTP_PROXY" in line for line in mends] == [True] * 3
    assert "egret" not in printed


async def test_https_on_a_plain_port_is_found(examine, with_messengers):
    names = ("openai_base_url", "telegram_api_url", "slack_api_url")
    _, mends = await examine(
        **{name: getattr(with_messengers, name).replace("http", "https") for name in names}
    )
    assert ["use http://" in line for line in mends] == [True] * 3


async def test_a_taken_port_is_a_fault_unless_our_serve_has_it(examine, settings, model, tmp_path):
    strangers = int(model.url.rpartition(":")[2])
    _, [line] = await examine(port=strangers)
    assert "Another program has port" in line
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    elsewhere = {"database_url": "", "data_dir": tmp_path / "other"}
    assert (await found_by(network.examine_port, settings, port=port))[0].is_ok
    async with run_server(settings.model_copy(update={"port": port})):
        [ours] = await found_by(network.examine_port, settings, port=port)
        [moved] = await found_by(network.examine_port, settings, port=strangers)
        [other] = await found_by(network.examine_port, settings, port=port, **elsewhere)
    assert (ours.is_ok, moved.is_ok, other.is_ok) == (True, False, False)


async def test_a_line_of_env_that_is_overridden_is_noted(examine, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("SSL_CERT_FILE=missing.pem")  # The tests set another.
    printed, _ = await examine()
    assert "note SSL_CERT_FILE in .env is not used" in printed


async def test_ollamas_own_embeddings_are_told_from_an_outage(examine, model):
    model.quirks.own_api = {"embeddings": {"embedding": []}}
    _, [line] = await examine(
        inglenook_embeddings_model="e",
        inglenook_embeddings_url=f"{model.url}/api",
        inglenook_embeddings_key=KEY,
    )
    assert f"try {model.url}/v1" in line


@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("smtps://127.0.0.1:{port}", "use smtp://"),
        ("smtp://127.0.0.1:{port}", "wants a sign-in"),
        ("smtp://127.0.0.1:{closed}", "check the host and the port"),
    ],
)
async def test_each_mail_failure_has_its_own_mend(settings, closed_port, url, told):
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(object(), hostname="x", auth_required=True, auth_require_tls=False),
        "127.0.0.1",
        0,
    )
    with contextlib.closing(server):
        url = url.format(port=server.sockets[0].getsockname()[1], closed=closed_port)
        [finding] = await found_by(
            mail.examine, settings, inglenook_smtp_url=url, inglenook_mail_from="d@clinic.example"
        )
    assert told in finding.text


async def test_a_terminal_alone_is_well_and_a_warning_is_a_note(examine, monkeypatch):
    async def warning(settings):
        logging.getLogger("core.storage").warning("Mind %s.", KEY)
        yield command.ok("It goes on.")

    monkeypatch.setattr(command, "_redis", warning)
    tokens = dict.fromkeys(["telegram_bot_token", "slack_bot_token", "slack_app_token"], "")
    printed, mends = await examine(port=None, **tokens)
    assert not mends
    assert "only in the terminal" in printed
    assert "\nnote Mind [secret].\n" in printed


OPERATOR = {"inglenook_operator": "telegram:9,slack:UOLGA"}


@pytest.fixture
async def operator(telegram, slack):
    """Presses the doctor's button in each messenger."""
    in_slack, in_telegram = slack.user("UOLGA", "Olga"), telegram.user(9, "Olga")
    telegram.known_chats.add(9)

    async def press():
        await in_slack.reads("Please press")
        await in_slack.presses("Press here")
        await in_telegram.reads("Please press")
        in_telegram.presses("Press here")

    pressing = asyncio.create_task(press())
    yield in_telegram
    pressing.cancel()


async def test_live_writes_only_to_the_operator_and_loses_nobodys_message(
    examine, with_messengers, operator, telegram, slack
):
    (ada := telegram.user(1, "Ada")).writes("/help")
    printed, mends = await examine(is_live=True, **OPERATOR)
    assert not mends
    for step in ("edit it", "stream an answer", "download it", "receive a button's press"):
        assert printed.count(step) == 2
    assert {chat for chat, sent in telegram.chats.items() if sent} == {9}
    assert {each.channel for each in slack.posted} == {"DUOLGA"}
    assert telegram.drafts[9]
    assert any(each.document and each.document[1][:4] == b"%PDF" for each in operator.messages)

    told = len(operator.messages)
    async with run_server(with_messengers) as (service, _):
        await ada.reads("/erase")
        await service.settled()
    assert len(operator.messages) == told


async def test_live_works_beside_a_running_service(examine, with_messengers, operator, caplog):
    async with run_server(with_messengers.model_copy(update=OPERATOR)):
        printed, mends = await examine(is_live=True)
    assert not mends
    assert printed.count("ok   Telegram: receive") == printed.count("ok   Slack: receive") == 1
    assert "Another program" not in caplog.text + printed


async def test_live_reports_what_a_fallback_would_hide(examine, telegram, slack, monkeypatch):
    monkeypatch.setattr(live, "PRESS_WAIT_S", 0)
    slack.user("UOLGA", "Olga")
    telegram.known_chats.add(9)
    telegram.will_refuse["sendRichMessage"].append(Refused("Not Found: method not found", 404))
    slack.scopes.discard("files:write")
    _, mends = await examine(is_live=True, **OPERATOR)
    told = "\n".join(mends)
    assert "Telegram: show a table. Telegram refused sendRichMessage (Not Found: method not" in told
    assert "Slack: upload a PDF. Slack refused files.upload.v2 (missing_scope)" in told
    assert told.count("No press arrived") == 2


async def test_live_needs_a_chat_that_is_the_operators(examine, telegram):
    _, [in_slack, in_telegram] = await examine(is_live=True, inglenook_operator="telegram:9")
    assert "no account there yet" in in_slack
    assert "Open https://t.me/desk_bot as the operator, and press Start" in in_telegram
