import pytest
from aiohttp import web

from bots.slack.addresses import sender_of
from core.delivery.channel import TryLater
from core.delivery.pacing import Allowances, Pacer
from core.messages.addresses import Address
from core.messages.cards import Card, Paragraphs, Text, Upload
from tests.standins.server import eventually
from tests.standins.slack import BOT, CHANNEL
from tests.standins.slack_api import too_many


async def test_nothing_that_a_model_or_a_person_writes_can_ping(slack, model, thread):
    model.will({"reply": "<!channel> <@UOLGA> https://a.example"}, kind="BuilderAnswer")
    await thread.says("Hi")
    await thread.says(f"<@{BOT}> /experience add &lt;!here&gt;", expecting="<!here>")
    assert not any(each.pings or each.unfurls for each in slack.posted)


async def test_rejected_blocks_are_sent_again_as_text_and_keep_their_buttons(slack, thread):
    slack.will_fail["chat.postMessage"] += [
        web.json_response(
            {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "0"}
        ),
        "invalid_blocks",
    ]
    assert not (await thread.says("experience", expecting="The experience of Clinic")).blocks
    assert list((await thread.reads("Choose:")).buttons) == ["Add a lesson", "Saved answers"]


async def test_a_card_whose_message_was_deleted_is_posted_anew(slack, thread):
    slack.will_fail["chat.update"].append("message_not_found")
    await thread.says("rerun evaluation", expecting="/ 100")


ADA = sender_of("UADA").private


async def send(channel, card, address=ADA):
    for part in channel.split(card):
        await channel.send(address, part, None)


async def test_a_long_answer_that_slack_will_not_draw_loses_nothing(slack, channel, caplog):
    slack.will_fail["chat.postMessage"].append("msg_blocks_too_long")
    await send(channel, Card(Paragraphs((Text("&" * 10_000, "markdown"),)), speaker="Clinic"))
    assert "".join(each.fallback for each in slack.posted) == "Clinic\n" + "&amp;" * 10_000
    assert "(msg_blocks_too_long), so it goes as plain text" in caplog.text
    assert "&&" not in caplog.text


async def test_a_429_is_obeyed_in_its_channel_alone(slack, channel, skip_ahead):
    card = Card(Paragraphs((Text("Hello"),)))
    slack.will_fail["chat.postMessage"].append(too_many(30))
    for _ in range(2):
        with pytest.raises(TryLater):
            await send(channel, card)
    assert slack.calls.count("chat.postMessage") == 1
    await send(channel, card, Address("slack", CHANNEL))
    skip_ahead(30)
    await send(channel, card)
    assert [each.channel for each in slack.posted] == [CHANNEL, "DUADA"]


@pytest.mark.parametrize("error", ["token_revoked", "missing_scope"])
async def test_a_reply_outlasts_a_token_that_does_not_work(
    service, slack, olga, skip_ahead, caplog, error
):
    slack.will_fail["chat.postMessage"].append(error)
    await olga.writes("help")
    await eventually(lambda: "SLACK_BOT_TOKEN" in caplog.text or "scope" in caplog.text)
    while not olga.messages:
        skip_ahead(5)
        await service.database.run(service.sweep)
    await olga.reads("is private")


@pytest.mark.logs_errors
async def test_answers_in_a_direct_chat_keep_their_order_when_a_send_fails(
    service, slack, model, ada, skip_ahead
):
    model.will("First answer", "Second answer")
    slack.will_fail["chat.postMessage"].append("internal_error")
    await ada.writes("One?")
    await eventually(lambda: not slack.will_fail["chat.postMessage"])
    await ada.writes("Two?")
    answers = []
    while len(answers) < 2:
        await service.database.run(service.sweep)
        answers = [each.text for each in ada.messages if each.text.endswith(" answer")]
        skip_ahead(0.01)
    assert answers == ["First answer", "Second answer"]


async def test_a_file_keeps_its_name_and_a_failed_upload_is_retried_or_admitted(
    slack, channel, caplog
):
    report = Card(Upload("Отчёт (март).docx", b"PK"))
    slack.will_fail["files.completeUploadExternal"] += [too_many(0), "file_uploads_disabled"]
    with pytest.raises(TryLater):
        await send(channel, report)
    await send(channel, report)
    await send(channel, report)
    admitted, uploaded = slack.posted
    assert (
        admitted.text
        == "Slack would not take Отчёт (март).docx: the workspace does not allow such uploads."
    )
    assert "(file_uploads_disabled)" in caplog.text
    assert "Отчёт" not in caplog.text
    assert uploaded.file == ("Отчёт (март).docx", b"PK")


@pytest.mark.parametrize(
    ("content", "error", "cause"),
    [(b"", None, "it is empty"), (b"x", "storage_limit_reached", "storage"), (b"x", "odd", "odd")],
)
async def test_a_refused_upload_names_its_cause(slack, channel, content, error, cause):
    slack.will_fail["files.getUploadURLExternal"] += [error] if error else []
    await send(channel, Card(Upload("a.txt", content)))
    assert cause in slack.posted[0].text


async def test_an_answer_to_a_deleted_question_still_arrives(slack, channel):
    await send(channel, Card(Paragraphs((Text("Hello"),))), Address("slack", "UADA", "1.1"))
    assert [(each.thread, each.text) for each in slack.posted] == [(None, "Hello")]


async def test_posts_in_all_of_a_channels_threads_share_one_allowance(channel):
    pacer = Pacer(Allowances())

    async def allowed(chat, thread):
        return await pacer.allows(
            *channel.limits(Address("slack", chat, thread), for_preview=False)
        )

    assert not all([await allowed(CHANNEL, str(n)) for n in range(6)])
    assert await allowed("COTHER", "")
