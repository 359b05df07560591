"""`/room`: shows what an agent stores for a room. Also brings an agent into a room.

All of that data belongs to the room.
"""

from core import schedules
from core.agents import access, sharing, versions
from core.chat.account import consents
from core.chat.account.memory import forget_note_then
from core.chat.account.reminders import of_channel, show_reminder
from core.chat.base import held
from core.chat.base.actions import action
from core.chat.base.cards import PAGE, Item, clipped, describe_timing, heading, show_list
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import destinations
from core.errors import Refusal
from core.language import tr
from core.memory import files, notes
from core.memory.files import FileSet
from core.memory.space import Space
from core.messages.cards import Text
from core.people import rooms


def admit_or_ask(turn: Turn) -> bool:
    """Tells whether the agent is allowed in this room. If not, asks a manager to allow it."""
    if access.is_open_to(turn.db, turn.space_owner, turn.agent_id):
        return True
    agent = access.usable(turn.db, turn.person, turn.agent_id)
    if not agent.published:
        raise Refusal(tr("Only a published agent can be used here."))
    turn.say(
        destinations.needs_allowing(agent.name),
        buttons=[turn.button(tr("Allow it here"), allow_in_room)],
    )
    return False


def _require_room(turn: Turn) -> None:
    if not (turn.is_in_room and turn.agent_id):
        raise Refusal(tr("That is for a group, or a channel's thread, in which an agent is used."))


@action("allow_in_room")
def allow_in_room(turn: Turn) -> None:
    _require_room(turn)
    sharing.give(turn.db, turn.managed().id, turn.space_owner.grantee_id, "use")
    if turn.event.room_name:
        rooms.rename(turn.db, turn.space_owner, turn.event.room_name)
    open_in_room(turn)


def select_agent(turn: Turn) -> None:
    """Makes the turn's agent the agent of this chat or thread, and the default for new threads."""
    turn.update_state(agent_id=turn.agent_id, building=False, conversation_id=None)
    if turn.event.address.thread:
        turn.update_whole_chat_state(agent_id=turn.agent_id)


def open_in_room(turn: Turn) -> None:
    """Opens the agent in this room and shows its welcome, or asks a manager to allow it."""
    if not admit_or_ask(turn):
        return
    agent = turn.usable(turn.agent_id)
    select_agent(turn)
    welcome = versions.in_use(turn.db, agent).welcome
    private = tr("Nothing from anyone's private chat with the agent is known here.")
    turn.say(heading(agent.name), Text(welcome, "markdown"), f"{_how_to_ask(turn)} {private}")
    held.release(turn)


def _how_to_ask(turn: Turn) -> str:
    address = turn.event.address
    if not turn.event.is_group:
        return tr("Mention me to ask, and I will read this thread. Everyone here sees the answers.")
    channel = turn.services.channels.get(address.channel)
    if channel and not channel.hears_mentions(address):
        return tr("Reply to one of my messages to ask. Everyone here sees the answers.")
    return tr("Reply to one of my messages, or mention me, to ask. Everyone here sees the answers.")


def _space(turn: Turn) -> Space:
    _require_room(turn)
    return turn.space_in(access.visited(turn.db, turn.space_owner, turn.agent_id))


@action("show_room")
def show_room(turn: Turn, skip: int = 0) -> None:
    space = _space(turn)
    agent = access.visited(turn.db, turn.space_owner, turn.agent_id)
    items = [
        *(
            Item(
                f"⏰ {clipped(each.plan.text, 80)}"
                f" · {describe_timing(turn, each.plan.timing, each.next_at)}",
                show_reminder.bind(schedule_id=each.id),
            )
            for each in [*schedules.in_space(turn.db, space), *of_channel(turn)]
        ),
        *(
            Item(f"📎 {file.path}", ask_to_delete_room_file.bind(file_id=file.id))
            for file in FileSet.of_space(turn.db, space).files
        ),
        *(
            Item(note.text, ask_to_forget_room_note.bind(note_id=note.id))
            for note in notes.newest(turn.db, space, skip + PAGE + 1)
        ),
    ]
    buttons = consents.buttons_for(turn, space)
    if agent.is_open and access.manages(turn.db, turn.person, agent.id):
        buttons += destinations.room_buttons(turn)
    lead = tr("Press one to remove it.") if items else tr("Nothing yet.")
    texts = [heading(tr("What {agent} keeps for this chat", agent=agent.name)), Text(lead)]
    show_list(turn, texts, items[skip:], buttons, more=show_room.bind, skip=skip)


@action("ask_to_forget_room_note")
def ask_to_forget_room_note(turn: Turn, note_id: int) -> None:
    note = notes.get(turn.db, _space(turn), note_id)
    turn.confirm([Text(note.text, "quote")], tr("Forget"), forget_room_note.bind(note_id=note_id))


@action("forget_room_note")
def forget_room_note(turn: Turn, note_id: int) -> Deferred:
    space = _space(turn)
    done = tr("Forgotten. It will not be recalled from earlier conversations either.")
    return forget_note_then(turn, space, note_id, lambda turn: turn.say(done))


@action("ask_to_delete_room_file")
def ask_to_delete_room_file(turn: Turn, file_id: int) -> None:
    file = FileSet.of_space(turn.db, _space(turn)).by_id(file_id)
    turn.confirm([Text(file.path, "quote")], tr("Delete"), delete_room_file.bind(file_id=file_id))


@action("delete_room_file")
def delete_room_file(turn: Turn, file_id: int) -> None:
    files.remove_from_space(turn.db, _space(turn), file_id)
    turn.say(tr("The file is deleted."))
