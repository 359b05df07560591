"""Lets a manager block and unblock the sender of a staff request."""

from core.agents import access, blocks
from core.chat.base.actions import action
from core.chat.base.cards import Item, heading, show_list
from core.chat.base.turn import Turn
from core.chat.staff import desk, takeover
from core.errors import Refusal
from core.language import tr
from core.people import person as persons
from core.people.person import Person
from core.staff.records import StaffRecord


def _sender(turn: Turn, request_id: int) -> tuple[StaffRecord, Person]:
    """Returns a request and its sender. Refuses if the sender is a manager."""
    request = desk.request_for_staff(turn, request_id)
    sender = persons.by_id(turn.db, request.person_id)
    assert sender
    if access.manages(turn.db, sender, turn.managed().id):
        raise Refusal(tr("A manager cannot be blocked."))
    return request, sender


@action("ask_to_block")
def ask_to_block(turn: Turn, request_id: int) -> None:
    warning = tr(
        "Block {name}? {agent} will no longer answer them, even if they erase their data.",
        name=_sender(turn, request_id)[0].name,
        agent=turn.managed().name,
    )
    network = tr("They are a web guest, so this also blocks the other guests on their network.")
    texts = [warning, network if _sender(turn, request_id)[1].is_web_guest else ""]
    turn.confirm(texts, tr("Block"), block.bind(request_id=request_id))


@action("block")
def block(turn: Turn, request_id: int) -> None:
    request, sender = _sender(turn, request_id)
    blocks.add(turn.db, turn.managed(), turn.services.ledger.pseudonyms.of(sender), request.id)
    takeover.end_for(turn, request)
    undo = turn.button(tr("Unblock"), unblock.bind(request_number=request.id))
    turn.say(tr("{name} is blocked.", name=request.name), buttons=[undo])


@action("list_blocks")
def list_blocks(turn: Turn, skip: int = 0) -> None:
    items = [
        Item(
            tr(
                "The sender of request {number}, since {date}",
                number=each.request_number,
                date=turn.date(each.at),
            ),
            unblock.bind(request_number=each.request_number),
        )
        for each in blocks.listed(turn.db, turn.managed())[skip:]
    ]
    lead = tr("Press one to unblock it.") if items else tr("There are none.")
    show_list(turn, [heading(tr("Blocked people")), lead], items, more=list_blocks.bind, skip=skip)


@action("unblock")
def unblock(turn: Turn, request_number: int) -> None:
    blocks.lift(turn.db, turn.managed(), request_number)
    turn.say(tr("The sender of request {number} is no longer blocked.", number=request_number))
