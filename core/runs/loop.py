"""The model loop: calls the model, runs the tools it asks for, and repeats until it answers."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from core.agents.definition.tools import Helper
from core.errors import BudgetSpent, Refusal
from core.language import tr
from core.model.failures import tools_refused_in
from core.model.structured import schema_of
from core.model.types import (
    FailureKind,
    Item,
    Message,
    Model,
    ModelFailure,
    ModelRequest,
    Reply,
    Schema,
    ToolCall,
    ToolResult,
)
from core.runs import links, prompt, steps, toolbox
from core.runs.figures.guard import cannot_confirm
from core.runs.flows import engine, inputs
from core.runs.results import (
    Answered,
    FlowEnded,
    ModelFailed,
    NeedsAnswer,
    NeedsConsent,
    OutOfBudget,
    RunResult,
    Stopped,
    TurnEnd,
)
from core.runs.run import Run
from core.runs.servers.faults import Fault
from core.runs.tools.flow import MakeDocument
from core.runs.tools.tool import BoundTool, Tool

# The limit on model calls per turn, including helpers'. A run of the flow may make twice as many.
MOST_CALLS = 30
MOST_TOOLS_IN_A_STEP = 40
MOST_TOKENS = 2_000_000
DEADLINE_S = 1200

ItemT = TypeVar("ItemT", bound=Item)

_CUT_TO = 1500


class Task(BaseModel):
    task: str


@dataclass(slots=True)
class _Talk:
    """What the agent, or one of its helpers, sends to the model."""

    instructions: str
    earlier: list[Item]
    latest: Message
    steps: list[Item]  # All that has followed the latest message.


class Loop:
    """The model loop for one turn."""

    def __init__(
        self,
        model: Model,
        run: Run,
        on_text: Callable[[str], None] | None,
        *,
        starts_flow: bool = False,
    ) -> None:
        self._model = model
        self._on_text = on_text
        self.run = run
        self._streamed = links.Streamed(run.addresses.knows)
        self._starts_flow = starts_flow
        self._deadline: asyncio.Timeout | None = None
        self._is_stopped = False

    def stop(self) -> bool:
        """Stops the loop. Returns whether it was still running."""
        if self._deadline is None or self._deadline.expired():
            return False
        self._is_stopped = True
        self._deadline.reschedule(0)
        return True

    @property
    def preview(self) -> str:
        """Returns the answer so far.

        A run of the flow shows nothing until its output is checked.
        """
        return self._streamed.shown

    async def answer(self) -> RunResult:
        """Runs the loop to its end and returns the result."""
        result: RunResult = Stopped()
        self.run.external.resume_sessions()
        try:
            result = await self._within_deadline()
        finally:
            self.run.external.end_sessions(is_paused=isinstance(result, NeedsConsent | NeedsAnswer))
        if self._is_stopped:
            return Stopped(self._with_addresses(self._streamed.written))
        if isinstance(result, Answered | FlowEnded | NeedsConsent):
            return replace(result, text=self._with_addresses(result.text))
        return result

    def _with_addresses(self, text: str) -> str:
        return links.with_addresses_shown(text, self.run.addresses.knows)

    async def _within_deadline(self) -> RunResult:
        try:
            async with asyncio.timeout(DEADLINE_S) as self._deadline:
                ended = await self._run_agent()
        except ModelFailure as failure:
            return ModelFailed(failure.kind)
        except BudgetSpent as spent:
            return OutOfBudget(spent)
        except TimeoutError:
            return ModelFailed(FailureKind.ENDLESS)
        finally:
            self._deadline = None
        return Answered(ended) if isinstance(ended, str) else ended

    async def _run_agent(self) -> str | TurnEnd:
        run = self.run
        await run.memory.finish_look_ahead()
        defined = await toolbox.defined(run)
        extra_tools = [offer for offers in defined.values() for offer in offers]
        extra_tools += [self._helper(helper, defined) for helper in run.context.definition.helpers]
        resumed_calls: list[Item] | TurnEnd = []
        if (pause := run.context.resumes) and pause.consent:
            resumed_calls = await steps.resume(run, toolbox.offered(run, (), extra_tools), pause)
        if not isinstance(resumed_calls, list):
            return resumed_calls
        flow_position = await self._flow_position()
        if not isinstance(flow_position, str):
            return flow_position
        earlier, latest = prompt.conversation(run, flow_position)
        talk = _Talk(prompt.instructions(run), earlier, latest, resumed_calls)
        return await self._call_until_answer(talk, toolbox.FOR_THE_AGENT, extra_tools, is_main=True)

    async def _flow_position(self) -> str | TurnEnd:
        """Starts or continues the flow, before the first model call.

        Returns the flow's instruction for the model ("" outside a flow), or the result that ends
        the turn.
        """
        run = self.run
        if self._starts_flow:
            return await engine.start(run)
        if run.state.progress is None:
            return ""
        if run.context.resumes and run.context.resumes.question:
            return await engine.answered(run, run.state.progress)
        return engine.current_step(run, run.state.progress)

    def _helper(self, helper: Helper, defined: dict[str, list[BoundTool]]) -> BoundTool:
        """Wraps a helper as a tool.

        It shares the run, so it can access only what its caller can.
        """
        built_in = toolbox.FOR_A_HELPER
        if "documents" in helper.tools:
            built_in += (MakeDocument,)
        extra_tools = [offer for name in helper.tools for offer in defined[name]]

        async def use(call: ToolCall) -> str | TurnEnd:
            task = Message("user", Task.model_validate_json(call.arguments).task or "(no task)")
            talk = _Talk(prompt.for_helper(self.run, helper), [], task, [])
            return await self._call_until_answer(talk, built_in, extra_tools)

        description = f"Hand a task to a helper, with all it needs to know. {helper.description}"
        return BoundTool(
            Schema(f"ask_{helper.name}", description, schema_of(Task, "").parameters), use
        )

    async def _call_until_answer(
        self,
        talk: _Talk,
        built_in: Sequence[type[Tool]],
        extra_tools: list[BoundTool],
        *,
        is_main: bool = False,
    ) -> str | TurnEnd:
        """Calls the model and its tools until it answers. `is_main` is False for a helper."""
        run = self.run
        list_offers = partial(toolbox.offered, run, built_in, extra_tools)
        answer_parts: list[str] = []
        has_cut = cannot_see_pictures = was_reminded = False
        while True:
            offers = list_offers()
            request = ModelRequest(
                talk.instructions,
                [*talk.earlier, talk.latest, *talk.steps],
                [each.schema for each in offers.values()],
                may_be_long=bool(run.state.progress) or MakeDocument.tool_schema().name in offers,
            )
            try:
                reply = await self._ask(request, self._show if is_main else None)
            except ModelFailure as failure:
                if failure.kind is FailureKind.BLIND and not cannot_see_pictures:
                    talk.latest = _without_pictures(talk.latest)
                    talk.steps = list(map(_without_pictures, talk.steps))
                    cannot_see_pictures = True
                    self._warn_no_pictures()
                    continue
                if refused := tools_refused_in(failure, request):
                    self._leave_out(refused, talk)
                    continue
                if failure.kind is not FailureKind.TOO_LONG or has_cut:
                    raise
                await self._shorten(talk, is_main=is_main)
                has_cut = True
                continue
            is_answer = not run.state.progress and (not reply.calls or _needs_no_results(reply))
            correction = await self._check_figures(reply.text) if is_main and is_answer else ""
            if has_answered := bool(reply.text and reply.calls and is_answer and not correction):
                answer_parts.append(reply.text)
            if reply.calls:
                results = await steps.make_calls(run, list_offers, reply.calls)
                if isinstance(results, NeedsConsent) and is_main:
                    return await self._with_explanation(results, reply.text)
                if not isinstance(results, list):
                    return results
                if has_answered and _is_whole(reply, results):
                    return "\n\n".join(dict.fromkeys(answer_parts))
                talk.steps += [reply, *results]
                if run.shown.pictures:
                    asked_for = Message(
                        "user", "[The picture that you asked for]", run.shown.pictures
                    )
                    talk.steps.append(
                        _without_pictures(asked_for) if cannot_see_pictures else asked_for
                    )
                    run.shown.pictures = []
            elif is_main and run.state.progress:
                instruction = await self._finish_step(reply.text)
                if not isinstance(instruction, str):
                    return instruction
                talk.steps.append(Message("assistant", reply.text or "(nothing)"))
                talk.steps.append(Message("user", f"<flow>{instruction}</flow>"))
            elif correction:
                talk.steps.append(Message("assistant", reply.text))
            elif reply.text or answer_parts:
                earlier = [each for each in dict.fromkeys(answer_parts) if each not in reply.text]
                return "\n\n".join(filter(None, [*earlier, reply.text]))
            elif was_reminded or reply.cut_by is FailureKind.FILTERED:
                raise ModelFailure(reply.cut_by or FailureKind.NONSENSE)
            else:  # The model only reasoned, or only said what it was about to do.
                talk.steps.append(Message("user", "[They have seen nothing yet. Answer them now.]"))
                was_reminded = True
            if run.figures and run.figures.is_out_of_attempts and not run.state.progress:
                return cannot_confirm()
            if correction:
                talk.steps.append(Message("user", f"[{correction}]"))

    async def _check_figures(self, text: str) -> str:
        """Returns what to tell the model about figures that do not pass, or "" if all do."""
        if not (self.run.figures and text):
            return ""
        if correction := await self.run.figures.reject(text):
            self._show("")
        return correction

    async def _with_explanation(self, asking: NeedsConsent, text: str) -> NeedsConsent:
        """Lets the person read what the model wrote beside a change, before they confirm it."""
        run = self.run
        if not (text and asking.consent.is_change) or run.state.progress:
            return asking
        is_confirmed = not (run.figures and await run.figures.unconfirmed(text))
        return replace(asking, text=text) if is_confirmed else asking

    def _leave_out(self, names: Sequence[str], talk: _Talk) -> None:
        """Goes on without the tools whose schemas the model service has refused."""
        state = self.run.state
        state.refused_tools.update(names)
        state.failing_tools.update(names)
        state.faults |= dict.fromkeys(names, Fault.SCHEMA)
        talk.instructions += f"\n\nThese tools cannot be used just now: {', '.join(names)}."

    async def _shorten(self, talk: _Talk, *, is_main: bool) -> None:
        """Leaves out the history and cuts long texts, after the model has refused the length."""
        run = self.run
        talk.earlier = [*prompt.preamble(run)] if is_main else []
        talk.latest = _cut_context(talk.latest)
        talk.steps = list(map(_cut, talk.steps))
        if is_main and run.context.knowledge.whole:
            run.shown.is_shortened = True
            found = await run.memory.search(run.context.input.text)
            talk.instructions = prompt.instructions(run)
            talk.latest = prompt.with_found(talk.latest, found[:_CUT_TO])
        if run.state.progress and run.state.progress.parts_read:
            warning = tr("⚠️ The input was too long for the model to read whole.")
            run.state.progress.unread.append(warning)

    async def _ask(self, request: ModelRequest, on_text: Callable[[str], None] | None) -> Reply:
        run = self.run
        usage = self.run.state.usage
        most_calls = MOST_CALLS * (2 if run.state.progress else 1)
        if usage.calls >= most_calls or usage.tokens_in + usage.tokens_out > MOST_TOKENS:
            raise ModelFailure(FailureKind.ENDLESS)
        self._show("")
        if run.figures:
            await run.figures.read_sources()
        reply = await self._model.complete(request, on_text)
        usage.add(reply.usage)
        inputs.count_as_shown(run)
        if len(reply.calls) > MOST_TOOLS_IN_A_STEP:
            raise ModelFailure(FailureKind.NONSENSE)
        return reply

    def _warn_no_pictures(self) -> None:
        run = self.run
        notice = tr("⚠️ I cannot see pictures. Please describe it in words.")
        run.state.notices.append(notice)
        (run.state.progress.unread if run.state.progress else run.state.not_read).append(notice)

    def _show(self, text: str) -> None:
        text = "" if self.run.state.progress else text
        self._streamed.update(self.run.figures.stream.passed(text) if self.run.figures else text)
        if self._on_text:
            self._on_text(self.preview)

    async def _finish_step(self, text: str) -> str | TurnEnd:
        """Completes the flow's current step with plain text, which is checked like any result."""
        assert self.run.state.progress
        self.run.state.work_done.append(f"You wrote: {text}")
        try:
            return await engine.complete(self.run, self.run.state.progress, text)
        except Refusal as refusal:
            return str(refusal)


def _needs_no_results(reply: Reply) -> bool:
    """Tells whether the reply has tool calls and the model needs none of their results.

    Text that comes with such calls is the answer. With any other call, it only announces the call.
    """
    return bool(reply.calls) and all(
        toolbox.built_in_named(call.name).needs_no_result for call in reply.calls
    )


def _is_whole(reply: Reply, results: Sequence[Item]) -> bool:
    """Tells whether an answer's calls have all worked, and have put buttons under it."""
    has_failed = any(isinstance(e, ToolResult) and e.text.startswith("Error:") for e in results)
    return not has_failed and any(toolbox.built_in_named(c.name).ends_answer for c in reply.calls)


def _without_pictures(step: ItemT) -> ItemT:
    if isinstance(step, Message) and step.pictures:
        return replace(step, text=f"{step.text}\n[You cannot see pictures.]", pictures=())
    return step


def _cut(step: Item) -> Item:
    if isinstance(step, ToolResult) and len(step.text) > _CUT_TO:
        return ToolResult(step.call_id, f"{step.text[:_CUT_TO]}\n[Cut: the rest was NOT READ.]")
    return step


def _cut_context(latest: Message) -> Message:
    context, end, message = latest.text.partition(prompt.END_OF_CONTEXT)
    if len(context) <= _CUT_TO or not end:
        return latest
    return replace(latest, text=f"{context[:_CUT_TO]}\n[Cut: the rest was NOT READ.]{end}{message}")
