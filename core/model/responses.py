"""The Responses wire format, which OpenAI's own models need for tools."""

from core.model.dialect import Dialect
from core.model.exchange import Call, Json, Reply, Request, Result, Said, Usage


def body(request: Request, dialect: Dialect) -> Json:
    items: list[Json] = []
    for message in request.messages:
        match message:
            case Said(role, text, pictures) if pictures:
                parts: list[Json] = [{"type": "input_text", "text": text}] if text else []
                parts += [
                    {"type": "input_image", "image_url": p.url, "detail": "auto"} for p in pictures
                ]
                items.append({"role": role, "content": parts})
            case Said(role, text):
                items.append({"role": role, "content": text})
            case Result(call_id, text):
                items.append({"type": "function_call_output", "call_id": call_id, "output": text})
            case Reply():
                items += message.echo or _retold(message)
    options: Json = {"store": False}  # Or OpenAI keeps people's conversations.
    if request.tools:
        options["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": tool.strict,
            }
            for tool in request.tools
        ]
    if (answer := request.answer) and dialect.format != "none":
        shape: Json = {"type": dialect.format}
        if dialect.format == "json_schema":
            shape |= {"name": answer.name, "schema": answer.parameters, "strict": True}
        options["text"] = {"format": shape}
    return {"instructions": dialect.instructions(request), "input": items, **options}


def _retold(reply: Reply) -> list[Json]:
    """Another model's reply. A call with no item id needs no reasoning item before it."""
    said = [{"role": "assistant", "content": reply.text}] if reply.text else []
    return said + [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.sound_arguments,
        }
        for call in reply.calls
    ]


class Stream:
    def __init__(self) -> None:
        self.text = ""
        self.finished = False
        self.is_cut = False
        self._is_commentary = False
        self._items: list[Json] = []
        self._usage = Usage()

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                if not self._is_commentary:
                    self.text += event["delta"]
            case "response.output_item.added" if event["item"].get("type") == "message":
                phase = event["item"].get("phase")
                self._is_commentary = phase == "commentary"
                if phase == "final_answer":
                    self.text = ""  # What came before it was not the answer.
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self.finished, self.is_cut = True, event["type"] == "response.incomplete"
                used = event["response"].get("usage") or {}
                self._usage.tokens_in = used.get("input_tokens") or 0
                self._usage.tokens_out = used.get("output_tokens") or 0

    def reply(self) -> Reply:
        calls = [
            Call(item["call_id"], item["name"], item["arguments"])
            for item in self._items
            if item["type"] == "function_call"
        ]
        return Reply(self.text, calls, self._usage, self._items)
