"""The form in which a manager words a saved answer."""

from collections.abc import Sequence
from dataclasses import replace

from core.chat.base.actions import action, on_submit
from core.chat.base.cards import clipped, heading, quote
from core.chat.base.forms import form_button
from core.chat.base.turn import Turn
from core.chat.staff import screening
from core.language import tr
from core.memory import saved_answers
from core.memory.saved_answers import AnswerOrigin
from core.messages.cards import Button
from core.staff import records, wording
from core.staff.records import StaffRecord


def save_button(turn: Turn, requests: Sequence[StaffRecord], reply: str) -> Button:
    """Returns the button under a staff reply, which opens the form with its question and text."""
    question = clipped(wording.summary(requests[0]), saved_answers.LONGEST_QUESTION)
    fields = saved_answers.form_fields(question, reply[: saved_answers.LONGEST_ANSWER])
    handler = on_submit(save_answer, "replied", [each.id for each in requests])
    about_agent = replace(turn, agent_id=requests[0].agent_id)
    return form_button(about_agent, tr("Save as an answer"), fields, handler, is_shared=True)


@action("save_answer")
def save_answer(
    turn: Turn,
    values: dict[str, str],
    origin: AnswerOrigin = "added",
    request_ids: Sequence[int] = (),
    replaces: int | None = None,
) -> None:
    """Saves an answer. `request_ids` are the requests that it replied to."""
    agent = turn.managed()
    askers = records.load(turn.db, records.row.id.in_(request_ids))
    screening.refuse_details(turn, agent.id, "\n".join(values.values()), askers)
    if any(each.id == replaces for each in saved_answers.listed(turn.db, agent)):
        assert replaces
        saved_answers.remove(turn.db, agent, replaces)
    saved_answers.add(turn.db, agent, turn.person, values, origin)
    turn.say(
        heading(values["question"]),
        quote(values["answer"]),
        tr("Saved. From now on the agent gives this answer, and its evaluations check that."),
    )
