"""Tools that put buttons under an answer. Nothing happens until the person presses one."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.errors import Refusal
from core.language import tr
from core.memory import feedback
from core.memory.history import StoredMessage
from core.memory.saved_answers import LONGEST_QUESTION
from core.runs.effects import AFTER_WARNINGS, SaveTarget, ToolEffect
from core.runs.run import Run
from core.runs.tools.tool import Tool, ToolReply

_MOST_CHOICES = 8
_LONGEST_CHOICE = 40


@dataclass(frozen=True)
class AnswerLacked(ToolEffect):
    order = AFTER_WARNINGS + 15
    is_single = True

    question: str

    def after_messages(self, target: SaveTarget, messages: Sequence[StoredMessage]) -> None:
        feedback.mark_lacking(target.db, messages[-1].id)

    def evidence(self) -> str:
        return tr("(lacks the answer, and offers to ask the staff)")


@dataclass(frozen=True)
class ChoicesOffered(ToolEffect):
    is_single = True

    options: Sequence[str]

    def describe(self) -> str:
        return f"[Buttons: {' / '.join(self.options)}]"


class _Offer(Tool):
    needs_no_result = ends_answer = keeps_text = True

    @classmethod
    def is_for(cls, run: Run) -> bool:
        context = run.context
        has_buttons = context.input.earlier is None  # An API's chat client draws none.
        return has_buttons and not (context.is_scheduled or run.state.progress)


class LackAnswer(_Offer):
    """Call beside your reply, if you lack an answer that staff could give: a button asks them.
    question: in the asker's language, clear on its own, nothing personal."""

    question: str

    async def use(self, run: Run) -> ToolReply:
        question = " ".join(self.question.split())
        if not 0 < len(question) <= LONGEST_QUESTION:
            raise Refusal(f"question must be 1 to {LONGEST_QUESTION} characters.")
        reply = "They see the button below your answer. Nothing is sent until they press it."
        return ToolReply(reply, AnswerLacked(question))


class OfferChoices(_Offer):
    """Call beside your question, to put short replies under it as buttons."""

    options: list[str]

    async def use(self, run: Run) -> ToolReply:
        options = list(dict.fromkeys(" ".join(each.split()) for each in self.options))
        are_short = all(0 < len(each) <= _LONGEST_CHOICE for each in options)
        if not (are_short and 2 <= len(options) <= _MOST_CHOICES):
            raise Refusal(f"Give 2 to {_MOST_CHOICES}, of up to {_LONGEST_CHOICE} characters.")
        return ToolReply("They see them below your answer.", ChoicesOffered(options))
