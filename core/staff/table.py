"""Lays records for the staff out as a table, for queries and for workbooks."""

from datetime import datetime, tzinfo

from sqlalchemy import Connection, select

from core.agents.definition.page import Collection
from core.memory.search.corpus import AnyRow
from core.query.table import Column
from core.staff.records import BATCH, Condition, StaffRecord, row

_NEEDED = (
    "id",
    "created_at",
    "name",
    "fields",
    "status",
    "starts_at",
    "ends_at",
    "service",
    "resource",
)
_STATUSES = "waiting, confirmed, declined, cancelled, expired, done, or blocked (nobody comes)"


def own_columns(collection: Collection) -> list[Column]:
    """Returns the columns that a record has besides its fields."""
    columns = [Column("_number", "BIGINT"), Column("_name", "VARCHAR")]
    columns.append(Column("_status", "VARCHAR", _STATUSES))
    if collection.calendar:
        columns += [Column(name, "TIMESTAMP", "the business's time") for name in ("_start", "_end")]
        columns += [Column(name, "VARCHAR") for name in ("_service", "_resource")]
    return columns


def own_cells(record: StaffRecord | AnyRow, zone: tzinfo, *, has_calendar: bool) -> list[str]:
    cells = [str(record.id), record.name, record.status]
    if has_calendar:
        cells += [local_time(record.starts_at, zone), local_time(record.ends_at, zone)]
        cells += [record.service, record.resource]
    return cells


def rows(
    db: Connection, collection: Collection, chosen: Condition, zone: tzinfo
) -> list[tuple[str, ...]]:
    """Returns each chosen record's fields, the day on which it was added, and its own cells."""
    query = select(*row[_NEEDED]).where(chosen, row.collection == collection.name).order_by(row.id)
    names, has_calendar = [each.name for each in collection.fields], bool(collection.calendar)
    return [
        (
            *[each.fields.get(name, "") for name in names],
            local_time(each.created_at, zone)[:10],
            *own_cells(each, zone, has_calendar=has_calendar),
        )
        # Other turns go on between the batches.
        for each in db.execute(query.execution_options(yield_per=BATCH))
    ]


def local_time(at: float | None, zone: tzinfo) -> str:
    return "" if at is None else datetime.fromtimestamp(at, zone).isoformat(" ")[:16]
