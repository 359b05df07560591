"""The usual world with a web server. Its agent "clinic" takes bookings, and guests."""

from dataclasses import dataclass

import pytest

from bots.web import guards
from bots.web.channel import WebChannel
from bots.web.wiring import serve_web
from core.people import codes
from core.people.person import by_account
from core.storage import installation
from inglenook.messengers import web_config
from tests import launch
from tests.bots.web.client import Browser
from tests.core.chat.staff.salon import bookings, day
from tests.standins.model import call
from tests.world import World

START_LINK = "https://t.me/clinic_bot?start="
HOME, ELSEWHERE = "203.0.113.7", "198.51.100.9"  # Only ever written in a header.


async def _goes_on_the_web(owner):
    await owner.gives(
        web_chat=True,
        web_sites=["salon.example"],
        time_zone="Europe/Rome",
        tools=[{"kind": "staff"}],
        collections=[bookings("staff", [{"name": "Note", "required": False}], most_per_person=2)],
    )


@pytest.fixture
async def world(settings, model):
    world = World(settings, model)
    await launch.prepare(world, _goes_on_the_web)
    world.other_channels = [WebChannel()]
    await world.start()
    yield world
    await world.stop()


@dataclass
class Site:
    url: str
    service: object


@pytest.fixture
async def site(world, monkeypatch):
    monkeypatch.setattr(guards, "BURST", 10**6)  # Tests click faster than a person may.
    config = web_config(world.settings.model_copy(update={"port": 0}))
    async with serve_web(config, world.service, *world.other_channels, []) as url:
        for name, value in {"site": url, "start_link": START_LINK}.items():
            await world.service.database.run(installation.put, name, value)
        yield Site(url, world.service)


@pytest.fixture
async def ada(world):
    await (ada := world.visitor("Ada")).says("/start clinic")
    return ada


@pytest.fixture
def new_browser(site, new_client):
    def new(address=HOME):
        browser = Browser(site, new_client(), "clinic")
        browser.headers["X-Forwarded-For"] = address
        return browser

    return new


@pytest.fixture
def new_guest(new_browser):
    return lambda address=HOME, **fields: new_browser(address).becomes_a_guest(**fields)


@pytest.fixture
async def guest(new_guest):
    return await new_guest()


@pytest.fixture
def signed_in(site, new_browser):
    async def of(someone):
        def invite(db):
            person = by_account(db, someone.sender.messenger, someone.sender.id)
            return codes.issue(db, codes.Code("web", person.id))

        return await new_browser().signs_in(f"/enter/{await site.service.database.run(invite)}")

    return of


@pytest.fixture
async def manager(owner, signed_in):
    return await signed_in(owner)


@pytest.fixture
async def colleague(world, owner, signed_in):
    """A second manager's browser."""
    await owner.lets(pia := world.colleague("Pia"), "edit")
    return await signed_in(pia)


@pytest.fixture
def books(model):
    """Has a guest ask for a time and send it, and returns their chat."""

    async def books(guest, time="10:00", name="Gina", note="", ahead=5):
        model.will(call("offer_times", collection="bookings", day=day(ahead), time=time))
        if "Continue" in (asked := await guest.says("A cut, please.")).text:
            field = asked.all("//input[@required]/@name")[0]
            await guest.presses("Continue", **{field: name, "field:Note": note})
        return await guest.presses("Send")

    return books
