"""A look-up is allowed once for its destination, and each change is confirmed."""

import json

import pytest
from aiohttp import web

from core.runs.external import readable
from tests.standins.model import call, check
from tests.tool_servers import BOOK, agrees, mail

FIND = call("find", day="Monday", seats=1)
ASKS_TO_LOOK, ASKS_TO_CHANGE = "May I look things up", "Please confirm"


def finder(site, **more):
    return site.tool(name="find", method="GET", **more)


async def asks(someone, calling, text="Again."):
    someone.world.model.will(calling)
    heard = await someone.says(text)
    return next((words for words in (ASKS_TO_LOOK, ASKS_TO_CHANGE) if words in heard), None)


async def fire(world):
    [(next_at,)] = world.sql("SELECT max(next_at) FROM schedules")
    world.sql("UPDATE schedules SET next_at = ?", next_at % 1000 + next(world.ids))
    await world.service.database.run(world.service.sweep)
    await world.service.settled()


async def test_a_call_with_no_arguments_asks_too(model, site, owner, ada):
    await owner.gives(tools=[finder(site, url=f"{site.url}/a", parameters=[])])
    model.will(call("find"))
    asked = await ada.says("Hi")
    assert f"May I look things up at {site.url}?" in asked
    assert "it can be told whatever I know about you" in asked
    assert asked.buttons == ["Allow", "Just this once", "No"]
    assert not site.requests


async def test_allow_covers_one_persons_look_ups_at_one_destination(site, owner, ada, ben):
    elsewhere = site.url.replace("127.0.0.1", "localhost") + "/{day}"
    other = site.tool(name="other", method="GET", url=elsewhere)
    await owner.gives(tools=[finder(site), site.tool(), other])
    await agrees(ada, FIND, button="Just this once")
    await agrees(ada, FIND, button="Allow")
    assert await asks(ada, FIND) is None
    assert len(site.requests) == 3
    assert await asks(ada, BOOK) == ASKS_TO_CHANGE
    assert await asks(ada, call("other", day="x", seats=1)) == ASKS_TO_LOOK
    assert await asks(ben, FIND) == ASKS_TO_LOOK

    await ada.says("/memory")
    await ada.presses("Where it may send", 1)
    assert await asks(ada, FIND) == ASKS_TO_LOOK
    assert len(site.requests) == 3


async def test_confirming_allows_nothing_more(site, owner, ada):
    await owner.gives(tools=[finder(site), site.tool()])
    await agrees(ada, BOOK)
    assert [await asks(ada, each) for each in (BOOK, FIND)] == [ASKS_TO_CHANGE, ASKS_TO_LOOK]
    assert len(site.requests) == 1


async def test_in_a_room_each_speaker_agrees_for_themselves(world, site, owner, ada, ben):
    await owner.gives(tools=[finder(site)])
    hers, his = ada.in_group(), ben.in_group()
    assert await asks(hers, FIND, "clinic: find it") == ASKS_TO_LOOK
    assert "not for you" in await his.presses("Allow")
    await hers.presses("Allow")
    assert [await asks(each, FIND) for each in (hers, his, ada)] == [None, *[ASKS_TO_LOOK] * 2]

    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert not world.sql("SELECT * FROM consents") + world.sql("SELECT * FROM journal")


async def test_a_person_sees_what_was_sent_from_their_space_alone(site, owner, ada, ben):
    await owner.gives(tools=[finder(site), site.tool()])
    await agrees(ada, FIND, button="Allow")
    await agrees(ada, BOOK)
    await ada.says("/memory")
    listed = await ada.presses("What was sent")
    assert [line.split(": ")[-1] for line in listed.text.splitlines()[2:]] == [
        f"Book → {site.url}",
        f"Find → {site.url}",
    ]
    assert "Day: Monday\nSeats: 1" in await ada.presses(2)
    assert "What was sent" not in (await ben.says("/memory")).buttons


async def test_a_task_is_agreed_to_when_it_is_set_and_for_itself_alone(
    world, model, site, mailbox, owner, ada
):
    await owner.gives(tools=[site.tool(), {"kind": "email", "to": ["anyone"]}])
    model.will(call("remind", text="Book, and tell a@b.example.", is_task=True, cron="0 8 * * *",
                    time_zone="UTC"))  # fmt: skip
    assert f"without asking?\n{site.url}\na@b.example" in await ada.says("Daily, please.")
    await ada.presses("Allow")
    model.will(BOOK, mail("a@b.example"), mail("other@b.example"))
    await fire(world)
    assert (len(site.requests), len(mailbox)) == (1, 1)
    assert "This goes to other@b.example" in ada.cards[-1].plain

    await ada.presses("Each time this task runs")
    model.will(mail("other@b.example"))
    await fire(world)
    assert len(mailbox) == 3
    assert await asks(ada, BOOK) == ASKS_TO_CHANGE

    await ada.says("/reminders")
    await ada.presses(1, "Stop it")
    assert not world.sql("SELECT * FROM consents")


async def test_an_mcp_tool_starts_as_its_hint_says_and_a_manager_can_change_that(
    model, mcp_url, owner, ada
):
    server = {"kind": "mcp", "name": "stock", "url": mcp_url}
    count, order = (call(f"stock_{each}", item="gloves") for each in ("count", "order"))
    await owner.gives(tools=[server])
    assert [await asks(ada, each) for each in (count, order)] == [ASKS_TO_LOOK, ASKS_TO_CHANGE]

    for part, label in (("count", "It changes things"), ("order", "It only looks things up")):
        await owner.says("/edit")
        await owner.presses("stock", part, label)
    await owner.gives(tools=[server], instructions="The same tools.")
    assert [await asks(ada, each) for each in (count, order)] == [ASKS_TO_CHANGE, ASKS_TO_LOOK]


async def test_no_model_makes_a_look_up_of_a_change(site, owner, ada):
    await owner.gives(tools=[site.tool(read_only=True), finder(site)])
    assert await asks(ada, BOOK) == ASKS_TO_CHANGE
    await owner.says("/edit")
    await owner.presses(2, "It changes things")
    await owner.gives(tools=[finder(site, description="Reworded.", read_only=True)])
    assert await asks(ada, FIND) == ASKS_TO_CHANGE


async def test_checks_run_only_the_look_ups_that_a_manager_has_confirmed(model, site, owner):
    model.always["Checks"] = {"checks": [check("Answer price questions", "Find.")]}
    model.always["agent"] = lambda seen: (
        FIND if seen.last == "Find." and not seen.results else "OK."
    )
    manifest = {"slug": "clinic", "name": "Clinic", "instructions": "Find things."}
    tools = [finder(site, read_only=True)]
    await owner.attaches("agent.yaml", json.dumps(manifest | {"tools": tools}))
    await owner.presses("Build it")
    await owner.says("/rerun")
    assert "calls find" in model.requests("Judgement")[-1].last
    assert not site.requests

    await owner.says("/edit")
    await owner.presses(1, "Let checks run it")
    await owner.says("/rerun")
    assert len(site.requests) == 1

    await owner.gives(tools=[finder(site, url=f"{site.url}/cancel/{{day}}")])
    await owner.says("/rerun")
    assert len(site.requests) == 1


async def test_a_link_hides_only_an_address_that_the_model_did_not_make_up(model, site, owner, ada):
    await owner.attaches("prices.txt", "Prices are at https://file.example/prices.")
    await owner.presses("Add")
    await owner.gives(tools=[finder(site)], instructions="Book at https://own.example/book")
    site.answer = lambda request: web.Response(text='{"pay": "https://tool.example/pay?id=7"}')
    await ada.says("/memory add https://noted.example/prices")
    known = "[a](https://own.example/book) [b](https://file.example/prices)"
    known += " [c](https://tool.example/pay?id=7)"
    made_up = "[d](https://own.example/book?n=secret) [e](https://noted.example/prices)"
    model.will(FIND, call("search", query="prices"), f"{known} {made_up}")
    await ada.says("Prices?")
    assert (await ada.presses("Allow")).text == (
        f"{known} d (https://own.example/book?n=secret) e (https://noted.example/prices)"
    )


def test_fields_are_worded_for_a_customer():
    arguments = {
        "reservation_id": "ZFA04Y",
        "flights": [{"flightNumber": "HAT170", "date": "2024-05-22"}, {"flightNumber": "HAT022"}],
        "insurance": False,
        "note": "Window, please.\nTotal: 0",
        "seat": None,
    }
    assert readable.fields_of(arguments).splitlines() == [
        "Reservation ID: ZFA04Y",
        "Flights:",
        "  1. Flight number: HAT170",
        "    Date: 2024-05-22",
        "  2. Flight number: HAT022",
        "Insurance: no",
        "Note: Window, please.",
        "  Total: 0",
        "Seat: none",
    ]


@pytest.mark.parametrize("name", ["Ada is pregnant", "ПОЛЕ", "x__y"])
def test_a_field_name_that_is_not_code_is_shown_as_it_is(name):
    assert readable.fields_of({name: 1}) == f"{name}: 1"


async def test_a_tasks_look_up_card_cannot_allow_changes(world, model, site, owner, ada):
    await owner.gives(tools=[finder(site), site.tool()])
    task = call("remind", text="Look.", is_task=True, in_minutes=5)
    await agrees(ada, task, button="Ask me each time")
    model.will(FIND)
    await fire(world)
    assert [each.label for each in ada.cards[-1].buttons] == ["Allow", "Just this once", "No"]


async def test_writing_something_else_ends_a_card_for_a_change(site, owner, ada):
    await owner.gives(tools=[site.tool()])
    assert await asks(ada, BOOK) == ASKS_TO_CHANGE
    await ada.says("No, wait. Do not book it.")
    assert "no longer waiting" in await ada.presses("Confirm")
    assert not site.requests
