"""A flow while it is being edited by hand. Unlike a definition, it may be unfinished.

Its parts refer to each other by keys that never change, so a step can be renamed freely.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from core.agents.definition.agent import Definition
from core.agents.definition.flow import (
    END,
    FaultKind,
    FileType,
    Flow,
    Format,
    Output,
    Path,
    Step,
    StepKind,
)
from core.agents.definition.part import validated
from core.errors import NotFound, Refusal
from core.forms import nonempty_lines
from core.language import tr, tr_noop

START = "start"
MOST_PARTS = 30
MOST_PATHS = 10

_FAULTS: dict[FaultKind, str] = {
    "no_target": tr_noop("Choose where it leads."),
    "loop": tr_noop("It leads back, but steps only lead forward."),
    "unreachable": tr_noop("Nothing leads to it."),
    "no_source": tr_noop("It must come from a task."),
    "no_task": tr_noop("The flow needs at least one task."),
    "no_output": tr_noop("A run that ends here has no output."),
    "several_outputs": tr_noop("Its path has another output too."),
}
_NO_SUCH_PART = tr_noop("That part of the flow is gone.")


class DraftPath(BaseModel):
    name: str = ""
    when: str = ""
    next: str = END


class DraftStep(BaseModel):
    name: str
    kind: StepKind
    text: str = ""
    options: str = ""  # One a line. Like `paths`, it is kept while the step is of another kind.
    paths: list[DraftPath] = []
    next: str = END

    @property
    def exits(self) -> "Sequence[DraftPath | DraftStep]":
        """Returns whatever holds the `next` of each arrow that leaves the step."""
        return self.paths if self.kind == "branch" else [self]


class DraftOutput(BaseModel):
    name: str
    format: Format = "text"
    description: str = ""
    from_step: str = ""  # Empty if it serves all runs.
    file_type: FileType = ""
    columns: str = ""  # One a line.


class FlowDraft(BaseModel):
    next: str = END  # The first step.
    steps: dict[str, DraftStep] = {}
    outputs: dict[str, DraftOutput] = {}

    @classmethod
    def of(cls, definition: Definition) -> "FlowDraft":
        keys = defaultdict(str, {each.id: f"step {each.id}" for each in definition.flow}, end=END)
        steps = {
            keys[step.id]: DraftStep(
                name=step.id,
                kind=step.kind,
                text=getattr(step, step.kind),
                options="\n".join(step.options),
                paths=[DraftPath(name=p.name, when=p.when, next=keys[p.next]) for p in step.paths],
                next=keys[definition.graph.next_steps(step).get("", END)],
            )
            for step in definition.flow
        }
        outputs = {
            f"output {each.name}": DraftOutput.model_validate(
                each.model_dump()
                | {"from_step": keys[each.from_step], "columns": "\n".join(each.columns)}
            )
            for each in definition.outputs
        }
        return cls(next=next(iter(steps), END), steps=steps, outputs=outputs)

    def step(self, key: str) -> DraftStep:
        if key not in self.steps:
            raise NotFound(tr(_NO_SUCH_PART))
        return self.steps[key]

    def add_step(self, after: str, path: int = 0) -> str:
        """Puts a new task on the arrow that leaves `after`, and returns its key."""
        if len(self.steps) >= MOST_PARTS:
            raise Refusal(tr("A flow can have {count} steps at most.", count=MOST_PARTS))
        exits: Sequence[FlowDraft | DraftPath | DraftStep] = (
            [self] if after == START else self.step(after).exits
        )
        if not 0 <= path < len(exits):
            raise NotFound(tr(_NO_SUCH_PART))
        names = {each.name for each in self.steps.values()}
        name = _free_name(lambda number: tr("Step {step}", step=number), names)
        key = secrets.token_hex(4)
        self.steps[key] = DraftStep(name=name, kind="task", next=exits[path].next)
        exits[path].next = key
        return key

    def change_step(self, key: str, changed: DraftStep) -> None:
        """Replaces a step. One that becomes a branch gets two paths, which go on as it did."""
        was_a_branch = self.step(key).kind == "branch"
        if changed.kind == "branch" and not (was_a_branch or changed.paths):
            changed.paths = [
                DraftPath(name=each, next=changed.next) for each in (tr("yes"), tr("no"))
            ]
        self.steps[key] = changed

    def add_output(self, from_step: str) -> str:
        if len(self.outputs) >= MOST_PARTS:
            raise Refusal(tr("A flow can have {count} outputs at most.", count=MOST_PARTS))
        names = {each.name for each in self.outputs.values()}
        name = _free_name(lambda number: tr("Output {name}", name=number), names)
        key = secrets.token_hex(4)
        self.outputs[key] = DraftOutput(name=name, from_step=from_step)
        return key

    def change_output(self, key: str, changed: DraftOutput) -> None:
        if key not in self.outputs:
            raise NotFound(tr(_NO_SUCH_PART))
        self.outputs[key] = changed

    def remove(self, key: str) -> None:
        """Removes a step or an output. What led to a step then leads to what followed it."""
        self.outputs.pop(key, None)
        if (removed := self.steps.pop(key, None)) is None:
            return
        following = next((each.next for each in removed.exits if each.next != key), END)
        steps = self.steps.values()
        paths = (path for step in steps for path in step.paths)
        arrows: list[FlowDraft | DraftStep | DraftPath] = [self, *steps, *paths]
        for arrow in arrows:
            if arrow.next == key:
                arrow.next = following
        for output in self.outputs.values():
            if not self.steps:
                output.from_step = ""

    def in_order(self) -> list[str]:
        """Returns the steps' keys so that every arrow leads forward, unless there is a loop."""
        targets = {key: {each.next for each in step.exits} for key, step in self.steps.items()}
        placed = [self.next] if self.next in self.steps else []
        while left := [key for key in self.steps if key not in placed]:
            ready = (key for key in left if not any(key in targets[other] for other in left))
            entered = (key for key in left if any(key in targets[other] for other in placed))
            placed.append(next(ready, next(entered, left[0])))
        return placed

    def fields(self) -> dict[str, Any]:
        """Returns the `flow` and `outputs` of a definition. Call it only if there are no faults."""
        order = self.in_order()
        names = {key: step.name for key, step in self.steps.items()} | {END: END, "": ""}
        flow = []
        for key, following in zip(order, [*order, END][1:], strict=True):
            step = _step_fields(self.steps[key], names.__getitem__)
            flow.append(step | {"next": ""} if self.steps[key].next == following else step)
        outputs = [_output_fields(each, names[each.from_step]) for each in self.outputs.values()]
        return {"flow": flow, "outputs": outputs}

    def faults(self) -> dict[str, list[str]]:
        """Returns what is wrong with each box, by its key."""
        found = defaultdict[str, list[str]](list)
        groups: list[Mapping[str, DraftStep | DraftOutput]] = [self.steps, self.outputs]
        for parts in groups:
            names = [each.name.strip().casefold() for each in parts.values()]
            for (key, part), name in zip(parts.items(), names, strict=True):
                if name and names.count(name) > 1:
                    found[key].append(tr("Another has the same name."))
                found[key] += filter(None, [_own_fault(part)])
        if self.steps and self.next not in self.steps:
            found[START].append(tr(_FAULTS["no_target"]))
        elif self.steps:
            for fault in self._skeleton().faults():
                found[fault.step or fault.output or START].append(tr(_FAULTS[fault.kind]))
        else:
            for key in list(self.outputs)[1:]:
                found[key].append(tr(_FAULTS["several_outputs"]))
            for key, output in self.outputs.items():
                found[key] += [tr(_FAULTS["no_source"])] if output.from_step else []
        return {key: list(dict.fromkeys(faults)) for key, faults in found.items() if faults}

    def _skeleton(self) -> Flow:
        """Returns the graph alone, named by keys, so that an unfinished text hides no fault."""

        def bare(key: str, step: DraftStep) -> Step:
            paths = [
                Path.model_construct(name=str(n), next=p.next) for n, p in enumerate(step.paths)
            ]
            text: dict[str, Any] = {step.kind: "-"}
            return Step.model_construct(id=key, paths=tuple(paths), next=step.next, **text)

        outputs = [
            Output.model_construct(name=key, format=each.format, from_step=each.from_step)
            for key, each in self.outputs.items()
        ]
        return Flow([bare(key, self.steps[key]) for key in self.in_order()], outputs)


def _free_name(named: Callable[[int], str], taken: Container[str]) -> str:
    return next(name for n in range(1, MOST_PARTS + 2) if (name := named(n)) not in taken)


def _step_fields(step: DraftStep, name_of: Callable[[str], str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"id": step.name, step.kind: step.text}
    if step.kind == "branch":
        return fields | {"paths": [p.model_dump() | {"next": name_of(p.next)} for p in step.paths]}
    options = nonempty_lines(step.options) if step.kind == "question" else []
    return fields | {"options": options, "next": name_of(step.next)}


def _output_fields(output: DraftOutput, from_step: str) -> dict[str, Any]:
    return output.model_dump() | {
        "from_step": from_step,
        "file_type": output.file_type if output.format == "file" else "",
        "columns": nonempty_lines(output.columns),
    }


def _own_fault(part: DraftStep | DraftOutput) -> str:
    """Returns what is wrong with a step or an output by itself, or ""."""
    if not part.name.strip():
        return tr("It needs a name.")
    try:
        if isinstance(part, DraftOutput):
            validated(Output, _output_fields(part, ""))
        elif not part.text.strip():
            return tr("Its text is still empty.")
        elif not all(each.name.strip() for each in part.exits):
            return tr("Each path needs a name.")
        else:
            validated(Step, _step_fields(part, lambda _: END))
    except Refusal as refusal:
        return f"{str(refusal)[:1].upper()}{str(refusal)[1:]}."
    return ""
