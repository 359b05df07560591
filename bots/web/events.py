"""Takes the signed events that outside systems post to an agent."""

from aiohttp import web

from bots.web.guards import SITE, Problem, as_json, read_body
from core.agents.versions import SLUG
from core.chat.talk.events.intake import NotAnObject

routes = web.RouteTableDef()

LARGEST_EVENT = 64 * 1024


@routes.post("/hooks/events/{slug}/{name}")
async def post_event(request: web.Request) -> web.Response:
    """Answers the same whether or not the event reaches anybody."""
    site = request.app[SITE]
    body = await _body_of(request)
    slug, name = request.match_info["slug"].lower(), request.match_info["name"]
    post = None
    if SLUG.fullmatch(slug):
        headers = {key.lower(): value for key, value in request.headers.items()}
        async with site.permit_for(f"events from {request.remote}"):
            post = await site.service.verify_event(slug, name, headers, body)
    if post is None:
        await site.count_caller(request, None)
        raise Problem(401, "The address, the signature or the time is wrong.")
    # Only signed requests count, so that a stranger cannot use up an event's limit.
    await site.count(f"event {post.agent_id} {name}")
    try:
        is_new = await site.service.accept_event(post)
    except NotAnObject:
        raise Problem(400, "The body must be a JSON object.") from None
    if not is_new:
        raise Problem(409, "An event with this webhook-id was already accepted.")
    return as_json({"accepted": True}, 202)


async def _body_of(request: web.Request) -> bytes:
    """Reads the body, but no further than the limit."""
    too_large = Problem(413, "The body is larger than 64 KB.")
    if (request.content_length or 0) > LARGEST_EVENT:
        raise too_large
    body = b""
    while chunk := await read_body(request.content.read(LARGEST_EVENT)):
        if len(body := body + chunk) > LARGEST_EVENT:
            raise too_large
    return body
