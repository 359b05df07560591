"""The copies of files that the site's chat holds."""

import pytest

from bots.web.channel import sender_of
from core.delivery import web_feed, web_feed_quota
from core.messages.cards import Card, Upload
from tests.core.agents.test_definitions import REVIEWER
from tests.databases import sql
from tests.standins.model import build, call, calls, silence
from tests.standins.server import eventually


async def statuses(browser, paths):
    return [(await browser.gets(path)).status for path in paths]


def held(settings):
    return sql(settings, "SELECT coalesce(sum(length(upload)), 0) FROM feed")[0][0]


@pytest.fixture
def delete_files(site, new_client):
    async def of(user):
        client = new_client(headers={"Authorization": f"Bearer {await site.key_for(user)}"})
        url = f"{site.url}/v1/agents/tutor/files"
        for file in (await (await client.get(url)).json())["data"]:
            assert (await client.delete(f"{url}/{file['id']}")).status == 204

    return of


async def test_deleting_a_file_ends_its_links_as_attached_and_as_sent(
    model, signed_in, ada, ben, delete_files, settings
):
    mine, theirs = await signed_in(ada), await signed_in(ben)
    kept = (await theirs.says(files={"labs.txt": b"blueheron"})).downloads
    model.will(call("send_file", name="labs.txt"), "Here it is.")
    paths = (await mine.says("Send it back.", files={"labs.txt": b"blueheron"})).downloads
    assert [(await mine.gets(path)).html for path in paths] == ["blueheron"] * 2
    assert held(settings) == 2 * len(b"blueheron")  # The sent one needs no copy.
    await delete_files(ada)
    assert await statuses(mine, paths) == [404, 404]
    assert not (await mine.reads()).downloads
    assert await statuses(theirs, kept) == [200]


async def test_deleting_a_made_file_ends_its_link(site, model, signed_in, delete_files):
    model.will(build(**REVIEWER.fields(), page=[], collections=[]), kind="BuilderAnswer")
    await site.operator.says("Make it a contract reviewer.", expecting="version 2: 60")
    manager = await signed_in(site.operator)
    await manager.says("/run")
    done = call("complete_step", result="Clause 7.", path="problems")
    model.will(done, done, calls(call("make_document", name="memo.docx", markdown="Bad."), done))
    paths = (await manager.presses("Buyer")).downloads
    assert await statuses(manager, paths) == [200]
    await delete_files(site.operator)
    assert await statuses(manager, paths) == [404]


async def test_the_oldest_copies_are_dropped_and_a_stored_file_is_still_served(
    site, signed_in, ada, settings, monkeypatch
):
    monkeypatch.setattr(web_feed_quota, "MOST_BYTES", 250)
    other, manager = await signed_in(ada), await signed_in(site.operator)
    await other.says(files={"theirs.txt": b"t" * 100})
    [stored] = (await manager.says(files={"stored.txt": b"s" * 100})).downloads
    for letter in (b"a", b"b", b"c"):  # What the builder is sent is not the person's own file.
        await manager.says(chat="builder", files={"offered.txt": letter * 100})
    offered = (await manager.reads("builder")).downloads
    assert held(settings) == 100 + 200
    assert (await manager.gets(stored)).html == "s" * 100
    assert await statuses(manager, offered) == [410, 200, 200]
    assert "That file is gone" in await manager.gets(offered[0])


async def test_files_that_wait_to_be_read_are_kept_and_more_are_refused(
    site, model, signed_in, ada, settings, monkeypatch
):
    monkeypatch.setattr(web_feed_quota, "MOST_BYTES", 250)
    mine, asked = await signed_in(ada), len(model.seen)
    model.will(silence)
    await mine.posts("chat/messages", text="Think.")
    await eventually(lambda: len(model.seen) > asked)
    answers = [
        await mine.posts("chat/messages", files={f"{word.split()[0].decode()}.txt": word * 25})
        for word in (b"one ", b"two ", b"six ")
    ]
    assert [each.status for each in answers] == [200, 200, 400]
    assert "still waiting to be read" in answers[-1]
    [(account,)] = sql(settings, "SELECT external_id FROM accounts WHERE messenger = 'web'")
    elsewhere, large = sender_of("web", account, "other").private, Upload("x.txt", b"x" * 200)
    await site.service.database.run(web_feed.add, elsewhere, Card(large))
    await mine.says("/stop")
    assert "one one" in model.last.context
    assert "two two" in model.last.context
    await mine.says(files={"third.txt": b"six " * 25})
    assert len((await mine.reads()).downloads) == 3
