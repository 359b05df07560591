"""The site over plain HTTP: signing in, and what must be refused."""

import hashlib
import hmac
import json
import re
import socket
import time
from urllib.parse import urlencode

import pytest

from bots.web.site import stream
from core.people import profile
from core.people.person import by_account
from inglenook.commands.serve import run_server
from tests.databases import on_disk
from tests.standins.telegram import TOKEN


async def test_a_link_signs_in_once_and_only_by_its_button(site, new_client, ada, skip_ahead):
    first, second, link = new_client(), new_client(), await site.link_for(ada)
    assert "Sign in as Ada" in await (await first.get(link)).text()
    assert (await first.get(f"{site.url}/a/tutor/memory")).status == 401
    assert (await first.post(link, headers={"Origin": "https://else.example"})).status == 403
    assert "Tutor" in await (await first.post(link)).text()
    assert (await second.post(link)).status == 403
    assert (await second.post(f"{site.url}/enter/AAAA-AAAA-AAAA-AAAA")).status == 403

    for_linking = re.search(r"/link (\S+)\Z", (await ada.says("/link")).text)[1]
    assert (await second.post(f"{site.url}/enter/{for_linking}")).status == 403
    link = await site.link_for(ada)
    skip_ahead(601)
    assert (await second.post(link)).status == 403


async def test_a_double_tap_on_sign_in_signs_that_browser_in(site, new_client, ada):
    link = await site.link_for(ada)
    tap = re.search(r'name="tap" value="(\w+)', await (await new_client().get(link)).text())[1]
    for _ in range(2):  # The browser drops the first answer, with its cookie.
        assert "Tutor" in await (await new_client().post(link, data={"tap": tap})).text()
    assert (await new_client().post(link, data={"tap": tap[::-1]})).status == 403


def launch_data(user_id, token=TOKEN, age=0):
    fields = {
        "auth_date": str(int(time.time()) - age),
        "user": json.dumps({"id": user_id, "first_name": "Ada"}),
    }
    secret = hmac.digest(b"WebAppData", token.encode(), hashlib.sha256)
    checked = "\n".join(f"{key}={value}" for key, value in sorted(fields.items()))
    return urlencode(
        {**fields, "hash": hmac.digest(secret, checked.encode(), hashlib.sha256).hex()}
    )


async def test_telegrams_signed_launch_data_signs_in_once(site, new_client, ada):
    await ada.says("/memory add Vegan")
    inside, thief, url = new_client(), new_client(), f"{site.url}/launch?agent=tutor"
    data = launch_data(1)
    for _ in range(2):
        assert "My words" in await (await inside.post(url, data={"data": data})).text()
    assert "Vegan" in await (await inside.get(f"{site.url}/a/tutor/memory")).text()
    for wrong in (
        data,
        data.replace("Ada", "Eve"),
        launch_data(1, "1:other"),
        launch_data(1, age=601),
        "",
        "hash=é",
    ):
        assert (await thief.post(url, data={"data": wrong})).status == 403


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def test_behind_https_the_page_opens_as_a_mini_app(new_client, telegram, with_messengers):
    port = _free_port()
    async with run_server(
        with_messengers.model_copy(update={"public_url": "https://desk.example", "port": port})
    ):
        sent = await telegram.user(1, "Ada").says("/web")
        assert list(sent.buttons) == ["Open here"]
        path = sent.text.rpartition("https://desk.example")[2]
        answer = await new_client().post(f"http://127.0.0.1:{port}{path}", allow_redirects=False)
    assert re.fullmatch(
        r"__Host-session=.*; HttpOnly; SameSite=None; Secure; Partitioned",
        answer.headers["Set-Cookie"],
    )


async def test_what_is_not_theirs_is_a_plain_404(site, signed_in, ada, ben):
    mine, theirs = await signed_in(ada), await signed_in(ben)
    [path] = (await mine.says(files={"x.html": b"<script>blueheron</script>Hi"})).downloads
    fetched = await mine.gets(path)
    assert "blueheron" in fetched.html
    assert fetched.headers["Content-Disposition"].startswith("attachment")

    missing = (await theirs.gets("/a/missing")).html
    for wrong in (path, "canvas", "evaluation"):
        refused = await theirs.gets(wrong)
        assert (refused.html, refused.status) == (missing, 404)
    await site.operator.says("/share", expecting="Sharing")
    site.operator.presses("Make it private")
    await site.operator.reads("has changed")
    assert (await theirs.gets("/a/tutor")).html == missing


async def test_a_key_made_on_the_web_is_shown_once(signed_in, ada, with_messengers, monkeypatch):
    monkeypatch.setattr(stream, "_SECRET_SHOWN_S", 0)
    mine = await signed_in(ada)
    assert "ink_" not in await mine.says("/key new")
    async with mine.listening() as hears:
        key = re.search(r"ink_[\w-]+", str(await hears("ink_")))[0]
        await mine.says("Thanks.")
        await hears("Thanks.")
    async with mine.listening() as hears:
        assert key not in str(await hears())
    assert key.encode() not in on_disk(with_messengers)


async def test_signing_out_and_erasing_end_the_session(site, signed_in, ada, with_messengers):
    one, other = await signed_in(ada), await signed_in(ada)
    held = {cookie.key: cookie.value for cookie in one.client.cookie_jar}
    async with one.listening() as hears:
        await one.posts("/leave")
        assert (await one.gets("/", cookies=held)).status == 401
        await other.says("blueheron")
        assert await hears("ended") == {"ended": "signed out"}

    await ada.says("/erase", expecting="Erase all")
    ada.presses("Erase everything")
    await ada.reads("is erased")
    assert (await other.gets("memory")).status == 401
    assert b"blueheron" not in on_disk(with_messengers)


async def test_each_question_is_a_form_of_its_own(model, signed_in, ada):
    for note in ("First", "Second"):
        await ada.says(f"/memory add {note}")
    mine, forms = await signed_in(ada), []
    for note in ("First", "Second"):  # As in two tabs.
        await mine.submits(await mine.says("/memory"), note)
        await mine.presses("Edit")
        forms.append((await mine.reads()).form("Send"))

    await mine.says("Hello there")
    assert model.last.last == "Hello there"
    path, answer = forms[0][0], forms[0][1] | {"field:(answer)": "blueheron"}
    await mine.does(path, **answer)
    listed = await mine.gets("memory")
    assert ("blueheron" in listed, "First" in listed, "Second" in listed) == (True, False, True)
    assert (await mine.does(path, **answer)).status == 400
    assert model.last.last == "Hello there"


async def test_a_form_posted_twice_adds_one_record(signed_in, ada):
    mine = await signed_in(ada)
    page, word = await mine.gets("page"), {"field:Word": "gatto", "field:Meaning": "cat"}
    for _ in range(2):
        await mine.submits(page, "Add a word", **word)
    assert len((await mine.gets("page")).all("//td[.='gatto']")) == 1


async def test_removing_the_last_row_of_a_second_page_shows_the_first(signed_in, ada, monkeypatch):
    monkeypatch.setattr("core.chat.talk.page.PAGE", 1)
    mine = await signed_in(ada)
    for word in ("gatto", "cane"):
        fields = {"field:Word": word, "field:Meaning": "x"}
        await mine.submits(await mine.gets("page"), "Add a word", **fields)
    [second] = (await mine.submits(await mine.gets("page"), "Older")).all("//@data-then")
    await mine.submits(await mine.gets(second), "Remove")
    page = await mine.gets(second)
    assert ("cane" in page, "gatto" in page, "Nothing here" in page) == (True, False, False)


async def test_a_page_stays_with_its_agent(site, signed_in):
    manager = await signed_in(site.operator)
    await manager.says("/agents")
    assert "This page is about one agent" in await manager.presses("Build a new agent")


@pytest.mark.usefixtures("limited")
async def test_strangers_cannot_use_up_a_good_links_allowance_or_crash_a_form(
    site, new_client, ada
):
    client = new_client()
    broken = {
        "data": b"--x\r\nbad\r\n\r\n--x--",
        "headers": {"Content-Type": "multipart/form-data; boundary=x"},
    }
    assert (await client.post(f"{site.url}/launch", **broken)).status == 400
    while (await client.get(f"{site.url}/v1/models")).status != 429:
        pass
    assert (await client.post(await site.link_for(ada))).status == 200


@pytest.mark.parametrize(
    ("accepted", "language"), [("de-CH, it-CH;q=0.9, ru;q=0.5", "it"), ("RU", "ru"), ("*;;,", "en")]
)
async def test_before_sign_in_a_page_is_in_the_browsers_language(
    site, new_client, accepted, language
):
    client = new_client(headers={"Accept-Language": accepted})
    for path in ("/", "/launch", "/enter/AAAA-AAAA-AAAA-AAAA"):
        assert f'<html lang="{language}">' in await (await client.get(site.url + path)).text()


async def test_after_sign_in_a_page_is_in_the_persons_language(site, new_client, ada):
    client = new_client(headers={"Accept-Language": "it"})
    await client.post(await site.link_for(ada))
    await site.service.database.run(
        lambda db: profile.change(db, by_account(db, "telegram", "1"), "language", "ru")
    )
    for path in ("/", "/a/tutor"):
        assert '<html lang="ru">' in await (await client.get(site.url + path)).text()
