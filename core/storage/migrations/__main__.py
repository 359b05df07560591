"""Drafts the migration for a change to the tables: python -m core.storage.migrations "Add x"."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from core.storage.database import open_engine
from core.storage.migrate import alembic_config, migrate

with tempfile.TemporaryDirectory() as folder:
    engine = open_engine(Path(folder, "draft.db"))
    migrate(engine)
    number = len(list(Path(__file__).with_name("versions").glob("*.py"))) + 1
    with engine.connect() as db:
        command.revision(alembic_config(db), sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
