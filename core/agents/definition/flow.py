"""The steps of a run, and what a run must deliver."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from core.agents.definition.part import Label, Part, Prose, require, require_distinct
from core.language import tr, tr_noop

END = "end"
StepKind = Literal["task", "question", "branch"]
Format = Literal["text", "file", "table"]
FaultKind = Literal[
    "no_target", "loop", "unreachable", "no_source", "no_task", "no_output", "several_outputs"
]
FileType = Literal["", "docx", "xlsx", "pptx", "pdf", "csv"]

_FILE_TYPE_PATTERNS: dict[FileType, str] = {
    "docx": r"(?-i:Word)|word (document|file)|docx",
    "xlsx": r"excel|workbook|xlsx",
    "pptx": r"powerpoint|pptx",
    "pdf": r"pdf",
    "csv": r"csv",
}
_Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Path(Part):
    name: Label
    when: Prose = ""
    next: Label = Field(description="A later step's id, or end.")


class Step(Part):
    """Exactly one of task, question and branch is filled in."""

    id: Label
    task: Prose = ""
    question: Prose = Field(
        default="", description="Shown as written. The run waits for the answer."
    )
    options: tuple[Label, ...] = Field(
        default=(), max_length=10, description="A question's buttons."
    )
    branch: Prose = Field(default="", description="What to decide. It picks one of the paths.")
    paths: tuple[Path, ...] = Field(default=(), max_length=10)
    next: str = Field(
        default="", description="A later step's id, or end. If empty, the following step."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = sum(map(bool, (self.task, self.question, self.branch)))
        require(kinds == 1, tr("a step needs exactly one of task, question and branch"))
        require(self.id != END, tr("'{end}' cannot be a step's id", end=END))
        require(self.question or not self.options, tr("only a question has options"))
        require(self.branch or not self.paths, tr("only a branch has paths"))
        require(len(self.paths) >= 2 or not self.branch, tr("a branch needs at least two paths"))
        require(
            not (self.branch and self.next), tr("a branch goes on by its paths, so remove 'next'")
        )
        require_distinct(
            (path.name for path in self.paths),
            tr_noop("two paths are named '{name}', so rename one"),
        )
        return self

    @property
    def kind(self) -> StepKind:
        return "question" if self.question else "branch" if self.branch else "task"


class Output(Part):
    name: Label
    format: Annotated[Format, _Lower]
    description: Prose = ""
    from_step: str = Field(
        default="", description="A task's id. Empty if one output serves all runs."
    )
    file_type: Annotated[FileType, _Lower] = ""
    columns: tuple[Label, ...] = Field(
        default=(), max_length=50, description="Those a table must have."
    )

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        require(self.format == "file" or not self.file_type, tr("only a file has a file_type"))
        require(
            self.format == "table" or not self.columns,
            tr("only a table has columns; name those of a file in its description"),
        )
        return self

    @property
    def file_types(self) -> list[str]:
        """Returns the allowed file types. An empty list allows any type.

        They are the declared type or, if there is none, the types that the name or description
        mentions.
        """
        words = f"{self.name} {self.description}"
        named = [
            file_type
            for file_type, pattern in _FILE_TYPE_PATTERNS.items()
            if re.search(rf"\b({pattern})\b", words, re.I)
        ]
        return [self.file_type] if self.file_type else [*named]


@dataclass(frozen=True, slots=True)
class FlowFault:
    """One reason why a flow is invalid, and the step or the output that it is about."""

    kind: FaultKind
    message: str
    step: str = ""
    output: str = ""


class Flow:
    """The graph of an agent's steps. Steps only lead forward, so every run ends."""

    def __init__(self, steps: Sequence[Step], outputs: Sequence[Output]) -> None:
        self.outputs = outputs
        if outputs and not steps:
            implied = outputs[0].from_step or "work"
            task = tr("Do what they asked, and deliver {output}.", output=outputs[0].name)
            steps = [Step(id=implied, task=task)]
        self.steps = {step.id: step for step in steps}

    @property
    def first(self) -> str:
        return next(iter(self.steps))

    def next_steps(self, step: Step) -> dict[str, str]:
        """Returns the ids of the possible next steps, keyed by path name.

        A step that is not a branch has one next step, under the empty name.
        """
        if step.branch:
            return {path.name: path.next for path in step.paths}
        order = [*self.steps, END]
        return {"": step.next or order[order.index(step.id) + 1]}

    def reachable_from(self, step_id: str) -> set[str]:
        """Returns the ids of this step and of all the steps that can be reached from it."""
        reached = {step_id}
        for step in self.steps.values():
            if step.id in reached:
                reached.update(self.next_steps(step).values())
        return reached - {END}

    def output_of(self, visited: Sequence[str]) -> Output | None:
        """Returns the output that a run must deliver after visiting these steps, if any."""
        return next((o for o in self.outputs if not o.from_step or o.from_step in visited), None)

    def check(self) -> None:
        """Raises ValueError if the steps and outputs do not form a valid flow."""
        for fault in self.faults():
            raise ValueError(fault.message)

    def faults(self) -> Iterator[FlowFault]:
        if not self.steps:
            return
        if wrong_targets := list(self._wrong_targets()):
            yield from wrong_targets
            return  # The other checks follow the arrows.
        reached = self.reachable_from(self.first)
        for each in self.steps:
            if each not in reached:
                yield FlowFault(
                    "unreachable", tr("step '{step}' cannot be reached", step=each), each
                )
        yield from self._wrong_sources()
        if any(step.task for step in self.steps.values()):
            yield from self._paths_without_one_output()
        else:
            yield FlowFault("no_task", tr("the flow needs at least one task"))

    def _wrong_targets(self) -> Iterator[FlowFault]:
        order = [*self.steps, END]
        for position, step in enumerate(self.steps.values()):
            for target in self.next_steps(step).values():
                names = {"step": step.id, "target": target}
                if target not in order:
                    message = tr("step '{step}' leads to '{target}', which is no step", **names)
                    yield FlowFault("no_target", message, step.id)
                elif order.index(target) <= position:
                    message = tr(
                        "step '{step}' leads back to '{target}', but steps only lead forward",
                        **names,
                    )
                    yield FlowFault("loop", message, step.id)

    def _wrong_sources(self) -> Iterator[FlowFault]:
        for output in self.outputs:
            source = self.steps.get(output.from_step)
            names = {"output": output.name, "step": output.from_step}
            if output.from_step and not (source and source.task):
                message = (
                    tr("output '{output}' comes from step '{step}', which is not a task", **names)
                    if source
                    else tr(
                        "output '{output}' comes from step '{step}', which does not exist", **names
                    )
                )
                yield FlowFault("no_source", message, output=output.name)

    def _paths_without_one_output(self) -> Iterator[FlowFault]:
        # There can be very many routes, so only one is kept for each set of outputs seen so far.
        everywhere = tuple(output.name for output in self.outputs if not output.from_step)
        routes: dict[str, dict[tuple[str, ...], list[str]]] = {self.first: {everywhere: []}}
        for step in self.steps.values():
            here = tuple(output.name for output in self.outputs if output.from_step == step.id)
            for earlier, route in routes.get(step.id, {}).items():
                met = (earlier + here)[:2]
                for target in dict.fromkeys(self.next_steps(step).values()):
                    routes.setdefault(target, {}).setdefault(met, [*route, step.id])
                    if target == END and len(met) != 1:
                        yield _path_fault([*route, step.id], met)


def _path_fault(route: list[str], outputs: tuple[str, ...]) -> FlowFault:
    path = " → ".join(route)
    if not outputs:
        return FlowFault("no_output", tr("the path {path} has no output", path=path), route[-1])
    message = tr(
        "the path {path} has several outputs ({one} and {other}); each path needs"
        " exactly one, and a step with 'next: {end}' ends its path",
        path=path,
        one=outputs[0],
        other=outputs[-1],
        end=END,
    )
    return FlowFault("several_outputs", message, output=outputs[-1])
