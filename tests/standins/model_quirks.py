"""How compatible servers depart from OpenAI's Chat Completions. Set one as `model.quirks`."""

import json

THOUGHT = "Let me think about the secret plan."


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def thirds(text):
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def _assistants(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


class Plain:
    """Takes whatever a test's own stream has put in an assistant's message."""

    def objection(self, body):
        """What the server says in a 400."""

    def worded(self, text, body):
        return text

    def thoughts(self):
        return []

    def calls(self, made):
        for index, (call_id, name, arguments) in enumerate(made):
            function = {"name": name, "arguments": ""}
            yield delta(tool_calls=[{"index": index, "id": call_id, "function": function}])
            for piece in thirds(arguments):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])

    def ending(self, made, body):
        yield delta("tool_calls" if made else "stop")
        if body.get("stream_options", {}).get("include_usage"):
            yield {"choices": [], "usage": self.usage(body)}

    def usage(self, body):
        return {"prompt_tokens": 100, "completion_tokens": 10}

    def chunks(self, text, made, body):
        yield delta(role="assistant", content=None)
        yield from self.thoughts()
        yield from (delta(content=piece) for piece in thirds(self.worded(text, body)))
        yield from self.calls(made)
        yield from self.ending(made, body)
        yield "[DONE]"


class Strict(Plain):
    """Refuses other providers' fields."""

    own_fields = ()

    def objection(self, body):
        known = {"role", "content", "tool_calls", "id", "type", "function", *self.own_fields}
        for message in _assistants(body):
            for each in (message, *message.get("tool_calls", ())):
                if unknown := each.keys() - known:
                    return f"property '{unknown.pop()}' is unsupported"
        return self.own_objection(body)

    def own_objection(self, body):
        return None


class Ollama(Strict):
    own_fields = ("reasoning",)

    def thoughts(self):
        return [delta(content="", reasoning=piece) for piece in thirds(THOUGHT)]

    def calls(self, made):
        """Whole, and all with the same index."""
        for call_id, name, arguments in made:
            function = {"name": name, "arguments": arguments}
            yield delta(tool_calls=[{"index": 0, "id": call_id, "function": function}])

    def usage(self, body):
        return {"prompt_tokens": min(4096, len(json.dumps(body)) // 4), "completion_tokens": 10}


class Vllm(Strict):
    own_fields = ("reasoning",)

    def thoughts(self):
        return [delta(reasoning=piece) for piece in thirds(THOUGHT)]


class VllmWithoutFlags(Strict):
    """With no reasoning parser either, and a template that opens the reasoning in the prompt."""

    def own_objection(self, body):
        if body.get("tools"):
            return '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
        return None

    def worded(self, text, body):
        return f"{THOUGHT}\n</think>\n\n{text}"


class LlamaCpp(Strict):
    own_fields = ("reasoning_content",)

    def thoughts(self):
        return [delta(reasoning_content=piece) for piece in thirds(THOUGHT)]


class DeepSeek(LlamaCpp):
    def own_objection(self, body):
        wanted = body.get("response_format", {}).get("type")
        if wanted == "json_schema":
            return "This response_format type is unavailable now"
        if wanted and "json" not in json.dumps(body["messages"]).lower():
            return "Prompt must contain the word 'json' in some form"
        calling = [message for message in _assistants(body) if message.get("tool_calls")]
        if not all(message.get("reasoning_content") for message in calling):
            return "The `reasoning_content` in the thinking mode must be passed back to the API."
        return None


class Gemini(Strict):
    own_fields = ("extra_content",)
    signed = {"google": {"thought_signature": "c2lnbmVk"}}  # noqa: RUF012

    def own_objection(self, body):
        waived = {"google": {"thought_signature": "skip_thought_signature_validator"}}
        for message in _assistants(body):
            for first in message.get("tool_calls", ())[:1]:
                if first.get("extra_content") not in (self.signed, waived):
                    return "Function call is missing a thought_signature in functionCall parts."
        return None

    def calls(self, made):
        whole = [{"id": "", "function": {"name": n, "arguments": a}} for _, n, a in made]
        if whole:
            yield delta(tool_calls=[{**whole[0], "extra_content": self.signed}, *whole[1:]])

    def ending(self, made, body):
        used = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 150}
        yield {**delta("stop"), "usage": used}


class OpenRouter(Strict):
    own_fields = ("reasoning", "reasoning_details")
    details = (
        {"type": "reasoning.text", "text": THOUGHT, "index": 0},
        {"type": "reasoning.encrypted", "data": "c2VhbGVk", "index": 1},
    )

    def own_objection(self, body):
        for message in _assistants(body):
            if "reasoning" in message and message.get("reasoning_details") != list(self.details):
                return "Reasoning details must be preserved in each request."
        return None

    def thoughts(self):
        return [delta(reasoning=d.get("text"), reasoning_details=[d]) for d in self.details]


class Anthropic(Strict):
    """Ignores the format, so its model knows a schema only from the prompt."""

    def own_objection(self, body):
        if any(message["role"] == "system" for message in body["messages"][1:]):
            return "a later system message would be moved to the top"
        return None

    def worded(self, text, body):
        if "response_format" not in body:
            return text
        if '"properties"' not in body["messages"][0]["content"]:
            return "Certainly. What would you like to know?"
        return f"Here it is:\n```json\n{text}\n```"


class Minimal(Strict):
    """Has no formats and no usage, and refuses a field that it sent itself."""

    def own_objection(self, body):
        for name in ("stream_options", "response_format"):
            if name in body:
                return f"{name}: Extra inputs are not permitted"
        return None

    def thoughts(self):
        return [delta(channel="final")]
