"""Edits a manager's draft of the flow, and saves all its edits as one version."""

import contextlib
from collections.abc import Iterator

from core.builder import builds, edits, flow_merging, parts
from core.builder.flow_merging import Editing
from core.chat.base.actions import action
from core.chat.base.cards import Texts, quote
from core.chat.base.turn import Turn
from core.chat.manage import builder
from core.errors import Refusal
from core.language import tr


def current(turn: Turn) -> Editing:
    return flow_merging.load(turn.db, turn.managed(), turn.person, builder.newest(turn))


@contextlib.contextmanager
def edited(turn: Turn, seen: int = 0) -> Iterator[Editing]:
    """Yields the draft, and stores it after the block has changed it.

    `seen` is the version that the manager was looking at. The edit is made to that one, so that
    it is merged with what a colleague has saved since, and does not silently replace it.
    """
    agent = turn.managed()
    definition = 0 < seen < agent.newest and builds.definition_of(turn.db, agent, seen)
    editing = flow_merging.load(turn.db, agent, turn.person, definition or builder.newest(turn))
    yield editing
    flow_merging.store(turn.db, agent, turn.person, editing)


@action("remove_from_flow")
def remove(turn: Turn, key: str, is_sure: bool = False) -> None:
    """Removes a step or an output. It asks first if no version has the step's text."""
    with edited(turn) as editing:
        step, saved = editing.draft.steps.get(key), editing.newest.steps.get(key)
        if is_sure or not (step and step.text) or (saved and saved.text == step.text):
            editing.draft.remove(key)
        else:
            texts: Texts = [tr("Remove this step? Its text is not saved."), quote(step.text)]
            turn.confirm(texts, tr("Remove"), remove.bind(key, is_sure=True))


@action("discard_flow")
def discard(turn: Turn) -> None:
    flow_merging.discard(turn.db, turn.managed(), turn.person)


def save(turn: Turn, overwrites: int) -> None:
    """Builds the draft. `overwrites` is the version whose conflicts the manager has been shown."""
    editing = current(turn)
    if not editing.has_changes:
        raise Refusal(tr("The agent is already like that, so nothing changed."))
    if editing.conflicts and overwrites != turn.managed().newest:
        raise Refusal(
            tr("Someone has changed the same parts meanwhile. Look at their text, then save again.")
        )
    if editing.draft.faults():
        raise Refusal(
            tr("The flow is not finished. Mend the marked boxes first. Your edits are kept.")
        )
    before = builder.newest(turn)
    after = edits.changed(before, **editing.draft.fields())
    discard(turn)
    builder.save(turn, after, replacing=parts.only_in(before, after))
