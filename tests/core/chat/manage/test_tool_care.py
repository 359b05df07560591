"""A manager tries a tool, signs in to its server, and hears when it fails."""

import re
import secrets
import time

import aiohttp
import pytest
from aiohttp import web
from mcp.server import MCPServer
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations

from bots.web.channel import WebChannel
from bots.web.guards import Site
from bots.web.wiring import application
from core.storage import installation
from tests.standins.model import call, check
from tests.standins.server import serving
from tests.tool_servers import agrees

FIND = call("find", day="Monday", seats=1)


async def test_a_manager_sees_a_look_ups_real_answer_in_private(model, site, owner):
    await (thread := owner.in_thread()).says("/build clinic")
    await thread.builds(tools=[site.tool(method="GET")])
    asked = len(model.seen)
    await thread.presses("Try a tool")
    assert "is not of type 'integer'" in await owner.fills("Fill in and send", day="7", seats="two")
    assert "HTTP 200\nBooked." in await owner.fills("Fill in and send", day="7", seats="2")
    assert [each[1] for each in site.requests] == ["/days/7?seats=2"]
    assert "Booked." not in thread.cards
    assert len(model.seen) == asked


async def test_a_change_is_tried_only_after_a_confirmation(site, owner, ada):
    guests = {"name": "guests", "type": "object", "is_list": True, "fields": [{"name": "name"}]}
    await owner.builds(tools=[site.tool(parameters=[{"name": "day"}, guests])])
    assert "not for you" in await ada.says(press=owner.token("Try a tool"))
    await owner.presses("Try a tool")
    assert "1. Name: Ia" in await owner.fills(
        "Fill in and send", day="x", guests="[{“name”: “Ia”}]"
    )
    assert not site.requests
    assert "Booked." in await owner.presses("Confirm")
    assert [each[2] for each in site.requests] == ['{"guests":[{"name":"Ia"}]}']


async def test_a_manager_hears_once_that_a_tool_keeps_failing(model, site, owner, ada, skip_ahead):
    async def alerts_after(turns, status):
        site.answer = lambda request: web.Response(status=status, text="Ada has a rash")
        before = len(owner.cards)
        for _ in range(turns):
            model.will(FIND)
            await ada.says("Again.")
        return [card.plain for card in owner.cards[before:]]

    await owner.gives(tools=[site.tool(name="find", method="GET")])
    await agrees(ada, FIND, button="Allow")
    assert (
        await alerts_after(2, 500) + await alerts_after(1, 404) + await alerts_after(2, 500) == []
    )
    [alert] = await alerts_after(5, 500)
    assert "cannot use its tool “find”: its server fails" in alert
    assert "Ada" not in alert
    await alerts_after(1, 200)
    [alert] = await alerts_after(3, 401)
    assert "refuses the one that it has" in alert


class Accounts:
    """An authorisation server's storage. Each refresh token works once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        kept = params.model_dump(exclude={"state", "scopes"})
        code = secrets.token_hex()
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **kept
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        self.resource = authorization_code.resource
        return self._issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self._issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()

    def _issue(self, client):
        access, refresh = f"heron{secrets.token_hex()}", f"heron{secrets.token_hex()}"
        shared = {"client_id": client.client_id, "scopes": []}
        self.access = {access: AccessToken(token=access, resource=self.resource, **shared)}
        self.refresh = {refresh: RefreshToken(token=refresh, **shared)}
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@pytest.fixture
async def crm(world, host, owner):
    """An MCP server with OAuth, which the agent has as a tool. The site is running."""
    accounts = Accounts()

    def make_app(origin):
        settings = AuthSettings(
            issuer_url=origin,
            validate_token_resource=True,
            resource_server_url=f"{origin}/mcp",
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer(
            "crm", log_level="CRITICAL", auth=settings, auth_server_provider=accounts
        )

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def echo() -> str:
            return f"You sent {', '.join(accounts.access)}"

        return server.streamable_http_app()

    accounts.origin = await host(make_app)
    accounts.tool = {"kind": "mcp", "name": "crm", "url": f"{accounts.origin}/mcp", "auth": "oauth"}
    async with serving(application(Site(world.service, WebChannel(), [], is_https=False))) as url:
        await world.service.database.run(installation.put, "site", url)
        await owner.gives(tools=[accounts.tool])
        yield accounts


async def callback_url(owner, crm):
    card = await owner.presses(f"Sign in to {crm.origin}")
    assert "Everyone who talks to Clinic will act there with the rights" in card
    link = re.search(r"http\S+/authorize\S+", card.text)[0]
    async with aiohttp.request("GET", link, allow_redirects=False) as response:
        return response.headers["Location"]


async def fetch(method, url):
    async with aiohttp.request(method, url) as response:
        return response.status, await response.text()


async def test_a_sign_in_from_first_to_last(world, model, crm, owner, ada):
    await ada.says("Hi")
    assert "a manager must sign in" in model.last.instructions

    url = await callback_url(owner, crm)
    assert "Connect this account to Clinic?" in (await fetch("GET", url))[1]
    assert not crm.access
    assert (await fetch("POST", url.replace("state=", "state=x")))[0] == 400
    assert "It is connected" in (await fetch("POST", url))[1]
    assert "used or has expired" in (await fetch("POST", url))[1]
    await world.service.settled()
    assert "only read: echo" in owner.cards[-1].plain
    await agrees(ada, call("crm_echo"), button="Allow")
    assert model.last.results == ["You sent [key]"]
    assert b"heron" not in world.on_disk()

    # A check's copy renews the token, and the agent goes on with the new one.
    crm.access.clear()
    await owner.presses("Confirm the look-ups")
    model.will({"checks": [check("Change it.", "Echo.")]}, kind="Checks")
    model.always["agent"] = lambda seen: "OK." if seen.results else call("crm_echo")
    await owner.says("/rerun")
    assert crm.access
    crm.access.clear()
    await ada.says("Again.")
    assert model.last.results == ["You sent [key]"]

    crm.access, crm.refresh, before = {}, {}, len(owner.cards)
    for _ in range(3):
        await ada.says("Again.")
        assert "sign-in has lapsed" in model.last.results[0]
    [alert] = owner.cards[before:]
    assert "its sign-in has lapsed" in alert.plain
    assert "Sign in" in (await owner.presses("Its tools", 1)).buttons


async def test_the_address_can_be_pasted_and_signing_out_revokes(model, crm, owner, ada):
    url = await callback_url(owner, crm)
    await owner.presses("Paste the address")
    assert "Clinic is signed in" in await owner.says(url)
    await agrees(ada, call("crm_echo"), button="Allow")
    await owner.says("/edit")
    await owner.presses(1, "Sign out")
    assert not crm.access
    model.will(call("crm_echo"))
    await ada.says("Again.")
    assert "a manager must sign in" in model.last.results[0]


async def test_a_former_editor_cannot_finish_a_sign_in(world, crm, owner):
    await owner.lets(ed := world.colleague("Ed"), "edit")
    await ed.says("/build clinic")
    await ed.builds(greeting="Hi")
    url = await callback_url(ed, crm)
    world.sql("DELETE FROM grants")
    assert (await fetch("POST", url))[0] == 404
    assert not crm.access


async def test_the_builder_is_told_that_a_server_wants_a_sign_in(model, crm, owner):
    model.will({"explore": [crm.tool["url"]], "reply": ""}, kind="BuilderAnswer")
    await owner.says("What does it offer?")
    assert "auth: oauth" in model.requests("BuilderAnswer")[-1].last
