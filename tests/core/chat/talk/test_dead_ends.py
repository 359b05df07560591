"""What a person says leads somewhere, with few things to learn on the way."""

import pytest

from core.chat.cleanup import Retention
from core.messages.cards import distinct_labels
from tests.standins.model import call

FLOW = {
    "flow": [
        {"id": "ask", "question": "Which?", "options": ["Red", "Blue"]},
        {"id": "do", "task": "x"},
    ],
    "outputs": [{"name": "Note", "format": "text"}],
}


@pytest.fixture
async def second_agent(world, owner):
    await world.colleague("Pia").launches("Garage")


async def test_a_question_is_answered_once_an_agent_is_chosen(world, model, second_agent):
    await (cy := world.visitor("Cy")).says("Do you fix brakes?")
    assert "OK." in await cy.presses("Garage")
    assert ("You are Garage" in model.last.text, model.last.last) == (True, "Do you fix brakes?")
    assert "OK." not in await cy.presses("Clinic")


async def test_a_held_question_goes_neither_to_the_builder_nor_much_later(
    world, model, second_agent, skip_ahead
):
    ed, cy = world.colleague("Ed"), world.visitor("Cy")
    for each in (ed, cy):
        await each.says("My toothache")
    await ed.presses("Build a new agent")
    await ed.says("/start clinic")
    skip_ahead(3600)
    await cy.presses("Clinic")
    assert not any("toothache" in each.text for each in model.seen)


async def test_a_question_is_answered_once_a_manager_allows_the_agent(world, model, owner):
    await (pia := world.colleague("Pia")).launches("Desk", "Open to the organisation")
    assert "must allow it" in await world.colleague("Ed").in_thread().says("desk: How much leave?")
    assert "OK." in await pia.in_thread().presses("Allow it here")
    assert model.last.last == "Ed: How much leave?"


async def test_a_channel_is_given_to_an_agent(world, model, owner):
    await owner.in_thread("help").says("/staff clinic")
    await owner.in_thread("help").presses("Let it answer in this channel")
    ed = world.colleague("Ed").in_thread("help")
    ed.address = type(ed.address)("memory", "help", "2")
    assert "OK." in await ed.says("Where is the printer?")
    assert world.sql("SELECT count(*) FROM agents") == [(1,)]


async def test_a_reply_to_the_agents_question_needs_no_mention(world, model, owner):
    ed, other = world.colleague("Ed"), world.colleague("Flo")
    model.will("Which **laptop?**")
    await ed.in_thread().says("clinic: It broke.")
    assert not await other.in_thread(addressed=False).says("Mine too")
    assert "OK." in await ed.in_thread(addressed=False).says("The grey one")
    assert not await ed.in_thread(addressed=False).says("Thanks, Flo")


async def test_choices_are_buttons_under_the_answer(model, ada):
    model.will(call("offer_choices", options=["Morning", "Evening"]), "When?")
    [asked] = await ada.says("A visit")
    assert (asked.plain, [b.label for b in asked.buttons]) == ("When?", ["Morning", "Evening"])
    await ada.presses("Evening")
    assert model.last.last == "Evening"
    assert "expired" in await ada.presses("Morning")


@pytest.mark.parametrize(("words", "is_asked"), [("blue", False), ("red", True)])
async def test_a_flow_skips_a_question_only_for_the_persons_own_words(
    model, owner, ada, words, is_asked
):
    await owner.gives(**FLOW)
    answered = [{"step": "ask", "their_words": words}]
    model.will(call("start_run", answered=answered), call("complete_step", result="Made."))
    assert ("Which?" in await ada.says("A Blue one, please")) == is_asked


async def test_the_text_after_run_can_answer_the_first_question(model, owner, ada):
    await owner.gives(**FLOW)
    done = call("complete_step", result="Made.")
    model.will(done, call("complete_step", answered=[{"step": "ask", "their_words": "red"}]), done)
    for text in ("blue", "the red one"):
        assert (await ada.says(f"/run {text}")).text == "Made."
    model.will(call("complete_step"))
    assert "Which?" in await ada.says("/run a nice one")


async def test_the_help_lists_only_what_the_agent_has_and_one_card_leads_a_manager_on(owner, ada):
    def commands(heard):
        return {line.split()[0] for line in heard.text.splitlines() if line.startswith("/")}

    plain = commands(await ada.says("/help"))
    assert plain == {"/new", "/reminders", "/memory", "/profile", "/export", "/erase"}
    await owner.gives(tools=[{"kind": "staff"}], **FLOW)
    assert commands(await ada.says("/help")) - plain == {"/records", "/run", "/stop"}
    assert len(commands(await owner.says("/help"))) <= 15
    for label in (await owner.says("/manage")).buttons:
        await owner.says("/manage")
        heard = await owner.presses(label)
        assert heard, label
        assert (
            not any(word in heard for word in ("expired", "went wrong", "slug", "token "))
            or label == "Its own bot"
        )
    assert "managers" in await ada.says("/manage")


def test_buttons_with_long_or_equal_names_can_be_told_apart():
    long = "The same very long beginning of two different notes, "
    labels = distinct_labels([f"{long}one", f"{long}two", "Twin", "Twin"])
    assert [each[-3:] for each in labels] == ["one", "two", "win", "(2)"]
    assert max(map(len, labels)) == 40


async def test_a_held_message_never_reaches_the_builder(world, model, owner):
    await (ed := world.colleague("Ed")).says("My toothache")
    events = [ed.event(press=ed.token("Clinic")), ed.event(press=ed.token("Build a new agent"))]
    await world.service.inbox.accept(events)
    await world.service.settled()
    assert not any("toothache" in each.text for each in model.requests("BuilderAnswer"))


async def test_a_held_message_is_not_sent_to_a_visitor_as_a_staff_reply(world, model, owner):
    await (pia := world.colleague("Pia")).launches("Desk", "Open to the organisation")
    await pia.in_group("staff").says("/staff desk")
    await pia.in_group("staff").presses("Send them here")
    await pia.publishes()
    await (ed := world.colleague("Ed")).says("/start desk")
    model.will(call("lack_answer", question="Parking?"), "I don't know.")
    await ed.says("Parking?")
    await ed.presses("Ask the staff")
    sam = world.colleague("Sam").in_group("staff")
    assert "must allow it" in await sam.says("Is Flo still off sick with depression?")
    await sam.presses("Reply")
    await pia.in_group("staff").presses("Allow it here")
    assert "depression" not in ed.cards


async def test_a_second_message_does_not_drop_the_held_question(world, model, owner):
    await world.colleague("Pia").launches("Garage")
    await (cy := world.visitor("Cy")).says("Do you fix brakes?")
    await cy.says("Hello?")
    await cy.presses("Garage")
    assert "brakes" in model.last.text


async def test_two_peoples_questions_are_both_answered_once_allowed(world, model, owner):
    await (pia := world.colleague("Pia")).launches("Desk", "Open to the organisation")
    await world.colleague("Ed").in_thread().says("desk: How much leave?")
    await world.colleague("Flo").in_thread().says("desk: Where is the printer?")
    await pia.in_thread().presses("Allow it here")
    assert any("How much leave?" in each.text for each in model.requests())


@pytest.mark.parametrize("words", ["red", "e"])
async def test_part_of_a_word_does_not_answer_a_question(model, owner, ada, words):
    flow = [
        {"id": "ask", "question": "Which?", "options": ["Red", "Blue"]},
        {"id": "do", "task": "x"},
    ]
    await owner.gives(flow=flow, outputs=[{"name": "Note", "format": "text"}])
    model.will(
        call("start_run", answered=[{"step": "ask", "their_words": words}]),
        call("complete_step", result="Made."),
    )
    assert "Which?" in await ada.says("I ordered a shirt")


async def test_talk_in_a_thread_weeks_later_is_not_taken_for_an_answer(
    world, model, owner, skip_ahead
):
    ed = world.colleague("Ed")
    model.will("Restart it. Anything else?")
    await ed.in_thread().says("clinic: It broke.")
    skip_ahead(2 * 86_400)
    await world.service.cleanup(Retention())
    assert not await ed.in_thread(addressed=False).says("Flo, lunch?")


async def test_words_for_an_agent_that_is_gone_do_not_go_to_another(world, model, owner, ada):
    await world.colleague("Pia").launches("Garage")
    heard = await owner.says("/share")
    heard = await owner.presses(next(b for b in heard.buttons if b.startswith("Delete")))
    await owner.presses(heard.buttons[0])
    await ada.says("My rash is back")
    await ada.says("/start garage")
    assert not any(
        "rash" in each.last for each in model.requests() if "You are Garage" in each.text
    )
