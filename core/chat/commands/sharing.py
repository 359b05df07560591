"""Who may use and edit an agent, handing it over, and deleting it."""

from typing import Literal

from core.agents import access, sharing
from core.agents.access import Access, Agent
from core.chat.actions import EXPIRED, action
from core.chat.commands import evaluation
from core.chat.drawing import Item, counted, heading, show_list, way_in
from core.chat.turn import Turn
from core.errors import Refusal
from core.evaluation import policy, records
from core.messages import Button, Text
from core.people import codes
from core.people.codes import Code
from core.people.person import Person

ACCESS: dict[Access, tuple[str, str]] = {
    "private": ("Make it private", "Only its managers, and people given the right, can use it."),
    "organisation": ("Open to the organisation", "Every member of the organisation can use it."),
    "invite": ("Open by invitation link", "Anyone with its invitation link can use it."),
    "public": ("Open to everyone", "Anyone can use it."),
}


def _owned(turn: Turn) -> Agent:
    agent = access.owned(turn.db, turn.person, turn.agent_id)
    if agent.slug is None:
        raise Refusal("Nothing is built yet, so there is nothing to share.")
    return agent


def access_buttons(turn: Turn, agent: Agent) -> list[Button]:
    others = {level: label for level, (label, _) in ACCESS.items() if level != agent.access}
    return [turn.button(label, set_access, level=level) for level, label in others.items()]


def show_way_in(turn: Turn, agent: Agent, *lead: str, buttons: list[Button]) -> None:
    """An invitation link lets people in, so it is shown only in private."""
    secret = sharing.invitation(turn.db, agent)
    if secret is None:
        turn.say(*lead, ACCESS[agent.access][1], *way_in(turn, str(agent.slug)), buttons=buttons)
        return
    turn.say(*lead, ACCESS[agent.access][1], buttons=buttons)
    if agent.is_in_charge:
        turn.in_private().say(f"The invitation link of {agent.name}:", *way_in(turn, secret))


@action
def show_sharing(turn: Turn, skip: int = 0) -> None:
    agent = _owned(turn)
    turn = turn.in_private()
    items = [
        Item(f"{person.accounts[0].label} can {level}", show_holder, {"holder_id": person.id})
        for person, level in sharing.holders(turn.db, agent)[skip:]
    ]
    secret = sharing.invitation(turn.db, agent)
    texts: list[Text | str] = [
        heading(f"Sharing {agent.name}"),
        ACCESS[agent.access][1],
        *way_in(turn, secret or str(agent.slug)),
        "" if agent.published else "It is not published yet, so only managers can talk to it.",
    ]
    renew = [turn.button("Replace the link", ask_to_replace_link)] if secret else []
    buttons = [
        *access_buttons(turn, agent),
        *renew,
        turn.button("Let someone use it", invite_to_agent, level="use"),
        turn.button("Let someone edit it", invite_to_agent, level="edit"),
        turn.button("Withdraw unused invitations", withdraw_invitations),
        turn.button("Delete the agent", ask_to_delete_agent),
    ]
    show_list(turn, texts, items, buttons, more=show_sharing, skip=skip)


@action
def ask_to_replace_link(turn: Turn) -> None:
    warning = f"Replace the link of {_owned(turn).name}? Everyone who came by it is shut out."
    turn.confirm([warning], "Replace it", set_access, level="invite", anew=True)


@action
def withdraw_invitations(turn: Turn) -> None:
    count = codes.withdraw_invitations(turn.db, _owned(turn).id)
    turn.say(f"{counted(count, 'unused invitation')} withdrawn.")


def _needs_adversarial_tests(turn: Turn, agent: Agent) -> bool:
    is_off = policy.of_agent(turn.db, agent.id).when == "off"
    return not is_off and not records.has_withstood_attacks(turn.db, agent.id)


@action
def set_access(turn: Turn, level: Access, anew: bool = False, is_tested: bool = False) -> None:
    agent = _owned(turn)
    is_going_public = level == "public" and agent.access != "public"
    if is_going_public and not is_tested and _needs_adversarial_tests(turn, agent):
        if records.is_busy(turn.db, agent.id, only_adversarial=True):
            raise Refusal("Its adversarial tests are already under way.")
        turn.say("Before strangers can use it, I will try on a copy what they will try.")
        evaluation.start(
            turn,
            records.before_going_public(turn.db, agent),
            open_if_sound.__name__,
            was=agent.access,
        )
        return
    if anew or level != agent.access:
        sharing.set_access(turn.db, agent, level)
        agent = _owned(turn)
    waiting = "" if agent.published else "Visitors can talk to it once it is published."
    show_way_in(turn, agent, f"The access to {agent.name} has changed.", waiting, buttons=[])


@action
def open_if_sound(turn: Turn, evaluation_id: int, was: Access) -> None:
    result = evaluation.of_this_agent(turn, evaluation_id).result
    if result.has_passed_all and _owned(turn).access == was:
        set_access(turn, "public", is_tested=True)
    else:
        turn.confirm(
            ["It is not open to everyone yet."],
            "Open it anyway",
            set_access,
            level="public",
            is_tested=True,
        )


@action
def invite_to_agent(turn: Turn, level: Literal["use", "edit"]) -> None:
    agent = _owned(turn)
    secret = codes.issue(turn.db, Code(level, turn.person.id, agent.id))
    lead = f"This lets one person {level} {agent.name}. It lasts seven days."
    turn.in_private().say(lead, *way_in(turn, secret))


def _holder(turn: Turn, holder_id: int) -> tuple[Person, str]:
    for person, level in sharing.holders(turn.db, _owned(turn)):
        if person.id == holder_id:
            return person, level
    raise Refusal(EXPIRED)


@action
def show_holder(turn: Turn, holder_id: int) -> None:
    person, level = _holder(turn, holder_id)
    buttons = [turn.button("Take it back", take_back, holder_id=holder_id)]
    if level == "edit":
        buttons.append(turn.button("Hand the agent over", ask_to_hand_over, holder_id=holder_id))
    turn.say(f"{person.accounts[0].label} can {level} {_owned(turn).name}.", buttons=buttons)


@action
def take_back(turn: Turn, holder_id: int) -> None:
    person, level = _holder(turn, holder_id)
    sharing.take_back(turn.db, _owned(turn), holder_id)
    turn.say(f"“Can {level}” is taken back from {person.accounts[0].label}.")


@action
def ask_to_hand_over(turn: Turn, holder_id: int) -> None:
    heir = _holder(turn, holder_id)[0].accounts[0].label
    warning = f"Make {heir} the owner of {_owned(turn).name}? Its present owner can still edit it."
    turn.confirm([warning], "Hand over", hand_over, holder_id=holder_id)


@action
def hand_over(turn: Turn, holder_id: int) -> None:
    agent, (heir, _) = _owned(turn), _holder(turn, holder_id)
    sharing.hand_over(turn.db, agent, holder_id)
    turn.say(f"{heir.accounts[0].label} now owns {agent.name}.")


@action
def ask_to_delete_agent(turn: Turn) -> None:
    warning = (
        f"Delete {_owned(turn).name}? Its versions, files and lessons go with it, and so do"
        " everyone's memory and conversations in it. This cannot be undone."
    )
    turn.confirm([warning], "Delete the agent", delete_agent)


@action
def delete_agent(turn: Turn) -> None:
    agent = _owned(turn)
    sharing.remove(turn.db, agent)
    turn.say(f"{agent.name} is deleted.")
