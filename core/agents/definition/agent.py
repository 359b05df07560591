"""An agent's definition. It is validated the same way whether it was built by chat or by hand."""

from datetime import tzinfo
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from core.agents.definition.event import OutsideEvent
from core.agents.definition.flow import Flow, Output, Step
from core.agents.definition.page import REQUESTS, Collection, Screen, check_page
from core.agents.definition.part import Label, Part, require, require_distinct
from core.agents.definition.schedule import Schedule
from core.agents.definition.source import Source
from core.agents.definition.tools import Helper, Mcp, Server, ToolDefinition
from core.agents.definition.web_chat import Colour, SiteAddress
from core.errors import NotFound, Refusal
from core.language import tr, tr_noop
from core.people.time_zones import time_zone_named, zone_of


class Definition(Part):
    # The builder and the check writer learn from these descriptions what an agent can do.
    name: Label
    instructions: Annotated[str, Field(min_length=1, max_length=20_000)]
    greeting: str = Field("", max_length=2000, description="The first thing a visitor sees.")
    time_zone: str = Field("", description="The business's, as an IANA name.")
    check_figures: bool = Field(False, description="Code stops invented prices and contacts.")
    web_chat: bool = Field(False, description="Guests can use it in a browser, if it is public.")
    web_sites: tuple[SiteAddress, ...] = Field(
        (), max_length=20, description="The owner's sites that show the web chat."
    )
    colour: Colour = Field("", description="Of the web chat, as #rrggbb.")
    flow: tuple[Step, ...] = Field((), max_length=30, description="Fixed steps of a piece of work.")
    outputs: tuple[Output, ...] = Field(
        (), max_length=30, description="The text, table or file that the work must end in."
    )
    tools: tuple[ToolDefinition, ...] = Field(
        (),
        max_length=30,
        description="Writing documents, arithmetic, reading a web page, sending e-mail, handing"
        " over to human staff, and calling HTTP APIs and MCP servers.",
    )
    helpers: tuple[Helper, ...] = Field(
        (), max_length=10, description="Agents that it delegates to."
    )
    schedules: tuple[Schedule, ...] = Field(
        (), max_length=10, description="Timed messages to a manager, a chat or visitors."
    )
    events: tuple[OutsideEvent, ...] = Field(
        (), max_length=10, description="Messages that an outside system's webhook causes."
    )
    sources: tuple[Source, ...] = Field(
        (), max_length=10, description="Web pages, sites and shared sheets that it keeps reading."
    )
    collections: tuple[Collection, ...] = Field(
        (),
        max_length=10,
        description="Each person's own lists, or what they send to the staff: orders, leave with"
        " approvers, and bookings in its own calendar, with reminders and no overlaps.",
    )
    page: tuple[Screen, ...] = Field(
        (), max_length=10, description="Screens of buttons, forms and lists. The first opens first."
    )
    never_send: tuple[Annotated[str, Field(max_length=2000)], ...] = Field(
        (), max_length=500, description="Files that it answers from but never sends. Set by hand."
    )

    @field_validator("time_zone")
    @classmethod
    def _proper_zone(cls, typed: str) -> str:
        try:
            return typed and time_zone_named(typed)
        except Refusal as refusal:
            raise ValueError(str(refusal).rstrip(".")) from None

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        require_distinct(
            (step.id for step in self.flow), tr_noop("two steps are named '{name}', so rename one")
        )
        require_distinct(
            (output.name for output in self.outputs),
            tr_noop("two outputs are named '{name}', so rename one"),
        )
        require_distinct(
            (tool.name for tool in self.tools),
            tr_noop("two tools are named '{name}', so rename one"),
        )
        require_distinct(
            (helper.name for helper in self.helpers),
            tr_noop("two helpers are named '{name}', so rename one"),
        )
        require_distinct(
            (schedule.name for schedule in self.schedules),
            tr_noop("two schedules are named '{name}', so rename one"),
        )
        require_distinct(
            (event.name for event in self.events),
            tr_noop("two events are named '{name}', so rename one"),
        )
        require_distinct(
            (source.url for source in self.sources),
            tr_noop("two sources have the url '{name}', so remove one"),
        )
        self.graph.check()
        check_page(self.page, self.collections, has_flow=bool(self.outputs))
        for helper in self.helpers:
            for name in helper.tools:
                has_tool = any(tool.name == name for tool in self.tools)
                require(
                    has_tool,
                    tr(
                        "helper '{helper}' names '{tool}', which the agent lacks",
                        helper=helper.name,
                        tool=name,
                    ),
                )
        for schedule in self.schedules:
            can_run = self.outputs or schedule.action != "run"
            require(
                can_run,
                tr("schedule '{name}' starts a run, but there is no output", name=schedule.name),
            )
        return self

    @cached_property
    def graph(self) -> Flow:
        return Flow(self.flow, self.outputs)

    @property
    def welcome(self) -> str:
        return self.greeting or tr("Hello! This is {name}. How can I help?", name=self.name)

    @property
    def programs(self) -> set[tuple[str, ...]]:
        """Returns the commands of the MCP servers that the agent would start on this machine."""
        return {tool.command for tool in self.tools if isinstance(tool, Mcp) and tool.command}

    @cached_property
    def servers(self) -> list[Server]:
        """Returns the tools that call a server of the owner's choice."""
        return [tool for tool in self.tools if isinstance(tool, Server)]

    @cached_property
    def staff_collections(self) -> list[Collection]:
        """Returns the collections that are for the staff, with the `staff` tool's requests."""
        requests = [REQUESTS] if any(tool.kind == "staff" for tool in self.tools) else []
        return [*(each for each in self.collections if each.for_staff), *requests]

    @property
    def zone(self) -> tzinfo:
        return zone_of(self.time_zone)

    @property
    def zoned_schedules(self) -> list[Schedule]:
        """Returns the schedules, with the business's time zone in those that name none."""
        return [
            each.model_copy(update={"time_zone": each.time_zone or self.time_zone})
            for each in self.schedules
        ]

    def may_send(self, path: str) -> bool:
        return path.casefold() not in map(str.casefold, self.never_send)

    def collection(self, name: str) -> Collection:
        for collection in self.collections:
            if collection.name == name:
                return collection
        raise NotFound(tr("There is no such collection."))

    def fields(self) -> dict[str, Any]:
        """Returns the definition as JSON data, in the form that is stored and exported."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def behaves_like(self, other: "Definition") -> bool:
        """Tells whether two definitions are equal apart from what their pages show."""
        no_page = dict.fromkeys(("greeting", "page", "web_chat", "web_sites", "colour"))
        return self.fields() | no_page == other.fields() | no_page
