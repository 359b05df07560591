"""Converts any error from a model service into a ModelFailure that names its cause."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import aiohttp
import httpx2
import openai
import orjson

from core.model.types import FailureKind, Json, ModelFailure, ModelRequest
from core.network_errors import network_cause

# Each pattern is searched for in a refusal's status, message and codes. The first match wins.
_CAUSES = [
    (kind, re.compile(pattern, re.IGNORECASE))
    for kind, pattern in (
        (
            FailureKind.NO_CREDIT,
            r"^402|insufficient_quota|credit.balance|(spend|usage)_limit_exceeded",
        ),
        (
            FailureKind.FILTERED,
            r'"content_filter"|content.?(management.)?policy|invalid_prompt|input was flagged',
        ),
        (
            FailureKind.REGION,
            r"unsupported_country|location is not supported|not available in your r",
        ),
        (
            FailureKind.NO_TOOLS,
            r"support tool use|not support tools|tool.call(ing|s).? (is|are) not supported"
            r"|enable-auto-tool-choice|requires --jinja",
        ),
        (FailureKind.FORBIDDEN, r"^404.*(data policy|guardrail)"),
        (
            FailureKind.UNKNOWN_MODEL,
            r"^404|model_not_found|invalid.model|not a valid model|model not exist",
        ),
        (FailureKind.BAD_KEY, r"^401|api.key.(not.|in)valid|(valid|incorrect).api.key"),
        (FailureKind.FORBIDDEN, r"^403"),
        (FailureKind.TOO_LONG, r"^413|Request too large for"),
        (FailureKind.BUSY, r"^429"),
        (
            FailureKind.TOO_LONG,
            r"context.(length|size|window|limit)|too long|too many tokens|too large to process",
        ),
        (FailureKind.DOWN, r"^(408|409|5)"),
    )
]
# These causes affect one request. The others affect everyone.
_PER_REQUEST_CAUSES = (FailureKind.FILTERED, FailureKind.TOO_LONG)
# These errors mean that the server could not parse the model's output. They may quote that output.
_BAD_GENERATION = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|failed_generation"  # Groq
    r"|tool call validation failed|malformed.function.call"
    r"|error parsing tool call"  # Ollama
    r"|failed to parse (input at pos|tool call)|empty grammar stack"  # llama.cpp
    r"|tokens remaining in message header",  # vLLM
    re.IGNORECASE,
)
# Matches the point where the text of a validation error starts to repeat the request.
_REPEATED_INPUT = re.compile(r"""['"]input\\?['"]: |input_value=""")
_OPENS_A_QUOTATION = re.compile("['\"`:]")
_RATE_LIMIT = re.compile(r"rate.?limit|too.?many.?requests", re.IGNORECASE)
_PICTURES = re.compile(r"image|\bvision|multi.?modal", re.IGNORECASE)
_ASKED_WAIT = re.compile(
    r"(?:try again in|retry (?:in|after)|please wait|retryDelay\W+)"
    r" ?((?:[\d.]{1,20} ?[a-z]+){1,4})",
    re.IGNORECASE,
)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|h|m|s)", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_CODE = re.compile(r"[\w.-]{1,60}", re.ASCII)
_LONGEST_DETAILS = 4000
_DEEPEST_MESSAGE = 6


_SCHEMA = re.compile(r"schema|function.?(parameters|declarations)|grammar", re.IGNORECASE)
_TOOL_NUMBER = re.compile(r"(?:tools|function_declarations)[\[.](\d{1,4})(?!\d|\]\.function_decl)")


class ServerFailure(ModelFailure):
    """A model failure that includes the server's error.

    `message` may quote a person, so it is shown only for requests that contain no person's text.
    `details` holds the status, that message and the codes, for matching. `summary` is safe to log.
    """

    def __init__(
        self,
        kind: FailureKind,
        *,
        status: int = 0,
        message: str = "",
        details: str = "",
        summary: str = "",
        wait_s: float | None = None,
    ) -> None:
        super().__init__(kind)
        self.status = status
        self.url = ""  # The URL that was called, if the server refused the call.
        self.message = message
        self.details = details
        self.summary = summary or kind.name
        self.wait_s = wait_s  # How long to wait before a retry, if that is known.
        # Some servers answer a request that they cannot serve with a 404 or a 500.
        self.may_be_refusal = status in (400, 402, 404, 405, 413, 415, 422, 500, 501) or (
            kind in (FailureKind.REJECTED, FailureKind.TOO_LONG)
        )

    def ignore_quotations(self, conversation: str) -> None:
        """Classifies the failure again, ignoring words that may be quoted from the conversation."""
        if self.details and self.kind is not FailureKind.NONSENSE:
            self.kind = _cause_in(self.details, conversation)
            self.args = (self.kind.value,)

    def is_about_pictures(self, model: str) -> bool:
        """Tells whether the server refused the request because of its pictures.

        The model's name is left out of the search, because it may contain "vision".
        """
        if self.kind in (FailureKind.UNKNOWN_MODEL, FailureKind.DOWN) and self.may_be_refusal:
            return _PICTURES.search(self.details.replace(model, "")) is not None
        return self.kind is FailureKind.REJECTED


def server_error_text(failure: ModelFailure) -> str:
    """Returns the server's or the network's error on one line. It may quote the request."""
    if not isinstance(failure, ServerFailure):
        return ""
    return f"{failure.summary}: {failure.message}".removesuffix(": ")[:500]


def tools_refused_in(failure: ModelFailure, request: ModelRequest) -> list[str]:
    """Returns the third-party tools whose schemas the server has refused, if that is the cause.

    If the server does not say which, these are all of them.
    """
    if not isinstance(failure, ServerFailure) or failure.kind is FailureKind.TOO_LONG:
        return []
    if not (failure.may_be_refusal and _SCHEMA.search(failure.details)):
        return []
    numbers = set(map(int, _TOOL_NUMBER.findall(failure.details)))
    quoted = set(re.findall(r"[\w-]+", failure.details))
    foreign = {number: each.name for number, each in enumerate(request.tools) if each.is_foreign}
    named = [name for number, name in foreign.items() if number in numbers or name in quoted]
    return named or list(foreign.values())


def is_quoted_from(conversation: str, words: str) -> bool:
    """Tells whether words from a refusal also occur in a conversation, given in lower case."""
    words = words.strip("'\"` ").lower()
    return bool(words) and words in conversation


def raise_if_error(event: Json) -> None:
    """Raises if a stream's event is an error, which can happen even after status 200."""
    error = event.get("error")
    if event.get("type") in ("error", "response.failed"):
        error = error or event.get("response", {}).get("error") or event
    if error:
        raise _refusal(_status_of(error), error, None)


def _status_of(error: Any) -> int:
    """Infers the HTTP status of an error that arrived inside a stream."""
    fields = error if isinstance(error, dict) else {}
    for code in (fields.get("code"), fields.get("status_code")):
        if re.fullmatch(r"[45]\d\d", str(code)):
            return int(str(code))
    kinds = f"{fields.get('code')} {fields.get('type')}"
    is_invalid = fields.get("type") == "invalid_request_error"
    if _RATE_LIMIT.search(kinds if is_invalid else f"{kinds} {_message_in(error)}"):
        return 429
    return 400 if is_invalid else 500


@contextlib.contextmanager
def as_model_failure() -> Iterator[None]:
    """Converts SDK, network and parsing errors in the block into a ServerFailure."""
    try:
        yield
    except openai.APIStatusError as error:
        refusal = _refusal(error.status_code, error.body, _retry_after(error.response))
        refusal.url = str(error.request.url)
        raise refusal from error
    except (openai.APIError, OSError) as error:
        url = str(error.request.url) if isinstance(error, openai.APIError) else ""
        raise ServerFailure(FailureKind.DOWN, summary=network_cause(error, url)) from error
    except (httpx2.HTTPError, aiohttp.ClientError) as error:
        raise broken_stream() from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # The service sent data that cannot be parsed. That is not the model's fault.
        raise broken_stream() from error


def broken_stream() -> ServerFailure:
    """Returns the failure for a response that was interrupted or cannot be parsed.

    The server had accepted the request, so a retry does not need to wait.
    """
    return ServerFailure(
        FailureKind.DOWN, summary="the answer broke off, or could not be read", wait_s=0
    )


def _retry_after(response: httpx2.Response) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked := response.headers.get(name, "")):
            return float(asked) / per_second
    return None


def _wait_in_text(details: str) -> float | None:
    asked = _ASKED_WAIT.search(details)
    durations = _DURATION.findall(asked[1]) if asked else []
    return sum(float(count) * _SECONDS[unit.lower()] for count, unit in durations) or None


def _error_in(body: Any) -> Any:
    """Returns the error object in a response body.

    Gemini wraps its error in a list, and the SDK then also leaves the inner wrapper in.
    """
    body = body[0] if isinstance(body, list) and body else body
    return body.get("error", body) if isinstance(body, dict) else body


def _message_in(error: Any, depth: int = _DEEPEST_MESSAGE) -> str:
    """Returns only an error's message. Other fields may hold the request or the model's output."""
    if isinstance(error, str):
        return _REPEATED_INPUT.split(error[:_LONGEST_DETAILS], maxsplit=1)[0]
    if isinstance(error, list) and depth:
        return " ".join(_message_in(each, depth - 1) for each in error[:20])
    if isinstance(error, dict) and depth:  # A validation error has the last three of these fields.
        parts = (error.get(name) for name in ("message", "detail", "loc", "msg"))
        return " ".join(_message_in(part, depth - 1) for part in parts if part)
    return ""


def _provider_error(error: Any) -> Any:
    """Returns the provider's own error, which OpenRouter wraps in a generic one."""
    with contextlib.suppress(LookupError, TypeError, orjson.JSONDecodeError):
        return _error_in(orjson.loads(error["metadata"]["raw"]))
    return None


def _cause_in(details: str, conversation: str = "") -> FailureKind:
    quotation = _OPENS_A_QUOTATION.search(details)
    for kind, pattern in _CAUSES:
        for found in pattern.finditer(details):
            may_be_quoted = quotation is not None and quotation.start() < found.start()
            if kind in _PER_REQUEST_CAUSES or not (
                may_be_quoted and is_quoted_from(conversation, found[0])
            ):
                return kind
    return FailureKind.REJECTED


def _refusal(status: int, body: Any, wait_s: float | None) -> ServerFailure:
    error = _error_in(body)
    errors = [error, _provider_error(error)]
    message = " ".join(_message_in(errors)[:_LONGEST_DETAILS].split())
    objects = [each for each in errors if isinstance(each, dict)]
    codes = [f'"{code}"' for each in objects for code in _codes(each, "code", "type", "param")]
    details = " ".join([str(status), message, *codes])
    names = _codes(error, "code", "status", "type") if isinstance(error, dict) else []
    summary = ", ".join([f"status {status}", *names[:1]])
    if any("failed_generation" in each for each in objects) or _BAD_GENERATION.search(details):
        return ServerFailure(FailureKind.NONSENSE, message=message, summary=summary)
    if wait_s is None:  # Gemini gives the wait in a separate field.
        wait_s = _wait_in_text(str(body)[:_LONGEST_DETAILS] if status == 429 else message)
    return ServerFailure(
        _cause_in(details),
        status=status,
        message=message,
        details=details,
        summary=summary,
        wait_s=wait_s,
    )


def _codes(error: Json, *names: str) -> list[str]:
    values = (error.get(name) for name in names)
    return [each for each in values if isinstance(each, str) and _CODE.fullmatch(each)]
