"""`/memory`: shows and edits what an agent remembers about the person who asks.

These cards are only sent to a private chat.
"""

from collections.abc import Callable

from core.agents import access
from core.chat.account import consents
from core.chat.account.own_files import list_own_files
from core.chat.base.actions import action, on_answer
from core.chat.base.cards import PAGE, Item, Texts, heading, quote, show_list
from core.chat.base.session import personal_space
from core.chat.base.turn import Deferred, Turn
from core.chat.manage.lessons import list_lessons
from core.language import tr, tr_noop, trn
from core.memory import notes
from core.memory.files import FileSet
from core.memory.notes import Forgetting
from core.memory.space import Space
from core.messages.cards import Text
from core.runs import stored_runs

_OUTCOMES = {
    "completed": tr_noop("completed"),
    "completed with warnings": tr_noop("completed with warnings"),
    "failed": tr_noop("failed"),
    "stopped": tr_noop("stopped"),
    "expired": tr_noop("expired"),
    "paused": tr_noop("paused"),
}


@action("list_notes")
def list_notes(turn: Turn, skip: int = 0) -> None:
    turn = turn.in_private()
    agent = access.visited(turn.db, turn.person, turn.agent_id)
    space = personal_space(turn)
    newest = notes.newest(turn.db, space, PAGE + 1, skip)
    items = [Item(note.text, show_note.bind(note_id=note.id)) for note in newest]
    total = notes.count(turn.db, space)
    lead = trn(
        "{count} note, newest first. Press one to edit or forget it.",
        "{count} notes, newest first. Press one to edit or forget it.",
        total,
    )
    buttons = [turn.button(tr("Add a note"), ask_for_note, asks=tr("The note"))]
    if own_files := FileSet.of_space(turn.db, space).files:
        buttons.append(turn.button(tr("My files ({count})", count=len(own_files)), list_own_files))
    if stored_runs.newest(turn.db, space, 1):
        buttons.append(turn.button(tr("My runs"), list_runs))
    buttons += consents.buttons_for(turn, space)
    if agent.is_manager:
        buttons.append(turn.button(tr("The agent's experience"), list_lessons))
    texts: Texts = [
        heading(tr("What {name} keeps about you", name=agent.name)),
        tr("Only you can see this."),
        lead if total else tr("There are no notes yet."),
    ]
    show_list(turn, texts, items, buttons, more=list_notes.bind, skip=skip)


@action("ask_for_note")
def ask_for_note(turn: Turn) -> Deferred | None:
    return turn.ask(tr("What should the agent remember about you?"), on_answer(add_note))


@action("add_note")
def add_note(turn: Turn, answer: str) -> None:
    turn = turn.in_private()
    notes.add(turn.db, personal_space(turn), answer)
    turn.say(tr("Remembered, for you only:"), quote(notes.checked(answer)))


@action("show_note")
def show_note(turn: Turn, note_id: int) -> None:
    note = notes.get(turn.db, personal_space(turn), note_id)
    edit = turn.button(tr("Edit"), ask_to_edit_note.bind(note_id=note_id), asks=tr("The note"))
    turn.say(
        quote(note.text),
        buttons=[edit, turn.button(tr("Forget"), forget_note.bind(note_id=note_id))],
    )


@action("ask_to_edit_note")
def ask_to_edit_note(turn: Turn, note_id: int) -> Deferred | None:
    notes.get(turn.db, personal_space(turn), note_id)
    return turn.ask(tr("What should the note say instead?"), on_answer(edit_note, note_id=note_id))


@action("edit_note")
def edit_note(turn: Turn, answer: str, note_id: int) -> Deferred:
    space = personal_space(turn)
    return forget_note_then(turn, space, note_id, list_notes, notes.checked(answer))


@action("forget_note")
def forget_note(turn: Turn, note_id: int) -> Deferred:
    space = personal_space(turn)
    done = tr("Forgotten. It will not be recalled from earlier conversations either.")
    return forget_note_then(turn, space, note_id, lambda turn: turn.say(done))


@action("list_runs")
def list_runs(turn: Turn, skip: int = 0) -> None:
    found = stored_runs.newest(turn.db, personal_space(turn), PAGE + 1, skip)
    lines = []
    for each in found[:PAGE]:
        path = [tr("path {steps}", steps=" → ".join(each.path))] if each.path else []
        facts = [
            tr(_OUTCOMES[each.outcome]),
            tr("version {version}", version=each.version),
            *path,
            trn("{count} attempt", "{count} attempts", each.attempts),
        ]
        lines.append(Text(" · ".join(facts), label=f"{turn.date(each.created_at)}:"))
    more = [turn.button(tr("More"), list_runs.bind(skip=skip + PAGE))] if len(found) > PAGE else []
    turn.say(heading(tr("Your runs")), *lines, buttons=more)


def forget_note_then(
    turn: Turn, space: Space, note_id: int, then: Callable[[Turn], None], corrected_to: str = ""
) -> Deferred:
    """Forgets a note, or corrects it if `corrected_to` is given, and then calls `then`."""
    runtime = turn.services.runtime
    note = notes.get(turn.db, space, note_id)

    async def make_plan() -> Forgetting:
        async with runtime.index_cache.permit_for(turn.person.id):
            return await notes.plan_to_forget(runtime.database, space, note, corrected_to)

    def apply_plan(turn: Turn, plan: Forgetting) -> None:
        notes.get(turn.db, space, note_id)  # This refuses if the note was deleted meanwhile.
        if corrected_to:
            notes.correct(turn.db, space, plan)
        else:
            notes.forget(turn.db, space, plan)
        then(turn)

    return turn.after(make_plan, apply_plan)
