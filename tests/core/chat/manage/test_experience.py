"""Which runs read lessons and saved answers, and where those may come from."""

from dataclasses import replace
from datetime import UTC, datetime

from inglenook.commands import folders
from tests.core.chat.manage.test_lessons import LESSON
from tests.journeys.test_promises import CLERK
from tests.outside import fire_schedules
from tests.standins.model import call, check

TASK = {"name": "Report", "cron": "0 8 * * *", "action": "task", "text": "Sum up."}


async def saves_an_answer(manager):
    await manager.says("/experience")
    await manager.presses("Saved answers")
    await manager.fills("Add an answer", question="Where do I park?", answer="In Via Roma.")


async def is_shown_the_answer(someone):
    await someone.says("Where do I park?")
    return "Via Roma" in someone.world.model.last.text


async def test_a_lesson_reaches_a_helper_a_room_and_a_schedule(world, model, owner, ada):
    await owner.gives(helpers=[CLERK], schedules=[TASK])
    await owner.says(f"/experience add {LESSON}")
    asked = len(model.seen)
    model.will(call("ask_clerk", task="Look."))
    await ada.in_group().says("clinic: ask the clerk")
    await fire_schedules(world, owner)

    room, helper, _, scheduled = model.seen[asked:]
    assert ("Be a clerk." in helper.instructions, scheduled.last) == (True, "[Scheduled] Sum up.")
    assert [LESSON in each.instructions for each in (room, helper, scheduled)] == [True] * 3


async def test_a_managers_schedule_proposes_no_lesson(world, model, owner):
    await owner.gives(schedules=[TASK])
    model.will(call("propose_lesson", lesson=LESSON), "Done.")
    assert "Keep" not in (await fire_schedules(world, owner)).buttons
    assert model.last.results == ["Error: there is no such tool."]


async def test_a_proposal_with_the_speakers_bare_handle_is_screened_out(model, owner):
    owner.sender = replace(owner.sender, handle="blueheron")
    await owner.says("/start clinic")
    model.will(call("propose_lesson", lesson="Send reports to blueheron first."), "Done.")
    assert not (await owner.says("Price?")).buttons
    assert model.last.results[0].startswith("Not proposed")


async def test_a_lesson_says_when_it_was_added(world, owner):
    await owner.says(f"/experience add {LESSON}")
    added = datetime(2021, 3, 5, 12, tzinfo=UTC)
    world.sql("UPDATE lessons SET created_at = ?", added.timestamp())
    assert "added by Olga, 5 Mar 2021" in await owner.says("/experience")


async def test_deleting_a_lesson_makes_the_results_out_of_date(model, owner):
    model.always["Checks"] = {"checks": [check("Answer price", "One?")]}
    await owner.says(f"/experience add {LESSON}")
    assert "Out of date" not in await owner.says("/rerun")
    await owner.says("/experience")
    assert "out of date" in await owner.presses(1, "Delete")


async def test_a_saved_answer_makes_the_results_out_of_date(model, owner):
    model.always["Checks"] = {"checks": [check("Answer price", "One?")]}
    assert "Out of date" not in await owner.says("/rerun")
    await saves_an_answer(owner)
    assert "Out of date" in await owner.says("/evaluation")


async def test_a_saved_answer_names_its_author_and_is_set_aside_without_one(world, owner, ada):
    await owner.lets(ed := world.colleague("Ed"), "edit")
    await saves_an_answer(ed)
    await owner.says("/experience")
    assert "added by Ed, " in await owner.presses("Saved answers", 1)

    await ed.says("/erase")
    await ed.presses("Erase everything")
    assert not await is_shown_the_answer(ada)
    await owner.presses("Saved answers", "Set aside (1)", 1)
    await owner.fills("Add under my name", question="Where do I park?", answer="In Via Roma.")
    assert await is_shown_the_answer(ada)


async def test_an_imported_saved_answer_is_set_aside(world, owner, ada, tmp_path):
    (tmp_path / "agent.yaml").write_text(
        "{slug: clinic, name: Clinic, instructions: x,"
        " answers: [{question: 'Where do I park?', answer: In Via Roma.}]}"
    )
    await folders.import_agent(world.settings, tmp_path)
    assert not await is_shown_the_answer(ada)
    await owner.says("/experience")
    assert "Set aside (1)" in (await owner.presses("Saved answers")).buttons
