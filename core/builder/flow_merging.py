"""Stores each manager's draft of a flow, and merges into it what others have built meanwhile."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.builder.flow_draft import START, FlowDraft
from core.people.person import Person
from core.storage.tables import flow_drafts

Fields = dict[str, Any]
Parts = dict[str, Fields]  # The start, the steps and the outputs, by key.


@dataclass(slots=True)
class Editing:
    """A manager's draft, on top of the newest version."""

    draft: FlowDraft
    newest: FlowDraft
    # The parts that a colleague has changed in another way, as they were when the edits began.
    # The value is None if both have added it.
    conflicts: dict[str, Fields | None]

    @property
    def has_changes(self) -> bool:
        return self.draft != self.newest

    def theirs(self, key: str) -> str:
        """Returns the colleague's text of a part that is in conflict, or "" if they removed it."""
        mine = _parts(self.draft).get(key, {})
        theirs = _parts(self.newest).get(key, {})
        names = {key: each.name for key, each in self.newest.steps.items()}
        differing = (value for name, value in theirs.items() if value != mine.get(name))
        return as_text(list(differing), names) or ("–" if theirs else "")

    def name_of(self, key: str) -> str:
        return str((_parts(self.newest) | _parts(self.draft)).get(key, {}).get("name", ""))

    def take_theirs(self, key: str) -> None:
        self.draft = _draft(_parts(self.draft) | {key: _parts(self.newest).get(key, {})})
        self.conflicts.pop(key, None)


def as_text(value: object, names: dict[str, str] | None = None) -> str:
    """Returns a field's value for people to read. `names` has the names behind the steps' keys."""
    if isinstance(value, dict):
        return " · ".join(filter(None, (as_text(each, names) for each in value.values())))
    if isinstance(value, list):
        return "\n".join(filter(None, (as_text(each, names) for each in value)))
    return (names or {}).get(str(value), str(value))


def load(db: Connection, agent: Agent, manager: Person, definition: Definition) -> Editing:
    newest = FlowDraft.of(definition)
    query = select(flow_drafts).where(_theirs(agent, manager)).order_by(flow_drafts.c.id.desc())
    if (row := db.execute(query).first()) is None:
        return Editing(newest.model_copy(deep=True), newest, {})
    base, mine, theirs = dict(row.base), dict(row.edited), _parts(newest)
    merged: Parts = {}
    conflicts = {}
    for key in mine | theirs:
        versions = (base.get(key, {}), mine.get(key, {}), theirs.get(key, {}))
        merged[key], is_conflict = _merged(*versions)
        if is_conflict:
            conflicts[key] = base.get(key)
    return Editing(_draft(merged), newest, conflicts)


def store(db: Connection, agent: Agent, manager: Person, editing: Editing) -> None:
    discard(db, agent, manager)
    if editing.has_changes:
        # A conflict stays until it is settled, so its part keeps its old base.
        base = {k: v for k, v in (_parts(editing.newest) | editing.conflicts).items() if v}
        # These are lists, because the order of the steps must not depend on the database.
        parts = {"base": list(base.items()), "edited": list(_parts(editing.draft).items())}
        db.execute(insert(flow_drafts).values(agent_id=agent.id, person_id=manager.id, **parts))


def discard(db: Connection, agent: Agent, manager: Person) -> None:
    db.execute(delete(flow_drafts).where(_theirs(agent, manager)))


def _theirs(agent: Agent, manager: Person) -> ColumnElement[bool]:
    agent.require_manager()
    return (flow_drafts.c.agent_id == agent.id) & (flow_drafts.c.person_id == manager.id)


def _merged(base: Fields, mine: Fields, theirs: Fields) -> tuple[Fields, bool]:
    """Merges two changes of a part, field by field. In a conflict, which it reports, mine wins."""
    if mine == base:
        return theirs, False
    if theirs in (base, mine):
        return mine, False
    if not (base and mine and theirs):
        return mine, True
    edited = {name: value for name, value in mine.items() if value != base[name]}
    return theirs | edited, any(theirs[name] not in (base[name], edited[name]) for name in edited)


def _parts(draft: FlowDraft) -> Parts:
    dumped = draft.model_dump()
    return {START: {"next": draft.next}, **dumped["steps"], **dumped["outputs"]}


def _draft(parts: Parts) -> FlowDraft:
    steps = {key: part for key, part in parts.items() if "kind" in part}
    outputs = {key: part for key, part in parts.items() if "format" in part}
    return FlowDraft.model_validate({**parts[START], "steps": steps, "outputs": outputs})
