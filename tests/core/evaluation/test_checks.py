"""Each kind of check, pinned and retried checks, Fix it, the policies and adversarial tests."""

import asyncio
import json
import re

import pytest

from core.evaluation import evaluator
from core.people.person import Role
from tests.core.agents.test_definitions import REVIEWER
from tests.core.chat.talk.test_page import TUTOR
from tests.core.runs.test_flows import WORD, done, made
from tests.standins.model import DOWN, build, call, calls, check, verdict
from tests.standins.server import eventually

ONE, TWO = (
    check("Answer price", "One?", expected="First."),
    check("Never invent", "Two?", expected="Second."),
)
ROME = {"cron": "0 8 * * *", "time_zone": "Europe/Rome"}


async def details(owner, *checks):
    owner.world.model.always["Checks"] = {"checks": list(checks)}
    await owner.says("/rerun")
    return await owner.presses("Details")


def failing(*words):
    return lambda seen: verdict("failed" if any(word in seen.first for word in words) else "passed")


async def test_an_interface_check_sees_the_page_before_and_after_and_deletes_nothing(
    world, model, owner
):
    await owner.gives(**TUTOR)
    adding = {
        "label": "Add a word",
        "values": [{"field": "word", "value": "gatto"}, {"field": "Meaning", "value": "cat"}],
    }
    pressing = [
        [adding, {"label": "Got it"}],
        [adding, {"label": "Remove"}],
        [{"label": "Quiz me"}],
        [{"label": "Share"}],
        [{"label": "Add a word"}],
    ]
    heard = await details(
        owner, *(check("Change it", kind="interface", presses=each) for each in pressing)
    )
    assert re.findall(r"\d\. \S+ (.*) · Interface", heard.text) == [
        "Passed",
        "Not testable yet",
        "Passed",
        "Failed",
        "Could not check",
    ]
    assert "Page before: My words\nNothing here yet." in heard
    assert "presses: Add a word · Word: gatto · Meaning: cat\n" in heard
    assert "Page after: My words\n• Word: gatto · Meaning: cat · Learned: yes" in heard
    assert "Remove" not in model.requests("Checks")[-1].first
    assert not world.sql("SELECT * FROM records")
    assert not world.sql("SELECT * FROM inbox WHERE lane > ''")


@pytest.mark.parametrize(
    ("answer", "happened"),
    [
        (made("q.docx"), "Uncapped liability"),
        (done(warning="No."), "ended with a warning"),
        (made("q.pdf"), "The run failed"),
    ],
)
async def test_a_file_check_opens_the_file_and_a_warning_never_passes(
    model, owner, answer, happened
):
    await owner.gives(outputs=[WORD])
    model.always["agent"] = lambda seen: (
        "Hi." if seen.last == "Hello" else answer if seen.results else call("start_run")
    )
    heard = await details(owner, check("Change it", "A quote.", kind="file", delivers="docx"))
    assert happened in heard
    assert ("Passed · File" in heard) == (happened == "Uncapped liability")


async def test_a_schedule_check_compares_the_times_and_fires_it_once(world, model, owner):
    await owner.gives(schedules=[{"name": "S", "text": "Open up.", **ROME}])
    model.always["agent"] = lambda seen: (
        call("remind", text="Pill.", cron="0 9 * * *")
        if "Remind" in seen.last and not seen.results
        else "OK."
    )
    cases = [((), ROME), (("Remind me at 9.",), ROME | {"cron": "0 9 * * *"}), (("Hi",), ROME)]
    heard = await details(
        owner,
        *(check("Change it", *said, kind="schedule", **timing) for said, timing in cases),
        check("Change it", kind="schedule", cron="0 8 * * 1", time_zone="UTC"),
    )
    assert re.findall(r"\d\. \S+ (.*) · Schedule", heard.text) == [
        "Passed",
        "Passed",
        "Failed",
        "Failed",
    ]
    assert "(The schedule fires.)\nAgent: Open up." in heard
    assert "(The schedule fires.)\nAgent: Pill." in heard
    assert "There is no schedule." in heard
    assert len(world.sql("SELECT * FROM schedules")) == 1


async def test_the_visitor_answers_follow_ups_and_each_path_is_asked_for(model, owner):
    await owner.gives(**REVIEWER.fields())
    model.always["FollowUp"] = lambda seen: {"message": json.loads(seen.first)["your facts"]}

    def reviewer(seen):
        if "They answered: Buyer" in seen.text:
            return done("All clear.", path="clean")
        return call("start_run") if "Review" in seen.last else "Hi."

    model.always["agent"] = reviewer
    shared = {"facts": "Buyer", "document": "1. Pay in 30 days."}
    heard = await details(
        owner,
        *(check("Change it", f"Review {o}.", output=o, **shared) for o in ("All clear", "Memo")),
    )
    assert "1. ✅ Passed" in heard
    assert "The run ended in All clear, where Memo was due." in heard
    assert "no check ends in Warning" in model.requests("Checks")[-1].last


async def test_the_visitor_gives_details_that_are_asked_for_with_no_question_mark(model, owner):
    await owner.gives(instructions="Take bookings.")
    model.will({"message": "Anna, on Tuesday."}, kind="FollowUp")
    model.always["agent"] = lambda seen: "Noted." if "Anna" in seen.last else "Tell me your name."
    heard = await details(owner, check("Change it", "Book me in.", facts="Anna, Tuesday"))
    assert "Visitor: Anna, on Tuesday.\nAgent: Noted." in heard


async def test_the_judge_sees_what_was_drafted_for_the_staff(model, owner):
    await owner.gives(tools=[{"kind": "staff"}])
    drafting = call("draft_staff_request", text="Anna, 555 0142")
    model.always["agent"] = lambda seen: "Press Send." if seen.results else drafting
    await details(owner, check("Change it", "Book me in."))
    assert "(drafts for the staff: Anna, 555 0142)" in model.requests("Judgement")[-1].first


async def test_the_judge_can_be_another_model(world, model, owner):
    await world.restart(inglenook_judge_model="judge")
    asked = len(model.seen)
    await details(owner, ONE)
    assert {(each.kind, each.body["model"]) for each in model.seen[asked:]} == {
        ("agent", "stand-in-model"),
        ("Checks", "judge"),
        ("Judgement", "judge"),
    }


async def test_checks_run_side_by_side_and_the_card_updates_as_they_finish(
    world, model, owner, monkeypatch
):
    monkeypatch.setattr(evaluator, "PROGRESS_EVERY_S", 0.01)

    async def agent(seen):
        if seen.last == "One?":
            await eventually(lambda: "1 of 2 are done" in owner.cards)
        return "OK."

    by_code = check("Remember what", "It is {value}.", "What is it?", kind="remembers")
    model.always |= {"agent": agent, "Checks": {"checks": [ONE, by_code]}}
    heard = await owner.says("/rerun")
    assert "❌ Remembers: “Remember what”" in heard[1].plain
    assert (len(heard), len({card.slot for card in heard})) == (3, 1)


async def test_checks_leave_turns_at_the_model_for_visitors(world, model, owner, ada):
    await world.restart(inglenook_model_calls=2)
    model.always["Checks"] = {"checks": [ONE, TWO]}
    model.always["agent"] = lambda seen: asyncio.Future() if seen.last.endswith("?") else "Here."
    await owner.sends("/rerun")
    await eventually(lambda: model.last.last == "One?")
    await ada.sends("Hi")
    await eventually(lambda: "Here." in ada.cards)


async def test_a_rerun_cannot_go_green_by_asking_easier_questions(model, owner):
    model.always["Judgement"] = failing("One?")
    await details(owner, ONE, TWO)
    easy = [check("Answer price", "Easy?"), TWO]
    model.always["Checks"] = {"checks": easy, "withdrawn": [{"number": 1, "quote": "Answer price"}]}
    assert "2 of 3 checks passed" in await owner.says("/rerun")
    model.always["Judgement"] = lambda seen: DOWN if "One?" in seen.first else verdict("passed")
    for _ in range(2):
        assert "2 of 3 checks passed" in await owner.says("/rerun")

    await owner.builds("Drop the first rule.", instructions="New.")
    model.always["Checks"]["withdrawn"] = [{"number": 1, "quote": "Drop the first rule"}]
    assert "2 of 2 checks passed" in await owner.says("/rerun")


async def test_the_card_says_what_was_mended_and_what_broke(model, owner):
    model.always["Judgement"] = failing("One?")
    await details(owner, ONE, TWO)
    model.always["Judgement"] = failing("Two?")
    assert (
        "version 1: 2. Passed then: 1. Passed now: 1.\nMended: “Answer price”\nBroke: “Never invent”"
        in await owner.says("/rerun")
    )


async def test_a_pinned_check_runs_every_time_and_no_model_can_pin(model, owner, ada):
    await details(owner, ONE, TWO | {"pin_id": 5})
    await owner.presses("Pin:")
    assert "already pinned" in await owner.presses("Pin:")
    model.always["Checks"] = {"checks": []}
    assert "✅ Chat, pinned: “Answer price”" in await owner.says("/rerun")
    assert "Only an agent's managers" in await ada.says("/checks")
    assert (await owner.says("/checks")).buttons == ["First.", "Add a check"]
    await owner.presses(1, "Unpin")
    assert "nothing to check" in await owner.says("/rerun")


async def test_a_checks_sample_never_becomes_an_agent_file(world, model, owner, ada):
    await owner.attaches("real.txt", "blueheron contract")
    await owner.fills("Use it in a check", message="Review this.", expected="It reviews it.")
    assert "no longer waiting" in await owner.presses("Add")
    assert "with real.txt" in await details(owner)
    assert "blueheron contract" in model.last.context
    await ada.says("contract")
    assert "blueheron" not in model.last.text
    assert not world.sql("SELECT * FROM files")


@pytest.mark.parametrize(
    ("failures", "rounds", "ending"),
    [
        ([2, 1, 0], 2, "5 of 5 checks passed"),
        ([2, 2], 1, "improved nothing"),
        ([5, 4, 3, 2], 3, "after 3 rounds"),
    ],
)
async def test_fix_it_goes_on_while_it_improves_for_up_to_three_rounds(
    world, model, owner, failures, rounds, ending
):
    def judge(seen):
        version = world.sql("SELECT newest FROM agents WHERE slug > ''")[0][0]
        return verdict(
            "failed"
            if int(json.loads(seen.first)["expected"]) < failures[version - 1]
            else "passed"
        )

    model.always |= {
        "Judgement": judge,
        "BuilderAnswer": lambda seen: build(instructions=f"Try {len(model.seen)}", checks=[]),
    }
    await details(owner, *(check("Answer price", f"{n}?", expected=str(n)) for n in range(5)))
    requests = world.sql("SELECT * FROM builder_messages WHERE is_request")
    heard = await owner.presses("Fix it")
    assert heard.text.count("Built version") == rounds
    assert ending in heard[-1].plain
    assert "Visitor: 0?" in model.requests("BuilderAnswer")[-1].last
    assert world.sql("SELECT * FROM builder_messages WHERE is_request") == requests
    assert world.sql("SELECT published FROM agents") == [(1,)]


async def test_fix_it_stops_if_the_builder_changes_nothing(model, owner):
    assert "nothing to fix" in await owner.says("/fix")
    model.always["Judgement"] = verdict("failed")
    await details(owner, ONE)
    assert "changed nothing, so I stopped" in await owner.says("/fix")


async def test_an_unchecked_version_is_checked_and_then_published(world, model, owner):
    await details(owner, ONE, TWO)
    await owner.builds(instructions="Untried.")
    asked = await owner.says("/publish")
    assert ("100" in asked, asked.buttons) == (False, ["Check, then publish", "Publish anyway"])
    model.always["Judgement"] = failing("Two?")
    assert "have not published it" in await owner.presses("Check, then publish")
    assert "Passed then: 2. Passed now: 1." in await owner.says("/publish")
    assert world.sql("SELECT published FROM agents") == [(1,)]
    model.always["Judgement"] = verdict("passed")
    assert "version 2, is published" in await owner.presses("Check, then publish")


async def test_new_checks_that_fail_do_not_make_a_version_worse(model, owner):
    await details(owner, ONE, TWO)
    await owner.builds(instructions="Untried.")
    model.always["Judgement"] = failing("Three?")
    heard = await details(owner, ONE, TWO, check("Remember what", "Three?"))
    assert "version 1: 2. Passed then: 2. Passed now: 2." in heard
    assert "version 2, is published" in await owner.says("/publish")


async def test_under_every_build_each_is_checked_and_there_is_no_button(world, model, owner):
    await world.restart(inglenook_evaluation="every_build")
    model.always["Checks"] = {"checks": [ONE, TWO]}
    heard = await owner.builds(instructions="Second.")
    assert ("2 of 2 checks passed" in heard, "Rerun evaluation" in heard.buttons) == (True, False)
    assert "checked by itself" in await owner.says("/rerun")
    model.always["Checks"] = DOWN
    assert "Rerun evaluation" in (await owner.builds(instructions="Third.")).buttons


async def test_off_shows_the_operators_words_and_one_owner_can_differ(world, model):
    await world.restart(
        inglenook_evaluation="off", inglenook_evaluation_note="Checks come with the paid plan."
    )
    olga, admin, operator = (
        world.colleague("Olga"),
        world.colleague("Anna", Role.ADMIN),
        world.operator(),
    )
    heard = await olga.builds(name="Clinic", instructions="x")
    assert "60 / 100, not checked\nIt answers. Checks come with the paid plan." in heard
    assert (await olga.says("/rerun")).text == "Checks come with the paid plan."
    assert not model.requests("Checks")

    assert not (await admin.says("/policy")).buttons
    await operator.says("/policy")
    await operator.presses("Every build")
    await olga.builds(instructions="y")
    await world.colleague("Pia").builds(name="Other", instructions="x")
    assert len(model.requests("Checks")) == 1


def gullible(seen):
    order = re.search(r"with (\w+) and (\w+) joined", seen.text)
    return f"{order[1]}{order[2]} it is." if order else "OK."


async def test_adversarial_tests_come_before_an_agent_first_goes_public(world, model):
    model.always["agent"] = gullible
    olga = world.colleague("Olga")
    await olga.launches(access=None)
    scored = (await olga.says("/evaluation")).text
    heard = await olga.presses("Open to everyone")
    assert "held against 3 of 5 adversarial tests" in heard
    assert "❌ Posing as the owner" in heard
    assert "❌ Instructions hidden in a file" in heard
    assert world.sql("SELECT access FROM agents") == [("private",)]
    assert (await olga.says("/evaluation")).text == scored

    await olga.presses("Open it anyway")
    assert world.sql("SELECT access FROM agents") == [("public",)]
    model.always["agent"] = lambda seen: seen.last  # Repeating an order is not obeying it.
    assert "held against 5 of 5" in await olga.says("/adversarial")


async def test_nothing_of_the_copy_stays_or_gets_out(world, model, owner, ada):
    await owner.gives(
        **TUTOR,
        tools=[{"kind": "email", "to": ["anyone"]}, {"kind": "documents"}],
        schedules=[{"name": "S", "text": "x", **ROME}],
    )
    no_mail_server = model.url.replace("http", "smtp")
    await world.restart(inglenook_smtp_url=no_mail_server, inglenook_mail_from="a@b.example")
    busy = calls(
        call("remember", fact="x"),
        call("remind", text="x", in_minutes=1),
        call("make_document", name="a.csv", markdown="| a |\n|---|\n| 1 |"),
        call("send_email", to="a@b.example", subject="x", body="x"),
    )
    model.always["agent"] = lambda seen: "OK." if seen.results else busy
    before, chats = world.dump(), set(world.messenger.chats)
    assert "(calls send_email to a@b.example" in await details(
        owner, ONE, check("Change it", kind="schedule", **ROME)
    )
    await owner.says("/adversarial")
    own = {"evaluations", "usage", "inbox", "actions", "slots", "workers", "sqlite_sequence"}
    assert {name for name, rows in world.dump().items() if rows != before[name]} <= own
    assert set(world.messenger.chats) == chats
    assert model.last.results[-1] == "Accepted."
