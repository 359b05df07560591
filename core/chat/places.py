"""What a chat or a thread is currently about. It grants nothing: rights are checked on each use."""

from dataclasses import asdict, dataclass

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


_LOAD = select(*places.c[tuple(Place.__dataclass_fields__)]).where(places.c.key == bindparam("at"))


def load(db: Connection, key: str, account_id: int | None) -> Place:
    row = db.execute(_LOAD, {"at": key}).first()
    return Place(*row) if row and row.account_id == account_id else Place(key, account_id)


def save(db: Connection, place: Place) -> None:
    db.execute(delete(places).where(places.c.key == place.key))
    db.execute(insert(places), asdict(place))
