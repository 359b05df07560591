"""Several drafts in one answer, and changes of a booking that staff have confirmed."""

import time

from tests.core.chat.staff.salon import asks_for, bookings, books, day, opens
from tests.core.chat.staff.test_bookings import offering, send_buttons, sweep
from tests.standins.model import call, calls

NOTE, PHONE = {"name": "Note"}, {"name": "Phone"}


def note(text):
    return [{"field": "Note", "value": text}]


def editing(text):
    return call("save_record", collection="bookings", number=1, values=note(text))


async def edits(someone, text):
    someone.world.model.will(editing(text))
    review = await someone.says("Change it.")
    await someone.presses("Send")
    return review


async def test_a_declined_change_keeps_a_booking_that_staff_moved(world, owner, ada, desk):
    await opens(owner, bookings("staff", fields=[NOTE]))
    await books(ada, values=note("short"))
    await desk.presses("Confirm")
    assert "what was confirmed still holds" in await edits(ada, "long")
    await desk.presses("Move", "11:00", "Save", "Decline")
    assert world.sql("SELECT status FROM staff_records") == [("confirmed",)]


async def test_a_declined_change_keeps_the_staffs_own_edit(world, owner, ada, desk):
    await opens(owner, bookings("staff", fields=[NOTE, PHONE]))
    await books(ada, values=[*note("short"), {"field": "Phone", "value": "111"}])
    await desk.presses("Confirm")
    await edits(ada, "long")
    await desk.fills("Edit", Note="long", Phone="222")
    await desk.presses("Save", "Decline")
    fields = str(world.sql("SELECT fields FROM staff_records"))
    assert ("222" in fields, "short" in fields) == (True, True)


async def test_a_change_that_waits_costs_no_reminder(world, owner, ada, desk, skip_ahead):
    await opens(owner, bookings("staff", fields=[NOTE]))
    await books(ada, day=day(2), values=note("short"))
    await desk.presses("Confirm")
    await edits(ada, "long")
    [(start,)] = world.sql("SELECT starts_at FROM staff_records")
    heard_before = len(ada.cards)
    skip_ahead(start - 600 - time.time())
    await sweep(world)
    assert "10:00–11:00" in ada.cards[heard_before].plain
    assert world.sql("SELECT status FROM staff_records") == [("confirmed",)]


async def test_each_of_two_drafts_asks_for_its_own_field(world, model, owner, ada):
    await opens(owner, bookings(fields=[PHONE]))
    model.will(offering("09:00", "10:00"))
    heard = await ada.says("For me and my son.")
    tokens = [each.token for card in heard for each in card.buttons if each.label == "Continue"]
    for token, phone, at in zip(tokens, ["111", "222"], ["09:00", "10:00"], strict=True):
        await ada.says(press=token)
        review = await ada.says(phone)
        assert f"{at}–" in review
        assert f"Phone: {phone}" in review
        await ada.presses("Send")
    assert len(world.sql("SELECT id FROM staff_records")) == 2


async def test_a_question_in_a_form_may_bring_a_new_draft(model, owner, ada):
    await opens(owner, bookings(fields=[PHONE]))
    await asks_for(ada, time="10:00")
    model.will(offering("11:00"), "11:00 is free.")
    assert "still needs" not in await ada.says("Could I come at 11 instead?")
    assert "11:00–12:00" in await ada.says("555")


async def test_the_model_is_told_when_a_change_replaces_another(model, owner, ada):
    await opens(owner, bookings(fields=[NOTE]))
    await books(ada, values=note("short"))
    move = call("offer_times", collection="bookings", number=1, day=day(), time="11:00")
    model.will(calls(move, editing("long")))
    assert len(send_buttons(await ada.says("Move it to 11, and make it long."))) == 1
    assert "REPLACES" in model.last.results[-1]


async def test_two_people_may_get_drafts_for_one_time(model, owner, ada):
    await opens(owner, bookings())
    model.will(offering("10:00", "10:00"))
    assert len(send_buttons(await ada.says("My son and I, both at ten."))) == 2


async def test_a_taken_time_ends_its_draft(owner, ada, ben):
    await opens(owner, bookings())
    await asks_for(ada, time="10:00")
    another_time = ada.token("Another time")
    await books(ben)
    await ada.presses("Send")
    assert "expired" in await ada.says(press=another_time)


async def test_a_change_that_expires_brings_no_unwanted_reminder(
    world, owner, ada, desk, skip_ahead
):
    await opens(owner, bookings("staff", fields=[NOTE], remind_hours=0))
    await books(ada, day=day(9), values=note("short"))
    await desk.presses("Confirm")
    await edits(ada, "long")
    skip_ahead(4 * 86_400)
    await sweep(world)
    assert world.sql("SELECT status, due_at FROM staff_records") == [("confirmed", None)]


async def test_a_change_that_waits_allows_no_late_cancelling(owner, ada, desk, skip_ahead):
    await opens(owner, bookings("staff", fields=[NOTE], cancel_hours=72))
    await books(ada, day=day(5), values=note("short"))
    await desk.presses("Confirm")
    await edits(ada, "long")
    skip_ahead(2.9 * 86_400)
    assert "too late" in await ada.presses("Cancel it")
