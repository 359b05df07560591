"""A form as a Slack modal. Its fields travel in its button, so that opening it needs no lookup."""

from collections.abc import Iterator
from typing import Any

import orjson
from pydantic import TypeAdapter

from core.forms import Field
from core.messages import Address, Button

CALLBACK = "form"

_FIELDS = TypeAdapter(tuple[Field, ...])
_NO_FORM = "-"
_LONGEST_VALUE = 2000
_LONGEST_INPUT = 3000


def packed(button: Button) -> str:
    """A form too large for a button is asked a field at a time instead."""
    fields = _FIELDS.dump_json(button.fields, exclude_defaults=True).decode()
    return fields if button.fields and len(fields) <= _LONGEST_VALUE else _NO_FORM


def _plain(text: str, longest: int) -> dict[str, Any]:
    return {"type": "plain_text", "text": text[:longest], "emoji": False}


def view_for(action: dict[str, Any], address: Address) -> dict[str, Any] | None:
    if action["value"] == _NO_FORM:
        return None
    return {
        "type": "modal",
        "callback_id": CALLBACK,
        "title": _plain(action["text"]["text"], 24),
        "submit": _plain("Save", 24),
        "private_metadata": orjson.dumps(
            [action["action_id"], address.chat, address.thread]
        ).decode(),
        "blocks": [_input(field) for field in _FIELDS.validate_json(action["value"])],
    }


def _input(field: Field) -> dict[str, Any]:
    options = {each: {"text": _plain(each, 75), "value": each} for each in field.choices}
    element: dict[str, Any]
    initial: dict[str, Any]
    if options:
        element = {"type": "static_select", "options": list(options.values())}
        initial = {"initial_option": options.get(field.value)}
    elif field.type == "date":
        element, initial = {"type": "datepicker"}, {"initial_date": field.value}
    else:
        element = {"type": "plain_text_input", "multiline": field.type == "long_text"}
        element["max_length"] = min(field.longest, _LONGEST_INPUT)
        initial = {"initial_value": field.value}
    element |= {key: value for key, value in initial.items() if value}
    return {
        "type": "input",
        "block_id": field.name,
        "label": _plain(field.label, 2000),
        "optional": not field.required or field.type == "yes_no",
        "element": {**element, "action_id": "value"},
    }


def values_of(view: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, block in view["state"]["values"].items():
        state = block["value"]
        chosen = (state.get("selected_option") or {}).get("value")
        yield name, chosen or state.get("selected_date") or state.get("value") or ""
