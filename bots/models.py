"""Builds the models from settings: the one that answers, the judge, embeddings, transcription."""

import contextlib
import logging
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

import openai

from bots.settings import DEFAULT_MODEL, Settings
from core.errors import Refusal
from core.memory.search.meaning import Meaning
from core.model.client import OpenAIModel, connect
from core.model.embeddings import Embedder
from core.model.exchange import Model, ModelFailure, Transcriber, Trouble
from core.model.transcription import OpenAITranscriber
from core.storage.database import Database

log = logging.getLogger(__name__)

_NO_KEY = "none"  # The SDK insists on a key, and local servers ignore it.
_TRANSCRIBER = "gpt-transcribe"


@contextlib.asynccontextmanager
async def open_model(settings: Settings) -> AsyncIterator[OpenAIModel]:
    if not settings.has_model:
        raise Refusal(
            "No model is set: put OPENAI_API_KEY in .env, or OPENAI_BASE_URL and OPENAI_MODEL for a"
            " compatible server."
        )
    if settings.openai_base_url and not settings.openai_model:
        raise Refusal("OPENAI_MODEL is not set: name the model that OPENAI_BASE_URL serves.")
    async with connect(settings.openai_api_key or _NO_KEY, settings.openai_base_url) as client:
        yield OpenAIModel(
            client,
            settings.openai_model or DEFAULT_MODEL,
            settings.inglenook_model_api or ("chat" if settings.openai_base_url else "responses"),
            settings.inglenook_model_calls if settings.limited else None,
        )


async def verify(model: OpenAIModel) -> None:
    """Wrong settings stop the start. An outage does not, since it may pass."""
    try:
        await model.verify()
    except ModelFailure as failure:
        if failure.trouble in (Trouble.BAD_KEY, Trouble.UNKNOWN_MODEL):
            raise Refusal(str(failure)) from None
        log.warning("%s", failure)


def judge(settings: Settings, model: Model) -> Model | None:
    if settings.inglenook_judge_model and isinstance(model, OpenAIModel):
        return model.named(settings.inglenook_judge_model)
    return None


@contextlib.asynccontextmanager
async def open_meaning(settings: Settings, database: Database) -> AsyncIterator[Meaning | None]:
    if not settings.inglenook_embeddings_model:
        yield None
        return
    url, key = settings.inglenook_embeddings_url, settings.inglenook_embeddings_key
    async with _connect(settings, url, key) as client:
        yield Meaning(database, Embedder(client, settings.inglenook_embeddings_model))


@contextlib.asynccontextmanager
async def open_transcriber(settings: Settings) -> AsyncIterator[Transcriber | None]:
    url, key = settings.inglenook_transcription_url, settings.inglenook_transcription_key
    name = settings.inglenook_transcription_model
    if not name and _is_openai(url or settings.openai_base_url) and (key or settings.has_model):
        name = _TRANSCRIBER
    if name.lower() in ("", "off"):
        yield None
        return
    async with _connect(settings, url, key) as client:
        yield OpenAITranscriber(client, name)


def _is_openai(url: str) -> bool:
    return not url or urlsplit(url).hostname == "api.openai.com"


def _connect(settings: Settings, url: str, key: str) -> openai.AsyncOpenAI:
    if not url:  # The model's key goes only to the model's own server.
        url, key = settings.openai_base_url, key or settings.openai_api_key
    return connect(key or _NO_KEY, url)
