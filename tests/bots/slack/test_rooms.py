import re

import pytest

from bots.slack.addresses import sender_of
from core.chat.base import alerts
from core.messages.addresses import Address
from core.messages.events import Event
from tests.standins.model import call
from tests.standins.slack import CHANNEL
from tests.standins.slack_api import too_many

BOOKING = "Cleaning on Friday. <!channel>"


async def test_the_agent_reads_the_thread_each_time_it_is_called(model, slack, ada):
    model.always["agent"] = lambda seen: re.findall(r"(\d+) days", seen.context)[-1]
    slack.page_size = 2
    here = ada.in_channel(slack.channel("legal"))
    here = here.under(await here.writes("What notice do we give?"))
    ben = slack.user("UBEN", "Ben").joins(here)
    await ben.writes("45 days, <@UADA>?")
    await here.writes("Agreed.", subtype="thread_broadcast")
    await here.mentions("clinic: what did we settle on?")
    first = await here.reads()
    assert (first.text, first.speaker) == ("45", "Clinic")
    assert "Ada: What notice do we give?\nBen: 45 days, @Ada?\nAda: Agreed." in model.last.context
    assert "settle on" not in model.last.context

    await ben.writes("No, make it 60 days.")
    await ben.mentions("and now?")
    assert (await here.reads()).text == "60"
    assert len(here.messages) == 2
    assert "Inglenook:" not in model.last.context


async def test_files_shared_since_the_last_answer_are_read(model, ada):
    here = await ada.mentions("clinic: Hello")
    await here.reads()
    await here.attaches("old.txt", b"Total 80")
    await here.mentions("How much?")
    await here.reads()
    assert "Total 80" in model.last.text
    here.server.files.clear()  # Fetching it again would fail.
    await here.mentions("Thanks")
    assert (await here.reads()).text == "OK."


async def test_a_file_shared_before_the_agents_greeting_is_read(model, slack, ada):
    deal = slack.keep_file("deal.txt", b"Total 80")
    here = ada.in_channel().under(await ada.in_channel().writes("New draft", files=[deal]))
    await here.mentions("clinic")
    await here.reads("Mention me to ask")
    await here.mentions("How much?")
    await here.reads("OK.")
    assert "Total 80" in model.last.text


@pytest.mark.parametrize(
    ("failures", "is_read"),
    [([too_many(0)], True), ([too_many(60)], False), (["missing_scope"], False)],
    ids=["a short pause", "a long pause", "no scope"],
)
async def test_a_thread_that_cannot_be_read_is_admitted(model, slack, ada, failures, is_read):
    here = ada.in_channel().under(await ada.in_channel().writes("45 days"))
    slack.will_fail["conversations.replies"] += failures
    await here.mentions("clinic: How long?")
    await here.reads("OK.")
    assert ("45 days" in model.last.context) == is_read
    assert ("could not be read" in model.last.context) != is_read


async def test_a_long_thread_is_read_only_so_far_and_an_apps_alert_is_heard(slack, channel):
    slack.page_size = 15
    alert = {"subtype": "bot_message", "username": "Pager", "attachments": [{"fallback": "Down"}]}
    slack.written[CHANNEL] = [{**alert, "ts": (root := slack.new_ts())}] + [
        {"user": "UADA", "ts": slack.new_ts(), "thread_ts": root, "text": "x"} for _ in range(200)
    ]
    event = Event(
        "1", sender_of("UADA"), Address("slack", CHANNEL, root), message_id=slack.new_ts()
    )
    heard = await channel.thread_messages(event)
    assert (heard[0].name, heard[0].text) == ("Pager", "Down")
    assert "could not be read" in heard[-1].text
    assert slack.calls.count("conversations.replies") == 5


@pytest.fixture
async def desk(service, slack, olga, clinic):
    """A member of staff, in the channel that gets the requests."""
    owner = olga.in_channel(slack.channel("desk", "groups"))
    await owner.commands("staff clinic")
    await owner.reads("to this chat?")
    await owner.presses("Send them here")
    await service.settled()
    await clinic.says("publish", expecting="has not been checked")
    await clinic.presses("Publish anyway")
    await clinic.reads("version 2, is published")
    return slack.user("USAM", "Sam").joins(owner)


@pytest.fixture
def asks_staff(service, model, ada, desk):
    async def asks_staff(**more):
        model.will(call("draft_staff_request", text=BOOKING, **more), "Here is a draft.")
        await ada.says("Book me in.", expecting="Send this to the staff?")
        await ada.presses("Send")
        await ada.reads("Sent.")
        await service.settled()

    return asks_staff


async def test_staff_confirm_reply_and_take_over_in_the_requests_thread(
    service, slack, olga, ada, desk, asks_staff
):
    await olga.says("staff", expecting="They go to #desk.")
    await ada.attaches("card.txt", b"Insured")
    await asks_staff(files=["card.txt"])
    request = await desk.reads(BOOKING)
    under, posts = desk.under(request.ts), len(desk.messages)
    assert under.messages[0].file == ("card.txt", b"Insured")

    await slack.user("UOUT", "Otto", team_id="TOTHER").joins(desk).presses("Confirm")
    await under.reads("not for you")
    await desk.presses("Confirm")
    assert await desk.reads("Confirmed by Sam") is request
    await ada.reads("have confirmed your request")

    await desk.presses("Reply")
    await desk.submits(**{"(answer)": "Come at ten."})
    assert (await ada.reads("Come at ten.")).speaker == "The staff of Clinic"
    await under.reads("Sam replied to Ada")

    await desk.presses("Take over")
    await ada.reads("has taken over")
    await service.settled()
    await ada.writes("Is there parking?")
    await under.reads("Ada: Is there parking?")
    await olga.joins(under).writes("She is always late.")
    await under.writes("Yes, behind the house.")
    await ada.reads("Yes, behind the house.")
    await under.presses("Hand back")
    await ada.reads("talking to the agent again")
    assert not any("always late" in each.text for each in ada.messages)
    assert len(desk.messages) == posts


@pytest.mark.parametrize("how", ["removed", "archived"])
async def test_a_request_waits_while_its_channel_is_closed(slack, desk, asks_staff, how):
    room = slack.rooms[desk.channel]
    room.has_bot, room.is_archived = how != "removed", how == "archived"
    await asks_staff()
    assert not any(BOOKING in each.text for each in desk.messages)
    if how == "removed":
        await slack.invite_bot(desk.channel)
    else:
        room.is_archived = False
        await desk.writes("un-archived the channel", subtype="group_unarchive")
    await desk.reads(BOOKING)


@pytest.mark.parametrize("kind", ["channels", "groups"])
async def test_the_staff_command_needs_the_bot_in_the_channel(service, slack, olga, kind):
    here = olga.in_channel(slack.channel("desk", kind, has_bot=False))
    assert "Add me to this channel" in (await here.commands("staff"))["text"]
    await service.settled()
    assert "chat.postMessage" not in slack.calls


async def test_staff_with_an_agents_name_needs_no_slash(slack, olga, clinic, service):
    here = olga.in_channel(slack.channel("desk"))
    await (await here.mentions("staff clinic")).reads("to this chat?")
    await (await here.mentions("staff hours")).reads("Tell me more.")


async def test_an_alert_spells_its_command_as_slack_does(olga, clinic, service):
    await service.database.run(alerts.report_unreachable_desk, service._services, 1)
    await olga.reads("choose another with /inglenook staff.")
