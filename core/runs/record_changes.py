"""A change of a person's own records, which is stored when the turn ends."""

import contextlib
import time
from dataclasses import dataclass, replace

from core.agents.definition.page import Collection
from core.errors import NotFound
from core.memory import records
from core.memory.records import Record
from core.runs.effects import SaveTarget, ToolEffect


@dataclass(frozen=True)
class RecordChanged(ToolEffect):
    order = 5

    collection: Collection
    record_id: int | None  # None for a new record.
    values: dict[str, str] | None  # None to remove it.

    def save(self, target: SaveTarget) -> str:
        where = (target.db, target.space, self.collection)
        if self.record_id is None:
            records.add(*where, self.values or {})
        elif self.values is None:
            records.remove(*where, self.record_id)
        else:
            with contextlib.suppress(NotFound):  # The person may have removed it on the page.
                records.change(*where, self.record_id, self.values)
        return ""

    def applied_to(self, held: list[Record]) -> list[Record]:
        """Returns the records, oldest first, as they will be once this is stored."""
        if self.values is None:
            return [each for each in held if each.id != self.record_id]
        values = records.checked(self.collection, self.values, is_new=self.record_id is None)
        if self.record_id is None:
            return [*held, Record(0, values, time.time())]
        return [
            replace(each, values=each.values | values) if each.id == self.record_id else each
            for each in held
        ]
