"""`/link`: joins two accounts. Also redeems invitations and the operator's claim code."""

from dataclasses import replace

from core import schedules
from core.agents import access, allowance, blocks, destinations, sharing
from core.chat.base import menus, state, web_chats
from core.chat.base.actions import EXPIRED, BoundAction, action
from core.chat.base.buttons import ButtonOptions, new_choice
from core.chat.base.cards import heading
from core.chat.base.turn import Turn, cancel, card
from core.chat.staff import approvers
from core.errors import Refusal
from core.language import tr, tr_noop, use_language
from core.memory import personal_data
from core.messages.addresses import Address
from core.messages.cards import Card, Text
from core.people import codes, organisation
from core.people import person as persons
from core.people.codes import Code
from core.people.person import Person, Role
from core.staff import records as staff_records
from core.storage import installation

_BAD_CODE = tr_noop("That code is wrong, used or expired. Ask for a new one.")


@action("link", needs_main_bot=True)
def link(turn: Turn) -> None:
    """Redeems the code that follows the command. If there is none, issues a code for linking."""
    turn = turn.in_private()
    if typed := turn.event.text.strip():
        if not redeem(turn, typed):
            raise Refusal(tr(_BAD_CODE))
        return
    codes.cancel(turn.db, turn.person.id, "link")
    secret = codes.issue(turn.db, Code("link", turn.person.id, address=turn.event.address))
    if turn.person.is_web_guest and (start := installation.get_lines(turn.db, "start_link")):
        lead = tr(
            "Open this within ten minutes, and confirm there and here. The agent then remembers"
            " you in Telegram, and your bookings and replies come there. Give it to nobody else."
        )
        turn.say(lead, Text(start[0] + secret, "link", tr("Open Telegram")))
        return
    turn.say(
        tr(
            "Within ten minutes, send this to me from your other account (in Slack, begin"
            " with /inglenook link). It works once. Give it to nobody else."
        ),
        Text(f"/link {secret}", "code"),
    )


def redeem(turn: Turn, typed: str) -> bool:
    """Redeems a code, and tells whether the text was a valid code. A refusal does not use it up."""
    code = codes.redeem(turn.db, typed)
    maker = persons.by_id(turn.db, code.person_id) if code else None
    if code is None or maker is None:
        return False
    turn.require_main_bot()
    if maker.id == turn.person.id:
        raise Refusal(tr("That code is your own. It is meant for another account."))
    if code.purpose != "link" or maker.is_web_guest:
        turn.person.require_messenger()
    if code.purpose == "link":
        assert code.address
        turn.send(_link_card(turn, turn.person, maker, agree_to_link.bind(maker.id, code.address)))
    elif code.purpose == "claim":
        _merge(turn, maker, turn.person)
        turn.say(
            tr(
                "You are now the operator. Send {command} to build an agent.",
                command=turn.spell("build"),
            )
        )
    elif code.purpose == "join":
        organisation.set_membership(turn.db, turn.person.id, member=True)
        turn.say(
            tr(
                "You are now a member. Send {command} to build an agent.",
                command=turn.spell("build"),
            )
        )
    else:
        _accept_right(turn, code, maker)
    menus.update_menu(turn.refreshed())
    return True


def _merge(turn: Turn, one: Person, other: Person) -> None:
    pseudonyms = turn.services.ledger.pseudonyms
    allowance.merge_spending(turn.db, pseudonyms.own_of(one), pseudonyms.own_of(other))
    quota = turn.services.runtime.quota
    for guest, known in ((one, other), (other, one)):
        if guest.is_web_guest:
            quota.require_room_for_guest(turn.db, known, guest)
            blocks.extend(turn.db, pseudonyms.own_of(guest), pseudonyms.own_of(known))
    personal_data.merge(turn.db, one, other)
    for guest, known in ((one, other), (other, one)):
        if guest.is_web_guest and known.first_chat:
            destinations.redirect(turn.db, guest.accounts[0], known.first_chat)
            staff_records.redirect(turn.db, guest.accounts[0], known.first_chat)


def _accept_right(turn: Turn, code: Code, maker: Person) -> None:
    """Gives the person the right that an invitation to an agent is for."""
    try:
        agent = access.owned(turn.db, maker, code.agent_id)
    except Refusal:
        raise Refusal(tr(_BAD_CODE)) from None  # Its creator may no longer share the agent.
    if code.approver:
        approvers.accept_invitation(turn, agent.id, code.approver)
        return
    if code.purpose == "edit" and turn.person.role < Role.MEMBER:
        raise Refusal(
            tr(
                "Only members of this organisation can edit agents. Ask its operator to invite"
                " you, or link your Slack account, then use this invitation again."
            )
        )
    sharing.give(turn.db, agent.id, turn.person.id, "edit" if code.purpose == "edit" else "use")
    turn.update_state(agent_id=agent.id, building=False, conversation_id=None)
    if code.purpose == "edit":
        turn.say(
            tr(
                "You can now edit {name}. Write here to talk to it. To change it, send {command}.",
                name=agent.name,
                command=turn.spell("build"),
            )
        )
    else:
        turn.say(tr("You can now use {name}. Write here to talk to it.", name=agent.name))


def _link_card(turn: Turn, asked: Person, other: Person, on_agree: BoundAction) -> Card:
    options = ButtonOptions(
        agent_id=None, only_for=asked.id, choice=new_choice(), lifetime_s=codes.LIFETIME_S["link"]
    )
    return card(
        heading(tr("Is this you?")),
        *(account.label for account in other.accounts),
        tr(
            "If you link, you become one person. Each account can then read all the memory,"
            " conversations and files of the other, and has its profile, agents and rights."
            " Link only if both are yours."
        ),
        buttons=[
            turn.button(tr("Link"), on_agree, **options),
            turn.button(tr("Cancel"), cancel, **options),
        ],
    )


def _other(turn: Turn, other_id: int) -> Person:
    other = persons.by_id(turn.db, other_id)
    if other is None or other.id == turn.person.id:
        raise Refusal(tr(EXPIRED))
    return other


@action("agree_to_link")
def agree_to_link(turn: Turn, other_id: int, waiting_at: Address) -> None:
    """Takes the first confirmation of a link, and asks the code's creator for the second."""
    maker = _other(turn, other_id)
    with use_language(maker.language):
        asked = _link_card(
            turn, maker, turn.person, complete_link.bind(turn.person.id, turn.event.address)
        )
    turn.send(asked, to=waiting_at)
    turn.say(tr("Now confirm it from your other account."))


@action("complete_link")
def complete_link(turn: Turn, other_id: int, waiting_at: Address) -> None:
    """Merges the two people after both accounts have confirmed the link."""
    other = _other(turn, other_id)
    _merge(turn, turn.person, other)
    schedules.follow_time_zone(turn.db, turn.refreshed().person)
    done = card(tr("Your accounts are linked. You can unlink one from your profile."))
    turn.send(done)
    turn.send(done, to=waiting_at)
    if turn.person.is_web_guest:
        _carry_conversation_on(turn.refreshed(), waiting_at)


def _carry_conversation_on(turn: Turn, address: Address) -> None:
    """Switches a messenger's chat to the agent and the conversation of a former guest's browser."""
    account = next((each for each in turn.person.accounts if each.address == address), None)
    slug = web_chats.slug_of(turn.event)
    if account and access.is_open_to(turn.db, turn.person, slug):
        agent = access.usable(turn.db, turn.person, slug)
        there = state.load(turn.db, address.key, account.id)
        there = replace(there, agent_id=agent.id, conversation_id=turn.state.conversation_id)
        state.save(turn.db, replace(there, building=False))
        turn.send(card(tr("You are talking to {agent}.", agent=agent.name)), to=address)
