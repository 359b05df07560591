"""All the routes of the site."""

from pathlib import Path

from aiohttp import web

from bots.web.site import chat, guests, sign_in, stream, theme, tool_sign_in
from bots.web.site.pages import (
    canvas,
    checks,
    experience,
    files,
    home,
    instructions,
    memory,
    overview,
    records,
    share,
    tools,
    versions,
)

_GENERAL = (sign_in, tool_sign_in, theme, guests, chat, stream)
_FOR_EVERYONE = (home, memory)
_FOR_MANAGERS = (
    overview,
    records,
    instructions,
    canvas,
    files,
    tools,
    experience,
    checks,
    versions,
    share,
)

ALL = [
    *(route for part in (*_GENERAL, *_FOR_EVERYONE, *_FOR_MANAGERS) for route in part.routes),
    web.static("/static", Path(__file__).with_name("static")),
]
