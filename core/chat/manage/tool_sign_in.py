"""Lets a manager sign an agent in to an MCP server, with OAuth.

The browser comes back to the site. If it cannot reach the site, the manager pastes its address.
"""

from dataclasses import dataclass
from urllib.parse import parse_qs

from pydantic import TypeAdapter
from sqlalchemy import Connection

from core.agents import access, keyring, tool_health
from core.agents.access import Agent
from core.agents.definition.tools import origin_of
from core.builder import builds
from core.chat.base.actions import action, on_answer
from core.chat.base.cards import heading
from core.chat.base.shared_actions import review_tools
from core.chat.base.turn import Deferred, Turn
from core.errors import NotFound, Refusal
from core.language import tr
from core.messages.cards import Card, Paragraphs, Text
from core.messages.events import Event
from core.people import codes
from core.people import person as persons
from core.people.codes import Code
from core.runs.runtime import Runtime
from core.storage import installation

_NO_SITE = "http://127.0.0.1:8080"
_EVENT = TypeAdapter(Event)


@dataclass(frozen=True, slots=True)
class SignIn:
    """A sign-in that a manager has begun."""

    agent: Agent
    manager: persons.Person


def rights_warning(agent: Agent) -> str:
    return tr(
        "Everyone who talks to {agent} will act there with the rights of the account that signs"
        " in. Use an account that can see and do only what every visitor may.",
        agent=agent.name,
    )


@action("begin_sign_in", needs_main_bot=True)
def begin_sign_in(turn: Turn, url: str) -> Deferred:
    agent = turn.managed()
    site = installation.get(turn.db, "site") or _NO_SITE
    private = turn.in_private_with_notice()
    afterwards = _EVENT.dump_python(
        private.event_for(private.event, report_sign_in.bind(url)), mode="json"
    )

    async def begin() -> tuple[str, str]:
        sign_in = await turn.services.runtime.servers.sign_in(agent.id, site)
        return await sign_in.begin(url, str(turn.person.id), afterwards)

    def show(turn: Turn, begun: tuple[str, str]) -> None:
        link, state = begun
        codes.issue(turn.db, Code("sign-in", turn.person.id, turn.managed().id), state)
        turn = turn.in_private()
        texts = (
            heading(tr("Sign in to {origin}", origin=origin_of(url))),
            Text(rights_warning(agent)),
            Text(link, "link"),
            Text(
                tr("If the last page does not open, copy its address and press the button below.")
            ),
        )
        paste = turn.button(tr("Paste the address"), ask_for_address, asks=tr("The address"))
        turn.send(Card(Paragraphs(texts, (paste,)), is_secret=True))

    return turn.after(begin, show)


def begun(db: Connection, callback_url: str) -> SignIn:
    """Returns the sign-in that a browser has come back from, if its manager still is one."""
    code = codes.peek(db, _state_in(callback_url), "sign-in")
    if code is None or (manager := persons.by_id(db, code.person_id)) is None:
        raise Refusal(
            tr("That sign-in is used or has expired. Look in the chat, and begin it again there.")
        )
    return SignIn(access.managed(db, manager, code.agent_id), manager)


async def finish(runtime: Runtime, sign_in: SignIn, callback_url: str) -> Event:
    """Stores the tokens. Returns the event that tells the manager, for the inbox."""
    client = await runtime.servers.sign_in(sign_in.agent.id)
    data = await client.finish(callback_url, str(sign_in.manager.id))
    # Otherwise the link would seem to work again, although the SDK only repeats its first result.
    await runtime.database.run(codes.cancel, sign_in.manager.id, "sign-in")
    return _EVENT.validate_python(data)


def _state_in(callback_url: str) -> str:
    return parse_qs(callback_url.partition("?")[2].partition("#")[0]).get("state", [""])[0]


@action("ask_for_address", needs_main_bot=True)
def ask_for_address(turn: Turn) -> Deferred | None:
    return turn.ask(tr("Paste the whole address of that page."), on_answer(paste_address))


@action("paste_address")
def paste_address(turn: Turn, answer: str) -> Deferred:
    callback_url = answer.strip()
    sign_in = begun(turn.db, callback_url)
    if sign_in.manager.id != turn.person.id:
        raise NotFound
    return turn.after(
        lambda: finish(turn.services.runtime, sign_in, callback_url),
        lambda turn, event: turn.effects.enqueue(turn.db, event),
    )


@action("report_sign_in")
def report_sign_in(turn: Turn, url: str) -> Deferred:
    agent = turn.managed()
    definition = builds.current(turn.db, agent)
    names = [each.name for each in (definition.servers if definition else ()) if each.url == url]
    tool_health.note_success(turn.db, agent.id, names)
    turn.say(tr("{agent} is signed in to {origin}.", agent=agent.name, origin=origin_of(url)))
    return review_tools(turn)


@action("sign_out")
def sign_out(turn: Turn, url: str) -> Deferred:
    """Deletes the tokens, and asks the server to revoke them."""
    agent = turn.managed()

    async def revoke() -> None:
        await (await turn.services.runtime.servers.sign_in(agent.id)).end(url)

    def conclude(turn: Turn, _: None) -> None:
        keyring.remove(turn.db, turn.managed(), keyring.sign_in_name(url))
        turn.say(tr("{agent} is signed out of {origin}.", agent=agent.name, origin=origin_of(url)))

    return turn.after(revoke, conclude)
