"""Renders the site's templates, which escape everything."""

import itertools
import zlib
from collections.abc import Callable, Container, Sequence
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import Any

from aiohttp import web
from babel.dates import format_date, format_datetime
from babel.numbers import format_decimal
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bots.web.guards import SITE, Problem
from bots.web.site import markdown
from core.chat.base.turn import ANSWER
from core.documents.reading import MAX_FILE_BYTES
from core.language import current_language, tr, trn
from core.messages.cards import Block, Blocks, Button, Card, Diagram, Row, Text


def _blocks_of(card: Card, works: Callable[[Button], bool]) -> Sequence[Block]:
    if isinstance(card.body, Blocks) and not any(isinstance(b, Diagram) for b in card.body.blocks):
        return [b for b in card.body.blocks if not isinstance(b, Button) or works(b)]
    return [*card.flat.texts, *filter(works, card.flat.buttons)]


def _runs(card: Card, open_tokens: Container[str] | None) -> list[tuple[str, Sequence[Block]]]:
    """Groups a card's adjacent blocks by kind, so that adjacent plain buttons share a row.

    If `open_tokens` is given, buttons that can no longer be pressed are left out.
    """

    def works(button: Button) -> bool:
        return bool(button.token) and (open_tokens is None or button.token in open_tokens)

    def kind(block: Block) -> str:
        return "Form" if isinstance(block, Button) and block.fields else type(block).__name__

    return [(name, list(run)) for name, run in itertools.groupby(_blocks_of(card, works), kind)]


def _as_text(each: Text | str) -> Text:
    return Text(each) if isinstance(each, str) else each


def _mark(shown: Button | Row, about: object = "") -> str:
    """Returns what tells a form or a row from its neighbours, while their tokens change."""
    content = shown.cells if isinstance(shown, Row) else (shown.label, shown.fields)
    return f"{zlib.crc32(repr((content, about)).encode()):x}"


def _moment(at: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(at, zone)
    return format_datetime(local, "d MMM y, HH:mm", locale=current_language())


def _day(day: date, pattern: str = "d MMM") -> str:
    return format_date(day, pattern, locale=current_language())


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "markdown": markdown.to_html,
    "linked": markdown.with_links,
    "iso": lambda at: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
    "runs": _runs,
    "as_text": _as_text,
    "mark": _mark,
    "moment": _moment,
    "day": _day,
    "number": lambda value: format_decimal(value, locale=current_language()),
}
_TEMPLATES.globals |= {
    "ANSWER": ANSWER,
    "largest_upload": MAX_FILE_BYTES,
    "tr": tr,
    "trn": trn,
    "current_language": current_language,
}


def html_of(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def page(template: str, status: int = 200, /, **values: Any) -> web.Response:
    return web.Response(text=html_of(template, **values), status=status, content_type="text/html")


def back_from(request: web.Request) -> str:
    """Returns the page that the request came from, if that is one of ours."""
    _, is_ours, path = request.headers.get("Referer", "").partition(f"://{request.host}/")
    return f"/{path}" if is_ours and not path.startswith(("/", "\\")) else ""


def problem_page(request: web.Request, problem: Problem) -> web.Response:
    may_pass = request.method == "GET" and (problem.status == 429 or problem.status >= 500)
    return page(
        "problem.html",
        problem.status,
        message=problem.message,
        is_signed_out=problem.status == 401,
        may_pass=may_pass,
        back=back_from(request),
        bot=request.app[SITE].bot_link,
    )
