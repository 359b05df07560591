"""Booking, moving and cancelling, as visitors and staff do it."""

import io
import json
import re
import time
from datetime import datetime

import icalendar
import openpyxl
import pytest

from core.staff import rules
from inglenook.commands import folders
from tests.core.chat.staff.salon import ROME, asks_for, bookings, books, day, opens
from tests.standins.model import call, calls


def entry_of(heard):
    [event] = icalendar.Calendar.from_ical(heard.uploads[-1].content).walk("VEVENT")
    return event


async def sweep(world):
    await world.service.database.run(world.service.sweep)
    await world.service.settled()


async def test_a_booking_takes_two_model_calls_and_two_presses(model, owner, ada, desk):
    await opens(owner, bookings())
    asked = len(model.requests())
    assert (await asks_for(ada)).buttons[:3] == ["09:00", "10:00", "11:00"]
    review = await ada.presses("10:00")
    assert "10:00–11:00\nWith: Anna" in review
    assert "From: Ada" not in desk.cards
    booked = await ada.presses("Send")
    assert "It is confirmed" in booked
    assert len(model.requests()) == asked + 2
    assert entry_of(booked).start == datetime.fromisoformat(f"{day()}T10:00").replace(tzinfo=ROME)
    assert "Bookings #1 · Clinic\nFrom: Ada\nWhen:" in desk.cards[-1].plain


async def test_a_time_taken_meanwhile_gets_the_nearest_free_ones(model, owner, ada, ben):
    await opens(owner, bookings(resources=["Anna"]))
    await asks_for(ben, time="10:00")
    await books(ada)
    heard = await ben.presses("Send")
    assert "taken meanwhile, so nothing was sent" in heard
    assert heard.buttons[:2] == ["09:00", "11:00"]
    await asks_for(ben, time="10:00")
    assert "not free" in model.last.results[0]
    assert "Ada" not in model.last.text


async def test_services_fields_and_other_days_need_no_model(model, owner, ada):
    services = [
        {"name": "Cut", "minutes": 30},
        {"name": "Colour", "minutes": 90, "resources": ["Marco"]},
    ]
    await opens(owner, bookings(fields=[{"name": "Phone"}], services=services, closed=[day(1)]))
    asked = len(model.seen)
    await ada.says("/records")
    await ada.presses("New: bookings", "Colour")
    days = (await ada.presses("Another day")).buttons
    assert f" {datetime.fromisoformat(day(1)).day} " not in " ".join(days)
    assert (await ada.presses(days[3])).buttons[:4] == ["09:00", "09:30", "10:00", "10:30"]
    assert "Phone:" in await ada.presses("10:30")
    assert "10:30–12:00\nService: Colour\nWith: Marco\nPhone: 555" in await ada.says("555")
    assert "It is confirmed" in await ada.presses("Send")
    assert len(model.seen) == asked


async def test_a_move_frees_the_old_time_and_takes_its_reminder_and_entry_along(
    world, model, owner, ada, ben, desk, skip_ahead
):
    await opens(owner, bookings(resources=["Anna"]))
    first = entry_of(await books(ada))
    await asks_for(ada, number=1, day=day(9), time="11:00")
    assert "1. bookings, confirmed" in model.last.instructions
    moved = entry_of(await ada.presses("Send"))
    assert (moved["uid"], moved.start.astimezone(ROME).hour) == (first["uid"], 11)
    assert moved["sequence"] > first["sequence"]
    card, line = desk.cards[-2:]
    assert ("Moved from" in card.plain, card.slot) == (True, desk.cards[-3].slot)
    assert "Ada has moved number 1" in line.plain
    assert "It is confirmed" in await books(ben)

    skip_ahead(5 * 86_400)
    await sweep(world)
    assert "reminder" not in ada.cards
    [(start,)] = world.sql("SELECT starts_at FROM staff_records WHERE id = 1")
    skip_ahead(start - 3600 - time.time())
    await sweep(world)
    await sweep(world)
    assert ada.cards.text.count("A reminder of your booking") == 1


@pytest.mark.parametrize("ending", ["declined", "cancelled", "expired", "erased"])
async def test_a_booking_that_ends_frees_its_time_and_sends_no_reminder(
    world, owner, ada, ben, desk, skip_ahead, ending
):
    await opens(owner, bookings("staff", resources=["Anna"]))
    assert "The staff's answer will come here" in await books(ada)
    assert "10:00" not in (await asks_for(ben)).buttons
    if ending == "declined":
        await desk.presses("Decline")
    elif ending == "expired":
        skip_ahead(rules.LONGEST_WAIT_S + 1)
        await sweep(world)
        assert ada.cards.text.count("did not answer in time") == 1
    else:
        await desk.presses("Confirm")
        assert entry_of(ada.cards)["status"] == "CONFIRMED"
    if ending == "cancelled":
        assert entry_of(await ada.presses("Cancel it", "Yes, cancel it"))["status"] == "CANCELLED"
    if ending == "erased":
        await ada.says("/erase")
        await ada.presses("Erase everything")
        assert "Ada" not in desk.cards[-1].plain
        assert b"Ada" not in world.on_disk()
    assert "10:00" in (await asks_for(ben)).buttons
    assert world.sql("SELECT due_at FROM staff_records") == [(None,)]


async def test_a_stale_card_approves_nothing_that_it_did_not_show(owner, ada, desk):
    await opens(owner, bookings("staff"))
    await books(ada)
    stale = desk.token("Confirm")
    await ada.presses("Move", "11:00", "Send")
    assert "has changed since the card was drawn" in await desk.says(press=stale)
    await desk.presses("Confirm")
    assert "answer will come" in await ada.presses("Move", "09:00", "Send")


async def test_the_limits_of_a_calendar(world, model, owner, ada):
    await opens(
        owner, bookings(most_per_person=2, cancel_hours=24 * 7, notice_hours=48, days_ahead=10)
    )
    assert "Nothing is free on" in await asks_for(ada, day=day(1))
    assert "Nothing is free on" in await asks_for(ada, day=day(11))
    await books(ada)
    assert "too late to change or cancel" in await ada.presses("Cancel it")
    await books(ada, "11:00")
    assert "You can hold 2" in await books(ada, "09:00")


async def test_staff_block_time_enter_a_booking_and_export(owner, ada, ben, desk):
    await opens(owner, bookings(fields=[{"name": "Note", "required": False}]))
    await books(ada, resource="Anna", values=[{"field": "Note", "value": "=1+1"}])
    await desk.says("/records")
    refused = await desk.fills("Block time", **{"from": f"{day()} 9:00", "until": "11:00"})
    assert "These records hold that time: #1" in refused
    await desk.fills("Block time", **{"from": f"{day()} 11:00", "until": "12:00"})
    await desk.presses("Add: bookings", "Type a time")
    await desk.says(f"{day()} 10:00")
    await desk.says("Mrs Rossi")
    assert "Mrs Rossi" in await desk.presses("Save", "Save")
    assert (await asks_for(ben)).buttons[:2] == ["09:00", "Another day"]

    listed = await desk.says("/records")
    assert [word in listed for word in ("Ada", "Mrs Rossi", "Time blocked")] == [True] * 3
    sheet = openpyxl.load_workbook(
        io.BytesIO((await desk.presses("Export")).uploads[0].content)
    ).active
    assert (sheet["B2"].value, sheet["H2"].value, sheet["H2"].data_type) == ("Ada", "=1+1", "s")
    await desk.presses(1, "Move", "09:00", "Save")
    assert "The staff have moved this" in ada.cards


async def test_a_change_of_hours_names_what_it_strands_and_deletes_nothing(world, owner, ada, ben):
    await opens(owner, bookings())
    await books(ada, "09:00")
    await books(ben, "11:00", resource="Marco")
    assert "no longer fit" not in await opens(owner, bookings(hours=["daily 08:00-12:00"]))
    heard = await opens(owner, bookings(hours=["daily 10:00-12:00"], resources=["Anna"]))
    assert "no longer fit the calendar: #1, #2." in heard
    assert "Ben" in await owner.presses("Show those bookings")
    assert "It is confirmed" in await ben.presses("Move", "10:00", "Send")
    assert len(world.sql("SELECT id FROM staff_records WHERE status = 'confirmed'")) == 2


async def test_an_import_names_what_it_strands(world, owner, ada, tmp_path, capsys):
    await opens(owner, bookings())
    await books(ada, "09:00")
    manifest = {"slug": "clinic", "name": "Clinic", "instructions": "Book.", "time_zone": "Rome"}
    manifest["collections"] = [bookings(closed=[day()])]
    (tmp_path / "agent.yaml").write_text(json.dumps(manifest))
    await folders.import_agent(world.settings, tmp_path)
    assert "do not fit its calendar: #1." in capsys.readouterr().out


async def test_only_staff_can_ask_who_is_coming_and_that_turn_keeps_nothing(
    world, model, owner, ada, ben, desk
):
    await opens(owner, bookings())
    await books(ada)
    coming = call("query", sql=f"SELECT _name, _start FROM bookings WHERE _start::DATE = '{day()}'")
    keeping = calls(
        coming, call("remember", fact="Ada comes"), call("propose_lesson", lesson="Be kind")
    )
    await owner.says("/start clinic")
    await desk.says("/start clinic")
    await ben.in_group().says("/start clinic")
    await owner.in_group("other").says("/start clinic")
    for someone, may_see in (
        (owner, True),
        (desk, True),
        (ben, False),
        (ben.in_group(), False),
        (owner.in_group("other"), False),
    ):
        model.will(coming)
        await someone.says("Who is coming?")
        assert (f"Ada | {day()} 10:00" in model.last.results[0]) == may_see
    model.will(keeping)
    await owner.says("Who is coming?")
    assert all("Nothing can be kept" in each for each in model.last.results[1:])


async def test_the_staff_chat_asks_its_agent_without_naming_it(model, owner, ada, desk):
    assert "daily 09:00-12:00 (Europe/Rome)" in await opens(owner, bookings())
    await books(ada)
    model.will(call("query", sql="SELECT _name FROM bookings"))
    await desk.says("Who is coming?")
    assert "Ada" in model.last.results[0]


async def test_a_move_shows_the_old_time(owner, ada, desk):
    await opens(owner, bookings())
    await books(ada)
    assert re.search("Instead of: .*10:00–11:00", (await ada.presses("Move", "09:00")).text)
    await ada.presses("Send")
    assert desk.cards[-2].plain.count("Confirmed") == 1


async def test_the_page_books_and_cancels(owner, ada):
    elements = [
        {"kind": "form", "label": "Book", "action": "add", "collection": "bookings"},
        {"kind": "list", "collection": "bookings"},
    ]
    await opens(owner, bookings())
    await owner.gives(page=[{"id": "home", "title": "Home", "elements": elements}])
    await ada.says("/page")
    days = (await ada.presses("Book", "Another day")).buttons
    await ada.presses(days[2], "10:00", "Send")
    assert "10:00–11:00 · Anna" in await ada.says("/page")
    assert "It is cancelled" in await ada.presses("Cancel it:", "Yes, cancel it")


@pytest.mark.parametrize("label", ["Move", "Edit"])
async def test_erasing_deletes_the_drafts_that_staff_began(world, owner, ada, ben, desk, label):
    await opens(owner, bookings(fields=[{"name": "Note"}]))
    await books(ben, values=[{"field": "Note", "value": "Early"}])
    await desk.presses("Move")
    await books(ada, values=[{"field": "Note", "value": "blueheron"}])
    kept = desk.token("11:00")
    await desk.presses(label)
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert b"blueheron" not in world.on_disk()
    assert "Note: Early" in await desk.says(press=kept)


async def test_anyone_at_ten_is_still_offered_ten_when_one_stylist_is_taken(owner, ada, ben):
    await opens(owner, bookings())
    await asks_for(ben, time="10:00")
    await books(ada)
    heard = await ben.presses("Send")
    assert "Marco is still free then" in heard
    assert "10:00–11:00\nWith: Marco" in await ben.presses("Send")


async def test_a_free_time_after_midnight_is_free(model, owner, ada):
    await opens(owner, bookings(hours=["daily 22:00-02:00"]))
    await asks_for(ada, time="01:00")
    assert "not free" not in model.last.results[0]


async def test_a_waiting_booking_is_held_for_three_days(world, owner, ada, desk, skip_ahead):
    await opens(owner, bookings("staff", fields=[{"name": "Note"}]))
    await books(ada, day=day(20), values=[{"field": "Note", "value": "a"}])
    skip_ahead(2 * 86_400)
    await ada.fills("Edit", Note="x")
    await ada.presses("Send")
    skip_ahead(2 * 86_400)
    await sweep(world)
    assert world.sql("SELECT status FROM staff_records") == [("expired",)]


def offering(*times):
    return calls(*(call("offer_times", collection="bookings", day=day(), time=t) for t in times))


def send_buttons(heard):
    return [button.token for card in heard for button in card.buttons if button.label == "Send"]


async def test_each_draft_of_one_answer_can_be_sent(world, model, owner, ada):
    await opens(owner, bookings())
    model.will(offering("09:00", "10:00"))
    tokens = send_buttons(await ada.says("For me and my son, please."))
    assert len(tokens) == 2
    for token in reversed(tokens):
        assert "It is confirmed" in await ada.says(press=token)
    assert len(world.sql("SELECT id FROM staff_records")) == 2


async def test_a_later_answers_draft_ends_all_the_earlier_ones(model, owner, ada):
    await opens(owner, bookings())
    model.will(offering("09:00", "10:00"))
    tokens = send_buttons(await ada.says("Two, please."))
    await asks_for(ada, time="11:00")
    for token in tokens:
        assert "expired" in await ada.says(press=token)
    assert "It is confirmed" in await ada.presses("Send")


async def test_the_model_is_told_what_a_form_will_ask_for(model, owner, ada):
    await opens(owner, bookings(fields=[{"name": "Cognome"}]))
    await asks_for(ada, time="10:00")
    assert "A form first asks for Cognome" in model.last.results[0]


async def test_a_move_asks_for_no_field_that_was_added_later(owner, ada):
    await opens(owner, bookings())
    await books(ada)
    await opens(owner, bookings(fields=[{"name": "Cognome"}]))
    assert "confirmed, with the change" in await ada.presses("Move", "11:00", "Send")


async def test_every_card_of_a_record_follows_it(owner, ada, desk):
    await opens(owner, bookings())
    await books(ada)
    for _ in range(2):
        await desk.says("/records")
        await desk.presses(1)
    slots = {card.slot for card in desk.cards if "Bookings #1" in card.plain}
    await ada.presses("Cancel it", "Yes, cancel it")
    assert len(slots) == 3
    assert {card.slot for card in desk.cards if "🚫 Cancelled" in card.plain} == slots


async def test_a_closed_days_bookings_are_cancelled_together(world, owner, ada, ben):
    await opens(owner, bookings())
    await books(ada)
    await books(ben)
    await books(cy := world.visitor("Cy"), day=day(6))
    await opens(owner, bookings(closed=[day()]))
    done = await owner.presses("Show those bookings", "Cancel all 2", "Yes, cancel them")
    assert "Cancelled bookings: 2." in done
    assert ["have cancelled this" in each.cards for each in (ada, ben, cy)] == [True, True, False]
    assert "Nothing is free on" in await ada.presses("Book another time")
    assert "It is confirmed" in await ada.presses("11:00", "Send")


async def test_confirming_a_request_says_that_it_holds_no_time(model, owner, ada):
    await opens(owner, bookings())
    await owner.gives(tools=[{"kind": "staff"}])
    model.will(call("draft_staff_request", text="A beard trim at six?"))
    await ada.says("A trim?")
    await ada.presses("Send")
    heard = await owner.presses("Confirm")
    assert ("holds no time" in heard, "Add: bookings" in heard.buttons) == (True, True)


@pytest.mark.parametrize("steps", [("Continue", "555 0142"), ("That was my answer",)])
async def test_a_question_in_place_of_a_field_goes_to_the_agent(model, owner, ada, steps):
    await opens(owner, bookings(fields=[{"name": "Phone"}]))
    await asks_for(ada, time="10:00")
    model.will("So that we can call you.")
    heard = await ada.says("Why do you need it?")
    assert heard.text == "So that we can call you.\n“Bookings” still needs: Phone"
    review = await ada.presses(steps[0])
    review = await ada.says(steps[1]) if steps[1:] else review
    assert f"Phone: {'555 0142' if steps[1:] else 'Why do you need it?'}" in review


async def test_cancelling_a_closed_day_leads_through_publishing(owner, ada, ben):
    await opens(owner, bookings())
    await books(ada)
    await books(ben)
    await owner.builds(collections=[bookings(closed=[day()])])
    assert "Publish first" in await owner.presses("Show those bookings", "Cancel all 2")
    await owner.presses("Publish", "Publish anyway", "Show those bookings")
    await ben.presses("Cancel it", "Yes, cancel it")
    asked = await owner.presses("Cancel all 2")
    assert asked.text.startswith("Cancel #1?")
    assert list(asked.buttons) == ["Yes, cancel them", "Keep them"]
