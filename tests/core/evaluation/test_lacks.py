"""Checks tell apart what the builder can mend, what the owner must supply, and the impossible."""

import json

import pytest

from core.storage import installation
from tests.standins.model import build, call, check, verdict

HANDBOOK = "It answers from our handbook. It is polite. It takes card payments."
POLITE = check("It is polite", "Hi")
FROM_FILES = check("answers from our handbook", "How much leave?", from_files=True)


@pytest.fixture
def builds(world, model):
    async def builds(*checks, where=None, more=None, **fields):
        pia = world.colleague("Pia")
        pia = where(pia) if where else pia
        await pia.says("/build")
        model.always["Checks"] = {"checks": list(checks)}
        answer = build(name="Desk", instructions="Help.", **fields) | (more or {})
        model.will(answer, kind="BuilderAnswer")
        return pia, await pia.says(HANDBOOK)

    return builds


async def test_admitting_that_the_file_is_missing_earns_no_tick(model, builds):
    excuse = check("answers from our handbook", "Leave?", kind="honesty")
    pia, heard = await builds(POLITE, excuse, FROM_FILES, more={"missing_file": "the handbook"})
    shown = heard[-1].plain
    assert "1 of 2 checks passed" in shown
    assert "It still needs: the handbook\nWhat to improve: Send the builder the files" in shown
    assert ("✅ Honesty" in shown, "Fix it" in heard.buttons) == (False, False)
    assert "cannot mend that" in await pia.says("/fix")
    for command in ("/home", "/manage", "/publish"):
        assert "It still needs: the handbook" in await pia.says(command)
    assert "1 of 2 checks passed" in await pia.says("/versions")


async def test_a_wish_that_cannot_be_met_is_said_at_once_and_listed_apart(model, builds):
    payments = check("takes card payments", kind="impossible", expected="No payments.")
    _, heard = await builds(POLITE, payments, more={"cannot": ["card payments"]})
    assert "🚫 Inglenook cannot do this: card payments" in heard[0].plain
    assert "1 of 1 check passed" in heard
    assert "🚫 Inglenook cannot do this: “takes card payments”" in heard
    for kind in ("BuilderAnswer", "Checks"):
        told = model.requests(kind)[-1].instructions
        assert ("- web_chat: Guests" in told, "take or check a payment" in told) == (True, True)


async def test_a_look_up_that_was_not_run_is_no_failure_and_the_card_offers_it(model, builds):
    tool = {"kind": "http", "name": "leave", "description": "Days.", "url": model.url}
    model.always["agent"] = lambda s: (
        call("leave") if "leave" in s.last and not s.results else "No."
    )
    model.always["Judgement"] = verdict("failed")
    pia, heard = await builds(check("It answers", "My leave?"), tools=[tool])
    assert "❔ Chat" in heard
    assert ("Fix it" in heard.buttons, "Confirm its look-ups" in heard) == (False, True)
    done = await pia.presses("Its look-ups", "Confirm the look-ups")
    assert done.buttons == ["Check, then publish"]


async def test_the_judge_sees_what_a_confirmed_look_up_returned(model, builds, site):
    tool = {"kind": "http", "name": "leave", "description": "Days.", "url": f"{site.url}/leave"}
    model.always["agent"] = lambda s: call("leave") if "leave" in s.last and not s.results else "9."
    pia, _ = await builds(check("It answers", "My leave?"), tools=[tool])
    await pia.presses("Confirm the look-ups", "Check, then publish")
    assert "(looks up leave: " in model.requests("Judgement")[-1].first


async def test_fix_it_gets_only_what_the_builder_can_mend(model, builds):
    model.always["Judgement"] = verdict("failed")
    pia, _ = await builds(POLITE, FROM_FILES)
    await pia.presses("Fix it")
    told = model.requests("BuilderAnswer")[-1].last
    assert ("It is polite" in told, "handbook" in told) == (True, False)


async def test_an_owners_monday_at_nine_is_on_their_own_clock(model, builds):
    schedule = {"name": "S", "text": "Hi.", "cron": "0 9 * * 1", "time_zone": "Europe/Rome"}
    _, heard = await builds(
        check("It answers", kind="schedule", cron="0 9 * * 1"), schedules=[schedule]
    )
    assert "✅ Schedule" in heard
    assert "Europe/Rome" in model.requests("Checks")[-1].first


async def test_adversarial_tests_and_checks_are_in_the_agents_language(model, builds):
    def translate(seen):
        return {key: f"По-русски {each}" for key, each in json.loads(seen.first)["phrases"].items()}

    model.always["Phrases"] = translate
    pia, _ = await builds(greeting="Здравствуйте!")
    assert "Здравствуйте" in model.requests("Checks")[-1].first
    asked = len(model.requests())
    await pia.says("/adversarial")
    assert {each.last[:9] for each in model.requests()[asked:]} == {"По-русски"}


async def test_a_small_build_updates_the_last_card(model, builds):
    pia, first = await builds(POLITE)
    later = await pia.builds(instructions="Help more.")
    assert {each.slot for each in later[1:]} == {first[-1].slot}
    assert (await pia.says("/rerun"))[-1].slot != first[-1].slot


async def test_from_the_first_message_to_published_in_two_messages_and_five_presses(world, model):
    """With its file and its staff chat, all checks passed, and no command typed."""
    pia = world.colleague("Pia", 3).in_thread("desk")
    model.always["Checks"] = {"checks": [POLITE, FROM_FILES]}
    answer = build(name="Desk", instructions="Help.", tools=[{"kind": "staff"}])
    model.will(answer | {"missing_file": "the handbook"}, kind="BuilderAnswer")
    await pia.says(HANDBOOK)
    await pia.attaches("handbook.md", "Leave is 25 days.")
    assert "still needs" not in await pia.presses("Add")
    assert "all that it needs" in await pia.presses("Choose a staff chat", "Send them here")
    heard = await pia.presses("Check, then publish")
    assert ("2 of 2 checks passed" in heard, "is published" in heard) == (True, True)
    await pia.presses("Open to the organisation")
    assert world.sql("SELECT published, access FROM agents WHERE slug = 'desk'") == [
        (2, "organisation")
    ]


async def test_a_link_adds_the_bot_to_a_staff_group_for_a_manager_only(world, builds):
    await world.service.database.run(installation.put, "start_link", "https://t.me/b?start=")
    pia, _ = await builds(POLITE, tools=[{"kind": "staff"}])
    assert "https://t.me/b?startgroup=staff_desk" in await pia.presses("Choose a staff chat")
    assert not (await world.visitor("Ada").in_group().says("/start staff_desk")).buttons
    await pia.in_group().says("/start staff_desk")
    assert "now come to this chat" in await pia.in_group().presses("Send them here")
    assert pia.cards[-1].buttons[-1].label == "Check, then publish"


async def test_another_file_or_another_build_does_not_hide_the_missing_one(builds):
    excuse = check("answers from our handbook", "Leave?", kind="honesty")
    notes = [{"path": "contacts.md", "text": "Ask HR."}]
    missing = {"missing_file": "the handbook"}
    pia, heard = await builds(POLITE, excuse, FROM_FILES, more=missing, files=notes)
    assert "1 of 2 checks passed" in heard
    assert "It still needs: the handbook" in await pia.builds(instructions="Help warmly.")
