"""Selects the tools that a run has, and calls them."""

import asyncio
from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from core.agents.definition.tools import RESERVED, AnyTool, Builtin, Email, Http, Mcp
from core.errors import Refusal
from core.model.structured import explain
from core.model.types import ToolCall
from core.runs.external import http, mail, mcp_tools, web
from core.runs.results import TurnEnd
from core.runs.run import Run
from core.runs.servers.faults import ServerFault
from core.runs.tools.arithmetic import Calculate
from core.runs.tools.experience import Decline, ProposeLesson
from core.runs.tools.files import ReadFile, SendFile
from core.runs.tools.flow import CompleteStep, MakeDocument, MakeTable, StartRun
from core.runs.tools.memory import Forget, ReadResult, Remember, Search
from core.runs.tools.offers import LackAnswer, OfferChoices
from core.runs.tools.query import Query
from core.runs.tools.records import ListRecords, OfferTimes, RemoveRecord, SaveRecord
from core.runs.tools.reminders import Remind, StopReminder
from core.runs.tools.staff import DraftStaffRequest
from core.runs.tools.tool import BoundTool, Tool, ToolReply

# The built-in tools that stay inside the space. Their order keeps most of the list cacheable.
FOR_THE_AGENT: tuple[type[Tool], ...] = (
    *(Remember, Forget, Search, Decline, Remind, LackAnswer, OfferChoices),
    *(ReadFile, SendFile, StopReminder, ProposeLesson),
    *(ListRecords, SaveRecord, RemoveRecord, OfferTimes, Query),
    *(StartRun, CompleteStep, MakeDocument, MakeTable, ReadResult),
)
FOR_A_HELPER: tuple[type[Tool], ...] = (Search, ReadFile, Query)
# These have no effect. A run that may only write its message gets no others.
_READ_ONLY: tuple[type[Tool], ...] = (Search, ReadFile, ListRecords, Query, ReadResult)
_PROTECTED = RESERVED & {tool.tool_schema().name for tool in FOR_THE_AGENT}


async def defined(run: Run) -> dict[str, list[BoundTool]]:
    """Returns the bound tools for each tool in the agent's definition, by that tool's name."""
    definition = run.context.definition
    if run.context.input.is_message_only:
        return {
            tool.name: _offers_of(run, tool) if tool.kind == "arithmetic" else []
            for tool in definition.tools
        }
    bound = {tool.name: _offers_of(run, tool) for tool in definition.tools}
    if servers := [each for each in definition.servers if isinstance(each, Mcp)]:
        listings = await asyncio.gather(*(mcp_tools.listing_of(run, each) for each in servers))
        for server, listing in zip(servers, listings, strict=True):
            taken = {offer.schema.name for offers in bound.values() for offer in offers}
            taken |= {*RESERVED, *(f"ask_{each.name}" for each in definition.helpers)}
            bound[server.name] = mcp_tools.offers(run, server, listing, taken) if listing else []
    return bound


def _offers_of(run: Run, tool: AnyTool) -> list[BoundTool]:
    if isinstance(tool, Http):
        return [http.offer(run, tool)]
    if isinstance(tool, Email):
        return [mail.offer(run, tool)]
    if isinstance(tool, Builtin):
        offers = {"web": [web.offer(run, tool)], "arithmetic": [Calculate.offer(run)]}
        if tool.kind == "staff" and DraftStaffRequest.is_for(run):
            return [DraftStaffRequest.offer(run)]
        return offers.get(tool.kind, [])
    return []  # An MCP server must first be asked.


def offered(
    run: Run, built_in: Sequence[type[Tool]], more: Sequence[BoundTool]
) -> dict[str, BoundTool]:
    """Returns the tools that the model may call now, by name.

    A built-in tool whose name is not reserved gives way to an owner's tool of that name.
    """
    if run.context.input.is_message_only:
        built_in = [tool for tool in built_in if tool in _READ_ONLY]
    own = [tool.offer(run) for tool in built_in if tool.is_for(run)]
    left_out = _PROTECTED | run.state.refused_tools
    others = [offer for offer in more if offer.schema.name not in left_out]
    return {offer.schema.name: offer for offer in [*own, *others]}


async def use(run: Run, tools: Mapping[str, BoundTool], call: ToolCall) -> str | TurnEnd:
    """Calls a tool and queues its effect. Returns text for the model, or how the turn ends."""
    if call.name not in tools:
        return "Error: there is no such tool."
    failing = run.state.failing_tools
    failing.discard(call.name)
    try:
        output = await tools[call.name].use(call)
    except (ValidationError, Refusal) as error:
        # A plain Refusal, such as "No such file", is an answer and not a failure.
        is_fault = isinstance(error, ServerFault) and not error.fault.is_in_set_up
        run.state.has_lacked_key |= isinstance(error, ServerFault) and not is_fault
        if is_fault or isinstance(error, ValidationError):
            failing.add(call.name)
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        output = f"Error: {cause.removeprefix('Error: ')}"
    if isinstance(output, ToolReply):
        run.effects.add(output.effect)
        output = output.text
    return output


def built_in_named(name: str) -> type[Tool]:
    """Returns the built-in tool of this name, or else the base class with its defaults."""
    built_in: Sequence[type[Tool]] = (*FOR_THE_AGENT, DraftStaffRequest)
    return next((tool for tool in built_in if tool.tool_schema().name == name), Tool)
