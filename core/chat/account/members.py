"""Lets the operator invite and remove members who are not in the Slack workspace."""

from core.chat.base.actions import EXPIRED, action
from core.chat.base.cards import Item, heading, how_to_open, show_list
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr, trn
from core.people import codes, organisation
from core.people import person as persons
from core.people.codes import Code


def _require_operator(turn: Turn) -> None:
    if not turn.person.is_operator:
        raise Refusal(tr("Only the operator can do that."))


@action("list_members", needs_main_bot=True)
def list_members(turn: Turn, skip: int = 0) -> None:
    _require_operator(turn)
    items = [
        Item(member.accounts[0].label, ask_to_remove_member.bind(member_id=member.id))
        for member in organisation.invited_members(turn.db)[skip:]
    ]
    lead = tr(
        "Members can build agents. Everyone in the Slack workspace but its guests already is one."
    )
    hint = tr("These came by invitation. Press one to remove it.") if items else ""
    buttons = [
        turn.button(tr("Invite a member"), invite_member),
        turn.button(tr("Withdraw unused invitations"), withdraw_member_invitations),
    ]
    show_list(
        turn,
        [heading(tr("Members")), lead, hint],
        items,
        buttons,
        more=list_members.bind,
        skip=skip,
    )


@action("withdraw_memberships", needs_main_bot=True)
def withdraw_member_invitations(turn: Turn) -> None:
    """Withdraws the unused invitations to become a member. Existing members stay."""
    _require_operator(turn)
    count = codes.withdraw_invitations(turn.db, None)
    turn.say(
        trn("{count} unused invitation withdrawn.", "{count} unused invitations withdrawn.", count)
    )


@action("invite_member", needs_main_bot=True)
def invite_member(turn: Turn) -> None:
    _require_operator(turn)
    secret = codes.issue(turn.db, Code("join", turn.person.id))
    turn.say(tr("This makes one person a member. It lasts seven days."), *how_to_open(turn, secret))


@action("ask_to_remove_member", needs_main_bot=True)
def ask_to_remove_member(turn: Turn, member_id: int) -> None:
    _require_operator(turn)
    if (member := persons.by_id(turn.db, member_id)) is None:
        raise Refusal(tr(EXPIRED))
    warning = tr(
        "Remove {person}? They will no longer build or manage any agent.",
        person=member.accounts[0].label,
    )
    turn.confirm([warning], tr("Remove"), remove_member.bind(member_id=member_id))


@action("remove_member", needs_main_bot=True)
def remove_member(turn: Turn, member_id: int) -> None:
    _require_operator(turn)
    organisation.set_membership(turn.db, member_id, member=False)
    list_members(turn)
