"""`/staff`: shows and chooses the chats that get an agent's records, and its approvers."""

from core.agents import access
from core.agents.definition.page import REQUESTS
from core.agents.definition.tools import Builtin
from core.builder import edits
from core.chat.base.actions import action
from core.chat.base.cards import PAGE, clipped, heading
from core.chat.base.shared_actions import lead_on, offer_this_chat
from core.chat.base.turn import Turn, cancel
from core.chat.manage import builder, destinations, room_choice, staff_setup
from core.chat.manage.next_steps import ways_to_choose_a_chat
from core.chat.staff import blocking, desk, record_cards
from core.errors import Refusal
from core.language import tr
from core.messages.addresses import Address
from core.staff import desks, wording
from core.staff.records import row


@action("show_staff")
def show_staff(turn: Turn) -> None:
    """Shows where records go or, in a shared chat, offers to send them to that chat.

    It is about the agent that the command names, or else the one that is in use there.
    """
    named = turn.event.text.strip() if turn.event.command == "staff" else ""
    if named or turn.agent_id:
        turn.agent_id = access.managed(turn.db, turn.person, named or turn.agent_id).id
    elif len(managed := [a for a in access.all_usable(turn.db, turn.person) if a.is_manager]) == 1:
        turn.agent_id = managed[0].id
    elif managed and not turn.event.is_private:  # Others here must not see the agents' names.
        raise Refusal(tr("Add the agent's short name from its link, as in: /staff clinic"))
    elif managed:
        buttons = [turn.button(a.name, show_staff, agent_id=a.id) for a in managed[: 2 * PAGE]]
        turn.say(tr("For which agent?"), buttons=buttons)
        return
    (_describe if turn.event.is_private else _offer_this_chat)(turn)


@offer_this_chat.define
def _choose_a_chat(turn: Turn) -> None:
    if turn.event.is_private:
        turn.say(tr("Which chat should the staff get them in?"), *ways_to_choose_a_chat(turn))
    else:
        _offer_this_chat(turn)


def _offer_this_chat(turn: Turn) -> None:
    question = tr(
        "Send the bookings and requests of {agent} to this chat? Everyone here will read them,"
        " and can answer them and take a conversation over.",
        agent=turn.managed().name,
    )
    collections = builder.newest(turn).staff_collections
    shared = [each.name for each in collections if not each.approvers]
    options = turn.own_choice()
    buttons = [turn.button(tr("Send them here"), choose_desk, **options)]
    for name in shared if len(shared) > 1 else ():
        label = tr("Only: {collection}", collection=clipped(wording.collection_title(name), 40))
        buttons.append(turn.button(label, choose_desk_for.bind(name), **options))
    buttons += destinations.buttons_for(
        turn, [p for p in destinations.in_force(turn) if p.to == "chat"]
    )
    buttons += room_choice.buttons(turn)
    others = [tr("Or choose another:"), *ways_to_choose_a_chat(turn)] if turn.state.building else []
    turn.say(question, *others, buttons=[*buttons, turn.button(tr("Cancel"), cancel, **options)])


def _describe(turn: Turn) -> None:
    agent = turn.managed()
    definition = builder.newest(turn)
    has_chosen = desks.of_agent(turn.db, agent.id)
    buttons = [turn.button(tr("Send them to the owner"), choose_desk)] if has_chosen else []
    buttons += staff_setup.approver_buttons(turn, definition, only_missing=False)
    if agent.has_blocks:
        buttons.append(turn.button(tr("Blocked people"), blocking.list_blocks))
    where = staff_setup.destinations(turn, definition.staff_collections or [REQUESTS])
    turn.say(
        heading(tr("The bookings and requests of {agent}", agent=agent.name)),
        *where,
        *ways_to_choose_a_chat(turn),
        buttons=buttons,
    )


@action("choose_desk")
def choose_desk(turn: Turn) -> None:
    """Makes this shared chat the staff chat or, in private, goes back to the owner's chat.

    It adds the staff tool if the agent has nothing to send there.
    """
    agent = turn.managed()
    _choose(turn, list({None, *desks.of_agent(turn.db, agent.id)}))
    definition = builder.newest(turn)
    if definition.staff_collections and not agent.published:
        lead_on(turn if turn.state.building else turn.in_private())
    if not definition.staff_collections:
        tools = (*definition.tools, Builtin(kind="staff"))
        builder.save(
            turn.in_private(), edits.changed(definition, tools=[t.model_dump() for t in tools])
        )


@action("choose_desk_for")
def choose_desk_for(turn: Turn, collection: str) -> None:
    _choose(turn, [collection])


def _choose(turn: Turn, collections: list[str | None]) -> None:
    """Chooses this chat for the collections, and sends the undecided records to their new chat."""
    agent = turn.managed()
    if not agent.is_in_charge:
        raise Refusal(tr(access.NOT_THE_OWNER))
    names = [each.name for each in (*builder.newest(turn).staff_collections, REQUESTS)]

    def chats() -> set[tuple[str, Address]]:
        return {(name, at.address) for name in names if (at := desk.of(turn, agent.id, name))}

    before = chats()
    for each in collections:
        follows_the_rest = turn.event.is_private or (each is not None and None in collections)
        desks.choose(turn.db, agent, each, None if follows_the_rest else desk.here(turn))
    if turn.event.is_private:
        turn.say(
            tr(
                "The bookings and requests of {agent} now go to the owner's private chat.",
                agent=agent.name,
            )
        )
    elif None in collections:
        turn.say(
            tr("The bookings and requests of {agent} now come to this chat.", agent=agent.name)
        )
    else:
        title = wording.collection_title(collections[0] or "")
        turn.say(tr("“{collection}” now comes to this chat.", collection=title))
    moved = row.collection.in_([name for name, _ in chats() - before]) & row.approvers.is_(None)
    record_cards.present_waiting(turn, row.agent_id == agent.id, moved)
