"""The Chat Completions wire format, as compatible servers speak it."""

import secrets
from collections.abc import Sequence
from typing import Any

from core.model.dialect import Dialect
from core.model.exchange import Call, Json, Reply, Request, Result, Said, Schema, Usage
from core.model.failures import broken_stream

_STREAMED_IN_PIECES = ("reasoning_content", "reasoning")
# What Gemini documents for calls that it did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NO_REASONING = "(not recorded)"


def body(request: Request, dialect: Dialect) -> Json:
    messages: list[Json] = [{"role": "system", "content": dialect.instructions(request)}]
    for message in request.messages:
        match message:
            case Said(role, text, pictures) if pictures:
                parts: list[Json] = [{"type": "text", "text": text}] if text else []
                parts += [{"type": "image_url", "image_url": {"url": p.url}} for p in pictures]
                messages.append({"role": role, "content": parts})
            case Said("assistant", text):
                messages.append(_fitted(_assistant(text, ()), dialect))
            case Said(role, text):
                messages.append({"role": role, "content": text})
            case Result(call_id, text):
                messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
            case Reply(text, calls, echo=echo):
                messages.append(_fitted(echo[0] if echo else _assistant(text, calls), dialect))
    whole: Json = {"messages": messages}
    if "stream_options" not in dialect.refused_fields:
        whole["stream_options"] = {"include_usage": True}
    if request.tools:
        whole["tools"] = [_tool(tool) for tool in request.tools]
    if (answer := request.answer) and dialect.format != "none":
        whole["response_format"] = {"type": dialect.format}
        if dialect.format == "json_schema":
            schema = {"name": answer.name, "schema": answer.parameters, "strict": True}
            whole["response_format"]["json_schema"] = schema
    return whole


def _assistant(text: str, calls: Sequence[Call]) -> Json:
    message: Json = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.sound_arguments},
            }
            for call in calls
        ]
    return message


def _fitted(message: Json, dialect: Dialect) -> Json:
    """Fills in what a server wants of an assistant's message and another model never wrote."""
    if dialect.wants_reasoning:
        message = {"reasoning_content": _NO_REASONING, **message}
    if dialect.wants_signatures and (calls := message.get("tool_calls")):
        message = {
            **message,
            "tool_calls": [{"extra_content": _NO_SIGNATURE, **calls[0]}, *calls[1:]],
        }
    if dialect.refused_fields:
        message = {name: v for name, v in message.items() if name not in dialect.refused_fields}
    return message


def _tool(tool: Schema) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": {**function, "strict": tool.strict}}


class Stream:
    def __init__(self) -> None:
        self.text = ""
        self.finished = False
        self.is_cut = False
        self._calls: list[Json] = []
        self._by_index: dict[int | None, Json] = {}
        self._extras: Json = {}
        self._usage = Usage()

    def take(self, chunk: Json) -> None:
        if used := chunk.get("usage"):
            self._usage.tokens_in = tokens_in = used.get("prompt_tokens") or 0
            # Some servers count reasoning only in the total.
            rest = (used.get("total_tokens") or 0) - tokens_in
            self._usage.tokens_out = max(used.get("completion_tokens") or 0, rest)
        for choice in chunk.get("choices") or ():
            if reason := choice.get("finish_reason"):
                if reason in ("error", "insufficient_system_resource"):
                    raise broken_stream()
                self.finished = True
                self.is_cut |= reason in ("length", "content_filter")
            for name, value in (choice.get("delta") or {}).items():
                if value and name != "role":
                    self._take_field(name, value)

    def _take_field(self, name: str, value: Any) -> None:
        if name in ("content", "refusal"):
            self.text += value
        elif name == "tool_calls":
            for fragment in value:
                self._take_call(fragment)
        elif name in _STREAMED_IN_PIECES:
            self._extras[name] = self._extras.get(name, "") + value
        elif isinstance(value, list):
            self._extras.setdefault(name, []).extend(value)
        else:
            self._extras[name] = value

    def _take_call(self, fragment: Json) -> None:
        index, call_id = fragment.get("index"), fragment.get("id")
        function = fragment.get("function") or {}
        call = self._by_index.get(index)
        # Some servers leave out the index or the id, or give every call the same index.
        if call is None or (call_id != call["id"] if call_id else function.get("name")):
            call = self._by_index[index] = {
                "id": call_id or f"call_{secrets.token_hex(8)}",
                "name": "",
                "arguments": "",
            }
            self._calls.append(call)
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += function.get("arguments") or ""
        if extra := fragment.get("extra_content"):
            call["extra_content"] = extra

    def reply(self) -> Reply:
        calls = [Call(each["id"], each["name"], each["arguments"] or "{}") for each in self._calls]
        echo = _assistant(self.text, calls) | self._extras
        for echoed, received in zip(echo.get("tool_calls", ()), self._calls, strict=True):
            if "extra_content" in received:
                echoed["extra_content"] = received["extra_content"]
        return Reply(self.text, calls, self._usage, [echo])
