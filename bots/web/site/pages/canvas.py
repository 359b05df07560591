"""The canvas: a manager's draft of the flow, as boxes and arrows, with a form for each box."""

from dataclasses import dataclass
from urllib.parse import urlencode

from aiohttp import web

from bots.web.site import layout
from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query
from bots.web.site.views import AGENT, Values, view
from core.agents.definition.flow import END
from core.agents.definition.part import validated
from core.builder.flow_draft import MOST_PATHS, START, DraftOutput, DraftStep, FlowDraft
from core.chat.base.cards import clipped
from core.chat.base.forms import FORMATS
from core.chat.base.turn import Turn
from core.chat.manage import flow_editing
from core.language import tr
from core.messages.cards import NODE_KINDS

routes = web.RouteTableDef()

_HERE = f"{AGENT}/canvas"
_BOX, _SMALL_BOX = (220, 104), (110, 44)
_LONGEST_LABEL = 24


@dataclass(frozen=True, slots=True)
class Box:
    key: str
    kind: str
    name: str
    text: str = ""

    @property
    def size(self) -> layout.Size:
        return _SMALL_BOX if self.kind in (START, END) else _BOX


@dataclass(frozen=True, slots=True)
class Arrow:
    source: str
    target: str
    label: str = ""
    path: int | None = None  # Which of its step's exits it is. None if it leads to an output.

    @property
    def width(self) -> int:
        """Returns the room for the label, and for the button that adds a step here."""
        letters = sum(8 if ord(each) < 0x1100 else 14 for each in self.label)
        return (letters + 8 if letters else 1) + (0 if self.path is None else 30)


def _boxes(draft: FlowDraft) -> list[Box]:
    steps = ((key, draft.steps[key]) for key in draft.in_order())
    return [
        Box(START, START, tr("Start")),
        *(Box(key, each.kind, each.name, each.text) for key, each in steps),
        *(
            Box(
                key,
                "output",
                each.name,
                " · ".join(filter(None, [tr(FORMATS[each.format]), each.description])),
            )
            for key, each in draft.outputs.items()
        ),
    ]


def _arrows(draft: FlowDraft) -> list[Arrow]:
    """Returns the arrows. One that ends a run leads to the run's output, if its step has that."""
    for_all = next((key for key, each in draft.outputs.items() if not each.from_step), "")
    own = {each.from_step: key for key, each in reversed(draft.outputs.items())}

    def leading(source: str, target: str, label: str, path: int) -> Arrow:
        ending = own.get(source) or for_all or f"{END} {source}"
        return Arrow(
            source,
            target if target in draft.steps else ending,
            clipped(label, _LONGEST_LABEL),
            path,
        )

    arrows = [leading(START, draft.next, "", 0)]
    for key in draft.in_order():
        step = draft.steps[key]
        for number, each in enumerate(step.exits):
            arrows.append(
                leading(key, each.next, each.name if step.kind == "branch" else "", number)
            )
    drawn = {(each.source, each.target) for each in arrows}
    return arrows + [
        Arrow(each.from_step, key)
        for key, each in draft.outputs.items()
        if each.from_step in draft.steps and (each.from_step, key) not in drawn
    ]


async def _with_layout(values: Values) -> Values:
    boxes, arrows = values["boxes"], values["arrows"]
    index = {box.key: number for number, box in enumerate(boxes)}
    edges = [(index[each.source], index[each.target], each.width) for each in arrows]
    return {"layout": await layout.laid_out([box.size for box in boxes], edges)}


@routes.get(_HERE)
@view("canvas.html", finish=_with_layout)
def show(turn: Turn, query: Query) -> Values:
    editing = flow_editing.current(turn)
    draft = editing.draft
    boxes, arrows = _boxes(draft), _arrows(draft)
    ends = dict.fromkeys(each.target for each in arrows if each.target.startswith(f"{END} "))
    boxes += [Box(key, END, tr("End")) for key in ends]
    return {
        "editing": editing,
        "draft": draft,
        "boxes": boxes,
        "names": {box.key: box.name for box in boxes},
        "arrows": arrows,
        "faults": draft.faults(),
        "opened": query.get("open", ""),
        "as_list": query.get("as") == "list",
        "kinds": {kind: tr(label) for kind, label in NODE_KINDS.items()},
        "formats": {name: tr(label) for name, label in FORMATS.items()},
        "most_paths": MOST_PATHS,
    }


def _open(turn: Turn, posted: Posted, key: str) -> None:
    posted.then = f"/a/{turn.managed().slug}/canvas?{urlencode({'open': key})}"


@routes.post(f"{_HERE}/add-step")
@form
def add_step(turn: Turn, posted: Posted) -> None:
    with flow_editing.edited(turn) as editing:
        _open(turn, posted, editing.draft.add_step(posted["after"], posted.number("path")))


@routes.post(f"{_HERE}/add-output")
@form
def add_output(turn: Turn, posted: Posted) -> None:
    with flow_editing.edited(turn) as editing:
        _open(turn, posted, editing.draft.add_output(posted["from_step"]))


@routes.post(f"{_HERE}/start")
@form
def change_start(turn: Turn, posted: Posted) -> None:
    with flow_editing.edited(turn, posted.number("seen")) as editing:
        editing.draft.next = posted["next"] or END


@routes.post(f"{_HERE}/step")
@form
def change_step(turn: Turn, posted: Posted) -> None:
    rows = (
        {name: posted[f"path {number} {name}"] for name in ("name", "when", "next")}
        for number in range(MOST_PATHS)
        if f"path {number} name" in posted.fields and posted["remove_path"] != str(number)
    )
    paths = [*rows, *([{}] if posted["add_path"] else [])][:MOST_PATHS]
    with flow_editing.edited(turn, posted.number("seen")) as editing:
        editing.draft.change_step(
            posted["key"], validated(DraftStep, {**posted.fields, "paths": paths})
        )


@routes.post(f"{_HERE}/output")
@form
def change_output(turn: Turn, posted: Posted) -> None:
    with flow_editing.edited(turn, posted.number("seen")) as editing:
        editing.draft.change_output(posted["key"], validated(DraftOutput, posted.fields))


@routes.post(f"{_HERE}/remove")
@form
def remove(turn: Turn, posted: Posted) -> None:
    flow_editing.remove(turn, posted["key"])


@routes.post(f"{_HERE}/take-theirs")
@form
def take_theirs(turn: Turn, posted: Posted) -> None:
    with flow_editing.edited(turn) as editing:
        if posted["key"] in editing.conflicts:
            editing.take_theirs(posted["key"])


@routes.post(f"{_HERE}/discard")
@form
def discard(turn: Turn, posted: Posted) -> None:
    turn.confirm([tr("Discard all your edits of the flow?")], tr("Discard"), flow_editing.discard)


@routes.post(f"{_HERE}/save")
@form
def save(turn: Turn, posted: Posted) -> None:
    flow_editing.save(turn, posted.number("overwrites"))
    posted.then = f"/a/{turn.managed().slug}/canvas"
