"""Builds the models from settings: those that answer, the judge, embeddings and transcription."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

import openai

from bots.settings import DEFAULT_MODEL, Settings
from core.errors import Refusal
from core.memory.search.meaning import Meaning
from core.model.client import Api, OpenAIModel
from core.model.embeddings import Embedder
from core.model.exchange import Model, ModelFailure, Transcriber, Trouble
from core.model.lineup import Lineup
from core.model.metering import Price
from core.model.server import OPENAI, connect, is_openai
from core.model.transcription import OpenAITranscriber
from core.storage.database import Database

log = logging.getLogger(__name__)

PRICES = {
    "gpt-6.2-astra": Price(8, 40),
    "gpt-6.2-sol": Price(2, 10),
    "gpt-6.1-terra": Price(1, 5),
    "gpt-6-luna": Price(0.10, 0.50),
}
DEADLINE_S = 300  # For one attempt: a trickle is never silent, and would never end.

_NO_KEY = "none"  # The SDK insists on a key, and local servers ignore it.
_TRANSCRIBER = "gpt-transcribe"
_WRONG_FALLBACK = {
    Trouble.BAD_KEY: "The fallback's service rejected its key. Set a valid INGLENOOK_FALLBACK_KEY.",
    Trouble.UNKNOWN_MODEL: (
        "The fallback's service does not know the model. Check INGLENOOK_FALLBACK_MODEL and"
        " INGLENOOK_FALLBACK_URL."
    ),
}


@contextlib.asynccontextmanager
async def open_model(settings: Settings) -> AsyncIterator[Lineup]:
    if not settings.has_model:
        raise Refusal(
            "No model is set: put OPENAI_API_KEY in .env, or OPENAI_BASE_URL and OPENAI_MODEL for a"
            " compatible server."
        )
    if not is_openai(settings.openai_base_url) and not settings.openai_model:
        raise Refusal("OPENAI_MODEL is not set: name the model that OPENAI_BASE_URL serves.")
    name = settings.openai_model or DEFAULT_MODEL
    async with (
        _open_one(settings, name, settings.inglenook_model_price, "", "") as first,
        _open_fallback(settings) as fallback,
    ):
        yield Lineup(first, fallback)


@contextlib.asynccontextmanager
async def _open_fallback(settings: Settings) -> AsyncIterator[OpenAIModel | None]:
    url, key = settings.inglenook_fallback_url, settings.inglenook_fallback_key
    if not (name := settings.inglenook_fallback_model):
        if url or key:
            raise Refusal("INGLENOOK_FALLBACK_MODEL is not set: name the model to fall back on.")
        yield None
        return
    _refuse_a_stray_key(settings, "FALLBACK", url, key)
    async with _open_one(settings, name, settings.inglenook_fallback_price, url, key) as model:
        yield model


@contextlib.asynccontextmanager
async def _open_one(
    settings: Settings, name: str, price: str, url: str, key: str
) -> AsyncIterator[OpenAIModel]:
    api: Api = "responses" if is_openai(url or settings.openai_base_url) else "chat"
    if _is_the_models_server(settings, url):
        api = settings.inglenook_model_api or api
    # A cap for each, so that calls which hang on the first leave room for the fallback.
    turns = asyncio.Semaphore(settings.inglenook_model_calls)
    async with _connect(settings, url, key) as client:
        yield OpenAIModel(
            client,
            name,
            api,
            _price(name, price),
            turns if settings.limited else contextlib.nullcontext(),
            max(DEADLINE_S, 2 * settings.inglenook_model_silence),
        )


async def verify(lineup: Lineup) -> None:
    """Wrong settings stop the start. An outage does not, since it may pass."""
    try:
        await lineup.first.verify()
    except ModelFailure as failure:
        if failure.trouble in (Trouble.BAD_KEY, Trouble.UNKNOWN_MODEL):
            raise Refusal(str(failure)) from None
        log.warning("%s", failure)
    try:
        if lineup.fallback:
            await lineup.fallback.verify()
    except ModelFailure as failure:
        if failure.trouble in _WRONG_FALLBACK:
            raise Refusal(_WRONG_FALLBACK[failure.trouble]) from None
        log.warning("The fallback model failed (%s).", failure.trouble.name)


def judge(settings: Settings, model: Model) -> Model | None:
    """It has no fallback: a score by another judge would not compare with the last one."""
    name, price = settings.inglenook_judge_model, settings.inglenook_judge_price
    if not name or not isinstance(model, Lineup):
        return None
    if name == model.first.name:
        price = price or settings.inglenook_model_price
    return Lineup(model.first.named(name, _price(name, price)))


@contextlib.asynccontextmanager
async def open_meaning(settings: Settings, database: Database) -> AsyncIterator[Meaning | None]:
    if not settings.inglenook_embeddings_model:
        yield None
        return
    url, key = settings.inglenook_embeddings_url, settings.inglenook_embeddings_key
    _refuse_a_stray_key(settings, "EMBEDDINGS", url, key)
    async with _connect(settings, url, key) as client:
        yield Meaning(database, Embedder(client, settings.inglenook_embeddings_model))


@contextlib.asynccontextmanager
async def open_transcriber(settings: Settings) -> AsyncIterator[Transcriber | None]:
    url, key = settings.inglenook_transcription_url, settings.inglenook_transcription_key
    name = settings.inglenook_transcription_model
    if not name and is_openai(url or settings.openai_base_url) and _key(settings, url, key):
        name = _TRANSCRIBER
    if name.lower() in ("", "off"):
        yield None
        return
    _refuse_a_stray_key(settings, "TRANSCRIPTION", url, key)
    async with _connect(settings, url, key) as client:
        yield OpenAITranscriber(client, name)


def _price(name: str, given: str) -> Price:
    return Price(*map(float, given.split(","))) if given else PRICES.get(name, Price())


def _refuse_a_stray_key(settings: Settings, kind: str, url: str, key: str) -> None:
    """It may well be meant for OpenAI, and would go to the compatible server."""
    if key and not url and not is_openai(settings.openai_base_url):
        raise Refusal(
            f"INGLENOOK_{kind}_URL is not set: name the server that INGLENOOK_{kind}_KEY is for."
        )


def _is_the_models_server(settings: Settings, url: str) -> bool:
    return not url or url.rstrip("/") == (settings.openai_base_url or OPENAI).rstrip("/")


def _key(settings: Settings, url: str, key: str) -> str:
    """The model's key goes only to the model's own server."""
    return key or (settings.openai_api_key if _is_the_models_server(settings, url) else "")


def _connect(settings: Settings, url: str, key: str) -> openai.AsyncOpenAI:
    return connect(
        _key(settings, url, key) or _NO_KEY,
        url or settings.openai_base_url,
        settings.inglenook_model_silence,
    )
