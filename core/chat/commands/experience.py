"""Managers look after an agent's lessons."""

from core.chat.actions import action
from core.chat.commands.evaluation import rerun
from core.chat.drawing import Item, Texts, heading, quote, show_list
from core.chat.turn import Turn
from core.evaluation import records
from core.memory import experience
from core.memory.experience import Lesson, Origin

_HOW: dict[Origin, str] = {
    "added": "added by {author}",
    "proposed": "proposed by the agent and kept by {author}",
    "edited": "edited by {author}",
    "imported": "imported",
}


def _provenance(turn: Turn, lesson: Lesson) -> str:
    author = lesson.author or "someone who has left"
    return f"{_HOW[lesson.origin].format(author=author)}, {turn.date(lesson.created_at)}"


def _items(turn: Turn, *, set_aside: bool) -> list[Item]:
    return [
        Item(f"{each.text} ({_provenance(turn, each)})", show_lesson, {"lesson_id": each.id})
        for each in experience.listed(turn.db, turn.managed())
        if (each.author is None) == set_aside
    ]


@action
def list_lessons(turn: Turn, skip: int = 0) -> None:
    items, buttons = _items(turn, set_aside=False), [turn.button("Add a lesson", ask_for_lesson)]
    if waiting := _items(turn, set_aside=True):
        buttons.append(turn.button(f"Set aside ({len(waiting)})", list_set_aside))
    texts: Texts = [
        heading(f"The experience of {turn.managed().name}"),
        "Lessons are working advice that the agent follows with everyone.",
        "Press a number to edit or delete one." if items else "There are none yet.",
    ]
    show_list(turn, texts, items[skip:], buttons, more=list_lessons, skip=skip)


@action
def list_set_aside(turn: Turn, skip: int = 0) -> None:
    texts: Texts = [
        heading("Lessons that are set aside"),
        "These have no known author, so the agent never reads them. Press a number to add one"
        " again under your own name.",
    ]
    show_list(turn, texts, _items(turn, set_aside=True)[skip:], more=list_set_aside, skip=skip)


@action
def show_lesson(turn: Turn, lesson_id: int) -> None:
    lesson = experience.get(turn.db, turn.managed(), lesson_id)
    if lesson.author is None:
        change = turn.button("Add under my name", adopt_lesson, lesson_id=lesson_id)
    else:
        change = turn.button("Edit", ask_to_edit_lesson, lesson_id=lesson_id)
    delete = turn.button("Delete", delete_lesson, lesson_id=lesson_id)
    turn.say(quote(lesson.text), f"It was {_provenance(turn, lesson)}.", buttons=[change, delete])


@action
def ask_for_lesson(turn: Turn) -> None:
    turn.managed()
    turn.ask("What should the agent do with everyone? Leave out anything personal.", add_lesson)


@action
def add_lesson(
    turn: Turn, answer: str, origin: Origin = "added", replaces: int | None = None
) -> None:
    if turn.event.text and not turn.event.addressed:  # In a thread it may be meant for a colleague.
        asked: Texts = ["Add this as a lesson?", quote(experience.checked(answer))]
        turn.confirm(asked, "Add it", add_lesson, answer=answer, origin=origin, replaces=replaces)
        return
    if replaces:
        experience.remove(turn.db, turn.managed(), replaces)
    experience.add(turn.db, turn.managed(), turn.person, answer, origin)
    _announce(turn, "From now on the agent follows this with everyone:", experience.checked(answer))


@action
def adopt_lesson(turn: Turn, lesson_id: int) -> None:
    add_lesson(turn, experience.get(turn.db, turn.managed(), lesson_id).text)


@action
def ask_to_edit_lesson(turn: Turn, lesson_id: int) -> None:
    experience.get(turn.db, turn.managed(), lesson_id)
    turn.ask("What should the lesson say instead?", add_lesson, origin="edited", replaces=lesson_id)


@action
def delete_lesson(turn: Turn, lesson_id: int) -> None:
    lesson = experience.get(turn.db, turn.managed(), lesson_id)
    experience.remove(turn.db, turn.managed(), lesson_id)
    _announce(turn, "This lesson is deleted:", lesson.text)


@action
def discard_proposal(turn: Turn) -> None:
    turn.say("Discarded.")


def _announce(turn: Turn, what: str, lesson: str) -> None:
    agent = turn.managed()
    checked = records.last_checked(turn.db, agent.id)
    if checked and checked.lessons_digest != experience.digest(turn.db, agent.id):
        stale = "The evaluation's results are now out of date."
        turn.say(what, quote(lesson), stale, buttons=[turn.button("Rerun evaluation", rerun)])
    else:
        turn.say(what, quote(lesson))
