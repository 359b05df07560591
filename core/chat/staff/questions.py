"""Questions that the agent did not answer: a visitor passes one on, and staff reply to them."""

from collections.abc import Sequence
from dataclasses import replace

from core.agents import access, versions
from core.agents.definition.page import REQUEST_TEXT, REQUESTS
from core.chat.base import forms
from core.chat.base.actions import EXPIRED, action, on_submit
from core.chat.base.cards import PAGE, Item, heading, quote, show_list, with_hidden_shown
from core.chat.base.turn import Deferred, Turn
from core.chat.staff import desk, record_actions, record_cards, replies, screening, sending
from core.errors import Refusal
from core.forms import Field
from core.language import tr
from core.messages.cards import Button, Text
from core.staff import questions, records, wording
from core.staff.entries import LONGEST_TEXT, Book, Entry
from core.staff.records import StaffRecord

_OFFER_LIFETIME_S = 7 * 86_400


def offer_to_pass_on(turn: Turn, question: str, *more: Button) -> None:
    """Shows exactly what the staff would get, with the button that sends it."""
    if not 0 < len(question) <= LONGEST_TEXT or turn.person.is_room:
        return
    # A room is told only the name that it sees anyway.
    name = sending.own_name(turn) if turn.event.is_private else turn.speaker
    name = name or tr("{name} (guest)", name=tr("Someone"))
    sends = pass_on_question.bind(question, name)
    button = turn.button(tr("Ask the staff"), sends, **turn.own_choice(_OFFER_LIFETIME_S))
    turn.say(
        tr("Pass this question on to the staff?"),
        quote(with_hidden_shown(question)),
        Text(name, label=tr("From:")),
        tr("They will see only this, and nothing else of our conversation."),
        buttons=[replace(button, is_primary=True), *more],
    )


@action("pass_on_question")
def pass_on_question(turn: Turn, question: str, name: str) -> None:
    agent = turn.usable(turn.agent_id)
    turn.refuse_if_blocked(agent)
    book = Book.named(agent.id, versions.in_use(turn.db, agent), REQUESTS.name)
    entry = Entry(REQUESTS.name, {REQUEST_TEXT: question}, is_question=True)
    sending.send(turn.in_private_with_notice(), book, entry, name, agent)


def line_of(group: Sequence[StaffRecord]) -> str:
    return f"{wording.summary(group[0])} ×{len(group)}".removesuffix(" ×1")


@action("list_questions")
def list_questions(turn: Turn, skip: int = 0) -> None:
    if not (turn.agent_id and (view := desk.view_of(turn, turn.agent_id))):
        raise Refusal(tr(EXPIRED))
    groups = questions.open_groups(turn.db, view.condition)
    items = [Item(line_of(each), show_alike.bind(each[0].id)) for each in groups[skip:]]
    title = tr(
        "Questions that {agent} could not help with", agent=access.name_of(turn.db, view.agent_id)
    )
    texts = [heading(title), Text("" if items else tr("Nothing is open."))]
    show_list(turn, texts, items, more=list_questions.bind, skip=skip)


@record_actions.show_alike.define
def show_alike(turn: Turn, request_id: int) -> None:
    """Shows each open question of a group, with a form that replies to the chosen ones."""
    record = desk.record_for_staff(turn, request_id)
    group = questions.alike(turn.db, record)[:PAGE]
    if len(group) < 2:
        turn.send(replace(record_cards.for_staff(turn, record), topic=None))
        return
    texts = [Text(wording.summary(each), label=f"{_label_of(each)}:") for each in group]
    reply = turn.button(tr("Reply to several"), begin_reply.bind([each.id for each in group]))
    turn.say(
        heading(tr("Alike questions ({count})", count=len(group))),
        *texts,
        buttons=[replace(reply, fields=tuple(_reply_fields(group)))],
    )


@record_actions.redraw.define
def redraw(turn: Turn, request_id: int) -> None:
    record = desk.record_for_staff(turn, request_id)
    record_cards.post(turn, record)


def _label_of(question: StaffRecord) -> str:
    return f"#{question.id} {question.name}"[:40]


def _reply_fields(group: Sequence[StaffRecord]) -> list[Field]:
    chosen = [Field(str(each.id), _label_of(each), "yes_no", value="yes") for each in group]
    return [replace(record_cards.reply_field(), name="reply"), *chosen]


@action("begin_reply_to_several")
def begin_reply(turn: Turn, request_ids: list[int]) -> Deferred | None:
    group = [desk.record_for_staff(turn, each) for each in request_ids]
    handler = on_submit(reply_to_several, request_ids)
    return forms.begin(
        turn, tr("Reply to several"), _reply_fields(group), handler, submit=tr("Send")
    )


@action("reply_to_several")
def reply_to_several(turn: Turn, values: dict[str, str], request_ids: list[int]) -> None:
    chosen = [
        desk.request_for_staff(turn, each) for each in request_ids if values[str(each)] == "yes"
    ]
    if not chosen:
        raise Refusal(tr("Choose who gets the reply."))
    if answered := [each.id for each in chosen if not each.is_open]:
        raise Refusal(
            tr(
                "{numbers}: answered meanwhile. Choose only the others.",
                numbers=wording.numbers(answered),
            )
        )
    group = records.load(turn.db, records.row.id.in_(request_ids))
    screening.refuse_details(turn, chosen[0].agent_id, values["reply"], group)
    replies.send_to_several(turn, chosen, values["reply"])
