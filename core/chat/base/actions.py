"""Actions: the typed functions that buttons, forms, questions and commands run.

A button carries only a token. The action's id and its arguments are stored under that token (see
`buttons.py`). An action checks rights when it runs, as the person who pressed.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeVar,
    get_type_hints,
)

from pydantic import TypeAdapter, ValidationError

from core.errors import Refusal
from core.language import tr, tr_noop

if TYPE_CHECKING:
    from core.chat.base.turn import Deferred, Turn

P = ParamSpec("P")
R = TypeVar("R")

EXPIRED = tr_noop("That button has expired, was already used, or is not for you.")

REGISTRY: dict[str, "Action[..., Any]"] = {}


@dataclass(frozen=True, slots=True)
class BoundAction:
    """An action with its arguments, in the form that is stored."""

    id: str
    arguments: dict[str, Any]

    @property
    def needs_main_bot(self) -> bool:
        return REGISTRY[self.id].needs_main_bot

    @property
    def takes_secret(self) -> bool:
        return REGISTRY[self.id].takes_secret

    def bind(self) -> "BoundAction":
        return self

    def given(self, **more: Any) -> "BoundAction":
        """Returns a copy with more arguments."""
        return replace(self, arguments=self.arguments | more)

    def run(self, turn: "Turn") -> "Deferred | None":
        """Runs the action. Refuses if this release has no such action with these arguments."""
        if self.id not in REGISTRY:
            raise Refusal(tr(EXPIRED))
        found = REGISTRY[self.id]
        deferred: Deferred | None = found(turn, **found.validate(self.arguments))
        return deferred


class Runnable(Protocol):
    """A bound action, or an action that needs no arguments."""

    def bind(self) -> BoundAction: ...


@dataclass(frozen=True, slots=True)
class AnswerHandler:
    """An action that lacks only the `answer` that a person will type."""

    action: BoundAction


@dataclass(frozen=True, slots=True)
class FormHandler:
    """An action that lacks only the `values` that a person will fill in."""

    action: BoundAction


class Action(Generic[P, R]):
    """A function of a turn and some arguments. It can be called now, or bound and run later."""

    _function: Callable[Concatenate["Turn", P], R]

    def __init__(
        self, action_id: str, *, needs_main_bot: bool = False, takes_secret: bool = False
    ) -> None:
        self.id = action_id
        self.needs_main_bot = needs_main_bot
        self.takes_secret = takes_secret

    def define(self, function: Callable[Concatenate["Turn", P], R]) -> "Action[P, R]":
        """Sets the action's function, and registers the action under its id."""
        if REGISTRY.setdefault(self.id, self) is not self:
            raise ValueError(f"Two actions have the id {self.id}.")
        self._function = function
        return self

    def __call__(self, turn: "Turn", /, *args: P.args, **kwargs: P.kwargs) -> R:
        if self.needs_main_bot:
            turn.require_main_bot()
        return self._function(turn, *args, **kwargs)

    def bind(self, *args: P.args, **kwargs: P.kwargs) -> BoundAction:
        """Binds the arguments, for a button. They must be storable as JSON."""
        return _bound(self, args, kwargs)

    def validate(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Converts stored arguments to the function's types. Refuses those that do not fit."""
        try:
            self.signature.bind(**stored)
            return {name: self._types[name].validate_python(each) for name, each in stored.items()}
        except (TypeError, ValidationError):
            raise Refusal(tr(EXPIRED)) from None

    @cached_property
    def signature(self) -> inspect.Signature:
        """Returns the function's signature without its first parameter, the turn."""
        parameters = list(inspect.signature(self._function).parameters.values())
        return inspect.Signature(parameters[1:])

    @cached_property
    def _types(self) -> dict[str, TypeAdapter[Any]]:
        hints = get_type_hints(self._function)
        return {name: TypeAdapter(hints[name]) for name in self.signature.parameters}


class _Decorator(Protocol):
    def __call__(self, function: Callable[Concatenate["Turn", P], R], /) -> Action[P, R]: ...


def action(
    action_id: str, *, needs_main_bot: bool = False, takes_secret: bool = False
) -> _Decorator:
    """Makes a function an action.

    The id and the names of the arguments are stored with buttons, so a change needs a migration.
    If `needs_main_bot` is set, it is refused in an agent's own bot, whose owner can read the
    chat. If `takes_secret` is set, its answer is a key, which is never shown or kept.
    """

    def decorate(function: Callable[Concatenate["Turn", P], R], /) -> Action[P, R]:
        made = Action[P, R](action_id, needs_main_bot=needs_main_bot, takes_secret=takes_secret)
        return made.define(function)

    return decorate


def on_answer(
    target: Action[Concatenate[str, P], Any], /, *args: P.args, **kwargs: P.kwargs
) -> AnswerHandler:
    """Binds all arguments except the first, which is `answer`, for `turn.ask`."""
    return AnswerHandler(_bound(target, args, kwargs, leaving="answer"))


def on_submit(
    target: Action[Concatenate[dict[str, str], P], Any], /, *args: P.args, **kwargs: P.kwargs
) -> FormHandler:
    """Binds all arguments except the first, which is `values`, for `form_button`."""
    return FormHandler(_bound(target, args, kwargs, leaving="values"))


def _bound(
    target: Action[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], leaving: str = ""
) -> BoundAction:
    names = list(target.signature.parameters)
    if leaving and names.pop(0) != leaving:
        raise TypeError(f"The first argument of {target.id} must be named {leaving}.")
    return BoundAction(target.id, dict(zip(names, args, strict=False)) | kwargs)
