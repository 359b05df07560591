"""An agent's saved answers: experience that is searched, and not shown in every prompt.

They change only through a manager's own action. No tool of a run can change them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, delete, insert, literal, select

from core.agents.access import Agent
from core.errors import Refusal
from core.forms import Field, read_all
from core.language import tr
from core.memory.search.corpus import Corpus, CorpusSearch, Finder
from core.memory.search.ranking import FILES, Query
from core.memory.search.terms import terms_of
from core.people import person as persons
from core.people.person import Person
from core.storage.tables import saved_answers

AnswerOrigin = Literal["added", "replied", "edited", "imported"]

MOST_ANSWERS = 300
LONGEST_QUESTION = 300
LONGEST_ANSWER = 3000

_row = saved_answers.c
_IN_FORCE = (_row.agent_id == bindparam("agent")) & _row.author_id.is_not(None)
_QUESTIONS = select(_row.id, _row.text).where(_IN_FORCE).order_by(_row.id)
_CORPUS = Corpus(saved_answers, _IN_FORCE, _row.agent_id, FILES)


@dataclass(frozen=True, slots=True)
class SavedAnswer:
    id: int
    question: str
    answer: str
    origin: AnswerOrigin
    created_at: float
    # None if the author is unknown. The answer is then set aside: no run reads it.
    author: str | None


def form_fields(question: str = "", answer: str = "") -> list[Field]:
    return [
        Field("question", tr("The question"), value=question, longest=LONGEST_QUESTION),
        Field("answer", tr("The answer"), "long_text", value=answer, longest=LONGEST_ANSWER),
    ]


def questions(db: Connection, agent_id: int) -> dict[int, str]:
    """Returns the question of each answer that is in force, by id, oldest first."""
    return dict(db.execute(_QUESTIONS, {"agent": agent_id}).all())


def in_force(db: Connection, agent_id: int) -> list[tuple[int, str, str]]:
    """Returns the id, the question and the answer of each, oldest first."""
    return list(db.execute(_QUESTIONS.add_columns(_row.answer), {"agent": agent_id}))


def search(
    db: Connection, finder: Finder, agent_id: int, ids: Iterable[int], query: Query, most: int
) -> list[tuple[str, str]]:
    """Returns the best matching questions with their answers. `ids` are all that are in force."""
    found = finder.search(db, CorpusSearch(_CORPUS, {"agent": agent_id}, query, most, sum(ids)))
    return [(row.text, row.answer) for row in found]


def listed(db: Connection, agent: Agent) -> list[SavedAnswer]:
    agent.require_manager()
    shown = select(*_row["id", "text", "answer", "origin", "created_at", "author_id"])
    rows = db.execute(shown.where(_row.agent_id == agent.id).order_by(_row.id)).all()
    labels = persons.labels_of(db, {row.author_id for row in rows})
    return [
        SavedAnswer(r.id, r.text, r.answer, r.origin, r.created_at, labels.get(r.author_id))
        for r in rows
    ]


def get(db: Connection, agent: Agent, answer_id: int) -> SavedAnswer:
    for each in listed(db, agent):
        if each.id == answer_id:
            return each
    raise Refusal(tr("There is no such saved answer. It may have been changed or deleted."))


def add(
    db: Connection, agent: Agent, author: Person, typed: Mapping[str, str], origin: AnswerOrigin
) -> None:
    """Saves what was typed in `form_fields`. It replaces any answer to the same question."""
    values = read_all(form_fields(), typed)
    for same in listed(db, agent):
        if same.question.casefold() == values["question"].casefold():
            remove(db, agent, same.id)
    if len(questions(db, agent.id)) >= MOST_ANSWERS:
        raise Refusal(
            tr(
                "An agent keeps at most {count} saved answers. Move some into a file.",
                count=MOST_ANSWERS,
            )
        )
    row = _new_row(agent, values["question"], values["answer"], origin)
    db.execute(insert(saved_answers), row | {"author_id": author.id})


def _new_row(agent: Agent, question: str, answer: str, origin: AnswerOrigin) -> dict[str, object]:
    terms = terms_of(f"{question}\n{answer}")
    return {
        "agent_id": agent.id,
        "text": question,
        "answer": answer,
        "terms": terms,
        "origin": origin,
    }


def remove(db: Connection, agent: Agent, answer_id: int) -> None:
    db.execute(delete(saved_answers).where(_row.id == get(db, agent, answer_id).id))


def import_set_aside(db: Connection, agent: Agent, brought: Iterable[tuple[str, str]]) -> int:
    """Imports questions and answers that no manager here has approved. Returns how many are new."""
    known = {(each.question, each.answer) for each in listed(db, agent)}
    new = [each for each in dict.fromkeys(brought) if each not in known]
    if new:
        db.execute(insert(saved_answers), [_new_row(agent, *each, "imported") for each in new])
    return len(new)


def copy(db: Connection, from_agent: int, to_agent: int) -> None:
    kept = ("created_at", "text", "terms", "vector", "answer", "author_id", "origin")
    rows = select(literal(to_agent), *_row[kept]).where(_row.agent_id == from_agent)
    db.execute(insert(saved_answers).from_select(("agent_id", *kept), rows.order_by(_row.id)))
