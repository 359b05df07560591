"""Editing the flow by hand, through the canvas's forms."""

from urllib.parse import quote

import pytest

from tests.bots.web.site.test_pages import newest
from tests.core.agents.test_definitions import TWO_WAYS, task, text


async def adds(manager, what, **fields):
    """Returns the address of the new box's form."""
    answer = await manager.does(f"canvas/add-{what}", **fields)
    assert answer.status == 200, answer
    return answer.all("string(//@data-then)")


async def edits(manager, opened, **changes):
    """Sends the open box's form, as the page does at each change. Returns the page after it."""
    address = opened if opened.startswith("/") else f"canvas?open={quote(opened)}"
    page = await manager.gets(address)
    [path] = page.all("//form[@data-autosave]/@action")
    assert (await manager.submits(page, "", path, **changes)).status == 200
    return await manager.gets(address)


async def saves(manager):
    return await manager.submits(await manager.gets("canvas"), "Save")


@pytest.fixture
async def two_ways(owner):
    await owner.builds(flow=TWO_WAYS, outputs=[text("Answer")])


async def test_several_edits_make_one_version_and_an_unfinished_flow_is_kept(
    world, manager, colleague
):
    step = await adds(manager, "step", after="start")
    assert "Its text is still empty" in await manager.gets(step)
    assert "has no output" in await edits(manager, step, name="Read", text="Read it.")
    assert ("not finished" in await saves(manager), newest(world)[0]) == (True, 2)
    assert "edits of the flow are not saved" in await manager.gets("overview")
    assert "Read it." not in await colleague.gets("canvas")

    fork = await adds(manager, "step", after="start")
    await edits(manager, fork, name="Fork", kind="branch", text="Which?")
    await edits(manager, fork, add_path="yes")
    assert "Each path needs a name" in await manager.gets(fork)
    await edits(manager, fork, remove_path="1", **{"path 2 name": "later"})
    await edits(manager, await adds(manager, "output"), name="Memo", format="table", columns="A\nB")
    assert "Built version 3" in await saves(manager)
    stored = newest(world)[1]
    assert stored["flow"] == [
        {"id": "Fork", "branch": "Which?", "paths": [{"name": "yes", "next": "Read"}, {"name": "later", "next": "end"}]},
        {"id": "Read", "task": "Read it."},
    ]  # fmt: skip
    assert stored["outputs"] == [{"name": "Memo", "format": "table", "columns": ["A", "B"]}]
    assert ("nothing changed" in await saves(manager), newest(world)[0]) == (True, 3)


async def test_renaming_rewiring_removing_and_discarding(world, two_ways, manager):
    await edits(manager, "output Answer")
    assert "nothing changed" in await saves(manager)
    assert "leads back" in await edits(manager, "step b", next="step fork")
    asked = await manager.submits(await manager.gets("canvas"), "Discard changes")
    await manager.submits(asked, "Discard")
    assert "leads back" not in await manager.gets("canvas")

    await edits(manager, "step a", name="first")
    await manager.submits(await manager.gets("canvas?open=step b"), "Remove")
    await saves(manager)
    fork, first = newest(world)[1]["flow"]
    assert ([each["next"] for each in fork["paths"]], first["id"]) == (["first", "end"], "first")
    gone = await manager.does("canvas/step", key="step b", name="b", kind="task")
    assert (gone.status, "is gone" in gone) == (404, True)


async def test_columns_that_are_typed_for_a_workbook_are_not_dropped(two_ways, manager):
    typed = {"format": "file", "file_type": "xlsx", "columns": "Item\nPrice"}
    page = await edits(manager, "output Answer", **typed)
    assert "name those of a file in its description" in page
    assert page.form("", "/canvas/output")[1]["columns"] == "Item\nPrice"


@pytest.mark.parametrize(("label", "kept"), [("Save", "Mine."), ("Take theirs", "Theirs.")])
async def test_a_colleagues_build_is_merged_in_and_a_clash_is_shown_first(
    world, two_ways, manager, colleague, label, kept
):
    await edits(manager, "step a", text="Mine.")
    unaware = await edits(manager, "step fork", text="Mine too?")
    await edits(colleague, "step a", text="Theirs.")
    await edits(colleague, "step b", text="Theirs alone.")
    await saves(colleague)
    assert "changed the same parts" in await manager.submits(unaware, "Save")
    page = await edits(manager, "output Answer", description="A later edit settles nothing.")
    assert "Theirs." in page.all("string(//*[@id='conflicts'])")
    await manager.submits(page, label)
    await saves(manager)
    texts = [each.get("task") or each["branch"] for each in newest(world)[1]["flow"]]
    assert texts == ["Mine too?", kept, "Theirs alone."]


async def test_thirty_steps_are_laid_out_with_no_box_over_another(owner, manager):
    flow = []
    for n in range(10):
        paths = [{"name": f"when it is {way}", "next": f"{way}{n}"} for way in "ab"]
        flow += [
            {"id": f"fork{n}", "branch": "Which?", "paths": paths},
            task(f"a{n}"),
            task(f"b{n}"),
        ]
    await owner.builds(flow=flow, outputs=[text("Answer")])
    drawn = (await manager.gets("canvas")).all("//foreignobject")
    boxes = [[float(each.get(name)) for name in ("x", "y", "width", "height")] for each in drawn]
    assert len(boxes) > 30
    for n, (x, y, width, height) in enumerate(boxes):
        for x2, y2, width2, height2 in boxes[:n]:
            assert not (-width < x - x2 < width2 and -height < y - y2 < height2)
    assert "30 steps at most" in await manager.does("canvas/add-step", after="start")
