"""An entry: what someone asks a record to say. It is checked against its collection."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from core.agents.definition.agent import Definition
from core.agents.definition.page import REQUEST_TEXT, REQUESTS, Collection
from core.errors import NotFound, Refusal
from core.forms import Field, read_all
from core.language import tr
from core.memory import records as own_records
from core.staff.free_times import Search
from core.staff.records import StaffRecord

LONGEST_TEXT = 2000


@dataclass(frozen=True, slots=True)
class Entry:
    """What someone asks a record to say."""

    collection: str
    values: dict[str, str] = field(default_factory=dict)
    service: str = ""
    resource: str = ""  # Empty for any that is free.
    start: float | None = None
    file_ids: list[int] = field(default_factory=list)
    is_question: bool = False

    @classmethod
    def of(cls, record: StaffRecord) -> "Entry":
        return cls(
            record.collection, record.fields, record.service, record.resource, record.starts_at
        )


@dataclass(frozen=True, slots=True)
class Book:
    """One collection of one version of an agent."""

    agent_id: int
    definition: Definition
    collection: Collection

    @classmethod
    def named(cls, agent_id: int, definition: Definition, name: str) -> "Book":
        collection = REQUESTS if name == REQUESTS.name else definition.collection(name)
        if not collection.for_staff:
            raise NotFound(tr("There is no such collection."))
        return cls(agent_id, definition, collection)

    @property
    def form_fields(self) -> list[Field]:
        if self.collection is REQUESTS:
            return [Field(REQUEST_TEXT, tr("Your message"), "long_text", longest=LONGEST_TEXT)]
        return [each.as_form_field() for each in self.collection.fields]

    def fields_to_change(self, record: StaffRecord | None) -> list[Field]:
        """Returns the form for a record. A field that was added after it was sent is optional."""
        return [
            replace(each, required=False) if record and each.name not in record.fields else each
            for each in self.form_fields
        ]

    def search(self, entry: Entry, moving: int = 0, *, is_for_staff: bool = False) -> Search:
        calendar = self.collection.calendar
        assert calendar
        wishes = (entry.service, entry.resource, moving, is_for_staff)
        return Search(self.agent_id, self.collection.name, calendar, self.definition.zone, *wishes)

    def spelled_properly(self, entry: Entry) -> Entry:
        """Checks what an unfinished entry has so far, and returns it in its stored spelling."""
        known = {each.name: each for each in self.form_fields}
        own_records.refuse_unknown(self.collection, entry.values)
        values = {n: f.read(v) for n, f in known.items() if (v := entry.values.get(n, "").strip())}
        if (calendar := self.collection.calendar) is None:
            if entry.service or entry.resource or entry.start:
                raise Refusal(tr("{collection} has no calendar.", collection=self.collection.name))
            return replace(entry, values=values)
        services = [each.name for each in calendar.services]
        only_service = services[0] if len(services) == 1 else ""
        service = _one_of(tr("Service"), services, entry.service) or only_service
        resource = _one_of(tr("With"), calendar.resources_for(service), entry.resource)
        return replace(entry, values=values, service=service, resource=resource)

    def to_move(self, entry: Entry) -> Entry:
        """Returns the entry with no time, and without a service or resource that is gone."""
        if (calendar := self.collection.calendar) is None:
            raise Refusal(tr("{collection} has no calendar.", collection=self.collection.name))
        service = next((each.name for each in calendar.services if each.name == entry.service), "")
        resource = entry.resource if entry.resource in calendar.resources_for(service) else ""
        return replace(entry, start=None, service=service, resource=resource)

    def finished(self, entry: Entry, changes: StaffRecord | None = None) -> Entry:
        """Checks that an entry is whole, and returns it in its stored spelling."""
        entry = self.spelled_properly(entry)
        if calendar := self.collection.calendar:
            if calendar.services and not entry.service:
                _one_of(tr("Service"), [each.name for each in calendar.services], "?")
            if entry.start is None:
                raise Refusal(tr("It needs a time."))
        return replace(entry, values=read_all(self.fields_to_change(changes), entry.values))


def _one_of(label: str, options: Sequence[str], typed: str) -> str:
    if typed and not any(options):
        raise Refusal(tr("{field} cannot be chosen here.", field=label))
    return Field(label, label, "choice", tuple(options), required=False).read(typed)
