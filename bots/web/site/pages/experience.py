"""An agent's lessons and saved answers."""

from aiohttp import web

from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query, number_in
from bots.web.site.views import AGENT, Values, view
from core.chat.base.turn import Turn
from core.chat.manage import lessons
from core.chat.manage import saved_answers as answer_cards
from core.chat.staff import answer_form
from core.language import tr
from core.memory import experience, saved_answers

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
        "answers": [
            (each, answer_cards.describe_origin(turn, each))
            for each in reversed(saved_answers.listed(turn.db, turn.managed()))
        ],
        "answer_fields": saved_answers.form_fields,
        "editing_answer": number_in(query, "answer"),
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


@routes.post(f"{_HERE}/save-answer")
@form
def save_answer(turn: Turn, posted: Posted) -> None:
    values = {each.name: posted[f"field:{each.name}"] for each in saved_answers.form_fields()}
    replaces = posted.number("id")
    if replaces and all(e.id != replaces for e in saved_answers.listed(turn.db, turn.managed())):
        posted.require_gone(
            tr("Someone has changed or deleted that answer meanwhile. Save again to keep yours.")
        )
    answer_form.save_answer(turn, values, "edited" if replaces else "added", replaces=replaces)


@routes.post(f"{_HERE}/delete-answer")
@form
def delete_answer(turn: Turn, posted: Posted) -> None:
    answer_cards.delete_saved_answer(turn, posted.number("id"))
