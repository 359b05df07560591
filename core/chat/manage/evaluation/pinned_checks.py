"""`/checks`: lists, adds and removes pinned checks, which run in every evaluation."""

from core.chat.base.actions import action, on_submit
from core.chat.base.cards import Item, Texts, clipped, heading, show_list
from core.chat.base.forms import Codes, decoded, form_button, format_codes
from core.chat.base.turn import Turn
from core.chat.manage.evaluation.start import of_this_agent
from core.evaluation import pinned
from core.evaluation.check import FILE_TYPES, Check
from core.forms import Field
from core.language import tr, tr_noop
from core.memory import agent_files
from core.memory.files import FileSet
from core.messages.cards import Button

_PINNED = tr_noop("Pinned. It runs in every evaluation from now on.")


def new_check_button(turn: Turn, label: str, file_id: int | None = None) -> Button:
    formats = format_codes("text", "table")
    fields = (
        Field("message", tr("What the visitor writes"), "long_text", longest=4000),
        Field("expected", tr("What the agent should do"), "long_text"),
        Field("delivers", tr("What it must deliver"), "choice", (*formats, *FILE_TYPES), False),
    )
    return form_button(
        turn, label, fields, on_submit(add_check, file_id=file_id, codes={"delivers": formats})
    )


@action("add_check")
def add_check(turn: Turn, values: dict[str, str], file_id: int | None, codes: Codes) -> None:
    """Pins the check that a manager has written in the form.

    A file that was offered to the builder becomes this check's sample, and never the agent's file.
    """
    agent = turn.managed()
    sample = None
    values = decoded(values, codes)
    if file_id:
        file_set = FileSet(agent_files.offered(turn.db, agent, [file_id]))
        sample = file_set.upload(turn.db, file_set.files[0])
    fields = {
        "quote": values["expected"],
        "expected": values["expected"],
        "messages": [values["message"]],
    }
    kind = "file" if values["delivers"] in FILE_TYPES else "chat"
    pinned.add(
        turn.db,
        agent,
        Check.model_validate({"kind": kind, "delivers": values["delivers"], **fields}),
        sample,
    )
    if file_id:
        agent_files.discard(turn.db, agent, [file_id])
    turn.say(tr(_PINNED))


@action("pin_check")
def pin_check(turn: Turn, evaluation_id: int, number: int) -> None:
    check = of_this_agent(turn, evaluation_id).result.checks[number - 1].check
    assert check
    pinned.add(turn.db, turn.managed(), check)
    turn.say(tr(_PINNED))


@action("list_pins")
def list_pins(turn: Turn, skip: int = 0) -> None:
    checks = pinned.listed(turn.db, turn.managed().id)
    items = [
        Item(clipped(each.expected, 200), ask_to_unpin.bind(pin_id=each.pin_id))
        for each in checks[skip:]
        if each.pin_id
    ]
    texts: Texts = [
        heading(tr("Pinned checks")),
        tr("They run every time, beside the fresh ones and those of a few saved answers."),
        tr("For one with a sample file, send the file to the builder."),
        tr("Press one to unpin it.") if checks else tr("You have pinned none."),
    ]
    show_list(
        turn,
        texts,
        items,
        [new_check_button(turn, tr("Add a check"))],
        more=list_pins.bind,
        skip=skip,
    )


@action("ask_to_unpin")
def ask_to_unpin(turn: Turn, pin_id: int) -> None:
    turn.managed()
    turn.confirm(
        [tr("Unpin this check? Its sample file, if it has one, is deleted.")],
        tr("Unpin"),
        unpin.bind(pin_id=pin_id),
    )


@action("unpin")
def unpin(turn: Turn, pin_id: int) -> None:
    pinned.remove(turn.db, turn.managed(), pin_id)
    list_pins(turn)
