"""Stores a finished entry as a record, and tells everyone who should know."""

from core.agents import access
from core.agents.access import Agent
from core.chat.base.turn import Turn, card
from core.chat.staff import acting, desk, record_cards, visitors
from core.errors import Refusal
from core.language import tr
from core.memory.files import FileSet
from core.messages.cards import Card
from core.people.person import KEY
from core.staff import rules, wording
from core.staff.entries import Book, Entry
from core.staff.records import Change, StaffRecord
from core.staff.rules import Sender


def own_name(turn: Turn) -> str:
    """Returns the name that the staff see. A web guest has none until they have typed one."""
    if turn.person.is_web_guest:
        return turn.person.name and tr("{name} (guest)", name=turn.person.name)
    return turn.person.name or turn.speaker


def send(
    turn: Turn, book: Book, entry: Entry, name: str, agent: Agent | None = None
) -> StaffRecord:
    """Stores a record from the person, who has pressed Send.

    `agent` is given if they use it in a room, and may have no access of their own.
    """
    in_chat = turn.in_chat()
    space = in_chat.own_space_in(agent or access.usable(turn.db, turn.person, book.agent_id))
    account = in_chat.chat_account()
    file_set = FileSet.of_space(turn.db, space)
    for file_id in entry.file_ids:
        file_set.by_id(file_id)  # This refuses if the file no longer exists.
    address = account.address or in_chat.event.sender.private
    sender = Sender(space, account.id, address, turn.person.guest_network)
    record = rules.send(turn.db, book, entry, name, sender, is_limited=turn.services.limited)
    # A request can do nothing but reach the staff. Any other record is still in their list.
    if record.is_request and (turn.person.copy_id or not desk.all_for(turn, record)):
        raise Refusal(tr("The staff cannot be reached from here just now, so nothing was sent."))
    record_cards.present(turn, record)
    told = f"[The staff have it. It is {record.status}: {wording.summary(record)}]"
    visitors.add_to_history(turn, record, "[I pressed Send.]", told)
    _confirm_to_sender(turn, record)
    return record


def enter(turn: Turn, book: Book, entry: Entry, name: str) -> None:
    """Stores a record that staff have taken for someone."""
    record = rules.enter(turn.db, book, entry, name, acting.actor_of(turn))
    record_cards.post(turn, record, desk.answering_from(turn, record))
    turn.say(tr("Saved."))


def revise(
    turn: Turn, book: Book, record_id: int, revision: int | None, entry: Entry
) -> StaffRecord:
    """Changes a record, if it still has the `revision` that the change began from."""
    before, actor = acting.record_and_actor(turn, record_id)
    if revision not in (None, before.revision):
        raise Refusal(tr("That has changed meanwhile, so nothing was done. Please start again."))
    record = rules.revise(turn.db, book, before, entry, actor)
    is_moved = (record.starts_at, record.resource) != (before.starts_at, before.resource)
    change: Change = "moved" if is_moved else "edited"
    if actor:
        record_cards.after_staff_change(turn, record, change, None)
        turn.say(tr("Saved."))
    else:
        record_cards.after_visitor_change(turn, before, record, change)
        _confirm_to_sender(turn, record)
    return record


def _confirm_to_sender(turn: Turn, record: StaffRecord) -> None:
    account = turn.in_chat().chat_account()
    if record.status == "confirmed":
        lead = (
            tr("✅ It is confirmed, with the change.")
            if record.revision
            else tr("✅ It is confirmed.")
        )
    elif account.key == turn.event.sender.account or turn.event.sender.messenger == KEY:
        lead = tr("Sent. The staff's answer will come here.")
    else:
        messenger = account.messenger.title()
        lead = tr("Sent. The staff's answer will come in {messenger}.", messenger=messenger)
    answer_sender(
        turn,
        record,
        card(lead) if record.is_request else record_cards.for_visitor(turn, record, lead),
    )


def answer_sender(turn: Turn, record: StaffRecord, made: Card) -> None:
    """Answers where the person pressed. An API key has no chat, so its person's chat is told."""
    for each in (made, *record_cards.calendar_cards(turn, record)):
        if turn.event.sender.messenger == KEY:
            visitors.tell_visitor(turn, record, each)
        (turn if turn.event.is_private else turn.in_private()).send(each)
