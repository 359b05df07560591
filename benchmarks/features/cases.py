"""The cases to time. Each can be run repeatedly, and leaves the state that the next one needs."""

# mypy: allow-untyped-calls

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.features.clients import Api, Messenger, WebChat
from benchmarks.features.filling import LEAVERS, MANAGER, REQUEST
from benchmarks.search import pdf, words
from benchmarks.stage import Stage
from benchmarks.writing import memo
from tests.standins import model
from tests.standins.server import eventually

BYSTANDER_SAYS = "Are you there?"

Talker = Messenger | WebChat | Api
_numbers = itertools.count()


@dataclass(frozen=True, slots=True)
class Case:
    feature: str
    interface: str
    play: Callable[[], Awaitable[object]]
    is_repeatable: bool = True


class Script:
    """The stand-in model's next answers as an agent."""

    def __init__(self, stage: Stage) -> None:
        self._answers: list[object] = []
        stage.model.always["agent"] = self._answer

    def _answer(self, seen: Any) -> object:
        return self._answers.pop(0) if self._answers and seen.last != BYSTANDER_SAYS else "OK."

    def will(self, *calls: object, saying: str = "") -> str:
        """Scripts the next tool calls, and returns the end of the text that will follow them."""
        last = f"Done {next(_numbers)} times."
        self._answers = [*calls, f"{saying} {last}"]
        return last


class Cases:
    def __init__(
        self, stage: Stage, script: Script, scale: int, web_chat: WebChat, api: Api
    ) -> None:
        self._stage, self._scale, self._web_chat, self._api = stage, scale, web_chat, api
        self._will = script.will
        checks = [model.check(REQUEST, words(8), words(8)) for _ in range(8)]
        stage.model.always |= {
            "BuilderAnswer": lambda _: model.build(instructions=words(400)),
            "Checks": {"checks": checks},
        }

    async def all(self) -> AsyncIterator[Case]:
        managers = [Messenger(self._stage, *account) for account in MANAGER.items()]
        for manager in managers:
            await manager.says("/start library", "Library")
        talkers: list[Talker] = [*managers, self._web_chat, self._api]
        for case in itertools.chain(self._in_chats(managers), self._on_site()):
            yield case
        for talker in talkers:
            for case in self._turns(talker):
                yield case
        for manager in managers:
            await manager.says("/build library", "talking to the builder")
            yield Case("builder turn", manager.name, partial(manager.says, words(30), "/ 100"))
            yield Case("evaluation", manager.name, partial(manager.says, "/rerun", "/ 100"))
        yield Case("evaluation", "api", self._evaluate)
        for messenger, accounts in LEAVERS.items():
            leavers = [Messenger(self._stage, messenger, each) for each in accounts]
            yield Case("/erase", messenger, partial(_erase, leavers), is_repeatable=False)
        for case in self._commands():
            yield case

    def _in_chats(self, managers: list[Messenger]) -> Iterator[Case]:
        expected = {
            "/memory": "newest first",
            "/versions": "The versions of",
            "/usage": "People",
            "/agents": "Choose an agent",
        }
        for manager in managers:
            for command, shown in expected.items():
                yield Case(command, manager.name, partial(manager.says, command, shown))
            yield Case("/export", manager.name, partial(_export, manager))
        yield Case("App Home", "slack", partial(self._open_home, managers[-1]))

    def _on_site(self) -> Iterator[Case]:
        opens, asks = self._web_chat.browser.opens, self._api.asks
        yield Case("/memory", "web", partial(opens, "/a/library/memory", "Forget"))
        yield Case("/versions", "web", partial(opens, "/a/library/versions", 'id="version-'))
        yield Case("/agents", "web", partial(opens, "/", "Library"))
        yield Case("/memory", "api", partial(asks, "GET", "agents/library/memory"))
        yield Case("/agents", "api", partial(asks, "GET", "models"))
        yield Case("past evaluations", "api", partial(asks, "GET", "agents/library/evaluations"))

    def _turns(self, talker: Talker) -> Iterator[Case]:
        def turn(feature: str, calls: Callable[[], list[object]]) -> Case:
            return Case(feature, talker.name, lambda: talker.says(words(8), self._will(*calls())))

        def tools() -> list[object]:
            return [
                model.call("search", query=words(4)),
                model.call("read_file", name="manual 3.txt", part=2),
                model.call("remember", fact=words(8)),
            ]

        written = memo(5 * self._scale)
        yield turn("turn with recall", list)
        yield turn("three tool calls", tools)
        yield turn("forgetting", lambda: [model.call("forget", fact=words(4))])
        yield turn(
            "document", lambda: [model.call("make_document", name="a.docx", markdown=written)]
        )
        content = pdf(30 * self._scale)

        async def upload() -> None:
            await talker.attaches(f"{next(_numbers)}.pdf", content, self._will())

        yield Case("upload", talker.name, upload)

    async def _open_home(self, manager: Messenger) -> None:
        self._stage.slack.homes.clear()
        await manager.user.opens("home")
        await eventually(lambda: self._stage.slack.homes)

    async def _evaluate(self) -> None:
        path = "agents/library/evaluations"
        report = await self._api.asks("POST", path)
        while report["state"] == "running":
            await asyncio.sleep(0.05)
            report = await self._api.asks("GET", f"{path}/{report['id']}")
        assert report["score"]

    def _commands(self) -> Iterator[Case]:
        run, number = self._stage.command, itertools.count()
        yield Case("--help", "shell", partial(run, "--help"))
        yield Case("export", "shell", lambda: run("export", "library", f"{next(number)}"), False)
        yield Case("import", "shell", partial(run, "import", "0"), False)
        yield Case("backup", "shell", lambda: run("backup", f"{next(number)}"), False)
        # A restore needs an empty database, and a new SQLite file is one.
        restore = partial(run, "restore", "2", DATABASE_URL="", REDIS_URL="")
        yield Case("restore", "shell", lambda: restore(DATA_DIR=f"{next(number)}"), False)


async def _export(manager: Messenger) -> None:
    await manager.says("/export", "Here is all your data")
    await eventually(
        lambda: (
            getattr(last := manager.user.messages[-1], "file", 0) or getattr(last, "document", 0)
        )
    )


async def _erase(leavers: list[Messenger]) -> None:
    await (leaver := leavers.pop()).says("/erase", "Erase all")
    await leaver.presses("Erase everything", "is erased")
