"""The tools of MCP servers."""

import hashlib
import re
from collections.abc import Collection
from functools import partial

from core.agents.definition.tools import Mcp, destination_of, identity_of
from core.model.types import Schema, ToolCall
from core.runs.external import readable
from core.runs.external.arguments import CallerParameters, arguments_of, check
from core.runs.external.calls import ExternalCall, look_up_of, perform_call
from core.runs.results import NeedsConsent
from core.runs.run import Run
from core.runs.servers.faults import Fault, ServerFault
from core.runs.servers.mcp_listing import Listing, McpTool, Protocol
from core.runs.tools.tool import BoundTool

_LONGEST_NAME = 64
_MOST_NAMED = 10


async def listing_of(run: Run, server: Mcp) -> Listing | None:
    """Returns the server's tools. If it cannot be used, the model is told, and the turn goes on."""
    try:
        listing = await run.external.listing(server)
    except ServerFault as failure:
        run.shown.missing_tools.append(f"{server.name}: {failure}")
        run.state.faults[server.name] = failure.fault
        if not failure.fault.is_in_set_up:
            run.state.failing_tools.add(server.name)
        return None
    if listing.left_out:
        names = ", ".join(name[:_LONGEST_NAME] for name in list(listing.left_out)[:_MOST_NAMED])
        run.shown.missing_tools.append(f"{server.name}: these cannot be used: {names}")
    return listing


def offers(run: Run, server: Mcp, listing: Listing, taken: Collection[str]) -> list[BoundTool]:
    """Returns the server's tools, bound to this run. None of them gets a name that is `taken`."""
    names = function_names(server, listing, taken)
    return [_offer(run, server, listing.protocol, each, names[each.name]) for each in listing.tools]


def function_names(server: Mcp, listing: Listing, taken: Collection[str]) -> dict[str, str]:
    """Returns a name for each tool that model servers accept, and that no other tool has."""
    whole = {each.name: f"{server.name}_{each.name}" for each in listing.tools}
    short = {name: re.sub(r"[^A-Za-z0-9_-]", "_", each) for name, each in whole.items()}

    def distinct(name: str) -> str:
        is_shared = short[name] != whole[name] and list(short.values()).count(short[name]) > 1
        is_cut = len(short[name]) > _LONGEST_NAME
        if name.isascii() and not (is_shared or is_cut or short[name] in taken):
            return short[name]
        digest = hashlib.sha256(f"{server.name} {name}".encode()).hexdigest()[:8]
        return f"{short[name][: _LONGEST_NAME - 9].rstrip('_')}_{digest}"

    return {name: distinct(name) for name in whole}


def _offer(run: Run, server: Mcp, protocol: Protocol, tool: McpTool, name: str) -> BoundTool:
    from_caller = CallerParameters(server.from_caller, tool.parameters)
    look_up = look_up_of(server, tool.name, is_hinted=tool.is_hinted)

    async def use(call: ToolCall) -> str | NeedsConsent:
        from core.runs.external import mcp_results  # The listing has loaded the SDK.
        from core.runs.servers.mcp_session import SessionEnded

        written = from_caller.removed_from(arguments_of(call))
        check(written, from_caller.schema)
        credentials = await run.external.credentials(server)
        caller = await run.external.caller_for(server)
        arguments = from_caller.added_to(written, caller)
        open_session = partial(run.external.session, server, credentials, caller, protocol)
        sessions = []

        async def perform() -> str:
            sessions.append(open_session())
            try:
                result = await sessions[-1].call_tool(tool.name, arguments)
            except SessionEnded:
                sessions.append(open_session())
                result = await sessions[-1].call_tool(tool.name, arguments)
            text = await mcp_results.text_of(run, result)
            if result.is_error:
                raise ServerFault(Fault.REPORTED, text)
            return text

        external_call = ExternalCall(
            call,
            readable.name_of(tool.name),
            destination_of(server),
            readable.fields_of(written),
            perform,
            look_up,
            tool=server.name,
            identity=identity_of(server),
            # A session that waited through a pause knows the tokens that it has sent.
            redact=lambda text: sessions[-1].credentials.redacted(text),
        )
        return await perform_call(run, external_call)

    # The model must see a name that had to be changed, because it may be the only description.
    description = (
        tool.description if name.endswith(tool.name) else f"{tool.name}: {tool.description}"
    )
    schema = Schema(name, description, from_caller.schema, strict=False, is_foreign=True)
    return BoundTool(schema, use, is_external=True, is_look_up=bool(look_up), part=tool.name)
