"""What a sender wrote reaches no further than they were told, and ends with their erasure."""

import asyncio

from core.people.person import Role
from tests.core.chat.staff.salon import bookings, books, day, opens
from tests.standins.model import call
from tests.standins.server import eventually

SECRET = "A hospital stay"
NOTE = {"fields": [{"name": "Note"}]}
VALUES = [{"field": "Note", "value": SECRET}]


async def erases(someone):
    await someone.says("/erase")
    await someone.presses("Erase everything")


async def test_words_from_before_a_take_over_notice_stay_private(
    world, owner, ada, desk, skip_ahead
):
    await opens(owner, bookings())
    await books(ada, day=day(20))
    skip_ahead(8 * 86_400)
    gate, send = asyncio.Event(), world.messenger.send

    async def slow(address, part, replacing):
        if address.chat == ada.address.chat:
            await gate.wait()
        return await send(address, part, replacing)

    world.messenger.send = slow
    await desk.sends(press=desk.token("Take over"))
    await eventually(lambda: "has taken over" in desk.cards)
    await ada.sends(SECRET)
    await eventually(lambda: not world.sql("SELECT id FROM inbox WHERE payload LIKE '%hospital%'"))
    assert "has taken over" not in ada.cards
    gate.set()
    await world.service.settled()
    assert SECRET not in desk.cards


async def test_a_finished_staff_move_leaves_no_words_after_erasure(world, owner, ada, desk):
    await opens(owner, bookings(**NOTE))
    await books(ada, values=VALUES)
    await desk.presses("Move", "11:00", "Save")
    await erases(ada)
    assert SECRET not in str(world.dump("actions"))


async def test_a_card_opened_from_the_list_is_redrawn_on_erasure(owner, ada, desk):
    await opens(owner, bookings(**NOTE))
    await books(ada, values=VALUES)
    await owner.says("/records")
    slot = (await owner.presses(1))[-1].slot
    await erases(ada)
    assert SECRET not in [c for c in owner.cards if c.slot == slot][-1].plain


async def test_erasure_redraws_the_card_where_it_is_after_a_change_of_chat(owner, ada, desk):
    await opens(owner, bookings(**NOTE))
    await books(ada, values=VALUES)
    new = owner.in_group("new")
    await new.says("/staff clinic")
    await new.presses("Send them here")
    await erases(ada)
    assert SECRET not in desk.cards[-1].plain


async def test_staff_are_alerted_when_an_erasure_cancels_a_booking(owner, ada, desk):
    await opens(owner, bookings())
    await books(ada)
    before, slot = len(desk.cards), desk.cards[-1].slot
    await erases(ada)
    assert [c for c in desk.cards[before:] if c.slot != slot]


async def test_a_turn_that_read_records_sets_no_task(world, model, owner, ada):
    await opens(owner, bookings(**NOTE))
    await books(ada, values=VALUES)
    await owner.says("/start clinic")
    model.will(
        call("query", sql="SELECT * FROM bookings"),
        call("remind", text=f"Ada: {SECRET}", is_task=True, in_minutes=5000),
    )
    await owner.says("Who is coming?")
    assert SECRET not in str(world.dump("schedules"))


async def test_the_next_turn_cannot_see_what_the_last_one_read(world, model, owner, ada):
    await opens(owner, bookings(**NOTE))
    await books(ada, values=VALUES)
    await owner.says("/start clinic")
    model.will(call("query", sql="SELECT * FROM bookings"), f"Ada: {SECRET}")
    await owner.says("Who is coming?")
    await erases(ada)
    await owner.says("Thanks")
    assert SECRET not in model.last.text + str(world.dump("messages"))


async def test_a_former_editor_cannot_post_a_refused_form_in_a_shared_chat(world, owner):
    eve = world.colleague("Eve")
    thread = eve.in_thread()
    await thread.says("/build")
    await thread.builds(name="Desk", instructions="Secret sauce")
    await thread.says("/canvas")
    refused = await thread.fills("Name and instructions", name="", instructions="Secret sauce")
    assert "⚠️" in refused
    await world.set_role(eve, Role.GUEST)
    press = thread.event(press=thread.token("Name and instructions"))
    await thread.presses("Name and instructions")
    assert "Secret sauce" not in await thread.says("Desk")
    assert not await world.service.form_fields_of(press)
