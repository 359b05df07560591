"""Runs an agent until it answers or pauses to ask. Also handles the buttons that resume it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from core.agents import ledger
from core.chat.account import subscriptions
from core.chat.base import alerts
from core.chat.base.actions import action
from core.chat.base.buttons import new_choice
from core.chat.base.cards import heading
from core.chat.base.progress import ProgressReporter
from core.chat.base.restart import restart_if_more_comes
from core.chat.base.session import enter_session
from core.chat.base.stop import stoppable
from core.chat.base.turn import Deferred, Turn
from core.chat.base.usual_turn import Session
from core.chat.manage import budgets, tool_alerts
from core.chat.staff import desk, takeover
from core.chat.talk import consent_cards, event_fallback, reply
from core.errors import Refusal
from core.language import tr
from core.memory import space as spaces
from core.memory.files import FileSet
from core.messages.cards import Card, Paragraphs, Text
from core.messages.events import EventPosted, ScheduleDue
from core.model.types import FailureKind
from core.people.person import Role
from core.runs import lifecycle, stored_runs
from core.runs.context import RunInput
from core.runs.external import consents
from core.runs.loop import Loop
from core.runs.pause import StoredRun
from core.runs.results import (
    Answered,
    FlowEnded,
    ModelFailed,
    NeedsConsent,
    OutOfBudget,
    RunReport,
    RunResult,
    Stopped,
)
from core.runs.run import Run
from core.runs.transcript import ASKED_FOR_CONSENT
from core.staff.view import StaffView

SCHEDULED = "[Scheduled]"  # Tells the model that nobody typed the message.

_RETRY_LIFETIME_S = 86_400
# Kept in the conversation, such a message would make every later turn fail too.
_CAUSED_BY_THE_MESSAGE = (FailureKind.FILTERED, FailureKind.TOO_LONG, FailureKind.REJECTED)


def run_agent(
    turn: Turn,
    session: Session,
    run_input: RunInput,
    *,
    starts_flow: bool = False,
    lead: Sequence[Text] = (),
    again: Callable[[Turn], Deferred] | None = None,
) -> Deferred:
    """Runs the agent on an input, then saves and shows the result.

    `lead` is shown before the answer. `again` is called to restart if more parts of the message
    come before the model has answered.
    """
    services = turn.services
    is_with_staff = session.space.is_with_staff and not run_input.is_scheduled
    if is_with_staff and takeover.active_takeover(turn, session.space):
        raise Refusal(
            tr(
                "Staff have this conversation. Send {command} to go back to the agent.",
                command=turn.spell("stop"),
            )
        )
    if turn.usual:  # It does nothing before its first model call, which checks the budget.
        turn.refuse_if_blocked(session.agent)
    else:
        turn.admit_to(session.agent)
    if turn.is_in_room and not run_input.is_scheduled:
        run_input = replace(run_input, speaker=turn.speaker)
    version = services.runtime.versions.get(turn.db, session.agent.id, session.agent.version)
    if version.definition.staff_collections and not turn.stop_button:
        run_input = replace(run_input, staff_view=_staff_view(turn, session))
    run = lifecycle.prepare(
        turn.db,
        services.runtime,
        turn.space_owner,
        session.agent,
        session.space,
        session.conversation_id,
        run_input,
    )

    loop = Loop(
        services.runtime.model, run, turn.effects.listener_for(turn.event), starts_flow=starts_flow
    )
    # A person who can also use the builder is always told which of the two is speaking.
    is_named = turn.is_in_room or turn.person.role >= Role.MEMBER
    speaker = session.agent.name if is_named and not run_input.is_scheduled else ""
    reporter = ProgressReporter(turn, loop, speaker)

    async def answer() -> RunResult:
        permit = services.fairness.permit_for(turn.author.id, is_scheduled=run.context.is_scheduled)
        async with reporter.running(), permit:
            with stoppable(turn, loop.stop):
                result = await loop.answer()
        if not turn.stop_button:  # A count of these would show who gets the owner's messages.
            ledger.count_turn()
        return result

    def conclude(turn: Turn, result: RunResult) -> None:
        # Access is checked again, because it may have been revoked during the run.
        agent = turn.usable(run.context.agent.id)
        reporter.hand_over(turn)
        turn.effects.record_run(RunReport(result, run.state, run.effects))
        if turn.stop_button and turn.event.schedule_id and turn.space_in(agent).is_with_staff:
            return  # Staff took the conversation over meanwhile, and nobody waits for this.
        if not run.context.is_scheduled and turn.space_in(agent).is_with_staff:
            result = Stopped()  # Staff took the conversation over meanwhile.
        if isinstance(result, Stopped):
            status = _end_stopped(turn, run, result, speaker)
        else:
            status = _conclude(turn, run, result, lead, speaker)
        reporter.close(turn, status)
        if isinstance(result, Answered | FlowEnded) and not run.context.is_scheduled:
            subscriptions.offer_once(turn, agent, run.context.definition)
        if not run.context.is_on_copy:
            tool_alerts.note_outcomes(turn, agent, run.state.faults)
        if not (turn.stop_button or run.context.is_on_copy):
            spaces.mark_active(turn.db, run.context.space)
        if ledger.is_near_a_limit():
            budgets.warn_if_low(turn, agent.id)

    deferred = turn.after(answer, conclude)
    if again is None or run.context.resumes:
        return deferred
    return restart_if_more_comes(turn, deferred, again, lambda: run.state.usage.calls > 0)


def _staff_view(turn: Turn, session: Session) -> StaffView | None:
    """Returns the records of others that the run may query. Most visitors cost no look-up."""
    due = turn.event.body
    if turn.person.copy_id and isinstance(due, ScheduleDue) and due.stands_in_for:
        is_manager = due.stands_in_for == "manager"
        return StaffView(session.agent.id, is_manager, here=frozenset([None]))
    if turn.event.is_private and not (session.agent.is_manager or turn.person.is_approver):
        return None
    return desk.view_of(turn, session.agent.id) or None


def _end_stopped(turn: Turn, run: Run, result: Stopped, speaker: str) -> str:
    """Saves and shows what a stopped run has done. Returns the final status text."""
    stored_runs.save(turn.db, run.context, run.state, result)
    so_far = result.text_so_far
    if so_far or run.state.calls_made:
        lifecycle.save_unfinished(turn.db, run, f"{so_far}… [Stopped]")
    if so_far:
        turn.send(Card(Paragraphs((Text(f"{so_far}…", "markdown"),)), speaker=speaker))
    reply.report_interruption(turn, run, tr("Stopped."))
    return tr("Stopped.")


def _conclude(turn: Turn, run: Run, result: RunResult, lead: Sequence[Text], speaker: str) -> str:
    """Saves and shows the result. Returns the final status text."""
    reply.warn_of_unread(turn, run)
    if isinstance(result, ModelFailed | OutOfBudget):
        _end_interrupted(turn, run, result)
        return tr("Interrupted.")
    stored_run = stored_runs.save(turn.db, run.context, run.state, result)
    answer_id = lifecycle.save(turn.db, run, result, turn.services.runtime.quota)
    reply.deliver(turn, run, result, answer_id, lead, speaker)
    if not (stored_run and stored_run.pause):
        return tr("Finished.") if isinstance(result, FlowEnded) else ""
    for upload in result.enclosures if isinstance(result, NeedsConsent) else ():
        turn.upload(upload)
    before = run.context.window[-1].text if run.context.window else ""
    _ask(turn, stored_run, has_typed=ASKED_FOR_CONSENT in before and bool(turn.event.text))
    return tr("Waiting for you.")


def _end_interrupted(turn: Turn, run: Run, result: ModelFailed | OutOfBudget) -> None:
    resumed = run.context.input.resumes
    has_acted = bool(run.state.calls_made)
    if isinstance(result, ModelFailed):
        if isinstance(posted := turn.event.body, EventPosted):
            event_fallback.send(turn, posted)
        elif _can_retry(turn, run, result):
            _offer_retry(turn, run, result)
        elif not turn.stop_button:  # A visitor is not waiting for an owner's message.
            reply.report_interruption(turn, run, _apology(run, result))
        alerts.report_model_failure(turn, run.context.agent, result.kind)
    elif resumed or has_acted:
        reply.report_interruption(turn, run, str(result.error))
    else:
        raise result.error
    if has_acted:  # The next turn must know of the change, or it may make it again.
        lifecycle.save_unfinished(turn.db, run, "[Interrupted before the answer]")
    if resumed and not has_acted:
        _ask(turn, resumed)  # The run stays paused, so that an outage does not lose its work.
    else:
        stored_runs.save(turn.db, run.context, run.state, result)


def _can_retry(turn: Turn, run: Run, failure: ModelFailed) -> bool:
    given = run.context.input
    is_plain = not (given.is_scheduled or given.resumes or run.state.calls_made)
    # An API client keeps its own history, and asks again by itself.
    return is_plain and given.earlier is None and failure.kind not in _CAUSED_BY_THE_MESSAGE


def _offer_retry(turn: Turn, run: Run, failure: ModelFailed) -> None:
    """Apologises with a Retry button, and keeps the message, so that "try again" works too."""
    lifecycle.save_unfinished(turn.db, run, "[No answer: the model service failed]")
    file_ids = [file.id for file in run.context.attached]
    again = retry.bind(run.context.input.text, file_ids, bool(run.state.progress))
    button = turn.button(tr("Retry"), again, **turn.own_choice(_RETRY_LIFETIME_S))
    turn.say(reply.apology_for(failure.kind), buttons=[replace(button, is_primary=True)])


@action("retry")
def retry(turn: Turn, text: str, file_ids: list[int], starts_flow: bool = False) -> Deferred:
    session = enter_session(turn)
    attached = [f for f in FileSet.of_space(turn.db, session.space).files if f.id in file_ids]
    return run_agent(
        turn, session, RunInput(turn.event.digest, text, attached), starts_flow=starts_flow
    )


def _apology(run: Run, failure: ModelFailed) -> str:
    if run.context.is_scheduled:
        task = run.context.message.removeprefix(SCHEDULED).strip()
        return tr("Sorry, I could not do this scheduled task: {task}", task=task)
    return reply.apology_for(failure.kind)


def _ask(turn: Turn, stored_run: StoredRun, *, has_typed: bool = False) -> None:
    """Shows the question or the request for consent that a paused run is waiting on."""
    assert stored_run.pause
    run_id = stored_run.id
    pauses = stored_run.pauses
    choice = new_choice()
    if question := stored_run.pause.question:
        buttons = [
            turn.button(each, answer_run.bind(run_id, pauses, each), choice=choice)
            for each in question.options
        ]
        buttons.append(
            turn.button(tr("Stop the run"), abandon_run.bind(run_id, pauses), choice=choice)
        )
        lead = []
        # A typed answer would go to another conversation, so a button switches to this one.
        if turn.state.conversation_id != stored_run.conversation_id:
            lead = [heading(turn.usable(turn.agent_id).name)]
            buttons.insert(
                0,
                turn.button(tr("Answer"), switch_to_run.bind(run_id, pauses)),
            )
        texts = (*lead, Text(question.text, "markdown"))
        turn.send(Card(Paragraphs(texts, tuple(buttons), asks=turn.event.is_group)))
        if turn.is_in_room:
            turn.await_answer("")  # They need not mention the bot to answer.
    if stored_run.pause.consent:
        hint = (
            tr("To agree, please press the button. A typed word is not enough.")
            if has_typed
            else ""
        )
        consent_cards.ask(turn, stored_run, partial(decide_consent.bind, run_id, pauses), hint)


def _paused(turn: Turn, run_id: int, pauses: int) -> tuple[Session, StoredRun]:
    """Returns a paused run and its session, and switches the chat to the run's conversation."""
    space = turn.space_in(turn.usable(turn.agent_id))
    try:
        stored_run = stored_runs.paused(turn.db, space, run_id, pauses)
    except Refusal:
        if turn.space_owner.within_id is None:
            raise
        # A press on a channel's scheduled post comes from that post's thread.
        turn.leave_thread()
        return _paused(turn, run_id, pauses)
    return enter_session(turn, stored_run.conversation_id), stored_run


@action("answer_run")
def answer_run(turn: Turn, run_id: int, pauses: int, text: str) -> Deferred:
    """Resumes a paused run with the option that the person chose."""
    session, stored_run = _paused(turn, run_id, pauses)
    return run_agent(turn, session, RunInput(turn.event.digest, text, resumes=stored_run))


@action("decide_consent")
def decide_consent(
    turn: Turn, run_id: int, pauses: int, decision: consent_cards.Decision
) -> Deferred:
    """Resumes a run that paused for consent. Saves the consent if it is a lasting one."""
    session, stored_run = _paused(turn, run_id, pauses)
    assert stored_run.pause
    asked = stored_run.pause.consent
    assert asked
    if decision == "always":
        consents.allow(turn.db, session.space, asked.destination, asked.identity)
    if decision == "task" and stored_run.pause.schedule_id:
        consent_cards.allow_task(
            turn, stored_run.pause.schedule_id, {asked.destination: asked.identity}
        )
    consent_cards.close(turn, stored_run, is_agreed=decision != "no")
    text = "[Do not send it.]" if decision == "no" else "[Yes, send it.]"
    run_input = RunInput(turn.event.digest, text, resumes=stored_run, is_agreed=decision != "no")
    return run_agent(turn, session, run_input)


@action("turn_to_run")
def switch_to_run(turn: Turn, run_id: int, pauses: int) -> None:
    """Switches the chat to a paused run's conversation, so that the person can type an answer."""
    session, _ = _paused(turn, run_id, pauses)
    turn.say(tr("You are talking to {agent}. Type your answer.", agent=session.agent.name))


@action("abandon_run")
def abandon_run(turn: Turn, run_id: int, pauses: int) -> None:
    stored_runs.stop(turn.db, _paused(turn, run_id, pauses)[1])
    turn.say(tr("Stopped."))
