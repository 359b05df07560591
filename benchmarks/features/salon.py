"""The cases of a business: bookings, tables, saved answers and announcements."""

# mypy: allow-untyped-calls

from collections.abc import AsyncIterator, Awaitable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import Connection

from benchmarks.bookings import filling as bookings
from benchmarks.features.cases import Case, Script, Talker
from benchmarks.features.clients import Api, Messenger, WebChat
from benchmarks.features.filling import MANAGER
from benchmarks.search import words
from benchmarks.stage import Stage
from core.agents import access
from core.memory import files, saved_answers
from core.memory.files import NewFile
from core.memory.reader import DocumentReader
from core.people import organisation
from tests.standins import model

USUAL = {"bookings": 5000, "rows of prices": 2000, "saved answers": 30}
_RESOURCES = 3


async def price_list(scale: int) -> NewFile:
    rows = (f"{words(3)},{5 + n % 400}\n" for n in range(USUAL["rows of prices"] * scale))
    reader = DocumentReader()
    try:
        return await files.read(reader, "prices.csv", f"Item,Price\n{''.join(rows)}".encode())
    finally:
        await reader.aclose()


def fill(db: Connection, scale: int, prices: NewFile) -> None:
    more = {"check_figures": True, "instructions": "A cut costs €42."}
    book = bookings.fill(db, _RESOURCES, USUAL["bookings"] * scale, [prices], **more)
    manager = organisation.operator(db)
    agent = access.managed(db, manager, book.agent_id)
    for _ in range(USUAL["saved answers"] * scale):
        typed = {"question": words(8), "answer": words(40)}
        saved_answers.add(db, agent, manager, typed, "added")


async def cases(stage: Stage, script: Script, web_chat: WebChat, api: Api) -> AsyncIterator[Case]:
    managers = [Messenger(stage, *account) for account in MANAGER.items()]
    for manager in managers:
        await manager.says("/start salon", "Salon")
    talkers: list[Talker] = [*managers, web_chat, api]
    for talker in talkers:
        for case in _turns(script, talker):
            yield case
    shown = {"/records": "What is open", "/manage": "Salon", "/experience": "The experience"}
    for manager in managers:
        yield Case("book and cancel", manager.name, partial(_book_and_cancel, script, manager))
        yield Case("announce, preview", manager.name, partial(_preview, manager))
        for command, text in shown.items():
            yield Case(command, manager.name, partial(manager.says, command, text))
    yield Case("/records", "web", partial(web_chat.browser.opens, "/a/salon/records", "Person"))
    yield Case("/records", "api", partial(api.asks, "GET", "agents/salon/collections/bookings"))


def _offer(**wishes: object) -> object:
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    return model.call("offer_times", collection="bookings", day=str(tomorrow), **wishes)


def _turns(script: Script, talker: Talker) -> Iterator[Case]:
    def turn(feature: str, *calls: object, saying: str = "") -> Case:
        def play() -> Awaitable[None]:
            return talker.says(words(8), script.will(*calls, saying=saying))

        return Case(feature, talker.name, play)

    yield turn("checked answer", saying="A cut costs €42.")
    yield turn("free times", _offer(service=bookings.SHORT))
    yield turn("sum of a table", model.call("query", sql="SELECT sum(Price) FROM prices"))
    yield turn("count of records", model.call("query", sql="SELECT count(*) FROM bookings"))


async def _book_and_cancel(script: Script, manager: Messenger) -> None:
    phone = [{"field": "Phone", "value": "none"}]
    script.will(_offer(service=bookings.SHORT, time="09:30", values=phone))
    await manager.says(words(8), "Book this?")
    await manager.presses("Send", "It is confirmed")
    await manager.presses("Cancel it", "Cancel this?")
    await manager.presses("Yes, cancel it", "It is cancelled")


async def _preview(manager: Messenger) -> None:
    await manager.says("/announce", "What should")
    await manager.says(words(20), "Who should get it?")
    await manager.presses("Booked tomorrow", "People with a booking")
