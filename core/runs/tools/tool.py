"""The base types for tools.

A built-in tool is a pydantic model. Its fields are the arguments, and its docstring is the
description that the model reads.
"""

import functools
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from pydantic import BaseModel

from core.errors import Refusal
from core.model.schemas import loosened
from core.model.structured import schema_of
from core.model.types import Schema, ToolCall
from core.runs.effects import ToolEffect
from core.runs.results import TurnEnd
from core.runs.run import Run


@dataclass(frozen=True, slots=True)
class ToolReply:
    """A tool's result together with an effect to save or show."""

    text: str  # The result that the model gets.
    effect: ToolEffect


ToolOutput = str | ToolReply | TurnEnd


@dataclass(frozen=True, slots=True)
class BoundTool:
    """A tool that is bound to one run. The model can call only the tools that it is offered."""

    schema: Schema
    # Raises a Refusal to tell the model what went wrong.
    use: Callable[[ToolCall], Awaitable[ToolOutput]]
    # Only an external tool's calls stay in the conversation. The other tools read the space or the
    # agent's files, and a copy of what they read would outlive a deleted file.
    is_external: bool = False
    is_look_up: bool = False  # Whether it is an external tool that only reads.
    part: str = ""  # Its name on its MCP server.


@functools.cache
def _schema_of_tool(tool: type[BaseModel]) -> Schema:
    schema = schema_of(tool, re.sub(r"(?<!^)(?=[A-Z])", "_", tool.__name__).lower())
    # Models get flat arguments right without strict mode, which makes each request longer.
    if "$defs" in schema.parameters:
        return schema
    return replace(schema, parameters=loosened(schema.parameters), strict=False)


class Tool(BaseModel):
    # True if the model does not need the result, so any text with the call is already its answer.
    needs_no_result: ClassVar[bool] = False
    # True if it only puts buttons under that answer, so that the model is not asked again.
    ends_answer: ClassVar[bool] = False
    keeps_text: ClassVar[bool] = False  # True if its text is stored, as in a note or a record.

    @classmethod
    def tool_schema(cls) -> Schema:
        """Returns the tool's schema. Its name is the class name in snake case."""
        return _schema_of_tool(cls)

    @classmethod
    def offer(cls, run: Run) -> BoundTool:
        """Returns the tool, bound to this run."""

        def use(call: ToolCall) -> Awaitable[ToolOutput]:
            if cls.keeps_text and run.state.has_read_others:
                raise Refusal("Nothing can be kept in a turn that has read other people's records.")
            return cls.read(call).use(run)

        return BoundTool(cls.schema_in(run), use)

    @classmethod
    def schema_in(cls, run: Run) -> Schema:
        """Returns the schema that this run is offered."""
        return cls.tool_schema()

    @classmethod
    def read(cls, call: ToolCall) -> "Tool":
        return cls.model_validate_json(call.arguments or "{}")

    @classmethod
    def is_for(cls, run: Run) -> bool:
        """Tells whether the tool is available in this run now."""
        return True

    @abstractmethod
    async def use(self, run: Run) -> ToolOutput: ...
