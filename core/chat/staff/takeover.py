"""Take-overs: staff talk to a visitor instead of the agent, until either side ends that."""

import time
from dataclasses import replace

from core.agents import access
from core.chat.base.actions import action
from core.chat.base.attachments import Fetched, fetch
from core.chat.base.buttons import ButtonOptions
from core.chat.base.cards import quote
from core.chat.base.turn import Deferred, Turn, card
from core.chat.staff import desk
from core.chat.staff.visitors import add_to_history, space_of, tell_visitor, use_visitor_language
from core.delivery import sent_messages
from core.errors import NotFound, Refusal
from core.language import tr, use_language
from core.memory import space as spaces
from core.memory.space import Space
from core.messages.cards import Card, Text
from core.messages.events import Event
from core.staff import records, wording
from core.staff.desks import Desk
from core.staff.records import StaffRecord

LONGEST_SILENCE_S = 86_400  # A take-over ends when staff have not written for this long.
WINDOW_S = 7 * 86_400  # How long after a record was sent, or its booking, staff may take over.


def tell_staff(turn: Turn, request: StaffRecord, staff_desk: Desk, made: Card) -> None:
    turn.send(replace(made, topic=request.topic), to=staff_desk.address)


def pass_to_visitor(turn: Turn, request: StaffRecord, text: str, fetched: Fetched) -> None:
    """Sends a staff reply and its files to the visitor, and adds it to the history."""
    # Outside a take-over, a reply may come days later, so it says what it is about.
    is_news = (
        request.is_open if request.is_question else not (request.is_request or request.taken_in)
    )
    asked = quote(wording.summary(request)) if is_news else ""
    with use_visitor_language(turn, request):
        for each in _as_cards(card(asked, text), fetched):
            tell_visitor(turn, request, each)
    records.change(turn.db, request, heard_at=time.time())
    add_to_history(turn, request, "[The staff answered.]", f"[They wrote: {text or 'a file'}]")


def _as_cards(words: Card, fetched: Fetched) -> list[Card]:
    uploads = [Card(upload) for upload in fetched.uploads]
    return [words, *uploads] if words.texts else uploads


def _notice_slot(request: StaffRecord) -> str:
    """Returns the slot of the notice that tells the visitor about a take-over."""
    return f"take-over of {request.topic}"


@action("take_over")
def take_over(turn: Turn, request_id: int) -> None:
    request = desk.request_for_staff(turn, request_id)
    if turn.event.is_private and not turn.person.account_of(turn.event.sender).is_chat:
        raise Refusal(tr("A conversation can be taken over only in a messenger."))
    staff_desk = desk.answering_from(turn, request)
    active = records.takeover_in(turn.db, space_of(turn, request))
    if active and active.id != request.id:
        raise Refusal(
            tr("Staff already have this conversation, under request {number}.", number=active.id)
        )
    is_old = max(request.created_at, request.ends_at or 0) < time.time() - WINDOW_S
    if active is None and (request.was_left or is_old):
        raise Refusal(
            tr("That request is too old for a take-over, or its sender has ended one. Press Reply.")
        )
    changes = {
        "taken_by": turn.person.id,
        "taken_in": staff_desk.address.chat_key,
        "heard_at": time.time(),
    }
    request = records.change(turn.db, request, **changes)
    if active is None:
        sent_messages.empty(turn.db, _notice_slot(request))
        with use_visitor_language(turn, request):
            notice = tr(
                "A member of staff has taken over. From now on they read what you write here, and"
                " the agent stays silent. They cannot see anything that you wrote before."
            )
            options = ButtonOptions(agent_id=request.agent_id, only_for=request.person_id)
            back = turn.button(tr("Back to the agent"), leave_staff, **options)
            tell_visitor(turn, request, card(notice, buttons=[back], slot=_notice_slot(request)))
    with use_language(staff_desk.language):
        explanation = tr(
            "{staff} has taken over. What {name} writes comes here, and {staff}'s replies to these"
            " messages go to them.",
            staff=turn.speaker,
            name=request.name,
        )
        back = turn.button(tr("Hand back"), hand_back.bind(request_id=request.id), only_for=None)
        tell_staff(turn, request, staff_desk, card(explanation, buttons=[back]))


@action("hand_back")
def hand_back(turn: Turn, request_id: int) -> None:
    """Ends a take-over at the staff's request."""
    request = desk.request_for_staff(turn, request_id)
    if request.taken_in is None:
        raise Refusal(tr("The agent already has that conversation."))
    _end(turn, request)


@action("leave_staff")
def leave_staff(turn: Turn) -> None:
    """Ends a take-over at the visitor's request."""
    if not end_if_taken(turn):
        raise Refusal(tr("You are already talking to the agent."))


def end_if_taken(turn: Turn) -> bool:
    """Ends any take-over at the visitor's request, and tells whether there was one.

    Staff cannot take over again under the same request.
    """
    try:
        space = turn.space_in(access.visited(turn.db, turn.space_owner, turn.agent_id))
    except NotFound:
        return False
    if request := records.takeover_in(turn.db, space):
        _end(turn, records.change(turn.db, request, was_left=True))
    return request is not None


def end_for(turn: Turn, request: StaffRecord) -> None:
    """Ends any take-over of that request's sender."""
    if active := records.takeover_in(turn.db, space_of(turn, request)):
        _end(turn, active)


def _end(turn: Turn, request: StaffRecord) -> None:
    staff_desk = desk.of_takeover(turn, request) or next(iter(desk.all_for(turn, request)), None)
    records.change(turn.db, request, taken_by=None, taken_in=None)
    with use_visitor_language(turn, request):
        notice = tr("You are talking to the agent again. Staff no longer see what you write.")
        tell_visitor(turn, request, card(notice))
    if staff_desk:
        with use_language(staff_desk.language):
            notice = tr("{name} is talking to the agent again.", name=request.name)
            tell_staff(turn, request, staff_desk, card(notice))


def active_takeover(turn: Turn, space: Space) -> tuple[StaffRecord, Desk] | None:
    """Returns the request and the staff chat of the space's active take-over, or None.

    It ends a take-over if staff have been silent for too long, or if its chat is no longer theirs.
    """
    if (request := records.takeover_in(turn.db, space)) is None:
        return None
    staff_desk = desk.of_takeover(turn, request)
    is_expired = time.time() - (request.heard_at or 0) > LONGEST_SILENCE_S
    if staff_desk and not is_expired:
        return request, staff_desk
    _end(turn, request)
    return None


def _labelled_text(event: Event) -> str:
    """Returns the message's text, with a label if it was edited or forwarded.

    Quoted text is left out, because it may be from before the take-over.
    """
    marks = [tr("(corrected)")] if event.message.is_edit else []
    if event.message.forwarded_from:
        marks.append(tr("(forwarded)"))
    return " ".join([*marks, event.text]).strip()


def tell_of_erasure(turn: Turn) -> None:
    """Tells the staff in each of the person's take-overs that the person has erased their data."""
    for _, space in spaces.all_own(turn.db, turn.person):
        if (request := records.takeover_in(turn.db, space)) and (
            staff_desk := desk.of_takeover(turn, request)
        ):
            with use_language(staff_desk.language):
                notice = card(tr("They have erased their data, which ends this conversation."))
                turn.effects.send(
                    turn.db, staff_desk.address, replace(notice, topic=request.topic), None
                )


def pass_to_staff(turn: Turn, request: StaffRecord) -> Deferred:
    """Passes a visitor's message to the staff, unless it is older than the take-over notice."""
    told_at = sent_messages.filled_at(turn.db, _notice_slot(request))
    if told_at is None or turn.event.at < told_at:
        raise Refusal(
            tr(
                "You wrote that before staff took over, so they have not seen it. Send it again if"
                " they should."
            )
        )

    def pass_on(turn: Turn, fetched: Fetched) -> None:
        if (active := active_takeover(turn, space_of(turn, request))) is None:
            turn.say(tr("The staff have left, so that was not passed on."))
            return
        active_request, staff_desk = active
        with use_language(staff_desk.language):
            text = _labelled_text(turn.event)
            name = request.name
            for each in _as_cards(card(Text(text, label=f"{name}:" if text else "")), fetched):
                tell_staff(turn, active_request, staff_desk, each)
        add_to_history(turn, request, f"[To the staff] {text or 'a file'}", "[Passed on.]")
        if fetched.lost:
            turn.say(*fetched.lost)

    return turn.after(lambda: fetch(turn), pass_on)
