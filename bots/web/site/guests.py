"""Lets guests into a public agent's web chat, at its own address or in a frame on a listed site."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

import orjson
from aiohttp import web
from sqlalchemy import Connection

from bots.web.guards import FRAMED_BY, SITE, Problem, as_json
from bots.web.site import theme, visitors
from bots.web.site.frame import Frame
from bots.web.site.render import page
from bots.web.site.views import AGENT, slug_in
from core.agents import access, own_bots
from core.agents.definition.agent import Definition
from core.agents.definition.web_chat import origins_of
from core.delivery.admission import NEW_BURST, NEW_PER_SECOND
from core.delivery.channel import Limit
from core.errors import NotFound
from core.language import preferred_language, tr
from core.people import credentials, guests
from core.storage import installation

routes = web.RouteTableDef()

NEW_GUESTS_BURST, NEW_GUESTS_PER_SECOND = 20, 1 / 120  # From one network address.
_EMBED_SCRIPT = Path(__file__).with_name("embed.js").read_text(encoding="utf-8")


@dataclass(frozen=True, slots=True)
class _Public:
    definition: Definition
    bot_link: str


async def _public(request: web.Request) -> _Public | None:
    service = request.app[SITE].service
    slug = slug_in(request)

    def load(db: Connection) -> _Public | None:
        if (agent := access.public(db, slug)) is None:
            return None
        definition = service.runtime.versions.get(db, agent.id, agent.published).definition
        bot = own_bots.of_agent(db, agent.id)
        links = [f"{bot.link}?start="] if bot else installation.get_lines(db, "start_link")
        return _Public(definition, links[0] + slug if links else "")

    return await service.database.run(load)


async def _with_web_chat(request: web.Request) -> Definition:
    if (public := await _public(request)) and public.definition.web_chat:
        return public.definition
    raise NotFound


async def public_page(request: web.Request) -> web.Response | None:
    """Returns what anyone may see at a public agent's address. It stores nothing."""
    if (public := await _public(request)) is None:
        return None
    frame = Frame(slug_in(request), public.definition)
    if not public.definition.web_chat:
        return page("invitation.html", frame=frame, bot=public.bot_link)
    return _chat_page(request, frame, is_embedded=False)


def _chat_page(request: web.Request, frame: Frame, *, is_embedded: bool) -> web.Response:
    shown = {"section": "chat", "visitor": None, "page": None, "bot": request.app[SITE].bot_link}
    return page("chat.html", frame=frame, is_embedded=is_embedded, **shown)


@routes.post(f"{AGENT}/guest")
async def become_guest(request: web.Request) -> web.Response:
    """Creates a guest, just before their first message. Whoever has a session keeps it."""
    site = request.app[SITE]
    form = await visitors.form_of(request, None)
    # A frame never takes over a cookie's session, because the owner's site is around it.
    if (visitor := await visitors.find(request)) and not form.get("is_embedded"):
        return as_json({"token": visitor.form_token, "who": visitor.draft_key})
    await _with_web_chat(request)
    network = site.network_of(request)
    limit = Limit(f"new guests {network}", NEW_GUESTS_PER_SECOND, NEW_GUESTS_BURST)
    if not await site.service.pacer.allows(limit):
        raise Problem(
            403, tr("Too many new guests have come from your network. Try again in a few minutes.")
        )
    await asyncio.sleep(
        await site.service.pacer.reserve(Limit("new guests", NEW_PER_SECOND, NEW_BURST))
    )
    language = preferred_language(request.headers.get("Accept-Language", ""))
    zone = str(form.get("time_zone", ""))[:60]

    def create(db: Connection) -> visitors.Visitor | None:
        return visitors.with_session(db, guests.create(db, network, language, zone))

    visitor = await site.service.database.run(create)
    assert visitor
    # The frame keeps the secret in its own storage. The site around it, which is the owner's, never
    # gets it.
    if form.get("is_embedded"):
        return as_json({"secret": visitor.secret, "who": visitor.draft_key})
    response = as_json({"token": visitor.form_token, "who": visitor.draft_key})
    visitors.set_cookie(request, response, visitor.secret, credentials.GUEST_SESSION_S)
    return response


@routes.get(f"{AGENT}/embed")
async def embedded_chat(request: web.Request) -> web.Response:
    """Shows the chat for a frame. It ignores cookies, so no site can frame a signed-in person."""
    await request.app[SITE].count_caller(request, None)
    definition = await _with_web_chat(request)
    request[FRAMED_BY] = " ".join(origins_of(definition.web_sites)) or "'none'"
    return _chat_page(request, Frame(slug_in(request), definition), is_embedded=True)


@routes.get(f"{AGENT}/embed.js")
async def embed_script(request: web.Request) -> web.Response:
    await request.app[SITE].count_caller(request, None)
    definition = await _with_web_chat(request)
    colour = definition.colour or theme.USUAL_COLOUR
    settings = {
        "sites": origins_of(definition.web_sites),
        "name": definition.name,
        "label": tr("Chat with {agent}", agent=definition.name),
        "colour": colour,
        "ink": theme.text_colour_on(colour),
    }
    return web.Response(
        text=_EMBED_SCRIPT.replace("SETTINGS", orjson.dumps(settings).decode()),
        content_type="text/javascript",
        headers={"Cache-Control": "max-age=60", "Vary": "Accept-Language"},
    )
