"""The OpenAI-compatible endpoints, which present each agent as a model."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import orjson
from aiohttp import web
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from bots.web.api import as_caller, body_of, caller_and_person, event_of
from bots.web.guards import SITE, Problem, as_json
from core.agents import access
from core.chat.base.recorder import RecordedEffects
from core.chat.base.roles import with_fresh_roles
from core.chat.base.web_chats import slug_of
from core.chat.dispatcher import TurnHandler
from core.chat.routing.router import route
from core.chat.talk.app_tasks import answer_app_task, is_app_task
from core.delivery import web_feed
from core.errors import NotFound, Refusal
from core.messages.cards import Card, Paragraphs
from core.messages.events import AgentBinding, ButtonPress, ClientHistory, Event, TextMessage
from core.messages.text import storable
from core.runs import links

routes = web.RouteTableDef()

_EARLIER_CHARACTERS = 40_000


class ContentPart(BaseModel):
    type: str
    text: str = "[Something other than text, which you cannot see.]"


class ClientMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[ContentPart] | None = None

    @property
    def is_system(self) -> bool:
        return self.role in ("system", "developer")

    @property
    def text(self) -> str:
        parts = (
            self.content
            if isinstance(self.content, list)
            else [ContentPart(type="text", text=self.content or "")]
        )
        return storable("\n".join(part.text for part in parts))


class Options(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel):
    """Other fields, such as temperature and tools, are accepted and ignored."""

    model: str = Field(min_length=1, max_length=64)
    messages: list[ClientMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: Options | None = None
    n: Literal[1] | None = 1


def _as_model(agent: access.Agent) -> dict[str, object]:
    return {
        "id": agent.slug,
        "object": "model",
        "created": 0,
        "owned_by": "inglenook",
        "name": agent.name,
    }


@routes.get("/v1/models")
async def models(request: web.Request) -> web.Response:
    agents = await as_caller(request, lambda turn: access.all_usable(turn.db, turn.person))
    return as_json({"object": "list", "data": list(map(_as_model, agents))})


@routes.get("/v1/models/{slug}")
async def model(request: web.Request) -> web.Response:
    slug = request.match_info["slug"]
    return as_json(
        _as_model(await as_caller(request, lambda t: access.usable(t.db, t.person, slug)))
    )


def _event(caller: str, completion: Completion) -> Event:
    before = [each for each in completion.messages if not each.is_system]
    preamble = "\n\n".join(each.text for each in completion.messages if each.is_system).strip()
    if len(preamble) > _EARLIER_CHARACTERS:
        raise Problem(400, f"System messages can hold at most {_EARLIER_CHARACTERS:,} characters.")
    last = before.pop() if before else completion.messages[-1]
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise Problem(400, "A message can hold only text. Send a file to /v1/agents/SLUG/files.")
    if last.role != "user" or not last.text.strip():
        raise Problem(400, "The last message must be the user's, with some text.")
    history = [
        ("assistant" if m.role == "assistant" else "user", m.text) for m in before if m.text.strip()
    ]
    room = _EARLIER_CHARACTERS
    earlier: list[Any] = []
    for role, text in reversed(history):
        if (room := room - len(text)) < 0:
            break
        earlier.insert(0, (role, text))
    opening = next(each.text for each in completion.messages if each.role == "user")
    conversation = hashlib.sha256(opening.encode()).hexdigest()[:16]
    message = TextMessage(last.text, history=ClientHistory(tuple(earlier), preamble))
    event = event_of(caller, f"{completion.model.lower()}/{conversation}")
    return replace(event, body=message, bound_to=AgentBinding(completion.model))


def _as_press(db: Connection, event: Event) -> Event:
    """Turns a message that equals a button's label into a press, as a client has no buttons."""
    offered = [
        button for post in web_feed.read(db, event.address, most=1) for button in post.card.buttons
    ]
    if offered:
        # The empty card withdraws the buttons, which are valid only for this one answer.
        web_feed.add(db, event.address, Card(Paragraphs(())))
    for button in offered:
        if button.label.casefold() == event.text.strip().casefold():
            return replace(event, body=ButtonPress(button.token))
    return event


def _paragraphs(card: Card) -> Iterator[str]:
    """Yields a card's paragraphs, with links disabled in text that is not Markdown.

    A client renders everything as Markdown, even a card's plain quote of what a model wrote.
    """
    lines: list[str] = []
    for text in card.flat.texts:
        line = f"{text.label} {text.text}".strip()
        is_safe = text.style == "markdown" and not links.may_leave_a_block_open("\n".join(lines))
        lines.append(line if is_safe else links.with_no_link(line))
    yield "\n".join(lines)
    if card.table:
        yield f"```\n{links.with_no_link(card.table.plain)}\n```"


def _joined(paragraphs: Iterable[str]) -> str:
    whole = ""
    for each in filter(None, paragraphs):
        safe = links.with_no_link(each) if links.may_leave_a_block_open(whole) else each
        whole += f"\n\n{safe}" if whole else safe
    return whole


def _is_needed_later(card: Card) -> bool:
    """Tells whether a later request may download the card's file or press its button."""
    return bool(card.upload or card.buttons)


def _save_in_feed(db: Connection, event: Event, cards: list[Card]) -> list[int]:
    return [web_feed.add(db, event.address, c) if _is_needed_later(c) else 0 for c in cards]


def _as_text(card: Card, item_id: int) -> Iterator[str]:
    yield from _paragraphs(card)
    if card.upload:
        yield f"File {links.with_no_link(card.upload.name)}: /v1/downloads/{item_id}"
    if card.buttons:
        yield f"Answer with one of: {' · '.join(b.label for b in card.buttons)}"


async def _content(request: web.Request, event: Event, answer: RecordedEffects) -> str:
    if isinstance(answer.refusal, NotFound):
        raise Problem(
            404, f"There is no agent named {slug_of(event)} that is open to you.", "model_not_found"
        )
    if answer.refusal:
        raise answer.refusal
    # Cards with a slot only show progress.
    cards = [card for card in answer.cards if not card.slot]
    if answer.report and answer.report.failure_kind:
        raise Problem(502, "\n".join(card.plain for card in cards))
    item_ids = [0] * len(cards)
    if any(map(_is_needed_later, cards)):
        item_ids = await request.app[SITE].service.database.run(_save_in_feed, event, cards)
    return _joined(each for pair in zip(cards, item_ids, strict=True) for each in _as_text(*pair))


def _usage(answer: RecordedEffects) -> dict[str, int]:
    spent = (
        (answer.report.state.usage.tokens_in, answer.report.state.usage.tokens_out)
        if answer.report
        else (0, 0)
    )
    return {"prompt_tokens": spent[0], "completion_tokens": spent[1], "total_tokens": sum(spent)}


@routes.post("/v1/chat/completions")
async def complete(request: web.Request) -> web.StreamResponse:
    caller, person = await caller_and_person(request)
    async with request.app[SITE].permit_for(f"turns of {person.id}"):
        return await _complete(request, caller)


async def _complete(request: web.Request, caller: str) -> web.StreamResponse:
    service = request.app[SITE].service
    completion = await body_of(request, Completion)
    event = _event(caller, completion)
    handler: TurnHandler = route
    if is_app_task(event.text):
        handler = partial(with_fresh_roles, then=answer_app_task)
    elif event.message.history and event.message.history.messages:
        event = await service.database.run(_as_press, event)
    head = {"id": f"chatcmpl-{event.id}", "created": int(time.time()), "model": completion.model}
    if completion.stream:
        return await _Stream(request, head).run(event, completion, handler)
    answer = await service.dispatcher.answer_directly(event, handler=handler)
    content = await _content(request, event, answer)
    message = {"role": "assistant", "content": content, "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
    return as_json(
        {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(answer)}
    )


class _Stream:
    """Streams one completion as server-sent events."""

    def __init__(self, request: web.Request, head: dict[str, Any]) -> None:
        self._request = request
        self._head = head
        self._response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        self._waiting: asyncio.Queue[str | None] = asyncio.Queue()
        self._whole = ""  # All the text that was streamed.
        self._latest = ""  # The part of it that belongs to the last reply.

    def _on_text(self, text: str) -> None:
        is_new_reply = bool(self._whole) and not self._latest
        if is_new_reply and links.may_leave_a_block_open(self._whole):
            return  # The rest is sent at the end, with its links disabled.
        if text and text.startswith(self._latest):
            gap = "\n\n" if is_new_reply else ""
            self._waiting.put_nowait(more := gap + text[len(self._latest) :])
            self._whole += more
        self._latest = text

    async def run(
        self, event: Event, completion: Completion, handler: TurnHandler
    ) -> web.StreamResponse:
        """Runs the turn and streams its answer.

        The status is sent with the first word, so that an early failure is an ordinary HTTP error.
        """
        dispatcher = self._request.app[SITE].service.dispatcher
        answering = asyncio.ensure_future(dispatcher.answer_directly(event, self._on_text, handler))
        answering.add_done_callback(lambda _: self._waiting.put_nowait(None))
        while (more := await self._waiting.get()) is not None:
            await self._delta({"content": more})
        try:
            content = await _content(self._request, event, answer := await answering)
        except (Problem, Refusal) as error:
            if not self._response.prepared:
                raise
            problem = error if isinstance(error, Problem) else Problem(400, str(error))
            await self._write(orjson.dumps(problem.shape))
            return self._response
        streamed = next((s for s in (self._whole, self._latest) if s and s in content), "")
        rest = content.replace(streamed, "", 1)
        gap = "\n\n" if self._whole and rest.strip() and not rest.startswith("\n") else ""
        goes_on = streamed and content.startswith(streamed)
        if not goes_on and links.may_leave_a_block_open(self._whole):
            rest = links.with_no_link(rest)
        await self._delta({"content": gap + rest}, "stop")
        if completion.stream_options and completion.stream_options.include_usage:
            await self._chunk(choices=[], usage=_usage(answer))
        await self._write(b"[DONE]")
        return self._response

    async def _delta(self, delta: dict[str, str], finish_reason: str | None = None) -> None:
        role = {} if self._response.prepared else {"role": "assistant"}
        choice = {"delta": role | delta, "logprobs": None, "finish_reason": finish_reason}
        await self._chunk(choices=[{"index": 0, **choice}])

    async def _chunk(self, **fields: Any) -> None:
        await self._write(orjson.dumps({**self._head, "object": "chat.completion.chunk", **fields}))

    async def _write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # The turn still finishes and is saved.
            if not self._response.prepared:
                await self._response.prepare(self._request)
            await self._response.write(b"data: " + data + b"\n\n")
