"""`/canvas`: shows the flow, with forms for editing its steps, outputs and instructions by hand."""

from typing import Any, get_args

from babel.lists import format_list

from core.agents.definition.agent import Definition
from core.agents.definition.flow import END, FileType, Format, Output, Step
from core.builder import edits
from core.builder.flow_merging import as_text
from core.chat.base.actions import action, on_submit
from core.chat.base.cards import clipped, heading
from core.chat.base.forms import FORMATS, Codes, conflict, decoded, form_button, format_codes
from core.chat.base.turn import Turn
from core.chat.manage import builder
from core.errors import Refusal
from core.forms import Field, nonempty_lines
from core.language import current_language, tr, tr_noop
from core.messages.cards import NODE_KINDS, Blocks, Button, Card, Diagram, Node, Text

_CHANGED = tr_noop("That part has been changed since this form was drawn. Open it again.")


def _refuse_if_changed(now: Step | Output | None, seen: dict[str, Any]) -> None:
    stored = now.model_dump(mode="json") if now else {}
    if stored == seen:
        return
    path_names = [[path["name"] for path in each.get("paths", ())] for each in (stored, seen)]
    if now is None or path_names[0] != path_names[1]:  # The form's fields no longer fit.
        raise Refusal(tr(_CHANGED))
    raise conflict(stored, *(as_text(stored[key]) for key in stored if stored[key] != seen[key]))


def output_button(turn: Turn, definition: Definition, label: str, output: Output | None) -> Button:
    """Returns a button with the form that edits an output, or adds one if `output` is None."""
    current = output or Output.model_construct(name="", format="text")
    all_runs = tr("all runs")
    formats = format_codes(*get_args(Format))
    steps = (all_runs, *(step.id for step in definition.flow if step.task))
    default_step = all_runs if output else ""
    fields = [
        Field("name", tr("Output name"), value=current.name, longest=64),
        Field(
            "format",
            tr("Format"),
            "choice",
            tuple(formats),
            value=tr(FORMATS[current.format]) if output else "",
        ),
        Field("description", tr("Description"), "long_text", (), False, current.description, 4000),
        Field(
            "from_step",
            tr("Step"),
            "choice",
            steps,
            value=current.from_step if current.from_step in steps else default_step,
        ),
        Field(
            "file_type", tr("File type"), "choice", get_args(FileType)[1:], False, current.file_type
        ),
        Field(
            "columns", tr("Columns, one a line"), "long_text", (), False, "\n".join(current.columns)
        ),
    ]
    shown = [field for field in fields if definition.flow or field.name != "from_step"]
    return form_button(
        turn,
        label,
        shown,
        on_submit(
            save_output,
            seen=output.model_dump(mode="json") if output else None,
            codes={"format": formats, "from_step": {all_runs: ""}},
        ),
    )


@action("save_output")
def save_output(
    turn: Turn, values: dict[str, str], seen: dict[str, Any] | None, codes: Codes
) -> None:
    """Saves an output's form. Refuses if the output has changed from `seen` meanwhile."""
    definition = builder.newest(turn)
    if seen:
        now = next((each for each in definition.outputs if each.name == seen["name"]), None)
        _refuse_if_changed(now, seen)
    values = decoded(values, codes)
    fields = {
        **values,
        "from_step": values.get("from_step", ""),
        "file_type": values["file_type"] if values["format"] == "file" else "",
        "columns": nonempty_lines(values["columns"]),
    }
    if values["format"] != "table" and seen and fields["columns"] == seen["columns"]:
        fields["columns"] = []  # They were the table's, and nobody has typed them now.
    name = seen["name"] if seen else ""
    builder.save(turn, edits.with_output(definition, fields, name), replacing=[("outputs", name)])


@action("remove_output")
def remove_output(turn: Turn) -> None:
    """Removes the agent's outputs. Only an agent without a flow may have none."""
    builder.save(turn, edits.changed(builder.newest(turn), outputs=[]))


def step_button(turn: Turn, definition: Definition, label: str, step: Step) -> Button:
    """Returns a button with the form that edits a step of the flow."""
    kind = step.kind
    ids = [each.id for each in definition.flow]
    later = (*ids[ids.index(step.id) + 1 :], END)
    following = tr("the following step")
    fields = [
        Field(kind, tr(NODE_KINDS[kind]), "long_text", value=getattr(step, kind), longest=4000)
    ]
    if step.question:
        fields.append(
            Field(
                "options",
                tr("Buttons, one a line"),
                "long_text",
                (),
                False,
                "\n".join(step.options),
            )
        )
    for number, path in enumerate(step.paths):
        fields.append(
            Field(
                f"when {number}",
                tr("{path}: when", path=path.name),
                "text",
                (),
                False,
                path.when,
                4000,
            )
        )
        fields.append(
            Field(
                f"next {number}",
                tr("{path}: go to", path=path.name),
                "choice",
                later,
                value=path.next,
            )
        )
    if not step.branch:
        fields.append(
            Field("next", tr("Then"), "choice", (following, *later), value=step.next or following)
        )
    return form_button(
        turn,
        label,
        fields,
        on_submit(save_step, seen=step.model_dump(mode="json"), codes={"next": {following: ""}}),
    )


@action("save_step")
def save_step(turn: Turn, values: dict[str, str], seen: dict[str, Any], codes: Codes) -> None:
    """Saves a step's form. Refuses if the step has changed from `seen` meanwhile."""
    definition = builder.newest(turn)
    flow = [each.model_dump(mode="json") for each in definition.flow]
    _refuse_if_changed(
        next((each for each in definition.flow if each.id == seen["id"]), None), seen
    )
    paths = [
        p | {"when": values[f"when {n}"], "next": values[f"next {n}"]}
        for n, p in enumerate(seen["paths"])
    ]
    flow[flow.index(seen)] = seen | {
        **{kind: values.get(kind, "") for kind in ("task", "question", "branch")},
        "options": nonempty_lines(values.get("options", "")),
        "next": decoded(values, codes).get("next", ""),
        "paths": paths,
    }
    builder.save(turn, edits.changed(definition, flow=flow))


def basics_fields(definition: Definition) -> list[Field]:
    return [
        Field("name", tr("Name"), value=definition.name, longest=64),
        Field("greeting", tr("Greeting"), "long_text", (), False, definition.greeting, 2000),
        Field(
            "instructions",
            tr("Instructions"),
            "long_text",
            value=definition.instructions,
            longest=20_000,
        ),
    ]


def basics_button(turn: Turn, definition: Definition, label: str) -> Button:
    """Returns a button with the form that edits the agent's name, greeting and instructions."""
    fields = basics_fields(definition)
    return form_button(
        turn, label, fields, on_submit(save_basics, seen=[field.value for field in fields])
    )


@action("save_basics")
def save_basics(turn: Turn, values: dict[str, str], seen: list[str]) -> None:
    """Saves the name, greeting and instructions. Refuses if they have changed from `seen`."""
    definition = builder.newest(turn)
    now = [definition.name, definition.greeting, definition.instructions]
    if seen != now:
        raise conflict(now, *(theirs for theirs in now if theirs not in seen))
    builder.save(turn, edits.changed(definition, **values))


def output_summary(output: Output) -> str:
    if output.format == "file" and output.file_types:
        return format_list(list(output.file_types), "or", locale=current_language())
    return tr(FORMATS[output.format])


@action("show_canvas")
def show_canvas(turn: Turn) -> None:
    definition = builder.newest(turn)
    if turn.is_on_site:
        turn.say(Text(f"/a/{turn.managed().slug}/canvas", "link", tr("Open the canvas")))
        return
    graph = definition.graph
    written = {step.id for step in definition.flow}
    basics = basics_button(turn, definition, tr("Name and instructions"))
    nodes = [Node("start", "agent", definition.name, clipped(definition.instructions, 60), basics)]
    for step in graph.steps.values():
        form = (
            step_button(turn, definition, tr("Step {step}", step=step.id), step)
            if step.id in written
            else None
        )
        text = clipped(getattr(step, step.kind), 60)
        nodes.append(Node(f"step {step.id}", step.kind, step.id, text, form))
    for output in definition.outputs:
        form = output_button(turn, definition, tr("Output {name}", name=output.name), output)
        nodes.append(
            Node(f"output {output.name}", "output", output.name, output_summary(output), form)
        )
    add_buttons = (output_button(turn, definition, tr("Add output"), None),)
    title = heading(
        tr("{name}, version {version}", name=definition.name, version=turn.managed().newest)
    )
    hint = Text(tr("Choose a step or an output to edit it. A new output replaces any on its path."))
    turn.send(Card(Blocks((title, hint, Diagram(tuple(nodes), add_buttons)))))
