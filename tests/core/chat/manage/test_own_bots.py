from dataclasses import replace

import pytest

from core.delivery.channel import BotIdentity
from core.errors import Refusal
from tests.standins.model import call
from tests.world import Someone


class Maker:
    def link_to_make(self, slug, name):
        return ""

    async def identify(self, token):
        if token == "wrong":
            raise Refusal("Telegram rejected it.")
        return BotIdentity("7", "https://t.me/clinic_bot", token)


@pytest.fixture
async def ada_there(world, owner, ada):
    world.messenger.bot_maker = Maker()
    await owner.says("/bot")
    await owner.presses("Enter a token")
    assert (await owner.says("wrong")).buttons == ["Cancel"]
    assert "now has a bot of its own" in await owner.says("7:blueheron")
    address = replace(ada.address, via="7")
    return Someone(world, replace(ada.sender, private=address), address)


async def test_someone_who_has_said_nothing_elsewhere_is_not_asked(world, model, ada_there):
    assert "could read this chat" in await ada_there.says("/start")
    await ada_there.says("/memory add Vegan")
    await ada_there.says("/profile")
    await ada_there.presses("Time zone")
    await ada_there.says("Rome")
    assert (await ada_there.says("Hi")).text == "OK."
    assert "Vegan" in model.last.instructions
    assert b"blueheron" not in world.on_disk()


@pytest.mark.parametrize("has_written_there", [False, True])
@pytest.mark.parametrize("elsewhere", ["note", "message", "profile"])
async def test_what_was_said_elsewhere_passes_only_after_allow(
    model, ada, ada_there, elsewhere, has_written_there
):
    if has_written_there:
        await ada_there.says("Hello")
    if elsewhere == "profile":
        await ada.says("/profile")
        await ada.presses("About you")
    await ada.says("/memory add I am pregnant" if elsewhere == "note" else "I am pregnant")
    asked = len(model.seen)
    for text in ("/memory", "/profile", "/start", "/reminders", "Am I pregnant?"):
        assert (await ada_there.says(text)).buttons == ["Allow"]
    assert len(model.seen) == asked

    assert (await ada_there.presses("Allow")).text == "OK."
    assert (model.last.last, "I am pregnant" in model.last.text) == ("Am I pregnant?", True)
    await ada.says("One more thing.")
    assert (await ada_there.says("Hi")).text == "OK."

    await ada.says("/memory")
    await ada.presses("Where it may send", 1)
    assert (await ada_there.says("Hi")).buttons == ["Allow"]


@pytest.mark.parametrize("command", ["/export", "/key new", "/web", "/link", "/agents", "/home"])
async def test_nothing_beyond_its_agent_goes_through_it(ada_there, command):
    heard = await ada_there.says(command)
    assert heard.text.startswith("This bot is for one agent.")
    assert len(heard) == 1


async def test_it_shows_and_gets_only_its_own_agents_reminders(world, model, owner, ada, ada_there):
    await owner.says("/build")
    await world.colleague("Pia").launches("Tutor")
    for someone, slug in ((ada, "tutor"), (ada_there, "clinic")):
        await someone.says(f"/start {slug}")
        model.will(call("remind", text=f"About {slug}", in_minutes=5), "Set.")
        await someone.says("Remind me.")
    assert "About tutor" not in await ada_there.says("/reminders")
    assert "for one agent" in await ada_there.says("/start tutor")
    chats = [
        chat.partition("/")[0] for (chat,) in world.sql("SELECT chat FROM schedules ORDER BY id")
    ]
    assert chats == ["memory", "memory:7"]
    assert '"via":"7"' not in str(world.dump("accounts"))


@pytest.mark.parametrize("command", ["/memory", "/profile", "/reminders", "/page"])
async def test_a_command_in_a_group_brings_nothing_through_the_own_bot(ada, ada_there, command):
    await ada.says("/memory add I am pregnant")
    group, before = ada_there.in_group(), len(ada.cards)
    group.address = replace(group.address, via="7")
    assert "write to me in private" in await group.says(command)
    assert len(ada.cards) == before
