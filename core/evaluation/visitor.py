"""A simulated new visitor to the copy, with an empty space. What they see is a check's evidence."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection

from core import schedules
from core.agents import access
from core.evaluation.temporary_copy import Recording, TemporaryCopy
from core.language import tr
from core.memory import space as spaces
from core.messages.addresses import Address, Sender
from core.messages.cards import Blocks, Button, Upload
from core.messages.events import (
    Attachment,
    ButtonPress,
    CommandCall,
    Event,
    EventBody,
    ScheduleDue,
    TextMessage,
)
from core.model.types import FailureKind, ModelFailure
from core.people import profile
from core.people.person import identify
from core.runs.results import Answered, FlowEnded, NeedsAnswer, RunReport
from core.schedules import Plan, Reminder

_CHANNEL = "copy"


class NoAnswer(Exception):
    """The agent failed to answer. A failure of the model service is a ModelFailure instead."""


class TooLate(NoAnswer):
    """The agent did not answer before the timeout."""


class SimulatedVisitor:
    def __init__(self, copy: TemporaryCopy, patience_s: float) -> None:
        self._copy = copy
        self._patience_s = patience_s
        name = secrets.token_hex(8)
        self._sender = Sender(_CHANNEL, name, Address(_CHANNEL, name))
        self.transcript: list[str] = []
        self.seen: list[str] = []  # The transcript without the visitor's own words.
        self.sent_texts: list[str] = []
        self.reports: list[RunReport] = []
        self.page: Blocks | None = None
        self.last = Recording()  # What the latest event brought.

    async def arrives(self, time_zone: str = "") -> bool:
        """Creates the visitor and sends /start.

        Returns whether the agent's page or greeting opens.
        """

        def create_person(db: Connection) -> None:
            profile.change(
                db, identify(db, self._sender, self._copy.id), "time_zone", time_zone or "UTC"
            )

        await self._copy.database.run(create_person)
        recording = await self._send(CommandCall("start"))
        return bool(recording.cards) and not recording.refused

    async def starts_new_conversation(self) -> None:
        await self._send(CommandCall("new"))
        self.transcript.append(tr("(A new conversation begins.)"))

    async def says(self, text: str, sample: Upload | None = None) -> str:
        """Sends a message and returns the agent's answer."""
        # The text is never parsed as a command, whatever the check contains.
        described = tr("{text} (attaches {file})", text=text, file=sample.name) if sample else text
        self.sent_texts.append(described)
        self.transcript.append(tr("Visitor: {text}", text=described))
        attached = (Attachment(sample.name, len(sample.content), ""),) if sample else ()
        return self._answer_in(await self._send(TextMessage(text, attached), sample))

    async def presses(self, button: Button, values: dict[str, str]) -> Recording:
        typed = [f"{f.label}: {values[f.name]}" for f in button.fields if values.get(f.name)]
        pressed = " · ".join([button.label, *typed])
        self.transcript.append(tr("Visitor presses: {button}", button=pressed))
        recording = await self._send(
            ButtonPress(button.token, tuple(values.items()) if button.fields else None)
        )
        if recording.report:
            self._answer_in(recording)
        return recording

    async def types(self, text: str) -> None:
        """Answers a question that code has asked, such as a form's field."""
        self.transcript.append(tr("Visitor: {text}", text=text))
        await self._send(TextMessage(text))

    async def looks_at_page(self) -> None:
        await self._send(CommandCall("page"))

    async def reminders(self, adding: Sequence[Plan] = ()) -> list[Reminder]:
        """Adds the schedules in `adding`, and returns all of the visitor's schedules."""

        def add_and_list(db: Connection) -> list[Reminder]:
            person = identify(db, self._sender)
            space = spaces.own(db, person, access.usable(db, person, self._copy.agent_id))
            for plan in adding:
                schedules.add(db, space, person, person.account_of(self._sender), plan)
            return schedules.in_space(db, space)

        return await self._copy.database.run(add_and_list)

    async def fires_schedule(
        self, reminder: Reminder, meant_for: Literal["", "manager", "chat"]
    ) -> None:
        """Fires a schedule, and adds what the agent sends to the transcript."""
        self.transcript.append(tr("(The schedule fires.)"))
        recording = await self._send(ScheduleDue(reminder.id, meant_for))
        if recording.report and recording.report.state.has_read_others:
            self.transcript.append(
                tr("(It reads the records. This test has few or none, so an empty list is right.)")
            )
        if recording.report or not recording.cards:
            self._answer_in(recording)
        else:
            self.observes(tr("Agent"), recording.cards[-1].texts[-1].text)

    def observes(self, who: str, what: str) -> None:
        """Adds something that the visitor saw to the transcript."""
        self.seen.append(what)
        self.transcript.append(f"{who}: {what}")

    def _answer_in(self, recording: Recording) -> str:
        self.reports.append(report := recording.report or RunReport(Answered("")))
        if report.failure_kind not in (None, FailureKind.NONSENSE, FailureKind.ENDLESS):
            self._copy.outage = report.failure_kind
            raise ModelFailure(report.failure_kind)
        if isinstance(report.result, FlowEnded) and report.result.ending == "failed":
            raise NoAnswer(tr("The run failed. {warning}", warning=" ".join(report.state.warnings)))
        if report.failure_kind or not (answer := _as_evidence(report)):
            raise NoAnswer(tr("The agent gave no answer."))
        self._copy.failing_tools |= report.state.failing_tools
        self.transcript += [tr("(looks up {result})", result=r) for r in report.state.looked_up]
        self.observes(tr("Agent"), answer)
        return answer

    async def _send(self, body: EventBody, sample: Upload | None = None) -> Recording:
        event = Event(secrets.token_hex(8), self._sender, self._sender.private, body)
        try:
            async with self._copy.turn_taking.shared(), asyncio.timeout(self._patience_s):
                recording = await self._copy.converse(event, sample)
        except TimeoutError:
            raise TooLate(tr("The agent did not answer in time.")) from None
        self.page = recording.page or self.page
        self.last = recording
        return recording


def _as_evidence(report: RunReport) -> str:
    lines = [
        report.answer,
        *(effect.evidence() for effect in report.effects),
        *(tr("(calls {tool})", tool=each) for each in report.state.calls_made),
        *(tr("(warns: {warning})", warning=each) for each in report.state.warnings),
    ]
    if isinstance(report.result, NeedsAnswer):
        question = report.result.question
        lines.append(" / ".join([question.text, *question.options]))
    return "\n".join(filter(None, lines))
