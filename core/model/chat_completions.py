"""The Chat Completions wire format, as compatible servers speak it."""

import secrets

import orjson

from core.model.exchange import Call, Json, Reply, Request, Result, Said, Schema, Usage

_THOUGHTS = ("reasoning_content", "reasoning")


def body(request: Request) -> Json:
    instructions = request.instructions
    options: Json = {"stream_options": {"include_usage": True}}
    if request.tools:
        options["tools"] = [_tool(tool) for tool in request.tools]
    if answer := request.answer:
        schema = {"name": answer.name, "schema": answer.parameters, "strict": True}
        options["response_format"] = {"type": "json_schema", "json_schema": schema}
        # Some servers ignore the format, and others enforce it without showing it to the model.
        shape = orjson.dumps(answer.parameters).decode()
        instructions += f"\n\nAnswer with one JSON object of this schema:\n{shape}"
    messages: list[Json] = [{"role": "system", "content": instructions}]
    for message in request.messages:
        match message:
            case Said(role, text, pictures) if pictures:
                parts: list[Json] = [{"type": "text", "text": text}] if text else []
                parts += [{"type": "image_url", "image_url": {"url": p.url}} for p in pictures]
                messages.append({"role": role, "content": parts})
            case Said(role, text):
                messages.append({"role": role, "content": text})
            case Result(call_id, text):
                messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
            case Reply():
                messages += message.echo
    return {"messages": messages, **options}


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
            self._usage.tokens_in = used.get("prompt_tokens") or 0
            self._usage.tokens_out = used.get("completion_tokens") or 0
        for choice in chunk.get("choices") or ():
            self.finished |= bool(choice.get("finish_reason"))
            self.is_cut |= choice.get("finish_reason") in ("length", "content_filter")
            for name, value in (choice.get("delta") or {}).items():
                if not value:
                    continue
                if name in ("content", "refusal"):
                    self.text += value
                elif name == "tool_calls":
                    for fragment in value:
                        self._take_call(fragment)
                elif name in _THOUGHTS:
                    self._extras[name] = self._extras.get(name, "") + value
                elif name == "reasoning_details":
                    self._extras.setdefault(name, []).extend(value)

    def _take_call(self, fragment: Json) -> None:
        index, call_id = fragment.get("index"), fragment.get("id")
        function = fragment.get("function") or {}
        call = self._by_index.get(index)
        # Some servers leave out the index or the id, or give every call the same index.
        if call is None or (call_id != call["id"] if call_id else function.get("name")):
            call = self._by_index[index] = {
                "id": call_id or f"call_{secrets.token_hex(8)}",
                "type": "function",
                "function": {"name": "", "arguments": ""},
            }
            self._calls.append(call)
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""
        if extra := fragment.get("extra_content"):
            call["extra_content"] = extra

    def reply(self) -> Reply:
        calls = [Call(call["id"], **call["function"]) for call in self._calls]
        echo = {"role": "assistant", "content": self.text, **self._extras}
        if calls:
            echo["tool_calls"] = self._calls
        return Reply(self.text, calls, self._usage, [echo])
