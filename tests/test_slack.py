import asyncio
import io
import zipfile

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from bots.serving import running
from bots.slack import drawing
from core.messages import Button, Card, Text
from tests.standins.model import build, call
from tests.standins.server import eventually, serving
from tests.standins.slack import BOT, CHANNEL
from tests.standins.slack_rules import blocks_are_valid, pings, shown
from tests.test_page import TUTOR
from tests.world import CODE


@pytest.fixture
async def service(with_messengers):
    async with running(with_messengers) as (service, _):
        yield service


@pytest.fixture
def olga(service, slack):
    return slack.user("UOLGA", "Olga")


@pytest.fixture
async def thread(model, olga):
    model.will(build(name="Clinic", instructions="x"), kind="BuilderAnswer")
    thread = await olga.mentions("A desk.")
    await thread.reads("Built version 1")
    await thread.reads("/ 100")
    return thread


async def test_a_mention_that_arrives_three_times_is_one_turn(service, model, slack, olga):
    message = {"user": olga.id, "channel": CHANNEL, "ts": "1.1", "text": f"<@{BOT}> A desk."}
    mention = {"type": "app_mention", **message}
    await asyncio.gather(
        *map(
            slack.emit,
            [mention, {**message, "type": "message", "channel_type": "channel"}, mention],
        )
    )
    await service.settled()
    assert len(model.seen) == 1
    assert [(each.thread, each.text) for each in slack.posted] == [("1.1", "Tell me more.")]


@pytest.mark.logs_errors
async def test_an_envelope_that_was_not_stored_is_not_acknowledged(
    service, slack, olga, monkeypatch, caplog
):
    def full_disk(db, events):
        raise OSError

    message = {"type": "app_mention", "user": olga.id, "channel": CHANNEL, "ts": "1.1"}
    message["text"] = f"<@{BOT}> blueheron"
    with monkeypatch.context() as patch:
        patch.setattr(service.inbox, "put", full_disk)
        lost = await slack.push("events_api", slack.wrapped(message))
        await eventually(lambda: "OSError" in caplog.text)
    await slack.emit(message)
    assert lost not in slack.acknowledged
    assert "blueheron" not in caplog.text
    await eventually(lambda: slack.posted)


async def test_what_is_not_for_us_or_cannot_be_read_is_acknowledged_and_dropped(
    service, slack, olga
):
    base = {"type": "message", "channel_type": "channel", "user": olga.id, "channel": CHANNEL}
    await slack.emit({**base, "ts": "1.1", "text": "Lunch?"})
    await slack.emit({**base, "ts": "1.2", "thread_ts": "1.1", "text": "help"})
    await slack.emit({**base, "subtype": "message_changed", "message": {"text": f"<@{BOT}>"}})
    await slack.emit({**base, "text": f"<@{BOT}> with no ts"})
    await service.settled()
    assert not slack.posted


async def test_a_request_is_kept_as_it_was_typed(model, thread):
    typed = "Fees &lt;5 &amp; see <http://a.example|a.example>, <https://b.example|the list>, <#C1|desk>"
    await thread.writes(typed, subtype="thread_broadcast")
    await thread.reads("Tell me more.")
    assert (
        model.requests("BuilderAnswer")[-1].last
        == "Fees <5 & see a.example, the list (https://b.example), #desk"
    )


@pytest.mark.parametrize(
    ("facts", "builds", "manages"),
    [
        ({}, True, False),
        ({"is_admin": True}, True, True),
        ({"is_owner": True}, True, True),
        ({"is_restricted": True}, False, False),
        ({"is_ultra_restricted": True}, False, False),
        ({"is_admin": True, "team_id": "TOTHER"}, False, False),
        ({"is_admin": True, "deleted": True}, False, False),
    ],
)
async def test_roles_come_from_slack(slack, thread, facts, builds, manages):
    someone = slack.user("USAM", "Sam", **facts)
    assert ("Tell me more" in (await (await someone.mentions("A bot.")).reads()).text) == builds
    assert ("The versions of" in (await someone.joins(thread).says("versions")).text) == manages


async def test_a_change_in_slack_reaches_a_linked_telegram_account_at_once(
    slack, telegram, olga, thread
):
    phone = telegram.user(1, "Olga")
    code = CODE.search((await phone.says("/link")).text)[0]
    await olga.commands(f"link {code}")
    await olga.reads("Is this you?")
    await olga.presses("Link")
    await phone.reads("Olga (@olga, Slack)")
    phone.presses("Link")
    await phone.reads("are linked")
    await phone.says("/versions", expecting="The versions of Clinic")
    await phone.says("/profile", expecting="Europe/Rome")

    slack.users[olga.id]["deleted"] = True
    await slack.emit({"type": "user_change", "user": slack.users[olga.id]})
    await phone.says("/versions", expecting="Only an agent's managers")


async def test_personal_cards_go_to_the_direct_chat(service, olga, thread):
    public = len(thread.messages)
    await thread.writes("memory")
    await olga.reads("What Clinic keeps about you")
    await olga.presses("Add a note")
    await olga.submits(**{"(answer)": "Vegan"})
    await olga.reads("Remembered")
    assert (await thread.commands("export"))["text"] == "I will answer in our direct messages."
    name, content = (await eventually(lambda: [m for m in olga.messages if m.file]))[0].file
    assert name == "my-data.zip"
    assert b"Vegan" in zipfile.ZipFile(io.BytesIO(content)).read("data.json")
    assert len(thread.messages) == public


async def test_nothing_that_a_model_or_a_person_writes_can_ping(slack, model, thread):
    model.will({"reply": "<!channel> <@UOLGA> https://a.example"}, kind="BuilderAnswer")
    await thread.says("Hi")
    await thread.says(f"<@{BOT}> /experience add &lt;!here&gt;", expecting="<!here>")
    assert not any(each.pings or each.unfurls for each in slack.posted)


@given(
    st.lists(st.sampled_from(["слово ", "<!here>", "\n", "&" * 900, "x" * 5000])),
    st.sampled_from(["markdown", "plain", "quote"]),
    st.integers(0, 60),
)
def test_any_card_fits_and_loses_no_word(pieces, style, count):
    texts = (Text("".join(pieces) + ".", style), *[Text("Title", "heading")] * count)
    parts = drawing.split(Card(texts, tuple(Button("y" * 90, str(n)) for n in range(count))))
    for part in parts:
        assert blocks_are_valid(part.blocks)
        assert len(part.notification) <= 4000
        assert not pings(part.notification, part.blocks)
    letters = [c for part in parts for c in shown(part.blocks) if c.isalpha()]
    assert letters == [c for text in texts for c in text.text if c.isalpha()]


async def test_rejected_blocks_are_sent_again_as_text_and_keep_their_buttons(slack, thread):
    slack.will_fail["chat.postMessage"] += [
        web.json_response(
            {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "0"}
        ),
        "invalid_blocks",
    ]
    assert not (await thread.says("experience", expecting="The experience of Clinic")).blocks
    assert list((await thread.reads("Choose:")).buttons) == ["Add a lesson"]


async def test_a_card_whose_message_was_deleted_is_posted_anew(slack, thread):
    slack.will_fail["chat.update"].append("message_not_found")
    await thread.says("rerun evaluation", expecting="/ 100")


async def test_a_file_with_no_text_reaches_the_builder(thread):
    await thread.attaches("prices.csv", b"Service,Price\nCleaning,80\n")
    await thread.reads("Add 1 file to Clinic?")
    await thread.presses("Add")
    await thread.reads("Added prices.csv")


async def test_the_token_goes_to_no_other_host(slack, thread):
    reached, elsewhere = [], web.Application()

    async def record(request):
        reached.append(request)
        return web.Response()

    elsewhere.router.add_get("/", record)
    async with serving(elsewhere) as url:
        files = [slack.keep_file(f"{name}.txt", b"x") for name in ("moved", "login", "outside")]
        slack.files[files[0]["id"]] = web.Response(status=302, headers={"Location": url})
        slack.files[files[1]["id"]] = web.Response(text="<html>Sign in", content_type="text/html")
        files[2]["url_private"] = url
        await thread.writes("", subtype="file_share", files=files)
        assert (await thread.reads("Not read")).text.count("Not read in") == 3
    assert not reached


async def test_a_small_table_is_a_table_block(model, olga, thread):
    model.will(build(outputs=[{"name": "Prices", "format": "table"}]), kind="BuilderAnswer")
    await thread.says("As a table.", expecting="version 2: 60")
    model.will(call("make_table", columns=["Service", "Price"], rows=[["<!here>", ""]]), "")
    await thread.writes("run")
    posted = await olga.reads("Service")
    assert [cell["text"] for row in posted.blocks[0]["rows"] for cell in row] == [
        "Service",
        "Price",
        "<!here>",
        " ",
    ]
    assert not posted.pings


async def test_colleagues_are_given_a_way_in_from_slack_too(olga, thread):
    published = await thread.says("publish", expecting="is published")
    assert "https://t.me/desk_bot?start=clinic" in published.text
    assert "/inglenook start clinic" in published.text
    await olga.says("memory add Vegan", expecting="Remembered")


async def test_a_page_is_blocks_and_its_forms_are_modals(slack, model, olga, thread):
    model.will(build(**TUTOR), kind="BuilderAnswer")
    await thread.says("Add a page.", expecting="version 2: 60")
    await olga.says("page", expecting="My words")
    await olga.presses("Add a word")
    await olga.submits(Word="<!here>", Meaning="cat")
    assert not (await olga.reads("Word: <!here> · Meaning: cat")).pings
    await olga.presses("Edit")
    assert slack.modals[-1]["blocks"][1]["element"]["initial_value"] == "cat"

    await olga.presses("Plan a lesson")
    await olga.reads("Tell me")
    await olga.presses("Plan it")
    await olga.submits(Level="Advanced", Minutes="20", Day="2027-03-01")
    await olga.reads("OK.")
    assert model.last.last.endswith("Level: Advanced\nMinutes: 20\nDay: 2027-03-01")

    slack.will_fail["views.open"].append("expired_trigger_id")
    await olga.presses("Add a word")
    await eventually(lambda: olga.messages[-1].text == "Word:")
