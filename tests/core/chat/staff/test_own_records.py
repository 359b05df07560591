"""What a record's sender can and cannot do to it."""

from tests.core.agents.test_budgets import TURN, answers_until_refused, limit
from tests.core.chat.staff.salon import bookings, books, opens


async def test_an_owner_with_an_editor_does_not_decide_their_own(world, owner):
    await opens(owner, bookings("staff"))
    await owner.lets(ed := world.colleague("Ed"), "edit")
    await owner.says("/start clinic")
    await books(owner)
    await owner.says("/records")
    assert "your own" in await owner.presses(1, "Confirm")
    await ed.says("/records")
    assert "Confirmed by Ed" in await ed.presses(1, "Confirm")


async def test_someone_with_nothing_left_still_moves_and_cancels_a_booking(owner, ada):
    await opens(owner, bookings())
    await books(ada)
    await limit(owner, daily=TURN)
    await answers_until_refused(ada)
    assert "today's allowance" in ada.cards[-1].plain
    await ada.says("/records")
    assert "with the change" in await ada.presses(1, "Move", "11:00", "Send")
    assert "It is cancelled" in await ada.presses("Cancel it", "Yes, cancel it")


async def test_erasing_leaves_a_past_booking_uncancelled_with_no_name_or_words(
    world, owner, ada, skip_ahead
):
    await opens(owner, bookings(fields=[{"name": "Note"}]))
    await books(ada, values=[{"field": "Note", "value": "blueheron"}])
    skip_ahead(7 * 86_400)
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert world.sql("SELECT status, name FROM staff_records") == [("confirmed", "")]
    assert b"blueheron" not in world.on_disk()
