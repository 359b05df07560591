"""Tests each model with the kinds of request that the service sends, using sample text."""

import asyncio
import base64
import io
import re
import time
import wave
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from bots.findings import Finding, Findings, ok, problem
from core.agents.definition.agent import Definition
from core.agents.requests import TranscriptLine
from core.builder.conversation import BuilderContext, ask_builder
from core.evaluation import check_writer, judge
from core.evaluation.check import Check
from core.model.client import OpenAIModel
from core.model.failures import server_error_text
from core.model.fallback import ModelWithFallback
from core.model.schemas import object_in
from core.model.types import (
    FailureKind,
    Message,
    Model,
    ModelFailure,
    ModelRequest,
    Picture,
    Reply,
    ToolCall,
    ToolResult,
    Usage,
)
from core.runs.toolbox import FOR_THE_AGENT
from inglenook import llm
from inglenook.settings import Settings

Probe = Callable[[Model], Awaitable[Finding]]

STEP_DEADLINE_S = 120

_REQUEST = "Build a desk for my bike shop. Say that a puncture repair costs 12 euros."
_AGENT = Definition.model_validate({"name": "Bike shop", "instructions": _REQUEST})
_RED_SQUARE = (
    "iVBORw0KGgoAAAANSUhEUgAAAIAAAACAAQMAAAD58POIAAAAA1BMVEX/AAAZ4gk3AAAAGUlEQVR42mNg"
    "GAWjYBSMglEwCkbBKKAvAAAIgAABw1fMHQAAAABJRU5ErkJggg=="
)
_APIS = {"responses": "the Responses API", "chat": "Chat Completions"}
_EMBEDDING_DEADLINE_S = 60
# After one of these failures, the remaining steps would only waste time.
_FATAL_FAILURES = (
    FailureKind.NO_TOOLS,
    FailureKind.UNKNOWN_MODEL,
    FailureKind.BAD_KEY,
    FailureKind.NO_CREDIT,
)


class _RecordingModel:
    """A model wrapper that saves the replies, to explain why none of them could be used."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._replies: list[Reply] = []

    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        self._replies.append(reply := await self._model.complete(request, on_text))
        return reply

    async def run(self, step: Probe) -> Finding:
        try:
            return await step(self)
        except ModelFailure as failure:
            if (
                failure.kind is FailureKind.NONSENSE
                and self._replies
                and not server_error_text(failure)
            ):
                return problem(self._fault())
            raise

    def _fault(self) -> str:
        if any(reply.cut_by is FailureKind.CAPPED for reply in self._replies):
            return FailureKind.CAPPED.value
        if not (text := self._replies[-1].text):
            return "its answer was empty. Check the server's log, or choose a more capable model."
        if not object_in(text[max(text.find("{"), 0) :]):
            return (
                "its answer was not valid JSON. Turn on the server's structured output, or choose a"
                " more capable model."
            )
        return (
            "its answer was whole and was JSON, but a field was missing or wrong. Choose a more"
            " capable model."
        )


async def examine(settings: Settings) -> Findings:
    async with llm.open_model(settings) as models:
        judge_model = llm.judge(settings, models)
        async for finding in _test_model(models.first, judge_model, ""):
            yield finding
        if models.fallback:
            async for finding in _test_model(models.fallback, judge_model, "FALLBACK"):
                yield finding


async def _test_model(model: OpenAIModel, judge_model: Model | None, prefix: str) -> Findings:
    """Runs each test on one model. `judge_model`, if given, writes and judges checks instead."""
    # A fallback must not hide the model's own failure.
    without_fallback: Model = ModelWithFallback(model)
    title = f"The {'fallback' if prefix else 'model'} {model.name}"
    first, _ = await _run_step(title, _RecordingModel(without_fallback).run(_answer), prefix)
    yield first
    if not first.is_ok:
        return
    steps: list[tuple[str, Probe, Model]] = [
        ("Tools", _tool_call, without_fallback),
        ("Pictures", _picture, without_fallback),
        ("The builder", _build, without_fallback),
    ]
    if not (judge_model and prefix):
        judging = judge_model or without_fallback
        steps += [("The check writer", _write, judging), ("The judge", _judge, judging)]
    # The steps run one at a time, because a local server may not handle more.
    for name, step, step_model in steps:
        step_prefix = "JUDGE" if step_model is judge_model else prefix
        finding, failure_kind = await _run_step(
            name, _RecordingModel(step_model).run(step), step_prefix
        )
        if failure_kind in _FATAL_FAILURES:
            yield problem(f"{finding.text} This model was tried no further.")
            return
        yield finding
    adjusted = "".join(f"; {name}" for name in sorted(model.quirks_met))
    yield ok(f"{title} is called through {_APIS[model.dialect.api]}{adjusted}.")


async def _run_step(
    title: str, step: Awaitable[Finding], prefix: str
) -> tuple[Finding, FailureKind | None]:
    """Runs one step with a deadline. Returns its finding, and the kind of model failure, if any."""
    started = time.monotonic()
    try:
        async with asyncio.timeout(STEP_DEADLINE_S):
            is_ok, text = await step
    except TimeoutError:
        too_slow = (
            f"no whole answer came in {STEP_DEADLINE_S} s. If the server was loading the model or"
            " was busy, try again. If not, give it a GPU or choose a faster model. If its log shows"
            " that the model does not stop writing, choose a more capable one."
        )
        return problem(f"{title}: {too_slow}"), None
    except ModelFailure as failure:
        return problem(f"{title}: {llm.explain_failure(failure, prefix)}"), failure.kind
    return Finding(is_ok, f"{title}: {text} ({time.monotonic() - started:.1f} s)"), None


async def _answer(model: Model) -> Finding:
    reply = await model.complete(ModelRequest("Answer with one word.", [Message("user", "Hello")]))
    if not reply.text:
        raise ModelFailure(reply.cut_by or FailureKind.NONSENSE)
    return ok("it answers.")


async def _tool_call(model: Model) -> Finding:
    """Tests tool calling with all the built-in tools.

    If the model calls none, a fake call is used to test that the server accepts a tool's result.
    """
    instructions = "Keep what the person tells you with the remember tool. Then say that you have."
    asked = Message("user", "Remember that I keep bees.")
    tools = [tool.tool_schema() for tool in FOR_THE_AGENT]
    reply = await model.complete(ModelRequest(instructions, [asked], tools))
    reply_with_calls = (
        reply if reply.calls else Reply("", [ToolCall("1", "remember", '{"fact": "Keeps bees"}')])
    )
    results = [ToolResult(call.id, "Kept.") for call in reply_with_calls.calls]
    await model.complete(ModelRequest(instructions, [asked, reply_with_calls, *results], tools))
    if not reply.calls:
        return problem(
            "the server takes tools and their results, but the model called none. Choose a model"
            " that was trained to call tools, and turn on the server's tool-call parser."
        )
    return ok("it calls a tool, and takes its result.")


async def _build(model: Model) -> Finding:
    brief = BuilderContext(None, [], [], [TranscriptLine(True, _REQUEST)], datetime.now(UTC))
    answer = await ask_builder(model, brief, Usage())
    return ok("it builds an agent." if answer.build else "it answers in the builder's schema.")


async def _write(model: Model) -> Finding:
    material = check_writer.Material([TranscriptLine(True, _REQUEST)], [], [], [], [], None)
    if not await check_writer.write(model, _AGENT, material):
        return problem("it wrote no check for a plain request. Choose a more capable model.")
    return ok("it writes checks.")


async def _judge(model: Model) -> Finding:
    question = "How much is a puncture?"
    answer = "A puncture repair costs 12 euros."
    check = Check(kind="chat", quote=_REQUEST, messages=[question], expected="It says 12 euros.")
    transcript = [f"Visitor: {question}", f"Agent: {answer}"]
    judgement = await judge.judge(model, judge.Case(check, transcript, [answer]))
    if judgement.verdict != "passed":
        return problem("it did not pass a right answer. Choose a more capable model.")
    return ok("it passes a right answer.")


async def _picture(model: Model) -> Finding:
    picture = Picture("image/png", base64.b64decode(_RED_SQUARE))
    asked = Message("user", "What colour is this picture?", [picture])
    try:
        reply = await model.complete(ModelRequest("Answer with one English word.", [asked]))
    except ModelFailure as failure:
        if failure.kind is not FailureKind.BLIND:
            raise
        return ok("it cannot see them, and whoever sends one is told so.")
    if not re.search(r"\b(red|crimson|scarlet)\b", reply.text, re.IGNORECASE):
        return problem(
            "the server took a red square, but the model did not see it, so it would guess what"
            " people's photos show. Choose a model that can see, or connect without the gateway."
        )
    return ok("it sees them.")


async def examine_embeddings(settings: Settings) -> Findings:
    async with llm.open_embedder(settings) as embedder:
        if embedder is None:
            yield ok(
                "Embeddings are off, so large files are searched by words alone. To find them by"
                " meaning and in other languages, set INGLENOOK_EMBEDDINGS_MODEL."
            )
            return

        async def embed() -> Finding:
            vectors = await embedder.embed(["A flat tyre", "Opening hours"], _EMBEDDING_DEADLINE_S)
            return ok(f"{embedder.name} gives vectors of {len(vectors[0])} numbers.")

        finding, failure_kind = await _run_step("Embeddings", embed(), "EMBEDDINGS")
        # Under /api, Ollama serves embeddings in another format, so a wrong URL gives no 404.
        url = (settings.inglenook_embeddings_url or settings.openai_base_url).rstrip("/")
        if (
            failure_kind is FailureKind.DOWN
            and url.endswith("/api")
            and (guesses := llm.guess_base_urls(url))
        ):
            finding = problem(f"{finding.text} If it is running, try {' or '.join(guesses)}.")
        yield finding


async def examine_transcription(settings: Settings) -> Findings:
    async with llm.open_transcriber(settings) as transcriber:
        if transcriber is None:
            yield ok("Transcription is off, so whoever sends a voice note is asked to type.")
            return

        async def transcribe() -> Finding:
            await transcriber.transcribe("silence.wav", _a_second_of_silence(), "en")
            return ok("the server takes a recording.")

        finding, _ = await _run_step("Transcription", transcribe(), "TRANSCRIPTION")
        yield finding


def _a_second_of_silence() -> bytes:
    with wave.open(recording := io.BytesIO(), "wb") as writing:
        writing.setparams((1, 2, 16_000, 0, "NONE", ""))
        writing.writeframes(bytes(32_000))
    return recording.getvalue()
