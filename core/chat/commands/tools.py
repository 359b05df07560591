"""What only a manager's own hand may do to a tool: mark it read-only."""

from core.agents.definition import tools
from core.agents.definition.tools import AnyTool, Email, Http, Mcp
from core.builder import edits
from core.chat import building
from core.chat.actions import action
from core.chat.commands.keys import ask_for_key, delete_key, has_key
from core.chat.drawing import heading
from core.chat.turn import Turn
from core.errors import Refusal
from core.language import tr


def described(turn: Turn, tool: AnyTool) -> str:
    facts = []
    if isinstance(tool, Http | Mcp):
        where = tool.url or tr("program")
        facts.append(f"{getattr(tool, 'method', 'MCP')} {where}")
    if isinstance(tool, Email):
        facts.append(tr("to {recipients}", recipients=", ".join(tool.to)))
        facts += (
            [] if turn.services.means.mail_server else [tr("the operator has set no mail account")]
        )
    if tools.can_be_read_only(tool):
        facts.append(tr("read-only") if tools.is_read_only(tool) else tr("may change things"))
    if origin := tools.needs_key_for(tool):
        facts.append(tr("has its key") if has_key(turn, origin) else tr("needs a key"))
    return f"{tool.name}: {', '.join(facts)}" if facts else tool.name


def _tool(turn: Turn, name: str) -> AnyTool:
    for tool in building.newest(turn).tools:
        if tool.name == name:
            return tool
    raise Refusal(tr("There is no such tool. It may have been changed."))


@action
def show_tool(turn: Turn, name: str) -> None:
    tool, buttons, hint = _tool(turn, name), [], ""
    if tools.can_be_read_only(tool):
        is_marked = tools.is_read_only(tool)
        label = tr("It may change things") if is_marked else tr("Mark it read-only")
        marking = {"name": name, "seen": tool.model_dump(mode="json"), "read_only": not is_marked}
        buttons.append(turn.button(label, mark_tool, **marking))
        hint = tr("A read-only tool really runs during evaluations, and may be called twice.")
    if origin := tools.needs_key_for(tool):
        buttons.append(
            turn.button(tr("Enter its key"), ask_for_key, asks=tr("The key"), origin=origin)
        )
        if has_key(turn, origin):
            buttons.append(turn.button(tr("Delete its key"), delete_key, origin=origin))
    turn.say(heading(tr("A tool")), described(turn, tool), hint, buttons=buttons)


@action
def mark_tool(turn: Turn, name: str, seen: dict[str, object], read_only: bool) -> None:
    if _tool(turn, name).model_dump(mode="json") != seen:
        raise Refusal(tr("That tool has changed since this card was drawn. Open it again."))
    building.save(turn, edits.with_read_only(building.newest(turn), name, read_only=read_only))
