"""Says who a request to the site comes from, and refuses forms that come from elsewhere."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, replace

from aiohttp import web
from multidict import MultiDictProxy
from sqlalchemy import Connection

from bots.web.channel import sender_of
from bots.web.guards import SITE, Problem, read_body
from core.language import set_language, tr, tr_noop
from core.messages.events import AgentBinding, Event
from core.people import credentials, guests
from core.people import person as persons
from core.people.person import WEB, Person

PostedForm = MultiDictProxy[str | bytes | bytearray | web.FileField]

# A frame on another site may get no cookies, so it sends its session in this header.
SESSION_HEADER = "Inglenook-Session"
TOKEN_HEADER = "Inglenook-Token"

SIGNED_OUT = tr_noop("You are not signed in. Send /web to the bot in a private chat to get a link.")
_FORGED = tr_noop(
    "That came from another site, or someone else has signed in here since. Reload the page."
)
_READS_PER_SECOND = 20.0


@dataclass(frozen=True, slots=True)
class Visitor:
    external_id: str
    person: Person
    secret: str

    @property
    def form_token(self) -> str:
        """Returns the token that ties a form to this person. It outlives a new sign-in."""
        return hashlib.sha256(f"form {self.external_id}".encode()).hexdigest()

    @property
    def draft_key(self) -> str:
        """Returns the name under which the browser keeps what this person has not sent yet."""
        return "guest" if self.person.is_web_guest else self.form_token[:12]

    def event_in(self, slug: str, thread: str = "", *, is_builder: bool = False) -> Event:
        """Returns an empty event in one of this person's chats about an agent."""
        sender = sender_of(WEB, self.external_id, slug)
        address = replace(sender.private, thread=thread)
        return Event(
            secrets.token_hex(12), sender, address, bound_to=AgentBinding(slug, is_builder)
        )


def cookie_name(request: web.Request) -> str:
    return "__Host-session" if request.app[SITE].is_https else "session"


def set_cookie(request: web.Request, response: web.StreamResponse, secret: str, age_s: int) -> None:
    # SameSite=None lets the cookie work inside Telegram's frame.
    same_site = "None; Secure; Partitioned" if request.app[SITE].is_https else "Lax"
    options = f"Max-Age={age_s}; Path=/; HttpOnly; SameSite={same_site}"
    response.headers["Set-Cookie"] = f"{cookie_name(request)}={secret}; {options}"


def with_session(db: Connection, secret: str) -> Visitor | None:
    external_id = credentials.account_of_session(db, secret)
    person = persons.by_account(db, WEB, external_id) if external_id else None
    if not (external_id and person):
        return None
    if person.is_web_guest:
        guests.note_visit(db, person)
    return Visitor(external_id, person, secret)


async def find(request: web.Request, *, only_reads: bool = False) -> Visitor | None:
    """Returns who is signed in, if anyone, and switches the request to their language.

    Open pages read again by themselves. Such reads have a limit of their own, so that they never
    use up that of what a person does.
    """
    site = request.app[SITE]
    secret = request.headers.get(SESSION_HEADER) or request.cookies.get(cookie_name(request))
    visitor = await site.service.database.run(with_session, secret) if secret else None
    if visitor:
        set_language(visitor.person.language)
    key = site.caller_key(request, visitor.person if visitor else None)
    await (site.count(f"reads of {key}", _READS_PER_SECOND) if only_reads else site.count(key))
    return visitor


async def require(request: web.Request, *, only_reads: bool = False) -> Visitor:
    if visitor := await find(request, only_reads=only_reads):
        return visitor
    raise Problem(401, tr(SIGNED_OUT))


async def form_of(request: web.Request, visitor: Visitor | None) -> PostedForm:
    """Returns the posted form, after checking it for cross-site request forgery.

    The browser's headers must not name another origin. With a cookie, the token must match too.
    """
    origin = request.headers.get("Origin")
    is_foreign = origin is not None and origin.partition("://")[2] != request.host
    came_from = request.headers.get("Sec-Fetch-Site", "cross-site" if is_foreign else "none")
    if came_from not in ("same-origin", "none"):
        raise Problem(403, tr(_FORGED))
    form = await read_body(request.post())
    if visitor and not request.headers.get(SESSION_HEADER):
        given = str(request.headers.get(TOKEN_HEADER) or form.get("form_token", ""))
        if not hmac.compare_digest(given.encode(errors="replace"), visitor.form_token.encode()):
            raise Problem(403, tr(_FORGED))
    return form
