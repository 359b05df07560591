"""The tool for contacting staff. It only writes a draft, which the person then sends."""

from core.agents.definition.page import REQUEST_TEXT, REQUESTS
from core.errors import Refusal
from core.memory.files import NO_SUCH_FILE
from core.runs.run import Run
from core.runs.tools.staff_records import RecordDrafted, may_draft
from core.runs.tools.tool import Tool, ToolReply
from core.staff import rules
from core.staff.entries import LONGEST_TEXT, Entry

_MOST_FILES = 5


class DraftStaffRequest(Tool):
    """Draft a message to the staff, such as a complaint or a wish to talk to a person. Staff
    see only this text, so put in what they need and nothing more. It holds no time in a calendar.
    files: the person's own, to enclose."""

    needs_no_result = ends_answer = keeps_text = True

    text: str
    files: list[str] | None = None

    @classmethod
    def is_for(cls, run: Run) -> bool:
        return may_draft(run)

    async def use(self, run: Run) -> ToolReply:
        text = self.text.strip()
        if not 0 < len(text) <= LONGEST_TEXT:
            raise Refusal(f"text must be 1 to {LONGEST_TEXT} characters.")
        found = [run.context.own_files.named(name) for name in dict.fromkeys(self.files or ())]
        if None in found or len(found) > _MOST_FILES:
            raise Refusal(f"{NO_SUCH_FILE} Enclose up to {_MOST_FILES} that they have sent.")
        entry = Entry(REQUESTS.name, {REQUEST_TEXT: text}, file_ids=[f.id for f in found if f])
        if await run.space.call(rules.is_waiting, entry):
            raise Refusal("They have already sent this, and staff have not answered yet.")
        reply = (
            "They see the draft below your answer. Nothing is sent until they press Send, and"
            " nothing is confirmed until staff say so."
        )
        return ToolReply(reply, RecordDrafted(entry, shown=text))
