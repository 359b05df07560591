"""The list of a person's agents."""

from aiohttp import web

from bots.web.guards import SITE
from bots.web.site import visitors
from bots.web.site.render import page
from core.agents import access

routes = web.RouteTableDef()


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    """Lists the agents. After a sign-in, `agent` names the one to go on to."""
    visitor = await visitors.require(request)
    agents = await request.app[SITE].service.run_as_sender(
        visitor.event_in(""), lambda turn: access.all_usable(turn.db, turn.person)
    )
    paths = {
        each.slug: f"/a/{each.slug}/overview" if each.is_manager else f"/a/{each.slug}"
        for each in agents
    }
    if path := paths.get(request.query.get("agent")):
        raise web.HTTPSeeOther(path)
    bot = request.app[SITE].bot_link
    return page("home.html", agents=agents, paths=paths, visitor=visitor, bot=bot)
