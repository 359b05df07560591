"""A model server that speaks both of OpenAI's APIs, and answers from a script."""

import asyncio
import base64
import copy
import inspect
import itertools
import json
from collections import defaultdict, deque
from dataclasses import dataclass

from aiohttp import web
from openai.types import EmbeddingCreateParams

from tests.standins import openai_types
from tests.standins.model_quirks import Fail, Plain, delta
from tests.standins.model_rules import (
    Invalid,
    check_chat,
    check_responses,
    check_transcription,
    parts,
    picture_url,
)

KEY = "stand-in-key"
NAME = "stand-in-model"
TRANSCRIBER = "gpt-transcribe"


@dataclass
class Calls:
    calls: list
    text: str = ""


@dataclass
class Raw:
    """Sent as the stream's body, whatever it is."""

    body: bytes


class Live:
    """A stream in steps: a Raw is sent, a function is awaited, and CUT drops the connection."""

    def __init__(self, *steps):
        self.steps = steps


CUT = object()


async def silence(seen=None):
    """As an answer, not even the headers come. As a step, the stream stalls there."""
    await asyncio.Event().wait()


def half(text):
    """The start of an answer, on either API."""
    return sse({**delta(content=text), "type": "response.output_text.delta", "delta": text})


def call(tool, /, **arguments):
    return Calls([(tool, arguments)])


def calls(*each):
    return Calls([one for made in each for one in made.calls])


def build(reply="Built.", **fields):
    return {"reply": reply, "build": fields}


def check(quote, *messages, kind="chat", expected="It does that.", **more):
    return {"kind": kind, "quote": quote, "messages": list(messages), "expected": expected, **more}


def verdict(word):
    """A judge that cites the agent's last words."""

    def judge(seen):
        said = [
            line
            for line in json.loads(seen.first)["transcript"]
            if line.startswith(("Agent: ", "Агент: ", "Agente: ", "Page after: "))
        ]
        return {
            "evidence": said[-1].partition(": ")[2],
            "happened": "It answered.",
            "verdict": word,
        }

    return judge


def _untranslated(seen):
    return json.loads(seen.first)["phrases"]


_PASSING = verdict("passed")
DOWN = Fail(500, {"message": "internal secret at 10.1.2.3", "type": "server_error"})
NO_CREDIT = Fail(429, {"type": "insufficient_quota", "code": "credit_balance_exhausted"})


@dataclass
class Heard:
    name: str
    content: bytes
    model: str
    languages: list


def _opens_a_turn(item):
    return item.get("role") == "user" and parts(item)[0].get("text", "").count("</context>\n")


def _results(items):
    return [
        item.get("output") or item["content"]
        for item in items
        if item.get("role") == "tool" or item.get("type") == "function_call_output"
    ]


class Seen:
    """One request, whichever API it came through."""

    def __init__(self, body):
        self.body = body
        self.text = json.dumps(body, ensure_ascii=False)
        items = body.get("messages") or body["input"]
        self.instructions = body.get("instructions") or items[0]["content"]
        said = [parts(item) for item in items if item.get("role") == "user"]
        asked = ["".join(part.get("text", "") for part in each) for each in said]
        urls = [picture_url(part) for each in said for part in each if "image_url" in part]
        self.pictures = [base64.b64decode(url.partition(",")[2]) for url in urls]
        self.first = asked[0]
        self.context, _, self.last = asked[-1].rpartition("</context>\n")
        openings = (n for n, item in enumerate(items) if _opens_a_turn(item))
        turn = max(openings, default=0)
        self.earlier_results, self.results = _results(items[:turn]), _results(items[turn:])
        described = [tool.get("function", tool) for tool in body.get("tools", ())]
        self.tools = {tool["name"]: tool["parameters"] for tool in described}
        shape = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get(
            "format"
        )
        self.kind = shape.get("name", "agent") if shape else "agent"
        if self.kind == "agent" and '"$defs":{"Build"' in str(self.instructions):
            self.kind = "BuilderAnswer"  # The server has refused its format.


class ModelServer:
    def __init__(self):
        self.seen = []
        self.embedded = []
        self.transcribed = []
        self.refused = []
        self.is_blind = False
        self.quirks = Plain()
        self.objections = []  # The quirks', which a client may learn from.
        self.names = [NAME, "judge"]
        self.key = KEY
        self.keys_seen = set()
        self.meanings = []  # Groups of words that embed alike.
        self.always = {
            "agent": "OK.",
            "BuilderAnswer": {"reply": "Tell me more.", "build": None},
            "Checks": {"checks": []},
            "FollowUp": {"message": None},
            "Judgement": _PASSING,
            "Judgements": self._judge_each,
            "Phrases": _untranslated,
        }
        self._script = defaultdict(deque)
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26, middlewares=[self._authorised])
        self.app.router.add_post("/v1/chat/completions", self._complete)
        self.app.router.add_post("/v1/responses", self._complete)
        self.app.router.add_post("/v1/embeddings", self._embed)
        self.app.router.add_post("/v1/audio/transcriptions", self._transcribe)
        self.app.router.add_get("/v1/models", self._models)
        self.app.router.add_route("*", "/api/{what}", self._ollama)

    def will(self, *answers, kind="agent"):
        self._script[kind].extend(answers)

    def requests(self, kind="agent"):
        return [each for each in self.seen if each.kind == kind]

    @property
    def last(self):
        return self.requests()[-1]

    @web.middleware
    async def _authorised(self, request, handler):
        self.keys_seen.add(key := request.headers.get("Authorization", "").removeprefix("Bearer "))
        if key != self.key:
            return _error(Fail(401, {"code": "invalid_api_key"}))
        return await handler(request)

    async def _models(self, request):
        listed = {"id": NAME, "object": "model", "created": 0, "owned_by": "tests"}
        return web.json_response({"object": "list", "data": [listed]})

    async def _ollama(self, request):
        if (answer := self.quirks.own_api.get(request.match_info["what"])) is None:
            raise web.HTTPNotFound
        return web.json_response(answer)

    async def _embed(self, request):
        openai_types.check(EmbeddingCreateParams, body := await request.json())
        if body.get("encoding_format") == "base64":  # As some of OpenRouter's models answer.
            return web.json_response({"object": "list", "data": []})
        texts = body["input"]
        if not self.meanings or not all(texts):
            return _error(Fail(400 if self.meanings else 503))
        self.embedded.append(texts)
        vectors = [
            [float(any(word in text.lower() for word in group)) for group in self.meanings]
            for text in texts
        ]
        data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
        return web.json_response({"object": "list", "data": data, "model": "embedder"})

    async def _transcribe(self, request):
        """Hears the file's bytes as text. Failures are scripted with kind="transcription"."""
        form = await request.post()
        if form["model"] not in (NAME, TRANSCRIBER):
            return _error(Fail(404, {"code": "model_not_found"}))
        content = form["file"].file.read()
        try:
            check_transcription(form, content)
        except Invalid as fault:
            return _error(Fail(400, {"message": str(fault)}))
        if script := self._script["transcription"]:
            return _error(script.popleft())
        languages = form.getall("languages[]", [])
        self.transcribed.append(Heard(form["file"].filename, content, form["model"], languages))
        used = {"type": "tokens", "input_tokens": 20, "output_tokens": 5, "total_tokens": 25}
        return web.json_response({"text": content.decode(errors="replace"), "usage": used})

    def __repr__(self):
        # `always` holds one of our methods, and its repr is in the key of the shared launch.
        return "ModelServer"

    async def _answer(self, seen):
        script = self._script[seen.kind]
        answer = script.popleft() if script else self.always[seen.kind]
        while callable(answer):
            answer = answer(seen)
            answer = await answer if inspect.isawaitable(answer) else answer
        return answer

    async def _judge_each(self, seen):
        """Judges several checks as it would judge each alone."""
        given = []
        for case in json.loads(seen.first):
            alone = copy.copy(seen)
            alone.kind, alone.first = "Judgement", json.dumps(case, ensure_ascii=False)
            if isinstance(judgement := await self._answer(alone), dict):
                given.append({"number": case["number"], "judgement": judgement})
        return {"checks": given}

    async def _complete(self, request):
        body, is_chat = await request.json(), request.path.endswith("completions")
        if body["model"] not in self.names:
            return _error(Fail(404, {"code": "model_not_found"}))
        try:
            (check_chat if is_chat else check_responses)(body)
            openai_types.check_request("chat" if is_chat else "responses", body)
        except (Invalid, KeyError) as fault:
            self.refused.append(repr(fault))
            return _error(Fail(400, {"message": str(fault)}))
        objection = self.quirks.objection if is_chat else self.quirks.objection_on_responses
        if refusal := objection(body):
            fail = Fail(400, {"message": refusal}) if isinstance(refusal, str) else refusal
            self.objections.append(fail.error["message"])
            return _error(fail)
        seen = Seen(body)
        if seen.pictures and self.is_blind:
            return _error(Fail(400, {"message": "This model does not support image input."}))
        self.seen.append(seen)
        answer = await self._answer(seen)
        if isinstance(answer, Fail):
            return _error(answer)
        if isinstance(answer, Live):
            return await _stream(request, answer.steps)
        if not isinstance(answer, Raw):
            text = answer.text if isinstance(answer, Calls) else answer
            text = text if isinstance(text, str) else json.dumps(text)
            made = [
                (f"call_{next(self._ids)}", tool, json.dumps(arguments))
                for tool, arguments in getattr(answer, "calls", ())
            ]
            answer = sse(*(self.quirks.chunks if is_chat else self.quirks.events)(text, made, body))
        return web.Response(body=answer.body, content_type="text/event-stream")


async def _stream(request, steps):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for step in steps:
        if step is CUT:
            request.transport.close()
        elif isinstance(step, Raw):
            await response.write(step.body)
        else:
            await step()
    return response


def sse(*events):
    lines = (
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in events
    )
    return Raw("".join(f"data: {line}\n\n" for line in lines).encode())


def _error(fail):
    body = fail.wrapped({"message": "Refused.", **fail.error})
    return web.json_response(body, status=fail.status, headers=fail.headers)
