"""Applies to every request: limits, error responses and security headers."""

import asyncio
import contextlib
import ipaddress
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import quote
from weakref import WeakValueDictionary

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from bots.web.channel import WebChannel
from core.chat.service import Service
from core.delivery.channel import Limit
from core.documents.reading import MAX_FILE_BYTES
from core.errors import NotFound, Refusal, log_failure
from core.language import preferred_language, set_language, tr
from core.messages.addresses import MiniAppLogin
from core.messages.cards import Upload
from core.people.person import Person

log = logging.getLogger(__name__)

LARGEST_BODY = 2**20
LARGEST_UPLOAD = MAX_FILE_BYTES + LARGEST_BODY
BURST = 120
PER_SECOND = 2.0  # This is more than in a messenger, because pages are requests too.
_AT_ONCE = 2

T = TypeVar("T")
Launcher = Callable[[str], MiniAppLogin | None]

FRAMED_BY = web.RequestKey("framed by", str)  # The sites that may show the response in a frame.
_MINI_APP_HOST = "https://web.telegram.org"  # It shows a Mini App in a frame.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors {framed_by}"
)
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
_PORT = re.compile(r"(?:(?<=\])|(?<=\.\d)|(?<=\.\d\d)|(?<=\.\d{3})):\d+$")  # Some proxies add it.
_TYPES = {401: "authentication_error", 429: "rate_limit_error"}


class Problem(Exception):
    """An HTTP error, which is answered as JSON in the API and as a page on the site."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        self.status = status
        self.message = message
        self.code = code

    @property
    def shape(self) -> dict[str, object]:
        """Returns the error's JSON body, in OpenAI's format."""
        kind = _TYPES.get(
            self.status, "invalid_request_error" if self.status < 500 else "server_error"
        )
        return {"error": {"message": self.message, "type": kind, "param": None, "code": self.code}}


@dataclass(slots=True)
class Site:
    """The state that all request handlers share."""

    service: Service
    channel: WebChannel
    launchers: Sequence[Launcher]
    is_https: bool
    bot_link: str = ""  # The address of the main bot in a messenger, if there is one.
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    _semaphores: WeakValueDictionary[str, asyncio.Semaphore] = field(
        default_factory=WeakValueDictionary
    )

    def permit_for(self, who: str) -> contextlib.AbstractAsyncContextManager[None]:
        """Limits how many of one caller's requests run at once.

        A burst waits here and not at the database, where it would delay everyone else.
        """
        if not self.service.limited:
            return contextlib.nullcontext()
        return self._semaphores.setdefault(who, asyncio.Semaphore(_AT_ONCE))

    def lock_for(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def count_caller(self, request: web.Request, person: Person | None) -> None:
        """Applies the caller's rate limit, which all of a person's keys and browsers share."""
        await self.count(self.caller_key(request, person))

    def caller_key(self, request: web.Request, person: Person | None) -> str:
        """Returns whose limits a request counts against. Guests on one network share theirs."""
        if person is None:
            return f"stranger {self.network_of(request)}"
        return f"guests {person.guest_network}" if person.is_web_guest else f"person {person.id}"

    def network_of(self, request: web.Request) -> str:
        return self.service.pseudonym_of_network(_client_network(request))

    async def count(self, who: str, per_second: float | None = None) -> None:
        """Counts one request against a rate limit, and raises a 429 Problem if it is exceeded."""
        limit = Limit(f"web {who}", per_second or PER_SECOND, BURST)
        if not await self.service.pacer.allows(limit):
            raise Problem(429, tr("Too many requests. Wait a moment."), "rate_limit_exceeded")


SITE = web.AppKey("site", Site)


def _client_network(request: web.Request) -> str:
    """Returns the client's IPv4 address, or the IPv6 network that one household is given.

    X-Forwarded-For counts only if it comes from this machine or a private network, as from a
    proxy. Only its last entry is the proxy's own: the client can write the others.
    """
    try:
        address = ipaddress.ip_address(request.remote or "")
        forwarded = request.headers.getall("X-Forwarded-For", [""])[-1].rpartition(",")[2].strip()
        if forwarded and not address.is_global:
            address = ipaddress.ip_address(_PORT.sub("", forwarded).strip("[]"))
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or ipaddress.ip_network((address, 56), strict=False))


def as_json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(value), status=status, content_type="application/json")


def as_download(upload: Upload | None) -> web.Response:
    """Returns a file as a download.

    The file's own content type is never used: an uploaded page must not run as part of this site.
    """
    if upload is None:
        raise NotFound
    disposition = f"attachment; filename*=UTF-8''{quote(upload.name, safe='')}"
    headers = {"Content-Disposition": disposition}
    return web.Response(
        body=upload.content, content_type="application/octet-stream", headers=headers
    )


async def read_body(body: Awaitable[T]) -> T:
    """Awaits a request's body, and raises a 400 Problem if it cannot be read."""
    try:
        return await body
    except (ValueError, LookupError, RuntimeError, HttpProcessingError, web.RequestPayloadError):
        raise Problem(400, "The body cannot be read.") from None


def for_upload(request: web.Request) -> web.Request:
    """Returns the request with the body limit for uploads. Authenticate the caller first."""
    return request.clone(client_max_size=LARGEST_UPLOAD)


def middleware(as_page: Callable[[web.Request, Problem], web.Response]) -> Middleware:
    """Returns the middleware that limits body sizes, sets the language and renders errors."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        largest = LARGEST_UPLOAD if request.content_type == "multipart/form-data" else LARGEST_BODY
        is_api = request.path.startswith("/v1/")
        set_language(
            "" if is_api else preferred_language(request.headers.get("Accept-Language", ""))
        )
        try:
            if (request.content_length or 0) > largest:
                raise Problem(413, tr("The body is larger than {size} MB.", size=largest // 2**20))
            if request.method == "OPTIONS" and is_api:
                asked = request.headers.get("Access-Control-Request-Headers", "")
                allowed = {
                    "Access-Control-Allow-Headers": asked,
                    "Access-Control-Allow-Methods": "*",
                }
                return web.Response(status=204, headers=allowed)
            return await handler(request)
        except Problem as raised:
            problem = raised
        except NotFound:
            problem = Problem(404, tr("Not found."), "not_found")
        except Refusal as refusal:
            problem = Problem(400, str(refusal))
        except web.HTTPError as error:
            problem = Problem(
                error.status, tr("Not found.") if error.status == 404 else f"{error.reason}."
            )
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as error:
            log_failure(log, "A web request", error)
            problem = Problem(500, tr("Something went wrong on our side."))
        is_json = is_api or request.path.startswith("/hooks/events/")
        response = as_json(problem.shape, problem.status) if is_json else as_page(request, problem)
        if problem.status == 429:
            response.headers["Retry-After"] = "1"
        return response

    return guard


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Adds the security, CORS and cache headers to a response."""
    response.headers.update(_HEADERS)
    framed_by = request.get(FRAMED_BY, _MINI_APP_HOST)
    response.headers["Content-Security-Policy"] = _POLICY.format(framed_by=framed_by)
    # The API uses keys and no cookies, so any page may call it.
    if request.path.startswith("/v1/"):
        response.headers["Access-Control-Allow-Origin"] = "*"
    is_static = request.path.startswith("/static/")
    response.headers.setdefault("Cache-Control", "no-cache" if is_static else "no-store")
