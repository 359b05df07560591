"""Starts the HTTP server."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from aiohttp import web

from bots.web import collections, completions, events, guards, health, resources
from bots.web.channel import WebChannel
from bots.web.config import WebConfig
from bots.web.guards import Site
from bots.web.site import routes as site_routes
from bots.web.site.render import problem_page
from core.chat.service import Service
from core.delivery.timers import every
from core.errors import Refusal
from core.messages.addresses import MiniAppLogin
from core.tasks import cancel_and_wait

log = logging.getLogger(__name__)

USUAL_PORT = 8080

# The server's own log quotes bad requests, whose paths may contain a sign-in code.
_BACKLOG = 4096  # After a restart, every open chat connects again at once.
_SILENT = logging.Logger("http", logging.CRITICAL + 1)


class WebhookSource(Protocol):
    """The part of a messenger's adapter that the HTTP server uses."""

    @property
    def start_link(self) -> str: ...

    def mini_app_login(self, launch_data: str) -> MiniAppLogin | None: ...

    def routes(self, service: Service) -> Sequence[web.RouteDef]:
        """Returns the messenger's webhook routes, which are under /hooks/."""


def application(site: Site) -> web.Application:
    guard = guards.middleware(problem_page)
    app = web.Application(middlewares=[guard], client_max_size=guards.LARGEST_BODY)
    app[guards.SITE] = site
    for part in (completions, resources, collections, events):
        app.add_routes(part.routes)
    app.add_routes(site_routes.ALL)
    app.on_response_prepare.append(guards.add_headers)
    return app


@contextlib.asynccontextmanager
async def serve_web(
    config: WebConfig, service: Service, channel: WebChannel, messengers: Sequence[WebhookSource]
) -> AsyncIterator[str]:
    """Runs the server and yields the site's URL, or "" if it is optional and its port is taken."""
    launchers = [each.mini_app_login for each in messengers]
    bot_link = "".join(each.start_link for each in messengers).partition("?")[0]
    site = Site(service, channel, launchers, config.public_url.startswith("https"), bot_link)
    app = application(site)
    app.add_routes(health.routes(service, config))
    app.add_routes(route for each in messengers for route in each.routes(service))
    runner = web.AppRunner(app, access_log=None, logger=_SILENT, shutdown_timeout=2)
    await runner.setup()
    port = USUAL_PORT if config.port is None else config.port
    try:
        await web.TCPSite(runner, config.host, port, backlog=_BACKLOG).start()
        address = config.public_url.rstrip("/") or f"http://127.0.0.1:{runner.addresses[0][1]}"
    except OSError:
        problem = f"Port {port} on {config.host} cannot be used; set another PORT."
        if config.is_required:
            await runner.cleanup()
            raise Refusal(problem) from None
        log.warning("The web and the API are off. %s", problem)
        address = ""
    watching = asyncio.create_task(every(1, "Watching the web's chats", channel.look_for_changes))
    try:
        yield address
    finally:
        await cancel_and_wait(watching)
        channel.close_streams()
        await runner.cleanup()
