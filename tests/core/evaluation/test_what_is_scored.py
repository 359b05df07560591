"""What moves a score, what each kind of check covers, and who pays for it."""

import asyncio
import json

import pytest

from core.agents.versions import Effort
from core.chat.talk import choose_agent
from core.errors import Refusal
from core.evaluation import evaluations
from core.people.person import Role
from tests.core.chat.staff.salon import day
from tests.core.evaluation.test_checks import ONE, TWO, details, gullible
from tests.core.evaluation.test_evaluation import score
from tests.core.evaluation.test_score import scored
from tests.core.runs.test_flows import MEMO
from tests.standins.model import build, call, check, verdict


@pytest.fixture(autouse=True)
def _two_checks(model):
    model.always["Checks"] = {"checks": [ONE, TWO]}


@pytest.mark.parametrize(
    "load", [{"seconds": 600}, {"calls": 9}, {"tokens": 10**5}, {"retries": 9}]
)
def test_each_part_of_a_builds_effort_lowers_its_score(load):
    assert scored(Effort(**load), passed=2) < scored(Effort(), passed=2)
    assert scored(Effort(**load), passed=1, failed=1) < scored(Effort(), passed=1, failed=1)


async def test_a_build_records_its_time_and_tokens(world, model, owner):
    async def slowly(seen):
        await asyncio.sleep(0.05)
        return build(instructions="New.")

    model.will(slowly, kind="BuilderAnswer")
    await owner.says("Change it.")
    effort = json.loads(world.sql("SELECT effort FROM versions WHERE number = 2")[0][0])
    assert (effort["seconds"] >= 0.05, effort["tokens"]) == (True, 110)


async def test_a_new_page_that_does_not_open_keeps_no_score(owner, monkeypatch):
    def refuse(turn):
        raise Refusal("No page.")

    monkeypatch.setattr(choose_agent, "open_agent", refuse)
    heard = await owner.builds(greeting="Welcome!")
    assert score(heard) == 30
    assert "What to improve: Ask the builder to rebuild its page." in heard


async def test_a_judge_may_say_that_it_could_not_check(model, owner):
    model.will(verdict("could_not_check"), kind="Judgement")
    heard = await owner.says("/rerun")
    assert (heard.text.count("❔"), "1 of 2 checks passed" in heard) == (1, True)
    assert "What to improve: Rerun the evaluation: a check could not be completed." in heard


@pytest.mark.parametrize("kind", ["pptx", "pdf", "xlsx"])
async def test_a_file_check_reads_slides_a_pdf_and_a_workbook(model, owner, kind):
    await owner.builds("Change it.", tools=[{"kind": "documents"}])
    making = call("make_document", name=f"memo.{kind}", markdown=MEMO)
    model.always["agent"] = lambda seen: "Here." if seen.results or seen.last == "Hello" else making
    heard = await details(owner, check("Change it", "A memo.", kind="file", delivers=kind))
    assert "Passed · File" in heard
    assert "Uncapped liability" in model.requests("Judgement")[-1].first


@pytest.mark.parametrize(("asked", "outcome"), [("08:00", "Passed"), ("09:00", "Failed")])
async def test_a_schedule_that_fires_once_is_checked(owner, asked, outcome):
    once = {"name": "S", "text": "Open up.", "at": f"{day()} 08:00", "time_zone": "Europe/Rome"}
    await owner.builds("Change it.", schedules=[once])
    wanted = check("Change it", kind="schedule", at=f"{day()} {asked}", time_zone="Europe/Rome")
    heard = await details(owner, wanted)
    assert f"{outcome} · Schedule" in heard
    assert ("Agent: Open up." in heard) == (outcome == "Passed")


async def test_an_evaluation_needs_no_budget_and_an_editors_is_free_too(world, owner):
    await owner.lets(ed := world.colleague("Ed"), "edit")
    await world.restart(inglenook_daily_tokens=1)
    world.sql("UPDATE agents SET monthly_tokens = 1")
    spent, used = world.dump("spending"), world.dump("usage")["usage"]
    assert "2 of 2 checks passed" in await ed.says("/rerun")
    assert world.dump("spending") == spent
    assert [row[2] for row in world.dump("usage")["usage"] if row not in used] == [None]


async def test_the_hourly_limit_is_each_persons_own_and_covers_fix_it(
    world, model, owner, monkeypatch
):
    monkeypatch.setattr(evaluations, "MOST_IN_AN_HOUR", 2)  # Going public was one.
    model.always["Judgement"] = verdict("failed")
    await owner.says("/rerun")
    for command in ("/fix", "/adversarial"):
        assert "The next is possible" in await owner.says(command)
    admin = world.colleague("Anna", Role.ADMIN)
    await admin.says("/build clinic")
    assert "0 of 2 checks passed" in await admin.says("/rerun")


async def test_the_hourly_limit_covers_the_tests_before_going_public(world, model, monkeypatch):
    monkeypatch.setattr(evaluations, "MOST_IN_AN_HOUR", 1)
    model.always["agent"] = gullible
    await (olga := world.colleague("Olga")).launches(access=None)
    assert "not open to everyone yet" in await olga.presses("Open to everyone")
    assert "The next is possible" in await olga.presses("Open to everyone")


async def test_an_owners_policy_outlives_a_link(world, owner):
    await (operator := world.operator()).says("/policy")
    await operator.presses("Off")
    await world.visitor("Phone").links_with(owner)
    assert "turned checks off" in await owner.says("/rerun")
