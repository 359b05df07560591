"""Every route of the site, as each kind of person. A new route is a manager's unless listed here."""

import re

import pytest
from aiohttp import web

from bots.web.site.routes import ALL
from core.people.person import Role
from tests.standins.model import call

OPEN = (
    r"/(enter/.*|launch|leave|erased|oauth/.*|colours/.*|a/clinic(/|/chat|/page|/guest|/embed.*)?)"
)
EACH_PERSONS_OWN = r"/(downloads/1|a/clinic/(chat/.*|press|memory.*))?"
# Whatever a form reads, so that a missing check would let it do something.
FIELDS = {
    **dict.fromkeys(("id", "number", "before", "open"), "1"),
    "text": "Planted",
    "name": "staff",
    "kind": "arithmetic",
    "level": "private",
    "after": "start",
    "key": "start",
    "path": "prices.txt",
    "press": "x",
    "newest": "3",
    "status": "confirmed",
    "revision": "0",
    "what": "export",
    "collection": "bookings",
    "from": "2099-01-01T10:00",
    "until": "2099-01-01T11:00",
}
CHANGED_BY_ANY_VISIT = {"workers", "leases", "accounts", "chat_states", "usage_marks"}


def _paths(pattern):
    pattern = re.sub(r"\{(post|code|hex|issuer_hash).*\}", "1", pattern.replace("{slug}", "clinic"))
    choice = re.search(r"\{chat:(.*?)\}", pattern)
    return [pattern.replace(choice[0], c) for c in choice[1].split("|")] if choice else [pattern]


ROUTES = [(r.method, path) for r in ALL if isinstance(r, web.RouteDef) for path in _paths(r.path)]
SIGNED_IN = [each for each in ROUTES if not re.fullmatch(OPEN, each[1])]
MANAGERS = [each for each in SIGNED_IN if not re.fullmatch(EACH_PERSONS_OWN, each[1])]


async def walk(browser, routes, headers=None, **fields):
    answers = {}
    for method, path in routes:
        if method == "GET":
            answers[method, path] = await browser.gets(path, params=FIELDS | fields)
        else:
            answers[method, path] = await browser.does(path, headers=headers, **FIELDS | fields)
    return answers


def stored(world):
    return {name: rows for name, rows in world.dump().items() if name not in CHANGED_BY_ANY_VISIT}


@pytest.fixture(autouse=True)
async def _something_to_take(owner, new_guest, books):
    await owner.attaches("prices.txt", "A cut is 30 euros.")
    await owner.presses("Add")
    await owner.says("/experience add Be brief.")
    await books(await new_guest(), note="Short hair")


async def test_a_stranger_gets_only_the_way_to_sign_in(world, new_browser):
    before = stored(world)
    answers = await walk(new_browser(), SIGNED_IN)
    assert {each.status for each in answers.values()} == {401}
    assert all(each.all("//a") for each in answers.values())
    assert stored(world) == before


@pytest.mark.parametrize("who", ["guest", "visitor", "another agent's owner", "former manager"])
async def test_only_a_manager_gets_what_is_a_managers(world, owner, new_guest, signed_in, who):
    someone = world.visitor("Ada") if who == "visitor" else world.colleague("Pia")
    await (someone.launches("Garage") if "owner" in who else someone.says("/start clinic"))
    if who == "former manager":
        await owner.lets(someone, "edit")
    browser = await (new_guest() if who == "guest" else signed_in(someone))
    if who == "former manager":
        assert (await browser.gets("overview")).status == 200
        await world.set_role(someone, Role.GUEST)

    before, missing = stored(world), await browser.gets("/a/missing")
    answers = await walk(browser, MANAGERS)
    allowed = {r: a for r, a in answers.items() if a.status != 404 and "not for you" not in a}
    assert allowed == {}
    assert {each.html for (method, _), each in answers.items() if method == "GET"} == {missing.html}
    assert stored(world) == before


async def test_a_manager_gets_all_of_that_and_nothing_of_a_visitors(
    world, model, ada, signed_in, manager
):
    visitor = await signed_in(ada)
    model.will(call("remember", fact="blueheron"), "blueheron")
    [download] = (await visitor.says("blueheron", files={"blueheron.txt": b"blueheron"})).downloads
    [(note_id,)] = world.sql("SELECT id FROM notes")
    [(file_id,)] = world.sql("SELECT id FROM files WHERE space_id IS NOT NULL")
    _, theirs = (await visitor.says("/erase")).form("Erase everything")
    asked = len(model.seen)

    finite = [each for each in SIGNED_IN if not each[1].endswith(("stream", "add-source"))]
    [(prices,)] = world.sql("SELECT id FROM files WHERE path = 'prices.txt'")
    pages = await walk(manager, [r for r in finite if r in MANAGERS and "GET" in r], id=prices)
    assert {each.status for each in pages.values()} == {200}
    for number in dict.fromkeys((note_id, file_id)):
        answers = await walk(
            manager, [*finite, ("GET", download)], id=number, press=theirs["press"]
        )
        assert [route for route, each in answers.items() if "blueheron" in each.html] == []
        assert max(each.status for each in answers.values()) < 500
    assert "blueheron" not in "".join(each.text for each in model.seen[asked:])
    assert world.sql("SELECT text FROM notes WHERE id = ?", note_id) == [("blueheron",)]
    assert world.sql("SELECT path FROM files WHERE id = ?", file_id) == [("blueheron.txt",)]


@pytest.mark.parametrize(
    "junk",
    [
        "",
        "-1",
        "9" * 30,
        "٣²\x00\u202e",
        "0001-01-01T00:00",
        pytest.param("x " * 20_000, id="long"),
    ],
)
async def test_no_input_breaks_a_route(manager, junk):
    more = ("skip", "of", "day", "screen", "edit", "format", "next", "seen", "method", "to")
    fields = dict.fromkeys([*FIELDS, *more, "command", "from_step", "once"], junk)
    # These would not end, would end the session, or would fetch from outside.
    left_out = ("stream", "leave", "add-source")
    finite = [each for each in ROUTES if not each[1].endswith(left_out)]
    if len(junk) > 100:  # An address cannot be that long.
        finite = [each for each in finite if each[0] == "POST"]
    for kept in ({}, {"id": 1, "collection": "bookings", "kind": "http", "as": "week"}):
        answers = await walk(manager, finite, **fields | kept)
        assert {route: each for route, each in answers.items() if each.status >= 500} == {}


async def test_every_form_resists_cross_site_requests(world, manager, guest):
    forms = [each for each in SIGNED_IN if each[0] == "POST"] + [("POST", "/leave")]
    before = stored(world)
    for headers in (
        {"Inglenook-Token": ""},
        {"Inglenook-Token": guest.headers["Inglenook-Token"]},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "null"},
    ):
        assert {each.status for each in (await walk(manager, forms, headers)).values()} == {403}
    assert stored(world) == before
