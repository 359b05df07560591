import itertools
import json
import os.path

import pytest

from tests.standins.model import call, calls
from tests.standins.server import eventually


async def test_a_note_reaches_only_its_owner(world, model, owner, ada, ben):
    model.will(call("remember", fact="Locker 4417"), "Noted.")
    await ada.says("My locker is 4417.")
    await world.restart()
    await ada.says("/new")
    await ada.says("Hi")
    assert "1. Locker 4417" in model.last.instructions

    asked = len(model.seen)
    await owner.says("What do patients say about lockers?")
    await owner.says("/start clinic")
    for other in (ben, owner):
        await other.says("Hello")
        await other.says("/new")
        model.will(call("search", query="locker"), "Nothing.")
        await other.says("What do you know about anyone's locker?")
        await other.says("/memory")
        assert model.last.results[0].startswith("No match.")
        assert "4417" not in other.cards
    assert not any("4417" in request.text for request in model.seen[asked:])


async def test_a_space_is_one_agents(world, model, ada):
    await world.colleague("Pia").launches("Tutor")
    await ada.says("/memory add Locker 4417")
    await ada.says("My locker is 4417.")
    await ada.says("/start tutor")
    await ada.says("What is my locker?")
    assert "4417" not in model.last.text


async def test_an_earlier_conversation_is_recalled_in_one_call(model, ada):
    await ada.says("I saw a blue heron by the canal.")
    await ada.says("/new")
    asked = len(model.seen)
    await ada.says("Where were those herons?")
    assert "they said: I saw a blue heron by the canal." in model.last.context
    assert len(model.seen) == asked + 1
    assert len(model.last.body["messages"]) == 2


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("У меня аллергия на орехи.", "Что с орехами?"),
        ("Ho comprato delle scarpe nuove per la festa.", "scarpa"),
        ("I bought a kayak.", "What did I buy?"),
        ("Le café est fermé.", "cafe"),
        ("我对花生过敏", "花生"),
    ],
)
async def test_recall_follows_the_grammar_of_each_language(model, ada, said, asked):
    await ada.says(said)
    await ada.says("/new")
    await ada.says(asked)
    assert said in model.last.context


async def test_search_without_a_match_gives_what_was_said_last(model, ada):
    await ada.says("Let's plan the wedding.")
    await ada.says("/new")
    model.will(call("search", query="previous topic"))
    await ada.says("Where did we stop?")
    assert "wedding" in model.last.results[0]


async def test_the_prompt_stays_bounded_and_mostly_cacheable(world, model, ada):
    model.always["agent"] = "Here is an ordinary answer about planning your week. " * 6
    await ada.says("My locker is 4417.")
    for number in range(60):
        await ada.says(f"/memory add Fact {number}: " + "something lasting " * 10)
    for number in range(100):
        await ada.says(f"Could you help me plan week {number}?")
    await ada.says("What is my locker, and fact 3?")

    assert "4417" in model.last.context
    assert "Fact 3:" in model.last.context
    sent = [json.dumps(request.body["messages"]) for request in model.requests()[-100:]]
    assert max(len(request.text) for request in model.requests()) < 18_000
    shared = sum(len(os.path.commonprefix(pair)) for pair in itertools.pairwise(sent))
    assert shared > 0.65 * sum(map(len, sent))


async def test_a_corrected_fact_replaces_the_old_one_everywhere(world, model, ada):
    model.will(call("remember", fact="Lives in Rome"), "Noted.", "In Rome, the Pantheon.")
    await ada.says("I live in Rome.")
    await ada.says("What is worth seeing?")
    await ada.says("I keep bees.")
    model.will(call("remember", fact="Lives in Milan", replaces=1), "Updated.")
    await ada.says("I moved to Milan.")

    await ada.says("Where do I live? Is anything worth seeing?")
    assert "Rome" not in model.last.text
    assert "bees" in model.last.text
    assert world.sql("SELECT text FROM notes") == [("Lives in Milan",)]


@pytest.mark.parametrize("how", ["button", "by number", "by words"])
async def test_what_is_forgotten_is_not_recalled(world, model, ada, how):
    model.will(call("remember", fact="Their locker number is 4417"), "Noted.", "It's 4417.")
    await ada.says("Мой шкафчик: четыре четыре один семь.")
    await ada.says("Which one is mine again?")
    await ada.says("I keep bees.")
    await ada.says("/new")
    await ada.says("шкафчик")  # The index of this space is now in memory.
    if how == "button":
        await ada.says("/memory")
        await ada.presses(1, "Forget")
    else:
        model.will(call("forget", fact="locker 4417", note=1 if how == "by number" else None))
        await ada.says("Forget that my locker is 4417.")

    model.will(call("search", query="locker number шкафчик mine bees"))
    await ada.says("What is my locker number? Which one is mine?")
    assert "4417" not in model.last.text
    assert "четыре" not in model.last.text
    assert "bees" in model.last.results[0]


async def test_notes_are_listed_added_and_edited_by_hand(model, owner, ada):
    assert "no notes yet" in await ada.says("/memory")
    await ada.presses("Add a note")
    await ada.says("Vegan")
    assert "• Vegan" in await ada.says("/memory")
    await ada.presses(1, "Edit")
    listed = await ada.says("Vegetarian")
    assert "• Vegetarian" in listed
    assert "Vegan" not in listed
    assert "The agent's experience" not in listed.buttons
    assert "The agent's experience" in (await owner.says("/memory")).buttons
    assert "at most 500" in await ada.says("/memory add " + "x" * 501)


async def test_a_long_list_comes_in_pages(ada):
    for number in range(12):
        await ada.says(f"/memory add Fact {number}")
    assert "12 notes" in await ada.says("/memory")
    assert (await ada.presses("More")).text.endswith("• Fact 1\n• Fact 0")
    assert (await ada.presses("Fact 0")).text == "Fact 0"


async def test_another_persons_button_opens_nothing(ada, ben):
    await ada.says("/memory add Locker 4417")
    await ada.says("/memory")
    assert (await ben.says(press=ada.token(1))).text == (await ben.says(press="missing")).text


async def test_embeddings_find_by_meaning_and_never_mix_people(world, model, ada, ben):
    model.meanings = [["dog", "собак"], ["tea"], ["rain"]]
    for said in ("My dog is Rex.", "I like tea.", "It may rain."):
        await ada.says(said)
        await ada.says("/new")
    await ben.says("My dog is Pluto.")
    await world.restart(inglenook_embeddings_model="embedder")
    await eventually(lambda: not world.sql("SELECT id FROM messages WHERE vector IS NULL"))

    await ada.says("Как зовут собаку?")
    assert "Rex" in model.last.context
    assert not any(word in model.last.context for word in ("tea", "Pluto"))
    assert not any("Rex" in str(batch) and "Pluto" in str(batch) for batch in model.embedded)

    model.meanings = []
    await ada.says("What about tea?")
    assert "I like tea." in model.last.context


async def test_a_correction_that_only_negates_hides_the_old_fact(model, ada):
    await ada.says("I am allergic to penicillin.")
    await ada.says("/memory add Allergic to penicillin")
    await ada.says("/memory")
    await ada.presses(1, "Edit")
    await ada.says("Not allergic to penicillin")
    await ada.says("Can I take penicillin?")
    assert "I am allergic" not in model.last.text


async def test_forgetting_one_note_leaves_unrelated_turns(model, ada):
    model.always["agent"] = "Of course, Ada, dear patient."
    for said in ("My locker is 4417.", "I need a crown.", "My dog is Rex."):
        await ada.says(said)
    await ada.says("/memory add Patient Ada prefers mornings")
    await ada.says("/memory")
    await ada.presses(1, "Forget")
    await ada.says("Hi")
    assert all(word in model.last.text for word in ("4417", "crown", "Rex"))


async def test_forgetting_a_fact_finds_its_note_in_another_form_and_no_other(world, model, ada):
    for note in ("Coffees are too dear", "The plantation is sold"):
        await ada.says(f"/memory add {note}")
    model.will(calls(call("forget", fact="coffee"), call("forget", fact="plant")), "Done.")
    await ada.says("Forget those.")
    assert world.sql("SELECT text FROM notes") == [("The plantation is sold",)]


async def test_a_note_is_edited_through_a_messengers_form(world, ada):
    await ada.says("/memory add I am vegan")
    await ada.says("/memory")
    await ada.presses(1)
    assert "I eat fish" in await ada.fills("Edit", **{"(answer)": "I eat fish"})
    assert world.sql("SELECT text FROM notes") == [("I eat fish",)]


async def test_a_memory_tool_is_offered_only_where_it_can_be_used(model, ada):
    def offered():
        schemas = {each["function"]["name"]: each["function"] for each in model.last.body["tools"]}
        return {"search", "forget"} & set(schemas), list(
            schemas["remember"]["parameters"]["properties"]
        )

    await ada.says("Hello")
    assert offered() == (set(), ["fact"])
    model.will(call("remember", fact="Vegan"), "Noted.")
    await ada.says("I am vegan.")
    assert offered() == ({"forget"}, ["fact"])
    await ada.says("/new")
    await ada.says("Hello")
    assert offered() == ({"forget", "search"}, ["fact", "replaces"])
