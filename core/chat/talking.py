"""A turn of an agent: a person's message, or their answer to what a paused turn asked."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

from babel.numbers import format_decimal

from core.agents import access, versions
from core.agents.access import Agent
from core.chat import actions, alerts, answering
from core.chat.actions import action
from core.chat.attachments import Received, receive
from core.chat.drawing import heading, quote
from core.chat.turn import Later, Turn
from core.chat.watching import Watch, stop_running
from core.errors import Refusal
from core.language import spoken, tr
from core.memory import files, history
from core.memory import space as spaces
from core.memory.search.ranking import Floats
from core.memory.space import Space
from core.messages import Text
from core.model.bookkeeping import book
from core.model.exchange import Said
from core.runs import lifecycle, records
from core.runs.lifecycle import Occasion
from core.runs.loop import Loop
from core.runs.outside import errands
from core.runs.records import Record
from core.runs.run import Run

LONGEST_MESSAGE = 40_000
SCHEDULED = "[Scheduled]"  # Tells the model that nobody typed the message.


@dataclass(frozen=True, slots=True)
class Seat:
    """Where a person's turn with an agent takes place."""

    agent: Agent
    space: Space
    conversation_id: int


def take_seat(turn: Turn, conversation_id: int | None = None) -> Seat:
    """Makes that conversation, or else the chat's own, the one that the chat is in."""
    agent, place = access.usable(turn.db, turn.person, turn.agent_id), turn.place
    space = spaces.own(turn.db, turn.person, agent)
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
    if not turn.event.attachments and not turn.services.means.meaning:
        return _hear(turn, (Received(), None))
    access.usable(turn.db, turn.person, turn.agent_id)

    async def fetch() -> tuple[Received, Floats | None]:
        received = await receive(turn)
        return received, await turn.services.means.vector_of(turn.event.text)

    return turn.after(fetch, _hear)


def _hear(turn: Turn, fetched: tuple[Received, Floats | None]) -> Later:
    (received, vector), seat = fetched, take_seat(turn)
    if received.lost and not received.files and not turn.event.text:
        raise Refusal("\n".join(received.lost))
    attached = [files.keep_in_space(turn.db, seat.space, new) for new in received.files]
    paused = records.paused_in(turn.db, seat.space, seat.conversation_id)
    asking = next((each for each in paused if each.pause and each.pause.question), None)
    occasion = Occasion(turn.event.digest, turn.event.text, attached, received.lost, vector)
    sent = turn.event.earlier
    earlier = None if sent is None else [Said(role, text) for role, text in sent]
    return work(turn, seat, replace(occasion, resumes=asking, earlier=earlier))


def work(
    turn: Turn,
    seat: Seat,
    occasion: Occasion,
    *,
    starts_flow: bool = False,
    is_agreed: bool = False,
    lead: Text | None = None,
) -> Later:
    means = turn.services.means
    run = lifecycle.prepare(
        turn.db, means, turn.person, seat.agent, seat.space, seat.conversation_id, occasion
    )
    if is_agreed and run.resumes:
        run.agreed = run.resumes.consent
    working = Loop(run, turn.outside.on_text, starts_flow=starts_flow)
    watch = Watch(turn, working)

    async def answer() -> None:
        with watch.kept():
            await working.answer()

    def conclude(turn: Turn, _: None) -> None:
        turn = turn.refreshed()
        access.usable(turn.db, turn.person, run.agent.id)  # It may have been taken back meanwhile.
        watch.close(turn, _conclude(turn, run, occasion.resumes, [lead] if lead else []))

    return turn.after(answer, conclude)


def _conclude(turn: Turn, run: Run, resumed: Record | None, lead: list[Text]) -> str:
    """Returns a word for how it ended."""
    outcome = run.outcome
    turn.outside.witness(outcome)
    book(turn.db, outcome.usage, "chat", run.agent.id, turn.person.id)
    answering.warn_of_unread(turn, run)
    if outcome.ending == "stopped":
        records.keep(turn.db, run)
        answering.break_off(turn, run, tr("Stopped."))
        return tr("Stopped.")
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
    lifecycle.keep(turn.db, run)
    answering.deliver(turn, run, lead)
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
            lead = [heading(access.usable(turn.db, turn.person, turn.agent_id).name)]
            buttons.insert(
                0, turn.button(tr("Answer"), turn_to_run, record_id=record.id, pauses=record.pauses)
            )
        turn.say(*lead, Text(question.text, "markdown"), buttons=buttons)
    if consent := record.pause.consent:
        choices = {
            tr("Send"): "once",
            tr("Always allow this destination"): "always",
            tr("Don't send"): "no",
        }
        turn.say(
            heading(tr("May I send this?")),
            Text(errands.shown_destination(consent.destination), label=tr("To:")),
            Text(consent.tool, label=tr("With:")),
            quote(_all_visible(consent.shown)),
            tr("It leaves your private space, and whoever is there can read it."),
            buttons=[
                turn.button(k, decide_consent, decision=v, **shared) for k, v in choices.items()
            ],
        )


def _all_visible(text: str) -> str:
    """A model could hide more in invisible characters than the person thinks they are sending."""
    hidden = ("Cc", "Cf", "Co", "Cn")

    def is_hidden(c: str) -> bool:
        is_selector = "VARIATION SELECTOR" in unicodedata.name(c, "")
        return c != "\n" and (is_selector or unicodedata.category(c) in hidden)

    return "".join(f"<U+{ord(c):04X}>" if is_hidden(c) else c for c in text)


def _paused(turn: Turn, record_id: int, pauses: int) -> tuple[Seat, Record]:
    space = spaces.own(turn.db, turn.person, access.usable(turn.db, turn.person, turn.agent_id))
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
    text, turn = text or turn.event.text, turn.in_private()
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
    if stop_running(turn):
        return
    waiting = []
    if turn.place.conversation_id:
        space = spaces.own(
            turn.db, turn.person, access.visited(turn.db, turn.person, turn.agent_id)
        )
        waiting = records.paused_in(turn.db, space, turn.place.conversation_id)
    for record in waiting:
        records.stop(turn.db, record)
    turn.say(tr("Stopped.") if waiting else tr("No run is under way here."))
