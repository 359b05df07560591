"""Compatible servers, each against a stand-in that holds the client to its quirks."""

import json
from dataclasses import replace

import pytest
from pydantic import BaseModel

from core.model import chat_completions, responses
from core.model.dialect import Dialect
from core.model.exchange import Said, Trouble, Usage
from core.model.structured import ask, schema_of
from tests.model_calls import HELLO, WITH_TOOLS, answered, opened, trouble_of
from tests.standins import model_quirks as quirks
from tests.standins.model import Fail, Raw, call, calls, delta, sse

SERVERS = [
    quirks.Ollama,
    quirks.Vllm,
    quirks.LlamaCpp,
    quirks.DeepSeek,
    quirks.Gemini,
    quirks.OpenRouter,
    quirks.Anthropic,
]


class Pick(BaseModel):
    colour: str


async def pick(lineup, model, *answers):
    for kind in ("Pick", "agent"):  # With no schema in the request, the stand-in knows no name.
        model.always[kind] = answers[-1]
        model.will(*answers[:-1], kind=kind)
    return (await ask(lineup, "Pick.", HELLO.messages, Pick, Usage(), attempts=2)).colour


@pytest.mark.parametrize("server", SERVERS)
async def test_a_tool_exchange_goes_through_with_no_reasoning_shown(settings, model, server):
    model.quirks, shown = server(), []
    model.will(calls(call("look", at=1), call("look", at=2)), call("look", at=3), "Three.")
    request = WITH_TOOLS
    async with opened(settings) as lineup:
        while (reply := await lineup.complete(request, shown.append)).calls:
            assert len({each.id for each in reply.calls}) == len(reply.calls)
            request = answered(request, reply)
    assert reply.text == "Three."
    assert all("Three.".startswith(each) for each in shown)
    assert model.last.results == [f'Saw {{"at": {n}}}' for n in (1, 2, 3)]
    assert not model.objections
    # Nothing rests on what some servers ignore.
    assert not model.last.body.keys() & {"tool_choice", "max_completion_tokens"}
    echoed = model.last.body["messages"][2]
    for field in {"reasoning", "reasoning_content"} & set(server.own_fields):
        assert echoed[field] == quirks.THOUGHT


@pytest.mark.parametrize("server", [*SERVERS, quirks.VllmWithoutFlags, quirks.Minimal])
async def test_a_structured_answer_arrives_and_is_validated_here(settings, model, server):
    model.quirks = server()
    async with opened(settings) as lineup:
        assert await pick(lineup, model, {"color": 1}, {"colour": "</think>"}) == "</think>"
    assert "colour: Field required" in model.seen[-1].last


@pytest.mark.parametrize(
    ("server", "format_", "objections"),
    [(quirks.DeepSeek, {"type": "json_object"}, 1), (quirks.Minimal, None, 3)],
)
async def test_a_refused_format_is_not_asked_for_again(
    settings, model, server, format_, objections
):
    model.quirks = server()
    async with opened(settings) as lineup:
        for _ in range(3):
            assert await pick(lineup, model, {"colour": "red"}) == "red"
    assert len(model.objections) == objections
    assert model.last.body.get("response_format") == format_
    assert '"colour"' in model.last.instructions


async def test_a_format_is_kept_if_giving_it_up_did_not_help(settings, model):
    async with opened(settings) as lineup:
        refusal = Fail(400, {"message": "cannot read 'what is a json_schema?'"})
        assert await trouble_of(pick(lineup, model, refusal)) is Trouble.REJECTED
        assert len(model.seen) == 3
        await pick(lineup, model, {"colour": "red"})
    assert model.seen[-1].kind == "Pick"


@pytest.mark.parametrize("wire", [chat_completions, responses])
def test_the_schema_is_in_the_prompt_except_at_openai(wire):
    request = replace(HELLO, answer=schema_of(Pick, "Pick"))
    sent = [json.dumps(wire.body(request, Dialect(is_openai))) for is_openai in (True, False)]
    assert [each.count("additionalProperties") for each in sent] == [1, 2]


async def test_an_unknown_field_is_echoed_until_its_server_refuses_it(settings, model):
    model.quirks = quirks.Minimal()
    model.will(call("look"))
    async with opened(settings) as lineup:
        request = answered(WITH_TOOLS, await lineup.complete(WITH_TOOLS))
        for _ in range(2):
            assert (await lineup.complete(request)).text == "OK."
    assert model.objections[1:] == ["property 'channel' is unsupported"]


async def test_missing_usage_is_estimated(settings, model):
    model.quirks = quirks.Minimal()
    model.will(call("look", at="x" * 2000))
    async with opened(settings) as lineup:
        used = (await lineup.complete(replace(WITH_TOOLS, instructions="word " * 800))).usage
    assert 1000 < used.tokens_in < 1100
    assert 500 < used.tokens_out < 600


async def test_reasoning_that_is_only_in_the_total_is_counted(settings, model):
    model.quirks = quirks.Gemini()
    async with opened(settings) as lineup:
        assert (await lineup.complete(HELLO)).usage.tokens_out == 50


async def test_a_window_that_drops_text_is_warned_of_once(settings, model, caplog):
    model.quirks = quirks.Ollama()
    async with opened(settings) as lineup:
        for words, warnings in ((3000, 0), (9000, 1), (9000, 1)):
            await lineup.complete(replace(HELLO, messages=[Said("user", "word " * words)]))
            assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == warnings


async def test_a_server_started_without_tools_is_said_to_lack_them(settings, model):
    model.quirks = quirks.VllmWithoutFlags()
    async with opened(settings) as lineup:
        assert await trouble_of(lineup.complete(WITH_TOOLS)) is Trouble.REJECTED
    assert len(model.objections) == 1


@pytest.mark.parametrize(
    ("last", "trouble", "attempts"),
    [
        ({"error": {"code": 402, "message": "Insufficient credits"}}, Trouble.NO_CREDIT, 1),
        ({"error": {"code": 400, "message": "Bad"}, **delta("error")}, Trouble.REJECTED, 1),
        ({"error": {"code": 429, "message": "Slow down"}}, Trouble.BUSY, 3),
        ({"error": {"code": "server_error"}}, Trouble.DOWN, 3),
        (delta("error"), Trouble.DOWN, 3),
    ],
)
async def test_an_error_inside_a_stream_is_no_answer(
    settings, model, monkeypatch, last, trouble, attempts
):
    monkeypatch.setattr("core.model.retries.FIRST_WAIT_S", 0)
    model.always["agent"] = Raw(b": PROCESSING\n\n" + sse(delta(content="Half"), last).body)
    async with opened(settings) as lineup:
        assert await trouble_of(lineup.complete(HELLO)) is trouble
    assert len(model.seen) == attempts


@pytest.mark.parametrize(("written", "given"), [("", "{}"), ('{"at": ', '{"at": ')])
async def test_broken_arguments_do_not_spoil_the_next_request(settings, model, written, given):
    made = {"index": 0, "id": "a", "function": {"name": "look", "arguments": written}}
    model.will(sse(delta("tool_calls", tool_calls=[made])))
    async with opened(settings) as lineup:
        reply = await lineup.complete(WITH_TOOLS)
        assert reply.calls[0].arguments == given
        assert (await lineup.complete(answered(WITH_TOOLS, reply))).text == "OK."
