"""An owner's schedule that each visitor can accept."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import Engine, event

from tests.outside import fire_schedules
from tests.standins.model import call

WORD = {"name": "Word", "cron": "0 8 * * *", "text": "Ciao", "to": "visitors"}
TASK = WORD | {"action": "task", "text": "Teach a word."}


async def accepts(someone, zone="Tokyo"):
    await someone.says("/reminders")
    assert "Which time zone" in await someone.presses("Get “Word”", "Yes, send it")
    assert "⏰ Set" in await someone.says(zone)


def hours(world):
    query = "SELECT next_at, time_zone FROM schedules JOIN accounts ON accounts.id = account_id"
    rows = world.sql(f"{query} JOIN people ON people.id = person_id")
    return {zone: datetime.fromtimestamp(at, ZoneInfo(zone)).hour for at, zone in rows}


async def test_it_is_offered_once_and_only_when_published(world, owner, ada):
    await owner.builds(schedules=[WORD])
    assert not (await ada.says("Hi")).buttons
    await owner.publishes()
    assert not (await ada.in_group().says("clinic: hi")).buttons
    assert (await ada.says("Hi")).buttons == ["Yes, send it", "No, thanks"]
    await ada.presses("No, thanks")
    assert not (await ada.says("Hi")).buttons
    assert not (await ada.says("/start clinic")).buttons
    assert not await fire_schedules(world, ada)
    assert "Do you want it?" in await world.visitor("Cy").says("/start clinic")


async def test_it_follows_published_edits_on_each_visitors_clock(world, owner, ada, ben):
    await owner.gives(schedules=[WORD | {"time_zone": "Europe/London"}])
    await accepts(ada)
    await accepts(ben, "Rome")
    assert hours(world) == {"Asia/Tokyo": 8, "Europe/Rome": 8}
    assert "• Word · Clinic" in await ada.says("/reminders")

    await owner.builds(schedules=[WORD | {"cron": "0 9 * * *", "text": "Salve"}])
    assert (await fire_schedules(world, ada)).text == "⏰ Clinic\nCiao"
    told = (await owner.publishes()).text + (await owner.says("/edit")).text
    assert "Ada" not in told
    assert hours(world) == {"Asia/Tokyo": 9, "Europe/Rome": 9}
    assert "Salve" in await fire_schedules(world, ada)

    await ada.presses("Stop these")
    assert list(hours(world)) == ["Europe/Rome"]
    await owner.gives(schedules=[])
    assert not world.sql("SELECT * FROM schedules")


async def test_another_agents_schedule_of_that_name_is_left_alone(world, owner, ada):
    await owner.gives(schedules=[WORD])
    await accepts(ada)
    pia = world.colleague("Pia")
    await pia.launches("Tutor")
    for changed in ([WORD], [WORD | {"cron": "0 9 * * *"}], []):
        await pia.gives(schedules=changed)
    assert hours(world) == {"Asia/Tokyo": 8}


async def test_linked_people_get_it_once(world, owner, ada, ben):
    await owner.gives(schedules=[WORD])
    await accepts(ada)
    await accepts(ben)
    await ada.links_with(ben)
    await fire_schedules(world, ada)
    assert (ada.cards.text + ben.cards.text).count("Ciao") == 1


async def test_its_task_only_reads_and_the_agent_pays(world, model, owner, ada):
    tools = [{"kind": kind} for kind in ("web", "staff", "documents", "arithmetic")]
    helper = {
        "name": "aide",
        "description": "x",
        "instructions": "x",
        "tools": ["web", "documents"],
    }
    await owner.gives(schedules=[TASK], tools=tools, helpers=[helper])
    await accepts(ada)
    spent, used = world.dump("spending"), world.dump("usage")
    model.will(call("remember", fact="Planted"), call("ask_aide", task="Go."), "Done.", "Gatto")
    asked = len(model.seen)
    heard = await fire_schedules(world, ada)
    assert (heard.text, heard.buttons) == ("⏰ Clinic\nGatto", ["Stop these"])
    offered = {name for request in model.seen[asked:] for name in request.tools}
    assert {"ask_aide"} <= offered <= {"search", "calculate", "ask_aide"}
    assert not world.sql("SELECT * FROM notes")
    assert (world.dump("spending") == spent, world.dump("usage") == used) == (True, False)

    world.sql("UPDATE agents SET monthly_tokens = 1")
    assert not await fire_schedules(world, ada)


async def test_it_is_silent_during_a_takeover_and_after_a_block(world, model, owner, ada):
    await owner.gives(schedules=[WORD], tools=[{"kind": "staff"}])
    await accepts(ada)
    model.will(call("draft_staff_request", text="Call me."), "Here.")
    await ada.says("A person, please.")
    await ada.presses("Send")
    await owner.presses("Take over")
    assert not await fire_schedules(world, ada)
    await owner.presses("Hand back")
    assert "Ciao" in await fire_schedules(world, ada)
    assert "Ada is blocked" in await owner.presses("Block", "Block")
    assert not await fire_schedules(world, ada)


async def test_an_agent_without_one_pays_no_statement_for_it(owner, ada):
    await owner.gives(schedules=[WORD | {"to": "manager"}])
    seen = []

    def note(db, cursor, statement, *rest):
        seen.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        await ada.says("/start clinic")
        await ada.says("Hi")
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert not [each for each in seen if "FROM marks" in each]


@pytest.mark.parametrize(
    ("part", "fault"),
    [
        ({"schedules": [WORD | {"action": "run"}]}, "cannot start a run"),
        ({"events": [{"name": "a", "text": "x", "to": "person"}]}, "'reference' is needed"),
        ({"events": [{"name": "a", "text": "x"}] * 2}, "two events are named"),
    ],
)
async def test_a_wrong_destination_is_explained(owner, part, fault):
    manifest = {"slug": "clinic", "name": "Clinic", "instructions": "x"} | part
    assert fault in await owner.attaches("agent.yaml", json.dumps(manifest))


async def test_a_visitors_schedule_guesses_the_business_zone(world, owner, ada):
    await owner.gives(time_zone="Asia/Tokyo", schedules=[WORD])
    assert "Asia/Tokyo" in await ada.says("Hi")
