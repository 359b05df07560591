"""What the chat's script is sent, and what becomes of what it sends."""

import asyncio

from bots.web.site import stream
from core.delivery import web_feed
from tests.standins.model import CUT, DOWN, Live, build, half, silence


async def test_a_message_that_is_sent_again_is_answered_once(model, guest, new_guest):
    asked, other = len(model.seen), await new_guest()
    await asyncio.gather(*(guest.posts("chat/messages", text="Hi", once="a") for _ in range(3)))
    await guest.does("chat/messages", text="Hi", once="a")
    assert (len(await guest.items()), len(model.seen)) == (2, asked + 1)
    assert "OK." in await guest.says("Hi", once="b")
    assert "OK." in await other.says("Hi", once="a")


async def test_an_answer_is_pushed_formatted_and_a_new_connection_catches_up(model, guest):
    model.will(Live(half("It is **eighty euros, or so and"), silence))
    async with guest.listening() as hears:
        assert (await hears())["items"] == []
        await guest.posts("chat/messages", text="How much?")
        assert "<strong>eighty" in (await hears("eighty"))["preview"]
    async with guest.listening() as hears:
        state = await hears()
        assert (state["is_busy"], state["has_preview"], len(state["items"])) == (True, True, 1)
        assert "**" not in (await hears("eighty"))["preview"]
        await guest.posts("chat/stop")
        state = await hears("Stopped.")
        assert "How much?" not in str(state["items"])  # Only what differs is sent.
        assert not state["has_preview"]


async def test_after_an_outage_the_message_reaches_the_model_again(model, guest):
    model.always["agent"] = Live(half("It is"), CUT)
    assert (await guest.says("Is it 231?", files={"a.txt": b"Sodium 140"})).buttons == ["Retry"]
    model.always["agent"] = "OK."
    assert "Retry" not in (await guest.presses("Retry")).buttons
    assert model.last.last == "Is it 231?\n[Attached: a.txt]"
    assert "Sodium 140" in model.last.context

    model.always["agent"] = DOWN
    await guest.says("Do you open on Sundays?")
    model.always["agent"] = "OK."
    await guest.says("try again")
    assert "Sundays" in model.last.text


async def test_the_whole_history_can_be_scrolled(guest, monkeypatch):
    monkeypatch.setattr(web_feed, "PAGE", 3)
    monkeypatch.setattr(web_feed.read, "__defaults__", (None, 3))
    for number in range(4):
        await guest.does("chat/messages", text=f"Question {number}")
    async with guest.listening() as hears:
        state = await hears()
    assert (len(state["items"]), state["has_more"]) == (3, True)
    own = (await guest.reads()).all("//article[contains(@class, 'own')]//p/text()")
    assert own == [f"Question {number}" for number in range(4)]


async def test_a_choice_is_shown_as_their_answer_and_its_buttons_go_in_every_tab(owner, guest):
    flow = [{"id": "a", "question": "Which?", "options": ["Red", "Blue"]}, {"id": "b", "task": "x"}]
    await owner.gives(flow=flow, outputs=[{"name": "Note", "format": "text"}])
    asked = await guest.says(command="run")
    async with guest.listening() as other_tab:
        assert "Blue" in str(await other_tab())
        path, fields = asked.form("Red")
        await asyncio.gather(*(guest.posts(path, **fields) for _ in range(2)))
        assert "Blue" not in str(await other_tab("Which?"))
    await guest.site.service.settled()
    chat = await guest.reads()
    assert chat.all("//article[contains(@class, 'own')]//p/text()") == ["Red"]
    assert "Blue" not in chat.buttons


async def test_a_question_waits_long_and_an_expired_one_is_refused_before_it_is_queued(
    manager, skip_ahead
):
    async def asked_for_a_note():
        await manager.says("/memory")
        return await manager.presses("Add a note")

    question = await asked_for_a_note()
    skip_ahead(3600)
    await manager.submits(question, "Send", **{"field:(answer)": "/etc is a folder"})
    assert "/etc is a folder" in await manager.gets("memory")
    question = await asked_for_a_note()
    skip_ahead(8 * 86_400)
    refused = await manager.submits(question, "Send", **{"field:(answer)": "Late"})
    assert (refused.status, "expired" in refused) == (400, True)


async def test_tabs_that_were_closed_do_not_count_as_open(guest, monkeypatch):
    monkeypatch.setattr(stream, "MOST_OPEN", 2)
    async with guest.listening() as one, guest.listening() as other:
        await asyncio.gather(one(), other())
        assert (await guest.gets("chat/stream")).status == 429
    await guest.gets("chat/history")  # By now the server has seen both close.
    async with guest.listening() as hears:
        assert (await hears())["items"] == []


async def test_a_message_that_is_too_long_is_not_stored(guest):
    refused = await guest.posts("chat/messages", text="a" * 40_001)
    assert (refused.status, "more than 40,000" in refused, await guest.items()) == (400, True, [])


async def test_retry_of_a_run_is_a_run_again(model, owner, guest):
    await owner.gives(outputs=[{"name": "Note", "format": "text"}])
    model.always["agent"] = DOWN
    await guest.says(command="run")
    model.always["agent"] = "OK."
    await guest.presses("Retry")
    assert "Now do step" in model.last.text


async def test_two_cards_with_the_same_form_keep_their_drafts_apart(manager):
    for _ in range(2):
        await manager.says("/memory")
        await manager.presses("Add a note")
    assert len(set((await manager.reads()).all("//@data-draft"))) == 2


async def test_a_key_typed_late_into_the_builders_box_reaches_no_model(
    world, model, owner, manager, skip_ahead
):
    tool = {"kind": "http", "name": "crm", "description": "x", "url": model.url, "auth": "bearer"}
    model.will(build(tools=[tool]), kind="BuilderAnswer")
    await manager.does("builder/messages", text="Add our CRM.")
    [label] = [b for b in (await manager.reads("builder")).buttons if b.startswith("Enter the key")]
    await manager.presses(label, "builder")
    skip_ahead(3600)
    await manager.does("builder/messages", text="sk-live-1234567890abc")
    assert "sk-live" not in str(world.dump("builder_messages", "feed")) + model.seen[-1].text
