"""An agent's versions: who changed what and when, with Publish and Roll back."""

import asyncio
import difflib
import functools

import orjson
from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query, number_in
from bots.web.site.views import AGENT, Values, view, within
from core.agents import versions
from core.builder import folder, history
from core.chat.base.turn import Turn
from core.chat.manage import publish
from core.chat.manage import versions as version_cards
from core.chat.manage.evaluation.text import standing
from core.evaluation import evaluations
from core.language import tr
from core.people import person as persons

routes = web.RouteTableDef()

_HERE = f"{AGENT}/versions"
_ON_A_PAGE = 20


async def _with_differences(values: Values) -> Values:
    opened = values["opened"]
    if opened is None:
        return {}
    earlier = orjson.dumps(values["earlier"])
    return {
        "differences": await asyncio.to_thread(_differences, earlier, orjson.dumps(opened.stored))
    }


@functools.lru_cache(maxsize=16)
def _differences(old: bytes, new: bytes) -> list[str]:
    """Returns the lines of a unified diff between two definitions, as agent.yaml spells them."""
    before, after = (
        folder.as_yaml(orjson.loads(each), width=10_000).decode().splitlines()
        for each in (old, new)
    )
    return list(difflib.unified_diff([] if old == b"{}" else before, after, n=2, lineterm=""))[2:]


@routes.get(_HERE)
@view("versions.html", finish=_with_differences)
def show(turn: Turn, query: Query) -> Values:
    agent = turn.managed()
    skip = within(number_in(query, "skip"), agent.newest, _ON_A_PAGE)
    found = versions.newest_first(turn.db, agent, _ON_A_PAGE, skip)
    authors = persons.by_ids(turn.db, {each.author_id or 0 for each in found})
    opened = next((each for each in found if each.number == number_in(query, "open")), None)
    results = evaluations.results_of(turn.db, agent.id, [each.number for each in found])
    earlier = opened and versions.down_from(turn.db, agent.id, opened.number - 1, 1)
    return {
        "versions": [
            (each, version_cards.standing_of(agent, each), version_cards.deleted_files_notice(each))
            for each in found
        ],
        "authors": {each.id: each.label for each in authors},
        "scores": {number: standing(result) for number, result in results.items()},
        "paging": (skip, agent.newest, _ON_A_PAGE),
        "opened": opened,
        "earlier": earlier[0].stored if earlier else {},
        "undone": opened and history.builds_after(turn.db, agent, opened.number),
        "rolling_back": tr(version_cards.ROLLING_BACK),
    }


@routes.post(f"{_HERE}/publish")
@form
def publish_newest(turn: Turn, posted: Posted) -> None:
    publish.publish(turn, posted.number("number"))


@routes.post(f"{_HERE}/roll-back")
@form
def roll_back(turn: Turn, posted: Posted) -> None:
    version_cards.roll_back(turn, posted.number("number"), posted.number("newest"))
