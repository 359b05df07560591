"""What an agent is: data, validated the same way whether it was built by chat or by hand."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from core.errors import Refusal

Shape = TypeVar("Shape", bound=BaseModel)


class Definition(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    name: Annotated[str, Field(min_length=1, max_length=64)]
    instructions: Annotated[str, Field(min_length=1, max_length=20_000)]
    greeting: Annotated[str, Field(max_length=2000)] = ""

    @property
    def welcome(self) -> str:
        return self.greeting or f"Hello! This is {self.name}. How can I help?"

    def behaves_like(self, other: "Definition") -> bool:
        """Whether the two differ at most in the page that a visitor opens."""
        return self.model_copy(update={"greeting": other.greeting}) == other


def validated(shape: type[Shape], fields: Any) -> Shape:
    """Raises a Refusal that names the first wrong key and how to mend it."""
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key, *inside = fault["loc"] or ("",)
    where = f"'{key}'" + "".join(
        f", item {int(part) + 1}" for part in inside[:1] if part != "[key]"
    )
    limits = fault.get("ctx", {})
    reasons = {
        "model_type": "it must be a list of keys with values, such as 'name: Clinic desk'",
        "missing": f"{where} is missing, so add it",
        "extra_forbidden": f"{where} is not a known key; use {', '.join(shape.model_fields)}",
        "invalid_key": f"{where} is not a known key; use {', '.join(shape.model_fields)}",
        "string_too_short": f"{where} is empty, so write something there",
        "string_too_long": f"{where} is too long; keep it to {limits.get('max_length')} characters",
        "string_type": f"{where} must be text, so put it in quotes",
        "literal_error": f"{where} must be {limits.get('expected')}",
        "tuple_type": f"{where} must be a list, with each item on a line that starts with '- '",
        "value_error": f"{where} {limits.get('error')}",
    }
    raise Refusal(reasons.get(fault["type"], f"{where} is wrong: {fault['msg']}"))
