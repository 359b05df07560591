"""Prepares a person's message and its attachments as the input for an agent."""

from collections.abc import Sequence

from core.chat.base import held
from core.chat.base.attachments import Received, receive, within_quota
from core.chat.base.cards import quote
from core.chat.base.session import enter_session
from core.chat.base.shared_actions import answer_held
from core.chat.base.stop import unless_stopped
from core.chat.base.turn import Deferred, Turn
from core.chat.base.usual_turn import Session
from core.chat.staff import takeover
from core.chat.talk import consent_cards
from core.chat.talk.run import run_agent
from core.delivery.channel import ThreadMessage
from core.errors import Refusal
from core.memory import files, history
from core.messages.events import Event
from core.model.types import Message
from core.runs import stored_runs
from core.runs.context import RunInput

LONGEST_MESSAGE = 40_000
_LONGEST_OVERHEARD = 12_000
_MOST_OVERHEARD_FILES = 5


def talk(turn: Turn) -> Deferred:
    """Handles a message to an agent. During a take-over, passes it to the staff instead."""
    turn.require_at_most(LONGEST_MESSAGE)
    session = enter_session(turn)

    active = session.space.is_with_staff and takeover.active_takeover(turn, session.space)
    # The visitor was told about the take-over only in the chat that the request came from.
    if active and active[0].address == turn.event.sender.private:
        return takeover.pass_to_staff(turn, active[0])
    event = turn.event = turn.services.inbox.merge_queued(
        turn.db, turn.event, is_alone=bool(turn.usual)
    )
    if not (event.message.attachments or event.message.unsupported or turn.is_in_room):
        return _start_run(turn, session, Received(), ())
    turn.admit_to(session.agent)
    # Until the agent has answered, the bot's messages were only cards, and no file was read.
    has_begun = turn.is_in_room and history.has_begun(turn.db, session.space)

    async def gather() -> tuple[Received, Sequence[ThreadMessage]]:
        thread = await turn.effects.thread_messages(event) if turn.is_in_room else ()
        unread = [each for each in thread if each.is_new or not has_begun]
        shared = [a for each in unread for a in each.attachments if not a.is_voice]
        thread_files = shared[-_MOST_OVERHEARD_FILES:]
        received = await receive(turn, thread_files, sees_pictures=True, into=session.space)
        return received, thread

    return turn.after(
        lambda: unless_stopped(turn, gather()),
        lambda turn, gathered: _start_run(turn, enter_session(turn), *gathered),
    )


@answer_held.define
def _answer_held(turn: Turn, waiting: Event) -> Deferred | None:
    if turn.state.building or turn.state.agent_id != turn.agent_id:
        return None  # The chat has moved on meanwhile.
    turn.event = held.again(waiting, turn.event.id)
    return talk(turn)


def _start_run(
    turn: Turn,
    session: Session,
    received: Received,
    thread: Sequence[ThreadMessage],
) -> Deferred:
    """Saves the message's files, builds the run's input and starts the agent."""
    received = within_quota(turn, session.space, received)
    text = "\n\n".join(filter(None, [turn.event.text, *received.transcripts]))
    text = text or ("" if received.files or received.lost else "[They mention you.]")
    if received.lost and not received.files and not text:
        raise Refusal("\n".join(dict.fromkeys(received.lost)))
    attached = [files.save_in_space(turn.db, session.space, new) for new in received.files]
    is_usual = turn.usual and turn.usual.space.id == session.space.id
    paused = (
        [] if is_usual else stored_runs.paused_in(turn.db, session.space, session.conversation_id)
    )
    if not turn.is_in_room:
        for stopped in stored_runs.stop_unconfirmed(turn.db, paused):
            consent_cards.close(turn, stopped, is_agreed=False)
    client_history = turn.event.message.history
    run_input = RunInput(
        turn.event.digest,
        text,
        attached,
        received.lost,
        resumes=next((each for each in paused if each.pause and each.pause.question), None),
        earlier=None
        if client_history is None
        else [Message(role, text) for role, text in client_history.messages],
        preamble=client_history.system if client_history else "",
        overheard="\n".join(f"{each.name}: {each.text}" for each in thread)[-_LONGEST_OVERHEARD:],
    )
    lead = [quote(f"🎤 {words}") for words in received.transcripts]
    return run_agent(turn, session, run_input, lead=lead, again=talk)
