"""Shows what tools have sent out of a space, and which destinations the person has allowed."""

from datetime import datetime

from core.agents import access
from core.chat.base.actions import action
from core.chat.base.cards import PAGE, Item, heading, quote, show_list, with_hidden_shown
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.memory.space import Space
from core.messages.cards import Button
from core.people.destinations import shown_destination
from core.runs.external import consents, journal, readable
from core.runs.external.journal import Sent


def _space(turn: Turn) -> Space:
    return turn.space_in(access.visited(turn.db, turn.space_owner, turn.agent_id))


def buttons_for(turn: Turn, space: Space) -> list[Button]:
    """Returns the buttons that list a space's consents and sent data, where it has any."""
    buttons = []
    if consents.all_given(turn.db, space):
        buttons.append(turn.button(tr("Where it may send"), list_destinations))
    if journal.newest(turn.db, space, 1):
        buttons.append(turn.button(tr("What was sent"), list_sent))
    return buttons


@action("list_destinations")
def list_destinations(turn: Turn, skip: int = 0) -> None:
    items = [
        Item(shown_destination(each), withdraw_consent.bind(destination=each))
        for each in consents.all_given(turn.db, _space(turn))[skip:]
    ]
    lead = (
        tr("You have allowed these. Press one to withdraw it.") if items else tr("There are none.")
    )
    show_list(turn, [lead], items, more=list_destinations.bind, skip=skip)


@action("withdraw_consent")
def withdraw_consent(turn: Turn, destination: str) -> None:
    consents.withdraw(turn.db, _space(turn), destination)
    shown = shown_destination(destination)
    turn.say(tr("You will be asked before anything is sent to {destination}.", destination=shown))


def _summary(turn: Turn, sent: Sent) -> str:
    what = f"{readable.name_of(sent.tool)} → {shown_destination(sent.destination)}"
    return (
        f"{turn.date(sent.at)}, {datetime.fromtimestamp(sent.at, turn.person.zone):%H:%M}: {what}"
    )


@action("list_sent")
def list_sent(turn: Turn, skip: int = 0) -> None:
    items = [
        Item(_summary(turn, each), show_sent.bind(sent_id=each.id))
        for each in journal.newest(turn.db, _space(turn), PAGE + 1, skip)
    ]
    lead = tr("In the last {days} days. Press one to see all of it.", days=journal.KEEP_DAYS)
    show_list(turn, [heading(tr("What was sent")), lead], items, more=list_sent.bind, skip=skip)


@action("show_sent")
def show_sent(turn: Turn, sent_id: int) -> None:
    found = journal.newest(turn.db, _space(turn), 1, only=sent_id)
    if not found:
        raise Refusal(tr("That is no longer kept."))
    turn.say(_summary(turn, found[0]), quote(with_hidden_shown(found[0].shown)))
