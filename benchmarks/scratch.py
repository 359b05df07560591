"""A throwaway database, filled through the product's own store operations."""

import contextlib
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy import Connection

from core.agents import access, sharing
from core.documents.reading import Reading, Section
from core.memory import files, passages
from core.memory import space as spaces
from core.memory.files import File, NewFile
from core.memory.space import Space
from core.people import organisation
from core.storage.sqlite import migrated, write_transaction


@contextlib.contextmanager
def scratch_database() -> Iterator[Connection]:
    with tempfile.TemporaryDirectory() as folder:
        engine = migrated(Path(folder, "scratch.db"))
        with engine.connect() as db, write_transaction(db):
            yield db
        engine.dispose()


def new_space(db: Connection) -> Space:
    operator = organisation.operator(db)
    return spaces.own(db, operator, access.managed(db, operator, sharing.create(db, operator)))


def stored_file(db: Connection, space: Space, sections: Sequence[Section]) -> File:
    path, digest = ".txt", secrets.token_hex(8)
    new = NewFile(path, b"", digest, passages.cut(Reading(tuple(sections)), path), ())
    return files.store(db, new, space_id=space.id)
