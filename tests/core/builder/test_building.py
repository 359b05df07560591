import asyncio

from core.people.person import Role
from tests.standins.model import DOWN, build
from tests.standins.server import eventually


async def test_a_question_is_no_build_and_a_change_is_one(world, model):
    olga = world.colleague("Olga")
    assert (await olga.says("A desk, please.")).text == "Tell me more."
    assert not world.sql("SELECT * FROM versions")

    assert "Built version 1" in await olga.builds(name="Desk", instructions="Be kind.")
    assert "Built version 2. Changed instructions." in await olga.builds(instructions="Be brief.")
    assert "Built" not in await olga.says("What can it do?")
    stored = [text for (text,) in world.sql("SELECT definition FROM versions")]
    assert ["Be kind." in stored[0], "Be brief." in stored[1], len(stored)] == [True, True, 2]


async def test_a_builder_that_claims_a_change_but_makes_none_builds_nothing(world, owner):
    heard = await owner.builds(instructions="A cleaning is 80 euros.", name="Clinic")
    assert heard.text == "Built."
    assert len(world.sql("SELECT * FROM versions")) == 1
    assert "out of date" not in (await owner.says("/evaluation")).text.lower()


async def test_requests_are_the_managers_own_words_and_a_bystander_has_none(world, model):
    olga, boris = world.colleague("Olga").in_thread(), world.colleague("Boris")
    await olga.builds("  A *desk*,\nplease!", name="Desk", instructions="Be kind.")
    asked = len(model.seen)

    assert not await boris.in_thread(addressed=False).says("Make it rude.")
    assert "Only an agent's managers" in await boris.in_thread().says("Make it rude.")

    assert len(model.seen) == asked
    assert world.sql("SELECT text FROM builder_messages WHERE is_request") == [
        ("  A *desk*,\nplease!",)
    ]
    assert "rude" not in str(world.dump())


async def test_a_thread_that_we_were_never_called_into_leaves_no_trace(world):
    assert not await world.colleague("Boris").in_thread(addressed=False).says("help")
    assert "Boris" not in str(world.dump())
    assert world.sql("SELECT outcome FROM inbox") == [("not addressed to us",)]


async def test_one_thread_is_about_one_agent(world):
    olga = world.colleague("Olga")
    await olga.in_thread("one").builds(name="First", instructions="x")
    await olga.in_thread("two").builds(name="Second", instructions="y")
    assert "A thread is about one agent" in await olga.in_thread("one").says("/new")
    assert "A thread is about one agent" in await olga.in_thread("one").says("/build second")
    assert "First, version 1" in await olga.in_thread("one").says("/evaluation")


async def test_managers_talk_to_the_newest_version_and_visitors_to_the_published(model, owner, ada):
    await owner.builds(instructions="A cleaning is 90 euros.")
    await ada.says("Price?")
    assert "80 euros" in model.last.instructions
    await owner.presses("Try it")
    await owner.says("Price?")
    assert "90 euros" in model.last.instructions

    await owner.publishes()
    await ada.says("Price?")
    assert "90 euros" in model.last.instructions


async def test_rolling_back_is_one_step(model, owner, ada):
    await owner.builds(instructions="A cleaning is 90 euros.")
    await owner.publishes()
    listed = await owner.says("/versions")
    assert "Version 2: 60 / 100" in listed
    assert "published" in listed.text.splitlines()[1]

    assert "Version 3 is the same as version 1, and is now published" in await owner.presses(
        "Roll back to 1"
    )
    await ada.says("Price?")
    assert "80 euros" in model.last.instructions
    assert "already as it was" in await owner.presses("Roll back to 1")


async def test_an_old_cards_publish_button_does_not_publish_a_newer_version(world, owner):
    await owner.builds(instructions="Second.")
    old = owner.token("Publish")
    await owner.builds(instructions="Third, untried.")
    assert "no longer the newest" in await owner.says(press=old)
    assert world.sql("SELECT published FROM agents") == [(1,)]


async def test_an_invalid_build_goes_back_with_the_reason(world, model):
    model.will(
        "Sure!", build(name="Desk"), build(name="Desk", instructions="x"), kind="BuilderAnswer"
    )
    assert "Built version 1" in await world.colleague("Olga").says("A desk, please.")
    assert "'instructions' is missing" in model.requests("BuilderAnswer")[-1].last


async def test_a_request_survives_a_model_outage(world, model):
    olga = world.colleague("Olga")
    model.always["BuilderAnswer"] = DOWN
    heard = await olga.says("A desk for a vet.")
    assert "The model service is not answering" in heard
    assert "10.1.2.3" not in heard

    assert "Built version 1" in await olga.builds("Try again.", name="Vet", instructions="x")
    assert model.requests("BuilderAnswer")[-1].last == "A desk for a vet.\n\nTry again."


async def test_two_managers_building_at_once_lose_neither_change(world, model, owner):
    admin, gate = world.colleague("Anna", Role.ADMIN), asyncio.Event()
    await admin.says("/build clinic")

    async def slowly(seen):
        await gate.wait()
        return build(instructions="Based on the old version.")

    model.will(slowly, build(instructions="Second."), build(greeting="Hi!"), kind="BuilderAnswer")
    await owner.sends("Greet people.")
    await eventually(lambda: len(model.requests("BuilderAnswer")) == 2)
    await admin.sends("Change it.")
    await eventually(lambda: "Built version 2" in admin.cards)
    gate.set()
    await world.service.settled()
    newest = world.sql("SELECT definition FROM versions WHERE number = 3")[0][0]
    assert "Second." in newest
    assert "Hi!" in newest


async def test_agents_with_one_name_or_no_latin_name_get_distinct_slugs(world):
    olga = world.colleague("Olga")
    for thread, name in enumerate(["Café desk", "Cafe Desk", "Щётка «Люкс»", "诊所"]):
        await olga.in_thread(str(thread)).builds(name=name, instructions="x")
    assert world.sql("SELECT slug FROM agents ORDER BY id") == [
        ("cafe-desk",),
        ("cafe-desk-2",),
        ("shchetka-lyuks",),
        ("agent",),
    ]


async def test_a_members_first_words_never_become_a_request_by_accident(world, model, owner):
    heard = await world.colleague("Boris").says("I have a toothache.")
    assert "Build a new agent" in heard.buttons
    assert "toothache" not in str(world.dump("builder_messages"))


async def test_the_word_build_goes_on_with_a_draft(world, model):
    olga = world.colleague("Olga")
    await olga.says("A desk for a vet.")
    model.will(build(name="Vet", instructions="x"), kind="BuilderAnswer")
    assert "Built version 1" in await olga.says("/build")
    assert model.requests("BuilderAnswer")[-1].first == "A desk for a vet."


async def test_the_builder_is_told_of_a_rollback_and_of_what_is_published(model, owner):
    await owner.builds("Change it.", instructions="Other words.")
    await owner.says("/versions")
    await owner.presses("Roll back to 1")
    await owner.says("What do visitors have?")
    told = model.requests("BuilderAnswer")[-1].instructions
    assert "3 (made by a manager's own hand, published)" in told
    assert "2 (built by you)" in told


async def test_the_builder_knows_the_managers_controls_and_can_offer_them(model, owner):
    answer = {"reply": "Announce it.", "buttons": ["announce", "erase", "nonsense"]}
    model.will(answer, kind="BuilderAnswer")
    assert (await owner.says("Tell everyone that we are closed.")).buttons == ["Announce"]
    assert "to those booked on given days" in model.requests("BuilderAnswer")[-1].instructions
    assert "What should Clinic announce?" in await owner.presses("Announce")


async def test_the_builder_is_told_of_a_file_that_still_waits(model, owner):
    await owner.attaches("assets.csv", "Tag,Cost\nA1,5\n")
    await owner.presses("Add")
    heard = await owner.attaches("handbook.txt", "Leave is 27 days.")
    assert "Replace assets.csv" not in heard.buttons
    await owner.says("Is the handbook in?")
    assert 'press of Add":["handbook.txt"]' in model.requests("BuilderAnswer")[-1].instructions
