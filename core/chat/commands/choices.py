"""A form's choices are shown in the person's language, and stored as codes."""

from core.agents.definition.flow import Format
from core.language import phrase, tr

# For each field, the code behind each label. It travels with the form, since the person's
# language may change between drawing and saving.
Codes = dict[str, dict[str, str]]

FORMATS: dict[Format, str] = {
    "text": phrase("text"),
    "file": phrase("file"),
    "table": phrase("table"),
}


def format_codes(*formats: Format) -> dict[str, str]:
    return {tr(FORMATS[each]): each for each in formats}


def decoded(values: dict[str, str], codes: Codes) -> dict[str, str]:
    return {name: codes.get(name, {}).get(value, value) for name, value in values.items()}
