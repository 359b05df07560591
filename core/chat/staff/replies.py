"""Passes staff replies to a visitor, but only when it is certain which visitor they are for."""

from collections.abc import Sequence

from core.chat.base.actions import action, on_answer
from core.chat.base.attachments import Fetched, fetch
from core.chat.base.buttons import peek
from core.chat.base.turn import Deferred, IgnoreEvent, Turn, card
from core.chat.staff import acting, answer_form, desk, record_actions, takeover
from core.delivery import sent_messages
from core.errors import Refusal
from core.language import tr, use_language
from core.messages.cards import Button, Text
from core.people.person import Role
from core.staff import records, rules
from core.staff.records import StaffRecord


@action("ask_for_reply")
def ask_for_reply(turn: Turn, request_id: int) -> Deferred | None:
    request = desk.request_for_staff(turn, request_id)
    question = tr("What should {name} be told?", name=request.name)
    return turn.ask(question, on_answer(send_reply, request_id=request_id), topic=request.topic)


@action("send_reply")
def send_reply(turn: Turn, answer: str, request_id: int) -> None:
    _send(turn, request_id, answer, Fetched(), is_noted=True)


def _send(turn: Turn, request_id: int, text: str, fetched: Fetched, *, is_noted: bool) -> None:
    """Sends a reply to the visitor. If `is_noted` is set, also shows it in the staff chat."""
    request = desk.request_for_staff(turn, request_id)
    if text or fetched.uploads:
        takeover.pass_to_visitor(turn, request, text, fetched)
        _close_if_question(turn, request)
    if is_noted and (text or fetched.uploads):
        _note_reply(turn, [request], text, fetched)
    if fetched.lost:
        turn.say(*fetched.lost)


def send_to_several(turn: Turn, requests: Sequence[StaffRecord], text: str) -> None:
    """Sends one reply to several people."""
    for request in requests:
        takeover.pass_to_visitor(turn, request, text, Fetched())
    for request in requests:
        _close_if_question(turn, request)
    _note_reply(turn, requests, text, Fetched())


def _close_if_question(turn: Turn, request: StaffRecord) -> None:
    if request.is_question and request.is_open:
        closed = rules.set_status(turn.db, request, "done", None, acting.actor_of(turn))
        record_actions.redraw(turn, closed.id)


def _note_reply(turn: Turn, requests: Sequence[StaffRecord], text: str, fetched: Fetched) -> None:
    """Shows a reply in the staff chat, where a manager can save it as an answer."""
    first = requests[0]
    for request in requests:
        if not (request.is_question and request.is_open):  # That one is marked as done instead.
            rules.note_reply(turn.db, request, acting.actor_of(turn))
    staff_desk = desk.answering_from(turn, first)

    def buttons() -> list[Button]:
        return [answer_form.save_button(turn, requests, text)] if first.is_request and text else []

    with use_language(staff_desk.language):
        names = ", ".join(each.name for each in requests)
        lead = tr("{staff} replied to {name}:", staff=turn.speaker, name=names)
        content = "\n".join([text, *(upload.name for upload in fetched.uploads)]).strip()
        note = card(lead, Text(content, "quote"), buttons=buttons())
        takeover.tell_staff(turn, first, staff_desk, note)
    if turn.is_on_site:
        turn.say(tr("Your reply is sent."), buttons=buttons())


def pass_on(turn: Turn, request_id: int, *, is_asked: bool) -> Deferred:
    """Downloads the files of a staff message, and sends the message to the visitor.

    `is_asked` means that the message answers the question that the Reply button asked.
    """
    desk.request_for_staff(turn, request_id)
    if turn.event.message.unsupported:
        raise Refusal(tr("That kind of message cannot be passed on."))

    def send(turn: Turn, fetched: Fetched) -> None:
        if is_asked:
            turn.end_question()
        _send(turn, request_id, turn.event.text, fetched, is_noted=is_asked)

    return turn.after(lambda: fetch(turn), send)


def request_replied_to(turn: Turn) -> int | None:
    """Returns the id of the request that the message replies to, if any."""
    event = turn.event
    if not event.message.replies_to or not (event.message.has_content or event.message.unsupported):
        return None
    topic = sent_messages.topic_of(turn.db, event.address, event.message.replies_to)
    return int(topic.key) if topic and topic.kind == "request" else None


def request_asked_about(turn: Turn) -> int | None:
    """Returns the id of the request on which this person has pressed Reply and not yet replied."""
    asked = peek(turn.db, turn.state.question or "", send_reply)
    is_open = asked is not None and asked.taken_by in (None, turn.event.digest)
    return asked.action.arguments["request_id"] if asked and is_open else None


def handle_under_request(turn: Turn, request_id: int) -> Deferred:
    """Handles a message that was written under a request in the staff chat.

    It is passed on only after Reply or Take over. Staff also talk among themselves under a request,
    and that must never reach the visitor.
    """
    request = records.get(turn.db, request_id)
    event = turn.event
    if request_asked_about(turn) == request_id and not event.message.is_edit:
        return pass_on(turn, request_id, is_asked=True)
    if request is None or request.taken_by != turn.person.id or event.message.is_edit:
        if not event.addressed:
            raise IgnoreEvent("staff talking among themselves")
        desk.request_for_staff(turn, request_id)
        raise Refusal(tr("That was not passed on. To write to them, press Reply or Take over."))
    return pass_on(turn, request_id, is_asked=False)


def refuse_if_meant_for_a_visitor(turn: Turn) -> None:
    """Refuses a message in a manager's private chat while they have a take-over there.

    Otherwise a message meant for the visitor would go to the builder or an agent.
    """
    if not (turn.event.is_private and (turn.person.role >= Role.MEMBER or turn.person.is_approver)):
        return
    if request := records.takeover_by(turn.db, turn.person.id, turn.event.address.chat_key):
        raise Refusal(
            tr(
                "You have taken over the conversation with {name}. To write to them, reply to one"
                " of its messages. To write to anyone else, press Hand back first.",
                name=request.name,
            )
        )
