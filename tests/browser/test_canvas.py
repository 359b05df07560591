"""Editing a flow on the canvas."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.browser.conftest import PHONE
from tests.browser.salon import long_flow
from tests.browser.steps import (
    box,
    button,
    field,
    link,
    presses_by_keyboard,
    says,
    slows_down,
    toast,
)
from tests.standins.model import call, calls

# The second tap is at the same spot, but on the button that has taken the first one's place.
TWO_TAPS = """() => {
  window.submitted = [];
  addEventListener("submit", ({submitter}) => submitted.push(submitter.textContent));
  const tap = {bubbles: true, cancelable: true, detail: 1, clientX: 9, clientY: 9};
  for (const id of ["#save", "#add-output"]) {
    document.querySelector(`${id} button`).dispatchEvent(new MouseEvent("click", tap));
  }
}"""
OVERLAPS = """() => {
  const parts = [...document.querySelectorAll("#drawing foreignObject")];
  const boxes = parts.filter((part) => part.querySelector(".node")).map((part) => part.getBBox());
  const has = (box, { x, y }) => x > box.x + 2 && x < box.x + box.width - 2 && y > box.y + 2 && y < box.y + box.height - 2;
  const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const covered = parts.filter((a) => parts.some((b) => a !== b && meet(a.getBBox(), b.getBBox())));
  const crossing = [...document.querySelectorAll(".arrow")].filter((arrow) =>
    Array.from({ length: 50 }, (_, n) => arrow.getPointAtLength(arrow.getTotalLength() * n / 50)).some((point) => boxes.some((box) => has(box, point))));
  return covered.length + crossing.length;
}"""


def node(page, name):
    return page.locator(".node:visible").filter(has=page.get_by_text(name, exact=True))


def choice(page, name):
    return page.get_by_role("combobox", name=name)


@pytest.fixture
async def canvas(salon, manager):
    await salon.builds(**long_flow(1))
    await link(manager, "Canvas").click()
    return manager


async def test_a_flow_is_made_from_nothing_in_one_version_and_a_run_obeys_it(salon, manager):
    page = manager
    await link(page, "Canvas").click()
    await slows_down(page, 100)
    await button(page, "Add a step after Start").click()
    await expect(node(page, "Step 1")).to_contain_text("still empty")
    await field(page, "Name").fill("Decide")
    await choice(page, "Kind").select_option("branch")
    await field(page, "What to decide").fill("Is it a gift?")
    await button(page, "Add a step after Decide: yes").click()
    await expect(field(page, "Name").first).to_have_value("Step 1")
    await field(page, "Name").fill("Write")
    await field(page, "What to do").fill("Write a voucher.")
    await button(page, "Add its output").click()
    await expect(field(page, "Name")).to_have_value("Output 1")
    await field(page, "Name").fill("Voucher")
    await choice(page, "Format").select_option("file")
    await choice(page, "File type").select_option("pdf")

    await button(page, "Save").click()
    await expect(toast(page)).to_contain_text("not finished")
    await page.reload()
    await expect(node(page, "Decide")).to_contain_text("has no output")
    await node(page, "Decide").click()
    await choice(page, "Leads to").last.select_option(label="Write")
    await button(page, "Save").click()
    await expect(page.locator("#unpublished")).to_contain_text("Version 2 is")
    await expect(node(page, "Voucher")).to_be_visible()

    done = call("complete_step", result="Done.", path="yes")
    voucher = call("make_document", name="gift.pdf", markdown="One cut.")
    salon.model.will(done, done, calls(voucher, done))
    await link(page, "Try it").click()
    await expect(box(page)).to_be_focused()
    await says(page, "/run", "gift.pdf")
    async with page.expect_download() as downloading:
        await link(page, "gift.pdf").click()
    assert Path(await (await downloading.value).path()).read_bytes().startswith(b"%PDF")
    assert "Rejected: no file was made" in salon.model.last.results[-1]


async def test_the_keyboard_alone_renames_and_removes_in_the_list_on_a_phone(canvas):
    await canvas.set_viewport_size(PHONE)
    await presses_by_keyboard(canvas, node(canvas, "Add 1"))
    await presses_by_keyboard(canvas, button(canvas, "Remove"))
    await expect(node(canvas, "Add 1")).to_have_count(0)
    await presses_by_keyboard(canvas, node(canvas, "Note 1"))
    await expect(field(canvas, "Name")).to_be_visible()
    for _ in ("Close", "Name"):
        await canvas.keyboard.press("Tab")
    await canvas.keyboard.type("Sum up\n")
    await canvas.keyboard.press("Escape")
    await expect(node(canvas, "Sum up")).to_be_focused()
    await presses_by_keyboard(canvas, button(canvas, "Save"))
    await expect(canvas.locator("#unpublished")).to_contain_text("Version 3 is")
    await expect(canvas.locator("#steps")).to_contain_text("all is clear → Sum up")


async def test_paths_are_added_and_removed_and_edits_outlive_a_cut(canvas):
    await node(canvas, "Check 1").click()
    await button(canvas, "Add a path").click()
    third = canvas.get_by_role("group", name="Path 3")
    await expect(third).to_be_visible()
    await canvas.context.set_offline(True)
    await field(third, "Name").fill("unreadable")
    await expect(canvas.get_by_role("alert")).to_contain_text("not sent")
    await canvas.context.set_offline(False)
    await expect(canvas.locator("#drawing")).to_contain_text("unreadable")
    await button(canvas, "Remove the path").first.click()
    await expect(third).to_have_count(0)
    await expect(field(canvas.get_by_role("group", name="Path 2"), "Name")).to_have_value(
        "unreadable"
    )
    await button(canvas, "Discard changes").click()
    await button(canvas, "Discard").click()
    await expect(canvas.locator("#drawing")).to_contain_text("all is clear")


async def test_two_managers_edits_are_merged_and_a_clash_is_shown(salon, canvas, new_page):
    other = await salon.signs_in(await new_page(), await salon.adds_manager(2, "Max"), "canvas")
    edits = [(canvas, "Read 1", "Olga reads."), (other, "Read 1", "Max reads.")]
    for page, name, text in [*edits, (other, "Add 1", "Max adds.")]:
        await node(page, name).click()
        await expect(field(page, "Name")).to_have_value(name)
        await page.context.set_offline(page is canvas)  # Olga's edit arrives after Max's Save.
        await field(page, "What to do").fill(text)
    await button(other, "Save").click()
    await expect(other.locator("#unpublished")).to_contain_text("Version 3 is")
    await canvas.context.set_offline(False)
    await expect(canvas.locator("#conflicts")).to_contain_text("Max reads.")
    await expect(field(canvas, "What to do")).to_have_value("Olga reads.")
    await button(canvas, "Save").click()
    await expect(node(other, "Read 1")).to_contain_text("Olga reads.")
    await expect(node(canvas, "Add 1")).to_contain_text("Max adds.")


async def test_thirty_steps_can_be_read_panned_and_zoomed(salon, canvas):
    await salon.builds(**long_flow(6))
    await expect(node(canvas, "Note 6")).to_be_attached()
    assert await canvas.evaluate(OVERLAPS) == 0
    before = await node(canvas, "Read 1").bounding_box()
    assert before["width"] >= 220 * 0.85  # So its smallest text has 11 px.

    corner = await canvas.locator("#viewport").bounding_box()
    await canvas.mouse.move(corner["x"] + 30, corner["y"] + 400)
    await canvas.mouse.down()
    await canvas.mouse.move(corner["x"] + 30, corner["y"] + 100, steps=4)
    await canvas.mouse.up()
    after = await node(canvas, "Read 1").bounding_box()
    assert after["y"] == pytest.approx(before["y"] - 300, abs=2)
    await presses_by_keyboard(canvas, button(canvas, "Zoom in"))
    zoomed = await node(canvas, "Read 1").bounding_box()
    assert zoomed["width"] == pytest.approx(before["width"] * 1.25, abs=2)
    await button(canvas, "Show all").click()
    for name in ("Start", "Summary"):
        await expect(node(canvas, name)).to_be_in_viewport()


async def test_a_second_tap_does_not_press_what_took_the_buttons_place(canvas):
    await node(canvas, "Read 1").click()
    await field(canvas, "What to do").fill("Read it twice.")
    await expect(canvas.locator("#state")).to_be_visible()
    await canvas.evaluate(TWO_TAPS)
    await expect(canvas.locator("#unpublished")).to_contain_text("Version 3 is")
    assert await canvas.evaluate("submitted") == ["Save"]


async def test_removing_a_step_asks_first_if_its_text_is_not_saved(canvas):
    await node(canvas, "Add 1").click()
    await field(canvas, "What to do").fill("An hour's work.")
    await button(canvas, "Remove").click()
    await expect(canvas.get_by_role("dialog")).to_contain_text("An hour's work.")
    await button(canvas.get_by_role("dialog"), "Remove").click()
    await expect(node(canvas, "Add 1")).to_have_count(0)
