"""The HTTP tools that an agent's owner has defined."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import httpx2
import orjson

from core.agents.definition.tools import PLACEHOLDER, Http, Parameter, identity_of, origin_of
from core.errors import Refusal
from core.model.types import Json, Schema, ToolCall
from core.runs.external import contents, readable
from core.runs.external.arguments import CallerParameters, arguments_of, check
from core.runs.external.calls import ExternalCall, look_up_of, perform_call
from core.runs.network import follow_redirects
from core.runs.results import NeedsConsent
from core.runs.run import Run
from core.runs.servers.faults import Fault, ServerFault, fault_of_status
from core.runs.tools.tool import BoundTool


def offer(run: Run, tool: Http) -> BoundTool:
    """Returns the HTTP tool, bound to this run."""
    from_caller = CallerParameters(tool.from_caller, _object_schema(tool.parameters))
    look_up = look_up_of(tool)

    async def use(call: ToolCall) -> str | NeedsConsent:
        written = _declared(arguments_of(call), from_caller.schema)
        check(written, from_caller.schema)
        credentials = await run.external.credentials(tool)
        caller = await run.external.caller_for(tool)
        url, body = _request(tool, from_caller.added_to(written, caller))

        async def perform() -> str:
            async with credentials.client(run.external.network, caller) as client:
                return await _send(run, client, tool.method, url, body)

        external_call = ExternalCall(
            call,
            readable.name_of(tool.name),
            origin_of(tool.url),
            readable.fields_of(written),
            perform,
            look_up,
            tool=tool.name,
            identity=identity_of(tool),
            redact=credentials.redacted,
        )
        return await perform_call(run, external_call)

    is_strict = _is_strict(tool.parameters)
    schema = Schema(tool.name, tool.description, from_caller.schema, is_strict, not is_strict)
    return BoundTool(schema, use, is_external=True, is_look_up=bool(look_up))


def _object_schema(parameters: Sequence[Parameter]) -> Json:
    return {
        "type": "object",
        "properties": {each.name: _schema(each) for each in parameters},
        "required": [each.name for each in parameters if each.required],
        "additionalProperties": False,
    }


def _schema(parameter: Parameter) -> Json:
    schema: Json = {} if parameter.type == "any" else {"type": parameter.type}
    if parameter.type == "object":
        schema |= _object_schema(parameter.fields) if parameter.fields else {"properties": {}}
    if parameter.options:
        schema["enum"] = list(parameter.options)
    if parameter.is_list:
        schema = {"type": "array", "items": schema}
    if parameter.can_be_null and schema:
        schema["type"] = [schema["type"], "null"]
        schema.get("enum", []).append(None)
    return {**schema, "description": parameter.description} if parameter.description else schema


def _is_strict(parameters: Sequence[Parameter]) -> bool:
    """Tells whether strict mode can hold these: each is required, and has a closed shape."""
    return all(
        each.required
        and (_is_strict(each.fields) if each.fields else each.type not in ("object", "any"))
        for each in parameters
    )


def _declared(value: Any, schema: Json) -> Any:
    """Returns the value without what the schema does not declare, such as a needless null."""
    if isinstance(value, list) and "items" in schema:
        return [_declared(each, schema["items"]) for each in value]
    if isinstance(value, dict) and schema.get("additionalProperties") is False:
        return {
            name: _declared(value[name], inner)
            for name, inner in schema["properties"].items()
            if name in value and (value[name] is not None or "null" in inner.get("type", "null"))
        }
    return value


def _request(tool: Http, arguments: Json) -> tuple[httpx2.URL, Any]:
    """Returns the URL and the JSON body, which is None if there is none."""
    in_url = PLACEHOLDER.findall(tool.url)
    for name in in_url:
        if arguments[name] in ("", ".", ".."):
            raise Refusal(f"{name} is not valid.")  # The URL would point to another path.
    url = httpx2.URL(PLACEHOLDER.sub(lambda m: quote(_as_text(arguments[m[1]]), safe=""), tool.url))
    rest = [each for each in tool.parameters if each.name in arguments and each.name not in in_url]
    whole_body = next((each for each in tool.parameters if each.sent_as == "whole_body"), None)
    has_fields = tool.method in ("POST", "PUT", "PATCH") and not whole_body
    body: Any = {} if has_fields else None
    if whole_body:
        body = arguments.get(whole_body.name)
    for each in rest:
        value = arguments[each.name]
        if has_fields and each.sent_as == "auto":
            body[each.name] = value
        elif each is not whole_body and value not in (None, []):
            values = value if isinstance(value, list) else [value]
            url = url.copy_merge_params({each.name: list(map(_as_text, values))})
    return url, body


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


async def _send(
    run: Run, client: httpx2.AsyncClient, method: str, url: httpx2.URL, body: Any
) -> str:
    response, blocked_url = await follow_redirects(
        client,
        await client.request(method, url, json=body),
        lambda to: (to.scheme, to.netloc) == (url.scheme, url.netloc),
    )
    if blocked_url:  # The key and the person's consent are valid only for this server.
        raise Refusal("The server redirected to another one, which is not followed.")
    media_type = contents.media_type_of(response)
    if contents.is_text(media_type) or not (media_type and response.content):
        text = response.text
    else:
        text = await contents.text_of_document(run, media_type, response.content)
    status = response.status_code
    answer = f"HTTP {status}\n{text}"
    if status == 403:  # This is often about the one person, and not about the key.
        raise ServerFault(Fault.REPORTED, answer)
    if response.is_server_error or response.is_redirect or status == 401:
        raise ServerFault(fault_of_status(status), answer)
    return answer
