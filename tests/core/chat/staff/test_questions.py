"""From an answer that the agent lacks, through the staff, to a saved answer and its check."""

import time
from datetime import UTC, datetime

import pytest

from core.chat.cleanup import Retention
from core.messages.cards import DOWN
from tests.standins.model import Calls, call, verdict

PARKING = "Is there parking nearby?"
DAY_S = 86_400


@pytest.fixture
def lacks(model):
    async def lacks(someone, question=PARKING, typed="Where can my blueheron park?"):
        model.will(call("lack_answer", question=question), "I don't know.")
        return await someone.says(typed)

    return lacks


@pytest.fixture
def passes_on(lacks):
    async def passes_on(someone, question=PARKING):
        await lacks(someone, question)
        return await someone.presses("Ask the staff")

    return passes_on


async def replies(owner, text):
    await owner.presses("Reply")
    return await owner.says(text)


async def test_a_reply_is_saved_answers_the_next_visitor_and_is_checked(
    world, model, owner, ada, ben, passes_on
):
    assert "Sent." in await passes_on(ada)
    assert (PARKING in owner.cards, "blueheron" in owner.cards) == (True, False)
    await replies(owner, "Yes, in Via Roma.")
    assert f"{PARKING}\nYes, in Via Roma." in ada.cards
    await ben.says("parking?")
    assert "Via Roma" not in model.last.text  # Only a manager's press keeps it.

    await owner.fills("Save as an answer", question="Where do I park?", answer="In Via Roma.")
    await ben.says("Can I park there?")
    assert "In Via Roma." in model.last.context
    await ben.says("/new")
    await ben.says("Do you do whitening on Sundays or holidays?")
    assert "Via Roma" not in model.last.text
    assert "✅ Saved answer: “Where do I park?”" in await owner.says("/rerun")
    lacking = call("lack_answer", question="Park?")
    model.always["agent"] = lambda s: lacking if "park" in s.last and not s.results else "OK."
    assert "❌ Saved answer" in await owner.says("/rerun")


async def test_a_few_saved_answers_are_played_and_a_failed_one_comes_again(model, owner):
    for number in range(9):
        await owner.says("/experience")
        await owner.presses("Saved answers")
        await owner.fills("Add an answer", question=f"Topic {number}?", answer="Yes.")
    model.always["Judgement"] = verdict("failed")
    runs = [(await owner.says("/rerun"))[-1].plain for _ in range(2)]
    played = [{line for line in each.splitlines() if "Saved answer:" in line} for each in runs]
    assert (len(played[0]), played[0]) == (3, played[1])


async def test_a_question_that_is_not_passed_on_reaches_no_manager(
    world, model, owner, ada, lacks, skip_ahead
):
    assert (await lacks(ada)).buttons == ["Ask the staff"]
    asked = len(model.seen)
    skip_ahead(7 * DAY_S)
    await world.service.cleanup(Retention())
    for command in ("/usage", "/records", "/manage", "/rerun", "What do people ask?"):
        await owner.says(command)
    seen = owner.cards.text + " ".join(each.text for each in model.seen[asked:])
    assert ("arking" in seen, "blueheron" in seen) == (False, False)


async def test_lacking_answers_are_counted_once_five_people_had_one(world, owner, lacks):
    for name in "ABCDE":
        assert "Answers lacking: for fewer than 5" in await owner.says("/usage")
        await (visitor := world.visitor(name)).says("/start clinic")
        await lacks(visitor)
        await lacks(visitor)
    assert "Answers lacking: 10" in await owner.says("/usage")


async def test_a_thumbs_down_offers_the_staff_but_not_for_anothers_answer(owner, ada, ben):
    rating = (await ada.says("Is it open on Sundays?"))[0].body.rating + DOWN
    assert not await ben.says(press=rating)
    assert "Is it open on Sundays?" in await ada.says(press=rating)
    assert "Sundays" not in owner.cards
    await ada.presses("Ask the staff")
    assert "Sundays" in owner.cards


@pytest.mark.parametrize("detail", ["Ada", "ada@example.com", "+39 333 555 0100"])
async def test_personal_details_reach_neither_a_saved_answer_nor_several_people(
    world, owner, ada, ben, passes_on, detail
):
    for each in (ada, ben):
        await passes_on(each)
    await owner.presses("Alike questions (2)")
    chosen = {"1": "yes", "2": "yes"}
    assert "personal detail" in await owner.fills(
        "Reply to several", reply=f"Hi {detail}", **chosen
    )
    assert f"Hi {detail}" not in ben.cards
    await owner.fills("Reply to several", reply="Yes.", **chosen)
    refused = await owner.fills("Save as an answer", question=PARKING, answer=f"Ask {detail}")
    assert ("personal detail" in refused, world.sql("SELECT id FROM saved_answers")) == (True, [])


async def test_the_businesss_own_phone_passes_the_screen(owner, ada, passes_on):
    await owner.gives(instructions="Our phone is +39 06 555 0199.")
    await passes_on(ada)
    await replies(owner, "Call us.")
    saved = await owner.fills("Save as an answer", question=PARKING, answer="Call 06 5550199.")
    assert "Saved." in saved


async def test_alike_questions_are_grouped_and_staff_choose_who_gets_the_reply(
    world, owner, ada, ben, passes_on
):
    await (cy := world.visitor("Cy")).says("/start clinic")
    for someone, question in [(ada, PARKING), (ben, "Any parking?"), (cy, "Do you take dogs?")]:
        await passes_on(someone, question)
    await owner.says("/records")
    listed = await owner.presses("Questions (3)")
    assert listed.buttons == [f"{PARKING} ×2", "Do you take dogs?"]
    assert "Any parking?" in await owner.presses(1)
    await owner.fills("Reply to several", reply="Via Roma.", **{"1": "no", "2": "yes"})
    assert ["Via Roma." in each.cards for each in (ada, ben, cy)] == [False, True, False]
    assert "Questions (2)" in (await owner.says("/records")).buttons


async def test_staff_who_are_no_managers_cannot_save_an_answer(world, owner, ada, passes_on):
    await owner.in_group().says("/staff clinic")
    await owner.in_group().presses("Send them here")
    await passes_on(ada)
    sam = world.visitor("Sam").in_group()
    await replies(sam, "Yes.")
    await sam.fills("Save as an answer", question=PARKING, answer="Yes.")
    assert ("Yes." in ada.cards, world.sql("SELECT id FROM saved_answers")) == (True, [])


async def test_erasing_removes_a_question_from_the_staffs_forms(world, owner, ada, passes_on):
    await passes_on(ada, "Parking for a blueheron?")
    await replies(owner, "Yes.")
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert "blueheron" not in str(world.dump())


async def test_the_weekly_card_comes_once_on_monday_and_can_be_turned_off(
    world, owner, ada, passes_on, skip_ahead
):
    async def after(seconds):
        skip_ahead(seconds)
        before = len(owner.cards)
        await world.service.cleanup(Retention())
        await world.service.settled()
        return "\n".join(each.plain for each in owner.cards[before:])

    await passes_on(ada)
    assert await after(0) == ""
    now = datetime.fromtimestamp(time.time(), UTC)
    since_due = (now.weekday() * DAY_S + now.timestamp() % DAY_S - 9 * 3600) % (7 * DAY_S)
    assert await after(max(0, 7 * DAY_S - since_due - 60)) == ""
    shown = await after(120)
    assert all(each in shown for each in ("People: 1", "fewer than 5", "Cost:", f"• {PARKING}"))
    assert await after(DAY_S) == ""
    await owner.presses("Stop the weekly card")
    assert await after(7 * DAY_S) == ""
    await owner.says("/usage")
    await owner.presses("Send the weekly card")
    assert PARKING in await after(7 * DAY_S)


async def test_a_reply_to_several_is_screened_for_an_asker_who_was_left_out(
    world, owner, ada, ben, passes_on
):
    await (cy := world.visitor("Cy")).says("/start clinic")
    for each in (ada, ben, cy):
        await passes_on(each)
    await owner.presses("Alike questions (3)")
    await owner.fills(
        "Reply to several", reply="Ada has the disabled bay.", **{"1": "no", "2": "yes", "3": "yes"}
    )
    assert "Ada" not in ben.cards


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("Someone", "Someone will open the gate."),
        ("Ada", "It is open 9-13 / 15-19."),
        ("Ada", "A year costs 1.200.000 Rp."),
    ],
)
async def test_an_ordinary_answer_can_be_saved(world, owner, passes_on, name, answer):
    await (who := world.visitor(name)).says("/start clinic")
    await passes_on(who)
    await owner.presses("Reply")
    await owner.says(answer)
    assert "Saved." in await owner.fills("Save as an answer", question=PARKING, answer=answer)


async def test_an_editor_is_offered_no_button_that_refuses_them(world, owner):
    world.sql("UPDATE agents SET skips_weekly_card = true")
    await owner.lets(ed := world.colleague("Ed"), "edit")
    await ed.says("/start clinic")
    assert (await ed.says("/usage")).buttons == ["Change the budget"]


async def test_a_question_is_passed_on_from_a_channel_that_alone_has_the_agent(world, lacks):
    await (pia := world.colleague("Pia")).launches("Desk", access="")
    await pia.in_thread().says("/start desk")
    await pia.in_thread().presses("Allow it here")
    await lacks((ed := world.colleague("Ed")).in_thread())
    await ed.in_thread().presses("Ask the staff")
    assert "Questions (1)" in (await pia.says("/manage")).buttons
    await replies(pia, "In Via Roma.")
    assert ("In Via Roma." in ed.cards, "Via Roma" in ed.in_thread().cards) == (True, False)
    assert "not open to you" in await ed.says("/start desk")


async def test_an_answer_beside_its_button_needs_no_second_call(model, ada):
    asked = len(model.requests())
    model.will(Calls(call("lack_answer", question=PARKING).calls, "I don't know."))
    heard = await ada.says("Parking?")
    assert (heard.text.count("I don't know."), "Ask the staff" in heard.buttons) == (1, True)
    assert len(model.requests()) == asked + 1
