import asyncio

import pytest

from bots.serving import running
from bots.telegram import drawing
from core.chat import watching
from core.errors import Refusal
from core.messages import Card, Text
from tests.standins.model import build, call
from tests.standins.server import eventually
from tests.standins.telegram import TOKEN, Refused


@pytest.fixture
async def service(with_messengers, model, telegram):
    only = {"slack_bot_token": "", "slack_app_token": "", "inglenook_operator": "telegram:9"}
    async with running(with_messengers.model_copy(update=only)) as (service, _):
        operator = telegram.user(9, "Olga")
        model.will(build(name="Clinic", instructions="x"), kind="BuilderAnswer")
        await operator.says("A desk.", expecting="/ 100")
        await operator.says("/publish@desk_bot", expecting="published")
        operator.presses("Open to everyone")
        await operator.reads("Anyone can use it")
        yield service


@pytest.fixture
def ada(service, telegram):
    return telegram.user(1, "Ada")


async def test_markdown_arrives_as_formatting_with_no_preview_or_mention(model, ada):
    model.will("* **Cost**: 2*3 <5 & a_b [here](https://a.example/?q=1) [you](tg://user?id=1)")
    sent = await ada.says("Price?")
    assert "Cost: 2*3 <5 & a_b here you" in sent.text
    assert [(each["type"], each.get("url")) for each in sent.entities] == [
        ("bold", None),
        ("text_link", "https://a.example/?q=1"),
    ]
    assert not sent.previews_links


async def test_a_persons_text_on_a_card_stays_text(ada):
    typed = "**<b>[x](https://a.example)</b>** 😀"
    sent = await ada.says(f"/memory add {typed}")
    assert sent.text.endswith(typed)
    assert [each["type"] for each in sent.entities] == ["blockquote"]


async def test_rejected_formatting_is_sent_again_as_plain_text(model, telegram, ada):
    telegram.will_refuse["sendMessage"].append(Refused("Bad Request: can't parse entities"))
    model.will("**Bold**")
    sent = await ada.says("Hi")
    assert (sent.text, sent.entities) == ("Bold", [])


async def test_an_update_that_cannot_be_parsed_blocks_nobody(telegram, ada):
    telegram.push(message={"message_id": "not even a number"})
    telegram.push(message="nonsense")
    telegram.push(a_kind_from_next_year={})
    ada.writes(rich_message={"blocks": [{"type": "hologram"}]})
    ada.writes("Broken \ud83d and \x00 text")
    await eventually(lambda: len(ada.messages) == 2)
    assert "can't read that kind" in ada.messages[0].text
    assert ada.messages[-1].text == "OK."


@pytest.mark.logs_errors
async def test_an_update_is_confirmed_only_once_it_is_stored(service, telegram, ada, monkeypatch):
    def full_disk(db, events):
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(service.inbox, "put", full_disk)
        polls = telegram.polls
        ada.writes("Hi")
        await eventually(lambda: telegram.polls > polls)
        assert telegram.pending[-1]["message"]["text"] == "Hi"
    assert (await ada.reads()).text == "OK."


async def test_flood_control_delays_a_reply_and_a_block_ends_it(service, telegram, ada):
    telegram.will_refuse["sendMessage"].append(Refused("Too Many Requests", 429, retry_after=1))
    assert (await ada.says("Hi")).text == "OK."

    telegram.blocked_by.add(1)
    ada.writes("Bye")
    await telegram.user(2, "Ben").says("Hi")
    await service.settled()
    assert len(ada.messages) == 1


async def test_files_travel_both_ways(model, telegram, ada, caplog):
    model.will(call("send_file", name="Отчёт (март).txt"))
    ada.attaches("Отчёт (март).txt", "Гемоглобин 140".encode(), "Send it back")
    await eventually(lambda: len(ada.messages) == 2)
    assert "Гемоглобин 140" in model.last.context
    assert ada.messages[1].document == ("Отчёт (март).txt", "Гемоглобин 140".encode())

    ada.attaches("big.pdf", b"x", size=21 * 2**20)
    await ada.reads("larger than 20 MB")
    telegram.will_refuse["getFile"].append(Refused("Bad Gateway", 502))
    ada.attaches("lost.txt", b"x")
    await ada.reads("Not read in lost.txt")
    assert TOKEN not in caplog.text


async def test_a_slow_answer_shows_a_draft(model, telegram, ada, monkeypatch):
    monkeypatch.setattr(watching, "TICK_S", 0.01)

    async def slowly(seen):
        await eventually(lambda: telegram.drafts[1])
        return "At last."

    model.will(slowly)
    assert (await ada.says("Hi")).text == "At last."


async def test_a_token_revoked_while_serving_is_named(with_messengers, telegram):
    telegram.will_refuse["getUpdates"] += [Refused("Conflict", 409), Refused("Unauthorized", 401)]
    async with running(with_messengers) as (_, listeners):
        with pytest.raises(Refusal, match="Telegram rejected TELEGRAM_BOT_TOKEN"):
            await asyncio.gather(*listeners)


async def test_naming_another_operator_unseats_the_last(with_messengers, slack, telegram, capsys):
    slack.user("U1", "Olga")
    first, second = telegram.user(1, "Olga"), telegram.user(2, "Pia")
    for named in ("telegram:1,slack:U1", "telegram:2,slack:U1"):
        async with running(with_messengers.model_copy(update={"inglenook_operator": named})):
            answers = [(await each.says("/build")).text[:12] for each in (first, second)]
    assert answers == ["Only members", "You are talk"]
    assert "To become its operator" not in capsys.readouterr().out


async def test_a_small_table_is_native_or_else_monospaced(model, telegram, ada):
    operator = telegram.user(9, "Olga")
    model.will(build(outputs=[{"name": "Prices", "format": "table"}]), kind="BuilderAnswer")
    await operator.says("As a table.", expecting="version 2: 60")
    await operator.says("/publish", expecting="version 2, is published")
    table = call("make_table", columns=["Service", "Price"], rows=[["<b>X-ray", "35"]])
    model.will(table, "", table, "")
    assert (await ada.says("/run")).table == [["Service", "Price"], ["<b>X-ray", "35"]]

    telegram.will_refuse["sendRichMessage"].append(Refused("Bad Request: not supported"))
    sent = await ada.says("/run")
    assert (sent.text, sent.entities[0]["type"]) == ("Service  | Price\n<b>X-ray | 35", "pre")


@pytest.mark.logs_errors
async def test_an_upload_that_fails_is_retried_or_admitted(model, telegram, ada):
    telegram.will_refuse["sendDocument"] += [Refused("Bad Gateway", 502)]
    ada.writes("/export")
    await eventually(lambda: any(each.document for each in ada.messages))
    telegram.will_refuse["sendDocument"] += [Refused("Request Entity Too Large", 413)]
    await ada.says("/export", expecting="would not take my-data.zip")


async def test_the_message_that_held_a_key_is_deleted(service, model, telegram):
    operator = telegram.user(9, "Olga")
    tool = {
        "kind": "http",
        "name": "crm",
        "description": "x",
        "url": "https://crm.example",
        "auth": "bearer",
    }
    model.will(build(tools=[tool]), kind="BuilderAnswer")
    await operator.says("Add the CRM.", expecting="Built version 2")
    operator.presses("Enter the key for https://crm.example")
    await operator.says("sk-blueheron", expecting="is saved")
    assert [chat for chat, _ in telegram.deleted] == [9]


@pytest.mark.parametrize(
    "text", ["Write to <your name> at <desk>.", "<div>\nTake 5 mg\n</div>", "[cleaning]: 80"]
)
def test_what_looks_like_html_or_a_link_definition_is_not_dropped(text):
    [part] = drawing.split(Card((Text(f"Note\n\n{text}", "markdown"),)))
    assert part.content.text.endswith(text)


@pytest.mark.parametrize(
    "text", [f"|a|{'w' * 3000}|\n|-|-|\n" + "|a|b|\n" * 3000, "- " * 3000 + "x"]
)
def test_no_answer_swells_into_thousands_of_messages(text):
    assert len(drawing.split(Card((Text(text, "markdown"),)))) < 10
