"""A salon on a running server, with its owner in Telegram, for the tests in a browser."""

import contextlib
import re

from sqlalchemy import select

from core.chat.base.turn import card
from core.delivery import web_feed
from core.messages.addresses import Address
from core.people import profile
from core.people.person import by_account
from core.storage.tables import feed
from inglenook.commands.serve import run_server
from tests.core.chat.staff.salon import day
from tests.standins.model import build, call
from tests.standins.server import eventually

BOOKINGS = {
    "name": "bookings",
    "for_staff": True,
    "approval": "staff",
    "fields": [{"name": "Phone"}],
    "calendar": {
        "resources": ["Anna", "Marco"],
        "hours": ["daily 09:00-18:00"],
        "services": [{"name": "Haircut", "minutes": 60}, {"name": "Colour", "minutes": 120}],
    },
}
SALON = {
    "name": "Salon Aurora",
    "greeting": "Hello! I can tell you our prices and book you a time.",
    "instructions": "You are the receptionist of a hair salon. Quote prices from your files.",
    "time_zone": "Europe/Rome",
    "tools": [{"kind": "staff"}],
    "collections": [BOOKINGS],
    "web_chat": True,
    "colour": "#17695a",
}
PRICES = """\
Here are our prices:

| Service | Time | Price |
|---|---|--:|
| Haircut | 1 hour | €35 |
| Colour | 2 hours | €80 |

Would you like me to **book a time**?"""


def long_flow(branches):
    """Returns a flow of five steps for each branch, in which the two paths join again."""
    flow = []
    for number in range(1, branches + 1):
        ways = {"all is clear": f"Note {number}", "something is missing": f"Ask {number}"}
        flow += [
            {"id": f"Read {number}", "task": f"Read part {number} of the form and list its facts."},
            {
                "id": f"Check {number}",
                "branch": "Is anything missing from this part?",
                "paths": [{"name": name, "next": to} for name, to in ways.items()],
            },
            {"id": f"Ask {number}", "question": "Could you tell me what is missing?"},
            {"id": f"Add {number}", "task": "Add the answer to the facts."},
            {"id": f"Note {number}", "task": "Write the facts down in two sentences."},
        ]
    return {"flow": flow, "outputs": [{"name": "Summary", "format": "text"}]}


class Salon:
    def __init__(self, settings, model, telegram):
        self.settings, self.model, self.telegram = settings, model, telegram
        self.url = f"http://127.0.0.1:{settings.port}"
        self.home = f"{self.url}/a/salon-aurora"
        self.owner = telegram.user(9, "Olga")
        self._running = contextlib.AsyncExitStack()

    async def start(self):
        self.service, _ = await self._running.enter_async_context(run_server(self.settings))

    async def stop(self):
        await self._running.aclose()

    async def open(self):
        await self.builds("A receptionist for my salon, who quotes prices and books.", **SALON)
        await self.publishes()
        self.owner.presses("Open to everyone")
        await self.owner.reads("Anyone can use it")
        await self.service.settled()
        self.model.seen.clear()

    async def builds(self, request="Change it.", **fields):
        self.model.will(build(**fields), kind="BuilderAnswer")
        await self.owner.says(request, expecting="Built version")
        await self.service.settled()

    async def publishes(self):
        before = len(self.owner.messages)
        self.owner.writes("/publish")
        await eventually(lambda: self.owner.messages[before:])
        if "Publish anyway" in self.owner.messages[-1].buttons:
            self.owner.presses("Publish anyway")
            await self.owner.reads("is published")
        await self.service.settled()

    async def customer(self, number, name):
        user = self.telegram.user(number, name)
        await user.says("/start salon-aurora", expecting="Hello")
        return user

    async def books(self, user, ahead, time, **wishes):
        values = [{"field": "Phone", "value": "+39 333 555 0100"}]
        wishes = {"day": day(ahead), "time": time, "service": "Haircut", "values": values} | wishes
        self.model.will(call("offer_times", collection="bookings", **wishes))
        await user.says("A cut, please.", expecting="Phone")
        user.presses("Send")
        await user.reads("staff")
        await self.service.settled()

    async def adds_manager(self, number, name):
        user = self.telegram.user(number, name)
        for command, *labels in (
            ("/profile", "Members", "Invite a member"),
            ("/share", "Let someone edit it"),
        ):
            await self.owner.says(command)
            for label in labels:
                await eventually(lambda label=label: label in self.owner.messages[-1].buttons)
                self.owner.presses(label)
            code = re.search(r"start=(\S+)", (await self.owner.reads("seven days")).text)[1]
            await user.says(f"/start {code}", expecting="You ")
        await self.service.settled()
        return user

    async def sets_language(self, user, language):
        def change(db):
            person = by_account(db, "telegram", str(user.profile["id"]))
            profile.change(db, person, "language", language)

        await self.service.database.run(change)

    async def fills_the_only_web_chat(self, count):
        def fill(db):
            address = Address.of_chat_key(db.scalar(select(feed.c.address)))
            for number in range(1, count + 1):
                web_feed.add(db, address, card(f"Line {number}"))

        await self.service.database.run(fill)

    async def link_for(self, user):
        sent = await user.says("/web", expecting="/enter/")
        return self.url + re.search(r"/enter/\S+", sent.text)[0]

    async def signs_in(self, page, user, section=""):
        await page.goto(await self.link_for(user))
        await page.get_by_role("button").click()
        await page.wait_for_url(lambda url: "/enter/" not in url)
        await page.goto(f"{self.home}/{section}")
        return page
