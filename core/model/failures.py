"""Turns whatever goes wrong with a model service into a ModelFailure."""

import contextlib
import re
from collections.abc import Iterator

import aiohttp
import httpx2
import openai

from core.model.exchange import Json, ModelFailure, Trouble

_TOO_LONG = re.compile(r"context.(length|size|window)|too long|too many tokens", re.IGNORECASE)


def raise_if_error(event: Json) -> None:
    """A stream that began with a 200 can still end in an error."""
    error = event.get("error")
    if event.get("type") in ("error", "response.failed"):
        error = error or event.get("response", {}).get("error") or event
    if error:
        raise ModelFailure(_trouble(500, str(error)))


@contextlib.contextmanager
def as_model_failure() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise ModelFailure(_trouble(error.status_code, str(error.body))) from error
    except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
        raise ModelFailure(Trouble.DOWN) from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        # What cannot be parsed came from the service, and says nothing about the model.
        raise ModelFailure(Trouble.DOWN) from error


def _trouble(status: int, details: str) -> Trouble:
    if status == 402 or "insufficient_quota" in details:
        return Trouble.NO_CREDIT
    if status == 404 or "model_not_found" in details:
        return Trouble.UNKNOWN_MODEL
    if status in (401, 403):
        return Trouble.BAD_KEY
    if status == 429:
        return Trouble.BUSY
    if status == 413 or _TOO_LONG.search(details):
        return Trouble.TOO_LONG
    return Trouble.REJECTED if status < 500 else Trouble.DOWN
