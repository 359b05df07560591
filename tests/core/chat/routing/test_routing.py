"""An event goes where it was meant to go: after a crash too, and with two questions open."""

import pytest

from core.messages.cards import Deletion
from core.messages.events import CommandCall, TextMessage
from tests.standins.model import call, silence
from tests.standins.server import eventually

KEY = "sk-live-blueheron-7"


def server(name):
    url = f"https://{name}.example/"
    return {"kind": "http", "name": name, "description": "d", "url": url, "auth": "bearer"}


def saved_keys(world):
    return [origin for (origin,) in world.sql("SELECT origin FROM secrets")]


async def test_an_unaddressed_answer_in_a_thread_survives_a_kill(world, model, owner, ada):
    steps = [{"id": "ask", "question": "Which day?"}, {"id": "plan", "task": "Plan it."}]
    await owner.gives(flow=steps, outputs=[{"name": "Plan", "format": "text"}])
    model.will(call("start_run"), silence, "The plan for Friday.")
    await ada.in_thread("room").says("clinic: plan my visit")
    thread, before = ada.in_thread("room", addressed=False), len(model.seen)
    await thread.sends("Friday")
    await eventually(lambda: len(model.seen) > before)
    await world.restart()
    await world.service.settled()
    assert "The plan for Friday." in thread.cards
    assert not await thread.says("That was for my colleague.")


async def test_a_reply_to_an_earlier_question_answers_that_one(world, owner):
    await owner.gives(tools=[server("x"), server("y")])
    await owner.presses("Enter the key for https://x.example")
    first = str(len(owner.cards))
    await owner.presses("Enter the key for https://y.example")
    await owner.says(KEY, replies_to=first)
    assert saved_keys(world) == ["https://x.example"]

    assert "did nothing with that" in await owner.says(KEY, replies_to=first)
    await owner.says(f"{KEY}-y")
    assert sorted(saved_keys(world)) == ["https://x.example", "https://y.example"]


async def test_a_key_that_is_refused_is_deleted_and_asked_for_again(world, model, owner):
    await owner.gives(tools=[server("x")])
    await owner.presses("Enter the key for https://x.example")
    heard = await owner.says(f"ключ {KEY}", message_id="77")
    assert heard[0].body == Deletion("77")
    assert len(heard) == 2
    assert "does not look like a key" in heard
    assert "is saved" in await owner.says(KEY)
    assert KEY not in str([each.text for each in model.seen])


async def test_a_key_that_is_pasted_in_the_wrong_place_goes_nowhere(world, model, owner):
    await (thread := owner.in_thread()).says("/build clinic")
    await thread.gives(tools=[server("x")])
    await thread.presses("Enter the key for https://x.example")
    for text in (KEY, f"Here it is: Bearer {KEY}"):
        assert "have not passed it on" in await thread.says(text)
    assert KEY not in str(world.dump("builder_messages")) + str([each.text for each in model.seen])
    assert "Tell me more" in await thread.says("Make it friendlier.")


async def test_words_for_an_agent_that_is_gone_do_not_reach_the_builder(world, model, owner):
    await (bo := world.colleague("Bo")).says("/start clinic")
    world.sql("DELETE FROM agents")
    await bo.says("I have been feeling unwell.")
    assert "unwell" not in str([each.text for each in model.seen])


async def test_a_bystander_cannot_stop_a_build(world, model, owner, ada):
    await (thread := owner.in_thread()).says("/build clinic")
    model.will(silence, kind="BuilderAnswer")
    before = len(model.seen)
    await thread.sends("Make it friendlier.")
    await eventually(lambda: len(model.seen) > before)
    await ada.in_thread().sends("/stop")
    await eventually(lambda: world.sql("SELECT 1 FROM inbox WHERE outcome LIKE 'a bystander%'"))
    assert not world.sql("SELECT 1 FROM inbox WHERE is_stopped")
    assert "Stopped." in await thread.says("/stop")


@pytest.mark.parametrize(
    ("word", "is_command"), [("New", False), ("Memory", False), ("Help", True)]
)
async def test_with_an_agent_a_bare_word_is_an_answer(model, ada, word, is_command):
    heard = await ada.says(body=CommandCall(word.lower(), as_message=TextMessage(word)))
    assert (heard.text != "OK.") == is_command
    assert is_command or model.last.last == word


async def test_erasing_takes_a_reminder_that_has_fired_in_a_room(world, model, ada):
    model.will(call("remind", text="Chemotherapy on Friday", in_minutes=5))
    await ada.in_group().says("clinic: remind us")
    world.sql("UPDATE schedules SET next_at = 1")
    await eventually(lambda: ada.in_group().cards.text.count("Chemotherapy") == 2)
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert "Chemotherapy" not in str(world.dump())


async def test_an_employees_first_mention_waits_for_an_agent(world, model, owner):
    asked = len(model.requests("BuilderAnswer"))
    thread = world.colleague("Cara").in_thread("help")
    assert "No agent answers in this channel yet" in await thread.says("How many laptops?")
    await thread.presses("Clinic")
    assert model.last.last == "Cara: How many laptops?"
    assert len(model.requests("BuilderAnswer")) == asked


async def test_a_first_mention_names_no_closed_agent_and_can_still_build(world, model):
    await world.colleague("Olga").launches("Payroll", access="Open to the organisation")
    thread = world.colleague("Cara").in_thread("help")
    assert (await thread.says("I need a tutor.")).buttons == ["Build an agent from this"]
    await thread.presses("Build an agent from this")
    assert model.requests("BuilderAnswer")[-1].last == "I need a tutor."
