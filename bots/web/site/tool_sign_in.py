"""The page that a browser comes back to after a manager has signed in to an MCP server."""

from aiohttp import web

from bots.web.guards import SITE, Problem
from bots.web.site.render import page
from bots.web.site.visitors import form_of
from core.chat.manage import tool_sign_in
from core.chat.manage.tool_sign_in import SignIn
from core.language import tr

routes = web.RouteTableDef()

_PATH = "/oauth/{issuer_hash}/callback"


async def _begun(request: web.Request) -> SignIn:
    site = request.app[SITE]
    await site.count_caller(request, None)
    return await site.service.database.run(tool_sign_in.begun, request.raw_path)


@routes.get(_PATH)
async def offer_connection(request: web.Request) -> web.Response:
    """Asks before it connects, because the link may have been passed to someone else."""
    sign_in = await _begun(request)
    if "code" not in request.query:
        raise Problem(400, tr("The server did not sign you in. Begin it again in the chat."))
    warning = tool_sign_in.rights_warning(sign_in.agent)
    return page(
        "connect.html", agent=sign_in.agent.name, manager=sign_in.manager.label, warning=warning
    )


@routes.post(_PATH)
async def connect(request: web.Request) -> web.Response:
    await form_of(request, None)
    service = request.app[SITE].service
    event = await tool_sign_in.finish(service.runtime, await _begun(request), str(request.url))
    await service.inbox.accept([event])
    message = tr("It is connected. You can go back to the chat.")
    return page("notice.html", message=message, bot=request.app[SITE].bot_link)
