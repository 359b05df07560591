"""Finds the chats in which staff get a record, and checks who may act on it."""

from dataclasses import replace

from core.agents import access
from core.chat.base import alerts
from core.chat.base.actions import EXPIRED
from core.chat.base.effects import Sending
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.people import person as persons
from core.people.person import Person, Role
from core.staff import desks, records
from core.staff.desks import Desk
from core.staff.records import StaffRecord, row
from core.staff.view import StaffView


def of(turn: Sending, agent_id: int, collection: str | None = None) -> Desk | None:
    """Returns the collection's chat, or else the agent's, or else a manager's private chat."""
    chosen = desks.of_agent(turn.db, agent_id)
    return chosen.get(collection) or chosen.get(None) or next(iter(_managers(turn, agent_id)), None)


def _managers(turn: Sending, agent_id: int, but: int | None = None) -> list[Desk]:
    reachable = alerts.reachable(turn.db, turn.services, agent_id)
    others = [each for each in reachable if each[0].id != but] or reachable
    return [Desk(a.address, "", manager.language) for manager, a in others if a.address]


def all_for(turn: Sending, record: StaffRecord) -> list[Desk]:
    """Returns the chats that get a record's card. With named approvers, no shared chat does."""
    if record.approvers is None:
        return list(filter(None, [of(turn, record.agent_id, record.collection)]))
    named = desks.approvers_of(turn.db, record.agent_id)
    ids = {named.get(name) for name in record.approvers.split("\n")} - {record.person_id}
    approvers = (persons.by_id(turn.db, each) for each in sorted(filter(None, ids)))
    found = [
        Desk(chat.address, "", person.language)
        for person in approvers
        if person and desks.names_of(turn.db, record.agent_id, person.id, person.last_known_role)
        if (chat := person.first_chat) and chat.address
    ]
    return found or _managers(turn, record.agent_id, but=record.person_id)[:1]


def private_view(turn: Sending, person: Person, agent_id: int) -> StaffView:
    """Returns what a person may see in private. An approver who has left sees nothing."""
    if access.manages(turn.db, person, agent_id):
        return StaffView(agent_id, is_manager=True)
    if not person.is_approver:
        return StaffView(agent_id)
    names = desks.names_of(turn.db, agent_id, person.id, person.role)
    return StaffView(agent_id, approver_names=names)


def view_of(turn: Turn, agent_id: int) -> StaffView:
    """Returns the records that the sender may act on as staff in this chat.

    Everyone in a chosen chat may, except people who are not members in the messenger's directory.
    """
    event = turn.event
    if event.is_private:
        return private_view(turn, turn.person, agent_id)
    if event.sender.messenger in turn.services.directories and turn.person.role < Role.MEMBER:
        return StaffView(agent_id)
    return StaffView.in_chat(turn.db, agent_id, event.address.chat_key)


def record_for_staff(turn: Turn, record_id: int) -> StaffRecord:
    """Locks and returns a record. Refuses if it is gone, or if the sender may not act on it."""
    if (found := records.get(turn.db, record_id)) is None:
        raise Refusal(tr("That is no longer kept."))
    records.lock_agent(turn.db, found.agent_id)
    view = view_of(turn, found.agent_id)
    if (record := records.first(turn.db, row.id == record_id, view.condition)) is None:
        raise Refusal(tr(EXPIRED))
    return record


def request_for_staff(turn: Turn, record_id: int) -> StaffRecord:
    """Does the same, and refuses if the record has no sender to write to."""
    record = record_for_staff(turn, record_id)
    if record.person_id is None or record.address is None:
        raise Refusal(tr("That request is gone: its sender has erased their data."))
    return record


def here(turn: Turn) -> Desk:
    """Returns the turn's chat as a desk."""
    event = turn.event
    address = (
        event.address if event.is_group or turn.is_on_site else replace(event.address, thread="")
    )
    return Desk(address, event.room_name, turn.person.language)


def answering_from(turn: Turn, record: StaffRecord) -> Desk:
    """Returns the desk at which the sender is acting on a record."""
    chat_key = turn.event.address.chat_key
    its_desks = all_for(turn, record)
    # Colleagues cannot see what is done on the site, unless it is shown at their desk.
    otherwise = its_desks[0] if its_desks and turn.is_on_site else here(turn)
    return next((each for each in its_desks if each.address.chat_key == chat_key), otherwise)


def of_takeover(turn: Sending, record: StaffRecord) -> Desk | None:
    """Returns the chat of a record's take-over, unless the staff there may no longer see it."""
    for each in all_for(turn, record):
        if each.address.chat_key == record.taken_in:
            return each
    if (taker := persons.by_id(turn.db, record.taken_by)) is None:
        return None
    chats = (
        a.address for a in taker.accounts if a.address and a.address.chat_key == record.taken_in
    )
    may_see = records.first(
        turn.db, row.id == record.id, private_view(turn, taker, record.agent_id).condition
    )
    return next((Desk(each, "", taker.language) for each in chats if may_see), None)
