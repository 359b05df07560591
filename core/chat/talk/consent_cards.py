"""The cards that ask for a person's consent before a tool sends data out of their space."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from core import schedules
from core.agents import access, versions
from core.agents.definition.agent import Definition
from core.agents.definition.tools import (
    MAILBOX,
    Email,
    Http,
    IdentityField,
    Mcp,
    destination_of,
    identity_of,
)
from core.chat.base.actions import BoundAction, action
from core.chat.base.buttons import ButtonOptions, new_choice
from core.chat.base.cards import Texts, confirmation_of, heading, quote, with_hidden_shown
from core.chat.base.turn import Turn, card
from core.delivery import sent_messages
from core.errors import Refusal
from core.language import tr
from core.people.destinations import shown_destination
from core.runs.external import consents, readable
from core.runs.pause import Consent, StoredRun
from core.schedules import Reminder

Decision = Literal["once", "always", "task", "no"]

_SITE = re.compile(r"https?://[\w.-]*\w(:\d{1,5})?")


def ask(
    turn: Turn, stored_run: StoredRun, decide: Callable[[Decision], BoundAction], lead: str = ""
) -> None:
    """Shows what a call would send, with a button for each decision that is possible."""
    assert stored_run.pause
    assert stored_run.pause.consent
    asked = stored_run.pause.consent
    options = ButtonOptions(choice=new_choice())
    is_known = not turn.author.is_room  # A person who writes as the group could be anyone.
    if turn.is_in_room:
        options["only_for"] = turn.author.id if is_known else None
    choices: dict[Decision, str] = {"once": tr("Confirm")}
    if not asked.is_change:
        choices = {"always": tr("Allow")} if is_known else {}
        choices["once"] = tr("Just this once")
    elif stored_run.pause.schedule_id:  # This allows changes, so a look-up must not offer it.
        choices["task"] = tr("Each time this task runs")
    choices["no"] = tr("No")
    buttons = [
        turn.button(label, decide(decision), **options) for decision, label in choices.items()
    ]
    buttons[0] = replace(buttons[0], is_primary=True)
    turn.send(card(lead, *_texts(turn, asked), buttons=buttons, slot=_slot(turn, stored_run)))


def close(turn: Turn, stored_run: StoredRun, *, is_agreed: bool) -> None:
    """Replaces a card's buttons with what was decided, so that it no longer looks open."""
    asked = stored_run.pause and stored_run.pause.consent
    slot = _slot(turn, stored_run)
    if asked and slot and sent_messages.in_slot(turn.db, slot):
        outcome = tr("✅ Agreed") if is_agreed else tr("Nothing was sent.")
        turn.send(card(*_texts(turn, asked), outcome, slot=slot))


def _slot(turn: Turn, stored_run: StoredRun) -> str:
    channel = turn.services.channels.get(turn.event.address.channel)
    if not (channel and channel.edits_cards):
        return ""
    return f"consent {stored_run.id} {stored_run.pauses} in {turn.event.address.chat_key}"


def _texts(turn: Turn, asked: Consent) -> Texts:
    in_room = tr("Everyone here may see what it answers.") if turn.is_in_room else ""
    if asked.is_change:
        return [*confirmation_of(asked), in_room]
    title = asked.title or readable.name_of(asked.tool)
    destination = shown_destination(asked.destination)
    return [
        heading(tr("May I look things up at {destination}?", destination=destination)),
        tr(
            "I use that service to answer you. It is outside this chat, and whoever runs it"
            " reads what I send. If you allow it, it can be told whatever I know about you. I"
            " will still ask before any change."
        ),
        readable.identity_notice(asked.identity),
        tr("I would send this now:"),
        quote(with_hidden_shown(f"{title}\n{asked.shown}").strip()),
        in_room,
    ]


def offer_for_task(turn: Turn, reminder: Reminder) -> None:
    """Asks for consent to a scheduled task's destinations when the task is set.

    The person may not be there to ask when the task runs.
    """
    agent = access.usable(turn.db, turn.space_owner, reminder.agent_id)
    definition = versions.in_use(turn.db, agent)
    destinations = list(dict.fromkeys(_destinations(definition, reminder.plan.text)))
    if not destinations or turn.person.is_room:
        return
    identities: dict[str, list[IdentityField]] = {}
    for server in definition.servers:
        identities.setdefault(destination_of(server), []).extend(identity_of(server))
    lines = (
        f"{shown_destination(each)} {readable.identity_notice(identities.get(each, ()))}".strip()
        for each in destinations
    )
    allow = allow_for_task.bind(reminder.id, destinations, identities)
    options = turn.own_choice()
    turn.say(
        heading(tr("May this task use these without asking?")),
        quote("\n".join(lines)),
        tr(
            "Each time that it runs, it could then look things up there and make one change at"
            " each. They can be told whatever I know about you."
        ),
        buttons=[
            turn.button(tr("Allow"), allow, **options),
            turn.button(tr("Ask me each time"), keep_asking, **options),
        ],
    )


def _destinations(definition: Definition, task: str) -> Iterator[str]:
    """Yields the agent's servers and recipients, and any others that the task itself names."""
    for tool in definition.tools:
        if isinstance(tool, Http | Mcp):
            yield destination_of(tool)
        elif isinstance(tool, Email):
            named = [found[0] for found in MAILBOX.finditer(task) if tool.allows(found[0])]
            yield from map(str.lower, named or filter(MAILBOX.fullmatch, tool.to))
        elif tool.kind == "web":
            yield from (found[0].lower() for found in _SITE.finditer(task))


def allow_task(turn: Turn, schedule_id: int, told: Mapping[str, list[IdentityField]]) -> None:
    """Saves the consent for a scheduled task to use destinations, and what each may be told."""
    if (reminder := schedules.own(turn.db, turn.space_owner, schedule_id)) is None:
        raise Refusal(tr("There is no such reminder. It may have been stopped."))
    space = turn.space_in(access.usable(turn.db, turn.space_owner, reminder.agent_id))
    # A task runs as the person who set it. An agent's own task has no author.
    space = space.written_by(reminder.author_id)
    for destination, identity in told.items():
        consents.allow(turn.db, space, destination, identity, schedule_id)


@action("allow_for_task")
def allow_for_task(
    turn: Turn,
    schedule_id: int,
    destinations: list[str],
    identities: dict[str, list[IdentityField]] | None = None,
) -> None:
    allow_task(turn, schedule_id, {each: (identities or {}).get(each, []) for each in destinations})
    turn.say(tr("Allowed, until you stop the task."))


@action("keep_asking")
def keep_asking(turn: Turn) -> None:
    turn.say(tr("I will ask you each time."))
