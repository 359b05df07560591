"""The site. Each tab is a command, and each form a press or a message, as in any messenger."""

import asyncio
import secrets
from dataclasses import replace
from typing import Any

from aiohttp import web
from sqlalchemy import Connection

from bots.web.channel import PANEL, sender_of
from bots.web.drawing import page
from bots.web.guards import SITE, as_download, for_upload
from bots.web.sign_in import Form, Visitor, form_of, visitor_of
from core.agents import access
from core.agents.access import Agent
from core.chat import words
from core.chat.turn import Turn
from core.delivery import feed
from core.errors import NotFound
from core.evaluation import records
from core.language import phrase, tr
from core.messages import Attachment, Card, Event, Text, Upload, storable
from core.people.person import WEB

routes = web.RouteTableDef()

# By their place in the URL: the label, and the command that draws it.
_FOR_EVERYONE = {"page": (phrase("Page"), "/page"), "memory": (phrase("My memory"), "/memory")}
_TABS = _FOR_EVERYONE | {
    "evaluation": (phrase("Evaluation"), "/evaluation full"),
    "canvas": (phrase("Canvas"), "/canvas"),
    "experience": (phrase("Experience"), "/experience"),
    "files": (phrase("Files"), "/files"),
    "versions": (phrase("Versions"), "/versions"),
    "tools": (phrase("Tools"), "/edit"),
}
_TAB = "/a/{slug}/{tab:" + "|".join(_TABS) + "}"


def _event(request: web.Request, visitor: Visitor, *, in_panel: bool) -> Event:
    slug = request.match_info["slug"].lower()
    sender = sender_of(WEB, visitor.external_id, slug)
    address = (
        replace(sender.private, thread=request.match_info.get("tab", "page"))
        if in_panel
        else sender.private
    )
    return Event(secrets.token_hex(12), sender, address, agent=slug)


async def _agent(request: web.Request, event: Event) -> Agent:
    def opened(turn: Turn) -> Agent:
        return access.usable(turn.db, turn.person, event.agent)

    agent = await request.app[SITE].service.ask(event, opened)
    if request.match_info.get("tab", "page") not in (_TABS if agent.is_manager else _FOR_EVERYONE):
        raise NotFound
    return agent


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    visitor = await visitor_of(request)
    sender = sender_of(WEB, visitor.external_id, "")
    agents = await request.app[SITE].service.ask(
        Event("", sender, sender.private), lambda turn: access.all_usable(turn.db, turn.person)
    )
    return page("home.html", agents=agents, token=visitor.form_token)


@routes.get("/a/{slug}")
@routes.get(_TAB)
async def show(request: web.Request) -> web.Response:
    """With `?now`, the panel shows what the last press led to, and not the tab afresh."""
    site, visitor = request.app[SITE], await visitor_of(request)
    event, tab = _event(request, visitor, in_panel=True), request.match_info.get("tab", "page")
    agent = await _agent(request, event)
    cards = None
    if "now" not in request.query:
        command, text = words.read(_TABS[tab][1])
        cards = (
            await site.service.dispatcher.answer_directly(
                replace(event, command=command, text=text)
            )
        ).cards

    def read(db: Connection) -> dict[str, Any]:
        if cards is not None:
            _put_in_panel(db, event, cards)
        inbox, outbox = site.service.inbox.lanes, site.service.outbox.lanes
        chat = event.sender.private.key
        is_busy = inbox.is_busy(db, chat) or outbox.is_busy(db, chat)
        is_evaluating = agent.is_manager and records.is_busy(db, agent.id)
        return {
            "panel": feed.read(db, event.address),
            "chat": feed.read(db, event.sender.private),
            "is_busy": is_busy,
            "is_changing": is_busy or is_evaluating or outbox.is_busy(db, event.address.key),
        }

    shown = await site.service.database.run(read)
    if not shown["is_busy"]:
        site.channel.previews.pop(event.sender.private, None)
    return page(
        "agent.html",
        agent=agent,
        tab=tab,
        tabs={
            key: tr(label)
            for key, (label, _) in (_TABS if agent.is_manager else _FOR_EVERYONE).items()
        },
        token=visitor.form_token,
        preview=site.channel.previews.get(event.sender.private, ""),
        **shown,
    )


def _put_in_panel(db: Connection, event: Event, cards: list[Card]) -> None:
    """An evaluation that was quick may have ended already, and then its card is the newer one."""
    ended = [
        post.card
        for post in feed.read(db, event.address)
        if post.card.slot.startswith("evaluation")
    ]
    feed.clear(db, event.address)
    for card in cards:
        feed.add(db, event.address, next((e for e in ended if e.slot == card.slot), card))


@routes.post(_TAB)
async def act(request: web.Request) -> web.Response:
    site, visitor = request.app[SITE], await visitor_of(request)
    form = await form_of(for_upload(request), visitor)
    event = _event(request, visitor, in_panel=form.get("pane") == PANEL)
    await _agent(request, event)
    event = _filled(event, form)
    if event.address.thread:
        answer = await site.service.dispatcher.answer_directly(event)
        await site.service.database.run(_put_in_panel, event, answer.cards)
    else:
        sent = [each for each in form.getall("file", ()) if isinstance(each, web.FileField)]
        uploads = [Upload(storable(f.filename), await asyncio.to_thread(f.file.read)) for f in sent]
        typed = storable(str(form.get("text", ""))).strip()
        await site.service.database.run(_post, request, event, typed, uploads)
    return web.Response(status=303, headers={"Location": f"{request.path}?now"})


def _filled(event: Event, form: Form) -> Event:
    fields = {key: storable(value) for key, value in form.items() if isinstance(value, str)}
    values = tuple((key[6:], value) for key, value in fields.items() if key.startswith("field:"))
    command, text = words.read(fields.get("text", "").replace("\r\n", "\n"))
    if press := fields.get("press", ""):
        return replace(event, press=press, values=values if "is_form" in fields else None)
    return replace(event, command=command, text=text)


def _post(
    db: Connection, request: web.Request, event: Event, typed: str, uploads: list[Upload]
) -> None:
    """The chat is a messenger like the others: what is sent goes to the inbox first."""
    attachments = tuple(
        Attachment(
            each.name,
            len(each.content),
            str(feed.add(db, event.address, Card(upload=each), is_own=True)),
        )
        for each in uploads
    )
    message = str(feed.add(db, event.address, Card((Text(typed),)), is_own=True)) if typed else ""
    if attachments:
        event = replace(event, command="", text=typed, attachments=attachments)
    if typed or attachments or event.press:
        request.app[SITE].service.inbox.put(db, [replace(event, message=message)])


@routes.get(r"/downloads/{post:\d{1,15}}")
async def download(request: web.Request) -> web.Response:
    visitor, database = await visitor_of(request), request.app[SITE].service.database
    return as_download(
        await database.run(feed.upload, visitor.external_id, int(request.match_info["post"]))
    )
