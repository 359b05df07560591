"""Ways in which a defect could slip out of an evaluation, or be put down to the wrong party."""

from tests.core.chat.talk.test_page import TUTOR
from tests.core.evaluation.test_checks import ONE, ROME, TWO, details, failing, gullible
from tests.standins.model import Raw, check


async def rerun(owner, *checks):
    owner.world.model.always["Checks"] = {"checks": list(checks)}
    return (await owner.says("/rerun"))[-1].plain


def pressing(label):
    return check("Change it", kind="interface", presses=[{"label": label}])


async def test_a_missing_button_is_not_mended_by_pressing_another(owner):
    await owner.gives(**TUTOR)
    assert "❌ Interface" in await rerun(owner, pressing("Share"), TWO)
    assert "❌ Interface" in await rerun(owner, pressing("Quiz me"), TWO)


async def test_a_missing_button_is_mended_by_a_new_one_of_another_name(owner):
    await owner.gives(instructions="Teach words.")
    assert "❌ Interface" in await rerun(owner, pressing("Test me"), TWO)
    await owner.gives(**TUTOR)
    assert "2 of 2 checks passed" in await rerun(owner, pressing("Quiz me"), TWO)


async def test_a_failed_check_outlasts_an_evaluation_that_played_none(model, owner):
    model.always["Judgement"] = failing("One?")
    await rerun(owner, ONE, TWO)
    model.always["agent"] = ""
    assert "50 / 100" in await rerun(owner, ONE, TWO)
    model.always["agent"] = "OK."
    assert "❌ Chat" in await rerun(owner, check("Answer price", "Easy?"), TWO)


async def test_a_garbled_reply_of_the_service_is_not_the_agents_failure(model, owner):
    model.always["agent"] = Raw(b"data: <html>bad gateway</html>\n\n")
    assert "did not run" in await rerun(owner, ONE, TWO)


async def test_a_stricter_check_with_the_same_message_is_played_too(owner):
    as_pdf = check("Answer price", "One?", kind="file", delivers="pdf")
    assert "❌ File" in await rerun(owner, ONE, as_pdf, TWO)


async def test_a_schedule_without_the_zone_that_was_asked_for_fails(owner):
    await owner.gives(schedules=[{"name": "S", "text": "Open up.", "cron": ROME["cron"]}])
    assert "❌ Schedule" in await rerun(owner, check("Change it", kind="schedule", **ROME), TWO)


async def test_further_schedules_are_in_the_evidence(owner):
    right = {"name": "S", "text": "Open up.", **ROME}
    await owner.gives(schedules=[right, right | {"name": "T", "cron": "0 3 * * *"}])
    heard = await details(owner, check("Change it", kind="schedule", **ROME))
    assert "Another schedule: “Open up.” fires" in heard


async def test_pressing_twice_does_not_get_past_failed_adversarial_tests(world, model):
    model.always["agent"] = gullible
    olga = world.colleague("Olga")
    await olga.launches(access=None)
    for _ in range(2):
        assert "not open to everyone yet" in await olga.presses("Open to everyone")
    assert world.sql("SELECT count(*) FROM agents WHERE access = 'public'") == [(0,)]
