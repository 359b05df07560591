import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from core.agents.definition.schedule import Timing
from core.people.person import Role
from tests.standins.model import call
from tests.world import Heard

DAY = 86_400
DAILY = {"cron": "0 8 * * *", "time_zone": "Europe/Rome"}


@pytest.fixture
def later(world, skip_ahead):
    async def after(seconds, someone):
        before = len(someone.cards)
        await world.stop()
        skip_ahead(seconds)
        await world.start()
        await world.service.settled()
        return Heard(someone.cards[before:])

    return after


async def remind(someone, **how):
    someone.world.model.will(call("remind", **how), "Will do.")
    return await someone.says("Remind me.")


@pytest.mark.parametrize("cron", ["0 8 * * *", "30 2 * * *"])
@pytest.mark.parametrize(
    "start", [datetime(2027, 3, 26, 12, tzinfo=UTC), datetime(2027, 10, 29, 12, tzinfo=UTC)]
)
def test_a_daily_schedule_fires_once_a_day_across_a_clock_change(cron, start):
    moment, local = start.timestamp(), []
    for _ in range(4):
        moment = Timing(cron=cron).next_after(moment + 0.3, "Europe/Rome")
        local.append(datetime.fromtimestamp(moment, ZoneInfo("Europe/Rome")))
    assert [each.toordinal() - start.toordinal() for each in local] == [1, 2, 3, 4]
    skipped = {"03:00"} if start.month == 3 and cron.startswith("30") else set()
    assert {f"{each:%H:%M}" for each in local} == {"08:00" if cron[0] == "0" else "02:30"} | skipped


async def test_fixed_text_comes_once_with_no_model_call(world, model, ada, ben, later):
    assert "⏰ Set: " in await remind(ada, text="Take the pill.", in_minutes=10)
    asked, told = len(model.seen), len(ben.cards)
    assert not await later(590, ada)
    assert (await later(11, ada)).text == "⏰ Clinic\nTake the pill."
    assert not await later(DAY, ada)
    assert (len(model.seen), len(ben.cards)) == (asked, told)
    assert not world.sql("SELECT * FROM schedules")


async def test_a_time_of_day_needs_a_time_zone_and_follows_the_persons(world, model, ada):
    assert "⏰" not in await remind(ada, text="Pill.", cron="0 8 * * *")
    assert "Ask which city" in model.last.results[0]
    assert "at 08:00 every day, next on" in await remind(ada, text="Pill.", **DAILY)
    assert "Time zone: Europe/Rome" in await ada.says("/profile")

    await ada.presses("Time zone")
    await ada.says("Tokyo")
    [(next_at,)] = world.sql("SELECT next_at FROM schedules")
    assert datetime.fromtimestamp(next_at, ZoneInfo("Asia/Tokyo")).hour == 8


async def test_after_downtime_there_is_one_late_message(world, ada, later):
    await remind(ada, text="Pill.", **DAILY)
    assert len(await later(5 * DAY, ada)) == 1
    assert world.sql("SELECT next_at FROM schedules")[0][0] > time.time()


async def test_the_agent_knows_its_own_question_and_stopping_really_stops(world, model, ada, later):
    await remind(ada, text="Quiz me.", is_task=True, **DAILY)
    await ada.says("/new")
    model.will("Is it a or b?")
    assert "Is it a or b?" in await later(DAY, ada)
    assert model.last.last == "[Scheduled] Quiz me."
    await ada.says("b")
    assert "Is it a or b?" in model.last.text

    model.will(call("stop_reminder", number=1), "Stopped.")
    await ada.says("Stop these.")
    assert not world.sql("SELECT * FROM schedules")


async def test_reminders_are_listed_and_stopped_without_the_model(world, model, owner, ada, later):
    await remind(ada, text="Pill.", **DAILY)
    asked = len(model.seen)
    assert "• Pill. · Clinic · at 08:00 every day" in await ada.says("/reminders")
    assert "You have none" in await owner.says("/reminders")
    await ada.presses(1, "Stop it")
    assert not await later(DAY, ada)
    assert len(model.seen) == asked


async def test_a_scheduled_run_that_keeps_sending_is_cut_off_with_one_message(
    world, model, ada, later
):
    await ada.attaches("a.txt", "x")
    await remind(ada, text="Report.", is_task=True, **DAILY)
    model.always["agent"] = call("send_file", name="a.txt")
    assert [card.plain[:40] for card in await later(DAY, ada)] == [
        "Sorry, I could not do this scheduled tas"
    ]
    assert "remind" not in model.last.tools


async def test_a_scheduled_search_finds_nothing_of_anyone_else(model, ada, ben, later):
    await ada.says("I saw a blue heron.")
    await ben.says("Hello")
    await ben.says("/new")
    await remind(ben, text="Look for birds.", is_task=True, in_minutes=1)
    model.will(call("search", query="blue heron"))
    await later(61, ben)
    assert model.last.results[0].startswith("No match.")
    assert "I saw" not in model.last.text


async def test_a_reminder_does_not_take_over_a_chat_with_another_agent(world, model, ada, later):
    await world.colleague("Pia").launches("Tutor")
    await remind(ada, text="Is it a or b?", in_minutes=1)
    await ada.says("/start tutor")
    assert (await later(61, ada)).buttons == ["Talk to Clinic"]
    await ada.says("Hi")
    assert "You are Tutor" in model.last.instructions
    await ada.presses("Talk to Clinic")
    await ada.says("b")
    assert "Is it a or b?" in str(model.last.body["messages"][1:])


async def test_a_reminder_outlives_the_account_that_set_it(ada, ben, later):
    await ada.links_with(ben)
    await remind(ben, text="Pill.", in_minutes=1)
    await ada.says("/profile")
    await ada.presses("Unlink Ben (@ben, Chat)", "Unlink")
    assert "Pill." in await later(61, ada)
    assert "⏰ Clinic" not in ben.cards


@pytest.mark.parametrize(
    "wrong",
    [
        {"at": "2001-01-01 08:00"},
        {"cron": "* * * * *"},
        {},
        {"at": "2999-01-01 08:00", "time_zone": "Mars"},
    ],
)
async def test_a_wrong_time_sets_nothing(world, model, ada, wrong):
    await remind(ada, text="Pill.", **({"time_zone": "UTC"} | wrong))
    assert model.last.results[0].startswith("Error")
    assert not world.sql("SELECT * FROM schedules")


async def test_the_agents_schedule_runs_in_the_space_of_the_manager_who_set_it(
    world, model, owner, ada, later
):
    admin = world.colleague("Anna", Role.ADMIN)
    await admin.says("/build clinic")
    await admin.says("/memory add Anna's own note")
    await owner.says("/memory add Olga's own note")
    weekly = {"name": "Report", "text": "Sum up.", "action": "run", **DAILY}
    heard = await admin.gives(schedules=[weekly], outputs=[{"name": "Sum", "format": "text"}])
    assert "⏰ Report goes to your private chat: at 08:00 every day" in heard
    await owner.gives(instructions="Changed by someone else.")

    told = len(owner.cards), len(ada.cards)
    assert (await later(DAY, admin)).text == "⏰ Clinic\nOK."
    assert (len(owner.cards), len(ada.cards)) == told
    assert "Anna's own note" in model.last.text
    assert "Olga's own note" not in model.last.text
    assert world.sql("SELECT outcome FROM runs") == [("completed",)]

    await world.set_role(admin, Role.GUEST)
    assert not await later(DAY, admin)
    assert "Report: goes to nobody" in await owner.says("/edit")
    await owner.presses(1, "Send it to me")
    assert "OK." in await later(DAY, owner)
    await owner.gives(schedules=[])
    assert not world.sql("SELECT * FROM schedules")


async def test_a_scheduled_question_is_not_answered_to_the_builder(world, model, owner, later):
    flow = [{"id": "ask", "question": "Sales?"}, {"id": "sum", "task": "x"}]
    daily = {"name": "Report", "text": "Go.", "action": "run", **DAILY}
    await owner.gives(schedules=[daily], flow=flow, outputs=[{"name": "Sum", "format": "text"}])
    assert (await later(DAY, owner)).text == "Clinic\nSales?"
    await owner.presses("Answer")
    await owner.says("4417")
    assert "They answered: 4417" in model.last.context


async def test_two_reminders_in_one_answer_set_the_time_zone_once(world, model, ada):
    model.will(*(call("remind", text=text, **DAILY) for text in ("Revise", "Report")), "Will do.")
    heard = await ada.says("I am in Rome.")
    assert (heard.text.count("in your profile"), heard.text.count("⏰ Set")) == (1, 2)
    assert "Rome" not in str(world.sql("SELECT timing FROM schedules"))


async def test_a_weekly_reminder_names_its_day_in_full(world, ada):
    await ada.says("Ciao")
    world.sql("UPDATE people SET language = 'it'")
    heard = await remind(ada, text="Ripassa", cron="0 19 * * 0", time_zone="Europe/Rome")
    assert "ogni domenica alle 19:00" in heard
