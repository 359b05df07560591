"""Lets a manager call a tool by hand and see its real answer. No model takes part."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from core.chat.base.actions import action, on_submit
from core.chat.base.cards import (
    Item,
    clipped,
    confirmation_of,
    heading,
    quote,
    show_list,
)
from core.chat.base.forms import form_button
from core.chat.base.turn import Deferred, Turn
from core.errors import Refusal
from core.forms import Field
from core.language import tr
from core.memory import history
from core.messages.cards import Text, Upload
from core.model.types import Json, ToolCall
from core.runs import lifecycle, toolbox
from core.runs.context import RunInput
from core.runs.external import readable
from core.runs.pause import Consent
from core.runs.results import NeedsConsent
from core.runs.run import Run
from core.runs.servers.schemas import types_of
from core.runs.tools.tool import BoundTool

T = TypeVar("T")
Choice = tuple[str, str]  # A tool's name in the definition, and its name on an MCP server if any.

_MOST_FIELDS = 20
_ALL = "(all)"  # The field that holds all the arguments as JSON.
_MOST_OPTIONS = 12
_LONGEST_SHOWN = 2500
_STRAIGHT_QUOTES = str.maketrans("“”", '""')  # Phones and Slack curl typed quotes.


@action("choose_trial")
def choose_trial(turn: Turn, choices: list[Choice], skip: int = 0) -> Deferred | None:
    turn.managed()
    if len(choices) == 1:
        return offer_trial(turn, *choices[0])
    items = [Item(part or name, offer_trial.bind(name, part)) for name, part in choices[skip:]]
    lead = tr("Press a tool to try it.")
    show_list(turn, [lead], items, more=lambda skip: choose_trial.bind(choices, skip), skip=skip)
    return None


def _with_tool(
    turn: Turn,
    choice: Choice,
    work: Callable[[Run, BoundTool], Awaitable[T]],
    then: Callable[[Turn, T], None],
) -> Deferred:
    """Binds the newest version's tool to the manager's own space, as a turn of theirs would."""
    name, part = choice
    agent = turn.managed()
    space = turn.own_space_in(agent)
    run_input = RunInput(turn.event.digest, "")
    runtime = turn.services.runtime
    conversation_id = history.latest(turn.db, space)
    run = lifecycle.prepare(turn.db, runtime, turn.person, agent, space, conversation_id, run_input)

    async def bind_and_work() -> T:
        offers = (await toolbox.defined(run)).get(name, [])
        if (tool := next((each for each in offers if each.part == part), None)) is None:
            fault = run.state.faults.get(name)
            cause = tr(fault.value) if fault else tr("the agent no longer has it")
            raise Refusal(tr("That tool cannot be tried: {cause}.", cause=cause))
        try:
            return await work(run, tool)
        finally:
            run.external.end_sessions(is_paused=False)

    return turn.after(bind_and_work, then)


@action("offer_trial", needs_main_bot=True)
def offer_trial(turn: Turn, name: str, part: str) -> Deferred:
    """Shows the form for a tool's parameters, in private: the answer is the manager's own."""

    async def itself(run: Run, tool: BoundTool) -> BoundTool:
        return tool

    def show(turn: Turn, tool: BoundTool) -> None:
        turn.managed()
        turn = turn.in_private_with_notice()
        if fields := _fields(tool.schema.parameters):
            button = form_button(
                turn, tr("Fill in and send"), fields, on_submit(try_tool, name, part)
            )
        else:
            button = turn.button(tr("Send"), try_tool.bind({}, name, part))
        turn.say(
            heading(tr("Try {tool}", tool=clipped(part or name, 64))),
            quote(clipped(tool.schema.description, 400)),
            tr("This really calls its server, in your own name. A change asks you first."),
            buttons=[button],
        )

    return _with_tool(turn, (name, part), itself, show)


def _fields(schema: Json) -> list[Field]:
    """Returns a field for each parameter, or one for them all if they are too many for a form."""
    required, properties = schema.get("required", ()), schema["properties"]
    if len(properties) > _MOST_FIELDS:
        needed = {name: properties[name] for name in required}
        return [_field(_ALL, "", {"type": "object", "properties": needed}, is_required=True)]
    labels = [readable.name_of(name) for name in properties]
    fields = [
        _field(
            name, label if labels.count(label) == 1 else name, each, is_required=name in required
        )
        for label, (name, each) in zip(labels, properties.items(), strict=True)
    ]
    return sorted(fields, key=lambda each: not each.required)


def _field(name: str, label: str, schema: Json, *, is_required: bool) -> Field:
    if _kind(schema) in ("object", "array"):
        shape = json.dumps(_example(schema), ensure_ascii=False)
        label = clipped(f"{label}, JSON: {shape}".removeprefix(", "), 200)
        return Field(name, label, "long_text", (), is_required, longest=3000)
    label = clipped(f"{label} ({about})" if (about := schema.get("description")) else label, 80)
    options = ["true", "false"] if _kind(schema) == "boolean" else schema.get("enum", [])
    # A form compares a choice without case and with single spaces.
    plain = {o.casefold() for o in options if isinstance(o, str) and o and o == clipped(o, 60)}
    if 0 < len(plain) == len(options) <= _MOST_OPTIONS:
        return Field(name, label, "choice", tuple(options), is_required)
    return Field(name, label, required=is_required)


def _kind(schema: Json) -> str:
    return next((each for each in types_of(schema) if each != "null"), "")


def _example(schema: Json) -> Any:
    if _kind(schema) == "array":
        return [_example(schema["items"])]
    if _kind(schema) == "object":
        return {name: _example(each) for name, each in schema["properties"].items()}
    return {"number": 0, "integer": 0, "boolean": False}.get(_kind(schema), "")


def _arguments(values: dict[str, str], schema: Json) -> str:
    """Turns typed values into a call's arguments. Only a text is not read as JSON."""
    if _ALL in values:
        return values[_ALL].translate(_STRAIGHT_QUOTES)
    arguments: Json = {}
    for name, typed in values.items():
        if typed and name in schema["properties"]:
            arguments[name] = typed
            if _kind(schema["properties"][name]) != "string":
                with contextlib.suppress(ValueError, RecursionError):  # The tool names the fault.
                    arguments[name] = json.loads(typed.translate(_STRAIGHT_QUOTES))
    return json.dumps(arguments, ensure_ascii=False)


@action("try_tool", needs_main_bot=True)
def try_tool(
    turn: Turn, values: dict[str, str], name: str, part: str, agreed: Json | None = None
) -> Deferred:
    """Calls a tool with the values. A change is first shown, and made when it is `agreed`."""

    async def call(run: Run, tool: BoundTool) -> str | NeedsConsent:
        tool_call = ToolCall("", tool.schema.name, _arguments(values, tool.schema.parameters))
        use = partial(toolbox.use, run, {tool_call.name: tool}, tool_call)
        run.state.agreed = Consent.model_validate(agreed) if agreed else None
        output = await use()
        if isinstance(output, NeedsConsent) and not (
            output.consent.is_change or output.consent.identity
        ):
            run.state.agreed = output.consent  # The manager has just asked for exactly this.
            output = await use()
        assert isinstance(output, str | NeedsConsent)
        return output

    def show(turn: Turn, output: str | NeedsConsent) -> None:
        turn.managed()
        if isinstance(output, NeedsConsent):
            confirmed = try_tool.bind(values, name, part, output.consent.model_dump(mode="json"))
            turn.confirm(confirmation_of(output.consent), tr("Confirm"), confirmed)
            return
        again = turn.button(tr("Try it again"), offer_trial.bind(name, part))
        answer = Text(output[:_LONGEST_SHOWN], "code")
        turn.say(heading(tr("The agent would be told")), answer, buttons=[again])
        if len(output) > _LONGEST_SHOWN:
            turn.upload(Upload("answer.txt", output.encode()))

    return _with_tool(turn, (name, part), call, show)
