"""Shows managers what an agent's servers offer, and which of their tools are look-ups."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from core.agents import confirmed_lookups, versions
from core.agents.definition import tools
from core.agents.definition.tools import Mcp, Server
from core.builder import builds
from core.builder.exploring import Catalogue
from core.chat.base.actions import action
from core.chat.base.cards import Texts, clipped, heading
from core.chat.base.shared_actions import lead_on, review_tools
from core.chat.base.turn import Deferred, Turn
from core.chat.manage.tool_trials import Choice, choose_trial
from core.language import tr
from core.messages.cards import Text
from core.runs.external.arguments import has_parameter
from core.runs.servers.faults import Fault, ServerFault
from core.runs.servers.mcp_listing import Listing

_MOST_NAMED = 40
_MOST_LEFT_OUT = 10


def describe_catalogues(explored: Sequence[Catalogue]) -> Iterator[Text]:
    """Says what each explored address offers. Code says it, because the builder may be wrong."""
    for each in explored:
        if each.problem:
            yield Text(
                tr("⚠️ I found no tools at {url}: {cause}.", url=each.url, cause=each.problem)
            )
        if each.names:
            yield Text(_listed(each.names), label=tr("{url} offers:", url=each.url))
        if each.left_out:
            yield _left_out(each.left_out)


def _listed(names: Sequence[str]) -> str:
    first = ", ".join(clipped(each, 64) for each in names[:_MOST_NAMED])
    others = len(names) - _MOST_NAMED
    return tr("{names} and {count} more", names=first, count=others) if others > 0 else first


def _left_out(reasons: Mapping[str, str]) -> Text:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    lines = [f"{_listed(names)} ({clipped(why, 200)})" for why, names in by_reason.items()]
    return Text("; ".join(lines[:_MOST_LEFT_OUT]), label=tr("⚠️ Cannot be used:"))


def review_new_tools(turn: Turn) -> None:
    """Follows a build with the card of its tools, if one of them is new or has changed."""
    agent = turn.managed()

    def fingerprints(number: int) -> set[str]:
        definition = builds.definition_of(turn.db, agent, number)
        return set(map(confirmed_lookups.fingerprint, definition.servers if definition else ()))

    if fingerprints(agent.newest) - fingerprints(agent.newest - 1):
        turn.follow_up(turn.event, review_tools)


async def listing_or_fault(turn: Turn, agent_id: int, server: Mcp) -> Listing | Fault:
    try:
        return await turn.services.runtime.servers.fresh_listing(agent_id, server)
    except ServerFault as failure:
        return failure.fault


@review_tools.define
def _review_tools(turn: Turn) -> Deferred:
    agent = turn.managed()
    servers = versions.get(turn.db, agent.id, agent.newest).load().servers
    asked = [each for each in servers if isinstance(each, Mcp)]

    async def list_all() -> dict[str, Listing | Fault]:
        listings = await asyncio.gather(*(listing_or_fault(turn, agent.id, s) for s in asked))
        return {server.name: each for server, each in zip(asked, listings, strict=True)}

    return turn.after(list_all, lambda turn, listings: _show(turn, servers, listings))


def _show(turn: Turn, servers: Sequence[Server], listings: Mapping[str, Listing | Fault]) -> None:
    confirmed = confirmed_lookups.confirmed(turn.db, turn.managed().id)
    look_ups: dict[Choice, str] = {}  # Each with its fingerprint.
    changes: list[Choice] = []
    notes: Texts = []
    for server in servers:
        listing = listings.get(server.name)
        notes += notes_on(server, listing)
        hints = {"": False} if listing is None else hints_in(listing)
        for part, is_hinted in hints.items():
            if tools.is_look_up(server, part, is_hinted=is_hinted):
                look_ups[server.name, part] = confirmed_lookups.fingerprint(server, part)
            else:
                changes.append((server.name, part))
    texts: Texts = [heading(tr("Its tools"))]
    for label, choices in (
        (tr("Look-ups, which only read:"), [*look_ups]),
        (tr("Changes, which a person confirms each time:"), changes),
    ):
        if choices:
            names = ", ".join(clipped(part or name, 64) for name, part in choices)
            texts.append(Text(names, label=label))
    buttons = []
    if unconfirmed := [each for each in look_ups.values() if each not in confirmed]:
        notes.append(
            tr(
                "If those look-ups change nothing, confirm them, and checks will really run them."
                " If one is on the wrong list, send {command}.",
                command=turn.spell("edit"),
            )
        )
        buttons.append(turn.button(tr("Confirm the look-ups"), confirm_look_ups.bind(unconfirmed)))
    if look_ups or changes:
        buttons.append(turn.button(tr("Try a tool"), choose_trial.bind([*look_ups, *changes])))
    turn.say(*texts, *notes, buttons=buttons)


def hints_in(listing: Listing | Fault) -> dict[str, bool]:
    """Returns each tool's readOnlyHint, by its name."""
    return {t.name: t.is_hinted for t in listing.tools} if isinstance(listing, Listing) else {}


def notes_on(server: Server, listing: Listing | Fault | None) -> Texts:
    """Returns what a manager should know of a server: what it lacks, and what code fills in."""
    notes: Texts = []
    if isinstance(listing, Fault):
        cause = tr(listing.value)
        notes.append(
            tr("⚠️ The tools of {name} cannot be listed: {cause}.", name=server.name, cause=cause)
        )
    elif listing and listing.left_out:
        notes.append(_left_out({name: tr(why) for name, why in listing.left_out.items()}))
    values = {
        "name": tr("the person's name, which is not verified"),
        "email": tr("the person's verified e-mail address, which only members of your Slack have"),
        "reference": tr("the person's reference"),
    }
    for each in server.from_caller:
        words = {"tool": server.name, "parameter": each.parameter}
        if isinstance(listing, Listing) and not any(
            has_parameter(t.parameters, each) for t in listing.tools
        ):
            notes.append(tr("⚠️ No tool of {tool} has the parameter “{parameter}”.", **words))
        else:
            notes.append(
                tr("In {tool}, “{parameter}” is always {value}.", **words, value=values[each.value])
            )
    return notes


@action("confirm_look_ups")
def confirm_look_ups(turn: Turn, fingerprints: list[str]) -> None:
    """Confirms the look-ups as they were shown. A tool that has since changed is not confirmed."""
    for each in fingerprints:
        confirmed_lookups.confirm(turn.db, turn.managed(), each)
    turn.say(tr("From now on, checks really run these look-ups."))
    lead_on(turn)
