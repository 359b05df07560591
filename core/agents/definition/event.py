"""The schema of an event that an outside system posts to an agent."""

from typing import Literal, Self

from pydantic import Field, model_validator

from core.agents.definition.part import Part, Prose, ToolName, require
from core.language import tr


class OutsideEvent(Part):
    """JSON that the owner's own system posts, such as a closed ticket."""

    name: ToolName = Field(description="Such as ticket_closed.")
    to: Literal["manager", "chat", "person"] = "manager"
    reference: str = Field(
        "",
        max_length=200,
        description="Only for person: the dotted.path in the JSON of their opaque reference.",
    )
    action: Literal["say", "task"] = Field(
        "say", description="say: send the text. task: write one message as the text says."
    )
    text: Prose = Field(min_length=1, description="{dotted.path} is a value of the JSON.")

    @model_validator(mode="after")
    def _names_its_person(self) -> Self:
        require(
            bool(self.reference) == (self.to == "person"),
            tr("'reference' is needed with 'to: person', and only with it"),
        )
        return self
