"""What a person does in the browser."""

import asyncio

from playwright.async_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def box(page):
    return page.locator("#composer textarea")


def log(page):
    return page.get_by_role("log")


async def says(page, text, expecting=None):
    await box(page).fill(text)
    await box(page).press("Enter")
    await expect(log(page)).to_contain_text(expecting or text)


async def tabs_to(page, target):
    """Presses Tab until the target has the focus."""
    await expect(target).to_be_visible()
    for _ in range(150):
        if await target.evaluate("node => node === node.getRootNode().activeElement"):
            return
        await page.keyboard.press("Tab")
    raise AssertionError(f"The keyboard does not reach {target}.")


async def presses_by_keyboard(page, target):
    await tabs_to(page, target)
    await page.keyboard.press("Enter")


class Gate:
    """Holds a model's answer or a request until the test opens it."""

    def __init__(self):
        self._opened, self.reached = asyncio.Event(), asyncio.Event()

    async def __call__(self):
        self.reached.set()
        await self._opened.wait()

    def open(self):
        self._opened.set()


def toast(page):
    return page.locator("#toast")


async def loses_next_answer(page, address):
    """Lets one request reach the server, and cuts the connection before its answer comes back."""

    async def cut(route):
        await route.fetch()
        await route.abort()

    await page.route(address, cut, times=1)


async def slows_down(page, latency_ms, bytes_a_second=-1):
    session = await page.context.new_cdp_session(page)
    speeds = {"downloadThroughput": -1, "uploadThroughput": bytes_a_second}
    await session.send("Network.enable")
    await session.send(
        "Network.emulateNetworkConditions", {"offline": False, "latency": latency_ms} | speeds
    )
