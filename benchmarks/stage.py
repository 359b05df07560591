"""Runs `inglenook serve` as a child process, with stand-ins for the model and the messengers."""

# mypy: allow-untyped-calls

import asyncio
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from inglenook.settings import Settings
from tests.servers import postgresql, redis
from tests.standins import model, slack, telegram
from tests.standins.server import eventually, serving

INGLENOOK = (sys.executable, "-m", "inglenook")


@dataclass
class Stage:
    """An installation under test: its folder, its environment and its stand-in servers."""

    folder: Path
    environment: dict[str, str]
    model: model.ModelServer
    telegram: telegram.TelegramServer
    slack: slack.SlackServer
    site: str = field(init=False)
    pid: int = field(init=False)

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.environment)

    def cpu_s(self) -> float:
        """Returns the CPU time of the service's own process, from its Linux CPU clock."""
        return time.clock_gettime(~self.pid << 3 | 2)

    async def start(self, *arguments: str, **settings: str) -> asyncio.subprocess.Process:
        environment = self.environment | settings
        return await asyncio.create_subprocess_exec(
            *INGLENOOK,
            *arguments,
            env=environment,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )

    async def command(self, *arguments: str, **settings: str) -> None:
        await (process := await self.start(*arguments, **settings)).communicate()
        if process.returncode:
            raise RuntimeError(f"inglenook {arguments[0]} failed")

    @contextlib.asynccontextmanager
    async def served(self) -> AsyncIterator[None]:
        """Runs `inglenook serve` while the context is open."""
        polls, service = self.telegram.polls, await self.start("serve")
        try:
            assert service.stdout
            self.site, self.pid = (
                (await service.stdout.readline()).decode().split()[-1],
                service.pid,
            )
            await eventually(lambda: self.telegram.polls > polls)
            yield
        finally:
            service.terminate()
            await service.wait()


@contextlib.contextmanager
def storage_settings(*, on_postgresql: bool) -> Iterator[dict[str, str]]:
    """Starts PostgreSQL and Redis if they are wanted, and yields the settings that name them."""
    if not on_postgresql:
        yield {}
        return
    with postgresql() as database, redis() as queue:
        yield {"DATABASE_URL": database.url, "REDIS_URL": queue.url}


@contextlib.asynccontextmanager
async def staged(folder: Path, settings: Mapping[str, str]) -> AsyncIterator[Stage]:
    """Starts the stand-in servers, and yields a Stage whose settings point to them."""
    servers = model.ModelServer(), telegram.TelegramServer(), slack.SlackServer()
    async with contextlib.AsyncExitStack() as stack:
        for server in servers:
            vars(server)["url"] = await stack.enter_async_context(serving(server.app))
        model_url, telegram_url, slack_url = (vars(server)["url"] for server in servers)
        environment = {
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "PATH": os.environ["PATH"],
            "DATA_DIR": str(folder / "data"),
            "PORT": "0",
            "INGLENOOK_LIMITS": "off",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "OPENAI_API_KEY": model.KEY,
            "OPENAI_MODEL": model.NAME,
            "TELEGRAM_BOT_TOKEN": telegram.TOKEN,
            "TELEGRAM_API_URL": telegram_url,
            "SLACK_BOT_TOKEN": slack.BOT_TOKEN,
            "SLACK_APP_TOKEN": slack.APP_TOKEN,
            "SLACK_API_URL": f"{slack_url}/api/",
        }
        yield Stage(folder, {**environment, **settings}, *servers)
