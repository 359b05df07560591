"""Each release leaves a database here, and every later release must open it whole.

For a new release: STORE_AS=0.3.0 pytest tests/stored -k release_can_store
"""

import asyncio
import contextlib
import gzip
import itertools
import os
import sqlite3
import time
from pathlib import Path

import pytest

from core.storage import sqlite
from core.storage.tables import metadata
from inglenook import database
from inglenook.commands import backup
from tests.core.chat.manage.test_own_bots import Maker
from tests.core.chat.staff.salon import bookings, books
from tests.core.chat.staff.test_drafts_and_changes import edits, note
from tests.databases import SECRET_KEY, only_on_sqlite
from tests.standins.model import call, calls, check
from tests.standins.server import eventually
from tests.world import World

HERE = Path(__file__).parent
CRM = {"kind": "http", "name": "crm", "description": "x", "url": "https://crm.example"}
PARTS = {
    "tools": [{**CRM, "auth": "bearer"}, {"kind": "staff"}],
    "flow": [{"id": "ask", "question": "Which day?"}, {"id": "plan", "task": "Plan it."}],
    "outputs": [{"name": "Plan", "format": "text"}],
    "collections": [{"name": "visits", "fields": [{"name": "Day"}]}],
}


def cast(world):
    world.ids = itertools.count(1)
    people = world.colleague("Olga"), world.visitor("Ada"), world.visitor("Ben")
    world.ids = itertools.count(time.time_ns())
    return people


def salon_cast(world):
    world.ids = itertools.count(100)
    people = world.colleague("Sara"), world.visitor("Cy")
    world.ids = itertools.count(time.time_ns())
    return people


async def run_a_salon(world, model):
    """Stores what release 0.1.0 did not have: bookings, a change that waits, a saved answer."""
    (sara, cy), shape = salon_cast(world), bookings("staff", fields=[{"name": "Note"}])
    await sara.launches("Salon")
    await sara.gives(collections=[shape], time_zone="Rome", web_chat=True, check_figures=True)
    await cy.says("/start salon")
    await books(cy, values=note("A short cut"))
    await sara.presses("Confirm")
    await edits(cy, "A long cut")
    model.will(call("lack_answer", question="Where do I park?"), "I don't know.")
    await cy.says("Parking?")
    await cy.presses("Ask the staff")
    await sara.presses("Reply")
    await sara.says("In Via Roma.")
    await sara.fills("Save as an answer", question="Where do I park?", answer="In Via Roma.")


async def check_the_salon(world, model):
    sara, cy = salon_cast(world)
    await cy.says("/new")
    await cy.says("Can I park there?")
    assert "In Via Roma." in model.last.context
    await sara.says("/records")
    assert "A short cut → A long cut" in await sara.presses(1)
    await sara.presses("Decline")
    assert "A short cut" in cy.cards[-2].plain  # The calendar entry follows it.
    assert world.sql("SELECT status FROM staff_records WHERE starts_at > 0") == [("confirmed",)]
    assert world.sql("SELECT slug FROM agents WHERE has_web_chat") == [("salon",)]


async def live_a_little(world, model):
    olga, ada, ben = cast(world)
    world.messenger.bot_maker = Maker()
    model.always["Checks"] = {"checks": [check("Answer price questions.", "How much?")]}
    await olga.launches()
    await olga.attaches("prices.csv", "Service,Price\nX-ray,35\n")
    await olga.presses("Add")
    await olga.gives(**PARTS)
    await olga.presses("Enter the key for https://crm.example")
    await olga.says("sk-invented")
    await olga.says("/bot")
    await olga.presses("Enter a token")
    await olga.says("7:invented")
    await olga.in_group("desk").says("/staff clinic")
    await olga.in_group("desk").presses("Send them here")
    await olga.says("/experience")
    await olga.presses("Add a lesson")
    await olga.says("Give the currency.")

    visit = [{"field": "Day", "value": "Friday"}]
    kept = calls(
        call("remember", fact="Веган"),
        call("remind", text="Floss", in_minutes=60),
        call("save_record", collection="visits", values=visit),
        call("draft_staff_request", text="A cleaning, please."),
    )
    model.will(kept, "Done.")
    await ada.attaches("scan.txt", "Haemoglobin 140", "My locker is 4417.")
    await ada.presses("Send")
    await ada.says("/new")
    await ada.says("/run")
    await ben.in_group().says("clinic: we meet on Mondays")

    await run_a_salon(world, model)

    world.messenger.blocked.add(ben.address.chat)
    await ben.says("Never delivered yet")
    model.will(lambda seen: asyncio.Future())
    await ben.in_group().sends("Never answered yet")
    await eventually(lambda: "Never answered" in model.last.last)


@only_on_sqlite
async def test_this_release_can_store_itself(settings, model, tmp_path):
    world = World(settings.model_copy(update={"inglenook_secret_key": SECRET_KEY}), model)
    await world.start()
    await live_a_little(world, model)
    await world.stop()
    await backup.backup(world.settings, saved := tmp_path / "saved.db")
    if release := os.environ.get("STORE_AS"):
        (HERE / f"{release}.db.gz").write_bytes(gzip.compress(saved.read_bytes()))
    await opens_whole(world, model, saved.read_bytes(), tmp_path / "again", lambda _: None)


@pytest.mark.parametrize("stored", sorted(HERE.glob("*.db.gz")), ids=lambda path: path.name)
async def test_a_stored_release_opens_whole(settings, model, tmp_path, skip_ahead, stored):
    world = World(settings.model_copy(update={"inglenook_secret_key": SECRET_KEY}), model)
    await opens_whole(
        world, model, gzip.decompress(stored.read_bytes()), tmp_path / "old", skip_ahead
    )


@only_on_sqlite
def test_an_upgrade_marks_only_the_live_version_as_published_and_admits_no_guests(tmp_path):
    (path := tmp_path / "old.db").write_bytes(gzip.decompress((HERE / "0.1.0.db.gz").read_bytes()))
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE agents SET published = 2")
    sqlite.migrated(path).dispose()
    with contextlib.closing(sqlite3.connect(path)) as db:
        marked = db.execute("SELECT number, published_at = created_at FROM versions ORDER BY id")
        assert marked.fetchall() == [(1, None), (2, True), (3, None)]
        assert not db.execute("SELECT id FROM agents WHERE has_web_chat").fetchall()
        # Either value would make a guest of someone, whose data would then expire.
        assert db.execute("SELECT DISTINCT network, kept_until FROM accounts").fetchall() == [
            (None, None)
        ]


async def opens_whole(world, model, content, folder, skip_ahead):
    folder.mkdir()
    (path := folder / "inglenook.db").write_bytes(content)
    with contextlib.closing(sqlite3.connect(path)) as old:
        names = {name for (name,) in old.execute("SELECT name FROM sqlite_master")}
        counts = {
            name: old.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
            # A migration may add facts about the installation.
            for name in (names & metadata.tables.keys()) - {"installation"}
        }
        [(then,)] = old.execute("SELECT max(created_at) FROM inbox")
        confirms = "SELECT token FROM actions WHERE arguments LIKE '%confirmed%' ORDER BY id"
        (confirm,) = old.execute(confirms).fetchone()
    skip_ahead(then - time.time())
    world.settings = world.settings.model_copy(update={"data_dir": folder})
    if world.settings.is_on_postgresql:
        await backup.restore(world.settings, path)
    else:
        async with database.open_database(world.settings):
            pass
    assert {name: len(rows) for name, rows in world.dump(*counts).items()} == counts

    world.messenger.blocked.clear()
    world.messenger.bot_maker = Maker()
    olga, ada, ben = cast(world)
    await world.start()
    try:
        await world.service.settled()
        assert ben.in_group().cards[-1].plain == "OK."
        assert "we meet on Mondays" in model.last.text
        assert len(await ben.says("Hello")) == 2

        model.will("Friday it is.")
        assert "Friday it is." in await ada.says("Friday")
        model.will(call("list_records", collection="visits"), "OK.")
        await ada.says("My locker, my haemoglobin and an X-ray?")
        kept = ("Веган", "4417", "Haemoglobin 140", "Price: 35", "Give the currency")
        assert [each for each in kept if each not in model.last.text] == []
        assert "Friday" in model.last.results[0]

        assert "A cleaning, please." in await olga.in_group("desk").says("/records")
        await olga.in_group("desk").says(press=confirm)
        assert "have confirmed your request" in ada.cards
        assert "has its key" in await olga.says("/edit")
        assert "clinic_bot" in await olga.says("/bot")
        assert (await olga.says("/versions")).text.count(" / 100") == 3
        world.sql("UPDATE schedules SET next_at = 1")
        await world.service.database.run(world.service.sweep)
        await world.service.settled()
        assert "Floss" in ada.cards[-1].plain
        if "staff_records" in names:
            await check_the_salon(world, model)
    finally:
        await world.stop()
