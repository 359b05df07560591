"""Promises that cross features, and clauses that no feature's own tests hold."""

import re

import pytest

from core.evaluation import evaluator, temporary_copy
from core.people.credentials import KEY
from inglenook.commands import folders
from tests.standins.model import DOWN, Fail, call, check, silence

ONE, TWO = check("Answer price", "One?"), check("Never invent", "Two?")
CLERK = {"name": "clerk", "description": "Books.", "instructions": "Be a clerk."}


async def fill_profile(someone, field, typed):
    await someone.says("/profile")
    await someone.presses(field)
    await someone.says(typed)


async def test_linking_merges_profiles_and_tells_both_sides_what_is_shared(ada, ben):
    await fill_profile(ada, "About you", "I keep bees.")
    await fill_profile(ben, "About you", "I row.")
    await fill_profile(ben, "Time zone", "Rome")
    await ada.links_with(ben)
    assert all("memory, conversations and files" in each.cards for each in (ada, ben))
    shown = await ada.says("/profile")
    assert all(words in shown for words in ("I keep bees.", "I row.", "Europe/Rome"))


async def test_the_right_to_use_is_taken_back_at_once(world, owner):
    await owner.says("/share")
    await owner.presses("Make it private")
    ada = world.visitor("Ada")
    await owner.lets(ada, "use")
    assert (await ada.says("Hi")).text == "OK."
    await owner.says("/share")
    await owner.presses(1, "Take it back")
    assert "not open to you" in await ada.says("Hi")


@pytest.mark.parametrize(("command", "secret"), [("/key new", "ink_"), ("/web", "/enter/")])
async def test_a_credential_asked_for_in_a_room_comes_in_private(world, owner, command, secret):
    world.sql("INSERT INTO installation VALUES ('site', 'https://desk.example')")
    for shared in (owner.in_group(), owner.in_thread()):
        told = len(owner.cards)
        assert secret not in await shared.says(command)
        assert any(secret in card.plain for card in owner.cards[told:])


async def test_erasing_takes_reminders_keys_and_replies_that_wait(world, model, ada):
    world.sql("INSERT INTO installation VALUES ('site', 'https://desk.example')")
    other = world.visitor("Ada at work")
    await ada.links_with(other)
    await other.says("/start clinic")
    await ada.says("/key new")
    model.will(call("remind", text="Floss.", in_minutes=60), "Will do.")
    await ada.says("Remind me.")
    world.messenger.blocked.add(other.address.chat)
    await other.says("Hi")

    def held():
        tables = ("schedules", "outbox", f"accounts WHERE messenger = '{KEY}'")
        return [len(world.sql(f"SELECT * FROM {table}")) for table in tables]

    assert held() == [1, 1, 1]
    assert "open requests are cancelled" in await ada.says("/erase")
    await ada.presses("Erase everything")
    assert held() == [0, 0, 0]


async def test_a_helper_is_published_and_copied_with_its_agent(model, owner, ada):
    await owner.builds(helpers=[CLERK])
    assert "ask_clerk" in model.last.tools  # The build was scored on a copy.
    await ada.says("Hi")
    assert "ask_clerk" not in model.last.tools
    await owner.gives(greeting="Hello.")
    await ada.says("Hi")
    assert "ask_clerk" in model.last.tools


async def test_a_build_is_scored_on_a_copy_that_has_its_files(world, model, owner):
    await owner.attaches("prices.txt", "An implant is 1200 euros.")
    before = world.dump("spaces", "messages")
    model.will(call("read_file", name="prices.txt"))
    assert "60 / 100" in await owner.presses("Add")
    assert "1200 euros" in model.last.results[0]
    assert world.dump("spaces", "messages") == before


@pytest.mark.parametrize("auth", ["", "bearer"])
async def test_a_recorded_call_or_a_missing_key_is_no_tool_error(model, owner, auth):
    tool = {"kind": "http", "name": "book", "description": "Books.", "url": model.url, "auth": auth}
    await owner.builds(tools=[tool])
    model.always["Checks"] = {"checks": [ONE, TWO]}
    model.always["agent"] = lambda seen: "OK." if seen.results else call("book")
    shown = (await owner.says("/rerun"))[-1].plain
    assert ("no key or sign-in yet" if auth else "100 / 100") in shown
    assert "return errors" not in shown


async def test_a_builds_own_retries_lower_its_score_inside_the_band(world, model):
    model.always["Checks"] = {"checks": [ONE, TWO]}
    model.will("Not JSON.", kind="BuilderAnswer")
    heard = await world.colleague("Olga").builds(name="Clinic", instructions="x")
    assert re.search(r"version 1: 9[4-9] / 100", heard[-1].plain)


@pytest.mark.parametrize(("answer", "checks"), [("", []), ("OK.", []), ("OK.", [ONE])])
async def test_a_score_below_the_top_band_names_one_next_step(world, model, answer, checks):
    model.always |= {"agent": answer, "Checks": {"checks": checks}}
    heard = await world.colleague("Olga").builds(name="Clinic", instructions="x")
    assert heard[-1].plain.count("What to improve: ") == 1
    assert "speed" not in heard[-1].plain


async def test_at_most_eight_checks_are_drawn(model, owner):
    model.always["Checks"] = {"checks": [check("Answer price", f"{n}?") for n in range(12)]}
    assert "8 of 8 checks passed" in await owner.says("/rerun")


async def test_questions_do_not_use_up_the_first_checks(world, model):
    model.always["Checks"] = {"checks": [ONE, TWO]}
    olga = world.colleague("Olga")
    await olga.says("What can you build?")
    assert not model.requests("Checks")
    assert "2 of 2 checks passed" in await olga.builds(name="Clinic", instructions="x")


async def test_an_evaluation_that_did_not_run_is_not_retried_by_itself(world, model, skip_ahead):
    model.always["Checks"] = DOWN
    assert "did not run" in await world.colleague("Olga").builds(name="Clinic", instructions="x")
    asked = len(model.seen)
    await world.stop()
    skip_ahead(86_400)
    await world.start()
    await world.service.settled()
    assert len(model.seen) == asked


@pytest.mark.logs_errors
async def test_a_copy_that_cannot_be_made_is_not_the_agents_failure(owner, monkeypatch):
    def fail(*arguments):
        raise RuntimeError

    monkeypatch.setattr(temporary_copy, "make", fail)
    heard = await owner.says("/rerun")
    assert "did not run" in heard
    assert "Run evaluation" in heard.buttons


async def test_scoring_that_hangs_gives_the_button_back_within_a_minute(model, owner, monkeypatch):
    assert evaluator.SCORING_PATIENCE_S < 60
    monkeypatch.setattr(evaluator, "SCORING_PATIENCE_S", 0.05)
    model.always["agent"] = silence
    *_, under_way, ended = await owner.builds(instructions="Slow.")
    assert ("being scored" in under_way.plain, under_way.buttons) == (True, ())
    assert "Run evaluation" in [button.label for button in ended.buttons]


async def test_adversarial_tests_cost_the_owner_nothing(world, owner):
    before = world.dump("usage")["usage"]
    await owner.says("/adversarial")
    assert [row[2] for row in world.dump("usage")["usage"] if row not in before] == [None]


async def test_a_copys_staff_request_reaches_nobody(world, model, owner):
    await owner.gives(tools=[{"kind": "staff"}])
    model.always["Checks"] = {"checks": [ONE]}
    drafting = call("draft_staff_request", text="Anna, 555 0142")
    model.always["agent"] = lambda seen: "Press Send." if seen.results else drafting
    heard = await owner.says("/rerun")
    assert "555 0142" in model.requests("Judgement")[-1].first
    assert "555 0142" not in heard
    assert not world.sql("SELECT * FROM staff_records")


async def test_an_imported_agent_with_requests_offers_its_first_evaluation(world, model, tmp_path):
    (tmp_path / "agent.yaml").write_text(
        "{slug: desk, name: Desk, instructions: x, requests: [Answer price. Never invent.]}"
    )
    await folders.import_agent(world.settings, tmp_path)
    model.always["Checks"] = {"checks": [ONE, TWO]}
    operator = world.operator()
    assert "60 / 100" in await operator.says("/evaluation")
    assert "2 of 2 checks passed" in await operator.presses("Run evaluation")


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("position", range(3))
async def test_a_tool_exchange_trimmed_at_any_point_stays_well_formed(
    world, model, ada, api, position
):
    """The stand-in refuses a call without its result, and a result without its call."""
    await world.restart(inglenook_model_api=api)
    await ada.says("An earlier message.")
    answers = [call("remember", fact="Vegan"), call("search", query="x"), "Noted."]
    answers.insert(position, Fail(400, {"code": "context_length_exceeded"}))
    model.will(*answers)
    assert [(await ada.says(text)).text for text in ("I'm vegan.", "Next.")] == ["Noted.", "OK."]
    assert not model.refused
