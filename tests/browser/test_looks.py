"""Every page, on a phone and a desktop, in light and dark. SCREENSHOTS names a folder for them."""

import os
from importlib.resources import files
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.browser.conftest import DESKTOP, PHONE
from tests.browser.salon import BOOKINGS, PRICES, long_flow
from tests.browser.steps import box, button, log, says
from tests.core.chat.staff.salon import day
from tests.core.chat.talk.test_page import TUTOR
from tests.standins.model import call, check, verdict

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
SECTIONS = "overview records builder instructions canvas files tools experience evaluation versions share chat memory"
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll("#main, #scroller, #page")]
  .filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.id || "html")"""


async def faults_of(page, name):
    """Returns axe-core's serious faults, and the parts that are wider than the screen."""
    found = []
    await page.evaluate(AXE)
    for size, scheme in ((PHONE, "dark"), (PHONE, "light"), (DESKTOP, "dark"), (DESKTOP, "light")):
        await page.set_viewport_size(size)
        await page.emulate_media(color_scheme=scheme)
        where = f"{name}-{size['width']}-{scheme}"
        if folder := os.getenv("SCREENSHOTS"):
            await page.screenshot(path=Path(folder, f"{where}.png"))
        found += [(where, "too wide", each) for each in await page.evaluate(TOO_WIDE)]
        if (size is PHONE) == (scheme == "dark"):
            report = await page.evaluate("axe.run({resultTypes: ['violations']})")
            found += [
                (where, each["id"], each["nodes"][0]["html"])
                for each in report["violations"]
                if each["impact"] in ("serious", "critical")
            ]
    return found


async def faults_on(salon, page, paths, prefix):
    found = []
    for name, path in paths.items():
        assert (await page.goto(f"{salon.home}/{path}")).status == 200
        if name.endswith(("chat", "builder")):
            await page.wait_for_function("!document.querySelector('#stop').checkVisibility()")
        found += await faults_of(page, f"{prefix}-{name}")
    return found


async def fill(salon, manager):
    """Gives the salon a busy week."""
    model, owner = salon.model, salon.owner
    for number, name in enumerate(["Ada", "Ben", "Carla", "Dmitri", "Elena"], 1):
        customer = await salon.customer(number, name)
        await salon.books(customer, 7 + number % 3, f"{9 + number}:00")
        if number % 2:
            owner.presses("Confirm")
    model.will(call("draft_staff_request", text="Is there parking near the salon?"), "I can ask.")
    await customer.says("Where can I park?", expecting="parking near")
    customer.presses("Send")
    for asker in (customer, await salon.customer(6, "Farid")):
        model.will(call("lack_answer", question="Can I bring my dog?"), "I do not know.")
        await asker.says("And my dog?", expecting="Pass this question")
        asker.presses("Ask the staff")
    await manager.goto(f"{salon.home}/experience")
    await manager.get_by_label("The question").fill("Do you sell gift cards?")
    await manager.get_by_label("The answer").fill("Yes, at the desk, for any amount.")
    await button(manager, "Add an answer").click()
    await owner.says("/experience add Offer a patch test before a first colour.")
    await manager.goto(f"{salon.home}/files")
    prices = {"name": "prices.csv", "mimeType": "text/csv", "buffer": b"Service,Price\nCut,35\n"}
    await manager.locator("[type=file]").set_input_files(prices)
    await button(manager.get_by_role("dialog"), "Add").click()
    await expect(manager.get_by_role("link", name="prices.csv")).to_be_visible()
    await salon.service.settled()
    asked = [check("quotes prices", "How much is a cut?"), check("books", "Book me in.")]
    model.always["Checks"] = {"checks": asked}
    model.will(verdict("passed"), verdict("failed"), verdict("failed"), kind="Judgement")
    await manager.goto(f"{salon.home}/evaluation")
    await manager.get_by_role("button", name="evaluation").click()
    await expect(manager.get_by_text("Failed", exact=True).first).to_be_visible()
    await manager.goto(f"{salon.home}/chat")
    model.will(PRICES)
    await says(manager, "How much is a haircut?", "€35")
    await says(manager, "/memory add I prefer mornings, and Anna.", "Remembered")


@pytest.mark.parametrize("language", ["en", "ru"])
async def test_a_new_agents_pages(salon, manager, language):
    await salon.sets_language(salon.owner, language)
    paths = {each: each for each in SECTIONS.split()} | {"week": "records?as=week"}
    assert not await faults_on(salon, manager, paths, f"{language}-empty")


@pytest.mark.parametrize("language", ["en", "ru"])
async def test_a_busy_agents_pages(salon, manager, language):
    await fill(salon, manager)
    await salon.sets_language(salon.owner, language)
    paths = {each: each for each in SECTIONS.split() if each != "canvas"} | {
        "week": f"records?as=week&day={day(8)}",
        "record": "records?open=2",
        "question": "records?open=7",
        "changes": "versions?open=1",
    }
    assert not await faults_on(salon, manager, paths, f"{language}-full")


@pytest.mark.parametrize("language", ["en", "ru"])
async def test_a_long_flow_and_an_agents_page(salon, manager, language):
    collections = [BOOKINGS, *TUTOR["collections"]]
    await salon.builds(**long_flow(6), page=TUTOR["page"], collections=collections)
    await salon.sets_language(salon.owner, language)
    paths = {
        "canvas": "canvas",
        "branch": "canvas?open=step+Check+1",
        "output": "canvas?open=output+Summary",
        "page": "page",
    }
    assert not await faults_on(salon, manager, paths, f"{language}-full")


@pytest.mark.parametrize("language", ["en", "ru"])
async def test_what_a_stranger_sees(salon, new_page, language):
    page = await new_page(locale=language)
    await page.goto(salon.home)
    found = await faults_of(page, f"{language}-guest-empty")
    salon.model.will(
        PRICES, call("offer_times", collection="bookings", service="Haircut", day=day())
    )
    await says(page, "How much is a haircut?", "€35")
    found += await faults_of(page, f"{language}-guest-prices")
    await says(page, "Yes, please", "10:00")
    found += await faults_of(page, f"{language}-guest-times")
    await log(page).get_by_role("button", name="10:00").click()
    await expect(page.get_by_label("Phone")).to_be_visible()
    await page.locator(".opens-menu").click()
    found += await faults_of(page, f"{language}-guest-form")
    await expect(box(page)).to_be_visible()

    page = await new_page(locale=language)
    await salon.builds(web_chat=False)
    await salon.publishes()
    for name, address in {
        "invitation": salon.home,
        "signed-out": salon.url,
        "missing": f"{salon.url}/nothing",
        "erased": f"{salon.url}/erased?agent=salon-aurora",
        "sign-in": await salon.link_for(salon.owner),
    }.items():
        await page.goto(address)
        await expect(page.locator("a, button").first).to_be_visible()  # There is a way on.
        found += await faults_of(page, f"{language}-{name}")
    await salon.signs_in(page, salon.owner)
    await page.goto(salon.url)
    assert not found + await faults_of(page, f"{language}-home")
