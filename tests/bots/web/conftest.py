import re
from dataclasses import dataclass

import aiohttp
import pytest

from core.delivery.pacing import Allowances
from core.storage import installation
from inglenook.commands.serve import run_server
from tests.bots.web.client import Browser
from tests.core.chat.talk.test_page import TUTOR
from tests.standins.model import build


@dataclass
class Site:
    """The service with its web server. Its operator has published the agent "tutor"."""

    url: str
    service: object
    operator: object

    async def link_for(self, user):
        path = re.search(r"/enter/\S+", (await user.says("/web", expecting="signs you in")).text)[0]
        return self.url + path

    async def key_for(self, user):
        return re.search(
            r"ink_\S+", (await user.says("/key new", expecting="Here is your key")).text
        )[0]


@pytest.fixture
async def site(with_messengers, model, telegram):
    only = {"slack_bot_token": "", "slack_app_token": "", "inglenook_operator": "telegram:9"}
    async with run_server(with_messengers.model_copy(update=only)) as (service, _):
        operator = telegram.user(9, "Olga")
        model.will(build(**TUTOR | {"name": "Tutor"}), kind="BuilderAnswer")
        await operator.says("A tutor. Answer in Italian.", expecting="/ 100")
        await operator.says("/publish", expecting="published")
        operator.presses("Open to everyone")
        await operator.reads("Anyone can use it")
        url = await service.database.run(installation.get, "site")
        yield Site(url, service, operator)


@pytest.fixture
def limited(site, monkeypatch):
    """From here on, so that setting the site up is not paced."""
    monkeypatch.setattr(site.service.pacer, "_allowances", Allowances())


@pytest.fixture
def ada(site, telegram):
    return telegram.user(1, "Ada")


@pytest.fixture
def ben(site, telegram):
    return telegram.user(2, "Ben")


@pytest.fixture
async def new_client():
    opened = []

    def new(**options):
        opened.append(aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), **options))
        return opened[-1]

    yield new
    for each in opened:
        await each.close()


@pytest.fixture
def signed_in(site, new_client):
    async def of(user):
        link = (await site.link_for(user)).removeprefix(site.url)
        return await Browser(site, new_client(), "tutor").signs_in(link)

    return of


async def publish_anyway(operator):
    await operator.says("/publish", expecting="has not been checked")
    operator.presses("Publish anyway")
    await operator.reads("version 2, is published")
