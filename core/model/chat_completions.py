"""The wire format of the Chat Completions API, as OpenAI-compatible servers implement it."""

from collections.abc import Sequence
from typing import Any

import orjson

from core.model.dialect import Dialect
from core.model.failures import broken_stream
from core.model.schemas import loosened, object_in, repaired_arguments
from core.model.server import END
from core.model.types import (
    FailureKind,
    Item,
    Json,
    Message,
    ModelFailure,
    ModelRequest,
    Reply,
    Schema,
    ToolCall,
    ToolResult,
    Usage,
    new_call_id,
)

PATH = "/chat/completions"

_STREAMED_IN_PIECES = ("reasoning_content", "reasoning")
_CUT_BY = {
    "length": FailureKind.CAPPED,
    "model_length": FailureKind.CAPPED,
    "content_filter": FailureKind.FILTERED,
}
# The placeholder that Gemini documents for tool calls that it did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NO_REASONING = "(not recorded)"
_FILLER = "(continue)"
# These two limits bound the work for a stream that is designed to be slow to parse.
_MOST_CALLS = 128
_MOST_CHARACTERS_PARSED = 10_000_000


def body(request: ModelRequest, dialect: Dialect) -> Json:
    """Builds the JSON body of a request."""
    payload: Json = {"messages": _messages(request, dialect)}
    if "stream_options" not in dialect.refused_fields:
        payload["stream_options"] = {"include_usage": True}
    if max_tokens := dialect.max_tokens_of(request):
        payload[dialect.max_tokens_field] = max_tokens
    if effort := dialect.effort_of(request):
        payload["reasoning_effort"] = effort
    if request.tools:
        payload["tools"] = [_tool(tool, dialect) for tool in request.tools]
    if (answer := request.answer) and (format_ := dialect.format_of(answer)) != "none":
        payload["response_format"] = {"type": format_}
        if format_ == "json_schema":
            schema = {"name": answer.name, "schema": answer.parameters, "strict": True}
            payload["response_format"]["json_schema"] = schema
    return payload


def _messages(request: ModelRequest, dialect: Dialect) -> list[Json]:
    instructions = dialect.instructions(request)
    if dialect.has_system_role:
        messages = [{"role": "system", "content": instructions}]
        conversation = request.messages
    else:
        messages = []
        conversation = [Message("user", instructions), *request.messages]
    for each in _joined(conversation):
        message = _message(each, dialect)
        if dialect.wants_alternating_roles:
            roles = (messages[-1]["role"] if messages else "", message["role"])
            if roles == ("tool", "user"):
                messages.append(_message(Message("assistant", _FILLER), dialect))
            elif roles in (("system", "assistant"), ("assistant", "assistant")):
                messages.append(_message(Message("user", _FILLER), dialect))
        messages.append(message)
    return messages


def _joined(messages: Sequence[Item]) -> list[Item]:
    """Merges consecutive messages of the same role, because many chat templates reject them."""
    joined: list[Item] = []
    for each in messages:
        last = joined[-1] if joined else None
        if isinstance(each, Message) and isinstance(last, Message) and last.role == each.role:
            text = f"{last.text}\n\n{each.text}"
            joined[-1] = Message(each.role, text, (*last.pictures, *each.pictures))
        else:
            joined.append(each)
    return joined


def _message(message: Item, dialect: Dialect) -> Json:
    match message:
        case Message(role, text, pictures) if pictures:
            parts: list[Json] = [{"type": "text", "text": text}] if text else []
            parts += [{"type": "image_url", "image_url": {"url": p.url}} for p in pictures]
            return {"role": role, "content": parts}
        case Message("assistant", text):
            return _adapted(_assistant(text, ()), dialect)
        case Message(role, text):
            return {"role": role, "content": text}
        case ToolResult(call_id, text):
            return {"role": "tool", "tool_call_id": call_id, "content": text}
        case Reply(text, calls, echo=echo):
            return _adapted(echo[0] if echo else _assistant(text, calls), dialect)


def _assistant(text: str, calls: Sequence[ToolCall]) -> Json:
    message: Json = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.valid_arguments},
            }
            for call in calls
        ]
    return message


def _adapted(message: Json, dialect: Dialect) -> Json:
    """Adapts an assistant message to the server, even if another model wrote it.

    Adds placeholders for the fields that the server requires, and drops those that it rejects.
    """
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


def _tool(tool: Schema, dialect: Dialect) -> Json:
    function: Json = {"name": tool.name, "description": tool.description}
    if dialect.wants_loose_tools:
        function["parameters"] = loosened(tool.parameters)
    else:
        function |= {"parameters": tool.parameters, **({"strict": True} if tool.strict else {})}
    return {"type": "function", "function": function}


class ChatStream:
    """Builds a reply from the chunks of a Chat Completions stream."""

    def __init__(self) -> None:
        self.text = ""
        self.finished = False
        self.fingerprint: str | None = None
        self._cut_by: FailureKind | None = None
        self._calls: list[Json] = []
        self._by_index: dict[int | None, Json] = {}
        self._characters_parsed = 0
        self._extras: Json = {}
        self._usage = Usage()

    def take(self, chunk: Json) -> None:
        """Adds one chunk of the stream to the reply."""
        if chunk is END:  # Some servers never give a finish reason.
            self.finished |= bool(self.text or self._calls)
        self.fingerprint = self.fingerprint or chunk.get("system_fingerprint")
        if used := chunk.get("usage"):
            self._usage.tokens_in = tokens_in = used.get("prompt_tokens") or 0
            # Some servers count reasoning only in the total.
            rest = (used.get("total_tokens") or 0) - tokens_in
            self._usage.tokens_out = max(used.get("completion_tokens") or 0, rest)
            self._usage.note_cache(used.get("prompt_tokens_details"))
        for choice in chunk.get("choices") or ():
            if reason := choice.get("finish_reason"):
                if reason in ("error", "insufficient_system_resource"):
                    raise broken_stream()
                self.finished = True
                self._cut_by = self._cut_by or _CUT_BY.get(reason)
            # Some servers repeat the whole answer as a message next to the last delta.
            is_whole = "delta" not in choice and not (self.text or self._calls)
            for name, value in (choice.get("message" if is_whole else "delta") or {}).items():
                if value and name != "role":
                    self._take_field(name, value)

    def _take_field(self, name: str, value: Any) -> None:
        if name == "content" and isinstance(value, list):  # The other parts are reasoning.
            self.text += "".join(part["text"] for part in value if part.get("type") == "text")
        elif name in ("content", "refusal"):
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
        function = fragment.get("function") or {}
        name = function.get("name")
        arguments = function.get("arguments") or ""
        call = self._call_of(fragment.get("index"), fragment.get("id"), name)
        call["name"] = name or call["name"]
        if not isinstance(arguments, str):
            arguments = orjson.dumps(arguments).decode()
        call["arguments"] += arguments
        if extra := fragment.get("extra_content"):
            call["extra_content"] = extra

    def _call_of(self, index: int | None, call_id: str | None, name: str | None) -> Json:
        """Finds the call that a fragment belongs to, or begins a new one.

        No single field can be trusted. Servers leave out the index or the id, give every call the
        same index or id, change the id on each fragment, or repeat the name on each.
        """
        call = self._by_index.get(index)
        if call_id and (call is None or call_id != call["given_id"]):
            same_id = (each for each in self._calls if each["given_id"] == call_id)
            unfinished = (each for each in same_id if not self._is_complete(each))
            call = next(unfinished, None if name else call)
        elif call and name and (name != call["name"] or (not call_id and self._is_complete(call))):
            call = None if call["name"] else call
        if call is None:
            if len(self._calls) == _MOST_CALLS:
                raise ModelFailure(FailureKind.NONSENSE)
            is_unique = call_id and all(each["id"] != call_id for each in self._calls)
            call = {"id": call_id if is_unique else new_call_id(), "given_id": call_id}
            self._calls.append(call := call | {"name": "", "arguments": ""})
        self._by_index[index] = call
        return call

    def _is_complete(self, call: Json) -> bool:
        arguments = call["arguments"]
        if "}" not in arguments[-20:]:
            return False
        self._characters_parsed += len(arguments)
        if self._characters_parsed > _MOST_CHARACTERS_PARSED:
            raise ModelFailure(FailureKind.NONSENSE)
        return object_in(arguments.strip()) is not None

    def reply(self) -> Reply:
        calls = [
            ToolCall(each["id"], each["name"], repaired_arguments(each["arguments"], {}))
            for each in self._calls
        ]
        echo = _assistant(self.text, calls) | self._extras
        for echoed, received in zip(echo.get("tool_calls", ()), self._calls, strict=True):
            if "extra_content" in received:
                echoed["extra_content"] = received["extra_content"]
        return Reply(self.text, calls, self._usage, [echo], cut_by=self._cut_by)
