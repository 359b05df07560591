"""Turns whatever goes wrong with a model service into a ModelFailure."""

import contextlib
import re
from collections.abc import Iterator

import aiohttp
import httpx2
import openai

from core.model.exchange import Json, ModelFailure, Trouble

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit.balance|(spend|usage)_limit_exceeded", re.IGNORECASE
)
_BAD_KEY = re.compile(r"api.key.(not.|in)valid|valid.api.key", re.IGNORECASE)  # Gemini's is a 400.
_TOO_LONG = re.compile(r"context.(length|size|window)|too long|too many tokens", re.IGNORECASE)
_PICTURES = re.compile(r"image|\bvision|multi.?modal", re.IGNORECASE)


class Setback(ModelFailure):
    """With what the server said, which may quote a person and so is never shown or logged."""

    def __init__(
        self, trouble: Trouble, *, status: int = 0, details: str = "", wait_s: float | None = None
    ) -> None:
        super().__init__(trouble)
        self.details = details
        self.wait_s = wait_s  # Before another attempt, if that is known.
        # Some servers answer a request that they cannot serve with a 404 or a 500.
        self.may_be_refusal = trouble is Trouble.REJECTED or (
            status in (404, 500, 501) and trouble in (Trouble.UNKNOWN_MODEL, Trouble.DOWN)
        )

    def is_about_pictures(self, model: str) -> bool:
        """Of a request that has some. The model's name is no evidence: it may hold "vision"."""
        is_said = self.may_be_refusal and _PICTURES.search(self.details.replace(model, ""))
        return self.trouble is Trouble.REJECTED or bool(is_said)


def raise_if_error(event: Json) -> None:
    """A stream that began with a 200 can still end in an error."""
    error = event.get("error")
    if event.get("type") in ("error", "response.failed"):
        error = error or event.get("response", {}).get("error") or event
    if error:
        code = error.get("code") if isinstance(error, dict) else None
        status = 429 if code == "rate_limit_exceeded" else code if isinstance(code, int) else 500
        raise _refusal(status, str(error), None)


@contextlib.contextmanager
def as_model_failure() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        wait_s = _asked_wait(error.response.headers)
        raise _refusal(error.status_code, str(error.body), wait_s) from error
    except (openai.APIError, OSError) as error:
        raise Setback(Trouble.DOWN) from error
    except (httpx2.HTTPError, aiohttp.ClientError) as error:
        raise broken_stream() from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        # What cannot be parsed came from the service, and says nothing about the model.
        raise broken_stream() from error


def broken_stream() -> Setback:
    """The server had taken the request, so there is no need to wait before asking again."""
    return Setback(Trouble.DOWN, wait_s=0)


def _asked_wait(headers: httpx2.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked := headers.get(name, "")):
            return float(asked) / per_second
    return None


def _refusal(status: int, details: str, wait_s: float | None) -> Setback:
    return Setback(_trouble(status, details), status=status, details=details, wait_s=wait_s)


def _trouble(status: int, details: str) -> Trouble:
    if status == 402 or _NO_CREDIT.search(details):
        return Trouble.NO_CREDIT
    if status == 404 or "model_not_found" in details:
        return Trouble.UNKNOWN_MODEL
    if status in (401, 403) or _BAD_KEY.search(details):
        return Trouble.BAD_KEY
    if status == 429:
        return Trouble.BUSY
    if status == 413 or _TOO_LONG.search(details):
        return Trouble.TOO_LONG
    return Trouble.REJECTED if 400 <= status < 500 and status not in (408, 409) else Trouble.DOWN
