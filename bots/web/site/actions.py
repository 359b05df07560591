"""Turns a function of a turn into the action that a form posts, and shows what it said."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from aiohttp import web
from sqlalchemy import Connection

from bots.web.guards import SITE, Problem, for_upload
from bots.web.site import visitors
from bots.web.site.posted import Posted, mark_of, text_fields, uploads_in
from bots.web.site.render import back_from, page
from bots.web.site.views import PAGES, Handler, bound, event_on_page, slug_in
from core.chat.base.recorder import RecordedEffects
from core.chat.base.roles import with_fresh_roles
from core.chat.base.turn import Deferred, Turn
from core.chat.dispatcher import TurnHandler
from core.chat.manage.evaluation.start import is_live_slot
from core.delivery import web_feed
from core.delivery.web_feed import FeedItem
from core.errors import Conflict, NotFound
from core.language import tr
from core.messages.cards import Blocks, Card, Upload
from core.messages.events import Attachment, Event, TextMessage
from core.people import person as persons
from core.people.person import WEB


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
            return with_fresh_roles(turn, lambda turn: act(bound(turn), posted))

        return await perform(request, event, posted, handler, await uploads_in(sent))

    return post


def visitors_form(act: Callable[[Turn, Posted], Deferred | None]) -> Handler:
    return form(act, is_for_managers=False)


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
        if card.refusal:
            return _refused(request, card.refusal, press=card.buttons[0].token)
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
            address = replace(event.address, thread=PAGES)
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
    return not (is_live_slot(card.slot) or card.topic)


def _needs_reading(item: FeedItem) -> bool:
    """Tells whether a card must stay until it is closed, instead of passing as a short notice."""
    card = item.card.flat
    has_more = any(each.style in ("code", "link", "heading") for each in card.texts)
    return bool(has_more or card.buttons or card.upload or card.table or "⚠️" in card.plain)
