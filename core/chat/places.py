"""What a chat or a thread is currently about. It grants nothing: rights are checked on each use."""

from dataclasses import dataclass, fields

from sqlalchemy import Connection, bindparam, delete, insert, select

from core.storage.tables import places


@dataclass(frozen=True, slots=True)
class Place:
    key: str
    account_id: int | None = None
    agent_id: int | None = None
    building: bool = False  # With the builder, about the agent, and not with the agent itself.
    conversation_id: int | None = None
    question: str | None = None
    asked_id: int | None = None
    is_new: bool = False  # Nothing was ever stored about it.


_STORED = tuple(field.name for field in fields(Place) if field.name in places.c)
_LOAD = select(*places.c[_STORED]).where(places.c.key == bindparam("at"))


def load(db: Connection, key: str, account_id: int | None) -> Place:
    row = db.execute(_LOAD, {"at": key}).first()
    is_theirs = row is not None and row.account_id == account_id
    return Place(*row) if row and is_theirs else Place(key, account_id, is_new=True)


def save(db: Connection, place: Place) -> None:
    db.execute(delete(places).where(places.c.key == place.key))
    db.execute(insert(places), {name: getattr(place, name) for name in _STORED})
