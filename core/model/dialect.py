"""What a compatible server has been found to insist on, from the words of its refusals."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import orjson

from core.model.exchange import Reply, Request

_FORMAT = re.compile(
    r"response.?format|text\.format|json.?(schema|object|mode)|structured.output", re.IGNORECASE
)
_SIGNATURE = re.compile(r"thought.?signature", re.IGNORECASE)
_UNWANTED = re.compile(
    r"unsupported|unknown|unrecogni[sz]ed|unexpected|not (permitted|allowed|supported)",
    re.IGNORECASE,
)
_STANDARD = {"role", "content", "tool_calls"}


@dataclass(frozen=True, slots=True)
class Dialect:
    is_openai: bool = False
    format: Literal["json_schema", "json_object", "none"] = "json_schema"
    wants_reasoning: bool = False
    wants_signatures: bool = False
    refused_fields: frozenset[str] = frozenset()

    def instructions(self, request: Request) -> str:
        if self.is_openai or not request.answer:
            return request.instructions
        # Some servers ignore the format, and others enforce it without showing it to the model.
        shape = orjson.dumps(request.answer.parameters).decode()
        return f"{request.instructions}\n\nAnswer with one JSON object of this schema:\n{shape}"

    def after(self, request: Request, refusal: str) -> "Dialect":
        """The dialect to try next, which is the same one if the refusal teaches nothing."""
        if self.is_openai:
            return self
        if request.answer and self.format != "none" and _FORMAT.search(refusal):
            return replace(self, format="json_object" if self.format == "json_schema" else "none")
        if _UNWANTED.search(refusal):
            named = _optional_fields(request) & set(re.findall(r"\w+", refusal))
            if named - self.refused_fields:
                return replace(self, refused_fields=self.refused_fields | named)
        elif "reasoning_content" in refusal:
            return replace(self, wants_reasoning=True)
        elif _SIGNATURE.search(refusal):
            return replace(self, wants_signatures=True)
        return self


def _optional_fields(request: Request) -> set[str]:
    replies = [each for each in request.messages if isinstance(each, Reply)]
    echoed = {name for reply in replies for message in reply.echo for name in message}
    return (echoed - _STANDARD) | {"stream_options"}
