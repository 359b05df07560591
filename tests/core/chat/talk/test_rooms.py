import io
import zipfile
from dataclasses import replace

import pytest

from core.delivery.channel import ThreadMessage
from core.messages.addresses import Sender
from core.messages.events import Attachment, ChatMoved
from tests.standins.model import call


@pytest.fixture
async def group(ada):
    group = ada.in_group()
    assert "Everyone here sees the answers" in await group.says("/start clinic")
    return group


async def test_nothing_private_enters_a_rooms_request(model, ada, group):
    await ada.says("/profile")
    await ada.presses("Name")
    await ada.says("Secret Name")
    model.will(call("remember", fact="Allergic to walnuts"), "Noted.")
    await ada.attaches("scan.txt", "Walnuts again.", "I'm allergic to walnuts.")

    await group.says("Hello")
    await group.says("/new")
    model.will(call("search", query="allergic walnuts"), "Soup.")
    [answer] = await group.says("Lunch ideas?")
    assert model.last.last == "Ada: Lunch ideas?"
    assert model.last.results[0].startswith("No match.")
    assert not any(each in model.last.text for each in ("Secret Name", "scan.txt", "Allergic to"))
    assert (answer.plain, answer.speaker) == ("Soup.", "Clinic")


async def test_a_room_has_one_memory_that_stays_there(model, ada, ben, group):
    model.will(call("remember", fact="We meet on Fridays"), "Noted.")
    await group.says("We meet on Fridays.")
    await ben.in_group().says("When?")
    assert "We meet on Fridays" in model.last.instructions
    await ada.says("When do we meet?")
    assert "Fridays" not in model.last.text
    await ada.in_group("other").says("clinic: when do we meet?")
    assert model.last.last == "Ada: when do we meet?"
    assert "Fridays" not in model.last.text

    assert "We meet on Fridays" in await ben.in_group().says("/room")
    await ben.in_group().presses(1, "Forget")
    await group.says("When do we meet?")
    assert "Fridays" not in model.last.text


async def test_a_room_gets_the_published_version_and_proposes_no_lesson(model, owner, group):
    await owner.builds("Change it.", instructions="Unpublished words.")
    await owner.in_group().says("Hi")
    assert "Unpublished" not in model.last.instructions
    assert "propose_lesson" not in model.last.tools


@pytest.mark.parametrize("command", ["/memory", "/key new", "/link", "/versions", "/build"])
async def test_other_commands_are_answered_in_private(owner, group, command):
    before = len(owner.cards)
    heard = await owner.in_group().says(command)
    assert heard.text.startswith("I have answered in our private chat.")
    assert len(heard) == 1
    assert len(owner.cards) > before


async def test_an_agent_that_is_not_public_needs_a_managers_consent(world, model, owner, ben):
    await owner.says("/share")
    await owner.presses("Open to the organisation")
    pia = world.colleague("Pia").in_group()
    assert "no such agent" in await ben.in_group().says("/start clinic")
    assert "must allow it here" in await pia.says("/start clinic")
    assert "Only an agent's managers" in await pia.presses("Allow it here")
    assert "Everyone here" in await owner.in_group().presses("Allow it here")
    assert (await ben.in_group().says("Hi")).text == "OK."

    assert "Group (Room) can use" in await owner.says("/share")
    await owner.presses(1, "Take it back")
    assert "not open" in await ben.in_group().says("Hi")


async def test_threads_share_their_channels_consent_and_agent_but_not_memory(world, model, owner):
    await owner.says("/share")
    await owner.presses("Make it private")
    first = owner.in_thread("channel")
    await first.says("clinic")
    await first.presses("Allow it here")
    model.will(call("remember", fact="Notice is 45 days"), "Noted.")
    await first.says("Notice is 45 days.")
    assert not await replace(first, extra={"addressed": False}).says("Lunch?")

    second = world.colleague("Pia").in_thread("channel")
    second.address = replace(second.address, thread="2")
    assert (await second.says("What is the notice?"))[0].speaker == "Clinic"
    assert "45 days" not in model.last.text
    assert "A thread is about one agent" not in await second.says("/build")

    second.address = replace(second.address, thread="3")
    await second.says("/build")
    assert (await second.says("A tutor."))[0].speaker == "🛠 Builder"


async def test_the_agent_reads_the_thread_that_it_is_called_into(world, model, ada):
    world.messenger.files["f"] = b"Notice is sixty days."
    contract = (Attachment("contract.txt", 21, "f"),)
    world.messenger.threads["thread"] += [ThreadMessage("Ben", "45 days, then?", contract)]
    await ada.in_thread().says("clinic: what did we agree?")
    assert "Ben: 45 days, then?" in model.last.context
    assert "sixty days" in model.last.context
    assert "45 days" not in str(world.dump())


async def test_nothing_is_built_in_a_group(world, model, owner):
    builds = len(model.requests("BuilderAnswer"))
    assert "Choose an agent for this chat" in await owner.in_group().says("Make me a tutor.")
    assert len(model.requests("BuilderAnswer")) == builds


async def test_someone_anonymous_has_the_rooms_rights_and_nothing_private(world, model, group):
    anonymous = replace(group, sender=Sender.anonymous(group.address))
    assert (await anonymous.says("Hi")).text == "OK."
    assert model.last.last == "Someone: Hi"
    for command in ("/memory", "/erase", "/link", "/key new", "/publish", "/home"):
        assert "writing anonymously" in await anonymous.says(command)


async def test_erasing_takes_what_the_person_wrote_in_rooms(world, model, ada, ben, group):
    model.will(call("remember", fact="blueheron noted"), "blueheron echoed")
    await group.attaches("a.txt", "blueheron filed", "blueheron said")
    await ben.in_group().says("Ben's own words")
    assert b"blueheron" in world.on_disk()
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert b"blueheron" not in world.on_disk()
    await ben.in_group().says("Again")
    assert "Ben's own words" in model.last.text


async def test_reminders_and_the_agents_schedule_come_to_the_room(
    world, model, owner, group, skip_ahead
):
    await owner.gives(schedules=[{"name": "News", "cron": "0 8 * * *", "text": "Good morning"}])
    await owner.in_group().says("/room")
    assert "now comes here" in await owner.in_group().presses("Send “News” here")
    model.will(call("remind", text="Stand-up", in_minutes=5), "Set.")
    await group.says("Remind us.")
    mine = len(owner.cards)
    skip_ahead(86_400)
    await world.service.database.run(world.service.sweep)
    await world.service.settled()
    assert {card.texts[1].text for card in group.cards[-2:]} == {"Stand-up", "Good morning"}
    assert len(owner.cards) == mine


@pytest.mark.parametrize("is_announced", [True, False])
async def test_a_group_keeps_its_memory_under_a_new_id(world, model, ada, group, is_announced):
    model.will(call("remember", fact="We meet on Fridays"), "Noted.")
    await group.says("We meet on Fridays.")
    world.messenger.moved["group"] = "super"
    if is_announced:
        await group.says(body=ChatMoved(group.address.chat, "super"))
    else:
        await group.says("Hi")
        assert [card.plain for card in world.messenger.chats["super"]] == ["OK."]
    await group.says("clinic: a late one at the old id")
    await ada.in_group("super").says("When?")
    assert "We meet on Fridays" in model.last.instructions


async def test_a_bystander_cannot_open_a_managers_form(world, owner):
    thread = owner.in_thread()
    await thread.builds(name="Desk", instructions="Secret sauce")
    await thread.says("/canvas")
    bystander = world.colleague("Pia").in_thread()
    assert (
        await bystander.presses("Name and instructions")
    ).text == "Only an agent's managers can do that."
    press = bystander.event(press=thread.token("Name and instructions"))
    assert not await world.service.form_fields_of(press)
    assert await world.service.form_fields_of(replace(press, sender=owner.sender))


async def test_the_names_of_someones_agents_stay_out_of_shared_chats(world, owner, group):
    await owner.in_thread().builds(name="Layoffs", instructions="x")
    for shared in (owner.in_group(), owner.in_group("other"), owner.in_thread("elsewhere")):
        for command in ("/erase", "/staff", "/agents"):
            assert "Layoffs" not in await shared.says(command)
    assert "You own Clinic, Layoffs" in owner.cards


async def test_an_export_holds_ones_own_part_of_a_room(ada, ben, group):
    await group.attaches("a.txt", "Ada's file", "Ada's words")
    await ben.in_group().says("Ben's words")
    archive = zipfile.ZipFile(io.BytesIO((await ada.says("/export")).uploads[0].content))
    held = b"".join(map(archive.read, archive.namelist()))
    assert (b"Ada's file" in held, b"Ada's words" in held, b"Ben's" in held) == (True, True, False)
