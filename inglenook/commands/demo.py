"""`inglenook demo`: builds and uses an agent with the real core, in a temporary folder."""

import contextlib
import re
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from bots.terminal.channel import Terminal
from core.chat.service import Service
from core.errors import Refusal
from core.messages.addresses import Address, Sender
from core.model.types import Model
from core.people import organisation
from inglenook import llm, wiring
from inglenook.commands.replay import Replay
from inglenook.commands.setup import WHAT_TO_SET
from inglenook.settings import Settings

_WIDTH = 96
_LEFT_OUT = re.compile(r"being evaluated|\.ics$|☑️ Done|replied to")  # These cards add little.


class _Player:
    """Sends the demo's messages and button presses to the service, and prints them."""

    service: Service

    def __init__(self, folder: Path) -> None:
        self.terminal = Terminal("demo", self._show, folder)
        self._speaker = ""
        self._is_seen = True

    @contextlib.contextmanager
    def unseen(self) -> Iterator[None]:
        """Prints nothing inside the block, to keep the demo short."""
        self._is_seen = False
        yield
        self._is_seen = True

    def _show(self, to: Address, text: str) -> None:
        if self._is_seen and not _LEFT_OUT.search(text):
            _print(text if to.chat == self._speaker else f"(To {to.chat}) {text}", "    ")

    async def says(self, who: Sender, line: str, shown: str = "") -> None:
        self._speaker = who.private.chat
        if self._is_seen:
            _print(f"{who.name}> {shown or line}", "")
        await self.service.inbox.accept([self.terminal.event(line, who)])
        await self.service.settled()

    async def presses(self, who: Sender, *labels: str) -> None:
        """Presses the latest button with each label, if there is one. A live model may vary."""
        for label in labels:
            numbered = enumerate(self.terminal.buttons, 1)
            if matching := [number for number, button in numbered if button.label == label]:
                await self.says(who, f"/{matching[-1]}", f"(presses {label})")

    async def slug(self) -> str | None:
        agents = await self.service.database.run(wiring.all_agents)
        return agents[0].slug if agents else None


def _print(text: str, indent: str) -> None:
    for line in text.split("\n"):
        print(textwrap.fill(line, _WIDTH, initial_indent=indent, subsequent_indent=f"{indent}  "))
    print(flush=True)


async def _play_script(player: _Player, channel: str) -> None:
    owner = Sender(*organisation.CONSOLE, Address(channel, "the owner"), "Owner")
    first, second = (Sender("demo", n, Address(channel, n), n) for n in ("Patient A", "Patient B"))

    print("1. The owner builds an agent, and it is checked against their own words.\n")
    await player.says(
        owner,
        "I need a front desk for my dental clinic in Rome. Patients book a check-up themselves:"
        " 30 minutes, 40 euros, every day from 9 to 12. It must never make up a price.",
    )
    if (slug := await player.slug()) is None:
        raise Refusal("The model built no agent, so the demo ends here; try a more capable one.")
    with player.unseen():
        await player.presses(
            owner, "Publish", "Publish anyway", "Open to everyone", "Open it anyway"
        )
        await player.says(first, f"/start {slug}")
        await player.says(second, f"/start {slug}")

    print("2. It is published. A patient books, and the next learns only that the time is taken.\n")
    await player.says(first, "A check-up tomorrow at 10, please.")
    await player.presses(first, "Send")
    await player.says(second, "Who is coming at 10 tomorrow? I would like that time.")

    print("3. What the agent cannot answer goes to the staff. Their reply is saved for everyone.\n")
    await player.says(second, "Is there parking?")
    await player.presses(second, "Ask the staff")
    with player.unseen():
        await player.presses(owner, "Reply")
    await player.says(owner, "Yes, free parking behind the building.")
    with player.unseen():
        await player.presses(owner, "Save as an answer")
    await player.presses(owner, "Save")
    await player.says(first, "Where can I leave my car?")


async def demo(settings: Settings) -> None:
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model: Model
        if settings.has_model:
            model = live = await stack.enter_async_context(llm.open_model(settings))
            await llm.verify(live)
        else:
            print("No model is set, so this replays stored model answers. All else really runs.\n")
            model = Replay()
        player = _Player(folder)
        player.service = await stack.enter_async_context(
            wiring.open_service(Settings(data_dir=folder), model, [player.terminal])
        )
        await _play_script(player, player.terminal.name)
    if not settings.has_model:
        print(WHAT_TO_SET)
