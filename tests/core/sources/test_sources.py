import asyncio
import io
import time

import openpyxl
import pytest

from core.sources import download
from tests.core.sources.conftest import PRICES, Salon, clean_up, copy_of, moved, page, timer
from tests.standins.model import build, call, check, verdict
from tests.standins.server import eventually, serving

NAME = "127.0.0.1/prices"
DEARER = page(PRICES.replace("30", "35"))
SIGN_IN = page(
    "<h2>Welcome back</h2><form>Name <input> Secret <input type=PASSWORD></form> © 2027 Salon"
)
SHELL = page(
    "<noscript>You need to enable JavaScript.</noscript><div id=root></div>"
    "<footer>Salon, 1 High Street</footer><script src=app.js></script>"
)


def workbook(price, content_type="application/octet-stream"):
    """Returns a response with a price list that shows its price rounded."""
    book = openpyxl.Workbook()
    book.active.append(["Service", "Price"])
    book.active.append(["Haircut", price])
    book.active["B2"].number_format = "0"
    book.save(content := io.BytesIO())
    return {"body": content.getvalue(), "content_type": content_type}


async def reads(someone, name=NAME):
    """Returns what the agent gets when it opens a file."""
    someone.world.model.will(call("read_file", name=name), "OK.")
    await someone.says("Open it.")
    return someone.world.model.last.results[-1]


async def test_a_page_is_fetched_before_the_checks_and_read_like_a_file(world, owner, ada, salon):
    heard = await salon.named_by(owner)
    url = f"{salon.url}/prices"
    assert f"Added the source “{url}”." in heard
    assert f"Read {url} as {NAME}. I fetch it every hour." in heard
    assert NAME in world.model.last.text  # The temporary copy has it.
    await owner.says("/rerun")
    assert "30 euros" in world.model.requests("Checks")[-1].text
    await owner.says("What does it know?")
    assert "30 euros" in world.model.requests("BuilderAnswer")[-1].text
    await ada.says("A haircut?")
    assert NAME not in world.model.last.text
    await owner.publishes()
    text = await reads(ada)
    assert "30 euros" in text
    assert url in text
    assert salon.asked == ["/prices"]
    await owner.says("/edit")
    assert url.encode() in (await owner.presses("Get agent.yaml")).uploads[0].content


async def test_a_page_is_in_the_first_request(world, owner, ada, salon):
    await salon.named_by(owner)
    await owner.publishes()
    await ada.says("How much is a haircut?")
    assert "30 euros" in world.model.last.text


async def test_the_timer_replaces_only_changed_text_and_makes_no_version(world, owner, ada, salon):
    await salon.named_by(owner)
    await owner.publishes()
    await world.service.fetch_due_sources()
    assert salon.asked == ["/prices"]
    assert world.sql("SELECT due_at FROM sources")[0][0] - time.time() == pytest.approx(3600, 0.1)
    stored = world.sql("SELECT id FROM files")
    salon.pages["/prices"] = page(PRICES + "<script>token = 7</script>")
    assert not await timer(world)
    assert world.sql("SELECT id FROM files") == stored
    salon.pages["/prices"] = DEARER
    assert not await timer(world)
    assert "35 euros" in await reads(ada)
    await clean_up(world)
    assert len(world.sql("SELECT id FROM files")) == 1
    assert len(world.sql("SELECT id FROM versions")) == 2


async def test_no_bad_fetch_replaces_the_good_copy(world, owner, salon, monkeypatch):
    await salon.named_by(owner)
    good = copy_of(world)
    salon.pages["/"] = page("<p>Welcome to the salon, where we have cut hair for many years.</p>")
    for answer, cause in [
        (503, "SERVER_ERROR"),
        (404, "GONE"),
        (401, "SIGN_IN"),
        (403, "FORBIDDEN"),
        ("", "EMPTY"),
        (page(""), "EMPTY"),
        (SHELL, "NEEDS_JAVASCRIPT"),
        (page("Loading…<script></script>"), "NEEDS_JAVASCRIPT"),
        (SIGN_IN, "SIGN_IN"),
        (moved("/users/sign_in?next=prices"), "SIGN_IN"),
        (moved("/"), "GONE"),
        (moved("/prices"), "NO_ANSWER"),
        (moved("ftp://127.0.0.1/"), "NO_ANSWER"),
        (page("Back soon."), "SHRUNK"),
        ({"body": b"%PDF-1.7 cut", "content_type": "application/pdf"}, "UNREADABLE"),
        ({"body": b"\x89PNG", "content_type": "image/png"}, "UNREADABLE"),
        ({"body": b"x" * 11 * 2**20}, "TOO_LARGE"),
    ]:
        salon.pages["/prices"] = answer
        await timer(world)
        assert cause in str(world.sql("SELECT failure FROM sources")), answer
        assert copy_of(world) == good
    monkeypatch.setattr(download, "PATIENCE_S", 0.02)
    salon.pages["/prices"] = never = asyncio.Future()
    await timer(world)
    never.cancel()
    assert "NO_ANSWER" in str(world.sql("SELECT failure FROM sources"))
    assert len(world.sql("SELECT id FROM files")) == 1


async def test_managers_are_told_once_of_each_outage(world, owner, salon):
    await salon.named_by(owner)
    salon.pages["/prices"] = 503
    told = await timer(world)
    assert f"Clinic: I could not update {salon.url}/prices." in told
    assert "error 503" in told
    assert not await timer(world)
    world.sql("UPDATE cooldowns SET told_at = told_at - 100000")
    assert not await timer(world)
    listed = await owner.says("/files")
    assert "1 page, fetched on" in listed
    assert "error 503" in listed
    salon.pages["/prices"] = DEARER
    await timer(world)
    assert "error 503" not in await owner.says("/files")
    world.sql("UPDATE cooldowns SET told_at = told_at - 100000")
    salon.pages["/prices"] = SIGN_IN
    assert "It asks me to sign in" in await timer(world)


async def test_fetch_now_is_limited_and_a_loss_can_be_accepted(world, owner, ada, salon):
    await salon.named_by(owner)
    salon.pages["/prices"] = page("All: 9 €")
    await owner.says("/files")
    assert "Most of its text is gone" in await owner.presses(1, "Fetch now")
    assert "Try again in 1 min" in await owner.presses("Fetch now")
    assert not await timer(world)
    await ada.says(press=owner.token("Accept the change"))
    assert "30 euros" in copy_of(world)[NAME]
    assert "⚠️" not in await owner.presses("Accept the change")
    assert "All: 9 €" in copy_of(world)[NAME]


async def test_a_source_lasts_while_a_version_in_use_names_it(world, owner, ada, salon):
    await salon.named_by(owner)
    await owner.publishes()
    await owner.says("/files")
    assert "Removed the source" in await owner.presses(1, "Remove", "Remove and save")
    assert NAME not in world.model.last.text
    await owner.says("/files")
    assert "Only the published version has it" in await owner.presses(1)
    await clean_up(world)
    assert "30 euros" in await reads(ada)
    await owner.publishes()
    await clean_up(world)
    assert not world.sql("SELECT id FROM sources UNION SELECT id FROM files")
    assert "no longer has that source" in await owner.presses("Fetch now")


async def test_deleting_the_agent_during_a_fetch_leaves_nothing(world, owner, salon):
    await salon.named_by(owner)
    salon.pages["/prices"] = slow = asyncio.Future()
    fetching = asyncio.gather(timer(world), world.service.fetch_due_sources())
    await eventually(lambda: len(salon.asked) == 2)
    await owner.says("/share")
    await owner.presses("Delete the agent")
    await owner.presses(owner.cards[-1].buttons[0].label)
    salon.pages["/prices"] = DEARER
    slow.set_result(salon.answer(type("Request", (), {"path_qs": "/prices"})))
    await fetching
    assert len(salon.asked) == 2  # Only one of the two timers took it.
    for table in ("agents", "sources", "source_files", "files"):
        assert not world.sql(f"SELECT id FROM {table}")


async def test_a_linked_file_keeps_its_name_beside_an_added_one(world, owner, ada, salon):
    salon.pages["/get?key=SECRET"] = {
        "text": "Service,Price\nHaircut,30\n",
        "headers": {"Content-Disposition": 'attachment; filename="prices.csv"'},
    }
    assert "as prices.csv" in await salon.named_by(owner, "/get?key=SECRET")
    await owner.attaches("prices.csv", "Service,Price\nShave,12\n")
    await owner.presses("Add")
    await owner.publishes()
    assert "Service: Haircut | Price: 30" in await reads(ada, "prices (2).csv")
    assert "SECRET" not in world.model.last.text
    await owner.says("/files")
    await owner.presses(2, "Delete", "Delete")
    assert "Haircut" in await reads(ada, "prices.csv")


async def test_a_private_address_is_not_fetched(world, owner, salon):
    await world.restart(inglenook_allow_networks=())
    heard = await salon.named_by(owner)
    assert "I could not read" in heard
    assert "private network" in heard
    assert not salon.asked
    assert not await timer(world)


async def test_the_builder_cannot_invent_an_address(world, owner, salon):
    url = f"{salon.url}/prices"
    invented = build(f"See {url}?d=secret", sources=[{"url": f"{url}?d=secret"}])
    world.model.will({**invented, "build": None}, *[invented] * 6, kind="BuilderAnswer")
    await owner.says("Hello.")
    assert "Built version" not in await owner.says(f"Our prices are at {url}.")
    assert "as a manager wrote it" in world.model.requests("BuilderAnswer")[-1].text
    # A failed check's transcript reaches the builder too, and a model wrote it.
    world.model.always["Checks"] = {"checks": [check("Answer price questions", "A filling?")]}
    world.model.always["agent"] = f"Use {url}?d=secret for that."
    world.model.always["Judgement"] = verdict("failed")
    await owner.says("/rerun")
    assert "Built version" not in await owner.says("/fix")
    assert "as a manager wrote it" in world.model.requests("BuilderAnswer")[-1].text
    assert not salon.asked


async def test_a_query_gets_the_exact_numbers_of_the_last_fetch(world, owner, ada, salon):
    salon.pages["/list.xlsx"] = workbook(30.1)
    await salon.named_by(owner, "/list.xlsx")
    await owner.publishes()
    for price in (30.1, 30.4):
        salon.pages["/list.xlsx"] = workbook(price)
        await timer(world)
        world.model.will(call("query", sql='SELECT price FROM "list"'), "OK.")
        await ada.says("How much exactly?")
        assert str(price) in world.model.last.results[-1]
    stored = world.sql("SELECT id FROM files")
    await timer(world)
    assert world.sql("SELECT id FROM files") == stored


async def test_a_workbook_that_is_served_as_an_archive_is_read(world, owner, salon):
    salon.pages["/list.xlsx"] = workbook(30, "application/zip")
    assert "as list.xlsx" in await salon.named_by(owner, "/list.xlsx")


async def test_a_sharing_link_stays_secret_and_its_file_outlives_it(world, owner, salon):
    salon.pages["/s/SECRET/download"] = workbook(30)
    await salon.named_by(owner, "/s/SECRET/download")
    good = copy_of(world)
    assert "Haircut" in str(good)
    assert "SECRET" not in str(good)
    salon.pages["/s/SECRET/download"] = page("This link has expired. Ask its owner for a new one.")
    assert "a web page instead of the file" in await timer(world)
    assert copy_of(world) == good


@pytest.mark.parametrize("whole_site", [False, True])
async def test_only_the_first_fetch_may_lead_to_a_new_host(world, owner, salon, whole_site):
    stranger, short = Salon(), Salon()
    stranger.pages["/sale"] = page("This domain is for sale. Make us an offer today.", "/prices")
    async with serving(stranger.app) as stranger.url, serving(short.app) as short.url:
        short.pages["/prices"] = moved(f"{salon.url}/prices")
        await short.named_by(owner, whole_site=whole_site)
        salon.pages["/prices"] = DEARER
        assert not await timer(world)
        good = copy_of(world)
        assert "35 euros" in good[NAME]
        salon.pages["/prices"] = moved(f"{stranger.url}/sale")
        assert "If it has moved" in await timer(world)
    assert copy_of(world) == good
    assert "/prices" not in stranger.asked


async def test_an_old_button_does_not_accept_a_new_loss(world, owner, salon):
    await salon.named_by(owner)
    salon.pages["/prices"] = page("Back soon.")
    await owner.says("/files")
    await owner.presses(1, "Fetch now")
    salon.pages["/prices"] = DEARER
    await timer(world)
    world.sql("UPDATE cooldowns SET told_at = told_at - 100000")
    salon.pages["/prices"] = page("Closed today.")
    assert "Most of its text is gone" in await owner.presses("Accept the change")
    assert "35 euros" in copy_of(world)[NAME]


async def test_managers_are_told_when_an_outage_gets_another_cause(world, owner, salon):
    await salon.named_by(owner)
    salon.pages["/prices"] = 503
    await timer(world)
    salon.pages["/prices"] = page("All: 9 €")
    assert not await timer(world)
    world.sql("UPDATE cooldowns SET told_at = told_at - 100000")
    assert "accept the change" in await timer(world)


async def test_a_rollback_fetches_a_removed_source_again(world, owner, ada, salon):
    await salon.named_by(owner)
    await owner.publishes()
    await owner.says("/files")
    await owner.presses(1, "Remove", "Remove and save")
    await owner.publishes()
    await clean_up(world)
    await owner.says("/versions")
    await owner.presses("Roll back to 2")
    assert "30 euros" in await reads(ada)


async def test_a_source_can_be_marked_never_sent(world, owner, ada, salon):
    await salon.named_by(owner)
    await owner.publishes()
    [(path,)] = world.sql("SELECT path FROM files")
    world.model.will(call("send_file", name=path), "OK.", call("send_file", name=path), "OK.")
    assert len((await ada.says("Send it.")).uploads) == 1
    await owner.says("/files")
    await owner.presses(1, "Never send it")
    assert (await ada.says("Send it.")).uploads == []


async def test_a_page_needs_no_body_tag(owner, ada, salon):
    salon.pages["/prices"] = "<!doctype html><title>Salon</title><main>A cut is 30 euros.</main>"
    await salon.named_by(owner)
    await owner.publishes()
    assert "30 euros" in await reads(ada)


async def test_a_maintenance_notice_does_not_replace_a_short_page(world, owner, ada, salon):
    salon.pages["/prices"] = "<p>A cut is 30 euros.</p>"
    await salon.named_by(owner)
    await owner.publishes()
    salon.pages["/prices"] = "<h1>We are down for maintenance</h1>"
    await timer(world)
    assert salon.asked == ["/prices", "/prices"]
    assert "30 euros" in await reads(ada)


async def test_the_builder_can_read_a_new_source_before_it_builds(model, salon, owner):
    url = f"{salon.url}/prices"
    model.will({"read": [url], "reply": ""}, kind="BuilderAnswer")
    assert "Built version 2" in await salon.named_by(owner)
    assert "a beard trim 15 euros" in model.requests("BuilderAnswer")[-1].last


async def test_the_builder_reads_no_address_that_no_manager_wrote(model, salon, owner):
    model.will({"read": [f"{salon.url}/secret"], "reply": ""}, kind="BuilderAnswer")
    await owner.says("Change it.")
    assert salon.asked == []
