"""Turns a function of a turn into a page.

The functions only read and call the core, which checks rights and holds the rules.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import urlencode

from aiohttp import web

from bots.web.guards import SITE
from bots.web.site import visitors
from bots.web.site.frame import Frame
from bots.web.site.posted import Query, mark_of
from bots.web.site.render import html_of
from bots.web.site.visitors import Visitor
from core.agents import access
from core.agents.versions import SLUG
from core.chat.base.turn import Turn
from core.chat.base.web_chats import BUILDER
from core.errors import NotFound
from core.messages.events import Event
from core.messages.text import storable

T = TypeVar("T")
Values = dict[str, Any]
Handler = Callable[[web.Request], Awaitable[web.Response]]

AGENT = "/a/{slug}"
PAGES = "pages"  # The thread of what a visitor does on a page. No chat shows it.


def within(skip: int, total: int, on_a_page: int) -> int:
    """Returns where a list's page begins. A page that has become empty gives way to the last."""
    return min(skip, max(0, total - 1)) // on_a_page * on_a_page


def slug_in(request: web.Request) -> str:
    if not SLUG.fullmatch(slug := request.match_info["slug"].lower()):
        raise NotFound
    return slug


def event_on_page(request: web.Request, visitor: Visitor, *, is_for_managers: bool) -> Event:
    """Returns an empty event. What a manager's action sends later goes to the builder's chat."""
    thread = BUILDER if is_for_managers else PAGES
    return visitor.event_in(slug_in(request), thread, is_builder=is_for_managers)


def bound(turn: Turn) -> Turn:
    """Sets the turn's agent from the address. Refuses unless the person may open that page."""
    assert turn.event.bound_to
    agent = access.usable(turn.db, turn.person, turn.event.bound_to.slug)
    if turn.event.is_for_builder:
        agent.require_manager()
    turn.agent_id = agent.id
    return turn


async def read(request: web.Request, event: Event, function: Callable[[Turn], T]) -> T:
    return await request.app[SITE].service.run_as_sender(event, lambda turn: function(bound(turn)))


def view(
    template: str,
    *,
    is_for_managers: bool = True,
    finish: Callable[[Values], Awaitable[Values]] | None = None,
) -> Callable[[Callable[[Turn, Query], Values]], Handler]:
    """Makes a page from a function that returns its template's values.

    An open page asks for itself again every few seconds. `finish` is for slow work.
    """

    def decorate(load: Callable[[Turn, Query], Values]) -> Handler:
        async def show(request: web.Request) -> web.Response:
            visitor = await visitors.require(request, only_reads=True)
            query = {name: storable(value) for name, value in request.query.items()}

            def load_all(turn: Turn) -> Values:
                frame = Frame.of(turn)
                zone = turn.person.zone if turn.person.time_zone else frame.definition.zone
                return {"frame": frame, "zone": zone, **load(turn, query)}

            event = event_on_page(request, visitor, is_for_managers=is_for_managers)
            values = await read(request, event, load_all)
            values |= await finish(values) if finish else {}

            def link(**changes: object) -> str:
                kept = {name: value for name, value in (query | changes).items() if value}
                return f"{request.path}?{urlencode(kept)}".removesuffix("?")

            section = template.removesuffix(".html")
            html = html_of(
                f"pages/{template}", visitor=visitor, section=section, link=link, **values
            )
            tag = f'"{mark_of(html)}"'
            if request.headers.get("If-None-Match", "").endswith(tag):
                return web.Response(status=304)
            return web.Response(text=html, content_type="text/html", headers={"ETag": tag})

        return show

    return decorate
