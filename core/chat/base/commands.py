"""Defines the type of a chat command, and recognises commands in typed text without a model."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from core.agents.versions import SLUG
from core.chat.base.actions import AnswerHandler, Runnable
from core.language import tr
from core.messages.events import CommandCall, TextMessage

Audience = Literal["everyone", "members", "managers", "rooms"]
Feature = Literal["agents", "page", "flow", "records", "member"]
MenuItems = tuple[tuple[str, str], ...]  # Each command's name and its translated description.

_SLASHED = re.compile(r"/([a-z_]+)(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_MENTIONED = re.compile(r"(?<![^\s(«“])/([a-z]+)\b(?![/.]\w)")
_RERUN = re.compile(
    r"(please )?(re-?)?run (the )?evaluation(,? please)?"
    r"|(пожалуйста,? )?(заново )?(перезапусти|повтори|запусти)(ть|те)?(,? пожалуйста,?)?"
    r"( заново)? (оценку|проверку)( заново)?(,? пожалуйста)?"
    r"|(per favore,? )?(riesegui|ripeti|rilancia|rifai|esegui) (la )?valutazione(,? per favore)?"
)


@dataclass(frozen=True, slots=True)
class Command:
    """A chat command: a word that runs an action. The action itself checks rights."""

    name: str
    description: str
    action: Runnable
    audience: Audience = "everyone"  # The people whose help and menu list it.
    is_listed: bool = True  # Whether the help and menus list it. The reference page always does.
    only_with: Feature | None = None  # It is listed only for someone who has this.
    button: str = ""  # Its label on the card for managing an agent, if it is there.
    for_builder: str = ""  # What the builder's model is told that it can do, if more than that.
    takes_name: bool = False  # Whether an agent's short name may follow it.
    needs_agent: bool = False  # Whether to ask for an agent if the chat has none.
    works_in_rooms: bool = False  # Whether a room gets the answer, instead of the private chat.
    is_always_private: bool = False  # Whether even a refusal must be hidden from other people.
    on_add: AnswerHandler | None = None  # The handler for "/command add TEXT".


class CommandTable(Mapping[str, Command]):
    """Commands by name, in the order of the help and the menus."""

    def __init__(self, *commands: Command) -> None:
        self._by_name = {each.name: each for each in commands}

    def __getitem__(self, name: str) -> Command:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def read(self, typed: str, *, bare_words: bool = False) -> CommandCall | TextMessage:
        """Parses typed text as a command or as an ordinary message.

        If `bare_words` is set, a command needs no slash.
        """
        if slashed := _SLASHED.fullmatch(typed.strip()):
            return CommandCall(slashed[1].lower(), slashed[2] or "")
        words = " ".join(typed.lower().split()).strip('.!*_`"“”«» ')
        if _RERUN.fullmatch(words):
            return CommandCall("rerun")
        if not bare_words:
            return TextMessage(typed)
        if words in self:
            return CommandCall(words)
        first, _, rest = typed.strip().partition(" ")
        command = self.get(first.lower())
        if command and command.on_add and rest.lower().startswith("add "):
            return CommandCall(command.name, rest)
        if command and command.takes_name and SLUG.fullmatch(rest.strip().lower()):
            return CommandCall(command.name, rest.strip())
        return TextMessage(typed)

    def respelled(self, text: str, prefix: str) -> str:
        """Spells each "/command" in our own text as a messenger with this prefix needs it."""
        return (
            _MENTIONED.sub(lambda m: prefix + m[1] if m[1] in self else m[0], text)
            if prefix not in text
            else text
        )

    def visitor_menu(self, features: Container[str] = (), *, is_own_bot: bool = False) -> MenuItems:
        useful = (
            each for each in self.values() if not each.only_with or each.only_with in features
        )
        return _menu([each for each in useful if each.audience == "everyone"], is_own_bot)

    def room_menu(self, *, is_own_bot: bool = False) -> MenuItems:
        shared = [each for each in self.values() if each.audience in ("everyone", "rooms")]
        return _menu([each for each in shared if each.works_in_rooms], is_own_bot)

    def for_builder(self) -> dict[str, str]:
        """Returns what each button of the managers' card is for, by its command's name."""
        return {c.name: c.for_builder or c.description for c in self.values() if c.button}

    def manager_menu(self) -> MenuItems:
        return _menu([each for each in self.values() if each.audience in ("members", "managers")])


def _menu(commands: list[Command], is_own_bot: bool = False) -> MenuItems:
    return tuple(
        (each.name, tr(each.description))
        for each in commands
        if each.is_listed and not (is_own_bot and each.action.bind().needs_main_bot)
    )
