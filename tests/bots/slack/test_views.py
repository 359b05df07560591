import re

from tests.core.chat.talk.test_page import TUTOR
from tests.standins.model import build
from tests.standins.server import eventually

BASICS = "Name and instructions"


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


async def test_the_home_tab_shows_agents_and_its_buttons_answer_in_the_direct_chat(
    service, slack, olga, thread
):
    await olga.opens("messages")
    await olga.opens("home")
    await service.settled()
    home = slack.homes[olga.id]
    assert re.match(r"Clinic\n\d+ / 100, not checked · version 1 · not published", home.text)
    assert not olga.messages
    await olga.presses("Manage", on=home)
    await olga.presses("Versions", on=await olga.reads("not published"))
    assert (await olga.reads("The versions of Clinic")).thread is None


async def test_typing_home_is_answered_and_needs_no_tab(slack, olga, thread):
    await olga.says("home", expecting="in my Home tab")
    assert "Clinic" in slack.homes.pop(olga.id).text
    await thread.writes("home")
    await olga.reads("in my Home tab")
    slack.will_fail["views.publish"].append("not_enabled")
    assert "Manage" in (await olga.says("home", expecting="Clinic")).buttons


async def test_a_modal_shows_what_is_wrong_and_stays_open(service, model, olga, thread):
    model.will(build(**TUTOR), kind="BuilderAnswer")
    await thread.says("Add a page.", expecting="version 2: 60")
    await olga.says("page", expecting="My words")
    await olga.presses("Plan a lesson")
    await olga.reads("Tell me")
    await olga.presses("Plan it")
    form = {"Level": "Advanced", "Day": "2027-03-01"}
    errors = await olga.submits(Minutes="1,500", **form)
    assert errors == {"Minutes": "Minutes must be a number, such as 1500 or 1.5."}
    assert not await olga.submits(Minutes="15", **form)
    await service.settled()
    assert [each.text for each in olga.messages].count("OK.") == 1


async def test_a_large_form_is_a_modal_for_managers_unless_an_input_cannot_hold_it(
    model, slack, olga, thread
):
    async def opens_basics(length):
        model.will(build(instructions="x" * length), kind="BuilderAnswer")
        await thread.says("Longer.", expecting="Built version")
        await thread.writes("canvas")
        card = await eventually(
            lambda: next(
                (m for m in thread.messages[::-1] if not m.is_read and BASICS in m.buttons), None
            )
        )
        card.is_read = True
        await thread.presses(BASICS)

    await opens_basics(2900)
    await slack.user("UBY", "Boris").joins(thread).presses(BASICS)
    assert len(slack.modals) == 1
    assert list(await thread.submits(name=" ")) == ["name"]
    await thread.submits(name="Smile")
    await thread.reads("Built version 3")

    await opens_basics(3100)
    assert "Save" in (await thread.reads("Name: Smile")).buttons
    assert not slack.modals


async def test_a_key_given_in_a_modal_is_in_no_message(service, model, slack, thread, caplog):
    tool = {
        "kind": "http",
        "name": "book",
        "description": "Books.",
        "url": "https://a.example/b",
        "auth": "bearer",
    }
    model.will(build(tools=[tool]), kind="BuilderAnswer")
    await thread.says("Let it book.", expecting="Built version 2")
    await thread.presses("Enter the key for https://a.example")
    await thread.submits(**{"(answer)": "blue-heron-4417"})
    await service.settled()
    assert any("is saved" in each.text for each in slack.posted)
    assert "heron" not in str(slack.posted) + str([each.text for each in model.seen]) + caplog.text


async def test_a_modal_speaks_the_persons_language(slack, clinic):
    ivan = slack.user("UIVAN", "Ivan", locale="ru-RU")
    await ivan.commands("memory")
    await ivan.presses(next(iter((await ivan.reads()).buttons)))
    assert slack.modals[-1]["close"]["text"] == "Отмена"
