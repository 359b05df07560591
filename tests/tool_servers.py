"""Servers on loopback for an agent's tools to call."""

import asyncio
import email
import email.policy
import re
import socket
from ipaddress import ip_network

import pytest
from aiohttp import web
from aiosmtpd.smtp import SMTP

from tests.paths import ROOT
from tests.standins.model import call
from tests.standins.server import eventually, serving

LOOPBACK = (ip_network("127.0.0.1"),)


class Site:
    def __init__(self):
        self.requests = []
        self.answer = lambda request: web.Response(text="Booked.")
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        self.requests.append(
            (request.method, request.raw_path, await request.text(), request.headers)
        )
        answer = self.answer(request)
        return await answer if asyncio.isfuture(answer) else answer

    def tool(self, **more):
        parameters = [{"name": "day"}, {"name": "seats", "type": "integer"}]
        described = {"name": "book", "description": "Book.", "parameters": parameters}
        return {
            "kind": "http",
            "method": "POST",
            "url": f"{self.url}/days/{{day}}",
            **described,
            **more,
        }


@pytest.fixture
async def site(world):
    await world.restart(inglenook_allow_networks=LOOPBACK)
    site = Site()
    site.world = world
    async with serving(site.app) as site.url:
        yield site


BOOK = call("book", day="a/b?c", seats=2, smuggled="x")


async def agrees(someone, *answers, button="Confirm"):
    someone.world.model.will(*answers)
    await someone.says("Do it.")
    return await someone.presses(button)


@pytest.fixture
async def mailbox(world):
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            received.append((envelope.rcpt_tos, message))
            return "250 OK"

    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Handler(), hostname="x"), "127.0.0.1", 0
    )
    url = f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    await world.restart(inglenook_smtp_url=url, inglenook_mail_from="Desk <desk@clinic.example>")
    yield received
    server.close()


def mail(to, subject="Запись", **more):
    return call("send_email", to=to, subject=subject, body="В 9:00\n.\nСпасибо", **more)


@pytest.fixture
async def host(site):
    """Serves ASGI apps on loopback. It takes a function of the origin, and returns the origin."""
    import uvicorn

    running = []

    async def host(make_app):
        listening = socket.create_server(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{listening.getsockname()[1]}"
        config = uvicorn.Config(make_app(origin), log_config=None, interface="asgi3")
        server = uvicorn.Server(config)
        running.append((server, asyncio.create_task(server.serve([listening]))))
        await eventually(lambda: server.started)
        return origin

    yield host
    await site.world.service.runtime.servers.aclose()
    for server, task in running:
        server.should_exit = True
        await task


@pytest.fixture
async def mcp_url(host):
    from tests.standins.mcp_server import server

    return await host(lambda _: server.streamable_http_app()) + "/mcp"


def documented_check(secret):
    """The function with which the docs tell a server to check a call."""
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)
    exec(code.replace("whsec_...", secret), names := {})
    return names["caller_of"]


async def signing_secret(owner):
    await owner.says("/edit")
    return re.search(r"whsec_\S+", (await owner.presses(1, "Signing secret")).text)[0]
