"""Takes a run through its flow. Code, not the model, advances the run and decides when it may end.

Each public function returns the next instruction for the model, or the result that ends the turn.
"""

from collections.abc import Mapping
from typing import Literal

from core.agents.definition.flow import END, Output, Step
from core.errors import Refusal
from core.language import tr
from core.messages.text import is_note
from core.runs import quotes, stored_runs
from core.runs.deliverables import MadeDocuments, SentFile, ShownTable, documents_in
from core.runs.figures.guard import correction
from core.runs.flows import inputs, output_check, output_figures
from core.runs.pause import Progress, Question
from core.runs.results import FlowEnded, NeedsAnswer, TurnEnd
from core.runs.run import Run

MOST_ATTEMPTS = 3


async def start(run: Run, answers: Mapping[str, str] | None = None) -> str | TurnEnd:
    """Starts a run. `answers` is None if no model has read the person's message yet."""
    run.state.progress = progress = Progress(step=run.context.definition.graph.first)
    run.effects.discard(SentFile)
    inputs.take_attached(run, progress)
    if not run.context.attached and not run.state.not_read and not run.context.is_scheduled:
        inputs.take_earlier(run, progress, await run.space.call(stored_runs.last_ended_at))
    first = run.context.definition.graph.steps[progress.step]
    if answers is None and first.question and _is_typed(run):
        if run.context.message.casefold() not in map(str.casefold, first.options):
            return current_step(run, progress)
        answers = {first.id: run.context.message}
    note_answers(run, progress, answers or {})
    return await _enter_step(run, progress, progress.step)


def _is_typed(run: Run) -> bool:
    message = run.context.message
    return bool(message) and not (run.context.is_scheduled or is_note(message))


def note_answers(run: Run, progress: Progress, answers: Mapping[str, str]) -> None:
    """Keeps those answers to coming questions that the person's message really holds.

    If a question has options, their words must name exactly one.
    """
    for step_id, words in answers.items() if _is_typed(run) else ():
        step = run.context.definition.graph.steps.get(step_id)
        if step and (quoted := quotes.find(words, [run.context.message])):
            named = [each for each in step.options if quotes.find(each, [quoted])]
            if len(named) == 1 or not step.options:
                progress.answers[step_id] = quoted


async def answered(run: Run, progress: Progress) -> str | TurnEnd:
    """Continues the flow after the person has answered a question step."""
    inputs.take_attached(run, progress)
    step = run.context.definition.graph.steps[progress.step]
    if sum(map(len, run.state.work_done)) > inputs.LONGEST_WORK_DONE:
        progress.unread.append(tr("⚠️ The input was too long to keep whole across the question."))
    run.state.work_done.append(f"You asked: {step.question}\nThey answered: {run.context.message}")
    return await _enter_step(run, progress, run.context.definition.graph.next_steps(step)[""])


def current_step(run: Run, progress: Progress) -> str:
    """Returns the instruction that tells the model to do the current step."""
    if progress.step == END:
        return f"Deliver the output again. {output_check.wanted(_output(run, progress))}"
    step = run.context.definition.graph.steps[progress.step]
    if step.question:
        return f"Call complete_step. Fill in answered if their message answers '{step.id}'."
    left = inputs.parts_left(run, progress)
    reading = f" First read {'; '.join(left)}." if left else ""
    hint = _completion_hint(run, step)
    return f"Now do step '{step.id}' of the flow, then call complete_step{hint}.{reading}"


def _completion_hint(run: Run, step: Step) -> str:
    """Returns a hint on how to complete the step with fewer model calls.

    Each model call repeats the whole input, so extra calls are expensive.
    """
    if step.branch:
        return f", with one of {[path.name for path in step.paths]}"
    if branch := _branch_after(run, step):
        return f", with the path for branch '{branch.id}': one of {[p.name for p in branch.paths]}"
    graph = run.context.definition.graph
    output = graph.output_of([step.id])
    if output and output.format != "text" and graph.next_steps(step)[""] == END:
        return ", in the same reply as the call that makes the output"
    return ""


def _branch_after(run: Run, task: Step) -> Step | None:
    following = run.context.definition.graph.steps.get(
        run.context.definition.graph.next_steps(task)[""]
    )
    return following if following and following.branch else None


def _path_named(branch: Step, text: str) -> str:
    named = text.strip(" .'\"*").casefold()
    return next((path.name for path in branch.paths if path.name.casefold() == named), "")


async def complete(run: Run, progress: Progress, result: str, path: str = "") -> str | TurnEnd:
    """Completes the current step with its result or chosen path, and moves to the next step."""
    current = run.context.definition.graph.steps.get(progress.step)
    if current and current.question:
        return await _enter_step(run, progress, current.id)
    if inputs.parts_left(run, progress) and not progress.was_told_to_read:
        progress.was_told_to_read = True
        return f"Not yet. {current_step(run, progress)}"
    if progress.step == END:
        progress.results = {progress.visited[-1]: result}
        return await _try_to_end(run, progress)
    step = run.context.definition.graph.steps[progress.step]
    next_by_path = run.context.definition.graph.next_steps(step)
    chosen = ""
    if step.branch:
        chosen = _path_named(step, path or result)
        if not chosen:
            raise Refusal(f"Call complete_step with path set to one of {list(next_by_path)}.")
        progress.path.append(chosen)
    else:
        progress.results[step.id] = result
        if (branch := _branch_after(run, step)) and _path_named(branch, path):
            await _enter_step(run, progress, branch.id)
            return await complete(run, progress, "", path)
    return await _enter_step(run, progress, next_by_path[chosen])


async def _enter_step(run: Run, progress: Progress, step_id: str) -> str | TurnEnd:
    progress.step = step_id
    if step_id == END:
        return await _try_to_end(run, progress)
    progress.visited.append(step_id)
    step = run.context.definition.graph.steps[step_id]
    if step.question and (answer := progress.answers.get(step_id)):
        run.state.work_done.append(f"You asked: {step.question}\nThey answered: {answer}")
        return await _enter_step(run, progress, run.context.definition.graph.next_steps(step)[""])
    if step.question:
        return NeedsAnswer(Question(text=step.question, options=list(step.options)))
    return current_step(run, progress)


def _output(run: Run, progress: Progress) -> Output:
    output = run.context.definition.graph.output_of(progress.visited)
    assert output, "a valid flow has an output on each path"
    return output


def _output_text(progress: Progress, output: Output) -> str:
    """Returns the result of the output's step, joined with those of any later tasks."""
    if not output.from_step:
        return next(reversed(progress.results.values()), "").strip()
    shown = progress.visited[progress.visited.index(output.from_step) :]
    return "\n\n".join(progress.results[s] for s in shown if progress.results.get(s)).strip()


async def _try_to_end(run: Run, progress: Progress) -> str | TurnEnd:
    """Checks the output and delivers it. A rejected output is retried up to MOST_ATTEMPTS."""
    output = _output(run, progress)
    text = _output_text(progress, output)
    failed = await output_figures.unconfirmed(run, progress, text)
    if inputs.not_read(run, progress) and not failed:
        return await end_with_warning(run, progress, text, "")
    # The person may see the reason, so only the model is told the figures.
    reason = (
        tr("an amount or a contact could not be confirmed")
        if failed
        else await output_check.mismatch(run, progress, output, text)
    )
    if reason is None:
        return await _deliver(run, progress, text, "completed")
    _discard(progress)
    if progress.attempts == MOST_ATTEMPTS:
        run.state.warnings = [
            tr(
                "{output} was not delivered after three attempts: {reason}.",
                output=output.name,
                reason=reason,
            )
        ]
        return FlowEnded("failed")
    progress.attempts += 1
    advice = f" {correction(failed)}" if failed else ""
    return (
        f"Rejected: {reason}. Everything from that attempt is discarded.{advice}"
        f" {current_step(run, progress)} Then call complete_step. If it cannot be done, give a"
        " warning there."
    )


def _discard(progress: Progress) -> None:
    progress.drafts = []
    progress.table = None
    progress.results = {}
    progress.sent = []


async def end_with_warning(run: Run, progress: Progress, text: str, warning: str) -> FlowEnded:
    """Ends the run and delivers what it has, even if the output check fails.

    Code, not the model, tells the person what they did not get.
    """
    text, said = await output_figures.leave_out_unconfirmed(run, progress, text, warning)
    warnings = [*said, *inputs.not_read(run, progress)]
    output = run.context.definition.graph.output_of(progress.visited)
    if output is None:
        warnings.append(tr("The run ended before it reached its output."))
    elif reason := await output_check.mismatch(run, progress, output, text):
        warnings.append(
            tr("Not delivered: {output} ({reason}).", output=output.name, reason=reason)
        )
    run.state.warnings = warnings
    return await _deliver(run, progress, text, "completed with warnings")


async def _deliver(
    run: Run, progress: Progress, text: str, ending: Literal["completed", "completed with warnings"]
) -> FlowEnded:
    rendered = [await run.documents.render(draft) for draft in progress.drafts]
    output = run.context.definition.graph.output_of(progress.visited)
    name = output.name if output else ""
    if progress.table and progress.table.is_small:
        run.effects.add(ShownTable(progress.table))
    elif progress.table:
        rendered.append(await run.documents.workbook(name or tr("Table"), progress.table))
    if readable := [made for made in rendered if made.passages]:
        run.effects.add(MadeDocuments([*documents_in(run.effects), *readable]))
    for file in run.files.all:
        if file.id in progress.sent:
            run.effects.add(SentFile(await run.files.upload(file)))
    return FlowEnded(ending, text, name)
