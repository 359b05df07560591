"""`/erase`: deletes all of a person's data. A web guest's also goes after a time."""

import time
from functools import partial

from sqlalchemy import Connection

from core.chat.base.actions import action
from core.chat.base.cards import heading
from core.chat.base.effects import Effects
from core.chat.base.services import ChatServices
from core.chat.base.turn import Turn
from core.chat.staff import decisions, takeover
from core.language import tr
from core.memory import personal_data
from core.messages.addresses import Address, Sender
from core.messages.cards import Text
from core.messages.events import Event
from core.people import guests
from core.people.person import WEB
from core.staff import records
from core.storage.database import after_commit


@action("ask_to_erase")
def ask_to_erase(turn: Turn) -> None:
    turn = turn.in_private()
    turn.agent_id = None
    personal_data.check_erasable(turn.db, turn.person)
    texts: list[Text | str] = [
        heading(tr("Erase all your data?")),
        Text(
            tr(
                "your profile and accounts, and in every agent your notes, conversations and"
                " files, also those in groups and channels. Your coming bookings and open requests"
                " are cancelled. This cannot be undone."
            ),
            label=tr("Deleted:"),
        ),
        Text(
            tr(
                "lessons and answers that you added (set aside, without your name), what you asked"
                " the builder for and the files that you gave to an agent as its manager, what"
                " you have already sent to staff, backups that the operator has made, and the"
                " history in the messenger itself."
            ),
            label=tr("Stays:"),
        ),
    ]
    if turn.person.is_web_guest:
        texts[1:] = [
            tr(
                "Your coming bookings and open requests are cancelled. Your chats, notes and files"
                " are deleted. This cannot be undone."
            ),
            tr("What the staff have already received stays, and so do the operator's backups."),
        ]
    if turn.person.is_operator:
        texts.append(tr("To be the operator here again, you will need the code shown at start-up."))
    turn.confirm(texts, tr("Erase everything"), erase)


@action("erase")
def erase(turn: Turn) -> None:
    accounts = [account.key for account in turn.person.accounts]
    takeover.tell_of_erasure(turn)
    tell_staff = decisions.erase_records(turn)
    personal_data.erase(turn.db, turn.person)
    turn.services.inbox.withdraw(turn.db, accounts, but=turn.event)
    turn.services.outbox.withdraw(turn.db, accounts)
    tell_staff()  # Earlier, this would be withdrawn with the person's other messages.
    after_commit(turn.db, partial(turn.services.runtime.servers.close_parked_of, turn.person.id))
    turn.say(tr("Your data is erased. If you write again, you start afresh."))


def erase_overdue_guest(db: Connection, services: ChatServices, effects: Effects) -> bool:
    """Erases one web guest whose time is up. Returns whether there may be more."""
    if (guest := guests.next_overdue(db)) is None:
        return False
    if (booked := records.last_booked_time(db, guest.id)) + guests.KEPT_S > time.time():
        guests.keep_after(db, guest, booked)
        return True
    external_id = guest.accounts[0].external_id
    sender = Sender(WEB, external_id, Address.on_web(external_id, ""))
    erase(Turn.begin(db, services, effects, Event("", sender, sender.private)))
    return True
