"""`/page`: draws an agent's page for one person, and handles its buttons and forms."""

import hashlib
from dataclasses import dataclass, replace

from core.agents import access, versions
from core.agents.definition import page
from core.agents.definition.agent import Definition
from core.agents.definition.page import AnyElement, Collection, Form, Listing, Paragraph, Screen
from core.chat.account.web_link import send_web_link
from core.chat.base import forms, web_chats
from core.chat.base.actions import action, on_submit
from core.chat.base.buttons import new_choice
from core.chat.base.cards import PAGE, heading, quote
from core.chat.base.forms import form_button
from core.chat.base.shared_actions import say_to_agent
from core.chat.base.turn import Deferred, Turn
from core.chat.staff import drafts, record_cards
from core.chat.staff.drafts import Draft
from core.language import tr
from core.memory import records
from core.memory.records import Record
from core.memory.space import Space
from core.messages.cards import Block, Blocks, Button, Card, Paragraphs, Row, Rows, Text
from core.staff import own, wording
from core.staff.entries import Entry
from core.storage import installation


@dataclass(frozen=True, slots=True)
class ElementRef:
    """Names the element of a page that a button belongs to."""

    screen: str
    mark: str  # A hash of the element as it was drawn.
    skip: int = 0  # The offset of the rows that were shown, if the element is a list.
    record_id: int = 0  # The id of the row's record, if the element is a list.
    button: int = 0  # The index of the button in that row.


@dataclass(frozen=True, slots=True)
class _View:
    turn: Turn
    definition: Definition
    space: Space
    screen: Screen


def _definition_and_space(turn: Turn) -> tuple[Definition, Space]:
    agent = access.usable(turn.db, turn.person, turn.agent_id)
    definition = versions.in_use(turn.db, agent)
    return definition, turn.own_space_in(agent)


def _element_hash(element: AnyElement) -> str:
    """Returns a hash of an element, so that an old button never runs a changed element."""
    return hashlib.sha256(element.model_dump_json().encode()).hexdigest()[:16]


@action("show_page")
def show_page(turn: Turn, screen: str = "", skip: int = 0, slot: str = "") -> None:
    turn = turn.in_private()
    definition, space = _definition_and_space(turn)
    if not definition.page:
        turn.say(heading(definition.name), Text(definition.welcome, "markdown"))
        return
    shown = next((each for each in definition.page if each.id == screen), definition.page[0])
    view = _View(turn, definition, space, shown)
    slot = slot or new_choice()
    blocks: list[Block] = [heading(shown.title)]
    for element in shown.elements:
        blocks += _draw_element(
            view, element, ElementRef(shown.id, _element_hash(element)), skip, slot
        )
    leads_back = any(getattr(each, "to", "") for each in shown.elements)
    if shown != definition.page[0] and not leads_back:
        blocks.append(turn.button(tr("Back"), show_page.bind(slot=slot)))
    if not turn.redraws_cards and installation.get(turn.db, "public_site"):
        blocks.append(turn.button(tr("Open on the web"), send_web_link))
    turn.send(Card(Blocks(tuple(blocks), place=(shown.id, skip)), slot=slot))


def _draw_element(
    view: _View, element: AnyElement, at: ElementRef, skip: int, slot: str
) -> list[Block]:
    turn = view.turn
    if isinstance(element, Paragraph):
        return [Text(element.text, "markdown")]
    if isinstance(element, page.Button):
        return [turn.button(element.label, use_element.bind(at=at, slot=slot))]
    if isinstance(element, Form):
        is_adding = element.action == "add"
        if is_adding and view.definition.collection(element.collection).for_staff:
            return [_new_record_button(turn, element, view.definition)]
        fields = (
            view.definition.collection(element.collection).fields if is_adding else element.fields
        )
        return [
            form_button(
                turn,
                element.label,
                [each.as_form_field() for each in fields],
                on_submit(use_element, at=at),
            )
        ]
    collection = view.definition.collection(element.collection)
    if collection.for_staff:
        return [_staff_rows(view, element, collection)]
    found = records.newest(turn.db, view.space, collection, PAGE + 1, skip)
    if skip and not found:  # The last row of this page is gone.
        skip = max(0, records.count(turn.db, view.space, collection) - 1) // PAGE * PAGE
        found = records.newest(turn.db, view.space, collection, PAGE + 1, skip)
    rows = tuple(
        _row(turn, element, collection, record, replace(at, skip=skip), slot)
        for record in found[:PAGE]
    )
    columns = tuple(each.name for each in collection.fields)
    blocks: list[Block] = [Rows(element.title, columns, rows, is_table=element.kind == "table")]
    for label, new_skip in {
        tr("Newer"): skip - PAGE,
        tr("Older"): skip + PAGE if found[PAGE:] else -1,
    }.items():
        if new_skip >= 0:
            blocks.append(
                turn.button(label, show_page.bind(screen=view.screen.id, skip=new_skip, slot=slot))
            )
    return blocks


def _new_record_button(turn: Turn, form: Form, definition: Definition) -> Button:
    """Returns the button that begins a record for the staff. A booking begins with its time."""
    collection = definition.collection(form.collection)
    draft = Draft(Entry(collection.name))
    if collection.calendar:
        return turn.button(form.label, drafts.begin.bind(draft))
    fields = [each.as_form_field() for each in collection.fields]
    return form_button(turn, form.label, fields, on_submit(drafts.take_values, draft))


def _staff_rows(view: _View, listing: Listing, collection: Collection) -> Rows:
    """Lists the person's latest records for the staff. They have the same buttons as in a chat."""
    sent = own.newest(view.turn.db, view.space, collection.name)
    shown = sorted(sent, key=lambda each: not each.is_open)[:PAGE]
    rows = tuple(
        Row(
            (wording.summary(each), wording.status_of(each)),
            tuple(record_cards.changing_buttons(view.turn, each, each.person_id)),
        )
        for each in shown
    )
    columns = (wording.collection_title(collection.name), tr("Status"))
    return Rows(listing.title, columns, rows, is_table=listing.kind == "table")


def _row(
    turn: Turn,
    listing: Listing,
    collection: Collection,
    record: Record,
    at: ElementRef,
    slot: str,
) -> Row:
    buttons: list[Button] = []
    for number, each in enumerate(listing.buttons):
        button_ref = replace(at, record_id=record.id, button=number)
        if each.action == "change" and not each.field:
            fields = [f.as_form_field(record.values.get(f.name, "")) for f in collection.fields]
            opener = turn.button(
                each.label,
                edit_record.bind(
                    collection=collection.name, drawn=_value_hashes(record.values), at=button_ref
                ),
            )
            buttons.append(replace(opener, fields=tuple(fields)))
        else:
            button = turn.button(each.label, use_element.bind(at=button_ref, slot=slot))
            buttons.append(replace(button, is_destructive=each.action == "remove"))
    cells = (f.as_form_field().shown(record.values.get(f.name, "")) for f in collection.fields)
    return Row(tuple(cells), tuple(buttons))


def _value_hashes(values: dict[str, str]) -> dict[str, str]:
    """Returns a short hash of each value.

    The hashes show what a person changed, without storing a removed record's text in a button.
    """
    return {name: hashlib.sha256(value.encode()).hexdigest()[:8] for name, value in values.items()}


@action("edit_record")
def edit_record(
    turn: Turn, collection: str, drawn: dict[str, str], at: ElementRef
) -> Deferred | None:
    """Opens the form for a record. `drawn` holds the hashes of the values that the row showed."""
    definition, space = _definition_and_space(turn)
    schema = definition.collection(collection)
    values = records.get(turn.db, space, schema, at.record_id).values
    fields = [each.as_form_field(values.get(each.name, "")) for each in schema.fields]
    shown = _value_hashes(values) if turn.event.form_values is None else drawn
    return forms.begin(turn, tr("Edit"), fields, on_submit(use_element, at=at, drawn=shown))


@action("use_element")
def use_element(
    turn: Turn,
    values: dict[str, str] | None = None,
    *,
    at: ElementRef,
    slot: str = "",
    drawn: dict[str, str] | None = None,
) -> None:
    """Runs the action of a page's button or form, and then draws the page again."""
    definition, space = _definition_and_space(turn)
    elements = (
        e
        for s in definition.page
        if s.id == at.screen
        for e in s.elements
        if _element_hash(e) == at.mark
    )
    element = next(elements, None)
    values = values or {}
    is_for_staff = any(
        c.name == getattr(element, "collection", None)
        for c in definition.staff_collections
        if c.name
    )
    if element is None or isinstance(element, Paragraph) or is_for_staff:
        turn.say(
            tr("The page has changed since that was drawn, so nothing was done. Here it is now.")
        )
        show_page(turn, at.screen)
        return
    if isinstance(element, Listing):
        collection = definition.collection(element.collection)
        row_button = element.buttons[at.button]
        record = records.get(turn.db, space, collection, at.record_id)
        if row_button.action == "remove":
            records.remove(turn.db, space, collection, record.id)
        elif row_button.action == "change":
            typed = {
                k: values[k]
                for k, value_hash in _value_hashes(values).items()
                if value_hash != (drawn or {}).get(k)
            }
            records.change(
                turn.db,
                space,
                collection,
                record.id,
                {row_button.field: row_button.value} if row_button.field else typed,
            )
        else:
            _send_to_agent(
                turn, row_button.action, row_button.text or row_button.label, record.values
            )
    elif isinstance(element, Form) and element.action == "add":
        records.check_capacity(turn.db, space, definition.collection(element.collection))
        records.add(turn.db, space, definition.collection(element.collection), values)
    elif element.action != "go":
        _send_to_agent(turn, element.action, element.text or element.label, values)
    next_screen = getattr(element, "to", "")
    show_page(turn, next_screen or at.screen, 0 if next_screen else at.skip, slot)


def _send_to_agent(turn: Turn, kind: str, text: str, values: dict[str, str]) -> None:
    """Sends a page's message to the agent on the person's behalf, as a separate chat event.

    The message is never read as a command or as the answer to a question.
    """
    message = "\n".join([text, *(f"{name}: {value}" for name, value in values.items() if value)])
    event = web_chats.with_agent(turn.event)
    turn.send(Card(Paragraphs((quote(message),))), to=event.address)
    turn.follow_up(event, say_to_agent.bind(message, kind == "run"))
