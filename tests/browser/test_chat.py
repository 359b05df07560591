"""The chat: answers as they stream, and what happens to typed text when things go wrong."""

from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.async_api import expect

from tests.browser.conftest import PHONE
from tests.browser.salon import PRICES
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
)
from tests.core.chat.staff.salon import day
from tests.core.chat.talk.test_page import TUTOR
from tests.standins.model import DOWN, Live, call, half, silence, sse
from tests.standins.model_quirks import delta
from tests.standins.telegram import TOKEN
from tests.standins.telegram_rules import launch_data

END = sse(delta("stop"))


def asked(salon):
    return [each.last for each in salon.model.requests()]


async def test_an_answer_is_formatted_while_it_streams(salon, guest):
    gate = Gate()
    salon.model.will(Live(half("A cut is **35 eu"), gate, half("ros**. See example.com/p"), END))
    await says(guest, "How much?")
    await expect(guest.locator("#preview strong")).to_have_text("35 eu")
    gate.open()
    await expect(log(guest).locator("strong")).to_have_text("35 euros")
    await expect(link(guest, "example.com/p")).to_be_visible()
    await expect(guest.locator("#preview")).to_be_hidden()
    await expect(button(guest, "Stop")).to_be_hidden()


async def test_the_keyboard_alone_stops_an_answer_and_retries_a_failed_one(salon, guest):
    salon.model.will(Live(half("Once upon"), silence))
    await tabs_to(guest, box(guest))
    await guest.keyboard.type("A story\n")
    await expect(guest.locator("#preview")).to_contain_text("Once upon")
    await presses_by_keyboard(guest, button(guest, "Stop"))
    await expect(button(guest, "Stop")).to_be_hidden()

    salon.model.always["agent"] = DOWN
    await guest.keyboard.type("Are you open?\n")
    await expect(button(log(guest), "Retry")).to_be_visible()
    salon.model.always["agent"] = "Until six."
    await presses_by_keyboard(guest, button(log(guest), "Retry"))
    await expect(log(guest)).to_contain_text("Until six.")
    assert salon.model.last.last == "Are you open?"
    await expect(button(log(guest), "Retry")).to_have_count(0)


async def test_an_answer_arrives_after_a_restart_in_its_middle(salon, guest):
    salon.model.will(Live(half("We open at"), silence), "We open at nine.")
    await says(guest, "When do you open?")
    await expect(guest.locator("#preview")).to_contain_text("We open at")
    await box(guest).fill("And on Sun")
    await salon.stop()
    await expect(guest.locator("#trouble")).to_contain_text("No connection")
    await salon.start()
    await expect(log(guest)).to_contain_text("We open at nine.")
    await expect(guest.locator("#trouble")).to_be_empty()
    await expect(box(guest)).to_have_value("And on Sun")


@pytest.mark.parametrize("status", [429, 502])
async def test_a_proxys_error_only_delays_the_chat(salon, guest, status):
    for address in ("**/stream", "**/messages"):
        await guest.route(address, lambda route: route.fulfill(status=status, body="No"), times=2)
    await says(guest, "Hello there", "OK.")
    assert asked(salon) == ["Hello there"]


async def test_a_message_is_sent_once_through_a_network_cut_and_a_reload(salon, guest):
    await says(guest, "First", "OK.")
    await loses_next_answer(guest, "**/messages")
    salon.model.will("Two.", "Three.", "Four.")
    await says(guest, "Second", "Two.")
    await expect(guest.locator("#outbox")).to_be_empty()

    await guest.route("**/messages", lambda route: route.abort())
    for text in ("Third", "Fourth"):
        await box(guest).fill(text)
        await button(guest, "Send").click()
    await expect(guest.locator("#outbox")).to_contain_text("Not sent yet")
    await box(guest).fill("A draft")
    await guest.reload()
    await expect(guest.locator("#outbox")).to_contain_text("Fourth")
    await guest.unroute("**/messages")
    await expect(log(guest)).to_contain_text("Fourth")
    await expect(box(guest)).to_have_value("A draft")
    await salon.service.settled()
    assert "\n".join(asked(salon)).split() == ["First", "Second", "Third", "Fourth"]


async def test_a_draft_outlives_presses_and_reloads_from_before_the_first_message(salon, guest):
    await box(guest).fill("Do you do\nbeards?")
    await guest.reload()
    await expect(box(guest)).to_have_value("Do you do\nbeards?")
    await button(guest, "Menu").click()
    await button(guest, "My memory").click()
    await expect(log(guest)).not_to_be_empty()
    await guest.reload()
    await expect(box(guest)).to_have_value("Do you do\nbeards?")


async def test_an_upload_shows_progress_and_outlives_being_offline(salon, guest):
    await says(guest, "Hi", "OK.")
    content = b"My hair is curly.\n" * 20_000
    await guest.get_by_label("Attach").set_input_files(
        {"name": "hair.txt", "mimeType": "text/plain", "buffer": content}
    )
    await guest.route("**/messages", lambda route: route.abort())
    await button(guest, "Send").click()
    await expect(guest.locator("#outbox")).to_contain_text("Not sent yet")
    await slows_down(guest, 100, 150_000)
    await guest.unroute("**/messages")
    await guest.wait_for_function(
        "() => { const { value } = document.querySelector('#outbox progress'); return 0 < value && value < 1 }"
    )
    async with guest.expect_download() as downloading:
        await link(log(guest), "hair.txt").click()
    assert Path(await (await downloading.value).path()).read_bytes() == content


async def test_two_tabs_show_one_chat_and_a_choice_counts_once(salon, guest):
    salon.model.will(call("offer_times", collection="bookings", service="Haircut", day=day()))
    other = await guest.context.new_page()
    await other.goto(salon.home)
    await says(guest, "A cut, please", "10:00")
    await says(other, "/help", "10:00")
    await slows_down(guest, 300)
    await log(guest).get_by_role("button", name="10:00").dblclick()
    for tab in (guest, other):
        await expect(tab.get_by_label("Phone")).to_have_count(1)
        await expect(log(tab).get_by_role("button", name="11:00")).to_have_count(0)


async def test_the_whole_history_can_be_read_and_an_answer_does_not_pull_back(salon, new_page):
    page = await new_page(viewport=PHONE)
    await page.goto(salon.home)
    await says(page, "The very first", "OK.")
    await salon.fills_the_only_web_chat(130)
    await page.reload()
    await expect(log(page).get_by_text("Line 130", exact=True)).to_be_in_viewport()
    gate = Gate()
    salon.model.will(Live(half("Well"), gate, half(f"\n\n{PRICES}"), END))
    await says(page, "Prices?")
    await expect(page.locator("#preview")).to_contain_text("Well")
    await page.mouse.move(200, 300)
    await page.mouse.wheel(0, -400)
    await expect(button(page, "Go to the latest message")).to_be_visible()
    gate.open()
    await expect(log(page)).to_contain_text("€35")
    await expect(log(page).get_by_text("€35")).not_to_be_in_viewport()

    for _ in range(40):
        await page.mouse.wheel(0, -3000)
        if await page.locator("#welcome").is_visible():
            break
        await page.wait_for_timeout(100)
    await expect(log(page).locator(".message").first).to_contain_text("The very first")
    await expect(log(page).locator(".message")).to_have_count(134)
    await button(page, "Go to the latest message").click()
    await expect(log(page).get_by_text("€35")).to_be_in_viewport()


async def test_a_flows_question_is_answered_in_the_box_or_by_a_button(salon, manager):
    flow = [
        {"id": "length", "question": "How long is your hair?", "options": ["Short", "Long"]},
        {"id": "wish", "question": "What would you like?"},
        {"id": "advise", "task": "Advise."},
    ]
    await salon.builds(flow=flow, outputs=[{"name": "Advice", "format": "text"}])
    salon.model.will(call("complete_step", result="Try a bob."))
    await manager.goto(f"{salon.home}/chat")
    await button(manager, "Start a run").click()
    await button(manager, "Long").click()
    await expect(log(manager)).to_contain_text("What would you like?")
    await expect(button(manager, "Short")).to_have_count(0)
    await says(manager, "Something new", "Try a bob.")
    await expect(log(manager).locator(".own .bubble")).to_have_text(
        ["You:Long", "You:Something new"], use_inner_text=False
    )
    assert "Something new" in salon.model.last.text


async def test_the_agents_page_follows_its_chat_and_keeps_a_half_filled_form(salon, manager):
    await salon.builds(page=TUTOR["page"], collections=TUTOR["collections"])
    await manager.goto(f"{salon.home}/chat")
    await field(manager, "Word").fill("la finestra")
    await manager.keyboard.press("Tab")
    await manager.keyboard.type("window\n")
    await expect(manager.get_by_role("cell", name="window")).to_be_visible()
    await expect(field(manager, "Word")).to_be_empty()

    await field(manager, "Word").fill("il gat")
    values = [{"field": "Word", "value": "il pane"}, {"field": "Meaning", "value": "bread"}]
    salon.model.will(call("save_record", collection="words", values=values), "I added it.")
    await says(manager, "How do I say bread?", "I added it.")
    await expect(manager.get_by_role("cell", name="bread")).to_be_visible()
    await says(manager, "/key new", "ink_")
    await expect(field(manager, "Word")).to_have_value("il gat")
    salon.model.will("What does il pane mean?")
    await button(manager, "Quiz me").click()
    await expect(log(manager)).to_contain_text("What does il pane mean?")
    await manager.reload()
    await expect(field(manager, "Word")).to_have_value("il gat")
    await expect(log(manager)).to_contain_text("What does il pane mean?")
    await expect(log(manager)).not_to_contain_text("ink_")


async def test_the_mini_app_signs_in_by_itself(salon, page):
    ada = await salon.customer(1, "Ada")
    await ada.says("/memory add Vegan")
    await page.goto(
        f"{salon.url}/launch?agent=salon-aurora#tgWebAppData={quote(launch_data(1, TOKEN))}"
    )
    await button(page, "Menu").click()
    assert "tgWebAppData" not in page.url
    await link(page, "My memory").click()
    await expect(page.locator("#notes")).to_contain_text("Vegan")


async def test_a_double_tap_signs_in(salon, page):
    await page.goto(await salon.link_for(salon.owner))
    await slows_down(page, 400)
    await button(page, "Sign in").dblclick(delay=100)
    await expect(link(page, "Overview").or_(button(page, "Sign out"))).to_be_visible()
