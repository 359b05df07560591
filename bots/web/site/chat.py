"""The chats with the agent and with the builder: their pages, and what a person sends to them.

A message or a press goes through the inbox, as in any messenger. `stream.py` sends the answers.
"""

from dataclasses import replace

from aiohttp import web
from sqlalchemy import Connection

from bots.web.downloads import download_for
from bots.web.guards import SITE, Problem, as_json, for_upload
from bots.web.site import guests, views, visitors
from bots.web.site.actions import perform
from bots.web.site.frame import Frame
from bots.web.site.pages import agent_page
from bots.web.site.posted import Posted, text_fields, uploads_in
from bots.web.site.render import page
from bots.web.site.views import AGENT, slug_in
from bots.web.site.visitors import Visitor
from core.agents.access import NOT_OPEN
from core.agents.requests import LONGEST_REQUEST
from core.chat.base import buttons, web_chats
from core.chat.base.actions import EXPIRED
from core.chat.base.shared_actions import open_agent
from core.chat.base.stop import stop_running
from core.chat.base.turn import ANSWER, Turn, card
from core.chat.base.web_chats import BUILDER
from core.chat.commands import COMMANDS
from core.chat.manage.builder_entry import open_builder
from core.chat.routing import answers
from core.chat.routing.router import route
from core.chat.talk.message import LONGEST_MESSAGE
from core.delivery import web_feed
from core.errors import NotFound, Refusal
from core.language import tr
from core.messages.cards import Card, Upload
from core.messages.events import ButtonPress, CommandCall, Event, TextMessage

routes = web.RouteTableDef()

CHAT = AGENT + "/{chat:chat|builder}"
_LONGEST_LABEL = 200


def event_in_chat(request: web.Request, visitor: Visitor) -> Event:
    """Returns an empty event for the request. Only the URL decides if it is for the builder."""
    is_builder = request.match_info.get("chat") == BUILDER
    return visitor.event_in(slug_in(request), BUILDER if is_builder else "", is_builder=is_builder)


@routes.get(AGENT)
@routes.get(AGENT + "/")
@routes.get(AGENT + "/{chat:chat|builder|page}")
async def show(request: web.Request) -> web.Response:
    """Shows a chat. The agent's page, if it has one, is beside its chat."""
    section = request.match_info.get("chat", "chat")
    visitor = await visitors.find(request)
    try:
        if visitor is None:
            raise NotFound
        frame = await views.read(request, event_in_chat(request, visitor), Frame.of)
    except NotFound:
        if section != BUILDER and (public := await guests.public_page(request)):
            return public
        if visitor is None:
            raise Problem(401, f"{tr(NOT_OPEN)} {tr(visitors.SIGNED_OUT)}") from None
        raise
    has_page = frame.definition.page and section != BUILDER
    return page(
        "chat.html",
        frame=frame,
        visitor=visitor,
        section=section if has_page or section == BUILDER else "chat",
        page=await agent_page.drawn(request, visitor) if has_page else None,
        is_embedded=False,
        bot=request.app[SITE].bot_link,
    )


@routes.post(f"{CHAT}/messages")
async def send(request: web.Request) -> web.Response:
    """Takes a message, a command from the menu or a press. Its `once` makes repeats harmless."""
    visitor = await visitors.require(request)
    form = await visitors.form_of(for_upload(request), visitor)
    posted = Posted(text_fields(form))
    event = _filled(event_in_chat(request, visitor), posted)
    if path := await _switch_chat(request, event):
        return as_json({"then": path})
    uploads = [(each, await web_feed.digest_of(each)) for each in await uploads_in(form)]
    shown_id = await views.read(request, event, lambda turn: _queue(turn, posted, uploads))
    request.app[SITE].channel.notify(event.address.key)
    return as_json({"id": shown_id})


def _filled(event: Event, posted: Posted) -> Event:
    if token := posted["press"]:
        named = (
            (name.removeprefix("field:"), name) for name in posted.fields if name[:6] == "field:"
        )
        values = tuple((field, posted[name]) for field, name in named)
        return replace(
            event, body=ButtonPress(token, values if "is_form" in posted.fields else None)
        )
    if command := posted["command"]:
        return replace(event, body=CommandCall(command))
    return replace(event, body=COMMANDS.read(posted["text"]))


async def _switch_chat(request: web.Request, event: Event) -> str:
    """Handles a press that leads to the other chat, and returns that chat's address.

    Such a press skips the inbox, so that the page does not change later, while someone types.
    """
    service = request.app[SITE].service
    leaving = open_agent if event.is_for_builder else open_builder
    if not event.token:
        return ""
    if not await service.database.run(lambda db: buttons.runs_any_of(db, event.token, leaving)):
        return ""
    recorded = await service.dispatcher.answer_directly(event)
    if recorded.refusal:
        raise Problem(400, str(recorded.refusal))
    other = web_chats.with_agent if event.is_for_builder else web_chats.with_builder
    return web_chats.path_to(other(event))


def _queue(turn: Turn, posted: Posted, uploads: list[tuple[Upload, str]]) -> int:
    """Puts the event in the inbox, and returns the id of the item that shows it, or 0."""
    db, event, inbox = turn.db, turn.event, turn.services.inbox
    if posted["once"] and not inbox.see_once(db, f"{event.sender.account} {posted['once']}"):
        return 0
    if event.token and inbox.holds_press(db, event.token):
        return 0  # It was pressed twice, or in two tabs.
    if event.form_values is not None and not buttons.open_among(db, [event.token]):
        raise Refusal(tr(EXPIRED))  # The browser then keeps what was typed.
    turn.require_at_most(LONGEST_REQUEST if event.is_for_builder else LONGEST_MESSAGE)
    attachments = tuple(web_feed.attach(db, event.address, [] if event.token else uploads))
    if attachments:
        event = replace(event, body=TextMessage(posted["text"].strip(), attachments))
    if echo := _echo(db, event, posted):
        event = replace(event, message_id=str(web_feed.add(db, event.address, echo, is_own=True)))
    if echo or attachments or event.token or event.command:
        inbox.put(db, [event])
    return int(event.message_id or 0)


def _echo(db: Connection, event: Event, posted: Posted) -> Card | None:
    """Returns what the chat shows as the person's own words: their message, or their choice."""
    if not event.token:
        return card(posted["text"].strip()) if posted["text"].strip() else None
    if not buttons.is_a_choice(db, event.token) or answers.is_for_a_secret(db, event.token):
        return None
    values = event.form_values
    said = posted["label"][:_LONGEST_LABEL] if values is None else values.get(ANSWER, "")
    return card(said.strip()[:LONGEST_MESSAGE]) if said.strip() else None


@routes.post(f"{CHAT}/stop")
async def stop(request: web.Request) -> web.Response:
    visitor = await visitors.require(request)
    await visitors.form_of(request, visitor)
    await views.read(request, event_in_chat(request, visitor), stop_running)
    return as_json({})


@routes.post(f"{AGENT}/press")
@routes.post(AGENT + "/{chat:builder}/press")
async def press_on_page(request: web.Request) -> web.Response:
    """Presses a button of the agent's page, or of a dialog that an action has opened."""
    visitor = await visitors.require(request)
    posted = Posted(text_fields(await visitors.form_of(request, visitor)))
    event = views.event_on_page(request, visitor, is_for_managers="chat" in request.match_info)
    if not posted["press"]:
        raise NotFound
    return await perform(request, _filled(event, posted), posted, route)


@routes.get(r"/downloads/{post:\d{1,15}}")
async def download(request: web.Request) -> web.Response:
    visitor = await visitors.require(request)
    return await download_for(request, visitor.external_id, int(request.match_info["post"]))
