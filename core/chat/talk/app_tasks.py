"""Answers the requests that a chat app makes by itself, such as for a conversation's title.

No person wrote these requests. So the agent, its tools and the person's space are not used, and
nothing is remembered. The person whose key was used still pays for the call.
"""

import re

from core.agents import access
from core.chat.base import web_chats
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import budgets
from core.chat.talk import message
from core.chat.talk.reply import apology_for
from core.messages.events import ClientHistory
from core.model.types import FailureKind, Message, ModelFailure, ModelRequest
from core.runs.results import Answered, ModelFailed, RunReport
from core.runs.state import RunState

_INSTRUCTIONS = "You do one small task for a chat app. Answer with the result alone."
_LONGEST_TITLE_REQUEST = 300
_ABOUT_THE_TITLE = (
    r"very|short|brief|concise|descriptive|clear|simple|suitable|and|or|less|to|words?"
    r"|\d+|two|three|four|five|six"
)
# This matches a clause that asks for the title itself and ends with "conversation" or "chat".
_TITLE_REQUEST = re.compile(
    r"(based on [^.,\n]{1,40}, )?(please )?(generate|create|write|provide|suggest) an? "
    rf"(({_ABOUT_THE_TITLE})[, -]++){{0,12}}title (for|of|summari[sz]ing) "
    r"(this|the|our) (following |above )?(conversation|chat)( history| above| below)?"
    r"( *+([.,:(\r\n]|\Z)| without any lead-in)",
    re.IGNORECASE,
)


def is_app_task(text: str) -> bool:
    """Tells whether a text looks like a request that a chat app made by itself."""
    text = text.lstrip()
    # Open WebUI asks in this way for titles, tags, follow-ups, search queries and completions.
    if text.startswith("### Task:"):
        history = text.find("<chat_history>")
        return history >= 0 and text.find("</chat_history>", history) >= 0
    # Most other apps ask only for a title, in their first words.
    return _TITLE_REQUEST.match(text[:_LONGEST_TITLE_REQUEST]) is not None


def answer_app_task(turn: Turn) -> Deferred:
    event = turn.event
    services = turn.services
    agent = access.usable(turn.db, turn.person, web_chats.slug_of(event))
    turn.agent_id = agent.id
    turn.require_at_most(message.LONGEST_MESSAGE)
    turn.admit_to(agent)
    history = event.message.history or ClientHistory(())
    earlier = [Message(role, text) for role, text in history.messages]
    messages = [Message("user", history.system), *earlier, Message("user", event.text)]
    request = ModelRequest(_INSTRUCTIONS, [each for each in messages if each.text])

    async def ask() -> RunReport:
        try:
            async with services.fairness.permit_for(turn.person.id, is_scheduled=False):
                listener = turn.effects.listener_for(event)
                answer = await services.runtime.model.complete(request, listener)
        except ModelFailure as failure:
            return RunReport(ModelFailed(failure.kind))
        result = Answered(answer.text) if answer.text else ModelFailed(FailureKind.NONSENSE)
        return RunReport(result, RunState(usage=answer.usage))

    def conclude(turn: Turn, report: RunReport) -> None:
        turn.effects.record_run(report)
        turn.say(apology_for(report.failure_kind) if report.failure_kind else report.answer)
        budgets.warn_if_low(turn, agent.id)

    return turn.after(ask, conclude)
