"""A manager's manual edits to a definition. Each is validated like any other build."""

from typing import Any

from core.agents.definition.agent import Definition
from core.agents.definition.flow import END, Output
from core.agents.definition.part import validated
from core.agents.definition.tools import AnyTool
from core.errors import Refusal
from core.language import tr


def changed(definition: Definition, **fields: Any) -> Definition:
    """Returns the definition with these fields replaced, or refuses if the result is invalid."""
    try:
        return validated(Definition, definition.fields() | fields)
    except Refusal as refusal:
        raise Refusal(
            tr("That cannot be saved: {fault}. The agent stays as it was.", fault=refusal)
        ) from None


def with_output(definition: Definition, fields: dict[str, Any], replacing: str) -> Definition:
    """Returns the definition with an output added, which replaces any named `replacing`.

    A new or moved output takes over the paths through its step. Other outputs keep the rest.
    """
    outputs = [each for each in definition.outputs if each.name != replacing]
    step = str(fields.get("from_step", ""))
    name = str(fields.get("name", "")).strip()
    if any(each.name.casefold() == name.casefold() for each in outputs):
        raise Refusal(
            tr("There is already an output named {name}. Edit it, or use another name.", name=name)
        )
    if any((each.name, each.from_step) == (replacing, step) for each in definition.outputs):
        in_place = (
            fields if each.name == replacing else each.model_dump() for each in definition.outputs
        )
        return changed(definition, outputs=list(in_place))
    outputs = [kept for each in outputs for kept in _move_off_paths(definition, each, step)]
    return changed(definition, outputs=[*(each.model_dump() for each in outputs), fields])


def _move_off_paths(definition: Definition, output: Output, step: str) -> list[Output]:
    """Moves an output off the paths through `step`. Returns a copy for each path end left to it."""
    graph = definition.graph

    def shares_a_path(other: str) -> bool:
        return (
            not other
            or not step
            or other in graph.reachable_from(step)
            or step in graph.reachable_from(other)
        )

    if not shares_a_path(output.from_step):
        return [output]
    ends = [
        each.id
        for each in graph.steps.values()
        if END in graph.next_steps(each).values()
        and each.id in graph.reachable_from(output.from_step or graph.first)
        and not shares_a_path(each.id)
    ]
    names = [output.name] if len(ends) == 1 else [f"{output.name} ({end})"[:64] for end in ends]
    moves = zip(names, ends, strict=True)
    return [output.model_copy(update={"name": name, "from_step": end}) for name, end in moves]


def with_tool(definition: Definition, new: AnyTool) -> Definition:
    """Returns the definition with `new` instead of the tool of the same name."""
    tools = [(new if tool.name == new.name else tool).model_dump() for tool in definition.tools]
    return changed(definition, tools=tools)
