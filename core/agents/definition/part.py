"""What every part of a definition shares, and how its faults are put into words."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from core.errors import Refusal

Shape = TypeVar("Shape", bound=BaseModel)

Label = Annotated[str, Field(min_length=1, max_length=64)]
Prose = Annotated[str, Field(max_length=4000)]
ToolName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,29}$")]


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def require_distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(name.casefold() for name in names).items():
        require(count == 1, f"two {what} are named '{name}', so rename one")


def validated(shape: type[Shape], fields: Any) -> Shape:
    """Raises a Refusal that names the place of the first fault, and how to mend it."""
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    steps = [f"item {step + 1}" if isinstance(step, int) else f"'{step}'" for step in fault["loc"]]
    where, limits = ", ".join(steps) or "it", fault.get("ctx", {})
    known = f"; use {', '.join(shape.model_fields)}" if len(steps) == 1 else ""
    keys = "must be a list of keys with values, such as 'name: Clinic desk'"
    reasons = {
        "model_type": keys,
        "model_attributes_type": keys,
        "missing": "is missing, so add it",
        "extra_forbidden": f"is not a known key{known}",
        "invalid_key": f"is not a known key{known}",
        "string_too_short": "is empty, so write something there",
        "string_too_long": f"is too long; keep it to {limits.get('max_length')} characters",
        "too_long": f"has too many items; keep it to {limits.get('max_length')}",
        "too_short": "is empty, so add at least one",
        "string_type": "must be text, so put it in quotes",
        "string_pattern_mismatch": "must be up to 30 small Latin letters, digits or _",
        "literal_error": f"must be {limits.get('expected')}",
        "union_tag_invalid": f"must have one of these as its kind: {limits.get('expected_tags')}",
        "union_tag_not_found": "needs a kind, so add it",
        "tuple_type": "must be a list, with each item on a line that starts with '- '",
    }
    if fault["type"] == "value_error":
        raise Refusal(f"{where}: {limits['error']}" if steps else str(limits["error"]))
    raise Refusal(f"{where} {reasons.get(fault['type'], 'is wrong: ' + fault['msg'])}")
