"""Each page shows what is stored, and each form loses nothing and acts once."""

import asyncio
import json

import pytest

from bots.web.site.pages import memory
from tests.bots.web.site.test_rights import SIGNED_IN
from tests.core.chat.staff import salon
from tests.standins.model import check, silence, verdict
from tests.standins.server import eventually

HOSTILE = """"'></textarea></title><x-evil a=1><script>alert(1)</script>"""
PAGES = [path for method, path in SIGNED_IN if method == "GET" and path.count("/") in (1, 3)]


def newest(world):
    """The number and the definition of the newest version."""
    number, stored = world.sql("SELECT number, definition FROM versions ORDER BY id")[-1]
    return number, json.loads(stored)


def published(world):
    return world.sql("SELECT published FROM agents")[0][0]


async def test_hostile_text_stays_text_on_every_page(
    world, model, owner, manager, guest, new_browser, books
):
    markdown = f"**Bold** {HOSTILE} [x](javascript:alert(1)) ![x](https://else.example/x.png)"
    paths = [{"name": name, "next": "end"} for name in (HOSTILE, "b")]
    field = {"name": HOSTILE, "type": "choice", "options": [HOSTILE]}
    elements = [
        {"kind": "text", "text": markdown},
        {"kind": "form", "label": "Add", "action": "add", "collection": "words"},
        {"kind": "table", "collection": "words"},
    ]
    model.always["Checks"] = {"checks": [check(HOSTILE, HOSTILE, expected=HOSTILE)]}
    model.always["agent"] = markdown
    await owner.builds(
        HOSTILE,
        name=HOSTILE,
        greeting=markdown,
        instructions=HOSTILE,
        flow=[{"id": HOSTILE, "task": HOSTILE}, {"id": "b", "branch": HOSTILE, "paths": paths}],
        outputs=[{"name": HOSTILE, "format": "table", "columns": [HOSTILE]}],
        tools=[{"kind": "http", "name": "t", "description": HOSTILE, "url": "https://a.example"}],
        collections=[
            salon.bookings(fields=[{"name": "Note"}], resources=[HOSTILE, "b"]),
            {"name": "words", "fields": [field]},
        ],
        page=[{"id": "a", "title": HOSTILE, "elements": elements}],
    )
    await owner.gives(colour="teal")
    await owner.says("/rerun")
    await books(guest, name=HOSTILE, note=HOSTILE)
    file = {"'><x-evil a=1>.txt": HOSTILE.encode()}
    shown = {
        "note": await manager.does("memory/add", text=HOSTILE),
        "lesson": await manager.does("experience/add", text=HOSTILE),
        "offer": (offer := await manager.does("files/add", files=file)),
        "added": await manager.submits(offer, "Add"),
        "refusal": await manager.does("tools/add", kind="email", to=HOSTILE.replace(" ", "/")),
        "conflict": await manager.does("instructions", seen="a b c", **{"field:name": "x"}),
        "chat": await manager.says(HOSTILE, files=file),
        "builder": await manager.says(HOSTILE, "builder"),
        "guest's chat": await guest.reads(),
    }
    await manager.submits(await manager.gets("page"), "Add", **{f"field:{HOSTILE}": HOSTILE})
    opened = [
        *(f"canvas?open={kind} {HOSTILE}" for kind in ("step", "output")),
        *("canvas?open=step b", "versions?open=3", "memory?edit=1", "experience?edit=1"),
        *("records?open=1", f"records?as=week&day={salon.day()}&with={HOSTILE}", "chat", "page"),
    ]
    shown |= {path: await manager.gets(path) for path in [*PAGES, *opened]}
    shown |= {f"open {path}": await new_browser().gets(path) for path in ("chat", "embed")}
    await owner.gives(web_chat=False)
    shown["invitation"] = await new_browser().gets("chat")

    live = "//x-evil | //script[not(@src)] | //img | //a[not(starts-with(@href, 'http'))][contains(@href, 'javascript:')]"
    assert [name for name, page in shown.items() if page.all(live)] == []
    assert [name for name, page in shown.items() if "x-evil" not in page.html] == []
    assert {shown[path].status for path in [*PAGES, *opened]} == {200}
    assert all("<strong>Bold</strong>" in shown[each].html for each in ("chat", "page"))
    policy = shown["chat"].headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self'; style-src 'self'" in policy


@pytest.mark.parametrize(
    ("path", "fields", "counted"),
    [
        ("memory/add", {"text": "Vegan"}, "notes"),
        ("experience/add", {"text": "Be brief."}, "lessons"),
        ("tools/add", {"kind": "arithmetic"}, "versions"),
        ("versions/roll-back", {"number": 1, "newest": 2}, "versions"),
        ("files/add", {"files": {"a.txt": b"Words"}}, "files"),
    ],
)
async def test_a_double_tap_acts_once_and_shows_no_error(world, manager, path, fields, counted):
    before = len(world.dump(counted)[counted])
    taps = await asyncio.gather(*(manager.does(path, once="a", **fields) for _ in range(3)))
    assert [each.status for each in taps] == [200] * 3
    assert len(world.dump(counted)[counted]) == before + 1


async def test_a_form_that_was_refused_or_changed_is_not_taken_for_a_double_tap(manager, colleague):
    assert (await manager.does("tools/remove", name="arithmetic", once="a")).status >= 400
    await manager.does("tools/add", kind="arithmetic")
    assert "would remove" in await manager.does("tools/remove", name="arithmetic", once="a")
    for browser, text in ((manager, "First"), (manager, "Second"), (colleague, "Second")):
        await browser.does("memory/add", text=text, once="b")
        assert text in await browser.gets("memory")
    for content in (b"Old", b"New"):
        assert (await manager.does("files/add", files={"a.txt": content}, once="c")).buttons


@pytest.mark.parametrize("section", ["memory", "experience"])
async def test_a_note_or_a_lesson_is_edited_in_place_and_never_thrown_away(
    manager, section, skip_ahead
):
    def texts(page):
        return page.all("//li//*[@class='typed']/text()")

    page = await manager.gets(section)
    skip_ahead(3600)
    refused = await manager.submits(page, "Add", text="word " * 2000)
    assert (refused.status, "characters" in refused) == (400, True)
    await manager.submits(page, "Add", text="/erase is a command")
    [link] = (await manager.gets(section)).all("//a[.='Edit']/@href")
    editor = await manager.gets(link)
    assert editor.form("Save")[1]["text"] == "/erase is a command"

    await manager.submits(editor, "Save", text="From the phone")
    refused = await manager.submits(editor, "Save", text="From the desk")
    assert (refused.status, texts(await manager.gets(section))) == (409, ["From the phone"])
    await manager.submits(editor, "Save", text="From the desk", **refused.renewed)
    assert sorted(texts(await manager.gets(section))) == ["From the desk", "From the phone"]


@pytest.mark.parametrize(
    ("path", "having", "shared", "own", "values"),
    [
        ("instructions", "", "instructions", {"greeting": "Hi!"}, ["Theirs", "Mine " * 3000 + "."]),
        ("share", "/web", "colour", {"web_sites": "https://b.example"}, ["#111111", "#222222"]),
    ],
    ids=["instructions", "share"],
)
async def test_two_managers_edits_merge_and_a_clash_shows_the_colleagues_text(
    world, manager, colleague, path, having, shared, own, values
):
    mine, theirs = await manager.gets(path), await colleague.gets(path)
    also = {f"field:{name}": value for name, value in own.items()}
    await colleague.submits(theirs, "Save", having, **{f"field:{shared}": values[0]}, **also)
    typed = {f"field:{shared}": values[1]}
    refused = await manager.submits(mine, "Save", having, **typed)
    assert (refused.status, values[0] in refused, newest(world)[0]) == (409, True, 3)
    assert "Built version 4" in await manager.submits(
        mine, "Save", having, **typed, **refused.renewed
    )
    fields = (await colleague.gets(path)).form("Save", having)[1]
    assert fields | typed | also == fields

    unchanged = await manager.submits(await manager.gets(path), "Save", having)
    assert ("nothing changed" in unchanged, newest(world)[0]) == (True, 4)


async def test_text_with_unusual_line_ends_is_not_taken_for_an_edit(world, owner, manager):
    await owner.builds(greeting="One\r\nTwo\n", instructions="  Indented.\n\n")
    page = await manager.gets("instructions")
    await owner.builds(greeting="Theirs", instructions="Theirs too")
    assert (await manager.submits(page, "Save", **{"field:name": "Mine"})).status == 200
    assert newest(world)[1].items() >= {"name": "Mine", "greeting": "Theirs"}.items()


async def test_two_managers_on_one_record(manager, colleague, guest, books):
    await books(guest, note="Short")
    mine, theirs = await manager.gets("records?open=1"), await colleague.gets("records?open=1")
    await colleague.submits(theirs, "Save", "/edit", **{"field:Note": "Theirs"})
    refused = await manager.submits(mine, "Save", "/edit", **{"field:Note": "Mine"})
    assert (refused.status, "Theirs" in refused) == (409, True)
    await manager.submits(mine, "Save", "/edit", **{"field:Note": "Mine"}, **refused.renewed)
    assert "Mine" in await colleague.gets("records")
    assert "changed meanwhile" in await colleague.submits(theirs, "Decline")
    assert "declined" not in await guest.reads()


async def test_records_are_a_table_and_a_week_and_what_waits_needs_attention(
    manager, new_guest, books
):
    await books(await new_guest(), "10:00", "Gina")
    await books(await new_guest(), "09:00", "Hugo", ahead=12)
    assert "2 records wait for a decision" in await manager.gets("overview")
    table = await manager.gets("records")
    assert ("Gina" in table, "Hugo" in table) == (True, True)
    week = await manager.gets(f"records?as=week&day={salon.day()}")
    assert ("Gina" in week, "10:00–11:00" in week, "Hugo" in week) == (True, True, False)
    assert "Gina" not in await manager.gets(f"records?as=week&day={salon.day()}&with=Marco")
    span = {"from": f"{salon.day()}T11:00", "until": f"{salon.day()}T12:00"}
    await manager.submits(week, "Save", "/block-time", **span)
    assert "11:00–12:00" in await manager.gets(f"records?as=week&day={salon.day()}")


async def test_the_chart_counts_each_days_messages(world, ada, manager, skip_ahead):
    for count in (2, 0, 1):
        skip_ahead(86_400)
        await world.service.database.run(world.service.sweep)
        for _ in range(count):
            await ada.says("Hi")
    bars = (await manager.gets("overview")).all("//rect/title/text()")
    assert [each.rpartition(": ")[2] for each in bars[-2:]] == ["2", "1"]


async def test_an_open_page_follows_a_build_and_is_not_sent_again_until_then(owner, manager):
    seen = {path: await manager.gets(path) for path in ("canvas", "tools", "versions")}

    async def asked_again():
        return [
            await manager.gets(path, headers={"If-None-Match": page.headers["ETag"]})
            for path, page in seen.items()
        ]

    assert [each.status for each in await asked_again()] == [304] * 3
    await owner.builds(
        outputs=[{"name": "Memo", "format": "text"}],
        tools=[{"kind": "staff"}, {"kind": "arithmetic"}],
    )
    canvas, tools, versions = await asked_again()
    assert ("Memo" in canvas, "Version 3" in versions) == (True, True)
    assert tools.form("Remove", "arithmetic")


async def test_versions_say_who_changed_what_and_only_a_once_published_one_rolls_back_live(
    world, manager, colleague
):
    for text in ("Never published.", "The newest."):
        page = await colleague.gets("instructions")
        await colleague.submits(page, "Save", **{"field:instructions": text})
    third = await manager.gets("versions?open=3")
    assert all(words in third for words in ("Pia", "Olga", "+instructions: Never published."))
    await manager.submits(third, "Roll back to this version")
    assert (newest(world)[1]["instructions"], published(world)) == ("Never published.", 2)
    stale = await manager.submits(third, "Publish")
    assert ("no longer the newest" in stale, published(world)) == (True, 2)
    await manager.submits(await manager.submits(stale, "Publish version 5"), "Publish anyway")
    assert published(world) == 5
    await manager.submits(await manager.gets("versions?open=2"), "Roll back to this version")
    assert (newest(world)[1]["instructions"], published(world)) == ("A cleaning is 80 euros.", 6)


async def test_a_file_is_replaced_in_its_folder_and_deleting_it_is_told_truly(
    world, owner, manager
):
    async def listed():
        return (await manager.gets("files")).all("//li//a[@download]/text()")

    await owner.attaches("prices.txt", "A cut is 30 euros.")
    await owner.presses("Add")
    world.sql("UPDATE files SET path = 'lists/prices.txt'")
    for name, label in (("prices.txt", "Add"), ("new.txt", "Replace lists/prices.txt")):
        offer = await manager.does("files/add", files={name: f"{name}: 40 euros.".encode()})
        await manager.submits(offer, label)
        assert await listed() == [f"lists/{name}"]
    await owner.publishes()
    had_it = published(world)
    asked = await manager.submits(await manager.gets("files"), "Delete")
    deleted = await manager.submits(asked, asked.buttons[0])
    assert ("gone for visitors too" in deleted, "until you publish" in deleted) == (True, False)
    await owner.gives(greeting="Hello!")
    old = await manager.gets(f"versions?open={had_it}")
    assert "had lists/new.txt" in old
    assert "does not restore it" in await manager.submits(old, "Roll back to this version")


async def test_a_page_of_a_list_that_has_become_empty_gives_way_to_the_last(manager, monkeypatch):
    monkeypatch.setattr(memory, "_NOTES_ON_A_PAGE", 1)
    for text in ("Older", "Newer"):
        await manager.does("memory/add", text=text)
    second = await manager.gets("memory?skip=1")
    assert ("Older" in second, "Newer" in second) == (True, False)
    await manager.submits(second, "Forget")
    assert "Newer" in await manager.gets("memory?skip=1")


async def test_a_tool_is_added_by_hand_and_its_key_is_never_shown(world, manager):
    fields = {"name": "Order status", "url": "https://shop.example/{number}", "auth": "bearer"}
    page = await manager.gets("tools")
    assert (await manager.submits(page, "Add", "http", **fields | {"url": "shop"})).status == 400
    added = await manager.submits(page, "Add", "http", description="Finds an order.", **fields)
    tool = newest(world)[1]["tools"][-1]
    assert (tool["name"], tool["parameters"][0]["name"]) == ("order_status", "number")
    assert "needs a key" in await manager.gets("overview")

    asked = await manager.submits(added, "Enter the key for https://shop.example")
    assert asked.all("//input[@type='password']/@name") == ["field:(answer)"]
    saved = await manager.submits(asked, "Send", **{"field:(answer)": "sk-blueheron"})
    assert "has its key" in await manager.gets("tools")

    [tool] = [b for b in (await manager.says("/edit", "builder")).buttons if "order_status" in b]
    await manager.presses(tool, "builder")
    await manager.presses("Enter its key", "builder")
    chat = await manager.presses("Send", "builder", **{"field:(answer)": "sk-blueheron-2"})
    assert "blueheron" not in saved.html + chat.html + str(world.dump())


async def test_fix_it_shows_its_work_and_a_second_press_starts_no_second_build(
    world, model, owner, manager
):
    model.always["Checks"] = {"checks": [check("Answer price questions.", "How much?")]}
    model.always["Judgement"] = verdict("failed")
    await owner.builds("Answer price questions.", instructions="Say nothing.")
    await manager.submits(await manager.gets("evaluation"), "Run evaluation")
    page = await manager.gets("evaluation")
    assert "How much?" in page
    builds = len(model.requests("BuilderAnswer"))
    model.will(silence, kind="BuilderAnswer")
    path, fields = page.form("Fix it")
    for _ in range(2):
        assert (await manager.posts(path, **fields)).all("//@data-then") == ["/a/clinic/builder"]
    await eventually(lambda: len(model.requests("BuilderAnswer")) > builds)
    page = await manager.gets("evaluation")
    assert ("The builder is at work" in page, "Fix it" in page.all("//button/text()")) == (
        True,
        False,
    )
    await manager.does("builder/stop")
    assert len(model.requests("BuilderAnswer")) == builds + 1


async def test_adversarial_results_stay_on_their_page(manager, colleague):
    await manager.does("evaluation/adversarial")
    for browser in (manager, colleague):
        assert (await browser.gets("evaluation")).all("//*[@id='adversarial']//details")


async def test_every_error_page_has_a_way_on_that_stays_on_the_site(site, manager):
    came_from = {"Referer": f"{site.url}/a/clinic/files"}
    refused = await manager.does("files/add", headers=came_from)
    assert (refused.status, refused.all("//a[.='Back']/@href")) == (400, ["/a/clinic/files"])
    for referer in ("https://else.example/a", f"{site.url}//else.example"):
        missing = await manager.gets("/nowhere", headers={"Referer": referer})
        assert (missing.status, missing.all("//a/@href")) == (404, ["/"])


async def test_saved_answers_are_added_edited_and_deleted(world, manager, colleague):
    typed = {"field:question": "Parking?", "field:answer": "Via Roma."}
    await manager.submits(await manager.gets("experience"), "Add an answer", **typed)
    mine, theirs = [await each.gets("experience?answer=1") for each in (manager, colleague)]
    await colleague.submits(theirs, "Save", **{"field:answer": "Via Po."})
    assert (await manager.submits(mine, "Save", **{"field:answer": "None."})).status == 409
    assert world.sql("SELECT text, answer FROM saved_answers") == [("Parking?", "Via Po.")]
    await manager.submits(await manager.gets("experience"), "Delete")
    assert world.sql("SELECT id FROM saved_answers") == []
