"""A person's message to an agent."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from core.agents import access
from core.agents.access import Agent
from core.chat import actions, alerts
from core.chat.attachments import Received, receive
from core.chat.commands.experience import add_lesson, ask_for_lesson, discard_proposal
from core.chat.commands.memory import add_note
from core.chat.commands.navigation import open_builder
from core.chat.drawing import quote
from core.chat.turn import Later, Turn
from core.errors import Refusal
from core.memory import files, history
from core.memory import space as spaces
from core.memory.screen import personal_detail_in
from core.memory.search.ranking import Floats
from core.messages import Text
from core.model.bookkeeping import book
from core.runs import lifecycle, loop
from core.runs.run import Run

LONGEST_MESSAGE = 40_000
PREVIEW_EVERY_S = 1.0
_PREVIEW_REFRESH = 15  # Previews fade, so one that has not changed is sent again this often.


def talk(turn: Turn) -> Later:
    has_slow_inputs = turn.event.attachments or turn.services.means.meaning
    if len(turn.event.text) > LONGEST_MESSAGE:
        raise Refusal(f"That is more than {LONGEST_MESSAGE:,} characters. Send it as a file.")
    if not has_slow_inputs:
        return _begin(turn, (Received(), None))
    access.usable(turn.db, turn.person, turn.agent_id)

    async def fetch() -> tuple[Received, Floats | None]:
        received = await receive(turn.services, turn.event)
        return received, await turn.services.means.vector_of(turn.event.text)

    return turn.after(fetch, _begin)


def _begin(turn: Turn, fetched: tuple[Received, Floats | None]) -> Later:
    db, (received, vector) = turn.db, fetched
    agent = access.usable(db, turn.person, turn.agent_id)
    if received.lost and not received.files and not turn.event.text:
        raise Refusal("\n".join(received.lost))
    space = spaces.own(db, turn.person, agent)
    conversation_id = turn.place.conversation_id or history.begin(db, space)
    if conversation_id != turn.place.conversation_id:
        turn.move(agent_id=agent.id, conversation_id=conversation_id)
    run = lifecycle.prepare(
        db,
        turn.services.means,
        turn.person,
        agent,
        space,
        conversation_id,
        text="\n".join([turn.event.text, *received.lost]),
        attached=[files.keep_in_space(db, space, new) for new in received.files],
        vector=vector,
    )

    async def answer() -> None:
        async with _previewing(turn) as on_text:
            await loop.answer(run, on_text)

    return turn.after(answer, lambda turn, _: _conclude(turn, agent, run, received.lost))


@contextlib.asynccontextmanager
async def _previewing(turn: Turn) -> AsyncIterator[Callable[[str], None]]:
    latest = ""

    def on_text(text: str) -> None:
        nonlocal latest
        latest = text

    async def show() -> None:
        shown, unchanged = None, 0
        while True:
            await asyncio.sleep(PREVIEW_EVERY_S)
            unchanged = unchanged + 1 if latest == shown else 0
            if unchanged % _PREVIEW_REFRESH == 0:
                shown = latest
                await turn.outside.preview(turn.event.address, shown)

    showing = asyncio.create_task(show())
    try:
        yield on_text
    finally:
        showing.cancel()


def _conclude(turn: Turn, agent: Agent, run: Run, lost: list[str]) -> None:
    outcome = run.outcome
    turn.outside.witness(outcome)
    book(turn.db, outcome.usage, "chat", agent.id, turn.person.id)
    # Said by code, so that no model can pass over an unread page in silence.
    unread = [line for file in run.attached for line in files.unread(file.path, file.problems)]
    if lost or unread:
        turn.say(*lost, *unread)
    if outcome.trouble:
        turn.say("Sorry, I can't answer just now. Please try again in a little while.")
        alerts.model_failed(turn, agent, outcome.trouble)
        return
    lifecycle.keep(turn.db, run)
    turn.say(Text(outcome.answer, "markdown"))
    for upload in outcome.uploads:
        turn.upload(upload)
    if outcome.declined:
        _offer_to_remember(turn, agent, outcome.declined)
    if outcome.proposal:
        _offer_lesson(turn, outcome.proposal)


def _offer_to_remember(turn: Turn, agent: Agent, fact: str) -> None:
    choice = actions.new_choice()
    buttons = [turn.button("Remember it for me", add_note, choice=choice, answer=fact)]
    if agent.is_manager:
        if personal_detail_in(fact, turn.person):
            buttons.append(turn.button("Write a lesson", ask_for_lesson))
        else:
            buttons.append(
                turn.button("Add it as a lesson", add_lesson, choice=choice, answer=fact)
            )
        buttons.append(turn.button("Tell the builder", open_builder))
    lead = (
        "A conversation cannot change how I treat other people. I can remember this for you alone:"
    )
    turn.say(lead, quote(fact), buttons=buttons)


def _offer_lesson(turn: Turn, lesson: str) -> None:
    choice = actions.new_choice()
    keep = turn.button("Keep", add_lesson, choice=choice, answer=lesson, origin="proposed")
    turn.say(
        "The agent proposes a lesson. If you keep it, it will follow it with everyone:",
        quote(lesson),
        buttons=[keep, turn.button("Discard", discard_proposal, choice=choice)],
    )
