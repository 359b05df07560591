"""Who may use an agent, and how they reach it: in messengers and on the web."""

from typing import get_args

from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query, seen_in
from bots.web.site.theme import USUAL_COLOUR
from bots.web.site.views import AGENT, Values, view
from core.agents import sharing as grants
from core.agents.access import Access
from core.builder import builds
from core.chat.base.cards import how_to_open
from core.chat.base.turn import Turn
from core.chat.manage import builder, sharing, web_chat
from core.errors import NotFound
from core.evaluation import evaluations
from core.forms import read_all
from core.language import tr

routes = web.RouteTableDef()

_HERE = f"{AGENT}/share"


@routes.get(_HERE)
@view("share.html")
def show(turn: Turn, query: Query) -> Values:
    agent = turn.managed()
    fields = web_chat.fields_of(builder.newest(turn))
    live = builds.definition_of(turn.db, agent, agent.published)
    invitation = grants.invitation(turn.db, agent)
    may_see_link = agent.is_in_charge or not invitation
    return {
        "levels": {level: tr(meaning) for level, (_, meaning) in sharing.ACCESS.items()},
        "is_testing": evaluations.is_busy(turn.db, agent.id, only_adversarial=True),
        "ways": how_to_open(turn, invitation or str(agent.slug)) if may_see_link else [],
        "fields": fields,
        "seen": seen_in(fields),
        "is_live": bool(live and live.web_chat and agent.access == "public"),
        "address": web_chat.address_of(turn, agent),
        "embed_line": web_chat.embed_line(turn, agent),
        "unreachable": web_chat.unreachable_notice(turn),
        "usual_colour": USUAL_COLOUR,
    }


@routes.post(f"{_HERE}/access")
@form
def set_access(turn: Turn, posted: Posted) -> None:
    level: Access | None = next(
        (each for each in get_args(Access) if each == posted["level"]), None
    )
    if level is None:
        raise NotFound
    sharing.set_access(turn, level)


@routes.post(f"{_HERE}/people")
@form
def show_people(turn: Turn, posted: Posted) -> None:
    sharing.show_sharing(turn)


@routes.post(f"{_HERE}/web")
@form
def save_web_chat(turn: Turn, posted: Posted) -> None:
    fields = web_chat.fields_of(builder.newest(turn))
    values = read_all(fields, posted.merged_into(fields))
    web_chat.save_web_chat(turn, values, [each.value for each in fields])
