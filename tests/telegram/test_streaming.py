from tests.standins.model import Raw, half, silence, sse
from tests.standins.server import eventually
from tests.standins.telegram import Refused
from tests.standins.telegram_rules import too_many_requests


def last(text):
    return Raw(
        half(text).body
        + sse({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}).body
    )


async def test_an_answer_in_one_piece_is_one_visible_message(service, ada, group):
    await ada.says("Hi")
    sent = await group.member(ada).says("@desk_bot hi")
    await service.settled()
    assert (len(ada.messages), group.messages[1:], sent.edits) == (1, [sent], 0)


async def test_a_draft_grows_and_its_stop_button_keeps_what_was_written(telegram, ada, streams):
    streams("A cleaning is **eighty")
    ada.writes("Price?")
    await eventually(lambda: "A cleaning is eighty" in telegram.drafts[1])
    ada.stops_the_draft()
    assert (await ada.reads()).text.startswith("A cleaning is")
    await ada.reads("Stopped.")


async def test_where_drafts_are_refused_the_bot_is_seen_typing(telegram, ada, streams):
    telegram.will_refuse["sendMessageDraft"] += [too_many_requests(), Refused("Not Found", 404)]
    go_on = streams("A cleaning", last(" is 80."))
    ada.writes("Price?")
    await eventually(lambda: telegram.typing[1])
    go_on.set()
    assert (await ada.reads()).text == "A cleaning is 80."


async def test_a_group_sees_typing_until_there_are_words(model, telegram, ada, group, streams):
    model.will(silence)
    group.member(ada).writes("@desk_bot hi")
    await eventually(lambda: telegram.typing[-100] > 1)
    assert group.messages[1:] == []


async def test_in_a_group_one_message_is_edited_into_the_answer(service, ada, group, streams):
    go_on, member = (
        streams("See [this](https://a.example) **and", last(" more**.")),
        group.member(ada, 7),
    )
    await member.says("/start clinic")
    asked = member.writes("@desk_bot price?")
    shown = await member.reads("See this and")
    assert (list(shown.buttons), shown.previews_links) == (["Stop"], False)
    assert (shown.topic, shown.reply_to) == (7, asked["message_id"])
    go_on.set()
    assert await member.reads("and more.") is shown
    assert (group.messages[-1], list(shown.buttons)) == (shown, ["👍", "👎"])


async def test_the_stop_button_in_a_group_stops_and_goes(ada, group, streams):
    streams("A cleaning is")
    shown = await group.member(ada).says("@desk_bot price?", expecting="A cleaning is")
    group.member(ada).presses("Stop")
    await group.member(ada).reads("Stopped.")
    assert (shown.text, shown.buttons) == ("Clinic\nA cleaning is…", {})


async def test_an_answer_survives_the_deletion_of_its_preview(ada, group, streams):
    go_on = streams("A cleaning", last(" is 80."))
    group.messages.remove(await group.member(ada).says("@desk_bot price?", expecting="A cleaning"))
    go_on.set()
    await group.member(ada).reads("A cleaning is 80.")
