"""Tells managers where records go and which bookings a build strands, and sets approvers."""

from collections.abc import Sequence
from dataclasses import replace

from core.agents import access
from core.agents.definition.agent import Definition
from core.agents.definition.page import Collection
from core.builder import builds
from core.chat.base.actions import action
from core.chat.base.cards import PAGE, Texts, clipped, how_to_open, show_list
from core.chat.base.shared_actions import lead_on
from core.chat.base.turn import Turn, card
from core.chat.staff import acting, approvers, decisions, listing
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Button, Text
from core.people import codes, organisation
from core.people import person as persons
from core.people.codes import Code
from core.staff import desks, records, rules, wording

_MOST_CANCELLED = 50


def destinations(turn: Turn, collections: Sequence[Collection]) -> Texts:
    """Says where each collection's records go."""
    agent_id = turn.managed().id
    chosen = desks.of_agent(turn.db, agent_id)
    named = desks.approvers_of(turn.db, agent_id)

    def approver(name: str) -> str:
        person = persons.by_id(turn.db, named.get(desks.approver_key(name)))
        if person is None:
            return tr("{name} (not chosen yet, so a manager is asked)", name=name)
        return f"{name} – {person.accounts[0].label}"

    def where(collection: Collection) -> str:
        if collection.approvers:
            return tr("They go to {chat}.", chat=", ".join(map(approver, collection.approvers)))
        if staff_desk := chosen.get(collection.name) or chosen.get(None):
            return tr("They go to {chat}.", chat=staff_desk.name or tr("the chat that was chosen"))
        return tr("They go to the owner's private chat.")

    return [Text(where(c), label=f"{wording.collection_title(c.name)}:") for c in collections]


def approver_buttons(turn: Turn, definition: Definition, *, only_missing: bool) -> list[Button]:
    named = desks.approvers_of(turn.db, turn.managed().id) if only_missing else {}
    names = dict.fromkeys(name for each in definition.collections for name in each.approvers)
    return [
        turn.button(tr("Choose who {name} is", name=clipped(name, 30)), offer_approvers.bind(name))
        for name in names
        if desks.approver_key(name) not in named
    ]


def after_build(turn: Turn, definition: Definition) -> tuple[Texts, list[Button]]:
    """Returns what a build means for the records, with the buttons for what is missing."""
    agent = turn.managed()
    before = builds.definition_of(turn.db, agent, agent.newest - 1)
    known = {(c.name, c.approval) for c in before.staff_collections} if before else set()
    new = [c for c in definition.staff_collections if c.name and (c.name, c.approval) not in known]
    texts = destinations(turn, new)
    buttons = approver_buttons(turn, definition, only_missing=True)
    if before and _calendars(before) == _calendars(definition):
        return texts, buttons
    warnings, shows = stranded_notice(turn, definition) if before else ([], [])
    return [*texts, *_hours(definition), *warnings], [*buttons, *shows]


def _hours(definition: Definition) -> Texts:
    """Shows the hours and the time zone, so that a manager sees whether they were understood."""
    calendars = {each.name: each.calendar for each in definition.collections if each.calendar}
    return [
        Text(
            f"{'; '.join(calendar.hours)} ({definition.zone})",
            label=tr("Hours of {collection}:", collection=name)
            if len(calendars) > 1
            else tr("Opening hours:"),
        )
        for name, calendar in calendars.items()
    ]


def _calendars(definition: Definition) -> object:
    calendars = {each.name: each.calendar for each in definition.collections if each.calendar}
    return calendars and (calendars, definition.time_zone)


def stranded_notice(turn: Turn, definition: Definition) -> tuple[Texts, list[Button]]:
    """Names the bookings that no longer fit. Others may read along, so it gives only numbers."""
    if not (found := rules.stranded(turn.db, turn.managed().id, definition)):
        return [], []
    numbers = wording.numbers(found[:20]) + ("…" if found[20:] else "")
    warning = tr(
        "⚠️ These bookings no longer fit the calendar: {numbers}. They stay until you move or"
        " cancel them.",
        numbers=numbers,
    )
    return [warning], [turn.button(tr("Show those bookings"), list_stranded)]


@action("list_stranded")
def list_stranded(turn: Turn, skip: int = 0) -> None:
    agent = turn.managed()
    definition = builds.current(turn.db, agent)
    ids = rules.stranded(turn.db, agent.id, definition)[skip:] if definition else []
    found = filter(None, (records.get(turn.db, each) for each in ids[: PAGE + 1]))
    turn = turn.in_private_with_notice()
    items = list(map(listing.item_for_staff, found))
    lead = tr("Press one to open it.") if items else tr("There are none.")
    first = ids[:_MOST_CANCELLED]
    label = tr("Cancel all {count}", count=len(first))
    buttons = [turn.button(label, ask_to_cancel_all.bind(first))] if items[1:] and not skip else []
    show_list(turn, [lead], items, buttons, more=list_stranded.bind, skip=skip)


@action("ask_to_cancel_stranded")
def ask_to_cancel_all(turn: Turn, record_ids: list[int]) -> None:
    agent = turn.managed()
    if agent.published != agent.newest:
        publish = turn.button(tr("Publish"), turn.services.commands["publish"].action)
        lead = tr("Publish first. Until then, people could book those times again.")
        turn.say(lead, buttons=[publish])
        return
    if not (record_ids := _still_stranded(turn, record_ids)):
        raise Refusal(tr("There are none."))
    question = tr(
        "Cancel {numbers}? Each person who booked here is told, and offered another time.",
        numbers=wording.numbers(record_ids),
    )
    turn.confirm([question], tr("Yes, cancel them"), cancel_all.bind(record_ids), tr("Keep them"))


def _still_stranded(turn: Turn, record_ids: list[int]) -> list[int]:
    """Returns those of the bookings that still do not fit. Some may have been moved meanwhile."""
    agent_id = turn.managed().id
    still = set(rules.stranded(turn.db, agent_id, acting.live_definition(turn, agent_id)))
    return [each for each in record_ids if each in still]


@action("cancel_stranded")
def cancel_all(turn: Turn, record_ids: list[int]) -> None:
    records.lock_agent(turn.db, turn.managed().id)
    found = records.load(turn.db, records.row.id.in_(_still_stranded(turn, record_ids)))
    for record in found:
        decisions.cancel_as_staff(turn, record)
    unreached = [f"#{each.id} {each.name}" for each in found if each.person_id is None]
    turn.say(
        tr("Cancelled bookings: {count}.", count=len(found)),
        tr(
            "Staff entered these, so please tell them yourself: {names}.",
            names=", ".join(unreached),
        )
        if unreached
        else "",
    )


def _in_charge(turn: Turn) -> access.Agent:
    return access.owned(turn.db, turn.person, turn.agent_id)


@action("offer_approvers", needs_main_bot=True)
def offer_approvers(turn: Turn, name: str) -> None:
    """Offers the members who have that name, and an invitation for anyone else.

    A name alone chooses nobody, because anyone can take one.
    """
    agent = _in_charge(turn)
    turn = turn.in_private_with_notice()
    members = organisation.members_named(turn.db, name.removeprefix("@"))[:PAGE]
    candidates = {each.id: each for each in [*members, turn.person]}.values()
    buttons = [
        turn.button(
            tr("Me") if each.id == turn.person.id else clipped(each.accounts[0].label, 60),
            choose_approver.bind(name, each.id),
        )
        for each in candidates
    ]
    buttons.append(turn.button(tr("Nobody"), choose_approver.bind(name, None)))
    secret = codes.issue(turn.db, Code("approve", turn.person.id, agent.id, approver=name))
    lead = tr(
        "Who is {name}? They will read and decide those records. If no button has their name,"
        " send them this invitation. It works once, for seven days.",
        name=name,
    )
    turn.send(replace(card(lead, *how_to_open(turn, secret), buttons=buttons), is_secret=True))


@action("choose_approver")
def choose_approver(turn: Turn, name: str, person_id: int | None) -> None:
    agent = _in_charge(turn)
    person = persons.by_id(turn.db, person_id)
    approvers.appoint(turn, agent.id, name, person)
    who = person.accounts[0].label if person else tr("Nobody")
    turn.say(tr("{name} is now: {person}.", name=name, person=who))
    if person:
        lead_on(turn)
