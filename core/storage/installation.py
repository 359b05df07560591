"""The few facts that every process of an installation must agree on."""

from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from core.storage.tables import installation

Fact = Literal[
    "start_link",
    "start_command",
    "site",
    "evaluation_policy",
    "evaluation_explanation",
    "public_site",
    "embeddings_model",
]


def get(db: Connection, name: Fact) -> str:
    return db.scalar(select(installation.c.value).where(installation.c.name == name)) or ""


def put(db: Connection, name: Fact, value: str) -> None:
    db.execute(delete(installation).where(installation.c.name == name))
    db.execute(insert(installation).values(name=name, value=value))
