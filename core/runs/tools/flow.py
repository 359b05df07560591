"""Tools that start a run of the flow, advance it, and make its output."""

from pydantic import BaseModel, ConfigDict

from core.errors import Refusal
from core.messages.cards import Table
from core.runs import documents
from core.runs.deliverables import MadeDocuments, documents_in
from core.runs.flows import engine
from core.runs.pause import DocumentDraft
from core.runs.results import TurnEnd
from core.runs.run import Run
from core.runs.tools.tool import Tool, ToolReply

_MOST_DOCUMENTS = 5


def _flow_has_output(run: Run, format_: str) -> bool:
    return run.state.progress is not None and any(
        o.format == format_ for o in run.context.definition.outputs
    )


class Answered(BaseModel):
    """A coming Question step that their latest message clearly answers."""

    step: str
    their_words: str


def _by_step(answered: list[Answered] | None) -> dict[str, str]:
    return {each.step: each.their_words for each in answered or ()}


class StartRun(Tool):
    """Start the flow, once they want what it delivers and have given you the material."""

    answered: list[Answered] | None = None

    @classmethod
    def is_for(cls, run: Run) -> bool:
        return bool(run.context.definition.outputs) and run.state.progress is None

    async def use(self, run: Run) -> str | TurnEnd:
        return await engine.start(run, _by_step(self.answered))


class CompleteStep(Tool):
    """Finish the current step. result: its findings; for the output's step, your message to them.
    path: for a branch. warning: only to end the run now, saying what cannot be delivered."""

    result: str = ""
    path: str | None = None
    warning: str | None = None
    answered: list[Answered] | None = None

    @classmethod
    def is_for(cls, run: Run) -> bool:
        return run.state.progress is not None

    async def use(self, run: Run) -> str | TurnEnd:
        assert run.state.progress
        if warning := (self.warning or "").strip():
            return await engine.end_with_warning(
                run, run.state.progress, self.result.strip(), warning
            )
        engine.note_answers(run, run.state.progress, _by_step(self.answered))
        return await engine.complete(run, run.state.progress, self.result, self.path or "")


class MakeDocument(Tool):
    """Write a file for them from Markdown. The name ends in .docx, .pdf, .pptx (a slide for each
    heading), .xlsx (a sheet for each table) or .csv (one table)."""

    name: str
    markdown: str

    @classmethod
    def is_for(cls, run: Run) -> bool:
        if run.context.definition.outputs:
            return _flow_has_output(run, "file")
        return any(tool.kind == "documents" for tool in run.context.definition.tools)

    async def use(self, run: Run) -> str | ToolReply:
        markdown, results = await run.tables.with_results(self.markdown)
        await self._check_figures(run, markdown, results)
        draft = DocumentDraft(name=documents.file_name(self.name), markdown=markdown)
        progress = run.state.progress
        earlier = documents_in(run.effects)
        if len(progress.drafts if progress else earlier) >= _MOST_DOCUMENTS:
            raise Refusal(f"At most {_MOST_DOCUMENTS} documents can be made at once.")
        made = await run.documents.render(draft)
        if progress:
            progress.drafts = [
                *(each for each in progress.drafts if each.name != draft.name),
                draft,
            ]
            return "Made. It is sent when the run ends."
        documents.check_opens(made)
        others = [each for each in earlier if each.path != made.path]
        counts = "".join(f" A query gave {len(each.rows)} rows." for each in results.values())
        reply = f"Made. It will be sent with your answer.{counts}"
        return ToolReply(reply, MadeDocuments([*others, made]))

    async def _check_figures(self, run: Run, markdown: str, results: dict[str, Table]) -> None:
        """Checks the document as the person will read it, with the results of its queries."""
        if not run.figures:
            return
        for sql, table in results.items():
            await run.figures.after_query(sql, table)
        if run.state.progress:
            return  # A flow checks its whole output when it ends.
        if correction := await run.figures.reject(f"{self.name}\n\n{markdown}"):
            raise Refusal(correction)


class MakeTable(Tool):
    """Give the run's table. Each row has one plain-text cell for each column. Or give only
    sql, a query whose whole result is the table."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: list[str] | None = None
    rows: list[list[str]] | None = None
    sql: str | None = None

    @classmethod
    def is_for(cls, run: Run) -> bool:
        return _flow_has_output(run, "table")

    async def use(self, run: Run) -> str:
        assert run.state.progress
        if self.sql:
            run.state.progress.table = await run.tables.whole_result(self.sql)
            return "Made. It is sent when the run ends."
        if not self.columns or not all(map(str.strip, self.columns)) or not self.rows:
            raise Refusal("A table needs named columns and at least one row.")
        for number, row in enumerate(self.rows, 1):
            if len(row) != len(self.columns):
                raise Refusal(f"Row {number} has {len(row)} cells, not {len(self.columns)}.")
        run.state.progress.table = Table(tuple(self.columns), tuple(map(tuple, self.rows)))
        return "Made. It is sent when the run ends."
