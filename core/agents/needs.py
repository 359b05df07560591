"""What an agent cannot work without, and only a manager can give: a file, a key or a sign-in."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select, update

from core.agents import keyring, versions
from core.agents.definition.tools import OAUTH, needs_key_for, origin_of
from core.errors import Refusal
from core.language import tr
from core.storage.tables import agents

_LONGEST = 100


@dataclass(frozen=True, slots=True)
class Need:
    kind: Literal["file", "key", "sign_in"]
    subject: str  # The file in the builder's words, the key's origin, or the server's URL.

    def __str__(self) -> str:
        if self.kind == "key":
            return tr("the key for {origin}", origin=self.subject)
        if self.kind == "sign_in":
            return tr("a sign-in to {origin}", origin=origin_of(self.subject))
        return self.subject


def missing_file(db: Connection, agent_id: int) -> str:
    return db.scalar(select(agents.c.missing_file).where(agents.c.id == agent_id)) or ""


def set_missing_file(db: Connection, agent_id: int, words: str) -> None:
    words = " ".join(words.split())[:_LONGEST]
    db.execute(update(agents).where(agents.c.id == agent_id).values(missing_file=words or None))


def of_version(db: Connection, agent_id: int, number: int) -> list[Need]:
    try:
        servers = versions.get(db, agent_id, number).load().servers
    except Refusal:  # It is not built, or has errors.
        return []
    origins = dict.fromkeys(filter(None, map(needs_key_for, servers)))
    urls = dict.fromkeys(each.url for each in servers if each.auth == OAUTH)
    return [
        *([Need("file", words)] if (words := missing_file(db, agent_id)) else []),
        *(Need("key", each) for each in origins if not keyring.has(db, agent_id, each)),
        *(
            Need("sign_in", u)
            for u in urls
            if not keyring.has(db, agent_id, keyring.sign_in_name(u))
        ),
    ]
