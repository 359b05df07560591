"""The records of collections that are not for the staff. Each is in one person's space."""

from collections.abc import Mapping
from dataclasses import dataclass

from babel.numbers import format_decimal
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from core.agents.definition.page import Collection
from core.errors import NotFound, Refusal
from core.forms import read_all
from core.language import current_language, tr, tr_noop
from core.memory.space import Space
from core.storage.tables import records

MOST_IN_A_COLLECTION = 5000
NO_SUCH_RECORD = tr_noop("There is no such record. It may have been removed.")


@dataclass(frozen=True, slots=True)
class Record:
    id: int
    values: dict[str, str]
    added_at: float


_ENTRIES = select(records.c.id, records.c.fields, records.c.created_at)


def _in(space: Space, collection: Collection) -> ColumnElement[bool]:
    return (records.c.space_id == space.id) & (records.c.collection == collection.name)


def newest(
    db: Connection, space: Space, collection: Collection, most: int, skip: int = 0
) -> list[Record]:
    query = _ENTRIES.where(_in(space, collection))
    return [
        Record(*row)
        for row in db.execute(query.order_by(records.c.id.desc()).limit(most).offset(skip))
    ]


def count(db: Connection, space: Space, collection: Collection) -> int:
    return db.scalar(select(func.count()).where(_in(space, collection))) or 0


def get(db: Connection, space: Space, collection: Collection, record_id: int) -> Record:
    row = db.execute(_ENTRIES.where(_in(space, collection), records.c.id == record_id)).first()
    if row is None:
        raise NotFound(tr(NO_SUCH_RECORD))
    return Record(*row)


def checked(collection: Collection, typed: Mapping[str, str], *, is_new: bool) -> dict[str, str]:
    """Validates a record's values and returns them.

    If the record is not new, only the given fields are validated and returned.
    """
    refuse_unknown(collection, typed)
    return read_all(
        [slot.as_form_field() for slot in collection.fields if is_new or slot.name in typed], typed
    )


def refuse_unknown(collection: Collection, typed: Mapping[str, str]) -> None:
    if unknown := typed.keys() - {slot.name for slot in collection.fields}:
        fields = ", ".join(sorted(unknown))[:200]
        raise Refusal(
            tr("{collection} has no field {fields}.", collection=collection.name, fields=fields)
        )


def check_capacity(db: Connection, space: Space, collection: Collection, more: int = 1) -> None:
    """Raises a Refusal if the collection cannot take `more` new records."""
    if count(db, space, collection) + more > MOST_IN_A_COLLECTION:
        raise Refusal(
            tr(
                "{collection} can hold {count} records. Remove some.",
                collection=collection.name,
                count=format_decimal(MOST_IN_A_COLLECTION, locale=current_language()),
            )
        )


def add(db: Connection, space: Space, collection: Collection, typed: Mapping[str, str]) -> None:
    values = checked(collection, typed, is_new=True)
    db.execute(
        insert(records).values(collection=collection.name, fields=values, **space.owner_columns)
    )


def change(
    db: Connection, space: Space, collection: Collection, record_id: int, typed: Mapping[str, str]
) -> None:
    """Updates the given fields of a record.

    Fields that the current version no longer has are kept, in case the agent is rolled back.
    """
    values = get(db, space, collection, record_id).values | checked(collection, typed, is_new=False)
    db.execute(update(records).where(records.c.id == record_id).values(fields=values))


def remove(db: Connection, space: Space, collection: Collection, record_id: int) -> None:
    db.execute(delete(records).where(_in(space, collection), records.c.id == record_id))
