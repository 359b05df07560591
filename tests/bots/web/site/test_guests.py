"""People who talk to a public agent in a browser, with no account."""

import json
import re

import pytest

from core.chat.cleanup import Retention
from tests.bots.web.site.conftest import ELSEWHERE, START_LINK
from tests.standins.model import call

DAY_S = 86_400


def count_guests(world):
    return len(world.sql("SELECT id FROM accounts WHERE network IS NOT NULL"))


async def test_it_is_off_until_published_and_then_the_address_leads_to_the_bot(world, new_browser):
    await (pia := world.colleague("Pia")).launches("Garage")
    stranger = new_browser()
    stranger.root = "/a/garage"

    async def statuses():
        asked = [stranger.gets("embed"), stranger.gets("embed.js"), stranger.posts("guest")]
        return [(await each).status for each in asked]

    for _ in ("off", "on, but not published"):
        page = await stranger.gets("/a/garage")
        assert (page.status, "Garage" in page, page.all("//textarea")) == (200, True, [])
        assert f"{START_LINK}garage" in page.all("//a/@href")
        assert (await statuses(), count_guests(world)) == ([404] * 3, 0)
        await pia.builds(web_chat=True)
    await pia.publishes()
    assert (await stranger.gets("/a/garage")).all("//textarea")
    assert (await statuses(), count_guests(world)) == ([200] * 3, 1)


@pytest.mark.parametrize("how", ["turned off", "made private"])
async def test_closing_it_shuts_out_the_guests_that_it_has(model, owner, guest, new_browser, how):
    await guest.says("Hello")
    if how == "turned off":
        await owner.gives(web_chat=False)
    else:
        await owner.says("/share")
        await owner.presses("Make it private")
    asked = len(model.seen)
    assert (await guest.does("chat/messages", text="Still there?")).status == 404
    for path in ("chat/history", "chat/stream", "memory", "embed", "embed.js"):
        assert (await guest.gets(path)).status == 404
    assert len(model.seen) == asked
    assert ("Clinic" in await new_browser().gets("/a/clinic")) == (how == "turned off")


async def test_a_guest_reaches_no_other_agent_and_gets_no_key_or_right(world, owner, guest):
    await world.colleague("Pia").launches("Garage")
    assert "Garage" not in (await guest.gets("/")).text + (await guest.says("/agents")).text
    assert (await guest.posts("/a/garage/chat/messages", text="Hi")).status == 404
    assert "A guest cannot" in await guest.says("/key new")
    await owner.says("/share")
    code = (await owner.presses("Let someone use it")).code
    assert "A guest cannot" in await guest.says(f"/link {code}")
    assert world.sql("SELECT * FROM grants") == []


async def test_a_page_view_stores_nothing(world, new_browser):
    stranger = new_browser()
    await world.service.database.run(world.service.sweep)
    before = world.dump() | {"workers": None, "leases": None}
    for path in ("/a/clinic", "/a/CLINIC/", "chat", "page", "embed", "embed.js"):
        page = await stranger.gets(path)
        assert (page.status, "Set-Cookie" in page.headers) == (200, False)
    assert world.dump() | {"workers": None, "leases": None} == before


async def test_each_guest_has_a_private_space(world, model, guest, new_guest, manager):
    model.will(call("remember", fact="blueheron"), "Noted.")
    await guest.says("Remember this.", files={"labs.txt": b"Cholesterol 231"})
    await guest.says("/new")
    await guest.says("What is my cholesterol?")
    assert ("blueheron" in model.last.text, "231" in model.last.text) == (True, True)
    for other in (await new_guest(), manager):
        await other.says("What is my cholesterol?")
        assert ("blueheron" in model.last.text, "231" in model.last.text) == (False, False)
        assert "blueheron" not in await other.gets("memory")
    await guest.becomes_a_guest()  # As from a second tab.
    assert ("blueheron" in await guest.gets("memory"), count_guests(world)) == (True, 2)
    assert b"203.0.113" not in world.on_disk()


async def test_a_frame_works_without_cookies_and_only_on_the_listed_sites(
    owner, new_guest, manager
):
    def framed_by(page):
        return page.headers["Content-Security-Policy"].partition("frame-ancestors ")[2].split()

    framed = await new_guest(is_embedded="yes")
    assert ("OK." in await framed.says("Hello"), list(framed.client.cookie_jar)) == (True, [])
    listed = ["https://salon.example", "https://www.salon.example"]
    assert framed_by(await framed.gets("embed")) == listed
    assert json.dumps(listed, separators=",:") in (await framed.gets("embed.js")).html
    for path in ("/a/clinic", "overview", "memory", "/a/missing/embed"):
        assert framed_by(await manager.gets(path)) == ["https://web.telegram.org"]
    assert (await manager.gets("embed")).html == (await framed.gets("embed")).html

    await owner.gives(web_sites=[])
    assert framed_by(await framed.gets("embed")) == ["'none'"]


@pytest.mark.parametrize("origin", ["https://else.example", "https://salon.example"])
async def test_no_site_can_make_a_guest_with_its_own_script(world, new_browser, origin):
    refused = await new_browser().posts("guest", {"Origin": origin}, is_embedded="yes")
    assert (refused.status, count_guests(world)) == (403, 0)


async def test_the_publish_card_offers_the_address_and_the_line_of_html(site, owner, new_browser):
    await owner.gives(web_chat=False)
    assert site.url not in await owner.says("/share")
    heard = await owner.fills("Put it on the web", web_sites="a.example, b.example", colour="teal")
    line = f'<script src="{site.url}/a/clinic/embed.js" async></script>'
    assert (line in heard, "https://a.example, https://b.example" in heard) == (True, True)
    assert f"{site.url}/a/clinic\n" in await owner.publishes()
    stranger = new_browser()
    assert "/colours/008080.css" in (await stranger.gets("embed")).html
    assert "#008080; --on-brand: #fff" in (await stranger.gets("/colours/008080.css")).html
    assert "--on-brand: #000" in (await stranger.gets("/colours/ffee00.css")).html


async def test_a_guest_books_and_finds_the_staffs_reply_on_coming_back(
    owner, guest, books, manager
):
    await guest.says("blueheron")
    await books(guest, note="Short hair")
    assert ("Gina (guest)" in owner.cards, "blueheron" in owner.cards) == (True, False)
    record = await manager.gets("records?open=1")
    await manager.submits(record, "Send", text="Come ten minutes early.")
    await manager.submits(record, "Confirm")
    async with guest.listening() as hears:
        found = str(await hears())
    assert ("Come ten minutes early." in found, "have confirmed" in found) == (True, True)


async def test_a_guest_carries_on_in_a_messenger(world, model, owner, guest, books, skip_ahead):
    model.will(call("remember", fact="Vegan"), "Noted.")
    await guest.says("My locker is 4417.")
    await books(guest)
    [link] = (await guest.says(command="link")).all("//a/@href")
    gina = world.visitor("Gina")
    assert "A guest in a browser" in await gina.says(f"/start {link.removeprefix(START_LINK)}")
    await gina.presses("Link")
    assert count_guests(world) == 1  # Both must agree.
    await guest.presses("Link")

    await gina.says("Where was I?")
    assert ("Vegan" in model.last.text, "4417" in model.last.text) == (True, True)
    await owner.presses("Confirm")
    assert "have confirmed" in gina.cards
    assert "Vegan" in await guest.gets("memory")
    skip_ahead(70 * DAY_S)
    await world.service.cleanup(Retention())
    assert "Vegan" in await gina.says("/memory")
    assert (await guest.gets("memory")).status == 401


async def test_a_guest_erases_their_data_at_once(world, model, guest, books):
    model.will(call("remember", fact="blueheron"), "Noted.")
    await guest.says("blueheron", files={"blueheron.txt": b"blueheron"})
    await books(guest, name="blueheron", note="blueheron")
    asked = await guest.submits(await guest.gets("memory"), "Erase my data")
    [then] = (await guest.submits(asked, "Erase everything")).all("//@data-then")
    farewell = await guest.gets(then)
    assert "Your data is erased" in farewell
    assert "/a/clinic" in farewell.all("//a/@href")
    assert (b"blueheron" in world.on_disk(), count_guests(world)) == (False, 0)
    assert world.sql("SELECT * FROM holds") == []


async def test_data_goes_30_days_after_the_last_visit_or_booked_time(
    world, model, new_guest, books, skip_ahead
):
    names = ["leaves", "returns", "books", "cancels"]
    guests = {name: await new_guest(ELSEWHERE) for name in names}
    for name, guest in guests.items():
        await guest.does("memory/add", text=f"heron {name}")
    await books(guests["cancels"], "09:00", ahead=20)
    world.sql("UPDATE staff_records SET status = 'cancelled'")
    await books(guests["books"], ahead=20)

    async def kept_after(days):
        skip_ahead(days * DAY_S)
        await world.service.cleanup(Retention())
        await world.service.settled()
        return [name for name in names if f"heron {name}".encode() in world.on_disk()]

    world.sql("UPDATE staff_records SET status = 'confirmed' WHERE status = 'waiting'")
    assert await kept_after(29.9) == names
    await guests["returns"].gets("/a/clinic")
    assert await kept_after(0.2) == ["returns", "books"]
    assert await kept_after(18.5) == ["returns", "books"]
    assert await kept_after(3) == ["returns"]
    assert (await kept_after(9), count_guests(world)) == ([], 0)
    assert (await guests["returns"].gets("memory")).status == 401


async def test_a_frame_does_not_take_over_a_signed_in_browser(world, manager):
    answer = json.loads((await manager.posts("guest", is_embedded="yes")).html)
    assert (answer["who"], "secret" in answer, count_guests(world)) == ("guest", True, 1)


async def test_a_guests_chat_stays_until_a_far_booking(world, guest, books, skip_ahead):
    await books(guest, note="Short hair", ahead=25)
    skip_ahead(35 * DAY_S)
    await world.service.cleanup(Retention())
    assert "Short hair" in await guest.reads()


async def test_a_guest_is_warned_before_signing_in(site, owner, guest, new_browser):
    path = re.search(r"/enter/\S+", (await owner.says("/web")).text)[0]
    assert "no way back" in await guest.gets(path)
    assert "no way back" not in await new_browser().gets(path)


async def test_a_sent_draft_cannot_begin_a_second_booking(guest, books):
    await books(guest)
    assert "Another time" not in (await guest.reads()).buttons


async def test_the_history_names_who_replied_and_decided_on_the_site(owner, guest, books, manager):
    await books(guest)
    await manager.submits(await manager.gets("records?open=1"), "Send", text="See you.")
    await manager.submits(await manager.gets("records?open=1"), "Confirm")
    history = (await manager.gets("records?open=1")).all("//ul[@id='history']/li/text()")
    assert history[1:] == [
        f"{each} by {owner.sender.name}" for each in ("Answered", "✅ Confirmed")
    ]
    assert "The staff of Clinic" in await guest.reads()
