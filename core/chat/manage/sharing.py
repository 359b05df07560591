"""`/share`: sets who may use and edit an agent. Also transfers and deletes an agent."""

from typing import Literal

from core.agents import access, sharing
from core.agents.access import Access, Agent
from core.chat.base.actions import EXPIRED, action
from core.chat.base.cards import Item, heading, how_to_open, show_list
from core.chat.base.turn import Turn
from core.chat.manage import web_chat
from core.chat.manage.evaluation.start import of_this_agent, start
from core.errors import Refusal
from core.evaluation import evaluations, policy
from core.language import tr, tr_noop, trn
from core.messages.cards import Button, Text
from core.people import codes
from core.people.codes import Code
from core.people.person import Person

ACCESS: dict[Access, tuple[str, str]] = {
    "private": (
        tr_noop("Make it private"),
        tr_noop("Only its managers, and people given the right, can use it."),
    ),
    "organisation": (
        tr_noop("Open to the organisation"),
        tr_noop("Every member of the organisation can use it."),
    ),
    "invite": (
        tr_noop("Open by invitation link"),
        tr_noop("Anyone with its invitation link can use it."),
    ),
    "public": (tr_noop("Open to everyone"), tr_noop("Anyone can use it.")),
}


def _owned(turn: Turn) -> Agent:
    agent = access.owned(turn.db, turn.person, turn.agent_id)
    if agent.slug is None:
        raise Refusal(tr("Nothing is built yet, so there is nothing to share."))
    return agent


def access_buttons(turn: Turn, agent: Agent) -> list[Button]:
    """Returns a button for each access level except the current one."""
    others = {level: label for level, (label, _) in ACCESS.items() if level != agent.access}
    return [turn.button(tr(label), set_access.bind(level=level)) for level, label in others.items()]


def show_how_to_open(turn: Turn, agent: Agent, *lead: str, buttons: list[Button]) -> None:
    """Says who can use the agent and how they open it.

    An invitation link gives access, so it is shown only in private.
    """
    secret = sharing.invitation(turn.db, agent)
    if secret is None:
        on_web, web_buttons = web_chat.how_to_reach(turn, turn.managed())
        ways = [*how_to_open(turn, str(agent.slug)), *on_web]
        turn.say(*lead, tr(ACCESS[agent.access][1]), *ways, buttons=[*buttons, *web_buttons])
        return
    turn.say(*lead, tr(ACCESS[agent.access][1]), buttons=buttons)
    if agent.is_in_charge:
        turn.in_private().say(
            tr("The invitation link of {name}:", name=agent.name), *how_to_open(turn, secret)
        )


def _right(holder: Person, level: str) -> str:
    person = holder.accounts[0].label
    return (
        tr("{person} can edit", person=person)
        if level == "edit"
        else tr("{person} can use", person=person)
    )


@action("show_sharing")
def show_sharing(turn: Turn, skip: int = 0) -> None:
    agent = _owned(turn)
    turn = turn.in_private()
    items = [
        Item(_right(person, level), show_holder.bind(holder_id=person.id))
        for person, level in sharing.holders(turn.db, agent.id)[skip:]
    ]
    secret = sharing.invitation(turn.db, agent)
    on_web, web_buttons = web_chat.how_to_reach(turn, agent)
    texts: list[Text | str] = [
        heading(tr("Sharing {name}", name=agent.name)),
        tr(ACCESS[agent.access][1]),
        *how_to_open(turn, secret or str(agent.slug)),
        *on_web,
        "" if agent.published else tr("It is not published yet, so only managers can talk to it."),
    ]
    renew = [turn.button(tr("Replace the link"), ask_to_replace_link)] if secret else []
    buttons = [
        *access_buttons(turn, agent),
        *renew,
        *web_buttons,
        turn.button(tr("Let someone use it"), invite_to_agent.bind(level="use")),
        turn.button(tr("Let someone edit it"), invite_to_agent.bind(level="edit")),
        turn.button(tr("Withdraw unused invitations"), withdraw_invitations),
        turn.button(tr("Delete the agent"), ask_to_delete_agent),
    ]
    show_list(turn, texts, items, buttons, more=show_sharing.bind, skip=skip)


@action("ask_to_replace_link")
def ask_to_replace_link(turn: Turn) -> None:
    warning = tr(
        "Replace the link of {name}? Everyone who came by it is shut out.", name=_owned(turn).name
    )
    turn.confirm([warning], tr("Replace it"), set_access.bind(level="invite", anew=True))


@action("withdraw_invitations")
def withdraw_invitations(turn: Turn) -> None:
    count = codes.withdraw_invitations(turn.db, _owned(turn).id)
    turn.say(
        trn("{count} unused invitation withdrawn.", "{count} unused invitations withdrawn.", count)
    )


def _needs_adversarial_tests(turn: Turn, agent: Agent) -> bool:
    is_off = policy.of_agent(turn.db, agent.id).when == "off"
    return not is_off and not evaluations.has_withstood_attacks(turn.db, agent.id)


@action("set_access")
def set_access(turn: Turn, level: Access, anew: bool = False, is_tested: bool = False) -> None:
    """Sets the access level. Before making an agent public, runs adversarial tests if needed.

    `anew` sets the level even if it is unchanged, which replaces the invitation link.
    """
    agent = _owned(turn)
    is_going_public = level == "public" and agent.access != "public"
    if is_going_public and not is_tested and _needs_adversarial_tests(turn, agent):
        if evaluations.is_busy(turn.db, agent.id, only_adversarial=True):
            raise Refusal(tr("Its adversarial tests are already under way."))
        limited = turn.services.limited
        tests = evaluations.add_before_going_public(turn.db, agent, turn.person, limited=limited)
        turn.say(tr("Before strangers can use it, I will try on a copy what they will try."))
        start(turn, tests, then=make_public_if_passed.bind(tests.id, was=agent.access))
        return
    if anew or level != agent.access:
        sharing.set_access(turn.db, agent, level)
        agent = _owned(turn)
    waiting = "" if agent.published else tr("Visitors can talk to it once it is published.")
    show_how_to_open(
        turn, agent, tr("The access to {name} has changed.", name=agent.name), waiting, buttons=[]
    )


@action("open_if_sound")
def make_public_if_passed(turn: Turn, evaluation_id: int, was: Access) -> None:
    """Makes the agent public if it passed all adversarial tests and its access is still `was`.

    Otherwise it asks for confirmation.
    """
    result = of_this_agent(turn, evaluation_id).result
    if result.has_passed_all and _owned(turn).access == was:
        set_access(turn, "public", is_tested=True)
    else:
        turn.confirm(
            [tr("It is not open to everyone yet.")],
            tr("Open it anyway"),
            set_access.bind(level="public", is_tested=True),
        )


@action("invite_to_agent")
def invite_to_agent(turn: Turn, level: Literal["use", "edit"]) -> None:
    agent = _owned(turn)
    secret = codes.issue(turn.db, Code(level, turn.person.id, agent.id))
    lead = (
        tr("This lets one person edit {name}. It lasts seven days.", name=agent.name)
        if level == "edit"
        else tr("This lets one person use {name}. It lasts seven days.", name=agent.name)
    )
    turn.in_private().say(lead, *how_to_open(turn, secret))


def _holder(turn: Turn, holder_id: int) -> tuple[Person, str]:
    for person, level in sharing.holders(turn.db, _owned(turn).id):
        if person.id == holder_id:
            return person, level
    raise Refusal(tr(EXPIRED))


@action("show_holder")
def show_holder(turn: Turn, holder_id: int) -> None:
    """Shows one person's right to the agent, with buttons to change it."""
    person, level = _holder(turn, holder_id)
    buttons = [turn.button(tr("Take it back"), take_back.bind(holder_id=holder_id))]
    if level == "edit":
        buttons.append(
            turn.button(tr("Hand the agent over"), ask_to_hand_over.bind(holder_id=holder_id))
        )
    names = {"person": person.accounts[0].label, "name": _owned(turn).name}
    turn.say(
        tr("{person} can edit {name}.", **names)
        if level == "edit"
        else tr("{person} can use {name}.", **names),
        buttons=buttons,
    )


@action("take_back")
def take_back(turn: Turn, holder_id: int) -> None:
    """Revokes a person's right to use or edit the agent."""
    person, level = _holder(turn, holder_id)
    sharing.take_back(turn.db, _owned(turn), holder_id)
    turn.say(
        tr("“Can edit” is taken back from {person}.", person=person.accounts[0].label)
        if level == "edit"
        else tr("“Can use” is taken back from {person}.", person=person.accounts[0].label)
    )


@action("ask_to_hand_over")
def ask_to_hand_over(turn: Turn, holder_id: int) -> None:
    new_owner = _holder(turn, holder_id)[0].accounts[0].label
    warning = tr(
        "Make {person} the owner of {name}? Its present owner can still edit it.",
        person=new_owner,
        name=_owned(turn).name,
    )
    turn.confirm([warning], tr("Hand over"), hand_over.bind(holder_id=holder_id))


@action("hand_over")
def hand_over(turn: Turn, holder_id: int) -> None:
    """Makes another person the agent's owner."""
    agent = _owned(turn)
    new_owner, _ = _holder(turn, holder_id)
    sharing.hand_over(turn.db, agent, holder_id)
    turn.say(tr("{person} now owns {name}.", person=new_owner.accounts[0].label, name=agent.name))


@action("ask_to_delete_agent")
def ask_to_delete_agent(turn: Turn) -> None:
    warning = tr(
        "Delete {name}? Its versions, files and lessons go with it, and so do"
        " everyone's memory and conversations in it. This cannot be undone.",
        name=_owned(turn).name,
    )
    turn.confirm([warning], tr("Delete the agent"), delete_agent)


@action("delete_agent")
def delete_agent(turn: Turn) -> None:
    agent = _owned(turn)
    sharing.remove(turn.db, agent)
    turn.say(tr("{name} is deleted.", name=agent.name))
