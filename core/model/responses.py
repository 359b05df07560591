"""The Responses wire format, which OpenAI's own models need for tools."""

from core.model.exchange import Call, Json, Reply, Request, Result, Said, Usage


def body(request: Request) -> Json:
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
                items += message.echo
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
    if answer := request.answer:
        shape = {"type": "json_schema", "name": answer.name, "schema": answer.parameters}
        options["text"] = {"format": {**shape, "strict": True}}
    return {"instructions": request.instructions, "input": items, **options}


class Stream:
    def __init__(self) -> None:
        self.text = ""
        self.finished = False
        self.is_cut = False
        self._items: list[Json] = []
        self._usage = Usage()

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_item.added" if event["item"].get("phase") == "final_answer":
                self.text = ""  # What came before was commentary.
            case "response.output_text.delta" | "response.refusal.delta":
                self.text += event["delta"]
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
