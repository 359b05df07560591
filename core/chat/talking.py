"""A turn of an agent: a person's message, or their answer to what a paused turn asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from babel.numbers import format_decimal

from core.agents import access, versions
from core.agents.access import Agent
from core.chat import actions, alerts, answering, budgets, take_over
from core.chat.actions import action
from core.chat.attachments import Received, receive
from core.chat.drawing import all_visible, heading, quote
from core.chat.stopping import stop_running, stoppable, unless_stopped
from core.chat.turn import Later, Turn
from core.chat.watching import Watch
from core.delivery.channel import Overheard
from core.errors import Refusal
from core.language import spoken, tr
from core.memory import files, history
from core.memory.search.ranking import Floats
from core.memory.space import Space
from core.messages import Card, Text
from core.model.exchange import Said, Usage
from core.people.person import Role
from core.runs import lifecycle, records
from core.runs.lifecycle import Occasion
from core.runs.loop import Loop
from core.runs.outside import errands
from core.runs.records import Record
from core.runs.run import Run

LONGEST_MESSAGE = 40_000
_LONGEST_OVERHEARD = 12_000
_MOST_OVERHEARD_FILES = 5
SCHEDULED = "[Scheduled]"  # Tells the model that nobody typed the message.


@dataclass(frozen=True, slots=True)
class Seat:
    """Where a person's turn with an agent takes place."""

    agent: Agent
    space: Space
    conversation_id: int


def take_seat(turn: Turn, conversation_id: int | None = None) -> Seat:
    """Makes that conversation, or else the chat's own, the one that the chat is in."""
    agent, place = access.usable(turn.db, turn.holder, turn.agent_id), turn.place
    space = turn.space_in(agent)
    is_afresh = turn.event.earlier is not None and all(r == "user" for r, _ in turn.event.earlier)
    current = place.conversation_id if place.agent_id == agent.id and not is_afresh else None
    conversation_id = conversation_id or current or history.begin(turn.db, space)
    if conversation_id != current:
        turn.move(agent_id=agent.id, building=False, conversation_id=conversation_id)
    return Seat(agent, space, conversation_id)


def talk(turn: Turn) -> Later:
    if len(turn.event.text) > LONGEST_MESSAGE:
        raise Refusal(
            tr(
                "That is more than {count} characters. Send it as a file.",
                count=format_decimal(LONGEST_MESSAGE, locale=spoken()),
            )
        )
    seat, means = take_seat(turn), turn.services.means
    held = seat.space.is_with_staff and take_over.still_with_staff(turn, seat.space)
    if held and held[0].address == turn.event.sender.private:  # Only there were they told.
        return take_over.pass_to_staff(turn, held[0])
    event = turn.event = turn.services.inbox.absorb(turn.db, turn.event)
    if not (event.attachments or means.meaning or turn.is_in_room):
        return _hear(turn, seat, Received(), None, ())
    budgets.check(turn, seat.agent, seat.space)
    # Until the agent has answered, the bot's messages were only cards, and no file was read.
    has_begun = turn.is_in_room and history.has_begun(turn.db, seat.space)

    async def gather() -> tuple[Received, Floats | None, Sequence[Overheard]]:
        thread = await turn.outside.overheard(event) if turn.is_in_room else ()
        unread = [each for each in thread if each.is_new or not has_begun]
        shared = [a for each in unread for a in each.attachments if not a.is_voice]
        received = await receive(turn, shared[-_MOST_OVERHEARD_FILES:], sees_pictures=True)
        return (
            received,
            await means.vector_of(" ".join([event.text, *received.heard]).strip()),
            thread,
        )

    return turn.after(
        lambda: unless_stopped(turn, gather()),
        lambda turn, gathered: _hear(turn, take_seat(turn), *gathered),
    )


def _hear(
    turn: Turn, seat: Seat, received: Received, vector: Floats | None, thread: Sequence[Overheard]
) -> Later:
    text = "\n\n".join(filter(None, [turn.event.text, *received.heard]))
    text = text or ("" if received.files or received.lost else "[They mention you.]")
    if received.lost and not received.files and not text:
        raise Refusal("\n".join(dict.fromkeys(received.lost)))
    attached = [files.keep_in_space(turn.db, seat.space, new) for new in received.files]
    paused = records.paused_in(turn.db, seat.space, seat.conversation_id)
    sent = turn.event.earlier
    occasion = Occasion(
        turn.event.digest,
        text,
        attached,
        received.lost,
        vector,
        resumes=next((each for each in paused if each.pause and each.pause.question), None),
        earlier=None if sent is None else [Said(role, text) for role, text in sent],
        overheard="\n".join(f"{each.name}: {each.text}" for each in thread)[-_LONGEST_OVERHEARD:],
    )
    lead = [quote(f"🎤 {words}") for words in received.heard]
    return work(turn, seat, occasion, lead=lead, spent=received.usage)


def work(
    turn: Turn,
    seat: Seat,
    occasion: Occasion,
    *,
    starts_flow: bool = False,
    is_agreed: bool = False,
    lead: Sequence[Text] = (),
    spent: Usage | None = None,
) -> Later:
    services = turn.services
    is_with_staff = seat.space.is_with_staff and not occasion.is_scheduled
    if is_with_staff and take_over.still_with_staff(turn, seat.space):
        raise Refusal(
            tr(
                "Staff have this conversation. Send {command} to go back to the agent.",
                command=turn.spell("stop"),
            )
        )
    budgets.check(turn, seat.agent, seat.space)
    if turn.is_in_room and not occasion.is_scheduled:
        occasion = replace(occasion, speaker=turn.speaker)
    run = lifecycle.prepare(
        turn.db, services.means, turn.holder, seat.agent, seat.space, seat.conversation_id, occasion
    )
    run.outcome.usage.add(spent or Usage())
    if is_agreed and run.resumes:
        run.agreed = run.resumes.consent
    working = Loop(run, turn.outside.on_text, starts_flow=starts_flow)
    # Whoever can also reach the builder is always told which of the two is speaking.
    is_named = turn.is_in_room or turn.person.role >= Role.MEMBER
    speaker = seat.agent.name if is_named and not occasion.is_scheduled else ""
    watch = Watch(turn, working, speaker)

    async def answer() -> None:
        fair = services.fairness.turn_for(turn.person.id, is_scheduled=run.is_scheduled)
        async with watch.kept(), fair:
            with stoppable(turn, working.stop):
                await working.answer()

    def conclude(turn: Turn, _: None) -> None:
        turn = turn.refreshed()
        agent = access.usable(turn.db, turn.holder, run.agent.id)  # It may have been taken back.
        watch.hand_over(turn)
        turn.outside.witness(run.outcome)
        if not run.is_scheduled and turn.space_in(agent).is_with_staff:
            run.outcome.ending, working.preview = "stopped", ""
        if run.outcome.ending == "stopped":
            how = _break_off(turn, run, working.preview, speaker)
        else:
            how = _conclude(turn, run, occasion.resumes, lead, speaker)
        watch.close(turn, how)
        budgets.charge(turn, agent, run.space, run.outcome.usage)

    return turn.after(answer, conclude)


def _break_off(turn: Turn, run: Run, so_far: str, speaker: str) -> str:
    records.keep(turn.db, run)
    if so_far:
        lifecycle.keep_words(turn.db, run, f"{so_far}… [Stopped]")
        turn.send(Card((Text(f"{so_far}…", "markdown"),), speaker=speaker))
    answering.break_off(turn, run, tr("Stopped."))
    return tr("Stopped.")


def _conclude(
    turn: Turn, run: Run, resumed: Record | None, lead: Sequence[Text], speaker: str
) -> str:
    """Returns a word for how it ended."""
    outcome = run.outcome
    answering.warn_of_unread(turn, run)
    if outcome.trouble:
        task = run.message.removeprefix(SCHEDULED).strip()
        missed = tr("Sorry, I could not do this scheduled task: {task}", task=task)
        answering.break_off(turn, run, missed if run.is_scheduled else tr(answering.SORRY))
        alerts.model_failed(turn, run.agent, outcome.trouble)
        if resumed and not outcome.errands:
            _ask(turn, resumed)  # An outage must not cost them the work done so far.
        else:
            records.keep(turn.db, run)
        return tr("Interrupted.")
    record = records.keep(turn.db, run)
    answering.deliver(turn, run, lifecycle.keep(turn.db, run), lead, speaker)
    if record and record.pause:
        for enclosure in outcome.enclosures:
            turn.upload(enclosure)
        _ask(turn, record)
        return tr("Waiting for you.")
    return tr("Finished.")


def _ask(turn: Turn, record: Record) -> None:
    assert record.pause
    shared = {"choice": actions.new_choice(), "record_id": record.id, "pauses": record.pauses}
    if question := record.pause.question:
        buttons = [turn.button(each, answer_run, text=each, **shared) for each in question.options]
        buttons.append(turn.button(tr("Stop the run"), abandon_run, **shared))
        lead = []
        if turn.place.conversation_id != record.conversation_id:  # Typing would go elsewhere.
            lead = [heading(access.usable(turn.db, turn.holder, turn.agent_id).name)]
            buttons.insert(
                0, turn.button(tr("Answer"), turn_to_run, record_id=record.id, pauses=record.pauses)
            )
        texts = (*lead, Text(question.text, "markdown"))
        turn.send(Card(texts, tuple(buttons), asks=turn.event.is_group))
        if turn.is_in_room:
            turn.await_answer("")  # They need not mention the bot to answer.
    if consent := record.pause.consent:
        choices = {
            tr("Send"): "once",
            tr("Always allow this destination"): "always",
            tr("Don't send"): "no",
        }
        if turn.is_in_room:  # Nobody agrees for the others there.
            choices = {label: how for label, how in choices.items() if how != "always"}
            shared["only_for"] = None if turn.person.is_room else turn.person.id
        turn.say(
            heading(tr("May I send this?")),
            Text(errands.shown_destination(consent.destination), label=tr("To:")),
            Text(consent.tool, label=tr("With:")),
            quote(all_visible(consent.shown)),
            tr("It leaves your private space, and whoever is there can read it."),
            buttons=[
                turn.button(k, decide_consent, decision=v, **shared) for k, v in choices.items()
            ],
        )


def _paused(turn: Turn, record_id: int, pauses: int) -> tuple[Seat, Record]:
    space = turn.space_in(access.usable(turn.db, turn.holder, turn.agent_id))
    record = records.paused(turn.db, space, record_id, pauses)
    return take_seat(turn, record.conversation_id), record


@action
def answer_run(turn: Turn, record_id: int, pauses: int, text: str) -> Later:
    seat, record = _paused(turn, record_id, pauses)
    return work(turn, seat, Occasion(turn.event.digest, text, resumes=record))


@action
def decide_consent(
    turn: Turn, record_id: int, pauses: int, decision: Literal["once", "always", "no"]
) -> Later:
    seat, record = _paused(turn, record_id, pauses)
    assert record.pause
    assert record.pause.consent
    if decision == "always":
        errands.allow_always(turn.db, seat.space, record.pause.consent.destination)
    said = "[Do not send it.]" if decision == "no" else "[Yes, send it.]"
    occasion = Occasion(turn.event.digest, said, resumes=record)
    return work(turn, seat, occasion, is_agreed=decision != "no")


@action
def turn_to_run(turn: Turn, record_id: int, pauses: int) -> None:
    seat, _ = _paused(turn, record_id, pauses)
    turn.say(tr("You are talking to {agent}. Type your answer.", agent=seat.agent.name))


@action
def abandon_run(turn: Turn, record_id: int, pauses: int) -> None:
    records.stop(turn.db, _paused(turn, record_id, pauses)[1])
    turn.say(tr("Stopped."))


@action
def say_to_agent(turn: Turn, text: str, starts_flow: bool) -> Later:
    if starts_flow:
        return run_flow(turn, text)
    return work(turn, take_seat(turn), Occasion(turn.event.digest, text))


@action
def run_flow(turn: Turn, text: str = "") -> Later:
    text, turn = (
        text or turn.event.text,
        turn if turn.is_in_room and turn.place.agent_id else turn.in_private(),
    )
    seat = take_seat(turn)
    if not versions.get(turn.db, seat.agent.id, seat.agent.version).load().outputs:
        raise Refusal(tr("{agent} has no flow to run. Just write to it.", agent=seat.agent.name))
    for waiting in records.paused_in(turn.db, seat.space, seat.conversation_id):
        records.stop(turn.db, waiting)
    return work(
        turn, seat, Occasion(turn.event.digest, text or "[Start the run.]"), starts_flow=True
    )


@action
def stop(turn: Turn) -> None:
    if take_over.end_if_taken(turn) or stop_running(turn):
        return
    waiting = []
    if turn.place.conversation_id:
        space = turn.space_in(access.visited(turn.db, turn.holder, turn.agent_id))
        waiting = records.paused_in(turn.db, space, turn.place.conversation_id)
    for record in waiting:
        records.stop(turn.db, record)
    turn.say(tr("Stopped.") if waiting else tr("No run is under way here."))
