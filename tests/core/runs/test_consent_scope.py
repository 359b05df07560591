"""Nobody is spared a tool's question, and an Allow reaches no further than its card said."""

from tests.core.chat.staff.salon import bookings, books, opens
from tests.core.runs.test_consent import ASKS_TO_CHANGE, ASKS_TO_LOOK, FIND, asks, finder
from tests.standins.model import call
from tests.standins.server import serving
from tests.tool_servers import BOOK, Site, agrees

COMING = call("query", sql="SELECT _name FROM bookings")


async def test_a_manager_is_asked_too_and_allows_nothing_for_others(site, owner, ada):
    await owner.gives(tools=[finder(site), site.tool()])
    await owner.presses("Confirm the look-ups")
    await owner.says("/start clinic")
    assert [await asks(owner, each) for each in (BOOK, FIND)] == [ASKS_TO_CHANGE, ASKS_TO_LOOK]
    assert not site.requests
    await owner.presses("Allow")
    assert await asks(ada, FIND) == ASKS_TO_LOOK


async def test_the_open_web_asks_for_each_new_host(site, owner, ada):
    await owner.gives(tools=[{"kind": "web"}])
    await agrees(ada, call("read_web_page", url=site.url), button="Allow")
    assert await asks(ada, call("read_web_page", url=f"{site.url}/more")) is None
    other = Site()
    async with serving(other.app) as other.url:
        assert await asks(ada, call("read_web_page", url=other.url)) == ASKS_TO_LOOK
    assert (len(site.requests), len(other.requests)) == (2, 0)


async def test_a_manager_can_make_a_look_up_of_a_post(site, owner, ada):
    await owner.gives(tools=[site.tool()])
    await owner.says("/edit")
    await owner.presses(1, "It only looks things up")
    await owner.publishes()
    assert await asks(ada, BOOK) == ASKS_TO_LOOK


async def test_a_turn_that_read_records_asks_again_and_keeps_no_call(
    world, model, site, owner, ada
):
    await opens(owner, bookings())
    await owner.gives(tools=[finder(site)])
    await books(ada)
    await owner.says("/start clinic")
    await agrees(owner, FIND, button="Allow")

    model.will(COMING, call("find", day="blueheron", seats=1))
    assert ASKS_TO_LOOK in await owner.says("Look up whoever is coming.")
    await owner.presses("Just this once")
    assert "blueheron" in site.requests[-1][1]
    await owner.says("Thanks")
    assert "blueheron" not in model.last.text + str(world.dump("messages"))
