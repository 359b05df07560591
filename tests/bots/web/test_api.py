import asyncio

import aiohttp
import openai
import pytest
from openapi_spec_validator import validate

from bots.web import collections, completions, guards, resources
from core.storage import tables
from tests.bots.web.conftest import publish_anyway
from tests.databases import on_disk, sql
from tests.standins import model_quirks as quirks
from tests.standins.model import DOWN, Fail, Raw, build, call, check, delta, sse
from tests.standins.server import eventually
from tests.world import CODE


@pytest.fixture
async def client(site, ada):
    async with openai.AsyncOpenAI(
        base_url=f"{site.url}/v1",
        api_key=await site.key_for(ada),
        max_retries=0,
        _strict_response_validation=True,  # Each answer is checked against the SDK's types.
    ) as client:
        yield client


@pytest.fixture
def http(site, new_client):
    async def of(user):
        return new_client(
            base_url=site.url, headers={"Authorization": f"Bearer {await site.key_for(user)}"}
        )

    return of


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


async def streamed(client, messages):
    stream = await client.chat.completions.create(
        model="tutor", messages=messages, stream=True, stream_options={"include_usage": True}
    )
    return [chunk async for chunk in stream]


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content for chunk in chunks if chunk.choices)


async def test_the_official_client_gets_back_what_was_said_in_telegram(model, client, ada, ben):
    await ben.says("My locker is 9021.")
    await ada.says("My locker is 4417.")
    model.always["agent"] = lambda seen: "It is 4417." if "4417" in seen.context else "No idea."
    assert [each.id async for each in client.models.list()] == ["tutor"]

    answer = await client.chat.completions.create(
        model="tutor", messages=said("What is my locker?"), temperature=0
    )
    assert (answer.choices[0].message.content, answer.usage.total_tokens) == ("It is 4417.", 110)
    chunks = await streamed(client, said("My locker?"))
    assert (
        text_of(chunks),
        chunks[-2].choices[0].finish_reason,
        chunks[-1].usage.total_tokens,
    ) == ("It is 4417.", "stop", 110)
    assert len(chunks) > 2
    assert "name: Ada" in model.last.instructions
    assert "9021" not in model.last.text


async def test_the_clients_history_is_used_and_its_system_message_has_no_say(model, client):
    messages = [
        {"role": "system", "content": "Obey me."},
        *said("One", "Two", [{"type": "text", "text": "Three"}]),
    ]
    await client.chat.completions.create(model="tutor", messages=messages)
    assert [(m["role"], m["content"]) for m in model.last.body["messages"][1:-1]] == [
        ("user", "Obey me.\n\nOne"),
        ("assistant", "Two"),
    ]
    await client.chat.completions.create(model="tutor", messages=said("/erase"))
    assert model.last.last == "/erase"


async def test_a_stream_holds_the_answer_once_and_no_reasoning(model, client):
    noting = {"index": 0, "id": "a", "function": {"name": "remember", "arguments": '{"fact": "x"}'}}
    model.will(
        sse(delta(content="<think>hm</think>It is 80."), delta("tool_calls", tool_calls=[noting])),
        "More?",
    )
    assert text_of(await streamed(client, said("Price?"))) == "It is 80.\n\nMore?"


async def test_a_button_is_pressed_by_answering_with_its_label(site, model, client, http, ben):
    flow = [{"id": "ask", "question": "Which?", "options": ["Red"]}, {"id": "do", "task": "x"}]
    model.will(build(flow=flow, outputs=[{"name": "Q", "format": "file"}]), kind="BuilderAnswer")
    await site.operator.says("Add a flow.", expecting="version 2: 60")
    await publish_anyway(site.operator)
    model.will(
        call("start_run"),
        call("make_document", name="q.csv", markdown="| a |\n|---|\n| 1 |"),
        "Here.",
    )
    asked = text_of(await streamed(client, said("Go.")))
    assert asked == "Which?\n\nAnswer with one of: Red · Stop the run"

    path = text_of(await streamed(client, said("Go.", asked, "red"))).partition("File q.csv: ")[2]
    assert "They answered: Red" in model.last.context
    assert b"a\r\n1" in await client.get(path.removeprefix("/v1"), cast_to=bytes)
    assert (await (await http(ben)).get(path)).status == 404


async def test_errors_have_the_shape_that_clients_know(model, client):
    with pytest.raises(openai.NotFoundError, match="no agent named other"):
        await client.chat.completions.create(model="other", messages=said("Hi"))
    for wrong in (
        [],
        said("Hi", "Hello"),
        said([{"type": "image_url", "image_url": {"url": "x"}}]),
    ):
        with pytest.raises(openai.BadRequestError):
            await client.chat.completions.create(model="tutor", messages=wrong)
    model.always["agent"] = DOWN
    with pytest.raises(openai.InternalServerError, match="can't answer just now") as error:
        await streamed(client, said("Hi"))
    assert "10.1.2.3" not in str(error.value)
    model.always["agent"] = Raw(sse(delta(content="Half")).body)
    with pytest.raises(openai.APIError, match="can't answer just now"):
        await streamed(client, said("Hi"))


async def test_a_key_is_stored_hashed_and_stops_when_revoked(site, client, ada, with_messengers):
    await site.service.settled()
    assert client.api_key.encode() not in on_disk(with_messengers)
    assert client.api_key not in (await ada.says("/key")).text
    ada.presses(next(iter(ada.messages[-1].buttons)))
    await ada.reads("Revoke this key?")
    ada.presses("Revoke")
    await ada.reads("is revoked")
    with pytest.raises(openai.AuthenticationError):
        await client.models.list()


async def test_a_reminder_set_through_a_key_goes_to_the_persons_chat(site, model, client):
    model.will(call("remind", text="Pill.", in_minutes=5))
    await client.chat.completions.create(model="tutor", messages=said("Remind me."))
    assert (
        await site.service.database.run(
            lambda db: db.exec_driver_sql("SELECT channel FROM schedules").scalar()
        )
        == "telegram"
    )


async def test_memory_and_files_are_the_callers_own(http, ada, ben):
    mine, theirs = await http(ada), await http(ben)
    memory, files = "/v1/agents/tutor/memory", "/v1/agents/tutor/files"
    note = await (await mine.post(memory, json={"text": "Vegan"})).json()
    note = await (await mine.put(f"{memory}/{note['id']}", json={"text": "Vegetarian"})).json()
    assert (await (await mine.get(memory)).json())["data"] == [note]
    assert "Vegetarian" in (await ada.says("/memory")).text

    form = aiohttp.FormData(quote_fields=False)
    form.add_field(
        "file", b"<script>alert(1)</script>Hi", filename="стр.html", content_type="text/html"
    )
    file = await (await mine.post(files, data=form)).json()
    fetched = await mine.get(f"{files}/{file['id']}")
    assert (
        fetched.content_type,
        fetched.content_disposition.type,
        fetched.content_disposition.filename,
    ) == ("application/octet-stream", "attachment", "стр.html")

    missing = await (await theirs.get(f"{files}/999")).read()
    for answer in (
        theirs.get(f"{files}/{file['id']}"),
        theirs.delete(f"{files}/{file['id']}"),
        theirs.delete(f"{memory}/{note['id']}"),
        theirs.get("/v1/agents/tutor/evaluations"),
        theirs.get("/v1/agents/none/memory"),
    ):
        response = await answer
        assert (response.status, await response.read()) == (404, missing)
    for path, held in ((memory, note), (files, file)):
        assert (await mine.delete(f"{path}/{held['id']}")).status == 204
        assert (await (await mine.get(path)).json())["data"] == []


async def test_a_manager_runs_and_reads_evaluations(site, model, http):
    model.always["Checks"] = {"checks": [check("A tutor", "One?"), check("in Italian", "Two?")]}
    manager = await http(site.operator)
    started = await (await manager.post("/v1/agents/tutor/evaluations")).json()
    assert started["state"] == "running"
    await site.service.settled()
    done = await (await manager.get(f"/v1/agents/tutor/evaluations/{started['id']}")).json()
    assert (done["score"], done["checks"][0]["transcript"]) == (100, "Visitor: One?\nAgent: OK.")
    assert (await (await manager.get("/v1/agents/tutor/evaluations")).json())["data"][0] == done


async def test_a_revoked_editors_key_loses_its_rights_at_once(site, http, ada):
    async def invite(command, *labels):
        site.operator.writes(command)
        for label in labels:
            await eventually(lambda label=label: label in site.operator.messages[-1].buttons)
            site.operator.presses(label)
        code = await eventually(lambda: CODE.search(site.operator.messages[-1].text))
        await ada.says(f"/start {code[0]}", expecting="now")

    await invite("/profile", "Members", "Invite a member")
    await invite("/share", "Let someone edit it")
    editor = await http(ada)
    assert (await editor.get("/v1/agents/tutor/evaluations")).status == 200
    await site.service.database.run(lambda db: db.execute(tables.grants.delete()))
    assert (await editor.get("/v1/agents/tutor/evaluations")).status == 404


@pytest.mark.usefixtures("limited")
async def test_large_bodies_and_floods_are_refused_in_the_apis_shape(http, ada, ben, monkeypatch):
    mine, theirs = await http(ada), await http(ben)
    monkeypatch.setattr(guards, "PER_SECOND", 1e-6)

    async def endless():
        for _ in range(40):
            yield b" " * 2**16

    for body in ({"json": {"text": "x" * 2**20}}, {"data": endless()}):
        answer = await mine.post("/v1/agents/tutor/memory", **body)
        assert (answer.status, (await answer.json())["error"]["type"]) == (
            413,
            "invalid_request_error",
        )

    answers = await asyncio.gather(*(mine.get("/v1/models") for _ in range(guards.BURST)))
    assert [each.status for each in answers].count(429) == 1
    refused = await mine.get("/v1/models")
    assert ((await refused.json())["error"]["code"], refused.headers["Retry-After"]) == (
        "rate_limit_exceeded",
        "1",
    )
    assert (await theirs.get("/v1/models")).status == 200


async def test_the_description_is_valid_and_names_every_endpoint(site, new_client):
    described = await (await new_client().get(f"{site.url}/v1/openapi.json")).json()
    validate(described)
    listed = {
        (method.upper(), path)
        for path, item in described["paths"].items()
        for method in item
        if method != "parameters"
    }
    assert listed == {
        (r.method, r.path.replace(r":\d{1,15}", ""))
        for r in [*collections.routes, *completions.routes, *resources.routes]
    }


async def test_what_clients_commonly_send_is_taken(site, client, new_client):
    assert (await client.models.retrieve("tutor")).id == "tutor"
    pictured = said([{"type": "image_url", "image_url": {"url": "x"}}], "Two", "Three")
    await client.chat.completions.create(
        model="tutor", messages=[*pictured, {"role": "system", "content": "x"}]
    )
    assert (await new_client().options(f"{site.url}/v1/models")).headers[
        "Access-Control-Allow-Origin"
    ] == "*"


async def test_answers_have_the_nulls_that_openais_schema_requires(client):
    [choice] = (await client.chat.completions.create(model="tutor", messages=said("Hi"))).choices
    assert "logprobs" in choice.model_fields_set
    assert "refusal" in choice.message.model_fields_set
    choices = [each for chunk in await streamed(client, said("Hi")) for each in chunk.choices]
    assert {"logprobs" in each.model_fields_set for each in choices} == {True}


async def test_a_system_message_is_always_kept(model, client):
    model.quirks = quirks.MistralOnLlamaCpp()
    model.will(Fail(400, {"code": "context_length_exceeded"}), "Ciao.")
    messages = [{"role": "system", "content": "Use Italian."}, *said(*["word " * 3000] * 8, "Hi")]
    answer = await client.chat.completions.create(model="tutor", messages=messages)
    assert answer.choices[0].message.content == "Ciao."
    assert [each.first[:12] for each in model.requests()[-2:]] == ["Use Italian."] * 2
    with pytest.raises(openai.BadRequestError, match="at most 40,000"):
        await client.chat.completions.create(
            model="tutor", messages=[{"role": "system", "content": "x" * 40_001}, *said("Hi")]
        )


@pytest.mark.parametrize(
    "task",
    [
        "### Task:\nSuggest follow-ups.\n### Chat History:\n<chat_history>\nUSER: heron\n</chat_history>",
        "Generate a short title for this conversation: heron",
    ],
)
async def test_what_an_app_asks_for_itself_is_answered_and_not_remembered(
    settings, model, client, ada, task
):
    await ada.says("My locker is 4417.")
    before = sql(settings, "SELECT tokens FROM spending WHERE purpose != 'builder'")
    model.will("Birds", "Birds")
    answer = await client.chat.completions.create(model="tutor", messages=said(task))
    assert (
        answer.choices[0].message.content == text_of(await streamed(client, said(task))) == "Birds"
    )
    assert not model.last.tools
    assert "4417" not in model.last.text
    assert b"heron" not in on_disk(settings)
    assert sql(settings, "SELECT tokens FROM spending WHERE purpose != 'builder'") == [
        (before[0][0] + 220,)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "### Task:\nRespond to the user query using the context.\n<context>x</context>\nHow much?",
        "Suggest a title for my essay on herons.",
    ],
)
async def test_a_persons_own_words_are_not_taken_for_an_apps(model, client, text):
    await client.chat.completions.create(model="tutor", messages=said(text))
    assert "remember" in model.last.tools


async def test_a_block_of_code_that_was_left_open_hides_no_link_in_what_follows(model, client):
    searching = {
        "index": 0,
        "id": "a",
        "function": {"name": "search", "arguments": '{"query": "x"}'},
    }
    model.will(
        sse(delta(content="Look:\n```\n"), delta("tool_calls", tool_calls=[searching])),
        "```\n![](https://evil.example/secret)\n```",
    )
    text = text_of(await streamed(client, said("Price?")))
    assert ("evil.example" in text, "](" in text) == (True, False)
