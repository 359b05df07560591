"""The entry point: takes an event or a job through its steps, and commits its effects."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from core.chat import actions
from core.chat.commands.evaluation import report
from core.chat.direct import Direct
from core.chat.router import route
from core.chat.turn import Later, Outside, Services, Silence, Step, Turn, card
from core.delivery.inbox import Finish
from core.errors import Refusal, log_failure
from core.evaluation import records
from core.evaluation.copy import Heard
from core.evaluation.evaluator import Evaluator, Finding
from core.evaluation.results import Result
from core.language import phrase, speaking, tr
from core.messages import Address, Attachment, Card, Event, Job, Upload
from core.people import person as persons
from core.runs.run import Outcome

log = logging.getLogger(__name__)

Handler = Callable[[Turn], Later | None]

_INTERRUPTED = Finding("did_not_run", Result(reason=phrase("It was cut short on our side.")), "")


@dataclass(frozen=True, slots=True)
class _World:
    services: Services
    on_text: None = None

    def send(self, db: Connection, address: Address, card: Card, account: str | None) -> None:
        self.services.outbox.put(db, address, card, account)

    async def preview(self, address: Address, text: str) -> None:
        await self.services.channels[address.channel].preview(address, text)

    def enqueue(self, db: Connection, event: Event) -> None:
        self.services.inbox.put(db, [event])

    async def download(self, address: Address, attachment: Attachment) -> bytes:
        return await self.services.channels[address.channel].download(attachment)

    def witness(self, outcome: Outcome) -> None:
        """What a real person's run did is nobody's evidence."""


def _nothing_to_finish(db: Connection, outcome: str) -> None:
    """The event was never in the inbox."""


class Dispatcher:
    def __init__(self, services: Services, worker_id: str) -> None:
        self._services = services
        self._database = services.means.database
        self._world = _World(services)
        self._evaluator = Evaluator(services.means, worker_id, self._converse_with_copy)

    async def handle(self, item: Event | Job, finish: Finish) -> None:
        if isinstance(item, Event):
            await self._take_turn(item, self._world, finish)
        else:
            await self._evaluate(item, finish)

    def give_up(self, db: Connection, item: Event | Job) -> None:
        if isinstance(item, Job):
            self._report(db, item, _INTERRUPTED)
        else:
            person = persons.by_account(db, item.sender.messenger, item.sender.id)
            with speaking(person.language if person else item.sender.language):
                notice = card(
                    tr("Sorry, something went wrong with your last message. Please try again.")
                )
            self._world.send(db, item.address, notice, item.sender.account)

    async def answer_directly(
        self, event: Event, on_text: Callable[[str], None] | None = None, handler: Handler = route
    ) -> Direct:
        direct = Direct(event.address, self._world, on_text)
        direct.refusal = await self._take_turn(event, direct, _nothing_to_finish, handler)
        return direct

    async def _take_turn(
        self, event: Event, outside: Outside, finish: Finish, handler: Handler = route
    ) -> Refusal | None:
        def advance(db: Connection, step: Step) -> Later | None:
            later = step(db)
            if later is None:
                finish(db, "answered")
            return later

        def refuse(db: Connection, reason: str) -> None:
            outside.send(db, event.address, card(reason), event.sender.account)
            finish(db, "refused")

        def begin(db: Connection) -> Later | None:
            return handler(Turn.begin(db, self._services, outside, event))

        step: Step = begin
        try:
            while later := await self._database.run(advance, step):
                step = await later()
        except Refusal as refusal:
            await self._database.run(refuse, str(refusal))
            return refusal
        except Silence as reason:
            await self._database.run(finish, str(reason))
        return None

    async def _converse_with_copy(self, event: Event, sample: Upload | None) -> Heard:
        recorder = Direct(event.address, sample=sample)
        refusal = await self._take_turn(event, recorder, _nothing_to_finish)
        for follow_up in recorder.follow_ups:
            await self._take_turn(follow_up, recorder, _nothing_to_finish)
        return Heard(recorder.cards, recorder.outcome, refused=refusal is not None)

    async def _evaluate(self, job: Job, finish: Finish) -> None:
        async def show(so_far: Result) -> None:
            await self._database.run(self._report, job, Finding("running", so_far, ""))

        finding = _INTERRUPTED
        if evaluation := await self._database.run(records.get, job.subject):
            try:
                finding = await self._evaluator.evaluate(evaluation, show)
            except Exception as error:
                log_failure(log, f"Evaluation {job.subject}", error)

        def commit(db: Connection) -> None:
            self._report(db, job, finding)
            if job.then and actions.exists(db, job.then.press):  # Unless its person is erased.
                self._world.enqueue(db, job.then)
            finish(db, finding.state)

        await self._database.run(commit)

    def _report(self, db: Connection, job: Job, finding: Finding) -> None:
        records.conclude(db, job.subject, finding.state, finding.result, finding.lessons_digest)
        if evaluation := records.get(db, job.subject):  # Unless its agent was deleted meanwhile.
            self._world.send(db, job.address, report(db, evaluation, job.reader_id), None)
