"""Turns a function of a turn into a page, or into the action that one of its forms posts.

The functions only read and call the core, which checks rights and holds the rules.
"""

import asyncio
import hashlib
import re
import zlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import urlencode

import orjson
from aiohttp import web
from sqlalchemy import Connection

from bots.web.guards import SITE, Problem, for_upload
from bots.web.site import visitors
from bots.web.site.frame import Frame
from bots.web.site.render import back_from, html_of, page
from bots.web.site.visitors import PostedForm, Visitor
from core.agents import access
from core.agents.versions import SLUG
from core.chat.base.forms import conflict
from core.chat.base.recorder import RecordedEffects
from core.chat.base.roles import with_fresh_roles
from core.chat.base.turn import Deferred, Turn
from core.chat.base.web_chats import BUILDER
from core.chat.dispatcher import TurnHandler
from core.delivery import web_feed
from core.delivery.web_feed import FeedItem
from core.errors import Conflict, NotFound
from core.forms import Field
from core.language import tr
from core.messages.cards import Blocks, Card, Upload
from core.messages.events import Attachment, Event, TextMessage
from core.messages.text import storable
from core.people import person as persons
from core.people.person import WEB

T = TypeVar("T")
Values = dict[str, Any]
Query = Mapping[str, str]
Handler = Callable[[web.Request], Awaitable[web.Response]]

AGENT = "/a/{slug}"
_PAGES = "pages"  # The thread of what a visitor does on a page. No chat shows it.
_GONE = "gone"


@dataclass(slots=True)
class Posted:
    """A form's text fields. The action may set `then` to the address to show next."""

    fields: dict[str, str]
    then: str = ""

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int:
        return number_in(self.fields, name)

    def merged_into(self, fields: Sequence[Field]) -> dict[str, str]:
        """Returns the stored values with the person's edits. `seen` marks what they began from.

        A field that only a colleague has changed keeps their text. If both have, this refuses.
        """
        seen = dict(zip((each.name for each in fields), self["seen"].split(), strict=False))
        edited = [each for each in fields if mark_of(self._value_for(each)) != seen.get(each.name)]
        clashing = [
            each
            for each in edited
            if _mark_of_field(each) not in (seen.get(each.name), mark_of(self._value_for(each)))
        ]
        if clashing:
            marks = (_mark_of_field(f) if f in clashing else seen.get(f.name, "-") for f in fields)
            raise conflict(" ".join(marks), *(f"{f.label}: {f.shown(f.value)}" for f in clashing))
        return {f.name: self._value_for(f) if f in edited else f.value for f in fields}

    def _value_for(self, field: Field) -> str:
        typed = self[f"field:{field.name}"].strip()
        return typed or ("no" if field.type == "yes_no" else "")

    def require_gone(self, warning: str) -> None:
        """Refuses the first time that a form arrives for something which no longer exists."""
        if self["seen"] != _GONE:
            raise Conflict(warning, _GONE)


def within(skip: int, total: int, on_a_page: int) -> int:
    """Returns where a list's page begins. A page that has become empty gives way to the last."""
    return min(skip, max(0, total - 1)) // on_a_page * on_a_page


def mark_of(*values: str) -> str:
    return hashlib.sha256(orjson.dumps(values)).hexdigest()[:16]


def seen_in(fields: Sequence[Field]) -> str:
    """Returns the marks of the values that a form is drawn with, for `Posted.merged_into`."""
    return " ".join(map(_mark_of_field, fields))


def _mark_of_field(field: Field) -> str:
    """Returns the mark of a stored value, as a browser would send it back unchanged."""
    value = re.sub(r"\r\n?", "\n", field.value).strip()
    return mark_of(value or ("no" if field.type == "yes_no" else ""))


def number_in(query: Query, name: str) -> int:
    """Returns a field as a whole number, or 0 if it is none."""
    typed = query.get(name, "")
    return int(typed) if typed.isascii() and typed.isdecimal() and len(typed) < 10 else 0


def slug_in(request: web.Request) -> str:
    if not SLUG.fullmatch(slug := request.match_info["slug"].lower()):
        raise NotFound
    return slug


def event_on_page(request: web.Request, visitor: Visitor, *, is_for_managers: bool) -> Event:
    """Returns an empty event. What a manager's action sends later goes to the builder's chat."""
    thread = BUILDER if is_for_managers else _PAGES
    return visitor.event_in(slug_in(request), thread, is_builder=is_for_managers)


def _bound(turn: Turn) -> Turn:
    """Sets the turn's agent from the address. Refuses unless the person may open that page."""
    assert turn.event.bound_to
    agent = access.usable(turn.db, turn.person, turn.event.bound_to.slug)
    if turn.event.is_for_builder:
        agent.require_manager()
    turn.agent_id = agent.id
    return turn


async def read(request: web.Request, event: Event, function: Callable[[Turn], T]) -> T:
    return await request.app[SITE].service.run_as_sender(event, lambda turn: function(_bound(turn)))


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


def form(
    act: Callable[[Turn, Posted], Deferred | None], *, is_for_managers: bool = True
) -> Handler:
    """Makes the handler of a form from a function that does what it asks."""

    async def post(request: web.Request) -> web.Response:
        visitor = await visitors.require(request)
        sent = await visitors.form_of(for_upload(request), visitor)
        posted = Posted(text_fields(sent))
        event = event_on_page(request, visitor, is_for_managers=is_for_managers)

        def handler(turn: Turn) -> Deferred | None:
            return with_fresh_roles(turn, lambda turn: act(_bound(turn), posted))

        return await perform(request, event, posted, handler, await uploads_in(sent))

    return post


def visitors_form(act: Callable[[Turn, Posted], Deferred | None]) -> Handler:
    return form(act, is_for_managers=False)


def text_fields(sent: PostedForm) -> dict[str, str]:
    texts = ((name, value) for name, value in sent.items() if isinstance(value, str))
    return {storable(name): storable(value).replace("\r\n", "\n") for name, value in texts}


async def uploads_in(sent: PostedForm) -> list[Upload]:
    chosen = [each for each in sent.getall("file", ()) if isinstance(each, web.FileField)]
    return [Upload(storable(f.filename), await asyncio.to_thread(f.file.read)) for f in chosen]


async def perform(
    request: web.Request,
    event: Event,
    posted: Posted,
    handler: TurnHandler,
    uploads: list[Upload] | None = None,
) -> web.Response:
    """Runs an action once, however often its form arrives, and returns what it said."""
    site = request.app[SITE]
    inbox = site.service.inbox
    uploads = uploads or []
    attachments = (Attachment(f.name, len(f.content), str(n)) for n, f in enumerate(uploads))
    if uploads:
        event = replace(event, body=TextMessage("", tuple(attachments)))
    # The script sends the same `once` until a form has been accepted.
    content = mark_of(
        *posted.fields.values(), *(f"{f.name} {zlib.crc32(f.content)}" for f in uploads)
    )
    key = f"{event.sender.account} {request.path} {content}" if posted["once"] else event.id

    def unless_done(turn: Turn) -> Deferred | None:
        return None if inbox.has_seen(turn.db, key) else handler(turn)

    def mark_done(db: Connection, outcome: str) -> None:
        if outcome == "answered" and posted["once"]:
            inbox.see_once(db, key)

    async with site.lock_for(key):
        recorded = await site.service.dispatcher.answer_directly(
            event, handler=unless_done, finish=mark_done, uploads=uploads
        )
    if isinstance(refusal := recorded.refusal, Conflict):
        return _refused(request, str(refusal), seen=refusal.seen)
    if refusal:
        raise Problem(
            404 if isinstance(refusal, NotFound) else 400, str(refusal) or tr("Not found.")
        )
    for card in recorded.cards if "is_form" in posted.fields else ():
        if card.plain.startswith("⚠️") and (again := [b for b in card.buttons if b.fields]):
            return _refused(request, card.plain.removeprefix("⚠️ "), press=again[0].token)
    if not await site.service.database.run(persons.by_account, WEB, event.sender.id):
        posted.then = f"/erased?agent={slug_in(request)}"
    return await _result(request, event, posted, recorded)


def _refused(request: web.Request, message: str, **renewed: object) -> web.Response:
    """Returns a refusal with new values for the form's hidden fields, so it can be sent again."""
    return page("refusal.html", 409, message=message, renewed=renewed, back=back_from(request))


async def _result(
    request: web.Request, event: Event, posted: Posted, recorded: RecordedEffects
) -> web.Response:
    items = []
    for card in filter(_is_worth_showing, recorded.cards):
        if isinstance(card.body, Blocks) and card.body.place:
            screen, skip = card.body.place
            posted.then = (
                f"/a/{slug_in(request)}/page?{urlencode({'screen': screen, 'skip': skip})}"
            )
            continue
        item_id = 0
        if card.upload:  # It is stored, so that there is something to download.
            address = replace(event.address, thread=_PAGES)
            digest = await web_feed.digest_of(card.upload)
            item_id = await request.app[SITE].service.database.run(
                web_feed.add, address, card, digest
            )
        items.append(FeedItem(item_id, False, card))
    if not (items or posted["once"]):  # The form was sent before the page's script had loaded.
        raise web.HTTPSeeOther(posted.then or back_from(request) or "/")
    return page(
        "result.html",
        items=items,
        then=posted.then,
        back=posted.then or back_from(request),
        needs_reading=any(map(_needs_reading, items)),
        is_answered_in_chat=event.sender.private in recorded.passed_on_to,
        to=f"/a/{slug_in(request)}/{'builder/' if event.is_for_builder else ''}press",
    )


def _is_worth_showing(card: Card) -> bool:
    """Leaves out the cards of evaluations and records, which their pages show as they are now."""
    return not (card.slot.startswith("evaluation") or card.topic)


def _needs_reading(item: FeedItem) -> bool:
    """Tells whether a card must stay until it is closed, instead of passing as a short notice."""
    card = item.card.flat
    has_more = any(each.style in ("code", "link", "heading") for each in card.texts)
    return bool(has_more or card.buttons or card.upload or card.table or "⚠️" in card.plain)
