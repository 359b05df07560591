"""What every adapter must do. Each is driven from outside, as a person's own client drives it."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from bots.terminal.channel import Terminal
from core.chat.base import progress
from core.messages.addresses import Address, Sender
from core.people import codes
from core.people.person import identify
from core.storage import installation
from inglenook import llm, wiring
from inglenook.commands import serve
from tests import launch
from tests.bots.web.client import Browser, Page
from tests.standins.model import Live, call, half, silence
from tests.standins.server import eventually
from tests.standins.telegram_rules import Refused
from tests.world import World


@dataclass
class Seen:
    """One message, as its reader sees it."""

    text: str
    buttons: dict = field(default_factory=dict)  # By label: what the driver needs to press it.
    rows: list | None = None
    file: tuple | None = None


class Driver:
    """Ada's and Ben's private chats with the agent. Nothing that they do waits for an answer."""

    can_replace = True

    def __init__(self, settings, telegram, slack, folder):
        self.settings, self.telegram, self.slack, self.folder = settings, telegram, slack, folder
        self.running = contextlib.AsyncExitStack()

    async def _serve(self):
        off = dict.fromkeys(["telegram_bot_token", "slack_bot_token", "slack_app_token"], "")
        kept = {name: getattr(self.settings, name) for name in off if name.startswith(self.name)}
        served = serve.run_server(self.settings.model_copy(update=off | kept))
        self.service, _ = await self.running.enter_async_context(served)

    async def meet(self, who):
        await self.writes("/start clinic", who)

    async def stops(self):
        await self.writes("/stop")

    async def settled(self, who="Ada"):
        await self.service.settled()
        return await self.sees(who)

    async def answer_to(self, act, who="Ada"):
        before = len(await self.settled(who))
        await act
        return (await self.settled(who))[before:]

    async def says(self, text):
        return await self.answer_to(self.writes(text))

    async def awaits(self, words):
        async with asyncio.timeout(40):
            while not any(words in each.text for each in await self.sees("Ada")):
                await asyncio.sleep(0.005)


class TelegramDriver(Driver):
    name, start = "telegram", Driver._serve

    def _user(self, who):
        return self.telegram.user({"Ada": 1, "Ben": 2}[who], who)

    async def _polled(self):
        await eventually(lambda: not self.telegram.pending)

    async def writes(self, text, who="Ada"):
        self._user(who).writes(text)
        self._update = self.telegram.pending[-1]
        await self._polled()

    async def redelivers(self):
        """As after a crash that came before the update was confirmed."""
        await self.running.aclose()
        self.telegram.pending[:] = [self._update]
        await self.start()
        await self._polled()

    async def attaches(self, name, content):
        self._user("Ada").attaches(name, content)
        await self._polled()

    async def presses(self, sent, label, who):
        user = self._user(who)
        user.messages = [sent]
        user.presses(label)
        await self._polled()

    async def sees(self, who):
        return [
            Seen(each.text, dict.fromkeys(each.buttons, each), each.table, each.document)
            for each in self._user(who).messages
        ]

    async def so_far(self):
        return "".join(self.telegram.drafts[1][-1:])

    async def stops(self):
        self._user("Ada").stops_the_draft()
        await self._polled()

    def outage(self):
        failures = self.telegram.will_refuse["sendMessage"]
        failures += [Refused("Bad Gateway", 502), Refused("Too Many Requests", 429, retry_after=9)]
        return failures


class SlackDriver(Driver):
    name, start = "slack", Driver._serve

    def _user(self, who):
        return self.slack.user(f"U{who.upper()}", who)

    async def writes(self, text, who="Ada"):
        self._ts = await self._user(who).writes(text)

    async def redelivers(self):
        await self.slack.emit(self.slack.written["DUADA"][-1])

    async def attaches(self, name, content):
        await self._user("Ada").attaches(name, content)

    async def presses(self, posted, label, who):
        await self._user(who).presses(label, on=posted)

    async def sees(self, who):
        return [
            Seen(each.text, dict.fromkeys(each.buttons, each), each.rows or None, each.file)
            for each in self._user(who).messages
        ]

    async def so_far(self):
        return "".join(each.text for each in self.slack.posted if each.stream == "open")

    async def stops(self):
        await self._user("Ada").under(self._ts).stops()

    def outage(self):
        failures = self.slack.will_fail["chat.postMessage"]
        failures += [
            web.Response(status=502),
            web.Response(status=429, headers={"Retry-After": "9"}),
        ]
        return failures


class TerminalDriver(Driver):
    name, can_replace = "terminal", False

    def __init__(self, *basics):
        super().__init__(*basics)
        self._printed = []
        self._terminal = Terminal("test", lambda *line: self._printed.append(line), self.folder)

    async def start(self):
        model = await self.running.enter_async_context(llm.open_model(self.settings))
        opened = wiring.open_service(self.settings, model, [self._terminal])
        self.service = await self.running.enter_async_context(opened)

    async def writes(self, text, who="Ada"):
        sender = Sender("demo", who, Address(self._terminal.name, who), who)
        await self.service.inbox.accept([self._terminal.event(text, sender)])

    async def attaches(self, name, content):
        (path := self.folder / name).write_bytes(content)
        await self.writes(f"/attach {path}")

    async def presses(self, number, label, who):
        await self.writes(number, who)

    async def sees(self, who):
        return [self._read(text) for address, text in self._printed if address.chat == who]

    def _read(self, text):
        buttons = {label: number for number, label in re.findall(r"\[(/\d+) ([^]]+)]", text)}
        lines = [line for line in text.split("\n") if "|" in line and set(line) - set("|-+ ")]
        is_aligned = len({line.index("|", 1) for line in lines}) == 1
        rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
        saved = Path(found[1]) if (found := re.search(r"Saved (.+)", text)) else None
        return Seen(
            text, buttons, rows if is_aligned else None, saved and (saved.name, saved.read_bytes())
        )

    async def so_far(self):
        """It prints whole answers only."""


class WebDriver(Driver):
    name = "web"

    def __init__(self, *basics):
        super().__init__(*basics)
        self._browsers = {}

    async def start(self):
        await self._serve()
        self.url = await self.service.database.run(installation.get, "site")
        for browser in self._browsers.values():  # They keep their cookies through a restart.
            browser.client = await self._client(browser.client.cookie_jar)

    async def _client(self, cookies):
        return await self.running.enter_async_context(aiohttp.ClientSession(cookie_jar=cookies))

    async def meet(self, who):
        def invite(db):
            person = identify(db, Sender("elsewhere", who, Address("elsewhere", who), who))
            return codes.issue(db, codes.Code("web", person.id))

        code = await self.service.database.run(invite)
        browser = Browser(self, await self._client(aiohttp.CookieJar(unsafe=True)), "clinic")
        self._browsers[who] = await browser.signs_in(f"/enter/{code}")

    async def _post(self, who, path="chat/messages", **fields):
        assert (await self._browsers[who].posts(path, **fields)).status == 200

    async def writes(self, text, who="Ada"):
        await self._post(who, text=text)

    async def attaches(self, name, content):
        await self._post("Ada", files={name: content})

    async def presses(self, token, label, who):
        await self._post(who, press=token, label=label)

    async def stops(self):
        await self._post("Ada", "chat/stop")

    async def sees(self, who):
        ours = "//article[not(contains(@class, 'own'))]/*[contains(@class, 'bubble')]"
        browser = self._browsers[who]
        return [await self._read(each, browser) for each in (await browser.reads()).all(ours)]

    async def _read(self, bubble, browser):
        buttons = {
            each.text: each.get("value") for each in bubble.xpath(".//button[@name='press']")
        }
        rows = [[cell.text_content() for cell in row] for row in bubble.xpath(".//tr")]
        files = [
            (a.text_content(), (await browser.gets(a.get("href"))).html.encode())
            for a in bubble.xpath(".//a[starts-with(@href, '/downloads/')]")
        ]
        return Seen(bubble.text_content(), buttons, rows or None, next(iter(files), None))

    async def so_far(self):
        async with self._browsers["Ada"].listening() as hears:
            return Page((await hears('"preview"'))["preview"]).text


DRIVERS = {each.name: each for each in (TelegramDriver, SlackDriver, TerminalDriver, WebDriver)}
# The terminal and the web have no service between them and the person, to repeat or to be down.
through_a_service = pytest.mark.parametrize("chat", ["telegram", "slack"], indirect=True)


async def _with_documents(owner):
    await owner.gives(tools=[{"kind": "documents"}])


@pytest.fixture(params=DRIVERS)
async def chat(request, with_messengers, settings, model, telegram, slack, tmp_path):
    await launch.prepare(World(settings, model), _with_documents)
    hasty = with_messengers.model_copy(update={"inglenook_grace": 0})
    driver = DRIVERS[request.param](hasty, telegram, slack, tmp_path)
    try:
        await driver.start()
        await driver.meet("Ada")
        await driver.settled()
        model.seen.clear()
        yield driver
    finally:
        await driver.running.aclose()


def words(messages):
    return "\n".join(each.text for each in messages)


def held(gate, answer):
    async def once_opened(seen):
        await gate.wait()
        return answer

    return once_opened


async def test_a_message_gets_one_answer_and_text_stays_text(chat, model):
    model.will("* **Cost**: 2*3 <5 & a_b <b>Привет</b> 😀")
    [answer] = await chat.says("Is 1 < 2 *really* так?")
    assert [each.last for each in model.seen] == ["Is 1 < 2 *really* так?"]
    assert "2*3 <5 & a_b <b>Привет</b> 😀" in answer.text


@through_a_service
async def test_a_redelivery_gets_no_answer(chat, model):
    await chat.says("Hello")
    assert not await chat.answer_to(chat.redelivers())
    assert len(model.seen) == 1


async def test_order_is_kept_and_a_burst_is_one_turn(chat, model):
    model.will(held(gate := asyncio.Event(), "First."), "Second.")
    await chat.writes("one")
    await eventually(lambda: model.seen)
    for text in ("two", "three"):
        await chat.writes(text)
    gate.set()
    assert re.findall("First|Second", words(await chat.settled())) == ["First", "Second"]
    assert [each.last for each in model.seen] == ["one", "two\n\nthree"]


async def test_a_long_answer_loses_nothing(chat, model):
    numbered = [f"слово{n}" for n in range(3000)]
    model.will("\n\n".join(" ".join(numbered[n : n + 50]) for n in range(0, 3000, 50)))
    assert re.findall(r"слово\d+", words(await chat.says("Tell me all."))) == numbered


async def test_a_button_works_once_and_only_for_its_person(chat, model):
    await chat.meet("Ben")
    model.will(call("decline", fact="Vegan"), "No.")
    label = "Remember it for me"
    button = (await chat.says("Tell everyone."))[-1].buttons[label]
    for who, told in (("Ben", "not for you"), ("Ada", "Remembered"), ("Ada", "already used")):
        assert told in words(await chat.answer_to(chat.presses(button, label, who), who))


async def test_a_file_goes_both_ways(chat, model):
    model.will(
        call("make_document", name="Отчёт (март).csv", markdown="|Total|\n|-|\n|81|"), "Done."
    )
    answer = await chat.answer_to(chat.attaches("bill.txt", "Итого 80".encode()))
    assert "Итого 80" in model.seen[0].text
    [(name, content)] = [each.file for each in answer if each.file]
    assert (name, content.decode("utf-8-sig").split()) == ("Отчёт (март).csv", ["Total", "81"])


async def test_a_table_is_legible_and_a_large_one_loses_no_row(chat, model):
    head = "Prices:\n\n| Item | Price |\n|---|---|\n"
    model.will(f"{head}| X-ray | 5 |\n| A long cleaning | 80 |", head + "| Filling | 9 |\n" * 300)
    [rows] = [each.rows for each in await chat.says("Prices?") if each.rows]
    assert rows == [["Item", "Price"], ["X-ray", "5"], ["A long cleaning", "80"]]
    answer = await chat.says("All of them?")
    files = "".join(each.file[1].decode() for each in answer if each.file)
    assert (files or words(answer)).count("Filling") == 300
    assert files or chat.name == "web"  # A page scrolls, and a chat would be flooded.


async def test_a_card_takes_the_place_of_the_last_in_its_slot(chat, model, monkeypatch):
    monkeypatch.setattr(progress, "TICK_S", 0.001)
    model.will(held(gate := asyncio.Event(), "Here."))
    await chat.writes("Think hard.")
    await chat.awaits("Working…")
    gate.set()
    shown = re.findall("Working…|Here|took", words(await chat.settled()))
    assert shown == (["took", "Here"] if chat.can_replace else ["Working…", "Here", "took"])


async def test_stop_ends_an_answer_and_keeps_what_was_shown(chat, model, monkeypatch):
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    monkeypatch.setattr(progress, "_TICKS_TO_LONG_TURN", 10**6)
    model.will(Live(half("Take two"), silence))
    await chat.writes("How many?")
    await eventually(lambda: model.seen)
    async with asyncio.timeout(40):
        while (so_far := await chat.so_far()) is not None and "Take two" not in so_far:
            await asyncio.sleep(0.005)
    await chat.stops()
    shown = words(await chat.settled())
    assert shown.count("Stopped.") == 1
    assert so_far is None or shown.count("Take two") == 1
    assert "OK." in words(await chat.says("Go on"))


@through_a_service
@pytest.mark.logs_errors
async def test_an_outage_delays_an_answer_and_does_not_repeat_its_turn(chat, model, skip_ahead):
    failures = chat.outage()
    await chat.writes("Hello")
    async with asyncio.timeout(40):
        while "OK." not in words(await chat.sees("Ada")):
            await chat.service.database.run(chat.service.sweep)
            skip_ahead(0.1 * bool(model.seen))
    assert words(await chat.settled()).count("OK.") == 1
    assert (failures, len(model.seen)) == ([], 1)


async def test_a_restart_in_the_middle_of_a_turn_loses_nothing(chat, model):
    model.will(silence)
    await chat.writes("Hello")
    await eventually(lambda: model.seen)
    await chat.running.aclose()
    await chat.start()
    assert words(await chat.settled()).count("OK.") == 1
