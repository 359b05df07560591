"""From an address to tools, in one message."""

import json

import pytest
from aiohttp import web

from core.builder import openapi
from core.errors import Refusal
from tests.standins.model import build, call
from tests.tool_servers import agrees

TEXT = {"type": "string"}
PASSENGER = {"type": "object", "required": ["name"], "properties": {"name": TEXT, "id": {**TEXT, "readOnly": True}}}  # fmt: skip


def body(schema, media_type="application/json"):
    return {"required": True, "content": {media_type: {"schema": schema}}}


def described(paths, **more):
    return {"openapi": "3.1.0", "paths": paths, "components": {"schemas": {"P": PASSENGER}}, **more}


BOOKING = {
    "required": ["passengers"],
    "properties": {
        "passengers": {"type": "array", "items": {"$ref": "#/components/schemas/P"}},
        "cabin": {"enum": ["economy", "business"]},
        "contact": {"type": "object", "properties": {"who": TEXT}},
    },
}
API = described(
    {
        "/trips/{id}": {
            "parameters": [{"in": "path", "name": "id", "schema": TEXT}],
            "get": {"operationId": "getTrip", "summary": "One trip."},
            "delete": {},
        },
        "/trips": {
            "post": {
                "operationId": "book",
                "parameters": [{"in": "query", "name": "notify", "schema": {"type": "boolean"}}],
                "requestBody": body(BOOKING),
            }
        },
        "/photo": {"put": {"operationId": "photo", "requestBody": body(TEXT, "image/png")}},
    },
    servers=[{"url": "/v1"}],
)


def explores(model, url, **then):
    model.will({"explore": [url], "reply": ""}, build(**then), kind="BuilderAnswer")


def listed(name, **more):
    return {"kind": "listed", "name": name, **more}


@pytest.fixture
def api(site):
    pages = {
        "/openapi.json": lambda: web.json_response(API),
        "/api/schema/": lambda: web.json_response(API),
        "/rest": lambda: web.Response(
            text='<redoc spec-url="/api/schema/">', content_type="text/html"
        ),
        "/express/": lambda: web.Response(
            text='<script src="./swagger-ui-init.js">', content_type="text/html"
        ),
        "/express/swagger-ui-init.js": lambda: web.Response(
            text=f'var options = {{"swaggerDoc": {json.dumps(API)}, "customOptions": {{}}}};'
        ),
        "/huge.json": lambda: web.Response(text='{"openapi": "3.1.0"}' + " " * 11_000_000),
        "/docs": lambda: web.Response(
            text="<script>ui({url: '/openapi.json'})", content_type="text/html"
        ),
    }
    site.answer = lambda request: pages.get(request.path, lambda: web.Response(text="Done."))()
    return site


@pytest.mark.parametrize("path", ["/openapi.json", "/docs", "/rest", "/express/"])
async def test_an_openapi_address_becomes_tools_in_one_message(model, api, owner, ada, path):
    by_name = [{"parameter": "contact.who", "value": "name"}]
    explores(model, api.url + path, tools=[listed("get_trip"), listed("book", from_caller=by_name)])
    heard = await owner.says(f"Book trips with {api.url}{path}.")
    assert (
        "book(notify, passengers, cabin, contact.who) POST"
        in model.requests("BuilderAnswer")[-1].last
    )
    assert "offers: get_trip, delete_trips_id, book" in heard
    assert "photo (its body is not JSON)" in heard
    assert "only read: get_trip\nChanges, which a person confirms each time: book" in heard
    assert "checks really run these" in await owner.presses("Confirm the look-ups")
    assert "a look-up that checks run" in await owner.says("/edit")

    await owner.gives(tools=[listed("book")])
    model.will(call("book", passengers=[{"name": 7}]))
    await ada.says("Book it.")
    assert model.last.results == ["Error: passengers.0.name: 7 is not of type 'string'"]
    await agrees(ada, call("book", passengers=[{"name": "Ia", "id": "x"}], cabin=None, notify=True))
    method, target, sent, _ = api.requests[-1]
    assert (method, target) == ("POST", "/v1/trips?notify=true")
    assert json.loads(sent) == {"passengers": [{"name": "Ia"}], "contact": {"who": "Ada"}}


async def test_an_mcp_address_is_listed_for_the_builder(model, mcp_url, owner):
    tool = {"kind": "mcp", "name": "stock", "url": mcp_url}
    explores(model, mcp_url, tools=[tool | {"only": ["invented"]}])
    model.will(build(tools=[tool | {"only": ["count"]}]), kind="BuilderAnswer")
    heard = await owner.says(f"Use {mcp_url}")
    assert "count(item): How many" in model.requests("BuilderAnswer")[-1].text
    assert "offers: count, order" in heard
    assert "only read: count" in heard
    assert "Changes" not in heard


async def test_only_an_address_that_a_manager_wrote_is_explored(model, api, owner):
    model.will({"explore": [f"{api.url}/docs?secret"], "reply": "x"}, kind="BuilderAnswer")
    await owner.says(f"Use {api.url}/docs")
    assert not api.requests


async def test_an_address_with_no_tools_is_named(model, api, owner):
    explores(model, f"{api.url}/about", greeting="Hi")
    assert "neither an OpenAPI description nor an MCP server" in await owner.says(
        f"{api.url}/about"
    )


async def test_a_description_past_the_limit_is_named(model, api, owner):
    explores(model, f"{api.url}/huge.json", greeting="Hi")
    assert "larger than 10 MB" in await owner.says(f"{api.url}/huge.json")


async def test_the_builder_can_add_a_key_that_the_description_omits(model, api, owner):
    explores(model, f"{api.url}/docs", tools=[listed("get_trip", auth="bearer")])
    assert any("key" in each.lower() for each in (await owner.says(f"{api.url}/docs")).buttons)


async def test_null_is_sent_only_where_it_has_a_meaning(model, site, owner, ada):
    seat = {"type": ["string", "null"]}
    schema = {"properties": {"seat": seat, "meal": TEXT}}
    api = described({"/trip": {"patch": {"operationId": "change", "requestBody": body(schema)}}})
    site.answer = lambda request: web.json_response(api)
    explores(model, site.url, tools=[listed("change")])
    await owner.says(site.url)
    await owner.gives(greeting="Hello.")
    await agrees(ada, call("change", seat=None, meal=None))
    assert json.loads(site.requests[-1][2]) == {"seat": None}


def only_tool(document):
    found = openapi.read(json.dumps(document).encode(), "https://api.test/spec/a.json")
    return (
        found.tools[0].model_dump(mode="json", exclude_defaults=True)
        if found.tools
        else found.left_out
    )


def test_swagger_in_yaml_is_read():
    text = """\ufeffswagger: "2.0"
basePath: /v2
securityDefinitions: {k: {type: apiKey, in: header, name: X-Key}}
security: [{k: []}]
paths:
  /pets:
    post:
      operationId: search
      responses: {200: {description: 2027-01-01}}
      parameters:
        - {in: header, name: x-key, required: true, type: string}
        - {in: query, name: tags, type: array, items: {type: string, enum: [no, yes]}}
        - {in: body, name: b, required: true, schema: {type: array, items: {type: integer}}}
"""
    [tool] = openapi.read(text.encode(), "https://api.test/swagger.yaml").tools
    assert (tool.name, tool.url, tool.auth) == (
        "api_search",
        "https://api.test/v2/pets",
        "header:X-Key",
    )
    tags, whole = tool.parameters
    assert (tags.is_list, tags.description) == (False, "(a list, joined by commas) no yes")
    assert (whole.sent_as, whole.is_list, whole.type) == ("whole_body", True, "integer")


def test_a_body_that_repeats_a_name_of_the_path_is_sent_whole():
    tool = only_tool(described({"/p/{name}": {"put": {"requestBody": body(PASSENGER)}}}))
    assert [(each["name"], each.get("sent_as")) for each in tool["parameters"]] == [
        ("name", None),
        ("body", "whole_body"),
    ]


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        ({"parameters": [{"in": "header", "name": "X-User", "required": True}]}, "“X-User”"),
        ({"parameters": [7]}, "not valid"),
        ({"servers": [{"url": "ftp://a.test"}]}, "must begin with http"),
    ],
)
def test_an_operation_that_cannot_be_a_tool_is_named(operation, reason):
    assert reason in only_tool(described({"/a": {"get": operation}}))["get_a"]


@pytest.mark.parametrize("content", [b"{", b"openapi: [", b"openapi: 3.0.0", b"\xff\x00"])
def test_what_is_no_description_is_refused(content):
    with pytest.raises(Refusal):
        openapi.read(content, "https://api.test")
