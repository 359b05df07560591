"""Signs people in, with a single-use link or with a messenger's signed launch data."""

import hashlib
import secrets
import time

from aiohttp import web
from sqlalchemy import Connection

from bots.web.guards import SITE, Problem
from bots.web.site import visitors
from bots.web.site.render import page
from bots.web.site.visitors import form_of
from core.agents.versions import SLUG
from core.language import tr, tr_noop
from core.messages.addresses import MiniAppLogin
from core.people import codes, credentials
from core.people import person as persons

LAUNCH_LIFETIME_S = 600
_TAP_LENGTH = 32

routes = web.RouteTableDef()

_BAD_SIGN_IN = tr_noop(
    "That sign-in is wrong, used or expired. Send /web to the bot for a new link."
)


def _redirect(request: web.Request, secret: str | None = None) -> web.Response:
    """Redirects to the home page, which leads on to the agent. A secret sets the cookie."""
    slug = request.query.get("agent", "")
    location = f"/?agent={slug}" if SLUG.fullmatch(slug) else "/"
    response = web.Response(status=303, headers={"Location": location})
    if secret:
        visitors.set_cookie(request, response, secret, credentials.SESSION_S)
    return response


@routes.get("/enter/{code}")
async def offer_entry(request: web.Request) -> web.Response:
    """Shows the sign-in button. Only the button uses the code, as a link scanner may fetch this."""
    site = request.app[SITE]
    code = request.match_info["code"]
    person = await site.service.database.run(
        lambda db: persons.by_id(db, codes.maker_of(db, code, "web"))
    )
    if person:
        visitor = await visitors.find(request)
        is_guest = visitor is not None and visitor.person.is_web_guest
        tap = secrets.token_hex(_TAP_LENGTH)
        return page("enter.html", name=person.label, tap=tap, is_guest=is_guest)
    if await visitors.find(request):  # They have pressed Back, or opened the link again.
        return _redirect(request)
    raise Problem(403, tr(_BAD_SIGN_IN))


@routes.post("/enter/{code}")
async def enter(request: web.Request) -> web.Response:
    """Uses the code. A second tap gets the same session, because the browser drops the first."""
    typed = request.match_info["code"]
    tap = str((await form_of(request, None)).get("tap", ""))
    if len(tap) < _TAP_LENGTH:
        tap = secrets.token_hex(_TAP_LENGTH)
    secret = hashlib.sha256(f"{typed} {tap}".encode(errors="replace")).hexdigest()

    def redeem(db: Connection) -> bool:
        code = codes.redeem(db, typed, for_web=True)
        if person := persons.by_id(db, code.person_id) if code else None:
            credentials.open_session(db, person, secret)
        return credentials.account_of_session(db, secret) is not None

    if await request.app[SITE].service.database.run(redeem):
        return _redirect(request, secret)
    raise await _refused(request)


async def _refused(request: web.Request) -> Problem:
    """Counts a failed sign-in against the rate limit, and returns its error.

    Only failures are counted, because many people can share a network address.
    """
    await request.app[SITE].count_caller(request, None)
    return Problem(403, tr(_BAD_SIGN_IN))


@routes.get("/launch")
async def offer_launch(request: web.Request) -> web.Response:
    return page("launch.html")


@routes.post("/launch")
async def launch(request: web.Request) -> web.Response:
    site = request.app[SITE]
    data = str((await form_of(request, None)).get("data", ""))
    signed = next(filter(None, (mini_app_login(data) for mini_app_login in site.launchers)), None)
    await site.count(signed.sender.account if signed else site.caller_key(request, None))
    if signed is None:
        raise Problem(403, tr(_BAD_SIGN_IN))
    current_secret = request.cookies.get(visitors.cookie_name(request), "")
    return _redirect(request, await site.service.database.run(_session_for, signed, current_secret))


def _session_for(db: Connection, signed: MiniAppLogin, current_secret: str) -> str | None:
    """Opens a session for a Mini App login, and returns its secret.

    Returns None if the browser already has this person's session, as after a reload.
    """
    person = persons.identify(db, signed.sender)
    until = signed.signed_at + LAUNCH_LIFETIME_S
    is_first_use = until > time.time() and credentials.use_sign_in_once(db, signed.signature, until)
    if credentials.account_of_session(db, current_secret) in [
        each.external_id for each in person.accounts
    ]:
        return None
    if not is_first_use:
        raise Problem(403, tr(_BAD_SIGN_IN))
    return credentials.open_session(db, person)


@routes.post("/leave")
async def leave(request: web.Request) -> web.Response:
    if visitor := await visitors.find(request):
        await form_of(request, visitor)
        await request.app[SITE].service.database.run(credentials.close_session, visitor.secret)
    return _farewell(request, tr("You are signed out."))


@routes.get("/erased")
async def erased(request: web.Request) -> web.Response:
    if await visitors.find(request):
        raise web.HTTPSeeOther("/")
    return _farewell(request, tr("Your data is erased. If you write again, you start afresh."))


def _farewell(request: web.Request, message: str) -> web.Response:
    slug = request.query.get("agent", "")
    again = f"/a/{slug}" if SLUG.fullmatch(slug) else ""
    response = page("farewell.html", message=message, again=again, bot=request.app[SITE].bot_link)
    visitors.set_cookie(request, response, "", 0)
    return response
