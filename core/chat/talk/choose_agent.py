"""`/start`, `/agents` and `/new`: choose and open an agent, or start a new conversation."""

from core.agents import access, sharing, versions
from core.chat.account import codes, subscriptions
from core.chat.base import held, menus, web_chats
from core.chat.base.actions import action
from core.chat.base.cards import Item, heading, show_list
from core.chat.base.session import link_to_tab, refuse_other_agent
from core.chat.base.shared_actions import offer_this_chat, open_agent
from core.chat.base.turn import Turn
from core.chat.manage.builder_entry import build_new, how_to_start_another, open_builder
from core.chat.manage.next_steps import STAFF_PAYLOAD
from core.chat.staff import takeover
from core.chat.talk import rooms
from core.chat.talk.page import show_page
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Text
from core.people.person import Role
from core.runs import stored_runs
from core.storage import installation


@action("start")
def start(turn: Turn) -> None:
    """Redeems the code, or opens the agent or invitation, that follows `/start`.

    If nothing follows, it opens the chat's agent or lists the agents.
    """
    payload = turn.event.text.strip()
    if turn.is_in_room and payload.startswith(STAFF_PAYLOAD):
        turn.agent_id = access.managed(turn.db, turn.person, payload.removeprefix(STAFF_PAYLOAD)).id
        offer_this_chat(turn)
        return
    if turn.is_in_room:
        start_in_room(turn, payload)
        return
    if payload and codes.redeem(turn.in_private(), payload):
        return
    if payload:
        invited_to = sharing.accept_invitation(turn.db, turn.person, payload)
        turn.agent_id = access.usable(turn.db, turn.person, invited_to or payload).id
    elif turn.agent_id is None or (turn.state.building and not turn.event.bound_to):
        turn.agent_id = only_agent(turn)
    if turn.agent_id is None:
        list_agents(turn)
    else:
        open_agent(turn)


def named_in_room(turn: Turn, slug: str) -> int:
    """Returns the id of the agent with this slug. Refuses unless the room or person may use it."""
    asker = turn.space_owner if access.is_open_to(turn.db, turn.space_owner, slug) else turn.person
    return access.usable(turn.db, asker, slug).id


def start_in_room(turn: Turn, slug: str) -> None:
    if slug:
        turn.agent_id = named_in_room(turn, slug)
    if turn.agent_id:
        open_agent(turn)
    else:
        list_agents(turn)


def only_agent(turn: Turn) -> int | None:
    """Returns the id of a visitor's only agent, so that they need not choose. Members get None."""
    if turn.person.role >= Role.MEMBER:
        return None
    usable = access.all_usable(turn.db, turn.person)
    return usable[0].id if len(usable) == 1 else None


@action("list_agents", needs_main_bot=True)
def list_agents(turn: Turn, skip: int = 0) -> None:
    if turn.is_in_room:
        _list_for_room(turn, skip)
        return
    turn = turn.in_private()
    usable = access.all_usable(turn.db, turn.person)
    can_build = turn.person.role >= Role.MEMBER
    lead = tr("Choose an agent.") if usable else tr("No agent is open to you yet.")
    if not usable and not can_build:
        lead = tr("No agent is open to you yet. If you were given a link, open it.")
    items = [Item(agent.name, open_agent, agent.id) for agent in usable[skip:]]
    buttons = [turn.button(tr("Build a new agent"), build_new, agent_id=None)] if can_build else []
    show_list(turn, [lead], items, buttons, more=list_agents.bind, skip=skip)


def _list_for_room(turn: Turn, skip: int) -> None:
    """Lists only the agents that the room may use, because everyone there sees their names."""
    usable = access.all_usable(turn.db, turn.space_owner)
    items = [Item(agent.name, open_agent, agent.id) for agent in usable[skip:]]
    lead = tr("Choose an agent for this chat.") if usable else ""
    hint = tr(
        "To bring in one that is not public, send me /start and the short name from its link."
    )
    hint = turn.services.commands.respelled(hint, turn.event.command_prefix)
    show_list(turn, [lead, hint], items, more=list_agents.bind, skip=skip)


@open_agent.define
def _open_agent(turn: Turn) -> None:
    refuse_other_agent(turn, turn.agent_id)
    if turn.is_in_room:
        rooms.open_in_room(turn)
        return
    agent = access.usable(turn.db, turn.person, turn.agent_id)
    # A web page is about one agent, so another agent gets a link to its own page.
    if turn.event.bound_to and turn.event.bound_to.slug != agent.slug:
        turn.say(Text(f"{installation.get(turn.db, 'site')}/a/{agent.slug}", "link"))
        return
    definition = versions.in_use(turn.db, agent)
    if turn.event.is_for_builder:
        link_to_tab(turn, web_chats.with_agent(turn.event), tr("Talk to {agent}", agent=agent.name))
    turn = turn.in_private().in_chat()
    _reset_conversation(turn)
    welcome = [heading(definition.name), Text(definition.welcome, "markdown")]
    if turn.event.address.via:
        welcome.append(Text(menus.who_can_read(turn)))
    if agent.is_manager:
        version_note = tr(
            "You are talking to version {version}, the newest, in your own space.",
            version=agent.version,
        )
        turn.say(
            *welcome, version_note, buttons=[turn.button(tr("Talk to the builder"), open_builder)]
        )
    else:
        turn.say(*welcome)
    if definition.page and not turn.redraws_cards:
        show_page(turn)
    subscriptions.offer_once(turn, agent, definition)
    menus.update_menu(turn, menus.features_of(turn))
    held.release(turn)


def _reset_conversation(turn: Turn) -> None:
    if turn.agent_id:
        space = turn.space_in(turn.usable(turn.agent_id))
        if stored_runs.stop_those_awaiting_text(turn.db, space):
            turn.say(tr("The run that was waiting for your answer is stopped."))
    turn.update_state(agent_id=turn.agent_id, building=False, conversation_id=None)


@action("new_conversation")
def new_conversation(turn: Turn) -> None:
    if turn.state.building:
        raise Refusal(how_to_start_another(turn))
    takeover.end_if_taken(turn)
    _reset_conversation(turn)
    turn.say(tr("This is a new conversation. What the agent remembers about you carries over."))
