"""The entry point for events and jobs: runs each one step by step, and commits its effects."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from core.agents import access, usage
from core.agents.ledger import UsageTracker
from core.chat.base import buttons, cooldowns
from core.chat.base.effects import Effects, LiveEffects
from core.chat.base.recorder import RecordedEffects
from core.chat.base.services import ChatServices
from core.chat.base.turn import DatabaseStep, Deferred, IgnoreEvent, PrivateRefusal, Turn, card
from core.chat.manage import budgets, sources
from core.chat.manage.evaluation.card import report
from core.chat.routing.router import route
from core.chat.staff import requests
from core.chat.talk import event_fallback, scheduled
from core.delivery import sent_messages
from core.delivery.inbox import Finish
from core.delivery.pacing import Pacer
from core.errors import BudgetSpent, Refusal, log_failure
from core.evaluation import evaluations
from core.evaluation.evaluator import EvaluationOutcome, Evaluator
from core.evaluation.results import EvaluationResult
from core.evaluation.temporary_copy import Recording
from core.language import current_language, set_language, tr, tr_noop, use_language
from core.messages.cards import Card, Upload
from core.messages.events import Event, EventPosted, Job
from core.people import person as persons

log = logging.getLogger(__name__)

TurnHandler = Callable[[Turn], Deferred | None]

_INTERRUPTED = EvaluationOutcome(
    "did_not_run", EvaluationResult(reason=tr_noop("It was cut short on our side.")), ""
)


def _nothing_to_finish(db: Connection, outcome: str) -> None:
    """Does nothing. It is the `Finish` callback for an event that was never in the inbox."""


def _language_of(db: Connection, event: Event) -> str:
    person = persons.by_account(db, event.sender.messenger, event.sender.id)
    return person.language if person else event.sender.language


def _final_card(db: Connection, event: Event, text: str) -> Card:
    """Returns the card that ends a turn. It replaces the turn's progress message, if any."""
    final = card(
        text, slot=event.progress_slot if sent_messages.in_slot(db, event.progress_slot) else ""
    )
    reply_to = event.message_id if event.is_group else ""
    return replace(final, reply_to=reply_to, is_scheduled=event.is_unprompted)


def _refuse_over_budget(turn: Turn, notice: Card) -> None:
    """Says that the budget is spent, and offers a button for writing to the staff.

    A schedule gets no button, and says so at most once a day. If it is the owner's and was meant
    for a visitor, only the managers are told. An outside event is passed on without its task.
    """
    if turn.agent_id:
        budgets.warn_if_low(turn, turn.agent_id)
    if isinstance(posted := turn.event.body, EventPosted):
        event_fallback.send(turn, posted)
    elif turn.event.is_unprompted:
        subject = f"schedule {turn.event.schedule_id} was not paid for on {usage.today()}"
        if not scheduled.is_owners_message(turn) and cooldowns.is_due(turn.db, subject):
            turn.send(notice)
    else:
        button = requests.write_to_staff_button(turn)
        turn.send(notice.with_button(button) if button else notice)


class Dispatcher:
    """The inbox's handler. It runs a turn for each event and an evaluation for each job."""

    def __init__(self, services: ChatServices, pacer: Pacer, worker_id: str) -> None:
        self._services = services
        self._database = services.runtime.database
        self._live = LiveEffects(services, pacer)
        self._evaluator = Evaluator(services.runtime, worker_id, self._converse_with_copy)

    async def handle(self, item: Event | Job, finish: Finish) -> None:
        if isinstance(item, Event):
            await self._take_turn(item, self._live, finish)
        else:
            set_language(item.language)
            with self._services.ledger.tracker() as tracker:
                await self._evaluate(item, finish, tracker)

    def give_up(self, db: Connection, item: Event | Job) -> None:
        """Reports that an event or a job has failed and will not be tried again."""
        if isinstance(item, Job):
            set_language(item.language)
            self._report(db, item, _INTERRUPTED)
        elif isinstance(posted := item.body, EventPosted):
            if access.published_version(db, posted.agent_id):
                with use_language(_language_of(db, item)):
                    made = event_fallback.draw(db, posted)
                    self._live.send(db, item.address, made, item.sender.account)
        else:
            sorry = tr_noop("Sorry, something went wrong with your last message. Please try again.")
            with use_language(_language_of(db, item)):
                self._live.send(
                    db, item.address, _final_card(db, item, tr(sorry)), item.sender.account
                )

    def refuse_too_fast(self, db: Connection, event: Event) -> None:
        """Tells the sender that their messages were dropped because they write too fast."""
        with use_language(_language_of(db, event)):
            text = tr(
                "You are writing too fast, so I did not read your latest messages."
                " Wait a minute, then send them again more slowly."
            )
            self._live.send(db, event.address, _final_card(db, event, text), event.sender.account)

    async def answer_directly(
        self,
        event: Event,
        on_text: Callable[[str], None] | None = None,
        handler: TurnHandler = route,
        finish: Finish = _nothing_to_finish,
        uploads: Sequence[Upload] = (),
    ) -> RecordedEffects:
        """Handles an event without the inbox, and returns the recorded reply."""
        recorded = RecordedEffects(event.address, self._live, on_text, uploads)
        recorded.refusal = await self._take_turn(event, recorded, finish, handler)
        return recorded

    async def _take_turn(
        self, event: Event, effects: Effects, finish: Finish, handler: TurnHandler = route
    ) -> Refusal | None:
        """Runs all the steps of a turn. Returns the refusal that ended it, if any."""

        def advance(db: Connection, step: DatabaseStep) -> Deferred | None:
            tracker.settle(db)
            deferred = step(db)
            if deferred is None:
                finish(db, "answered")
            return deferred

        def refuse(db: Connection, refusal: Refusal) -> None:
            tracker.settle(db)
            if isinstance(refusal, BudgetSpent):
                turn = Turn.begin(db, self._services, effects, event)
                turn.agent_id = refusal.agent_id
                _refuse_over_budget(turn, _final_card(db, event, str(refusal)))
            elif isinstance(refusal, PrivateRefusal):
                effects.send(db, event.sender.private, card(str(refusal)), event.sender.account)
            else:
                words = self._services.commands.respelled(str(refusal), event.command_prefix)
                notice = _final_card(db, event, words)
                effects.send(db, event.address, notice, event.sender.account)
            finish(db, "refused")

        def begin(db: Connection) -> Deferred | None:
            return handler(Turn.begin(db, self._services, effects, event))

        step: DatabaseStep = begin
        with self._services.ledger.tracker() as tracker:
            try:
                # A turn of a temporary copy must not change the language of its evaluation.
                with use_language(current_language()):
                    while deferred := await self._database.run(advance, step):
                        step = await deferred()
            except Refusal as refusal:
                await self._database.run(refuse, refusal)
                return refusal
            except IgnoreEvent as reason:
                await self._database.run(finish, str(reason))
        return None

    async def _converse_with_copy(self, event: Event, sample: Upload | None) -> Recording:
        """Sends an event to an evaluation's temporary copy, and returns what the copy did."""
        recorder = RecordedEffects(event.address, uploads=[sample] if sample else [])
        refusal = await self._take_turn(event, recorder, _nothing_to_finish)
        for follow_up in recorder.follow_ups:
            await self._take_turn(follow_up, recorder, _nothing_to_finish)
        return Recording(recorder.cards, recorder.report, refused=refusal is not None)

    async def _evaluate(self, job: Job, finish: Finish, tracker: UsageTracker) -> None:
        async def show(so_far: EvaluationResult) -> None:
            await self._database.run(self._report, job, EvaluationOutcome("running", so_far, ""))

        outcome = _INTERRUPTED
        if evaluation := await self._database.run(evaluations.get, job.subject):
            try:
                await sources.fetch_new(self._services, evaluation.agent_id, job.address)
                outcome = await self._evaluator.evaluate(evaluation, show)
            except Exception as error:
                log_failure(log, f"Evaluation {job.subject}", error)

        def commit(db: Connection) -> None:
            tracker.settle(db)
            self._report(db, job, outcome)
            # The button no longer exists if its person has erased their data.
            if job.then and buttons.exists(db, job.then.token):
                self._live.enqueue(db, job.then)
            finish(db, outcome.state)

        await self._database.run(commit)

    def _report(self, db: Connection, job: Job, outcome: EvaluationOutcome) -> None:
        """Saves an evaluation's outcome and sends its card."""
        evaluations.save_result(
            db, job.subject, outcome.state, outcome.result, outcome.lessons_digest
        )
        # The evaluation no longer exists if its agent was deleted meanwhile.
        if evaluation := evaluations.get(db, job.subject):
            for each in report(db, evaluation, job):
                self._live.send(db, job.address, each, None)
