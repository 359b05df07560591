"""Lets managers list, add, edit and delete an agent's saved answers."""

from functools import partial

from core.chat.base.actions import action, on_submit
from core.chat.base.cards import Item, Texts, heading, quote, show_list
from core.chat.base.forms import form_button
from core.chat.base.turn import Turn
from core.chat.staff.answer_form import save_answer
from core.language import tr, tr_noop
from core.memory import saved_answers
from core.memory.saved_answers import AnswerOrigin, SavedAnswer
from core.messages.cards import Button

_ORIGINS: dict[AnswerOrigin, str] = {
    "added": tr_noop("added by {author}, {date}"),
    "replied": tr_noop("from a staff reply, saved by {author}, {date}"),
    "edited": tr_noop("edited by {author}, {date}"),
    "imported": tr_noop("imported, {date}"),
}


def describe_origin(turn: Turn, saved: SavedAnswer) -> str:
    author = saved.author or tr("someone who has left")
    return tr(_ORIGINS[saved.origin], author=author, date=turn.date(saved.created_at))


def add_button(turn: Turn, question: str = "") -> Button:
    fields = saved_answers.form_fields(question)
    return form_button(turn, tr("Add an answer"), fields, on_submit(save_answer))


@action("list_saved_answers")
def list_saved_answers(turn: Turn, skip: int = 0, set_aside: bool = False) -> None:
    agent = turn.managed()
    found = saved_answers.listed(turn.db, agent)
    shown = [each for each in reversed(found) if (each.author is None) == set_aside]
    items = [Item(each.question, show_saved_answer.bind(each.id)) for each in shown[skip:]]
    texts: Texts = [heading(tr("The saved answers of {name}", name=agent.name))]
    buttons = [add_button(turn)]
    if set_aside:
        texts.append(tr("These have no known author, so the agent never reads them."))
    elif others := len(found) - len(shown):
        label = tr("Set aside ({count})", count=others)
        buttons.append(turn.button(label, list_saved_answers.bind(set_aside=True)))
    texts.append("" if items else tr("There are none yet."))
    more = partial(list_saved_answers.bind, set_aside=set_aside)
    show_list(turn, texts, items, buttons, more=more, skip=skip)


@action("show_saved_answer")
def show_saved_answer(turn: Turn, answer_id: int) -> None:
    saved = saved_answers.get(turn.db, turn.managed(), answer_id)
    fields = saved_answers.form_fields(saved.question, saved.answer)
    label = tr("Edit") if saved.author else tr("Add under my name")
    origin: AnswerOrigin = "edited" if saved.author else "added"
    buttons = [
        form_button(turn, label, fields, on_submit(save_answer, origin, replaces=answer_id)),
        turn.button(tr("Delete"), delete_saved_answer.bind(answer_id)),
    ]
    texts = heading(saved.question), quote(saved.answer), f"({describe_origin(turn, saved)})"
    turn.say(*texts, buttons=buttons)


@action("delete_saved_answer")
def delete_saved_answer(turn: Turn, answer_id: int) -> None:
    saved = saved_answers.get(turn.db, turn.managed(), answer_id)
    saved_answers.remove(turn.db, turn.managed(), answer_id)
    turn.say(tr("This answer is deleted:"), heading(saved.question), quote(saved.answer))
