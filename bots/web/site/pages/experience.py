"""An agent's lessons."""

from aiohttp import web

from bots.web.site.views import (
    AGENT,
    Posted,
    Query,
    Values,
    form,
    number_in,
    view,
)
from core.chat.base.turn import Turn
from core.chat.manage import lessons
from core.language import tr
from core.memory import experience

routes = web.RouteTableDef()

_HERE = f"{AGENT}/experience"


@routes.get(_HERE)
@view("experience.html")
def show(turn: Turn, query: Query) -> Values:
    found = [
        (each, lessons.describe_origin(turn, each))
        for each in experience.listed(turn.db, turn.managed())
    ]
    return {
        "lessons": [each for each in found if each[0].author],
        "set_aside": [each for each in found if not each[0].author],
        "editing": number_in(query, "edit"),
    }


@routes.post(f"{_HERE}/add")
@form
def add(turn: Turn, posted: Posted) -> None:
    lessons.add_lesson(turn, posted["text"])


@routes.post(f"{_HERE}/edit")
@form
def edit(turn: Turn, posted: Posted) -> None:
    # An edit gives a lesson a new id, so a colleague's edit looks like a deletion.
    if any(each.id == posted.number("id") for each in experience.listed(turn.db, turn.managed())):
        lessons.add_lesson(turn, posted["text"], "edited", posted.number("id"))
        return
    posted.require_gone(
        tr(
            "Someone has changed or deleted that lesson meanwhile, as the list shows."
            " Save again to add your text as a new one."
        )
    )
    lessons.add_lesson(turn, posted["text"])


@routes.post(f"{_HERE}/adopt")
@form
def adopt(turn: Turn, posted: Posted) -> None:
    lessons.adopt_lesson(turn, posted.number("id"))


@routes.post(f"{_HERE}/delete")
@form
def delete(turn: Turn, posted: Posted) -> None:
    lessons.delete_lesson(turn, posted.number("id"))
