"""The model loop: ask, run the tools that it calls, and ask again until it answers."""

from collections.abc import Callable, Mapping

from pydantic import ValidationError

from core.errors import Refusal
from core.model.exchange import Call, ModelFailure, Reply, Request, Result, Said, Trouble
from core.model.structured import explain
from core.runs import prompt
from core.runs.run import Run
from core.runs.tools.experience import Decline, ProposeLesson
from core.runs.tools.files import ReadFile, SendFile
from core.runs.tools.memory import Forget, Remember, Search
from core.runs.tools.tool import Tool

MOST_STEPS = 30
MOST_CALLS_IN_A_STEP = 32
MOST_TOKENS = 1_000_000

_TOOLS: dict[str, type[Tool]] = {
    tool.describe().name: tool
    for tool in (Remember, Forget, Search, Decline, ReadFile, SendFile, ProposeLesson)
}


async def answer(run: Run, on_text: Callable[[str], None]) -> None:
    """Fills in the run's outcome, with an answer or with the trouble."""
    try:
        run.outcome.answer = await _converse(run, on_text)
    except ModelFailure as failure:
        run.outcome.trouble = failure.trouble


async def _converse(run: Run, on_text: Callable[[str], None]) -> str:
    tools = {name: tool for name, tool in _TOOLS.items() if tool.is_for(run)}
    schemas = [tool.describe() for tool in tools.values()]
    instructions, opening = prompt.instructions(run), prompt.conversation(run)
    steps: list[Said | Reply | Result] = []
    usage, shortened = run.outcome.usage, False
    for _ in range(MOST_STEPS):
        try:
            request = Request(instructions, [*opening, *steps], schemas)
            reply = await run.means.model.complete(request, on_text)
        except ModelFailure as failure:
            if failure.trouble is not Trouble.TOO_LONG or shortened:
                raise
            opening, shortened = [prompt.latest(run, _cut(run.found))], True
            steps = [Result(s.call_id, _cut(s.text)) if isinstance(s, Result) else s for s in steps]
            continue
        usage.add(reply.usage)
        if not reply.calls:
            if not reply.text:
                break
            return reply.text
        if len(reply.calls) > MOST_CALLS_IN_A_STEP or usage.tokens_in > MOST_TOKENS:
            break
        steps += [reply, *[Result(call.id, await _use(run, tools, call)) for call in reply.calls]]
    raise ModelFailure(Trouble.NONSENSE)


def _cut(text: str) -> str:
    return text if len(text) <= 1500 else f"{text[:1500]}\n[Cut: the rest was NOT READ.]"


async def _use(run: Run, tools: Mapping[str, type[Tool]], call: Call) -> str:
    if call.name not in tools:
        return "Error: there is no such tool."
    try:
        result = await tools[call.name].model_validate_json(call.arguments or "{}").use(run)
    except ValidationError as error:
        result = f"Error: {explain(error)}"
    except Refusal as refusal:
        result = f"Error: {refusal}"
    else:
        run.outcome.failing_tools.discard(call.name)
        return result
    run.outcome.failing_tools.add(call.name)
    return result
