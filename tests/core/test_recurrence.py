"""Schedules that skip days, weeks or months, or come on a numbered day of the week."""

import time
from datetime import UTC, datetime

import pytest

from core.agents.definition.part import validated
from core.agents.definition.schedule import Timing
from core.chat.base.repetition import describe_repetition
from core.errors import Refusal
from core.language import use_language
from core.people.time_zones import zone_of
from tests.core.evaluation.test_checks import TWO
from tests.core.evaluation.test_false_scores import rerun
from tests.core.test_schedules import DAY, later, remind  # noqa: F401
from tests.standins.model import build, check

ROME = zone_of("Europe/Rome")
WEDNESDAY = datetime(2027, 3, 10, 12, tzinfo=ROME).timestamp()
FORTNIGHTLY = {"cron": "0 9 * * 2", "every": 2, "time_zone": "Europe/Rome"}
BINS = {"name": "Bins", "text": "Bins out.", **FORTNIGHTLY}
MISSPELT = ["0 9 8-14 * 2", "0 9 * * 2/2", "0 9 */14 * *"]


def next_at(world):
    [(moment,)] = world.sql("SELECT next_at FROM schedules")
    return datetime.fromtimestamp(moment, ROME)


@pytest.mark.parametrize(
    ("fields", "days"),
    [
        ({"cron": "0 9 * * 2", "every": 2}, "03-16 03-30 04-13"),
        ({"cron": "0 9 * * 2", "every": 3}, "03-16 04-06 04-27"),
        ({"cron": "0 9 * * 1,4", "every": 2}, "03-11 03-22 03-25"),
        ({"cron": "0 9 * * *", "every": 2, "first_day": "2027-03-29"}, "03-29 03-31 04-02"),
        ({"cron": "0 9 * * 2", "every": 2, "first_day": "2027-03-17"}, "03-23 04-06 04-20"),
        ({"cron": "0 9 * * 2", "every": 2, "first_day": "2026-12-29"}, "03-23 04-06 04-20"),
        ({"cron": "0 9 * * 2", "first_day": "2027-04-01"}, "04-06 04-13 04-20"),
        ({"cron": "0 9 31 * *", "every": 3}, "03-31 12-31 03-31"),
        ({"cron": "0 9 * * 2#4", "every": 0}, "03-23 04-27 05-25"),
        ({"cron": "0 9 * * 5L", "every": 2}, "03-26 05-28 07-30"),
    ],
)
def test_it_comes_on_the_days_that_are_meant(fields, days):
    timing = Timing(**fields).with_first_day(WEDNESDAY, "Europe/Rome")
    times = [datetime.fromtimestamp(t, ROME) for t in timing.upcoming(WEDNESDAY, "Europe/Rome")]
    assert [f"{each:%m-%d %H:%M}" for each in times] == [f"{day} 09:00" for day in days.split()]


@pytest.mark.parametrize("zone", ["Europe/Rome", "America/Santiago"])
@pytest.mark.parametrize("clock", ["0 0", "30 2", "30 23"])
def test_every_other_day_does_not_drift_over_years_of_clock_changes(zone, clock):
    timing = Timing(cron=f"{clock} * * *", every=2).with_first_day(WEDNESDAY, zone)
    times = timing.upcoming(WEDNESDAY, zone, 500)
    days = [datetime.fromtimestamp(each, zone_of(zone)).toordinal() for each in times]
    assert days == list(range(days[0], days[0] + 1000, 2))


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"at": "2030-01-01 09:00", "every": 2}, "need a cron"),
        ({"cron": "0 9 1 6 *", "every": 2}, "whose month is"),
        ({"cron": "0 9 * * *", "every": -1}, "from 1 to 366"),
        ({"cron": "0 9 * * *", "first_day": "Tuesday"}, "a date such as"),
    ],
)
def test_a_wrong_rhythm_is_refused(fields, fault):
    with pytest.raises(Refusal, match=fault):
        validated(Timing, fields)


@pytest.mark.parametrize(
    ("language", "cron", "every", "words"),
    [
        ("en", "0 9 * * *", 2, "at 09:00, every 2 days"),
        ("en", "0 9 * * 2", 3, "at 09:00 on Tuesday, every 3 weeks"),
        ("en", "0 9 1 * *", 2, "at 09:00 on the first day of the month, every 2 months"),
        ("en", "0 9 * * 2#4", 1, "at 09:00 on the fourth Tuesday of the month"),
        ("ru", "0 9 * * *", 5, "раз в 5 дней в 09:00"),
        ("ru", "0 9 * * 2", 2, "раз в 2 недели (вторник) в 09:00"),
        ("ru", "0 9 * * 3#4", 1, "ежемесячно (4-я среда) в 09:00"),
        ("ru", "0 9 * * 5L", 1, "ежемесячно (последняя пятница) в 09:00"),
        ("it", "0 9,18 * * 2", 2, "ogni 2 settimane, martedì alle 09:00 e 18:00"),
        ("it", "0 9 * * 0L", 1, "ogni mese, l'ultima domenica alle 09:00"),
        ("it", "0 9 5 * *", 3, "ogni 3 mesi, il giorno 5 alle 09:00"),
    ],
)
def test_it_is_described_in_words(language, cron, every, words):
    with use_language(language):
        assert describe_repetition(cron, every) == words


async def test_a_reminder_keeps_its_weeks_over_downtime(world, model, ada, later):  # noqa: F811
    heard = await remind(ada, text="Bins out.", **FORTNIGHTLY, first_day="2100-01-01")
    assert "on Tuesday, every 2 weeks, next on Tue 5 Jan 2100, 09:00 (Europe/Rome)" in heard
    assert model.last.results == [
        "Set. Next: Tue 2100-01-05 09:00, Tue 2100-01-19 09:00, Tue 2100-02-02 09:00 (Europe/Rome)"
    ]
    world.sql("DELETE FROM schedules")

    await remind(ada, text="Bins out.", **FORTNIGHTLY)
    first = next_at(world)
    assert len(await later(first.timestamp() - time.time() + 15 * DAY, ada)) == 1
    assert (next_at(world).date() - first.date()).days == 28
    await ada.says("What have I set?")
    assert f"0 9 * * 2 every=2 first_day={first.date()}" in model.last.instructions


@pytest.mark.parametrize("cron", MISSPELT)
async def test_a_misspelt_reminder_is_refused_with_the_right_spelling(world, model, ada, cron):
    await remind(ada, text="Bins out.", cron=cron, time_zone="Rome")
    assert "'0 9 * * 2' with every=2" in model.last.results[0]
    assert not world.sql("SELECT * FROM schedules")


async def test_the_builder_is_corrected_but_a_stored_cron_stays(world, model, owner):
    model.will(build(schedules=[BINS | {"cron": MISSPELT[0], "every": 1}]), kind="BuilderAnswer")
    await owner.builds(schedules=[BINS])
    assert "'0 9 * * 2#4'" in model.requests("BuilderAnswer")[-1].last

    old = f"{{name: Old, text: Hello, cron: '{MISSPELT[0]}'}}"
    heard = await owner.attaches(
        "agent.yaml", f"{{slug: clinic, name: C, instructions: x, schedules: [{old}]}}"
    )
    await owner.presses(heard.buttons[0])
    assert "Built version" in await owner.builds(instructions="Something else.")
    assert MISSPELT[0] in str(world.sql("SELECT timing FROM schedules"))


async def test_a_build_shows_three_dates_and_edits_keep_the_weeks(world, model, owner):
    heard = await owner.builds(schedules=[BINS | {"first_day": "2100-01-12"}])
    assert "Tue 12 Jan 2100, 09:00 (Europe/Rome), then on 26 Jan 2100 and 9 Feb 2100." in heard

    assert "Tue 12 Jan 2100, 10:00" in await owner.builds(schedules=[BINS | {"cron": "0 10 * * 2"}])
    state = model.requests("BuilderAnswer")[-1].instructions
    assert "Tue 2100-01-12 09:00, Tue 2100-01-26 09:00, Tue 2100-02-09 09:00" in state

    monday = BINS | {"cron": "0 9 * * 1"}
    assert "Mon 11 Jan 2100" in await owner.builds(schedules=[monday | {"first_day": "2100-01-12"}])
    assert "Mon 11 Jan 2100" in await owner.builds(schedules=[monday | {"name": "Rubbish"}])
    assert "Built version" not in await owner.builds(schedules=[monday | {"name": "Rubbish"}])


async def test_a_check_tells_every_second_week_from_every_week(model, owner):
    wanted = check("Change it", kind="schedule", **FORTNIGHTLY)
    await owner.gives(schedules=[BINS | {"every": 1}])
    assert "❌ Schedule" in await rerun(owner, wanted, TWO)
    for first_day in ("2026-01-06", "2026-01-13"):
        await owner.gives(schedules=[BINS | {"first_day": first_day}])
        assert "2 of 2 checks passed" in await rerun(owner, wanted, TWO)

    assert "Schedule" not in await rerun(owner, wanted | {"cron": MISSPELT[1], "every": 1}, TWO)
    assert "with every=2" in model.requests("Checks")[-1].last


def test_an_edit_to_another_day_of_the_month_keeps_the_rhythm():
    old = Timing(cron="0 9 15 * *", every=2, first_day="2027-04-15")
    new = Timing(cron="0 9 31 * *", every=2).with_first_day(0, "", [old])
    assert datetime.fromtimestamp(new.next_after(0, ""), UTC).month % 2 == 0
