"""Drafts of flows, under random edits."""

from random import Random

import pytest

from core.agents.definition.agent import Definition
from core.agents.definition.flow import END
from core.agents.definition.part import validated
from core.builder.flow_draft import START, DraftOutput, DraftPath, DraftStep, FlowDraft
from core.errors import Refusal
from tests.core.agents.test_definitions import REVIEWER, TWO_WAYS, task, text

NAMES = [*"abcdefghijklmnopqrst", "A", " b ", "", "end", "End", "start", "step a", "x" * 200]


def defined(**fields):
    return validated(Definition, {"name": "A", "instructions": "x", **fields})


def meaning(definition):
    """What a run depends on. Whether a step's `next` is spelled out makes no difference."""
    graph = definition.graph
    steps = {s.id: (s.model_dump(exclude={"next"}), graph.next_steps(s)) for s in definition.flow}
    return [each.id for each in definition.flow[:1]], steps, definition.outputs


def drawn(draft):
    """The same of a draft, read straight from its boxes and arrows."""
    name = {key: step.name.strip() for key, step in draft.steps.items()} | {END: END, "": ""}
    steps = {
        name[key]: (step.kind, step.text, [name[each.next] for each in step.exits])
        for key, step in draft.steps.items()
    }
    outputs = [(each.name.strip(), name[each.from_step]) for each in draft.outputs.values()]
    return name[draft.next], steps, outputs


def edit(draft, random):
    keys = list(draft.steps)
    key, name = random.choice([*keys, START]), random.choice(NAMES)

    def anywhere():
        return random.choice([*keys, END, END])

    match random.choice(["add", "add", "change", "change", "output", "remove", "start"]):
        case "add" if key == START or draft.steps[key].exits:
            draft.step(draft.add_step(key)).text = "Do it."
        case "change" if key != START:
            kind = random.choice(["task", "question", "branch"])
            paths = [DraftPath(name=each, next=anywhere()) for each in random.sample(NAMES, 2)]
            changed = DraftStep(name=name, kind=kind, text="So?", options="Yes\n\nNo")
            changed.paths = random.choice([paths, []])
            changed.next = random.choice([draft.steps[key].next, anywhere()])
            draft.change_step(key, changed)
        case "output":
            source = random.choice([*keys, ""])
            key = random.choice([*draft.outputs, None]) or draft.add_output(source)
            draft.change_output(key, DraftOutput(name=name, from_step=source))
        case "remove":
            draft.remove(random.choice([*keys, *draft.outputs, "gone"]))
        case "start":
            draft.next = anywhere()


@pytest.mark.parametrize("seed", range(3))
def test_a_draft_without_faults_saves_as_drawn_and_opens_the_same(seed):
    random, saved, refused = Random(seed), 0, 0
    for _ in range(25):
        draft = FlowDraft.of(defined(flow=TWO_WAYS, outputs=[text("Answer")]))
        for _ in range(20):
            edited = draft.model_copy(deep=True)
            edit(edited, random)
            if faults := edited.faults():
                assert faults.keys() <= {START, *edited.steps, *edited.outputs}
                draft, refused = random.choice([draft] * 9 + [edited]), refused + 1
                continue
            draft, definition, saved = edited, defined(**edited.fields()), saved + 1
            reopened = FlowDraft.of(definition)
            assert (drawn(reopened), reopened.faults()) == (drawn(draft), {})
            assert meaning(defined(**reopened.fields())) == meaning(definition)
    assert min(saved, refused) > 100


@pytest.mark.parametrize(
    "definition",
    [
        REVIEWER,
        defined(),
        defined(outputs=[text("Answer")]),
        defined(outputs=[text("Answer", "implied")]),
        defined(flow=[task("start"), task("step start")], outputs=[text("end", "start")]),
    ],
)
def test_an_untouched_draft_is_the_definition(definition):
    draft = FlowDraft.of(definition)
    assert draft.faults() == {}
    assert meaning(defined(**draft.fields()))[:2] == meaning(definition)[:2]
    assert len(draft.outputs) == len(definition.outputs)


def test_a_part_that_is_gone_is_refused():
    draft = FlowDraft.of(REVIEWER)
    for change in (
        lambda: draft.add_step("gone"),
        lambda: draft.add_step(START, 1),
        lambda: draft.change_step("gone", DraftStep(name="a", kind="task")),
        lambda: draft.change_output("gone", DraftOutput(name="a")),
    ):
        with pytest.raises(Refusal, match="is gone"):
            change()
    assert draft == FlowDraft.of(REVIEWER)
