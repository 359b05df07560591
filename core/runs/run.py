"""One turn of an agent, as a tool sees it."""

from dataclasses import dataclass

from core.runs.context import RunContext
from core.runs.documents import DocumentHandle
from core.runs.effects import PendingEffects
from core.runs.external_handle import ExternalHandle
from core.runs.figures.guard import FigureGuard
from core.runs.handles import FileHandle, SpaceHandle
from core.runs.retrieval import MemoryHandle
from core.runs.runtime import Runtime
from core.runs.state import KnownAddresses, RunState, Shown
from core.runs.table_handle import TableHandle


@dataclass(frozen=True, slots=True)
class Run:
    """Everything that a tool can access. It is limited to one space and one version."""

    context: RunContext
    state: RunState
    shown: Shown
    addresses: KnownAddresses
    effects: PendingEffects

    space: SpaceHandle
    memory: MemoryHandle
    files: FileHandle
    tables: TableHandle
    documents: DocumentHandle
    external: ExternalHandle
    figures: FigureGuard | None  # None unless the agent has `check_figures`.

    @classmethod
    def begin(cls, runtime: Runtime, context: RunContext, state: RunState) -> "Run":
        shown = Shown()
        addresses = KnownAddresses(context.definition)
        space = SpaceHandle(runtime.database, context.space)
        is_checked = context.definition.check_figures
        return cls(
            context,
            state,
            shown,
            addresses,
            effects := PendingEffects(),
            space,
            MemoryHandle(runtime, context, shown, addresses),
            files := FileHandle(runtime, context),
            TableHandle(runtime, context, state, files, effects),
            DocumentHandle(runtime, context.writer_id, addresses),
            ExternalHandle(runtime, context),
            FigureGuard(context, state, shown, addresses, space) if is_checked else None,
        )
