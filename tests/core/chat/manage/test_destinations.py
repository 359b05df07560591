"""Schedules and events that go to a manager, a channel or a group."""

import re

import pytest

from tests.core.chat.staff import salon
from tests.outside import fire_schedules, outside_of
from tests.standins.model import call

NEWS = {"name": "News", "cron": "0 8 * * *", "text": "Good morning", "to": "chat"}
ORDER = {"name": "order", "text": "Order {id}", "to": "chat"}


@pytest.fixture
def sent_to(world, monkeypatch):
    addresses, send = [], world.messenger.send

    async def noting(address, part, replacing):
        addresses.append((address.chat, address.thread))
        return await send(address, part, replacing)

    monkeypatch.setattr(world.messenger, "send", noting)
    return addresses


async def test_a_schedule_built_in_a_thread_is_a_new_post_in_its_channel(world, owner, sent_to):
    thread = owner.in_thread("sales")
    heard = await thread.builds(name="Sales", instructions="Sell.", schedules=[NEWS])
    assert re.search(r"News \(.*08:00.*\) goes to nobody until a manager chooses", heard.text)
    assert not world.sql("SELECT * FROM schedules")

    assert "Everyone in this chat will be able" in await thread.presses("Post it in this channel")
    assert not world.sql("SELECT * FROM schedules")
    assert "It begins when you publish" in await thread.presses("Allow it here")
    assert not await fire_schedules(world, thread)

    assert "goes to nobody" not in await thread.publishes()
    sent_to.clear()
    assert (await fire_schedules(world, thread)).text == "⏰ Sales\nGood morning"
    assert sent_to == [("sales", "")]


async def test_only_a_manager_binds_and_a_room_gets_nothing_of_the_draft(world, owner, ada):
    thread = owner.in_thread("sales")
    await thread.says("/build clinic")
    await thread.builds(schedules=[NEWS])
    assert "managers can" in await ada.in_thread("sales").presses("Post it in this channel")
    await thread.presses("Post it in this channel")
    assert not await fire_schedules(world, thread)
    await thread.publishes()
    assert "Good morning" in await fire_schedules(world, thread)


async def test_the_room_card_binds_a_schedule_and_stops_it(world, owner, ada):
    assert "use the command “staff”" in await owner.gives(schedules=[NEWS])
    assert "News: goes to nobody" in await owner.says("/edit")
    assert "Send it to me" not in (await owner.presses(1)).buttons
    await owner.in_thread().says("/start clinic")
    await owner.in_thread().says("/room")
    await owner.in_thread().presses("Send “News” here")

    assert "Good morning" in await ada.in_thread().says("/room")
    await owner.in_thread().says("/room")
    await owner.in_thread().presses(1, "Stop it")
    assert not world.sql("SELECT * FROM schedules")


async def bind_to_group(owner, name):
    group = owner.in_group()
    await group.says("/start clinic")
    await group.says("/room")
    await group.presses(f"Send “{name}” here")
    return group


async def test_a_change_of_to_unbinds_on_publishing(world, owner):
    await owner.gives(schedules=[NEWS])
    group = await bind_to_group(owner, "News")
    assert "stays as it is published" in await owner.builds(schedules=[NEWS | {"to": "visitors"}])
    assert "Good morning" in await fire_schedules(world, group)
    assert "no longer goes where it went" in await owner.publishes()
    assert not world.sql("SELECT * FROM schedules")


async def test_a_schedule_in_the_staff_chat_can_query_its_records(world, model, owner, ada):
    await salon.opens(owner, salon.bookings())
    await owner.gives(schedules=[NEWS | {"action": "task"}])
    await salon.books(ada)
    group = await bind_to_group(owner, "News")
    await fire_schedules(world, group)
    assert "query" not in model.last.tools

    await group.says("/staff clinic")
    await group.presses("Send them here")
    model.will(call("query", sql="SELECT * FROM bookings"), "One.")
    await fire_schedules(world, group)
    assert "Ada" in model.last.results[0]


async def test_a_press_in_the_thread_of_a_scheduled_post_reaches_its_run(world, model, owner):
    flow = [{"id": "ask", "question": "Ready?", "options": ["Yes"]}, {"id": "sum", "task": "x"}]
    outputs = [{"name": "Sum", "format": "text"}]
    await owner.gives(schedules=[NEWS | {"action": "run"}], flow=flow, outputs=outputs)
    thread = owner.in_thread()
    await thread.says("/start clinic")
    await thread.says("/room")
    await thread.presses("Send “News” here")
    assert "Ready?" in await fire_schedules(world, thread)
    assert "OK." in await thread.presses("Yes")


async def test_an_event_is_bound_like_a_schedule(world, owner):
    async with outside_of(world) as outside:
        assert "order goes to nobody until" in await owner.gives(events=[ORDER])
        await outside.learns(owner, "order")
        assert "No chat or manager is chosen" in await outside.tells(owner, "order", {"id": 1})

        group = await bind_to_group(owner, "order")
        await owner.builds(events=[ORDER | {"text": "New order {id}"}])
        assert (await outside.tells(group, "order", {"id": 2})).text == "🔔 Clinic\nOrder 2"
        await owner.publishes()
        assert "New order 3" in await outside.tells(group, "order", {"id": 3})

        world.messenger.moved["group"] = "super"
        await group.says("Hi")
        assert "New order 4" in await outside.tells(owner.in_group("super"), "order", {"id": 4})

        await owner.builds(events=[ORDER | {"to": "manager"}])
        assert "no longer goes where it went" in await owner.publishes()
        assert "Order 5" in await outside.tells(owner, "order", {"id": 5})


async def test_the_staff_command_binds_it_and_only_a_manager_stops_it(world, model, owner, ada):
    await owner.gives(schedules=[NEWS])
    await (there := owner.in_group()).says("/staff clinic")
    assert "now comes here" in await there.presses("Send “News” here")
    await ada.in_group().says("/start clinic")
    await ada.in_group().says("/room")
    assert "managers" in await ada.in_group().presses(1, "Stop it")
    model.will(call("stop_reminder", number=1))
    await ada.in_group().says("Stop the news.")
    assert "own schedule" in model.last.results[0]
    assert "is stopped" in await there.presses("Stop it")
