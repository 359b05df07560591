"""`/home` and `/manage`: an overview of a person's agents, and the card for managing one."""

from core.agents import access, needs
from core.agents.access import Agent
from core.chat.account.memory import list_notes
from core.chat.account.profile import show_profile
from core.chat.base.actions import Runnable, action
from core.chat.base.cards import heading
from core.chat.base.shared_actions import open_agent
from core.chat.base.turn import Turn
from core.chat.manage.builder_entry import build_new, open_builder
from core.chat.manage.evaluation.text import standing, still_needs
from core.chat.staff.questions import list_questions
from core.evaluation import evaluations
from core.language import tr
from core.messages.cards import Block, Blocks, Button, Card, Text
from core.people.person import Role
from core.staff import records
from core.staff.questions import IS_OPEN

_PAGE = 8
_MOST_USED = ("publish", "evaluation", "records", "files", "experience", "usage", "staff", "share")
_LIFETIME_S = 7 * 86_400  # This is enough, because the card is drawn again each time it is opened.


@action("show_home", needs_main_bot=True)
def show_home(turn: Turn, skip: int = 0) -> None:
    turn = turn.in_private()
    turn.agent_id = None
    usable = sorted(
        access.all_usable(turn.db, turn.person),
        key=lambda agent: (agent.owner_id != turn.person.id, not agent.is_manager),
    )
    blocks: list[Block] = [] if usable else [Text(tr("No agent is open to you yet."))]
    for agent in usable[skip : skip + _PAGE]:
        blocks += [heading(agent.name), *_status(turn, agent), *_buttons(turn, agent)]
    if len(usable) > _PAGE:
        shown = {"first": skip + 1, "last": min(skip + _PAGE, len(usable)), "total": len(usable)}
        blocks.append(Text(tr("Agents {first} to {last} of {total}", **shown)))
    else:
        blocks.append(
            Text(tr("What you say to an agent is private: not even its owner can see it."))
        )
    for label, new_skip in ((tr("Back"), skip - _PAGE), (tr("More"), skip + _PAGE)):
        if 0 <= new_skip < len(usable):
            blocks.append(turn.button(label, show_home.bind(skip=new_skip), lifetime_s=_LIFETIME_S))
    if turn.person.role >= Role.MEMBER:
        blocks.append(turn.button(tr("Build a new agent"), build_new, lifetime_s=_LIFETIME_S))
    blocks.append(turn.button(tr("Your profile"), show_profile, lifetime_s=_LIFETIME_S))
    turn.send(Card(Blocks(tuple(blocks), is_home=True)))


def _status(turn: Turn, agent: Agent) -> list[Text]:
    """Returns a line with the agent's score and versions. Only managers get it."""
    if not agent.is_manager:
        return []
    latest = evaluations.latest(turn.db, agent.id)
    facts = [
        standing(latest.result if latest and latest.version == agent.newest else None),
        tr("version {number}", number=agent.newest),
        tr("visitors have version {number}", number=agent.published)
        if agent.published
        else tr("not published"),
    ]
    needed = needs.of_version(turn.db, agent.id, agent.newest)
    return [Text(" · ".join(facts)), *([still_needs(needed)] if needed else [])]


def _buttons(turn: Turn, agent: Agent) -> list[Button]:
    actions: dict[str, Runnable] = {tr("Talk"): open_agent, tr("Memory"): list_notes}
    if agent.is_manager:
        actions |= {tr("Builder"): open_builder, tr("Manage"): show_manage}
    return [
        turn.button(label, function, agent_id=agent.id, lifetime_s=_LIFETIME_S)
        for label, function in actions.items()
    ]


@action("show_manage", needs_main_bot=True)
def show_manage(turn: Turn) -> None:
    """Shows the one card that leads to everything that a manager can do."""
    agent = turn.managed()
    actions: dict[str, Runnable] = {tr("Builder"): open_builder, tr("Try it"): open_agent}
    if count := records.count(turn.db, records.row.agent_id == agent.id, IS_OPEN):
        actions[tr("Questions ({count})", count=count)] = list_questions
    commands = turn.services.commands
    rest = (each for each in commands if each not in _MOST_USED)
    actions |= {
        tr(c.button): c.action for name in (*_MOST_USED, *rest) if (c := commands[name]).button
    }
    buttons = [turn.button(label, each, lifetime_s=_LIFETIME_S) for label, each in actions.items()]
    turn.say(heading(agent.name or tr("Your agent")), *_status(turn, agent), buttons=buttons)
