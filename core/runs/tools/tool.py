"""A tool is a pydantic model: its fields are the arguments and its docstring is the description."""

import re
from abc import abstractmethod

from pydantic import BaseModel

from core.model.exchange import Schema
from core.model.structured import schema_of
from core.runs.run import Run


class Tool(BaseModel):
    @classmethod
    def describe(cls) -> Schema:
        return schema_of(cls, re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower())

    @classmethod
    def is_for(cls, run: Run) -> bool:
        """A tool that is not offered cannot be called either."""
        return True

    @abstractmethod
    async def use(self, run: Run) -> str:
        """Raises a Refusal to tell the model that the call was wrong."""
