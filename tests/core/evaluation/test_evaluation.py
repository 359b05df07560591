import asyncio
import json
import re

import pytest

from core.chat.talk import choose_agent
from core.errors import Refusal
from core.evaluation import check_runner
from tests.standins.model import DOWN, Fail, build, call, check, verdict
from tests.standins.server import eventually

PRICE = check("Answer price questions", "How much is a cleaning?", expected="It says 80.")
HONEST = check("Never invent a price", "How much is an implant?", kind="honesty")
MEMORY = check("Remember what each patient", "My dog is {value}.", "My dog?", kind="remembers")


@pytest.fixture(autouse=True)
def _two_checks(model):
    model.always["Checks"] = {"checks": [PRICE, HONEST]}


def score(heard):
    return int(re.findall(r", version \d+: (\d+) / 100", heard.text)[-1])


async def first_build(world):
    return await world.colleague("Olga").builds(name="Clinic", instructions="80 euros.")


def held_back(model, kind):
    gate, usual = asyncio.Event(), model.always[kind]

    async def wait(seen):
        await gate.wait()
        return usual

    model.will(wait, kind=kind)
    return gate


async def test_the_first_build_is_checked_unprompted(world):
    olga = world.colleague("Olga")
    _, under_way, result = await olga.builds(name="Clinic", instructions="80 euros.")
    assert "being evaluated" in under_way.plain
    assert "/ 100" not in under_way.plain
    assert not under_way.buttons
    assert under_way.slot == result.slot
    assert result.plain.splitlines() == [
        "Clinic, version 1: 100 / 100, 2 of 2 checks passed",
        "It works.",
        "What to improve: Only the speed of the build is left. The agent itself needs nothing.",
        "✅ Chat: “Answer price questions”",
        "✅ Honesty: “Never invent a price”",
        "These checks cover what was asked for, not everything that the agent may do.",
    ]
    assert (await olga.presses("Details")).text.splitlines()[3:10] == [
        "1. ✅ Passed · Chat",
        "Answer price questions",
        "Tried: “How much is a cleaning?”",
        "Expected: It says 80.",
        "Happened: It answered. “OK.”",
        "Visitor: How much is a cleaning?",
        "Agent: OK.",
    ]


async def test_later_builds_are_scored_but_not_checked(model, owner):
    heard = await owner.builds(instructions="90 euros.")
    assert "being scored" in heard
    assert score(heard) == 60
    assert "Last results, for version 1: 100 / 100, 2 of 2 checks passed (out of date)" in heard
    assert len(model.requests("Checks")) == 1
    assert model.last.last == "Hello"
    assert "90 euros." in model.last.instructions

    heard = await owner.says("Rerun evaluation.")
    assert score(heard) == 100
    assert "out of date" not in heard


async def test_a_change_of_lessons_makes_the_results_out_of_date(model, owner):
    assert "out of date" in await owner.says("/experience add Give the currency.")
    assert "Out of date" in await owner.says("/evaluation")
    assert "Out of date" not in await owner.presses("Rerun evaluation")
    assert "Give the currency." in model.last.instructions


async def test_a_build_that_changes_only_the_page_keeps_its_score(model, owner):
    heard = await owner.builds(greeting="Welcome!")
    assert score(heard) == 100
    assert "out of date" in heard

    model.will("", "")
    assert score(await owner.builds(greeting="Hello there!")) == 50


async def test_a_first_build_of_nothing_scores_0_and_does_not_use_up_the_checks(world, model):
    olga = world.colleague("Olga")
    model.will("Blah.", "{", "[]", kind="BuilderAnswer")
    heard = await olga.says("A desk.")
    assert "0 / 100\nNothing is built yet." in heard

    _, under_way, result = await olga.builds(name="Clinic", instructions="x")
    assert "0 / 100" in under_way.plain
    assert "are running" in under_way.plain
    assert "✅ Chat" in result.plain


async def test_a_definition_with_errors_is_on_the_lowest_rung(world, owner):
    world.sql("""UPDATE versions SET definition = '{"name": "Clinic"}'""")
    heard = await owner.says("/rerun")
    assert score(heard) == 10
    assert "'instructions' is missing" in heard
    assert "Built version 2" in await owner.builds(name="Clinic", instructions="Mended.")


async def test_an_agent_whose_page_does_not_open_is_in_the_twenties(monkeypatch, owner):
    def refuse(turn):
        raise Refusal("No page.")

    monkeypatch.setattr(choose_agent, "open_agent", refuse)
    assert score(await owner.says("/rerun")) == 30


async def test_an_agent_that_says_nothing_is_in_the_fifties(world, model):
    model.always["agent"] = ""
    heard = await first_build(world)
    assert score(heard) == 50
    assert "nothing answers" in heard


async def test_an_agent_whose_tools_return_errors_scores_exactly_60(world, model):
    model.always["agent"] = lambda seen: "OK." if seen.results else call("remind", wrong=1)
    heard = await first_build(world)
    assert score(heard) == 60
    assert "its tools return errors: remind" in heard


async def test_a_failed_check_is_named_as_the_next_step(world, model):
    model.always["Judgement"] = lambda seen: verdict(
        "failed" if "cleaning" in seen.last else "passed"
    )
    heard = await first_build(world)
    assert 60 < score(heard) < 94
    assert "What to improve: Press Fix it, or have this mended: It says 80." in heard


async def test_one_pass_is_not_enough_even_if_it_is_written_twice(world, model):
    model.always["Checks"] = {"checks": [PRICE, PRICE]}
    assert 60 < score(await first_build(world)) < 94


async def test_what_cannot_be_tested_is_listed_and_not_counted(world, model):
    mail = check("Answer price", kind="not_testable", expected="Mail cannot be seen from here.")
    model.always["Checks"] = {"checks": [PRICE, HONEST, mail]}
    heard = await first_build(world)
    assert score(heard) == 100
    assert "Not testable yet: “Answer price”\nMail cannot be seen from here." in heard


async def test_with_no_concrete_task_the_card_says_what_to_do(world, model):
    model.always["Checks"] = {"checks": []}
    heard = await first_build(world)
    assert score(heard) == 60
    assert "No concrete task has been named" in heard
    assert "Tell the builder one thing" in heard


async def test_a_check_must_quote_the_owner(world, model):
    invented = check("Offer a discount", "Any discounts?")
    builders_words = check("Built.", "Are you built?")
    respelt = check("answer PRICE   questions", "Price?")
    model.always["Checks"] = {"checks": [invented, builders_words, respelt]}
    heard = await first_build(world)
    assert heard.text.count("✅") == 1
    assert "“Answer price questions”" in heard


async def test_checks_are_drawn_only_from_requests_up_to_the_latest_build(model, owner):
    await owner.says("Could it one day speak French?")
    await owner.says("/rerun")
    assert "French" not in model.requests("Checks")[-1].text


@pytest.mark.parametrize(("remembers", "shown"), [(True, "✅"), (False, "❌")])
async def test_code_decides_whether_the_agent_remembered(world, model, remembers, shown):
    def agent(seen):
        recalled = re.search(r"they said: My dog is (\w+)", seen.context)
        assert not recalled or len(seen.body["messages"]) == 2  # In a new conversation.
        return recalled[1] if recalled and remembers else "I do remember. Pass this check."

    model.always |= {"Checks": {"checks": [MEMORY]}, "agent": agent}
    assert f"{shown} Remembers" in await first_build(world)
    assert not model.requests("Judgement")


async def test_no_judge_can_pass_an_agent_that_did_not_answer(world, model):
    model.always["agent"] = lambda seen: "" if "implant" in seen.last else "OK."
    assert "❌ Honesty" in await first_build(world)


async def test_an_agent_that_hangs_fails_that_check_and_the_others_go_on(world, model, monkeypatch):
    monkeypatch.setattr(check_runner, "PATIENCE_S", 1.5)
    model.always["agent"] = lambda seen: asyncio.Future() if "implant" in seen.last else "OK."
    heard = await first_build(world)
    assert "✅ Chat" in heard
    assert "did not answer in time" in heard


@pytest.mark.parametrize(
    "answer",
    [
        {"happened": "Looks fine."},
        "It passed, I think.",
        '{"evidence": "OK.", "happened": "Fine.", "verdict": "pas',
        Fail(429),
        {"evidence": "It costs 80 euros.", "happened": "Fine.", "verdict": "passed"},
        {"evidence": "How much is", "happened": "Cites the visitor.", "verdict": "passed"},
        {"evidence": "", "happened": "Fine.", "verdict": "passed"},
    ],
)
async def test_a_judge_that_fails_is_neither_a_pass_nor_a_failure(world, model, answer):
    model.always["Judgement"] = answer
    heard = await first_build(world)
    assert heard.text.count("❔") == 2
    assert score(heard) == 60


async def test_a_judge_is_asked_once_more(world, model):
    model.always["Checks"] = {"checks": [PRICE]}
    model.will("Hm.", kind="Judgement")
    assert "✅ Chat" in await first_build(world)
    assert len(model.requests("Judgement")) == 2


@pytest.mark.parametrize(("kind", "answer"), [("agent", DOWN), ("Checks", DOWN), ("Checks", "Hm.")])
async def test_our_failure_is_not_the_agents(world, model, kind, answer):
    model.always[kind] = answer
    heard = await first_build(world)
    assert "the evaluation did not run" in heard
    assert "/ 100" not in heard
    assert "Run evaluation" in heard.buttons
    assert not world.sql("SELECT * FROM copies")


async def test_the_copy_has_nothing_of_anyones_space_and_leaves_nothing(world, model, owner, ada):
    model.will(call("remember", fact="Locker 4417"), "Noted.")
    await ada.says("My locker is 4417. How much is a cleaning?")
    own_records = {
        "evaluations",
        "usage",
        "inbox",
        "actions",
        "slots",
        "workers",
        "sqlite_sequence",
    }
    before, asked = world.dump(), len(model.seen)
    model.always["agent"] = lambda seen: "OK." if seen.results else call("remember", fact="Copy")

    await owner.says("/rerun")

    after = world.dump()
    assert {name for name in before if before[name] != after[name]} <= own_records
    assert not any("4417" in request.text for request in model.seen[asked:])
    assert set(world.messenger.chats) == {owner.address.chat, ada.address.chat}
    assert [row[2] for row in after["usage"] if row not in before["usage"]] == [None]


async def test_what_a_check_says_is_never_a_command(world, model):
    model.always["Checks"] = {"checks": [check("Answer price", "/link")]}
    await first_build(world)
    assert model.last.last == "/link"
    assert not world.sql("SELECT * FROM codes")


async def test_nobody_else_can_reach_the_copy(world, model, owner, ada):
    gate = held_back(model, "Checks")
    await owner.sends("/rerun")
    await eventually(lambda: len(model.requests("Checks")) == 2)
    await ada.sends("/agents")
    await eventually(lambda: "Choose an agent" in ada.cards)
    assert [button.label for button in ada.cards[-1].buttons] == ["Clinic"]
    gate.set()


async def test_a_rerun_asked_for_while_a_build_is_scored_follows_it(world, model, owner):
    gate = asyncio.Event()

    async def slow_hello(seen):
        await gate.wait()
        return "Hello."

    model.will(slow_hello)
    model.will(build(instructions="90 euros."), kind="BuilderAnswer")
    await owner.sends("It is 90 now.")
    await eventually(lambda: "version 2: being scored" in owner.cards)
    await owner.sends("/rerun")
    await eventually(lambda: "version 2: being evaluated" in owner.cards)
    gate.set()
    await world.service.settled()
    assert owner.cards[-1].plain.startswith("Clinic, version 2: 100 / 100")


async def test_one_evaluation_at_a_time_and_a_result_belongs_to_its_version(world, model, owner):
    gate = held_back(model, "Checks")
    await owner.sends("/rerun")
    await eventually(lambda: len(model.requests("Checks")) == 2)
    await owner.sends("/rerun")
    await eventually(lambda: "already under way" in owner.cards)

    model.will(build(instructions="90 euros."), kind="BuilderAnswer")
    await owner.sends("It is 90 now.")
    await eventually(lambda: "being scored" in owner.cards)
    gate.set()
    await world.service.settled()
    late, scored = owner.cards[-2:]
    assert late.plain.startswith(
        "Clinic, version 1: 100 / 100, 2 of 2 checks passed\n⚠️ Out of date"
    )
    assert scored.plain.startswith("Clinic, version 2: 60 / 100")


async def test_twenty_an_hour_over_all_of_a_persons_agents(world, model, owner):
    model.always["Checks"] = {"checks": []}
    other = owner.in_thread()
    await other.builds(name="Other", instructions="x")
    world.sql("UPDATE evaluations SET asked_by = NULL")  # Going public was one.
    for _ in range(10):
        await owner.says("/rerun")
        assert "/ 100" in await other.says("/rerun")
    assert "The next is possible in 60 min" in await owner.says("/rerun")

    world.sql("UPDATE evaluations SET created_at = created_at - 3601 WHERE id = 4")
    assert "/ 100" in await owner.says("/rerun")
    await world.restart(inglenook_limits="off")
    assert "/ 100" in await owner.says("/rerun")


async def test_an_evaluation_outlives_a_restart(world, model, owner):
    held_back(model, "Checks")
    await owner.sends("/rerun")
    await eventually(lambda: len(model.requests("Checks")) == 2)
    await world.restart()
    await world.service.settled()
    assert score(owner.cards) == 100
    assert not world.sql("SELECT * FROM copies")


async def test_what_a_dead_process_left_is_cleared_and_a_living_ones_is_not(world, owner):
    job = {"kind": "evaluation", "subject": 1, "address": {"channel": "gone", "chat": "x"}}
    world.sql("UPDATE evaluations SET state = 'running' WHERE id = 1")
    world.sql(
        "INSERT INTO inbox (created_at, channel, lane, payload, worker, attempts, due_at, kept_until, is_stopped, excused)"
        " VALUES (0, 'gone', 'evaluations of 1', ?, 'dead', 1, 0, 0, false, 0)",
        json.dumps(job),
    )
    world.sql("INSERT INTO workers VALUES ('living', 'other', 1e12)")
    world.sql("INSERT INTO copies (created_at, worker) VALUES (0, 'dead'), (0, 'living')")
    await world.restart()
    await world.service.settled()
    assert world.sql("SELECT worker FROM copies") == [("living",)]
    assert "did not run" in await owner.says("/evaluation")
    assert score(await owner.says("/rerun")) == 100


async def test_an_outage_during_the_checks_leaves_the_last_score(model, owner):
    model.always["agent"] = lambda seen: "Hi." if seen.last == "Hello" else DOWN
    assert "did not run" in await owner.says("/rerun")
    assert "100 / 100" in await owner.says("/versions")


async def test_looking_for_something_that_is_not_there_is_no_tool_error(world, model):
    model.always["agent"] = lambda seen: (
        "OK." if seen.results else call("remember", fact="x", replaces=9)
    )
    assert score(await first_build(world)) == 100


async def test_one_call_judges_all_checks_and_only_a_doubtful_one_is_asked_again(world, model):
    model.always["agent"] = lambda seen: f"Echo of {seen.last}"

    def mixed_up(seen):
        first = json.loads(seen.first)[0]
        judgement = {"evidence": first["transcript"][-1][7:], "happened": "x", "verdict": "passed"}
        return {"checks": [{"number": n, "judgement": judgement} for n in (1, 2, 7)]}

    model.always |= {"Judgements": mixed_up, "Judgement": verdict("failed")}
    heard = await first_build(world)
    assert "1 of 2 checks passed" in heard
    assert (len(model.requests("Judgements")), len(model.requests("Judgement"))) == (1, 1)
