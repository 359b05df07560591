"""Optional embeddings, which find text by its meaning and across languages."""

import itertools
import logging
import time
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, func, select, update

from core.memory.search.ranking import Floats, unit_vector
from core.model.embeddings import Embedder
from core.model.types import FailureKind, ModelFailure
from core.storage import installation
from core.storage.database import Database
from core.storage.tables import files, messages, notes, passages, saved_answers

log = logging.getLogger(__name__)

_OWNER_COLUMNS = {
    messages: "space_id",
    notes: "space_id",
    passages: "file_id",
    saved_answers: "agent_id",
}
_BATCH = 64
_COMMIT_DELAY_S = 10
_LONGEST_TEXT = 2000
_QUESTION_DEADLINE_S = 3
_BATCH_DEADLINE_S = 120


class SemanticSearch:
    """Computes the embeddings of questions and of stored text."""

    def __init__(self, database: Database, embedder: Embedder, *, covers_spaces: bool) -> None:
        """Without `covers_spaces`, only agents' knowledge and questions about it are embedded."""
        self.covers_spaces = covers_spaces
        self._database = database
        self._embedder = embedder
        self.model_name = embedder.name
        self._fits_stored_vectors = True
        self._reset_progress()

    def _reset_progress(self) -> None:
        self._done_up_to = dict.fromkeys(_OWNER_COLUMNS, 0)
        self._settled = self._settling = dict(self._done_up_to)
        self._settles_at = 0.0
        self._files_done_at = 0.0
        self._unconfirmed: list[int] = []

    def adopt(self, db: Connection) -> None:
        """Makes this the installation's embeddings model.

        Deletes the vectors of any other model, because they cannot be compared with this model's.
        """
        if not _is_in_use(db, self.model_name):
            for table in _OWNER_COLUMNS:
                db.execute(update(table).where(table.c.vector.is_not(None)).values(vector=None))
            installation.put(db, "embeddings_model", self.model_name)

    def check_model(self, db: Connection) -> None:
        """Turns embeddings off while the installation uses a different model."""
        fits = _is_in_use(db, self.model_name)
        if self._fits_stored_vectors and not fits:
            log.warning("Searching by words alone: serve has another INGLENOOK_EMBEDDINGS_MODEL.")
            self._reset_progress()
        self._fits_stored_vectors = fits

    async def of_questions(self, texts: Sequence[str]) -> Sequence[Floats | None]:
        """Returns each question's embedding, or None for each if embeddings fail or are off.

        Search by words still works without them.
        """
        if not self._fits_stored_vectors:
            return [None] * len(texts)
        try:
            clipped = [text[:_LONGEST_TEXT] for text in texts]
            return list(map(unit_vector, await self._embedder.embed(clipped, _QUESTION_DEADLINE_S)))
        except ModelFailure as failure:
            log.warning("Searching by words alone: embeddings failed (%s).", failure.kind.name)
            return [None] * len(texts)

    async def catch_up(self) -> None:
        """Embeds the rows stored since the last call. No request mixes two people's text."""
        if not self._fits_stored_vectors:
            return
        if not self.covers_spaces:
            await self._embed_agent_files()
            await self._embed_after(saved_answers, 0)
            return
        if time.monotonic() > self._settles_at:
            # Rows can commit out of id order, so the most recent ids are checked again.
            reached = self._done_up_to
            self._done_up_to = {
                each: min(reached[each], self._settled[each]) for each in _OWNER_COLUMNS
            }
            self._settled, self._settling = self._settling, reached
            self._settles_at = time.monotonic() + 60
        for table in _OWNER_COLUMNS:
            self._done_up_to[table] = await self._embed_after(table, self._done_up_to[table])

    async def _embed_agent_files(self) -> None:
        """Goes by time and not by id, because a large file is an agent's only once it is stored."""
        began = time.time()
        is_recent = files.c.created_at > self._files_done_at - _COMMIT_DELAY_S
        due = select(*files.c["id", "offered_by"]).where(
            files.c.agent_id > 0, is_recent | files.c.id.in_(self._unconfirmed)
        )
        rows = await self._database.read(lambda db: db.execute(due).all())
        for file_id in (row.id for row in rows if row.offered_by is None):
            await self._embed_after(passages, 0, passages.c.file_id == file_id)
        self._unconfirmed = [row.id for row in rows if row.offered_by is not None]
        self._files_done_at = began

    async def _embed_after(self, table: Table, last: int, *chosen: ColumnElement[bool]) -> int:
        """Embeds the table's rows after the id `last`. Returns the newest id that was checked."""
        while True:
            newest, rows = await self._database.read(partial(_rows_to_embed, table, last, chosen))
            if not rows:
                return max(newest, last)
            for _, same_owner in itertools.groupby(rows, attrgetter(_OWNER_COLUMNS[table])):
                batch = list(same_owner)
                vectors = await self._embed(batch)
                if not await self._database.run(_store, self.model_name, table, batch, vectors):
                    return 0
            last = rows[-1].id

    async def _embed(self, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[list[float]]:
        texts = [row.text[:_LONGEST_TEXT] or "." for row in rows]
        try:
            return await self._embedder.embed(texts, _BATCH_DEADLINE_S)
        except ModelFailure as failure:
            if failure.kind not in (FailureKind.TOO_LONG, FailureKind.REJECTED):
                raise
        # Shorter texts are tried, so that one too long for a small model does not block the rest.
        return await self._embedder.embed([text[:200] for text in texts], _BATCH_DEADLINE_S)


def _is_in_use(db: Connection, model_name: str) -> bool:
    return installation.get(db, "embeddings_model") == model_name


def _rows_to_embed(
    table: Table, after: int, chosen: Sequence[ColumnElement[bool]], db: Connection
) -> tuple[int, Sequence[Row[*tuple[Any, ...]]]]:
    query = select(table).where(table.c.id > after, table.c.vector.is_(None), *chosen)
    if table is messages:
        query = query.where(~messages.c.forgotten, messages.c.role != "tool")
    newest = db.scalar(select(func.max(table.c.id))) or 0
    return newest, db.execute(query.order_by(table.c.id).limit(_BATCH)).all()


def _store(
    db: Connection,
    model_name: str,
    table: Table,
    rows: Sequence[Row[*tuple[Any, ...]]],
    vectors: list[list[float]],
) -> bool:
    """Saves the vectors. Returns False and saves nothing if the model has changed since."""
    if not _is_in_use(db, model_name):
        return False
    packed = [
        {"row": row.id, "vector": unit_vector(vector).tobytes()}
        for row, vector in zip(rows, vectors, strict=True)
    ]
    save = update(table).where(table.c.id == bindparam("row"))
    if "forgotten" in table.c:  # A message may have been forgotten while it was being embedded.
        save = save.where(~table.c.forgotten)
    db.execute(save, packed)
    return True
