import pytest

from tests.standins.model import call
from tests.standins.server import eventually


async def test_being_added_is_a_start_and_a_press_knows_its_topic(model, telegram, ada):
    group = telegram.group(-100).promote_the_bot()
    group.member(ada).adds_the_bot()
    await group.member(ada).reads("Choose an agent for this chat")
    in_topic = group.member(ada, topic=7)
    await in_topic.says("/agents", expecting="Choose an agent for this chat")
    in_topic.presses("Clinic")
    assert (await in_topic.reads("Welcome")).topic == 7
    assert (await in_topic.says("@desk_bot hi")).topic == 7
    assert (ada.messages, len(telegram.answered_presses)) == ([], 1)


async def test_in_privacy_mode_the_greeting_asks_only_for_replies(model, telegram, ada):
    member = telegram.group(-100).member(ada)
    greeting = await member.says("/start@desk_bot clinic", expecting="Welcome")
    assert "mention" not in greeting.text
    member.writes("@desk_bot is this withheld?")
    member.replies(greeting, "And this?")
    await member.reads("OK.")
    assert "withheld" not in model.last.text


async def test_a_bot_that_is_added_with_privacy_mode_off_offers_mentions(telegram, ada):
    telegram.abilities["can_read_all_group_messages"] = True
    member = telegram.group(-100).member(ada)
    member.adds_the_bot()
    await member.reads("Choose an agent")
    await member.says("/start clinic", expecting="or mention me")
    await member.says("@desk_bot hi", expecting="OK.")


async def test_only_what_is_meant_for_the_bot_is_answered(service, model, telegram, ada, group):
    member, forwarded = group.member(ada), {"type": "user", "sender_user": ada.profile}
    for words in ("Lunch?", "/help@other_bot", "/roll", "@desk_bot2 hi", "rerun evaluation"):
        member.writes(words)
    member.replies(group.messages[0], "/ban@other_bot")
    member.writes("@desk_bot hi", forward_origin=forwarded)
    member.writes(new_chat_members=[ada.profile])
    member.writes(sticker={})
    group.member(ada, topic=7).writes("Not a reply to the bot, who made this topic")
    group.anonymous_admin().writes("@desk_bot news", is_automatic_forward=True)
    await eventually(lambda: not telegram.pending)
    await service.settled()
    assert len(group.messages) == 1

    answer = await member.says("@Desk_Bot, how much?")
    assert model.last.last.endswith("how much?")
    member.replies(answer, "And why?", message_thread_id=answer.id)
    assert (await member.reads("OK.")).topic is None
    assert "desk_bot" not in model.last.text.lower()
    await member.says("/help", expecting="Everyone here sees")
    await member.says("/roll@desk_bot", expecting="no such command")


async def test_an_anonymous_admin_may_ask_but_is_nobody(service, group):
    admin = group.anonymous_admin()
    await admin.says("@desk_bot hi", expecting="OK.")
    await admin.says("/memory", expecting="writing anonymously")
    known = await service.database.run(
        lambda db: db.exec_driver_sql("SELECT external_id FROM accounts").scalars().all()
    )
    assert str(admin.profile["id"]) not in known


async def test_a_private_card_waits_until_its_person_opens_the_private_chat(telegram, group):
    ben = telegram.user(2, "Ben")
    await group.member(ben).says("/memory", expecting="open it and press Start")
    await ben.says("/start", expecting="Clinic")
    await eventually(lambda: len(ben.messages) == 2)


@pytest.mark.parametrize("is_announced", [True, False])
async def test_a_migrated_group_keeps_its_agent_and_history(model, ada, group, is_announced):
    await group.member(ada).says("@desk_bot we meet at noon")
    if is_announced:
        moved = group.migrate(-100200, by=ada)
        await eventually(lambda: not group.bot.pending)
    else:
        group.member(ada).writes("@desk_bot are you there?")
        await (moved := group.migrate(-100200)).member(ada).reads("OK.")
    await moved.member(ada).says("@desk_bot when?", expecting="OK.")
    assert "we meet at noon" in model.last.text


async def test_a_staff_group_confirms_replies_and_takes_over(service, model, telegram, olga, ada):
    desk = telegram.group(-300, "Desk")
    sam = desk.member(telegram.user(3, "Sam"))
    await desk.member(olga).says("/staff@desk_bot clinic", expecting="to this chat?")
    desk.member(olga).presses("Send them here")
    await sam.reads("now come to this chat")
    model.will(call("draft_staff_request", text="Friday, @everyone /ban"), "Here is a draft.")
    await ada.says("Book me in.", expecting="Send this to the staff?")
    ada.presses("Send")
    request = await sam.reads("Request 1 to Clinic")
    assert not request.found("mention") + request.found("bot_command")

    sam.presses("Confirm")
    assert await sam.reads("Confirmed by Sam") is request
    await ada.reads("have confirmed your request")
    sam.presses("Reply")
    sam.replies(await sam.reads("To answer, reply to this message."), "Come at 10.")
    assert (await ada.reads("Come at 10.")).text.startswith("The staff of Clinic")

    sam.presses("Take over")
    await ada.reads("has taken over")
    await service.settled()
    ada.writes("Is 11 free?")
    passed = await sam.reads("Ada: Is 11 free?")
    assert passed.reply_to == request.id
    sam.writes("She is always late.")
    sam.replies(passed, "It is.")
    await ada.reads("It is.")
    sam.presses("Hand back")
    await ada.reads("talking to the agent again")
    assert not any("late" in each.text for each in ada.messages)
