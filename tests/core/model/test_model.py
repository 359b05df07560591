"""The model's two APIs, and a model that fails, as people meet them."""

import asyncio
import json

import pytest

from core.chat.base import progress
from tests.core.documents.samples import picture
from tests.standins import model_quirks as quirks
from tests.standins.model import DOWN, NO_CREDIT, Fail, Raw, call, calls, delta, sse
from tests.standins.server import eventually

SORRY = "Sorry, I can't answer just now. Please try again in a little while."


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_tool_calls_are_paired_with_their_results(world, model, ada, api):
    await world.restart(inglenook_model_api=api)
    model.will(calls(call("remember", fact="Vegan"), call("decline", fact="x")), "Noted\u2028ok.")
    assert (await ada.says("I'm vegan.")).text.startswith("Noted\u2028ok.")
    assert [each[:7] for each in model.last.results] == ["Kept.", "Nothing"]
    assert model.last.body.get("store") is (False if api == "responses" else None)
    assert world.sql("SELECT tokens FROM spending WHERE purpose != 'builder'") == [(220,)]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (DOWN, "is not answering"),
        (NO_CREDIT, "out of credit"),
        (Fail(429), "limiting our requests"),
        (Fail(401), "rejected OPENAI_API_KEY"),
        (Fail(403, {"code": "unsupported_country_region_territory"}), "in this server's country"),
        (Fail(403, {"message": "Access denied due to firewall rules"}), "account or network"),
        (Fail(404, {"message": "No endpoints found that support tool use."}), "cannot call tools"),
        (sse(delta("length", reasoning="Hm")), "INGLENOOK_MODEL_MAX_TOKENS"),
        ("Booked! <tool_call>book(day=Monday)</tool_call>", "cannot call tools"),
        (Fail(404), "does not know the model"),
        (Fail(400, {"message": "cannot read 'my locker 4417'"}), "refused the request"),
        ("", "no usable answer"),
        (Raw(b"data: {not json\n\n"), "is not answering"),
        (Raw(b"data: [1]\n\n"), "is not answering"),
        (Raw(b"<html>Gateway</html>"), "is not answering"),
        (sse(delta(content="Half an ans")), "is not answering"),
        (sse({"error": {"type": "insufficient_quota"}}), "out of credit"),
        (call("search", query="again"), "too long without an answer"),
    ],
)
async def test_a_failing_model_gets_a_notice_and_one_alert(
    model, owner, ada, ben, answer, cause, caplog
):
    model.always["agent"], told = answer, len(owner.cards)
    assert (await ada.says("my locker 4417")).text == SORRY
    assert (await ben.says("Hello?")).text == SORRY
    [alert] = owner.cards[told:]
    assert cause in alert.plain
    assert not any(word in alert.plain + caplog.text for word in ("4417", "Ada", "10.1.2.3"))

    model.always["agent"] = "Back."
    assert (await ada.says("And now?")).text == "Back."


async def test_a_turn_that_fails_keeps_only_the_message_and_offers_retry(world, model, ada):
    model.will(call("remember", fact="Vegan"), "", "")
    assert (await ada.says("I'm vegan.")).buttons == ["Retry"]
    assert world.sql("SELECT text FROM notes") == []
    assert world.sql("SELECT text FROM messages ORDER BY id") == [
        ("I'm vegan.",),
        ("[No answer: the model service failed]",),
    ]
    assert (await ada.presses("Retry")).text == "OK."
    assert model.last.last == "I'm vegan."
    assert "already used" in await ada.presses("Retry")


async def test_a_message_that_itself_fails_a_turn_is_not_kept(world, model, ada):
    model.will(Fail(400, {"code": "content_filter"}))
    assert (await ada.says("Something filtered.")).buttons == []
    assert world.dump("messages") == {"messages": []}


async def test_a_request_that_is_too_long_is_trimmed_and_answered(model, ada):
    await ada.says("An earlier message.")
    model.will(Fail(400, {"code": "context_length_exceeded"}), "Fits.")
    assert (await ada.says("And this?")).text == "Fits."
    assert "An earlier message." not in model.last.text


async def test_reasoning_is_never_shown(model, ada):
    pieces = ["<th", "ink>secret plan</thi", "nk>\nThe answer."]
    model.will(
        sse(delta(reasoning_content="hm"), *(delta(content=p) for p in pieces), delta("stop"))
    )
    assert (await ada.says("Hi")).text == "The answer."


async def test_calls_without_ids_or_indexes_are_told_apart_and_extras_are_echoed(world, model, ada):
    def whole(fact, **more):
        return {"function": {"name": "remember", "arguments": json.dumps({"fact": fact})}, **more}

    signed = {"extra_content": {"signature": "abc"}}
    first = delta(reasoning_content="hm", tool_calls=[whole("One", **signed), whole("Two")])
    model.will(sse(first, delta(tool_calls=[whole("Three", id="x", index=0)]), delta("stop")))
    await ada.says("Hi")
    assert world.sql("SELECT text FROM notes") == [("One",), ("Two",), ("Three",)]
    echoed = model.last.body["messages"][2]
    assert echoed["reasoning_content"] == "hm"
    assert echoed["tool_calls"][0]["extra_content"] == {"signature": "abc"}


async def test_a_slow_answer_is_previewed(world, model, ada, monkeypatch):
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    previews = world.messenger.previews[ada.address.chat]

    async def slowly(seen):
        await eventually(lambda: previews)
        return "At last."

    model.will(slowly)
    assert (await ada.says("Hi")).text == "At last."
    assert previews[0] == ""


async def test_model_calls_are_capped_unless_limits_are_off(world, model, ada, ben):
    inside, most = set(), []

    async def count(seen):
        inside.add(seen)
        most.append(len(inside))
        await asyncio.sleep(0.05)
        inside.remove(seen)
        return "OK."

    model.always["agent"] = count
    await world.restart(inglenook_model_calls=1)
    await asyncio.gather(ada.says("One"), ben.says("Two"))
    assert most == [1, 1]

    await world.restart(inglenook_limits="off")
    model.will(lambda seen: _when(lambda: len(most) == 3, "Both ran at once."))
    await asyncio.gather(ada.says("One"), ben.says("Two"))
    assert "Both ran at once." in ada.cards.text + ben.cards.text


async def _when(condition, answer):
    await eventually(condition)
    return answer


@pytest.mark.parametrize(("then", "whole"), [("More?", "It is 80.\n\nMore?"), ("", "It is 80.")])
async def test_an_answer_beside_a_note_is_not_lost(model, ada, then, whole):
    noting = {"index": 0, "id": "a", "function": {"name": "remember", "arguments": '{"fact": "x"}'}}
    model.will(sse(delta(content="It is 80."), delta("tool_calls", tool_calls=[noting])), then)
    assert (await ada.says("Price?")).text == whole


async def test_an_answer_that_was_cut_off_says_so(model, ada):
    model.will(sse(delta("length", content="Do not take more than")))
    assert "cut short" in await ada.says("Dose?")


@pytest.mark.parametrize(
    "answer",
    [
        Fail(400, {"code": "content_filter", "message": "Filtered: 'my locker 4417'"}),
        Fail(403, {"message": 'Your input was flagged for "self-harm".', "code": 403}),
        sse(delta("content_filter")),
    ],
)
async def test_a_content_filter_is_named_and_not_asked_again(model, owner, ada, answer, caplog):
    model.always["agent"], asked = answer, len(model.seen)
    assert "content filter" in await ada.says("my locker 4417")
    assert len(model.seen) == asked + 1
    assert "content filter" in owner.cards[-1].plain
    assert "4417" not in owner.cards.text + caplog.text


async def test_the_log_has_a_refusals_status_and_code(model, ada, caplog):
    model.will(Fail(403, {"code": "unsupported_country_region_territory", "message": "4417"}))
    await ada.says("Hi")
    assert "status 403, unsupported_country_region_territory" in caplog.text
    assert "4417" not in caplog.text


async def test_a_model_that_only_comments_is_asked_once_more(world, model, ada):
    await world.restart(inglenook_model_api="responses")
    item = {"type": "message", "role": "assistant", "phase": "commentary"}
    comment = sse(
        {"type": "response.output_item.added", "item": item},
        {"type": "response.output_text.delta", "delta": "Let me see."},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {}},
    )
    model.will(comment, "It is 80.")
    assert (await ada.says("Price?")).text == "It is 80."


async def test_a_call_written_as_text_is_made_and_never_shown(world, model, ada):
    model.quirks = quirks.WithoutAToolParser()
    for fact, more in (("Tall", {}), ("Vegan", {"replaces": "null"})):
        model.will(call("remember", fact=fact, **more), "Noted.")
        assert (await ada.says(f"{fact}.")).text == "Noted."
    assert world.sql("SELECT text FROM notes ORDER BY id") == [("Tall",), ("Vegan",)]


@pytest.mark.parametrize(
    ("capabilities", "is_told"), [(["tools"], True), (["tools", "vision"], False)]
)
async def test_on_ollama_whoever_sends_a_picture_is_told_if_it_cannot_be_seen(
    model, ada, capabilities, is_told
):
    model.quirks = quirks.Ollama(capabilities)
    heard = await ada.attaches("rash.png", picture().getvalue(), "What is this?")
    assert ("cannot see pictures" in heard) is is_told
    assert bool(model.last.pictures) is not is_told


async def test_the_builder_works_on_a_server_that_refuses_its_schema(world, model):
    model.quirks = quirks.Anthropic()
    heard = await world.colleague("Olga").builds(name="Clinic", instructions="x", tools="null")
    assert "Built version 1" in heard
    assert "response_format" not in model.requests("BuilderAnswer")[-1].body
    assert model.requests("Checks")[-1].body["response_format"]["type"] == "json_schema"
