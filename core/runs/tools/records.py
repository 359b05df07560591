"""Tools for the person's records. One that is for the staff is only drafted."""

from datetime import datetime

import orjson
from pydantic import BaseModel, ConfigDict

from core.agents.definition.page import Collection
from core.errors import Refusal
from core.memory import records
from core.runs.record_changes import RecordChanged
from core.runs.run import Run
from core.runs.tools import staff_records
from core.runs.tools.tool import Tool, ToolReply
from core.staff import own, wording
from core.staff.entries import Book, Entry
from core.staff.records import StaffRecord

_LONGEST_LISTING = 20_000
_MOST_SENT_LISTED = 40


class _RecordTool(Tool):
    collection: str

    @classmethod
    def is_for(cls, run: Run) -> bool:
        may_draft = staff_records.may_draft(run)
        return any(may_draft or not each.for_staff for each in run.context.definition.collections)

    def named(self, run: Run) -> Collection:
        return run.context.definition.collection(self.collection)

    def record_id(self, run: Run, number: int) -> int:
        """Returns the id of the record with this number in the listing.

        The model never sees ids.
        """
        if (
            not 1 <= number <= len(run.shown.records)
            or run.shown.records[number - 1][0] != self.collection
        ):
            raise Refusal("There is no such record. List them first.")
        return run.shown.records[number - 1][1]

    async def to_change(self, run: Run, book: Book, number: int | None) -> StaffRecord | None:
        if not number:
            return None
        return await staff_records.changeable(run, book, self.record_id(run, number))


class ListRecords(_RecordTool):
    """List their records, newest first. containing: only those with this text. skip: to page."""

    containing: str | None = None
    skip: int | None = None

    async def use(self, run: Run) -> str:
        collection = self.named(run)
        wanted = (self.containing or "").casefold()
        if collection.for_staff:
            return await self._sent_to_staff(run, wanted)
        all_records = await run.space.call(records.newest, collection, records.MOST_IN_A_COLLECTION)
        found = [
            each for each in all_records if wanted in " ".join(each.values.values()).casefold()
        ]
        text = f"{len(found)} in all, before any change of this turn."
        for record in found[max(self.skip or 0, 0) :]:
            if len(text) > _LONGEST_LISTING:
                return f"{text}\n[More follow.]"
            run.shown.records.append((collection.name, record.id))
            added = datetime.fromtimestamp(record.added_at, run.context.zone).date()
            text += (
                f"\n{len(run.shown.records)}. {orjson.dumps(record.values).decode()} added {added}"
            )
        return text

    async def _sent_to_staff(self, run: Run, wanted: str) -> str:
        sent = await run.space.call(own.newest, self.collection)
        found = [each for each in sent if wanted in wording.summary(each).casefold()]
        lines = [
            f"They have sent {len(found)}. Those of others, or that staff entered, are not here."
        ]
        for record in found[max(self.skip or 0, 0) :][:_MOST_SENT_LISTED]:
            if (key := (record.collection, record.id)) not in run.shown.records:
                run.shown.records.append(key)
            lines.append(staff_records.listed(run.shown.records.index(key) + 1, record))
        return "\n".join(lines)


class Value(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    field: str
    value: str


class SaveRecord(_RecordTool):
    """Add a record, or change some fields of the one with this number."""

    keeps_text = True

    values: list[Value]
    number: int | None = None

    async def use(self, run: Run) -> ToolReply:
        collection = self.named(run)
        typed = {each.field: each.value for each in self.values}
        if collection.for_staff:
            book = staff_records.book_of(run, self.collection)
            changes = await self.to_change(run, book, self.number)
            return await staff_records.draft(run, book, Entry(self.collection, typed), changes)
        records.checked(collection, typed, is_new=not self.number)
        if self.number:
            record_id = self.record_id(run, self.number)
            return ToolReply("Changed.", RecordChanged(collection, record_id, typed))
        pending = len(run.effects.of(RecordChanged))
        await run.space.call(records.check_capacity, collection, pending + 1)
        return ToolReply("Added.", RecordChanged(collection, None, typed))


class RemoveRecord(_RecordTool):
    """Remove or cancel the record with this number."""

    number: int

    async def use(self, run: Run) -> ToolReply:
        if self.named(run).for_staff:
            book = staff_records.book_of(run, self.collection)
            return await staff_records.offer_to_cancel(run, book, self.record_id(run, self.number))
        removal = RecordChanged(self.named(run), self.record_id(run, self.number), None)
        return ToolReply("Removed.", removal)


class OfferTimes(_RecordTool):
    """Show free times as buttons, to book, or to move the record with this number. Call it at once
    with what you know: buttons ask for the rest. day: YYYY-MM-DD. time: HH:MM, the business's."""

    keeps_text = True

    day: str | None = None
    time: str | None = None
    service: str | None = None
    resource: str | None = None
    values: list[Value] | None = None
    number: int | None = None

    @classmethod
    def is_for(cls, run: Run) -> bool:
        has_calendar = any(each.calendar for each in run.context.definition.collections)
        return has_calendar and staff_records.may_draft(run)

    async def use(self, run: Run) -> ToolReply:
        book = staff_records.book_of(run, self.named(run).name)
        if book.collection.calendar is None:
            raise Refusal("That collection has no calendar.")
        typed = {each.field: each.value for each in self.values or ()}
        entry = Entry(self.collection, typed, self.service or "", self.resource or "")
        changes = await self.to_change(run, book, self.number)
        return await staff_records.draft_booking(
            run, book, entry, changes, self.day or "", self.time or ""
        )
