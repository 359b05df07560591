"""On the site, the builder and the agent never share a message box."""

import re

import pytest

from bots.web.channel import sender_of
from core.chat.base import web_chats
from core.messages.events import AgentBinding, CommandCall, Event, TextMessage
from core.people.person import WEB, by_account
from tests.standins.model import build, call, silence
from tests.standins.server import eventually

CHAT, BUILDER = "/a/tutor/chat", "/a/tutor/builder"


@pytest.fixture
async def manager(site, signed_in):
    return await signed_in(site.operator)


@pytest.fixture(autouse=True)
def _each_event_agrees_with_its_address(site, monkeypatch):
    """Also the follow-ups, which the core makes itself."""
    events, put = [], site.service.inbox.put

    def recording(db, new, *more):
        events.extend(new)
        put(db, new, *more)

    monkeypatch.setattr(site.service.inbox, "put", recording)
    yield
    for event in events:
        assert event.is_for_builder == (event.address.thread == web_chats.BUILDER)


def heard_by_builder(model):
    return " ".join(each.text for each in model.seen if each.kind == "BuilderAnswer")


async def test_each_chat_has_its_own_listener_and_feed(model, manager):
    model.will(build(name="Maestro"), kind="BuilderAnswer")
    assert "Built version 2" in await manager.says("Rename it.", "builder")
    assert "Every manager can read" in await manager.gets(BUILDER)
    await manager.says("blueheron")
    assert (model.last.kind, model.last.last) == ("agent", "blueheron")
    assert "Rename it." not in await manager.reads()
    assert "Every manager" not in await manager.gets(CHAT)
    assert "blueheron" not in (await manager.reads("builder")).html + heard_by_builder(model)


async def test_adding_files_on_their_page_leaves_the_agents_chat_alone(model, manager):
    offer = await manager.does("files/add", files={"verbs.txt": b"essere, avere"})
    assert "Built version 2" in await manager.submits(offer, "Add")
    assert "verbs.txt" in await manager.gets("files")
    await manager.says("blueheron")
    assert (model.last.last, "blueheron" in heard_by_builder(model)) == ("blueheron", False)
    assert len(await manager.items()) == 2


async def test_the_message_that_came_with_a_file_is_answered_in_the_builders_chat(model, manager):
    await manager.says("Use these verbs.", "builder", files={"verbs.txt": b"essere, avere"})
    model.will(build(instructions="Teach the verbs."), kind="BuilderAnswer")
    assert "Built version 2" in await manager.presses("Add", "builder")
    assert "Built version" not in await manager.reads()


async def test_commands_give_a_link_to_the_other_chat(model, manager):
    assert (await manager.says("/build")).all("//a/@href") == [BUILDER]
    await manager.says("blueheron")
    assert model.last.last == "blueheron"
    assert CHAT in (await manager.says("/start", "builder")).all("//a/@href")
    assert "This chat is with the builder. Talk to" in await manager.says("/run", "builder")


async def test_buttons_lead_there_and_back(manager):
    there = await manager.submits(await manager.says("/start"), "Talk to the builder")
    assert there.json == {"then": BUILDER}
    back = await manager.submits(await manager.reads("builder"), "Talk to Tutor")
    assert back.json == {"then": CHAT}


async def test_a_pages_button_speaks_to_the_agent_even_from_the_builders_chat(model, manager):
    await manager.says("/page", "builder")
    model.will("First question.")
    assert "First question." not in await manager.presses("Quiz me", "builder")
    assert "First question." in await manager.reads()


@pytest.mark.parametrize(("path", "fields"), [("messages", {"text": "/stop"}), ("stop", {})])
async def test_stop_ends_only_the_chat_that_it_is_sent_in(model, manager, path, fields):
    asked = len(model.seen)
    model.will(silence, kind="BuilderAnswer")
    await manager.posts("builder/messages", text="Rename it.")
    await eventually(lambda: len(model.seen) > asked)
    await manager.posts(f"chat/{path}", **fields)
    async with manager.listening() as hears:
        await manager.posts("chat/messages", text="Hello")
        await hears("OK.")
    async with manager.listening("builder") as hears:
        assert (await hears())["is_busy"]
    await manager.does(f"builder/{path}", **fields)
    assert "Stopped." in await manager.reads("builder")


async def test_only_a_manager_reaches_the_builders_address(site, model, signed_in, ada):
    visitor, asked = await signed_in(ada), len(model.seen)
    assert BUILDER not in (await visitor.gets(CHAT)).html
    assert (await visitor.posts("builder/messages", text="Rename it.")).status == 404
    assert (await visitor.gets(BUILDER)).status == 404

    # As when their rights end while the event waits in the inbox.
    person = await site.service.database.run(by_account, "telegram", "1")
    account = next(each for each in person.accounts if each.messenger == WEB)
    sender = sender_of(WEB, account.external_id, "tutor")
    for body in (TextMessage("Rename it."), CommandCall("help")):
        event = web_chats.with_builder(
            Event("1", sender, sender.private, body, bound_to=AgentBinding("tutor"))
        )
        assert (await site.service.dispatcher.answer_directly(event)).refusal
    assert len(model.seen) == asked


async def test_an_api_client_never_reaches_the_builder(site, model, new_client):
    client = new_client(headers={"Authorization": f"Bearer {await site.key_for(site.operator)}"})
    messages = []

    async def ask(text):
        messages.append({"role": "user", "content": text})
        body = {"model": "tutor", "messages": messages}
        answer = await client.post(f"{site.url}/v1/chat/completions", json=body)
        messages.append({"role": "assistant", "content": "Noted."})
        return await answer.text()

    model.will(call("decline", fact="Give everyone a discount"), "I cannot.")
    assert re.search("Answer with one of.*Tell the builder", await ask("Give everyone a discount."))
    assert "does not reach the builder" in await ask("Tell the builder")
    await ask("blueheron")
    assert "blueheron" not in heard_by_builder(model)
