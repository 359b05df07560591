"""The form in which a manager adds or edits an output. Nothing changes until they press Save."""

from typing import Any, get_args

from core.agents.definition.flow import FileType, Format
from core.builder import edits
from core.chat import building
from core.chat.actions import action
from core.chat.drawing import heading
from core.chat.turn import Turn
from core.errors import Refusal
from core.messages import Text

Fields = dict[str, Any]

_LABELS = {
    "name": "Name",
    "format": "Format",
    "description": "Description",
    "from_step": "Step",
    "file_type": "File type",
    "columns": "Columns",
}
_ONLY_FOR = {"file_type": "file", "columns": "table"}
_WHEN_EMPTY = {"from_step": "all runs", "file_type": "as described", "columns": "any"}
_QUESTIONS = {
    "name": "What is the output called?",
    "description": "What must it hold?",
    "columns": "Which columns must it have? Put commas between them.",
}


@action
def edit_output(turn: Turn, name: str) -> None:
    for output in building.newest(turn).outputs:
        if output.name == name:
            show_output_form(turn, output.model_dump(mode="json"), replacing=name)
            return
    raise Refusal("There is no such output. It may have been changed.")


@action
def show_output_form(turn: Turn, fields: Fields, replacing: str = "") -> None:
    has_flow, form = bool(building.newest(turn).flow), {"fields": fields, "replacing": replacing}
    shown = [key for key in _LABELS if _applies(key, fields) and (key != "from_step" or has_flow)]
    buttons = [turn.button(_LABELS[key], ask_output_field, key=key, **form) for key in shown]
    buttons.append(turn.button("Save", save_output, **form))
    if replacing:
        buttons.append(turn.button("Remove it", remove_output, name=replacing))
    turn.say(
        heading("Edit an output" if replacing else "Add an output"),
        *(Text(_spelt(key, fields.get(key)), label=f"{_LABELS[key]}:") for key in shown),
        "" if replacing else "It takes the place of any output on the same path.",
        buttons=buttons,
    )


def _applies(key: str, fields: Fields) -> bool:
    return key not in _ONLY_FOR or _ONLY_FOR[key] == fields.get("format")


def _spelt(key: str, value: Any) -> str:
    return (", ".join(value) if isinstance(value, list) else value) or _WHEN_EMPTY.get(
        key, "not set"
    )


@action
def ask_output_field(turn: Turn, key: str, fields: Fields, replacing: str) -> None:
    form = {"key": key, "fields": fields, "replacing": replacing}
    tasks = [step.id for step in building.newest(turn).flow if step.task]
    choices = {
        "format": get_args(Format),
        "file_type": get_args(FileType),
        "from_step": ["", *tasks],
    }
    if key in choices:
        buttons = [
            turn.button(_spelt(key, c), set_output_field, answer=c, **form) for c in choices[key]
        ]
        turn.say(f"{_LABELS[key]}:", buttons=buttons)
    else:
        turn.ask(_QUESTIONS[key], set_output_field, **form)


@action
def set_output_field(turn: Turn, key: str, answer: str, fields: Fields, replacing: str) -> None:
    columns = [each.strip() for each in answer.split(",") if each.strip()]
    show_output_form(turn, fields | {key: columns if key == "columns" else answer}, replacing)


@action
def save_output(turn: Turn, fields: Fields, replacing: str) -> None:
    kept = {key: value for key, value in fields.items() if _applies(key, fields)}
    building.save(turn, edits.with_output(building.newest(turn), kept, replacing))


@action
def remove_output(turn: Turn, name: str) -> None:
    definition = building.newest(turn)
    others = [each.model_dump() for each in definition.outputs if each.name != name]
    building.save(turn, edits.changed(definition, outputs=others))
