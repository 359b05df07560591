"""An agent's name, greeting and instructions."""

from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query, seen_in
from bots.web.site.views import AGENT, Values, view
from core.chat.base.turn import Turn
from core.chat.manage import builder, canvas
from core.forms import read_all

routes = web.RouteTableDef()

_HERE = f"{AGENT}/instructions"


@routes.get(_HERE)
@view("instructions.html")
def show(turn: Turn, query: Query) -> Values:
    fields = canvas.basics_fields(builder.newest(turn))
    return {"fields": fields, "seen": seen_in(fields)}


@routes.post(_HERE)
@form
def save(turn: Turn, posted: Posted) -> None:
    fields = canvas.basics_fields(builder.newest(turn))
    canvas.save_basics(
        turn, read_all(fields, posted.merged_into(fields)), [f.value for f in fields]
    )
