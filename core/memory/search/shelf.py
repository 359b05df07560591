"""Keeps the indexes that were searched lately in memory, and brings them up to date."""

import itertools
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, Table, bindparam, select

from core.memory.search.ranking import Context, Index, Query

_MOST_BYTES = 64 * 2**20


class Collection:
    """The rows of one table that `belongs` picks out, such as one space's messages."""

    def __init__(
        self, table: Table, belongs: ColumnElement[bool], group: Column[Any], context: Context
    ) -> None:
        row = table.c
        later = select(row.id).where(belongs, row.id > bindparam("after")).order_by(row.id)
        self.context = context
        self.terms = later.add_columns(group, row.terms)
        self.vectors = later.with_only_columns(row.vector)
        self.fetch = select(table).where(belongs, row.id.in_(bindparam("ids", expanding=True)))


class Shelf:
    def __init__(self) -> None:
        self._indexes: OrderedDict[Hashable, tuple[int, Index]] = OrderedDict()
        self._bytes = 0

    def search(
        self,
        db: Connection,
        collection: Collection,
        of: Mapping[str, Hashable],
        query: Query,
        most: int,
        *,
        revision: int = 0,
        skip: tuple[int, ...] = (),
    ) -> list[Row[*tuple[Any, ...]]]:
        """`of` binds the collection's parameters. A new `revision` reads it all again."""
        if not query.words and query.vector is None:
            return []
        key = (collection, *of.values())
        known_revision, index = self._indexes.get(key, (revision, Index()))
        if known_revision != revision:
            index = Index()
        last = int(index.ids[-1]) if len(index.ids) else 0
        index = index.extended(db.execute(collection.terms, {**of, "after": last}).all())
        if query.vector is not None:
            last = int(index.ids[index.embedded - 1]) if index.embedded else 0
            stored = db.scalars(collection.vectors, {**of, "after": last}).all()
            index = index.with_vectors(list(itertools.takewhile(bool, stored)))
        self._keep(key, revision, index)
        ids = index.best(query, collection.context, most, skip)
        if not ids:
            return []
        # The index only ranks. What may be read is decided again here, by the database.
        rows = {row.id: row for row in db.execute(collection.fetch, {**of, "ids": ids})}
        return [rows[each] for each in ids if each in rows]

    def _keep(self, key: Hashable, revision: int, index: Index) -> None:
        if old := self._indexes.pop(key, None):
            self._bytes -= old[1].size
        while self._indexes and self._bytes + index.size > _MOST_BYTES:
            self._bytes -= self._indexes.popitem(last=False)[1][1].size
        self._indexes[key] = (revision, index)
        self._bytes += index.size
