"""`/records`: lists a person's own open records, or those that they work on as staff."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from core.agents import access, versions
from core.agents.definition.page import REQUESTS, Collection
from core.chat.base import forms
from core.chat.base.actions import EXPIRED, action, on_submit
from core.chat.base.cards import PAGE, Item, Texts, clipped, heading, show_list
from core.chat.base.session import personal_space
from core.chat.base.turn import Deferred, Turn
from core.chat.staff import acting, desk, drafts, record_actions, record_cards, requests, workbook
from core.chat.staff.drafts import Draft
from core.chat.staff.questions import list_questions
from core.errors import Refusal
from core.forms import Field
from core.language import tr
from core.messages.cards import Button, Upload
from core.staff import desks, free_times, records, rules, wording
from core.staff.entries import Entry
from core.staff.questions import IS_OPEN
from core.staff.records import StaffRecord
from core.staff.view import StaffView


@action("show_records")
def show_records(turn: Turn) -> None:
    """In a staff chat, lists its records. Anywhere else, answers in private."""
    here = () if turn.event.is_private else desks.agents_in(turn.db, turn.event.address.chat_key)
    if staffed := [each for each in here if desk.view_of(turn, each)]:
        for turn.agent_id in staffed:
            list_for_staff(turn)
        return
    if not turn.event.is_private:
        turn.say(tr("I have answered in our private chat."))
    turn = turn.in_private()
    approved = (
        desks.agents_of_approver(turn.db, turn.person.id) if not turn.event.address.via else ()
    )
    agent_ids = dict.fromkeys(filter(None, [turn.agent_id, *approved]))
    if not agent_ids:
        raise Refusal(tr("Open an agent first, from {command}.", command=turn.spell("agents")))
    for turn.agent_id in agent_ids:
        (list_for_staff if desk.view_of(turn, turn.agent_id) else list_own)(turn)


def line_of(record: StaffRecord, *, is_for_staff: bool) -> str:
    title = wording.collection_title(record.collection) if not record.starts_at else ""
    name = f"#{record.id} {record.name}".strip() if is_for_staff else ""
    return " · ".join(
        filter(None, [wording.status_of(record), title, name, wording.summary(record)])
    )


def item_for_staff(record: StaffRecord) -> Item:
    label = f"#{record.id} {record.name or wording.summary(record)}"
    return Item(line_of(record, is_for_staff=True), show_for_staff.bind(record.id), label=label)


@record_actions.list_own.define
def list_own(turn: Turn) -> None:
    list_more_own(turn, 0)


@action("list_more_own_records")
def list_more_own(turn: Turn, skip: int) -> None:
    turn = turn.in_private()
    agent = access.visited(turn.db, turn.person, turn.agent_id)
    found = records.open_ones(
        turn.db, records.of_space(personal_space(turn)), most=PAGE + 1, skip=skip
    )
    items = [
        Item(line_of(each, is_for_staff=False), show_own.bind(each.id), label=wording.summary(each))
        for each in found
    ]
    collections = versions.in_use(turn.db, agent).staff_collections if agent.is_open else []
    buttons = [
        turn.button(tr("Write to the staff"), requests.ask_for_request, asks=tr("Your message"))
        if each is REQUESTS
        else turn.button(_label_of_new(each), drafts.begin.bind(Draft(Entry(each.name))))
        for each in collections
    ]
    lead = tr("Press one to change or cancel it.") if items else tr("You have none open.")
    title = heading(tr("Your bookings and requests at {agent}", agent=agent.name))
    show_list(turn, [title, lead], items, buttons, more=list_more_own.bind, skip=skip)


def _label_of_new(collection: Collection) -> str:
    return tr("New: {collection}", collection=clipped(collection.name, 40))


@action("show_own_record")
def show_own(turn: Turn, record_id: int) -> None:
    record, actor = acting.record_and_actor(turn, record_id)
    if actor:
        raise Refusal(tr(EXPIRED))
    turn.in_private().send(record_cards.for_visitor(turn, record, wording.status_of(record)))


def _view(turn: Turn) -> StaffView:
    if not (turn.agent_id and (view := desk.view_of(turn, turn.agent_id))):
        raise Refusal(tr(EXPIRED))
    return view


@action("list_staff_records")
def list_for_staff(turn: Turn, skip: int = 0) -> None:
    view = _view(turn)
    found = records.open_ones(turn.db, view.condition, most=PAGE + 1, skip=skip)
    items = list(map(item_for_staff, found))
    definition = acting.live_definition(turn, view.agent_id)
    collections = [c for c in definition.staff_collections if c is not REQUESTS and view.covers(c)]
    buttons = [drafts.add_button(turn, each) for each in collections]
    calendars = [each for each in collections if each.calendar]
    buttons += [_block_button(turn, each, is_only=len(calendars) == 1) for each in calendars]
    if count := records.count(turn.db, view.condition, IS_OPEN):
        buttons.append(turn.button(tr("Questions ({count})", count=count), list_questions))
    buttons.append(turn.button(tr("Export"), export))
    if turn.event.is_private and access.is_open_to(turn.db, turn.person, view.agent_id):
        buttons.append(turn.button(tr("My own"), list_own))
    agent = access.name_of(turn.db, view.agent_id)
    lead = tr("Press one to open it.") if items else tr("Nothing is open.")
    texts: Texts = [heading(tr("What is open at {agent}", agent=agent)), lead]
    show_list(turn, texts, items, buttons, more=list_for_staff.bind, skip=skip)


@action("show_staff_record")
def show_for_staff(turn: Turn, record_id: int) -> None:
    record_cards.post_again(turn, desk.record_for_staff(turn, record_id))


def _block_button(turn: Turn, collection: Collection, *, is_only: bool) -> Button:
    label = (
        tr("Block time")
        if is_only
        else tr("Block time: {collection}", collection=clipped(collection.name, 30))
    )
    assert collection.calendar
    fields = [
        Field("from", tr("From (such as 2027-03-31 14:30)")),
        Field("until", tr("Until (such as 16:00, or a date and time)")),
    ]
    if len(resources := collection.calendar.resources) > 1:
        fields.append(Field("resource", tr("Only for"), "choice", resources, required=False))
    opener = turn.button(label, open_block_form.bind(collection.name, label, fields))
    return replace(opener, fields=tuple(fields))


@action("open_block_form")
def open_block_form(
    turn: Turn, collection: str, label: str, fields: list[Field]
) -> Deferred | None:
    _view(turn)
    return forms.begin(turn, label, fields, on_submit(block_time, collection))


@action("block_time")
def block_time(turn: Turn, values: dict[str, str], collection: str) -> None:
    view = _view(turn)
    book = acting.staff_book(turn, view.agent_id, collection)
    if not (view.covers(book.collection) and book.collection.calendar):
        raise Refusal(tr(EXPIRED))
    zone = book.definition.zone
    start = free_times.moment_of(values["from"], zone)
    until = values["until"]
    if len(until) <= len("16:00"):
        until = f"{datetime.fromtimestamp(start, zone):%Y-%m-%d} {until:0>5}"
    span = (start, free_times.moment_of(until, zone))
    blocks = rules.block(turn.db, book, values.get("resource", ""), span, acting.actor_of(turn))
    resources = ", ".join(each.resource for each in blocks)
    undo = tr("To free it again, open it from {command}.", command=turn.spell("records"))
    turn.say(
        wording.status_of(blocks[0]),
        *record_cards.details(wording.when(blocks[0]), "", resources, {}),
        undo,
    )


@action("export_records")
def export(turn: Turn) -> Deferred:
    view = _view(turn)
    runtime = turn.services.runtime

    def send(turn: Turn, uploads: list[Upload]) -> None:
        if _view(turn) != view:
            raise Refusal(tr(EXPIRED))
        for each in uploads:
            turn.upload(each)
        if not uploads:
            turn.say(tr("There are none."))

    return turn.after(partial(workbook.write_all, runtime, view), send)
