"""A person takes all their data, or has it deleted."""

import asyncio

from core.chat import take_over
from core.chat.actions import action
from core.chat.drawing import heading
from core.chat.turn import Later, Turn
from core.language import tr
from core.memory import personal_data
from core.messages import Text, Upload


@action
def export(turn: Turn) -> Later:
    turn.require_main_bot()
    turn = turn.in_private()

    async def pack() -> list[Upload]:
        database = turn.services.means.database
        gathered = await database.read(lambda db: personal_data.gather(db, turn.person))
        return await asyncio.to_thread(personal_data.archives, gathered)

    return turn.after(pack, _send_export)


def _send_export(turn: Turn, archives: list[Upload]) -> None:
    turn.say(tr("Here is all your data: your profile, and your notes, conversations and files."))
    for archive in archives:
        turn.upload(archive)


@action
def ask_to_erase(turn: Turn) -> None:
    turn = turn.in_private()
    turn.agent_id = None
    personal_data.check_erasable(turn.db, turn.person)
    texts: list[Text | str] = [
        heading(tr("Erase all your data?")),
        Text(
            tr(
                "your profile and accounts, and in every agent your notes, conversations and"
                " files, also those in groups and channels. This cannot be undone."
            ),
            label=tr("Deleted:"),
        ),
        Text(
            tr(
                "lessons that you added (set aside, without your name), what you asked the"
                " builder for and the files that you gave to an agent as its manager, what you"
                " have already sent to staff, backups that the operator has made, and the history"
                " in the messenger itself."
            ),
            label=tr("Stays:"),
        ),
    ]
    if turn.person.is_operator:
        texts.append(tr("To be the operator here again, you will need the code shown at start-up."))
    turn.confirm(texts, tr("Erase everything"), erase)


@action
def erase(turn: Turn) -> None:
    accounts = [account.key for account in turn.person.accounts]
    take_over.tell_of_erasure(turn)
    personal_data.erase(turn.db, turn.person)
    turn.services.inbox.withdraw(turn.db, accounts, but=turn.event)
    turn.services.outbox.withdraw(turn.db, accounts)
    turn.say(tr("Your data is erased. If you write again, you start afresh."))
