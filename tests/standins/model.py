"""A model server that speaks both of OpenAI's APIs, and answers from a script."""

import base64
import inspect
import itertools
import json
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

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


@dataclass
class Fail:
    status: int
    error: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Sent as the stream's body, whatever it is."""

    body: bytes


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
            if line.startswith(("Agent: ", "Page after: "))
        ]
        return {
            "evidence": said[-1].partition(": ")[2],
            "happened": "It answered.",
            "verdict": word,
        }

    return judge


DOWN = Fail(500, {"message": "internal secret at 10.1.2.3", "type": "server_error"})
NO_CREDIT = Fail(429, {"type": "insufficient_quota", "code": "credit_balance_exhausted"})


@dataclass
class Heard:
    name: str
    content: bytes
    model: str
    languages: list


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
        self.results = [
            item.get("output") or item["content"]
            for item in items
            if item.get("role") == "tool" or item.get("type") == "function_call_output"
        ]
        described = [tool.get("function", tool) for tool in body.get("tools", ())]
        self.tools = {tool["name"]: tool["parameters"] for tool in described}
        shape = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get(
            "format"
        )
        self.kind = shape["name"] if shape else "agent"


class ModelServer:
    def __init__(self):
        self.seen = []
        self.embedded = []
        self.transcribed = []
        self.refused = []
        self.is_blind = False
        self.meanings = []  # Groups of words that embed alike.
        self.always = {
            "agent": "OK.",
            "BuilderAnswer": {"reply": "Tell me more.", "build": None},
            "Checks": {"checks": []},
            "FollowUp": {"message": None},
            "Judgement": verdict("passed"),
        }
        self._script = defaultdict(deque)
        self._ids = itertools.count(1)
        self.app = web.Application(client_max_size=2**26, middlewares=[self._authorised])
        self.app.router.add_post("/v1/chat/completions", self._complete)
        self.app.router.add_post("/v1/responses", self._complete)
        self.app.router.add_post("/v1/embeddings", self._embed)
        self.app.router.add_post("/v1/audio/transcriptions", self._transcribe)
        self.app.router.add_get("/v1/models", self._models)

    def will(self, *answers, kind="agent"):
        self._script[kind].extend(answers)

    def requests(self, kind="agent"):
        return [each for each in self.seen if each.kind == kind]

    @property
    def last(self):
        return self.requests()[-1]

    @web.middleware
    async def _authorised(self, request, handler):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(Fail(401, {"code": "invalid_api_key"}))
        return await handler(request)

    async def _models(self, request):
        listed = {"id": NAME, "object": "model", "created": 0, "owned_by": "tests"}
        return web.json_response({"object": "list", "data": [listed]})

    async def _embed(self, request):
        texts = (await request.json())["input"]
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

    async def _complete(self, request):
        body, is_chat = await request.json(), request.path.endswith("completions")
        if body["model"] not in (NAME, "judge"):
            return _error(Fail(404, {"code": "model_not_found"}))
        try:
            (check_chat if is_chat else check_responses)(body)
        except (Invalid, KeyError) as fault:
            self.refused.append(repr(fault))
            return _error(Fail(400, {"message": str(fault)}))
        seen = Seen(body)
        if seen.pictures and self.is_blind:
            return _error(Fail(400, {"message": "This model does not support image input."}))
        self.seen.append(seen)
        script = self._script[seen.kind]
        answer = script.popleft() if script else self.always[seen.kind]
        while callable(answer):
            answer = answer(seen)
            answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, Fail):
            return _error(answer)
        if not isinstance(answer, Raw):
            text = "" if isinstance(answer, Calls) else answer
            text = text if isinstance(text, str) else json.dumps(text)
            made = [
                (f"call_{next(self._ids)}", tool, json.dumps(arguments))
                for tool, arguments in getattr(answer, "calls", ())
            ]
            answer = sse(*(_chunks(text, made) if is_chat else _events(text, made)))
        return web.Response(body=answer.body, content_type="text/event-stream")


def sse(*events):
    lines = (
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in events
    )
    return Raw("".join(f"data: {line}\n\n" for line in lines).encode())


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def _error(fail):
    body = {"error": {"message": "Refused.", **fail.error}}
    return web.json_response(body, status=fail.status, headers={"retry-after-ms": "1"})


def _thirds(text):
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def _chunks(text, made):
    yield delta(role="assistant", content=None)
    yield from (delta(content=piece) for piece in _thirds(text))
    for index, (call_id, name, arguments) in enumerate(made):
        function = {"name": name, "arguments": ""}
        yield delta(tool_calls=[{"index": index, "id": call_id, "function": function}])
        for piece in _thirds(arguments):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield delta("tool_calls" if made else "stop")
    yield {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
    yield "[DONE]"


def _events(text, made):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    yield {"type": "response.output_item.added", "item": {**thought, "encrypted_content": "wh"}}
    yield {"type": "response.output_item.done", "item": {**thought, "encrypted_content": "whole"}}
    if text:
        message = {"type": "message", "role": "assistant", "phase": "final_answer"}
        yield {"type": "response.output_item.added", "item": {**message, "content": []}}
        yield from ({"type": "response.output_text.delta", "delta": p} for p in _thirds(text))
        content = [{"type": "output_text", "text": text, "annotations": []}]
        yield {"type": "response.output_item.done", "item": {**message, "content": content}}
    for call_id, name, arguments in made:
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
        yield {"type": "response.output_item.done", "item": item}
    used = {"input_tokens": 100, "output_tokens": 10}
    yield {"type": "response.completed", "response": {"usage": used}}
