"""Shows an agent's tools, and lets a manager mark each as a look-up or a change.

Only a manager can do this, and only by hand.
"""

from functools import partial
from typing import Any

from core.agents import confirmed_lookups, keyring
from core.agents.definition import tools
from core.agents.definition.tools import OAUTH, AnyTool, Email, Http, Mcp, Server
from core.builder import edits
from core.chat.base.actions import action
from core.chat.base.cards import Item, Texts, heading, show_list
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import builder
from core.chat.manage.tool_keys import ask_for_key, delete_key, has_key, show_signing_secret
from core.chat.manage.tool_review import hints_in, listing_or_fault, notes_on
from core.chat.manage.tool_sign_in import begin_sign_in, sign_out
from core.chat.manage.tool_trials import offer_trial
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Button
from core.runs.servers.faults import Fault
from core.runs.servers.mcp_listing import Listing


def described(turn: Turn, tool: AnyTool) -> str:
    facts = facts_of(turn, tool)
    return f"{tool.name}: {', '.join(facts)}" if facts else tool.name


def lacks_access(turn: Turn, tool: AnyTool) -> bool:
    """Tells whether a tool still needs its key or a sign-in."""
    if origin := tools.needs_key_for(tool):
        return not has_key(turn, origin)
    return isinstance(tool, Mcp) and tool.auth == OAUTH and not _has_signed_in(turn, tool)


def facts_of(turn: Turn, tool: AnyTool) -> list[str]:
    """Describes a tool's target, its kind and whether it has its key."""
    facts = []
    if isinstance(tool, Http | Mcp):
        where = tool.url or tr("program")
        facts.append(f"{getattr(tool, 'method', 'MCP')} {where}")
    if isinstance(tool, Email):
        facts.append(tr("to {recipients}", recipients=", ".join(tool.to)))
        if not turn.services.runtime.mail_server:
            facts.append(tr("the operator has set no mail account"))
    if tool.kind in ("web", "http"):
        facts.append(_kind(turn, tool))
    if tools.needs_key_for(tool):
        facts.append(tr("needs a key") if lacks_access(turn, tool) else tr("has its key"))
    elif lacks_access(turn, tool):
        facts.append(tr("needs a sign-in"))
    return facts


def _is_confirmed(turn: Turn, tool: AnyTool, part: str) -> bool:
    return confirmed_lookups.fingerprint(tool, part) in confirmed_lookups.confirmed(
        turn.db, turn.managed().id
    )


def _kind(turn: Turn, tool: AnyTool, part: str = "", is_hinted: bool = False) -> str:
    if not tools.is_look_up(tool, part, is_hinted=is_hinted):
        return tr("a change")
    return tr("a look-up that checks run") if _is_confirmed(turn, tool, part) else tr("a look-up")


def _tool(turn: Turn, name: str) -> AnyTool:
    for tool in builder.newest(turn).tools:
        if tool.name == name:
            return tool
    raise Refusal(tr("There is no such tool. It may have been changed."))


def _has_signed_in(turn: Turn, server: Mcp) -> bool:
    return has_key(turn, keyring.sign_in_name(server.url))


def _access_buttons(turn: Turn, tool: AnyTool) -> list[Button]:
    """Returns the buttons for a server's key or sign-in, and for its signing secret."""
    if not (isinstance(tool, Server) and tool.url):
        return []
    buttons = _key_buttons(turn, tool)
    if isinstance(tool, Mcp) and tool.auth == OAUTH:
        buttons.append(turn.button(tr("Sign in"), begin_sign_in.bind(tool.url)))
        if _has_signed_in(turn, tool):
            buttons.append(turn.button(tr("Sign out"), sign_out.bind(tool.url)))
    secret = show_signing_secret.bind(tools.origin_of(tool.url))
    return [*buttons, turn.button(tr("Signing secret"), secret)]


def _key_buttons(turn: Turn, tool: AnyTool) -> list[Button]:
    if (origin := tools.needs_key_for(tool)) is None:
        return []
    enter = turn.button(tr("Enter its key"), ask_for_key.bind(origin=origin), asks=tr("The key"))
    if not has_key(turn, origin):
        return [enter]
    return [enter, turn.button(tr("Delete its key"), delete_key.bind(origin=origin))]


def _choice_of_kind(
    turn: Turn, tool: AnyTool, part: str = "", is_hinted: bool = False
) -> tuple[str, list[Button]]:
    """Returns an explanation, and the buttons that mark a tool as a look-up or a change."""
    seen = confirmed_lookups.fingerprint(tool, part)
    if not tools.is_look_up(tool, part, is_hinted=is_hinted):
        choices = {tr("It only looks things up"): True}
    elif _is_confirmed(turn, tool, part):
        choices = {tr("It changes things"): False}
    else:
        choices = {tr("Let checks run it"): True, tr("It changes things"): False}
    hint = tr(
        "A person confirms each change. A look-up runs unasked once they have allowed its server."
        " It really runs in checks once a manager has said so here."
    )
    return hint, [
        turn.button(label, set_kind.bind(tool.name, part, is_hinted, seen, is_look_up))
        for label, is_look_up in choices.items()
    ]


@action("show_tool")
def show_tool(turn: Turn, name: str) -> Deferred | None:
    tool = _tool(turn, name)
    if isinstance(tool, Mcp):
        return _show_server(turn, tool)
    hint, buttons = _choice_of_kind(turn, tool) if tool.kind in ("web", "http") else ("", [])
    notes: Texts = []
    if isinstance(tool, Http):
        notes = notes_on(tool, None)
        buttons.append(turn.button(tr("Try it"), offer_trial.bind(name, "")))
    buttons += _access_buttons(turn, tool)
    turn.say(heading(tr("A tool")), described(turn, tool), *notes, hint, buttons=buttons)
    return None


def _show_server(turn: Turn, server: Mcp) -> Deferred:
    def show(turn: Turn, listing: Listing | Fault) -> None:
        _list_parts(turn, server.name, hints_in(listing), notes_on(server, listing), 0)

    return turn.after(partial(listing_or_fault, turn, turn.managed().id, server), show)


@action("list_parts")
def list_parts(turn: Turn, name: str, hints: dict[str, bool], skip: int = 0) -> None:
    """Lists more tools of an MCP server. `hints` holds each tool's readOnlyHint."""
    _list_parts(turn, name, hints, [], skip)


def _list_parts(turn: Turn, name: str, hints: dict[str, bool], notes: Texts, skip: int) -> None:
    server = _tool(turn, name)
    items = [
        Item(
            f"{part}: {_kind(turn, server, part, is_hinted)}",
            show_part.bind(name=name, part=part, is_hinted=is_hinted),
            label=part,
        )
        for part, is_hinted in list(hints.items())[skip:]
    ]
    lead = tr("Press a tool to try it, or to say what kind it is.") if hints else ""
    texts: Texts = [heading(tr("A tool")), described(turn, server), *notes, lead]
    more = partial(list_parts.bind, name, hints)
    show_list(turn, texts, items, _access_buttons(turn, server), more=more, skip=skip)


@action("show_part")
def show_part(turn: Turn, name: str, part: str, is_hinted: bool) -> None:
    """Shows one tool of an MCP server."""
    server = _tool(turn, name)
    hint, buttons = _choice_of_kind(turn, server, part, is_hinted)
    buttons.append(turn.button(tr("Try it"), offer_trial.bind(name, part)))
    what = f"{part}: {_kind(turn, server, part, is_hinted)}"
    turn.say(heading(tr("A tool")), what, hint, buttons=buttons)


@action("set_kind")
def set_kind(
    turn: Turn, name: str, part: str, is_hinted: bool, seen: str, is_look_up: bool
) -> None:
    """Marks a tool as a look-up or a change. Refuses if its fingerprint is no longer `seen`."""
    tool = _tool(turn, name)
    if confirmed_lookups.fingerprint(tool, part) != seen:
        raise Refusal(tr("That tool has changed since this card was drawn. Open it again."))
    if is_look_up:
        confirmed_lookups.confirm(turn.db, turn.managed(), seen)
    else:
        confirmed_lookups.withdraw(turn.db, turn.managed(), seen)
    if is_look_up and tools.is_look_up(tool, part, is_hinted=is_hinted):
        turn.say(tr("From now on, checks really run it."))
    else:
        marked = tools.marked(tool, part, is_look_up=is_look_up)
        builder.save(turn, edits.with_tool(builder.newest(turn), marked))


def add_tool(turn: Turn, fields: dict[str, Any]) -> None:
    definition = builder.newest(turn)
    added = [*(each.model_dump() for each in definition.tools), fields]
    builder.save(turn, edits.changed(definition, tools=added))


def remove_tool(turn: Turn, name: str) -> None:
    definition, removed = builder.newest(turn), _tool(turn, name)
    others = [each.model_dump() for each in definition.tools if each != removed]
    builder.save(turn, edits.changed(definition, tools=others))
