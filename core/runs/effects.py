"""What tools want saved or shown. Effects wait for the commit, so a failed turn changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from sqlalchemy import Connection

from core.memory.history import StoredMessage
from core.memory.quota import Quota
from core.memory.space import Space
from core.messages.cards import Card

AFTER_WARNINGS = 100  # An effect with this `order` or a higher one is shown after any warnings.


@dataclass(frozen=True, slots=True)
class SaveTarget:
    """The transaction and the space that an effect is saved in."""

    db: Connection
    space: Space
    is_room: bool
    quota: Quota
    warn: Callable[[str], None]  # Tells the person that something could not be saved.


class ToolEffect:
    """Something that a tool wants saved or shown. A subclass overrides the methods it needs.

    An effect whose card has buttons is shown by a function in `core/chat/talk/effect_cards.py`.
    """

    order: ClassVar[int] = 50  # Effects are saved and shown from the lowest to the highest.
    is_single: ClassVar[bool] = False  # If True, a later effect of the same class replaces it.
    # If True, the turn's own messages are hidden from recall.
    hides_messages: ClassVar[bool] = False

    def supersedes(self, earlier: "ToolEffect") -> bool:
        return self.is_single and isinstance(earlier, type(self))

    def save(self, target: SaveTarget) -> str:
        """Saves the effect. Returns the line that later turns see in the conversation, if any."""
        return self.describe()

    def after_messages(self, target: SaveTarget, messages: Sequence[StoredMessage]) -> None:
        """Saves data that refers to the turn's `messages`: the person's, then the agent's."""

    def cards(self) -> list[Card]:
        """Returns the cards that are sent to the person after the answer."""
        return []

    def describe(self) -> str:
        """Describes, for the model, what the person saw."""
        return ""

    def evidence(self) -> str:
        """Describes, for the judge of a check, what the person saw."""
        return self.describe()


EffectT = TypeVar("EffectT", bound=ToolEffect)


class PendingEffects:
    """The effects of a turn that are not saved yet. Iteration is sorted by `order`."""

    def __init__(self) -> None:
        self._effects: list[ToolEffect] = []

    def __iter__(self) -> Iterator[ToolEffect]:
        return iter(sorted(self._effects, key=lambda each: each.order))

    def add(self, effect: ToolEffect) -> None:
        self._effects = [*(each for each in self._effects if not effect.supersedes(each)), effect]

    def discard(self, kind: type[ToolEffect]) -> None:
        self._effects = [each for each in self._effects if not isinstance(each, kind)]

    def of(self, kind: type[EffectT]) -> list[EffectT]:
        return [each for each in self._effects if isinstance(each, kind)]
