"""Brings a database up to this release's tables."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine

from core.errors import Refusal
from core.storage.database import write_transaction


def alembic_config(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    with engine.connect() as db, write_transaction(db):
        try:
            command.upgrade(alembic_config(db), "head")
        except CommandError as error:
            raise Refusal(
                "The database was written by a newer Inglenook, so upgrade this one to open it."
            ) from error
