"""What guests can cost an owner, however often they clear their cookies."""

import asyncio

import pytest

from bots.web import guards
from bots.web.site import guests
from tests.bots.web.site.conftest import ELSEWHERE, HOME, START_LINK
from tests.core.agents.test_budgets import TURN, limit
from tests.standins.model import call


async def erases(guest):
    await guest.submits(await guest.says(command="erase"), "Erase everything")
    assert (await guest.gets("memory")).status == 401


async def test_a_network_has_one_allowance_that_outlives_an_erasure(
    model, owner, ada, new_guest, books, skip_ahead
):
    await limit(owner, daily=2 * TURN)
    for _ in range(2):
        guest = await new_guest()
        assert "OK." in await guest.says("Hi")
        await erases(guest)
    guest, asked = await new_guest(), len(model.seen)
    assert "today's allowance" in await guest.says("Hi")
    assert len(model.seen) == asked
    assert "New: bookings" in (await guest.says(command="records")).buttons
    assert "OK." in await (await new_guest(ELSEWHERE)).says("Hi")
    assert (await ada.says("Hi")).text == "OK."
    skip_ahead(86_400)
    assert "OK." in await guest.says("Hi")


async def test_guests_who_write_at_once_get_one_call_more_at_most(world, model, owner, new_guest):
    await limit(owner, daily=TURN)
    crowd, asked = [await new_guest() for _ in range(5)], len(model.seen)
    await asyncio.gather(*(each.posts("chat/messages", text="Hi") for each in crowd))
    await world.service.settled()
    assert len(model.seen) == asked + 1


async def test_guests_together_get_half_of_the_day(world, owner, ada, new_guest, skip_ahead):
    skip_ahead(86_400)  # What the building has used belongs to the day before.
    await limit(owner, day=8 * TURN)
    crowd = [await new_guest(f"203.0.113.{number}") for number in range(5)]
    heard = [await each.says("Hi") for each in crowd]
    assert ["OK." in each for each in heard] == [True] * 4 + [False]
    assert "any more guests on the web today" in heard[-1]
    assert (await ada.says("Hi")).text == "OK."


async def test_held_times_count_by_network(world, new_guest, books):
    for time in ("09:00", "10:00"):
        await books(await new_guest(), time)
    assert "on one network can hold 2" in await books(await new_guest(), "11:00")
    await books(await new_guest(ELSEWHERE), "11:00")
    assert len(world.sql("SELECT id FROM staff_records")) == 3


async def test_storage_counts_by_network(world, new_guest, monkeypatch):
    monkeypatch.setattr("core.memory.quota._CHARACTERS_FOR_A_MEGABYTE", 1000)
    text = b"word " * 140 * world.settings.inglenook_storage_mb
    heard = [
        await (await new_guest(address)).says(files={"a.txt": text})
        for address in (HOME, HOME, ELSEWHERE)
    ]
    assert ["no room" in each for each in heard] == [False, True, False]


async def test_a_block_outlives_cleared_cookies(model, guest, new_guest, manager):
    model.will(call("draft_staff_request", text="Rude words."))
    [name] = (await guest.says("Tell the staff.")).all("//input[@required]/@name")
    await guest.presses("Continue", **{name: "Gina"})
    await guest.presses("Send")
    asked = await manager.submits(await manager.gets("records?open=1"), "Block")
    assert "other guests on their network" in asked
    await manager.submits(asked, "Block")
    await erases(guest)
    assert "OK." not in await (await new_guest()).says("Hi")
    assert "OK." in await (await new_guest(ELSEWHERE)).says("Hi")


async def test_guests_of_a_network_share_a_rate_that_open_pages_do_not_use_up(
    new_guest, monkeypatch
):
    crowd = [await new_guest(address) for address in (HOME, HOME, ELSEWHERE)]
    monkeypatch.setattr(guards, "PER_SECOND", 1e-6)
    monkeypatch.setattr(guards, "BURST", 1)
    await crowd[0].gets("chat/history")
    sent = [await each.does("chat/messages", text="Hi") for each in crowd]
    assert [each.status for each in sent] == [200, 429, 200]


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        (HOME, [f"{HOME}:4711", f"{ELSEWHERE}, {HOME}", f"::ffff:{HOME}"], ELSEWHERE),
        ("2001:db8:0:100::1", ["2001:db8:0:1ff::2", "[2001:db8:0:100::3]:80"], "2001:db8:0:200::1"),
        ("nonsense", ["other nonsense"], HOME),
    ],
)
async def test_only_so_many_new_guests_come_from_one_network(
    new_browser, monkeypatch, first, same, other
):
    monkeypatch.setattr(guests, "NEW_GUESTS_BURST", 1)
    came = [await new_browser(each).posts("guest") for each in (first, *same, other)]
    assert [each.status for each in came] == [200, *[403] * len(same), 200]


async def links(guest, someone):
    [link] = (await guest.says(command="link")).all("//a/@href")
    await someone.says(f"/start {link.removeprefix(START_LINK)}")
    await someone.presses("Link")
    return await guest.presses("Link")


async def test_linking_does_not_hand_on_what_the_neighbours_have_spent(owner, ada, new_guest):
    await limit(owner, daily=2 * TURN)
    for _ in range(2):
        await (await new_guest()).says("Hi")
    await links(await new_guest(), ada)
    assert (await ada.says("Hi")).text == "OK."


async def test_linking_does_not_free_the_networks_held_times(ada, guest, new_guest, books):
    for time in ("09:00", "10:00"):
        await books(guest, time)
    await links(guest, ada)
    assert "on one network can hold 2" in await books(await new_guest(), "11:00")


async def test_guests_cannot_bring_in_files_without_end(world, ada, new_guest):
    for is_refused in (False, True):
        await (guest := await new_guest()).says(files={"a.txt": f"{is_refused}".encode()})
        assert ("Delete some files" in await links(guest, ada)) == is_refused
        world.sql("UPDATE files SET size = 2000000000")


async def test_a_block_follows_a_guest_into_the_messenger(ada, guest, books, manager):
    await books(guest)
    await manager.submits(
        await manager.submits(await manager.gets("records?open=1"), "Block"), "Block"
    )
    await links(guest, ada)
    assert "closed it to you" in await ada.says("Hi")
