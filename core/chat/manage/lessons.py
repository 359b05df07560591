"""`/experience`: lets managers list, add, edit and delete an agent's lessons."""

from core.chat.base.actions import action, on_answer
from core.chat.base.cards import Item, Texts, heading, quote, show_list
from core.chat.base.turn import Deferred, Turn
from core.chat.manage.evaluation.start import rerun
from core.chat.manage.saved_answers import list_saved_answers
from core.evaluation import evaluations
from core.language import tr, tr_noop
from core.memory import experience
from core.memory.experience import Lesson, LessonOrigin

# Each origin has a short note for the list, and a sentence for the lesson's own card.
_ORIGIN_TEXTS: dict[LessonOrigin, tuple[str, str]] = {
    "added": (tr_noop("added by {author}, {date}"), tr_noop("It was added by {author}, {date}.")),
    "proposed": (
        tr_noop("proposed by the agent and kept by {author}, {date}"),
        tr_noop("It was proposed by the agent and kept by {author}, {date}."),
    ),
    "edited": (
        tr_noop("edited by {author}, {date}"),
        tr_noop("It was edited by {author}, {date}."),
    ),
    "imported": (tr_noop("imported, {date}"), tr_noop("It was imported, {date}.")),
}


def describe_origin(turn: Turn, lesson: Lesson, *, as_sentence: bool = False) -> str:
    note, sentence = _ORIGIN_TEXTS[lesson.origin]
    author = lesson.author or tr("someone who has left")
    return tr(sentence if as_sentence else note, author=author, date=turn.date(lesson.created_at))


def _items(turn: Turn, *, set_aside: bool) -> list[Item]:
    return [
        Item(
            f"{each.text} ({describe_origin(turn, each)})",
            show_lesson.bind(lesson_id=each.id),
            label=each.text,
        )
        for each in experience.listed(turn.db, turn.managed())
        if (each.author is None) == set_aside
    ]


@action("list_lessons")
def list_lessons(turn: Turn, skip: int = 0) -> None:
    items = _items(turn, set_aside=False)
    buttons = [turn.button(tr("Add a lesson"), ask_for_lesson, asks=tr("The lesson"))]
    if waiting := _items(turn, set_aside=True):
        buttons.append(turn.button(tr("Set aside ({count})", count=len(waiting)), list_set_aside))
    buttons.append(turn.button(tr("Saved answers"), list_saved_answers))
    texts: Texts = [
        heading(tr("The experience of {name}", name=turn.managed().name)),
        tr("Lessons are working advice that the agent follows with everyone."),
        tr("Press one to edit or delete it.") if items else tr("There are none yet."),
    ]
    show_list(turn, texts, items[skip:], buttons, more=list_lessons.bind, skip=skip)


@action("list_set_aside")
def list_set_aside(turn: Turn, skip: int = 0) -> None:
    """Lists the lessons that have no known author. The agent does not use them."""
    texts: Texts = [
        heading(tr("Lessons that are set aside")),
        tr(
            "These have no known author, so the agent never reads them. Press one to"
            " add it again under your own name."
        ),
    ]
    show_list(turn, texts, _items(turn, set_aside=True)[skip:], more=list_set_aside.bind, skip=skip)


@action("show_lesson")
def show_lesson(turn: Turn, lesson_id: int) -> None:
    lesson = experience.get(turn.db, turn.managed(), lesson_id)
    if lesson.author is None:
        change = turn.button(tr("Add under my name"), adopt_lesson.bind(lesson_id=lesson_id))
    else:
        change = turn.button(tr("Edit"), ask_to_edit_lesson.bind(lesson_id=lesson_id))
    delete = turn.button(tr("Delete"), delete_lesson.bind(lesson_id=lesson_id))
    turn.say(
        quote(lesson.text),
        describe_origin(turn, lesson, as_sentence=True),
        buttons=[change, delete],
    )


@action("ask_for_lesson")
def ask_for_lesson(turn: Turn) -> Deferred | None:
    turn.managed()
    return turn.ask(
        tr("What should the agent do with everyone? Leave out anything personal."),
        on_answer(add_lesson),
    )


@action("add_lesson")
def add_lesson(
    turn: Turn, answer: str, origin: LessonOrigin = "added", replaces: int | None = None
) -> None:
    if turn.event.text and not turn.event.addressed:  # In a thread it may be meant for a colleague.
        asked: Texts = [tr("Add this as a lesson?"), quote(experience.checked(answer))]
        turn.confirm(
            asked, tr("Add it"), add_lesson.bind(answer=answer, origin=origin, replaces=replaces)
        )
        return
    if replaces:
        experience.remove(turn.db, turn.managed(), replaces)
    experience.add(turn.db, turn.managed(), turn.person, answer, origin)
    _announce(
        turn, tr("From now on the agent follows this with everyone:"), experience.checked(answer)
    )


@action("adopt_lesson")
def adopt_lesson(turn: Turn, lesson_id: int) -> None:
    """Adds a lesson that was set aside again, with this person as its author."""
    add_lesson(turn, experience.get(turn.db, turn.managed(), lesson_id).text)


@action("ask_to_edit_lesson")
def ask_to_edit_lesson(turn: Turn, lesson_id: int) -> Deferred | None:
    experience.get(turn.db, turn.managed(), lesson_id)
    return turn.ask(
        tr("What should the lesson say instead?"),
        on_answer(add_lesson, origin="edited", replaces=lesson_id),
    )


@action("delete_lesson")
def delete_lesson(turn: Turn, lesson_id: int) -> None:
    lesson = experience.get(turn.db, turn.managed(), lesson_id)
    experience.remove(turn.db, turn.managed(), lesson_id)
    _announce(turn, tr("This lesson is deleted:"), lesson.text)


@action("discard_proposal")
def discard_proposal(turn: Turn) -> None:
    turn.say(tr("Discarded."))


def _announce(turn: Turn, what: str, lesson: str) -> None:
    """Reports a change to a lesson, and offers a rerun if the evaluation is now out of date."""
    agent = turn.managed()
    checked = evaluations.last_checked(turn.db, agent.id)
    if checked and checked.lessons_digest != experience.digest(turn.db, agent.id):
        stale = tr("The evaluation's results are now out of date.")
        turn.say(what, quote(lesson), stale, buttons=[turn.button(tr("Rerun evaluation"), rerun)])
    else:
        turn.say(what, quote(lesson))
