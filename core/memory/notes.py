"""The facts that an agent keeps about one person."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from core.errors import NotFound, Refusal
from core.language import phrase, tr
from core.memory import forgetting
from core.memory.search.ranking import PROSE, Index, Query
from core.memory.search.shelf import Collection, Shelf
from core.memory.search.terms import Word, terms_of, topic_words
from core.memory.space import Space, revise
from core.storage.tables import notes

LONGEST_NOTE = 500
NO_SUCH_NOTE = phrase("There is no such note. It may already be forgotten.")

_IN_SPACE = notes.c.space_id == bindparam("space")
_NOTES = Collection(notes, _IN_SPACE, notes.c.space_id, PROSE)
_ALL = select(*notes.c["id", "text", "source_id"]).where(_IN_SPACE)
_NEWEST = _ALL.order_by(notes.c.id.desc()).limit(bindparam("most")).offset(bindparam("skip"))


@dataclass(frozen=True, slots=True)
class Note:
    id: int
    text: str
    source_id: int | None = None  # The message that it was taken from.


def checked(fact: str) -> str:
    text = " ".join(fact.split())
    if not text:
        raise Refusal(tr("A note cannot be empty."))
    if len(text) > LONGEST_NOTE:
        raise Refusal(
            tr(
                "A note can be at most {count} characters. Split it into several.",
                count=LONGEST_NOTE,
            )
        )
    return text


def newest(db: Connection, space: Space, most: int, skip: int = 0) -> list[Note]:
    rows = db.execute(_NEWEST, {"space": space.id, "most": most, "skip": skip})
    return [Note(*row) for row in rows]


def count(db: Connection, space: Space) -> int:
    return db.scalar(select(func.count()).where(_IN_SPACE), {"space": space.id}) or 0


def get(db: Connection, space: Space, note_id: int) -> Note:
    # Someone else's note lands here too, so guessing ids reveals nothing.
    row = db.execute(_ALL.where(notes.c.id == note_id), {"space": space.id}).first()
    if row is None:
        raise NotFound(tr(NO_SUCH_NOTE))
    return Note(*row)


def search(db: Connection, shelf: Shelf, space: Space, query: Query, most: int) -> list[Note]:
    rows = shelf.search(db, _NOTES, {"space": space.id}, query, most, revision=space.revision)
    return [Note(row.id, row.text, row.source_id) for row in rows]


def add(db: Connection, space: Space, fact: str, source_id: int | None = None) -> int:
    text = checked(fact)
    if same := db.execute(_ALL.where(notes.c.text == text), {"space": space.id}).first():
        return int(same.id)
    row = {**space.marks, "text": text, "terms": terms_of(text), "source_id": source_id}
    return int(db.execute(insert(notes).returning(notes.c.id), row).scalar_one())


def forget(db: Connection, space: Space, note: Note, corrected_to: str = "") -> None:
    """Removes the note, and hides the turns that it could be recalled from."""
    db.execute(delete(notes).where(_IN_SPACE, notes.c.id == note.id), {"space": space.id})
    forgetting.hide(db, space, {note.text: note.source_id}, but=corrected_to)
    revise(db, space.id)


def correct(db: Connection, space: Space, note: Note, fact: str) -> int:
    forget(db, space, note, corrected_to=checked(fact))
    return add(db, space, fact)


def forget_fact(db: Connection, space: Space, fact: str) -> None:
    """For something that was said, and may also have been noted in the same words."""
    words = set(topic_words(fact).values())
    stored = db.execute(_ALL.add_columns(notes.c.terms), {"space": space.id}).all()
    index = Index().extended([(row.id, row.id, row.terms) for row in stored])
    likely = set.intersection(*map(index.groups_holding, words)) if words else set()
    same = [r for r in stored if r.id in likely and _has_all(r.text, words)]
    if same:
        chosen = delete(notes).where(_IN_SPACE, notes.c.id == bindparam("note"))
        db.execute(chosen, [{"space": space.id, "note": row.id} for row in same])
        revise(db, space.id)
    forgetting.hide(db, space, {fact: None} | {row.text: row.source_id for row in same})


def _has_all(text: str, words: set[Word]) -> bool:
    """By whole stems: the index also matches roots, and "Maria" is not "Mariana"."""
    stems = set().union(*topic_words(text).values())
    return not any(stems.isdisjoint(word) for word in words)
