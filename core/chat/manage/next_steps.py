"""Leads a manager to what an agent still needs, and then to its checks and to publishing."""

from collections.abc import Iterator
from dataclasses import replace

from core.agents import needs
from core.agents.definition.agent import Definition
from core.agents.definition.tools import origin_of
from core.agents.needs import Need
from core.builder import builds
from core.chat.base.cards import Texts
from core.chat.base.shared_actions import (
    ask_for_files,
    check_then_publish,
    lead_on,
    offer_this_chat,
    open_agent,
)
from core.chat.base.turn import Turn
from core.chat.manage import destinations, staff_setup
from core.chat.manage.evaluation.start import may_check, rerun
from core.chat.manage.evaluation.text import still_needs
from core.chat.manage.tool_keys import ask_for_key
from core.chat.manage.tool_sign_in import begin_sign_in
from core.evaluation import policy
from core.language import tr
from core.messages.cards import Button, Text
from core.staff import desks
from core.storage import installation

STAFF_PAYLOAD = "staff_"  # Begins what Telegram sends in the group that a link adds the bot to.


def _missing(turn: Turn) -> Iterator[tuple[Need, Button]]:
    """Yields each thing that the agent cannot work without, with the button that supplies it."""
    agent = turn.managed()
    for need in needs.of_version(turn.db, agent.id, agent.newest):
        if need.kind == "file":
            button = turn.button(tr("Add files"), ask_for_files)
        elif need.kind == "key":
            label = tr("Enter the key for {origin}", origin=need.subject)
            button = turn.button(label, ask_for_key.bind(need.subject), asks=tr("The key"))
        else:
            label = tr("Sign in to {origin}", origin=origin_of(need.subject))
            button = turn.button(label, begin_sign_in.bind(need.subject))
        yield need, button


def _staff_chat(turn: Turn, definition: Definition) -> tuple[Texts, list[Button]]:
    """Offers a staff chat until the first publishing. Without one, the owner gets the records."""
    agent = turn.managed()
    has_shared = any(not each.approvers for each in definition.staff_collections)
    if (
        agent.published
        or not (has_shared and agent.is_in_charge)
        or desks.of_agent(turn.db, agent.id)
    ):
        return [], []
    lead = (
        tr("What has no approver comes to you alone, until you choose a chat for the staff.")
        if any(each.approvers for each in definition.staff_collections)
        else tr("Bookings and requests come to you alone, until you choose a chat for the staff.")
    )
    return [lead], [turn.button(tr("Choose a staff chat"), offer_this_chat)]


def ways_to_choose_a_chat(turn: Turn) -> Texts:
    slug = turn.managed().slug
    links = installation.get_lines(turn.db, "start_link")[:1]
    groups = [each.replace("?start=", "?startgroup=") + f"{STAFF_PAYLOAD}{slug}" for each in links]
    texts: Texts = [Text(each, "link", tr("Choose a Telegram group")) for each in groups]
    if installation.get_lines(turn.db, "start_command") or not links:
        texts += [tr("In a channel, add me and mention me with:"), Text(f"staff {slug}", "code")]
    return texts


def _last_step(turn: Turn) -> list[Button]:
    agent = turn.managed()
    if not may_check(turn):
        return []
    if agent.published == agent.newest:
        return [turn.button(tr("Rerun evaluation"), rerun)]
    return [replace(turn.button(tr("Check, then publish"), check_then_publish), is_primary=True)]


def after_build(
    turn: Turn, definition: Definition, *, only_access: bool
) -> tuple[Texts, list[Button]]:
    """Returns all that is still needed, each with its button, or else the way to publishing."""
    missing = dict(_missing(turn))
    if only_access:
        return [], [button for need, button in missing.items() if need.kind != "file"]
    texts, buttons = _staff_chat(turn, definition)
    # If the build is checked by itself, that card leads on.
    agent = turn.managed()
    is_by_hand = agent.newest > 1 and policy.of_agent(turn.db, agent.id).when == "first_build"
    last = (
        _last_step(turn) if is_by_hand and not missing and agent.published != agent.newest else []
    )
    # The score's card has this button too, but only a first build posts that card.
    last += [turn.button(tr("Try it"), open_agent)] if agent.newest > 1 else []
    return [still_needs(list(missing)), *texts], [*missing.values(), *buttons, *last]


@lead_on.define
def _lead_on(turn: Turn) -> None:
    """Follows a thing that was supplied with the next one, or else offers the checks again."""
    if (definition := builds.current(turn.db, turn.managed())) is None:
        return
    if missing := next(_missing(turn), None):
        turn.say(still_needs(missing[:1]), buttons=missing[1:])
    elif approvers := staff_setup.approver_buttons(turn, definition, only_missing=True):
        turn.say(tr("Next:"), buttons=approvers[:1])
    elif last := _last_step(turn):
        texts, buttons = _staff_chat(turn, definition)
        notices, binders = destinations.notice_of_unbound(turn)
        lead = notices or [tr("It has all that it needs to work.")]
        turn.say(*lead, *texts, buttons=[*binders, *buttons, *last])
