"""Tools for knowledge that would apply to everyone. They only show a card, and change nothing."""

from dataclasses import dataclass

from core.memory import experience, notes
from core.memory.personal_details import personal_detail_in
from core.runs.effects import AFTER_WARNINGS, ToolEffect
from core.runs.run import Run
from core.runs.tools.tool import Tool, ToolReply


@dataclass(frozen=True)
class Declined(ToolEffect):
    """A fact that the agent was asked to remember for everyone, and did not save."""

    order = AFTER_WARNINGS + 20
    is_single = True

    fact: str


@dataclass(frozen=True)
class LessonProposed(ToolEffect):
    order = AFTER_WARNINGS + 30
    is_single = True

    lesson: str


class Decline(Tool):
    """Call when asked to remember or change something for everyone, or "always". Say you can't:
    a button keeps it for them alone."""

    needs_no_result = ends_answer = keeps_text = True

    fact: str

    async def use(self, run: Run) -> ToolReply:
        reply = "Nothing was kept. They will see a button that keeps it for them alone."
        return ToolReply(reply, Declined(notes.checked(self.fact)))


class ProposeLesson(Tool):
    """Rarely, and never on request: propose working advice that would help you with anyone. No
    names, contacts or facts about one person."""

    needs_no_result = keeps_text = True

    lesson: str

    @classmethod
    def is_for(cls, run: Run) -> bool:
        return run.context.agent.is_manager and not run.context.is_scheduled

    async def use(self, run: Run) -> str | ToolReply:
        lesson = experience.checked(self.lesson)
        if detail := personal_detail_in(lesson, run.context.person):
            return f"Not proposed: it holds {detail}."
        reply = "Proposed. It takes effect only if this manager keeps it."
        return ToolReply(reply, LessonProposed(lesson))
