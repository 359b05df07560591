"""Copies every row from one database to another, of either kind."""

from sqlalchemy import Connection, Table, delete, insert, select, text

from core.storage import tables

_OF_THE_MOMENT = (tables.workers, tables.leases)
_WITH_FILES = (tables.contents, tables.outbox, tables.feed, tables.pinned_checks)


def copy(source: Connection, target: Connection) -> int:
    """In place of what the target holds. Returns how many rows there were."""
    ordered, count = tables.metadata.sorted_tables, 0
    for table in reversed(ordered):
        target.execute(delete(table))
    for table in ordered:
        if table in _OF_THE_MOMENT:
            continue
        rows = select(table).order_by(*table.primary_key)
        size = 1 if table in _WITH_FILES else 2000
        for batch in source.execute(rows.execution_options(yield_per=size)).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in batch])
            count += len(batch)
        if table.autoincrement_column is not None and (last := _last_id(source, table)):
            _go_on_from(target, table, last)
    return count


def _last_id(db: Connection, table: Table) -> int | None:
    """It may be that of a deleted row, and an id is never used twice."""
    if db.dialect.name == "postgresql":
        last = text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id')::regclass)")
    else:
        last = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
    return db.scalars(last, {"name": table.name}).first()


def _go_on_from(db: Connection, table: Table, last: int) -> None:
    counter = {"name": table.name, "last": last}
    if db.dialect.name == "postgresql":
        db.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), counter)
        return
    db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), counter)
    db.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), counter)
