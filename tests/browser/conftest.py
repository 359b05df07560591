"""The site in headless Chromium. `make test-browser` runs these."""

import json
import shutil
import socket

import pytest
from playwright.async_api import async_playwright, expect

from tests.browser.salon import Salon

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 780}

expect.set_options(timeout=20_000)


@pytest.fixture
async def salon(with_messengers, model, telegram):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]  # It must be the same after a restart.
    changes = {"slack_bot_token": "", "slack_app_token": "", "inglenook_operator": "telegram:9"}
    changes |= {"port": port, "inglenook_grace": 0.1}
    salon = Salon(with_messengers.model_copy(update=changes), model, telegram)
    await salon.start()
    try:
        await salon.open()
        yield salon
    finally:
        await salon.stop()


@pytest.fixture
async def playwright():
    assert CHROMIUM, "These tests need Chromium on PATH."
    async with async_playwright() as started:
        yield started


@pytest.fixture
def watched():
    """Fails the test if a page has a script error, breaks its policy or calls another host."""
    faults = []

    def watch(context):
        def heard(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        def asked(request):
            if not request.url.startswith(("http://127.0.0.1:", "http://localhost:", "blob:")):
                faults.append(request.url)

        context.on("console", heard)
        context.on("weberror", lambda raised: faults.append(raised.error.stack))
        context.on("request", asked)
        context.set_default_timeout(20_000)
        return context

    watch.faults = faults
    yield watch
    assert not faults


@pytest.fixture
async def new_page(salon, playwright, watched):
    """Opens a page in a browser profile of its own."""
    browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)

    async def new(**options):
        context = await browser.new_context(**{"viewport": DESKTOP} | options)
        return await watched(context).new_page()

    yield new
    await browser.close()


@pytest.fixture
async def page(new_page):
    return await new_page()


@pytest.fixture
async def guest(salon, page):
    await page.goto(salon.home)
    return page


@pytest.fixture
async def manager(salon, new_page):
    return await salon.signs_in(await new_page(), salon.owner, "overview")


@pytest.fixture
async def strict_browser(salon, playwright, watched, tmp_path):
    """A browser whose user has chosen "Block third-party cookies"."""
    (tmp_path / "profile" / "Default").mkdir(parents=True)
    blocking = {"profile": {"cookie_controls_mode": 1, "block_third_party_cookies": True}}
    (tmp_path / "profile" / "Default" / "Preferences").write_text(json.dumps(blocking))
    context = await playwright.chromium.launch_persistent_context(
        tmp_path / "profile",
        executable_path=CHROMIUM,
        args=QUIET,
        viewport=DESKTOP,
    )
    yield watched(context)
    await context.close()
