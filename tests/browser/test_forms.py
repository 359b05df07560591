"""The pages' forms: nothing typed is lost, nothing is done twice, and each page follows changes."""

from playwright.async_api import expect

from tests.browser.steps import (
    Gate,
    box,
    button,
    field,
    link,
    log,
    loses_next_answer,
    presses_by_keyboard,
    says,
    slows_down,
    tabs_to,
    toast,
)
from tests.standins.model import build, check, verdict


def rows(page):
    return page.locator("#main .rows > li")


async def test_a_refused_lesson_stays_and_a_saved_one_is_edited_in_place(salon, manager):
    await link(manager, "Experience").click()
    lesson, too_long = field(manager, "New lesson"), "Be kind. " * 500
    await lesson.fill(too_long)
    await button(manager, "Add").click()
    await expect(manager.get_by_role("alert")).to_be_visible()
    await manager.reload()
    await expect(lesson).to_have_value(too_long)

    await tabs_to(manager, lesson)
    await lesson.fill("/help is not for us.")
    await presses_by_keyboard(manager, button(manager, "Add"))
    await expect(lesson).to_be_empty()
    await presses_by_keyboard(manager, link(manager, "Edit"))
    await expect(field(manager, "Lesson")).to_have_value("/help is not for us.")
    await manager.keyboard.type("Never mind")
    await link(manager, "Cancel").click()
    await expect(link(manager, "Edit")).to_be_focused()
    await salon.owner.says("/experience add Smile.")
    await expect(rows(manager)).to_have_count(2)
    await expect(manager.locator("#lessons")).not_to_contain_text("Never mind")


async def test_a_cut_or_a_double_tap_saves_once_and_removes_one(salon, manager):
    await manager.goto(f"{salon.home}/memory")
    await field(manager, "New note").fill("I like tea.")
    await manager.context.set_offline(True)
    await button(manager, "Add").click()
    await expect(manager.get_by_role("alert")).to_contain_text("not sent")
    await manager.context.set_offline(False)
    await loses_next_answer(manager, "**/add")
    await button(manager, "Add").click()
    await expect(button(manager, "Forget")).to_have_count(1)
    await expect(field(manager, "New note")).to_have_value("I like tea.")
    await button(manager, "Add").click()
    await expect(field(manager, "New note")).to_be_empty()

    await slows_down(manager, 200)
    await field(manager, "New note").fill("I dislike coffee.")
    await button(manager, "Add").dblclick()
    await expect(button(manager, "Forget")).to_have_count(2)
    await button(manager, "Forget").first.dblclick()
    await expect(button(manager, "Forget")).to_have_count(1)
    await manager.reload()
    await expect(rows(manager)).to_have_text(["I like tea. Edit Forget"], use_inner_text=True)


async def test_two_managers_see_each_others_text_and_lose_none(salon, manager, new_page):
    colleague = await salon.signs_in(
        await new_page(), await salon.adds_manager(2, "Max"), "instructions"
    )
    await link(manager, "Instructions").click()
    await field(manager, "Instructions").fill("Olga's rules.")
    await field(colleague, "Instructions").fill("Max's rules.")
    await field(colleague, "Greeting").fill("Max says hello.")
    await button(colleague, "Save").click()
    await expect(field(manager, "Greeting")).to_have_value("Max says hello.")
    await manager.reload()

    await button(manager, "Save").click()
    await expect(manager.get_by_role("alert")).to_contain_text("Max's rules.")
    await expect(field(manager, "Instructions")).to_have_value("Olga's rules.")
    await button(manager, "Save").click()
    await expect(field(colleague, "Instructions")).to_have_value("Olga's rules.")
    await expect(field(colleague, "Greeting")).to_have_value("Max says hello.")

    await link(colleague, "Versions").click()
    await expect(rows(colleague).locator("small")).to_contain_text(["Olga", "Max", "Olga"])
    await link(colleague, "Details").first.click()
    await expect(colleague.locator(".diff .removed")).to_contain_text("Max's rules.")
    await button(rows(colleague), "Publish").click()
    await button(colleague.get_by_role("dialog"), "Check, then publish").click()
    await expect(manager.locator("#unpublished")).to_be_hidden()


async def test_a_form_outlives_a_restart(salon, manager):
    await link(manager, "Instructions").click()
    await field(manager, "Instructions").fill("Be brief.")
    await salon.stop()
    await button(manager, "Save").click()
    await expect(manager.locator("#trouble")).to_contain_text("No connection")
    await salon.start()
    await expect(manager.locator("#trouble")).to_be_empty()
    await button(manager, "Save").click()
    await expect(manager.locator("#unpublished")).to_contain_text("Version 2")
    await expect(manager.get_by_role("alert")).to_have_count(0)


async def test_a_booking_appears_and_is_confirmed_and_answered(salon, manager):
    await link(manager, "Records").click()
    ada = await salon.customer(1, "Ada")
    await salon.books(ada, 7, "10:00")
    await presses_by_keyboard(manager, link(manager, "Ada"))
    reply = manager.locator("aside form[action$=reply]")
    await reply.get_by_role("textbox").fill("Come a bit early.")
    await button(manager, "Confirm").click()
    await expect(manager.locator("aside .badge")).to_contain_text("Confirmed")
    await button(reply, "Send").click()
    await ada.reads("Come a bit early.")

    await button(manager, "Cancel it").click()
    await expect(manager.get_by_role("dialog")).to_be_visible()
    await manager.keyboard.press("Escape")
    await expect(manager.locator("aside")).to_be_visible()
    await manager.keyboard.press("Escape")
    await expect(link(manager, "Ada")).to_be_focused()
    await salon.books(await salon.customer(2, "Ben"), 7, "12:00")
    await expect(link(manager, "Ben")).to_be_visible()


async def test_the_evaluation_follows_its_run_and_fix_it_builds_once(salon, manager):
    judging, building = Gate(), Gate()

    async def failing(seen):
        await judging()
        return verdict("failed")

    async def mending(seen):
        await building()
        return build(instructions="Quote prices.")

    salon.model.always |= {"Checks": {"checks": [check("quotes prices", "How much?")]}}
    salon.model.always |= {"Judgement": failing, "BuilderAnswer": mending}
    await link(manager, "Evaluation").click()
    await manager.get_by_role("button", name="evaluation").click()
    await expect(manager.get_by_role("progressbar")).to_be_visible()
    judging.open()
    await manager.get_by_text("Failed", exact=True).click()
    await expect(manager.locator(".check[open] pre")).to_contain_text("Visitor: How much?")

    built = len(salon.model.requests("BuilderAnswer"))
    await button(manager, "Fix it").dblclick()
    await expect(button(manager, "Stop")).to_be_visible()
    await link(manager, "Evaluation").click()
    await expect(manager.get_by_text("The builder is at work.")).to_be_visible()
    await expect(button(manager, "Fix it")).to_have_count(0)
    building.open()
    await expect(manager.locator("#unpublished")).to_contain_text("Version 2")
    await salon.service.settled()
    assert len(salon.model.requests("BuilderAnswer")) == built + 1


async def test_the_builder_is_apart_from_trying_the_agent(salon, manager):
    await link(manager.get_by_role("navigation"), "Builder").click()
    salon.model.will(build(instructions="Be brief."), kind="BuilderAnswer")
    await says(manager, "Make it brief.", "Built version 2")
    await expect(manager.locator("#unpublished")).to_contain_text("Version 2")
    await box(manager).fill("And kind")
    await button(log(manager), "Try it").first.click()
    await expect(manager.get_by_text("You are a visitor here")).to_be_visible()
    await expect(box(manager)).to_be_empty()
    await says(manager, "Hello", "OK.")
    await expect(log(manager)).not_to_contain_text("Make it brief.")
    await link(manager, "Builder").click()
    await expect(box(manager)).to_have_value("And kind")


async def test_a_tool_is_added_by_hand_after_a_refusal(salon, manager):
    await link(manager, "Tools").click()
    adding = manager.locator("#add-email")
    await presses_by_keyboard(manager, adding.locator("summary"))
    await adding.get_by_role("textbox").fill("desk at salon")
    await manager.keyboard.press("Enter")
    await expect(adding.get_by_role("alert")).to_be_visible()
    await expect(adding.get_by_role("textbox")).to_have_value("desk at salon")
    await adding.get_by_role("textbox").fill("desk@example.com")
    await manager.keyboard.press("Enter")
    await expect(manager.locator("#tools")).to_contain_text("desk@example.com")
    await expect(toast(manager).or_(manager.get_by_role("dialog")).first).to_be_visible()


async def test_what_is_typed_before_the_script_has_arrived_is_kept(salon, manager):
    gate = Gate()

    async def late(route):
        await gate()
        await route.continue_()

    await manager.route("**/pages.js", late)
    await manager.goto(f"{salon.home}/instructions", wait_until="commit")
    await gate.reached.wait()
    # Chromium draws nothing until then, but other browsers do.
    await manager.wait_for_function("document.querySelector('textarea')", polling=20)
    await manager.evaluate("document.querySelector('textarea').value = 'Typed early'")
    gate.open()
    await salon.builds(name="Salon Luna")
    await expect(field(manager, "Name")).to_have_value("Salon Luna")
    await expect(manager.locator("textarea").first).to_have_value("Typed early")


async def test_a_key_typed_into_the_box_goes_to_its_form(salon, manager):
    tool = {"kind": "http", "name": "crm", "description": "x", "url": salon.model.url}
    salon.model.will(build(tools=[tool | {"auth": "bearer"}]), kind="BuilderAnswer")
    await manager.goto(f"{salon.home}/builder")
    await says(manager, "Add our CRM.", "It still needs")
    await salon.service.settled()
    await log(manager).get_by_role("button", name="Enter the key").click()
    await expect(log(manager).locator("[type=password]")).to_be_visible()
    await says(manager, "plainword", "is saved")
    await expect(log(manager)).not_to_contain_text("plainword")
    assert "plainword" not in await manager.evaluate("JSON.stringify(localStorage)")
