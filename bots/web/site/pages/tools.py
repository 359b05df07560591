"""An agent's tools, with its schedules and events."""

import re
from typing import Any

from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query
from bots.web.site.views import AGENT, Values, view
from core.agents import tool_health
from core.agents.definition.schedule import Schedule
from core.agents.definition.tools import PLACEHOLDER
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import builder, definition, destinations, tools
from core.forms import nonempty_lines
from core.language import tr, tr_noop

routes = web.RouteTableDef()

_HERE = f"{AGENT}/tools"
KINDS = {
    "staff": tr_noop("Pass messages on to the staff"),
    "documents": tr_noop("Write documents and spreadsheets"),
    "arithmetic": tr_noop("Calculate"),
    "web": tr_noop("Read web pages"),
    "email": tr_noop("Send e-mail"),
    "http": tr_noop("Call an address (HTTP)"),
    "mcp": tr_noop("Use an MCP server"),
}


@routes.get(_HERE)
@view("tools.html")
def show(turn: Turn, query: Query) -> Values:
    held = builder.newest(turn).tools
    kinds = {kind: tr(label) for kind, label in KINDS.items()}
    return {
        "tools": [
            (each, tools.facts_of(turn, each), tools.lacks_access(turn, each)) for each in held
        ],
        "failing": tool_health.failing(turn.db, turn.managed().id),
        "kinds": kinds,
        "addable": [
            kind for kind in kinds if not any(each.name == each.kind == kind for each in held)
        ],
        "sent": [
            (
                "schedule" if isinstance(each, Schedule) else "event",
                each.name,
                destinations.described(turn, each),
            )
            for each in destinations.in_force(turn)
        ],
    }


def _fields(posted: Posted) -> dict[str, Any]:
    kind = posted["kind"]
    if kind == "email":
        return {"kind": kind, "to": re.findall(r"[^\s,;]+", posted["to"])}
    if kind not in ("http", "mcp"):
        return {"kind": kind}
    name = "_".join(posted["name"].lower().replace("-", " ").split())
    server = {"kind": kind, "name": name, "url": posted["url"].strip(), "auth": posted["auth"]}
    if kind == "mcp":
        return server
    lines = (line.partition(":") for line in nonempty_lines(posted["parameters"]))
    described = dict.fromkeys(PLACEHOLDER.findall(posted["url"]), "")
    described |= {name.strip(): meaning.strip() for name, _, meaning in lines}
    parameters = [{"name": name, "description": meaning} for name, meaning in described.items()]
    return server | {
        "method": posted["method"],
        "description": posted["description"],
        "parameters": parameters,
    }


@routes.post(f"{_HERE}/add")
@form
def add(turn: Turn, posted: Posted) -> None:
    tools.add_tool(turn, _fields(posted))


@routes.post(f"{_HERE}/remove")
@form
def remove(turn: Turn, posted: Posted) -> None:
    tools.remove_tool(turn, posted["name"])


@routes.post(f"{_HERE}/open")
@form
def open_dialog(turn: Turn, posted: Posted) -> Deferred | None:
    if posted["what"] == "schedule":
        definition.show_schedule(turn, posted["name"])
    elif posted["what"] == "event":
        definition.show_event(turn, posted["name"])
    else:
        return tools.show_tool(turn, posted["name"])
    return None
