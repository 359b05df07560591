"""Forms. A messenger that can draw a form sends all its values; others ask one field at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from babel.dates import format_date
from pydantic import TypeAdapter
from sqlalchemy import Connection

from core.agents import access
from core.agents.definition.flow import Format
from core.chat.base.actions import BoundAction, FormHandler, action, on_answer
from core.chat.base.buttons import new_choice, peek
from core.chat.base.cards import clipped, heading
from core.chat.base.shared_actions import say_to_agent
from core.chat.base.turn import DatabaseStep, Deferred, Turn, card
from core.errors import Conflict, NotFound, Refusal
from core.forms import Field, read_all
from core.language import current_language, tr, tr_noop
from core.messages.cards import Button, Text
from core.messages.events import Event
from core.messages.text import is_question
from core.people import person as persons
from core.storage.database import savepoint

# For each field, the code behind each label of its choices. It is stored with the form, because
# the person's language may change between drawing and saving.
Codes = dict[str, dict[str, str]]

FORMATS: dict[Format, str] = {
    "text": tr_noop("text"),
    "file": tr_noop("file"),
    "table": tr_noop("table"),
}

_FILLING_S = 86_400
_FIELDS = TypeAdapter(tuple[Field, ...])


@dataclass(frozen=True, slots=True)
class FormState:
    """A form that is being filled in. It is stored with each of its buttons."""

    title: str
    fields: tuple[Field, ...]  # The fields, with the values entered so far.
    action: str  # The id of the action that gets the values.
    arguments: dict[str, Any]  # That action's other arguments.
    choice: str = ""  # The choice that all its Save buttons share, so that it is saved only once.
    is_for_anyone: bool = False  # Whether someone who is no manager may see it in a shared chat.
    submit: str = ""  # The label of its last button, if that is not Save.
    passes_questions: bool = False  # Whether a typed question goes to the agent, not into a field.

    @classmethod
    def new(cls, title: str, fields: Sequence[Field], handler: FormHandler) -> "FormState":
        return cls(title, tuple(fields), handler.action.id, handler.action.arguments)

    def field(self, name: str) -> Field:
        return next(each for each in self.fields if each.name == name)

    def with_values(self, values: dict[str, str]) -> "FormState":
        fields = (replace(each, value=values.get(each.name, each.value)) for each in self.fields)
        return replace(self, fields=tuple(fields))


def form_button(
    turn: Turn,
    label: str,
    fields: Sequence[Field],
    handler: FormHandler,
    *,
    is_shared: bool = False,
) -> Button:
    """Returns a button that opens a form. The handler gets the checked values.

    In a private chat it is that person's, and is erased with them, unless `is_shared` is set.
    """
    return _button(turn, FormState.new(label, fields, handler), is_shared=is_shared)


def begin(
    turn: Turn,
    label: str,
    fields: Sequence[Field],
    handler: FormHandler,
    submit: str = "",
    *,
    passes_questions: bool = False,
) -> Deferred | None:
    """Takes the values that came with the press, or asks a field at a time.

    The caller must have checked that everyone in the chat may see the fields.
    """
    form = replace(FormState.new(label, fields, handler), is_for_anyone=True, submit=submit)
    return _open(turn, replace(form, passes_questions=passes_questions))


def _button(turn: Turn, form: FormState, *, is_shared: bool = False) -> Button:
    # A web page draws the form again after each use, so a second post is a double click.
    choice = new_choice() if turn.redraws_cards else None
    is_own = form.is_for_anyone or (turn.event.is_private and not is_shared)
    only_for = turn.person.id if is_own else None
    button = turn.button(form.title, open_form.bind(form), choice=choice, only_for=only_for)
    return replace(button, fields=form.fields, is_guarded=not turn.event.is_private)


def form_fields_of(db: Connection, press: Event) -> Sequence[Field]:
    """Returns the fields of the form that a button opens, if the presser may see them."""
    person = persons.by_account(db, press.sender.messenger, press.sender.id)
    button = peek(db, press.token, open_form)
    if person is None or button is None:
        return ()
    if button.only_for != person.id and (
        button.only_for or not access.manages(db, person, button.agent_id)
    ):
        return ()
    return _FIELDS.validate_python(button.action.arguments["form"]["fields"])


@action("open_form")
def open_form(turn: Turn, form: FormState) -> Deferred | None:
    """Submits the values that came with the press. If none came, starts asking for them."""
    if not (turn.event.is_private or form.is_for_anyone):
        turn.managed()  # Its fields may hold the agent's instructions.
    return _open(turn, form)


def _open(turn: Turn, form: FormState) -> Deferred | None:
    form = replace(form, choice=new_choice())
    if turn.event.form_values is None:
        return _continue(turn, form, is_new=not any(each.value for each in form.fields))
    empty = {each.name: "" for each in form.fields}
    return submit_form(turn, form.with_values(empty | turn.event.form_values))


def _continue(turn: Turn, form: FormState, *, is_new: bool) -> Deferred | None:
    """Asks for the next required field. If none is left, submits the form or shows it to review."""
    for field in form.fields:
        if field.required and not field.value and field.type != "yes_no":
            ask_form_field(turn, form, field.name, is_new)
            return None
    if is_new and all(field.value for field in form.fields):
        return submit_form(turn, form)
    buttons = [
        turn.button(field.label, ask_form_field.bind(form, field.name), lifetime_s=_FILLING_S)
        for field in form.fields
    ]
    save = submit_form.bind(form)
    buttons.append(
        turn.button(form.submit or tr("Save"), save, choice=form.choice, lifetime_s=_FILLING_S)
    )
    values = [
        Text(clipped(field.shown(field.value), 300) or tr("not set"), label=f"{field.label}:")
        for field in form.fields
    ]
    turn.say(heading(form.title), *values, buttons=buttons)
    return None


@action("ask_form_field")
def ask_form_field(turn: Turn, form: FormState, name: str, is_new: bool = False) -> None:
    field = form.field(name)
    answers = {field.shown(each): each for each in field.choices}
    if is_date := field.type == "date":
        today = datetime.now(turn.person.zone).date()
        days = (today + timedelta(days=ahead) for ahead in range(3))
        answers |= {format_date(each, "EEE d MMM", current_language()): str(each) for each in days}
    if not field.required:
        answers[tr("Leave empty")] = ""
    quick = [
        turn.button(label, fill_form_field.bind(answer, form, name, is_new), lifetime_s=_FILLING_S)
        for label, answer in answers.items()
    ]
    question = (
        tr("{field} (such as 2027-03-31):", field=field.label) if is_date else f"{field.label}:"
    )
    turn.ask(question, on_answer(fill_form_field, form, name, is_new), quick_answers=quick)


@action("fill_form_field")
def fill_form_field(
    turn: Turn, answer: str, form: FormState, name: str, is_new: bool
) -> Deferred | None:
    is_asking = is_question(turn.event.text) and form.field(name).type != "long_text"
    if form.passes_questions and is_asking:
        return _answer_question(turn, answer, form, name, is_new)
    return _continue(turn, form.with_values({name: form.field(name).read(answer)}), is_new=is_new)


def _answer_question(turn: Turn, asked: str, form: FormState, name: str, is_new: bool) -> Deferred:
    """Lets the agent answer. Then offers to go on, unless the answer has asked something new."""
    open_before = turn.refreshed().state.question
    answering = say_to_agent(turn, asked, False)

    def offer(db: Connection) -> Deferred | None:
        if (after := turn.refreshed(db)).state.question in (None, open_before):
            _offer_to_go_on(after, asked, form, name, is_new)
        return None

    async def answer_then_offer() -> DatabaseStep:
        conclude = await answering()
        return lambda db: conclude(db) or offer(db)

    return answer_then_offer


def _offer_to_go_on(turn: Turn, asked: str, form: FormState, name: str, is_new: bool) -> None:
    choices = {
        tr("Continue"): ask_form_field.bind(form, name, is_new),
        tr("That was my answer"): fill_form_field.bind(asked, form, name, is_new),
    }
    options = turn.own_choice(_FILLING_S)
    buttons = [turn.button(label, each, **options) for label, each in choices.items()]
    lead = tr("“{form}” still needs: {field}", form=form.title, field=form.field(name).label)
    turn.say(lead, buttons=buttons)


@action("submit_form")
def submit_form(turn: Turn, form: FormState) -> Deferred | None:
    try:
        values = read_all(form.fields, {field.name: field.value for field in form.fields})
        with savepoint(turn.db):
            return BoundAction(form.action, form.arguments).given(values=values).run(turn)
    except NotFound:
        raise
    except Refusal as refusal:  # The form is offered again, so that no typed value is lost.
        if isinstance(refusal, Conflict):
            form = replace(form, arguments=form.arguments | {"seen": refusal.seen})
        again = card(f"⚠️ {refusal}", buttons=[_button(turn, form)])
        turn.send(replace(again, refusal=str(refusal)))
        return None


def conflict(seen: object, *theirs: str) -> Conflict:
    """Returns the refusal of a form that is out of date. `theirs` is the stored text."""
    lead = tr("Someone has changed this meanwhile. Save again to replace their text, which is:")
    return Conflict("\n\n".join([lead, *filter(None, theirs)]), seen)


def format_codes(*formats: Format) -> dict[str, str]:
    """Returns the code of each output format, by its translated label."""
    return {tr(FORMATS[each]): each for each in formats}


def decoded(values: dict[str, str], codes: Codes) -> dict[str, str]:
    """Returns a form's values with each chosen label replaced by its code."""
    return {name: codes.get(name, {}).get(value, value) for name, value in values.items()}
