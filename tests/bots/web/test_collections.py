"""The API's collections."""

import re

import aiohttp
import pytest

from tests.bots.web.conftest import publish_anyway
from tests.core.chat.staff.salon import bookings, day
from tests.standins.model import build


@pytest.fixture
async def api(site, model, ada, ben):
    note = [{"name": "Note"}]
    collections = [bookings(fields=note), {"name": "words", "fields": note}]
    model.will(build(collections=collections, page=[]), kind="BuilderAnswer")
    await site.operator.says("Take bookings.", expecting="Built version 2")
    await publish_anyway(site.operator)
    await site.service.settled()
    keys = {user: await site.key_for(user) for user in (ada, ben, site.operator)}

    async def api(user, method, path="bookings", **body):
        url = f"{site.url}/v1/agents/tutor/collections/{path}"
        headers = {"Authorization": f"Bearer {keys[user]}"}
        async with aiohttp.request(method, url, json=body or None, headers=headers) as response:
            return response.status, await response.json(content_type=None)

    return api


def at(time, **more):
    return {"fields": {"Note": "x"}, "resource": "Anna", "start": f"{day()}T{time}"} | more


async def test_booking_listing_moving_and_cancelling(site, api, ada, ben):
    status, made = await api(ada, "POST", **at("10:00"))
    assert (status, made["status"], made["end"][11:16]) == (201, "confirmed", "11:00")
    await ada.reads("It is confirmed")
    status, taken = await api(ben, "POST", **at("10:30"))
    assert (status, [each["start"][11:16] for each in taken["free"]]) == (409, ["09:00", "11:00"])
    assert (await api(ben, "POST", **at("10:00", resource="")))[1]["resource"] == "Marco"
    listed = [len((await api(each, "GET"))[1]["data"]) for each in (ada, ben, site.operator)]
    assert listed == [1, 1, 2]

    path = f"bookings/{made['id']}"
    assert [
        (await api(ben, each, path, start=f"{day()}T09:00"))[0] for each in ("PATCH", "DELETE")
    ] == [404] * 2
    assert (await api(ada, "PATCH", path, resource="Marco"))[0] == 409
    assert (await api(ada, "PATCH", path, start=f"{day()}T10:30"))[0] == 200
    assert (await api(ada, "DELETE", path))[0] == 204
    assert (await api(ben, "POST", **at("10:30")))[0] == 201


async def test_bad_entries_are_refused_and_own_records_stay_private(site, api, ada):
    for body in (at("08:00"), at("11:30"), at("10:02"), at("x"), at("10:00", resource="Bob"),
                 at("10:00", fields={}), at("10:00", fields={"Note": "x", "Other": 1}),
                 at("10:00", start="2020-01-06T10:00"), at("10:00", start=""), at("10:00", when=1)):  # fmt: skip
        assert (await api(ada, "POST", **body))[0] == 400, body
    assert (await api(ada, "POST", "words", fields={"Note": 7}))[1]["fields"] == {"Note": "7"}
    assert (await api(site.operator, "GET", "words"))[1]["data"] == []
    assert (await api(ada, "GET", "other"))[0] == 404


async def test_on_the_site_fields_are_never_beside_send(site, api, signed_in, ada):
    mine = await signed_in(ada)
    await mine.says("/records")
    await mine.presses("New: bookings")
    days = (await mine.presses("Another day")).buttons
    await mine.presses([each for each in days if re.fullmatch(r"\w{3} \d+ \w{3} \d{4}", each)][2])
    assert (await mine.presses("10:00")).all("//*[@name='field:Note']")
    await mine.presses("Continue", **{"field:Note": "333 777"})
    review = (await mine.items())[-1]["html"]
    assert ("333 777" in review, ">Send<" in review, "field:" in review) == (True, True, False)
