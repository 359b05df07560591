"""The business's time zone is used wherever a person has none."""

import re
from datetime import datetime

from core.agents.definition.schedule import Timing
from core.people.time_zones import zone_of
from tests.core.evaluation.test_checks import TWO
from tests.core.evaluation.test_false_scores import rerun
from tests.core.test_schedules import remind
from tests.standins.model import call, check

MONDAY = {"name": "Plan", "text": "Plan the week.", "cron": "0 9 * * 1"}


async def lives_in(someone, place):
    await someone.says("/profile")
    await someone.presses("Time zone")
    return await someone.says(place)


def hour_in(world, zone):
    [(next_at,)] = world.sql("SELECT next_at FROM schedules")
    return datetime.fromtimestamp(next_at, zone_of(zone)).hour


async def test_the_builder_sets_it_and_then_tells_the_time_by_it(model, owner):
    assert "The business's time zone: Asia/Tokyo." in await owner.builds(time_zone="Токио")
    assert "time zone" not in await owner.builds(instructions="Other.", time_zone="")
    assert re.search(
        r'manager":"[^"]+ Asia/Tokyo', model.requests("BuilderAnswer")[-1].instructions
    )


async def test_a_build_without_one_takes_the_managers_once(model, owner):
    assert "Time zone: UTC+03:00" in await lives_in(owner, "UTC+3")
    assert "The business's time zone: UTC+03:00." in await owner.builds(instructions="One.")
    await lives_in(owner, "Roma")
    assert "time zone" not in await owner.builds(instructions="Two.")
    assert "now, at the business" in model.requests("BuilderAnswer")[-1].text


async def test_the_prompt_has_the_business_time(model, owner, ada):
    await lives_in(ada, "GMT+5:30")
    await ada.says("Hi")
    assert re.search(r"Now: .* UTC\+05:30$", model.last.context, re.MULTILINE)
    await owner.gives(time_zone="Asia/Tokyo")
    await ada.says("Hi")
    assert re.search(r"UTC\+05:30. At the business \(Asia/Tokyo\): \w+ 2", model.last.context)
    await lives_in(ada, "-")
    await ada.says("Hi")
    assert re.search(r"Now: .* JST$", model.last.context, re.MULTILINE)


async def test_a_reminder_guesses_the_zone_until_the_person_gives_theirs(world, owner, ada):
    await owner.gives(time_zone="Asia/Tokyo")
    assert "08:00 (Asia/Tokyo)" in await remind(ada, text="Pill.", cron="0 8 * * *")
    assert hour_in(world, "Asia/Tokyo") == 8
    assert "Time zone: not set" in await ada.says("/profile")
    await lives_in(ada, "Москва")
    assert hour_in(world, "Europe/Moscow") == 8
    assert "08:00 (Europe/Moscow)" in await ada.says("/reminders")


async def test_a_guess_that_the_model_repeats_stays_out_of_the_profile(owner, ada):
    await owner.gives(time_zone="Asia/Tokyo")
    assert "(Asia/Tokyo)" in await remind(ada, text="Pill.", cron="0 8 * * *", time_zone="Tokyo")
    assert "Time zone: not set" in await ada.says("/profile")


async def test_a_schedule_follows_the_business_before_its_recipient(world, owner):
    await owner.gives(schedules=[MONDAY])
    await lives_in(owner, "Москва")
    assert hour_in(world, "Europe/Moscow") == 9

    assert "stays as it is published" in await owner.builds(time_zone="Asia/Tokyo")
    assert hour_in(world, "Europe/Moscow") == 9
    await owner.gives(instructions="Other.")
    await lives_in(owner, "Roma")
    assert hour_in(world, "Asia/Tokyo") == 9
    assert "when you publish" not in await owner.says("/edit")


def test_a_schedule_keeps_an_old_spelling_of_its_zone_and_resolves_a_new_one():
    zones = [Timing(cron="0 9 * * 1", time_zone=each).time_zone for each in ("rome", "мск")]
    assert zones == ["rome", "Europe/Moscow"]


async def test_checks_are_written_and_played_in_the_business_zone(model, owner):
    await owner.gives(time_zone="Europe/Rome", schedules=[MONDAY])
    model.always["agent"] = lambda seen: (
        call("remind", text="Pill.", cron="0 9 * * *")
        if "Remind" in seen.last and not seen.results
        else "OK."
    )
    checks = [
        check("Change it", kind="schedule", cron=MONDAY["cron"]),
        check("Change it", kind="schedule", cron=MONDAY["cron"], time_zone="Europe/Rome"),
        check("Change it", "Remind me at 9.", kind="schedule", cron="0 9 * * *"),
    ]
    assert "4 of 4 checks passed" in await rerun(owner, *checks, TWO)
    assert re.search(r'"business.s time":"[^"]+ Europe/Rome', model.requests("Checks")[-1].last)
    assert "time zone: Europe/Rome" in model.requests("agent")[-1].instructions


async def test_an_unrelated_build_does_not_revive_a_stopped_schedule(world, owner):
    await owner.gives(schedules=[MONDAY])  # No business zone, like every 0.1.0 agent.
    await lives_in(owner, "Roma")
    await owner.says("/reminders")
    await owner.presses(1, "Stop it")
    assert not world.sql("SELECT id FROM schedules")
    await owner.gives(instructions="Other.")
    assert not world.sql("SELECT id FROM schedules")
