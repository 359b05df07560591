"""Tells managers where a schedule or an event goes, and binds it to a manager or a chat."""

import time
from collections.abc import Sequence
from dataclasses import replace

from core.agents import access, sharing
from core.agents.definition.schedule import Schedule
from core.builder import bindings, builds, own_events, own_schedules
from core.builder.bindings import Kind, Sent, kind_of
from core.chat.base.actions import Runnable, action
from core.chat.base.cards import describe_timing
from core.chat.base.shared_actions import lead_on
from core.chat.base.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Button
from core.people import person as persons
from core.people import rooms
from core.people.person import Person


def icon_of(part: Sent) -> str:
    return "⏰" if isinstance(part, Schedule) else "🔔"


def in_force(turn: Turn) -> list[Sent]:
    agent = turn.managed()
    return [
        *own_schedules.in_force(turn.db, agent).values(),
        *own_events.in_force(turn.db, agent).values(),
    ]


def named(turn: Turn, kind: Kind, name: str) -> Sent:
    for part in in_force(turn):
        if (kind_of(part), part.name) == (kind, name):
            return part
    if kind == "event":
        raise Refusal(tr("There is no such event. It may have been changed."))
    raise Refusal(tr("There is no such schedule. It may have been changed."))


def recipient_of(turn: Turn, part: Sent) -> Person | None:
    return persons.by_id(turn.db, bindings.recipient_id(turn.db, turn.managed(), part))


def when_for(turn: Turn, schedule: Schedule, recipient: Person) -> str:
    """Describes when a schedule runs for its recipient, with the time zone that applies."""
    timing = schedule.model_copy(update={"time_zone": str(schedule.zone(recipient.time_zone))})
    return describe_timing(turn, timing, *timing.upcoming(time.time(), ""))


def described(turn: Turn, part: Sent) -> str:
    """Says where a part goes. It never says which visitors have accepted or stopped it."""
    name = part.name
    if isinstance(part, Schedule) and part.to == "visitors":
        when = when_for(turn, part.model_copy(update={"time_zone": ""}), turn.person)
        return tr(
            "{name}: to each visitor who accepts it, on their own clock. For you that is {when}",
            name=name,
            when=when,
        )
    if part.to == "person":
        return tr("{name}: to the person whose reference it holds", name=name)
    if (recipient := recipient_of(turn, part)) is None:
        return tr("{name}: goes to nobody", name=name)
    if isinstance(part, Schedule):
        when = when_for(turn, part, recipient)
        return tr("{name}: {when}, to {person}", name=name, when=when, person=recipient.label)
    return tr("{name}: to {person}", name=name, person=recipient.label)


def notice_of_unbound(turn: Turn) -> tuple[list[str], list[Button]]:
    """Names the parts that wait for a chat. In a channel, each gets a button to bind it."""
    waiting = [
        part
        for part in in_force(turn)
        if part.to == "chat"
        and (not isinstance(part, Schedule) or part.next_after(time.time(), ""))
        and recipient_of(turn, part) is None
    ]
    if not waiting:
        return [], []
    notices = [*(_waits_for_a_chat(turn, each) for each in waiting), how_to_choose_a_chat()]
    if turn.event.is_private or turn.event.is_group:
        return notices, []
    return notices, [
        turn.button(
            tr("Post “{name}” in this channel", name=part.name)
            if waiting[1:]
            else tr("Post it in this channel"),
            post_here.bind(kind_of(part), part.name),
        )
        for part in waiting
    ]


def _waits_for_a_chat(turn: Turn, part: Sent) -> str:
    name = f"{icon_of(part)} {part.name}"
    if isinstance(part, Schedule):
        name += f" ({when_for(turn, part, turn.person)})"
    return tr("{name} goes to nobody until a manager chooses its chat.", name=name)


def how_to_choose_a_chat() -> str:
    return tr("To choose a group or a channel, add me to it and use the command “staff” there.")


def room_buttons(turn: Turn) -> list[Button]:
    """Returns a button for each published part that a manager can send to this chat."""
    agent = turn.managed()
    published = builds.definition_of(turn.db, agent, agent.published)
    return buttons_for(turn, [*published.zoned_schedules, *published.events] if published else [])


def buttons_for(turn: Turn, parts: Sequence[Sent]) -> list[Button]:
    return [
        turn.button(
            tr("Send “{name}” here", name=part.name), post_here.bind(kind_of(part), part.name)
        )
        for part in parts
        if bindings.can_be_bound(part)
    ]


@action("post_here")
def post_here(turn: Turn, kind: Kind, name: str, is_allowed: bool = False) -> None:
    """Binds a part to this whole group or channel, after asking to let the agent into it."""
    agent = turn.managed()
    part = named(turn, kind, name)
    event = turn.event
    if event.is_private:
        raise Refusal(tr("That is for a group, or a channel's thread, in which an agent is used."))
    room = rooms.of_whole_chat(turn.db, event)
    if not admit(turn, room, post_here.bind(kind, name, is_allowed=True), is_allowed=is_allowed):
        return
    # A group's topic is a lasting place. A channel's thread is not, so each post begins a new one.
    address = event.address if event.is_group else replace(event.address, thread="")
    before = recipient_of(turn, part)
    bindings.bind(turn.db, agent, room, replace(room.accounts[0], address=address), part)
    if isinstance(part, Schedule):
        done = tr("⏰ {name} now comes here: {when}.", name=name, when=when_for(turn, part, room))
    else:
        done = tr("🔔 {name} now comes here.", name=name)
    published = builds.definition_of(turn.db, agent, agent.published)
    is_published = published and part in (*published.zoned_schedules, *published.events)
    if before and before.id != room.id:
        done += " " + tr("It no longer goes where it went before.")
    turn.say(done, "" if is_published else tr("It begins when you publish."))
    if turn.state.building:
        lead_on(turn)


def admit(turn: Turn, room: Person, allow: Runnable, *, is_allowed: bool) -> bool:
    """Lets the agent into a room, and returns True. If the manager must agree first, asks them."""
    agent = turn.managed()
    if agent.access != "public" and not access.is_open_to(turn.db, room, agent.id):
        if not is_allowed:
            warning = tr(
                "Everyone in this chat will be able to use {agent}, and to read its files.",
                agent=agent.name,
            )
            turn.confirm([warning], tr("Allow it here"), allow)
            return False
        sharing.give(turn.db, agent.id, room.id, "use")
    return True


def needs_allowing(agent: str) -> str:
    return tr(
        "{agent} is not public, so one of its managers must allow it here. Everyone in this"
        " chat will then be able to use it and to read its files.",
        agent=agent,
    )


@action("take_schedule")
def take_schedule(turn: Turn, name: str) -> None:
    _take(turn, named(turn, "schedule", name))


@action("take_event")
def take_event(turn: Turn, name: str) -> None:
    _take(turn, named(turn, "event", name))


def _take(turn: Turn, part: Sent) -> None:
    """Makes this manager the part's recipient."""
    account = turn.person.chat_for(turn.event.sender)
    bindings.bind(turn.db, turn.managed(), turn.person, account, part)
    turn.say(f"{described(turn, part)}.")
