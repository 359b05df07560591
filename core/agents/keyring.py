"""The keys that an agent's tools send. Each is encrypted, and opens only for its own server."""

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import Connection, delete, insert, select

from core.agents.access import NOT_A_MANAGER, Agent
from core.errors import Refusal
from core.language import tr
from core.storage.database import scrub_after_commit
from core.storage.tables import secrets

_SHORTEST, _LONGEST = 6, 4000


class Keyring:
    def __init__(self, master_key: bytes) -> None:
        self._cipher = Fernet(master_key)

    def put(self, db: Connection, agent: Agent, origin: str, typed: str) -> None:
        key = typed.strip()
        if not (_SHORTEST <= len(key) <= _LONGEST and key.isascii() and key.isprintable()):
            raise Refusal(tr("That does not look like a key. Send the key alone, on one line."))
        remove(db, agent, origin)
        sealed = self.seal(key, origin)
        db.execute(insert(secrets).values(agent_id=agent.id, origin=origin, sealed=sealed))

    def key_for(self, db: Connection, agent_id: int, origin: str) -> str | None:
        held = (secrets.c.agent_id == agent_id) & (secrets.c.origin == origin)
        return self.unseal(db.scalar(select(secrets.c.sealed).where(held)), origin)

    def seal(self, key: str, origin: str) -> bytes:
        return self._cipher.encrypt(f"{origin} {key}".encode())

    def unseal(self, sealed: bytes | None, origin: str) -> str | None:
        try:
            opened = self._cipher.decrypt(sealed or b"")
        except InvalidToken:  # None was entered, or the master key has changed.
            return None
        bound_to, _, key = opened.decode().partition(" ")
        return key if bound_to == origin else None


def remove(db: Connection, agent: Agent, origin: str) -> None:
    if not agent.is_manager:
        raise Refusal(tr(NOT_A_MANAGER))
    db.execute(delete(secrets).where(secrets.c.agent_id == agent.id, secrets.c.origin == origin))
    scrub_after_commit(db)  # The message that brought a new key passed through the inbox, too.


def copy(db: Connection, from_agent: int, to_agent: int) -> None:
    for row in db.execute(select(secrets).where(secrets.c.agent_id == from_agent)).all():
        db.execute(insert(secrets).values(agent_id=to_agent, origin=row.origin, sealed=row.sealed))
