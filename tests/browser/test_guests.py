"""A guest, at the agent's own address and in a frame on the owner's site."""

import re

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from playwright.async_api import expect

from tests.browser.steps import box, button, field, link, log, presses_by_keyboard, says
from tests.core.chat.staff.salon import day
from tests.standins.model import call


@pytest.fixture
async def shop(salon):
    """The owner's own site. By its host name it is another site than the chat's."""
    pages = {
        "/": f'<script src="{salon.home}/embed.js" async></script>',
        "/framing": f'<iframe src="{salon.home}/embed"></iframe>',
    }

    async def show(request):
        html = f"<!doctype html><title>Shop</title><h1>Welcome</h1>{pages.get(request.path)}"
        return web.Response(text=html, content_type="text/html")

    app = web.Application()
    app.router.add_get("/{path:.*}", show)
    async with Server(app, host="127.0.0.1") as server:
        yield f"http://localhost:{server.port}"


async def test_a_guest_books_on_the_owners_site_without_third_party_cookies(
    salon, manager, shop, strict_browser
):
    await manager.goto(f"{salon.home}/share")
    await manager.get_by_role("textbox", name="sites").fill(shop)
    await button(manager, "Save").click()
    await expect(manager.get_by_role("dialog")).to_contain_text(f"{salon.home}/embed.js")

    page = await strict_browser.new_page()
    await page.goto(shop)
    opener, chat = button(page, "Chat with Salon Aurora"), page.frame_locator("iframe")
    await expect(opener).to_have_css("background-color", "rgb(23, 105, 90)")
    await presses_by_keyboard(page, opener)
    await expect(box(chat)).to_be_focused()
    setting = "document.cookie = 'a=1; SameSite=None; Secure', document.cookie"
    assert await page.frames[1].evaluate(setting) == ""

    salon.model.will(call("offer_times", collection="bookings", service="Haircut", day=day()))
    await says(chat, "A cut, please", "10:00")
    await log(chat).get_by_role("button", name="10:00").click()
    await field(chat, "Phone").fill("555 0100")
    await chat.get_by_role("textbox", name="name").fill("Gina")
    await field(chat, "Phone").press("Enter")
    await button(log(chat), "Send").click()
    await salon.owner.reads("555 0100")
    await page.close()

    salon.owner.presses("Confirm")
    await salon.service.settled()
    page = await strict_browser.new_page()
    await page.goto(shop)
    await button(page, "Chat with Salon Aurora").click()
    await expect(log(page.frame_locator("iframe"))).to_contain_text("confirmed", ignore_case=True)
    await page.keyboard.press("Escape")
    await expect(page.locator("iframe")).to_be_hidden()
    await expect(button(page, "Chat with Salon Aurora")).to_be_focused()
    salon.owner.presses("Reply")
    await salon.owner.says("See you then.")
    await expect(button(page, "Chat with Salon Aurora")).to_have_attribute("data-news", "")


async def test_an_unlisted_site_gets_no_chat(shop, page, watched):
    async with page.expect_console_message(lambda said: "not among" in said.text):
        await page.goto(shop)
    await expect(page.get_by_role("button")).to_have_count(0)
    await page.goto(f"{shop}/framing")
    await expect(box(page.frame_locator("iframe"))).to_have_count(0)
    assert "frame-ancestors" in watched.faults.pop()


async def test_a_guest_carries_on_in_telegram_with_their_memory(salon, guest):
    await says(guest, "/memory add My hair is curly.", "Remembered")
    await button(guest, "Menu").click()
    await button(guest, "Continue in Telegram").click()
    address = await log(guest).locator("a[href*='start=']").get_attribute("href")
    gina = salon.telegram.user(5, "Gina")
    await gina.says(f"/start {re.search('start=(.+)', address)[1]}", expecting="ink")
    gina.presses("Link")
    await button(log(guest), "Link").click()
    await gina.reads("You are talking to Salon Aurora")
    await gina.says("What suits me?", expecting="OK.")
    assert "curly" in salon.model.last.text


async def test_a_guest_erases_everything_and_starts_again(salon, guest):
    await says(guest, "I am Gina", "OK.")
    await box(guest).fill("A secret draft")
    await button(guest, "Menu").click()
    await button(guest, "Erase my data").click()
    await log(guest).get_by_role("button", name="Erase").first.click()
    await link(guest, "Start again").click()
    await expect(box(guest)).to_be_empty()
    await says(guest, "Who am I?", "OK.")
    await expect(log(guest)).not_to_contain_text("Gina")
    assert "Gina" not in salon.model.last.text
