"""The page that an agent's definition describes. It is shown beside the chat."""

from aiohttp import web

from bots.web.guards import SITE
from bots.web.site import views
from bots.web.site.posted import number_in
from bots.web.site.visitors import Visitor
from core.agents import access
from core.chat.base.turn import Turn
from core.chat.talk.page import show_page
from core.delivery.web_feed import FeedItem
from core.messages.text import storable


async def drawn(request: web.Request, visitor: Visitor) -> FeedItem:
    """Draws the screen and the rows that the address names."""
    screen = storable(request.query.get("screen", ""))

    def draw(turn: Turn) -> None:
        turn.agent_id = access.usable(turn.db, turn.person, views.slug_in(request)).id
        show_page(turn, screen, number_in(request.query, "skip"))

    event = views.event_on_page(request, visitor, is_for_managers=False)
    recorded = await request.app[SITE].service.dispatcher.answer_directly(event, handler=draw)
    if recorded.refusal:
        raise recorded.refusal
    return FeedItem(0, False, recorded.cards[0])
