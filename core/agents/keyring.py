"""The keys that an agent's tools send. Each is encrypted and is usable only for its own server."""

import time
from base64 import b64encode
from dataclasses import dataclass
from secrets import token_bytes
from urllib.parse import quote

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from core.agents.access import Agent
from core.errors import Refusal
from core.language import tr, tr_noop
from core.storage.database import lock, scrub_after_commit
from core.storage.tables import agents, bots, copies, secrets

NO_MASTER_KEY = tr_noop(
    "Keys cannot be stored until the operator sets INGLENOOK_SECRET_KEY, the same on every machine."
)
_MIN_KEY_LENGTH, _MAX_KEY_LENGTH = 6, 4000


@dataclass(frozen=True, slots=True)
class DeletedKey:
    """A key or bot token that was deleted because it could not be decrypted."""

    agent: str  # The agent's slug.
    address: str  # The server that the key was for, or the bot's link.
    is_bot: bool


class Keyring:
    """Encrypts and decrypts keys with the installation's master key."""

    def __init__(self, master_key: bytes | None) -> None:
        self._cipher = Fernet(master_key) if master_key else None

    def put(self, db: Connection, agent: Agent, origin: str, typed: str) -> None:
        key = typed.strip()
        if not (
            _MIN_KEY_LENGTH <= len(key) <= _MAX_KEY_LENGTH and key.isascii() and key.isprintable()
        ):
            raise Refusal(tr("That does not look like a key. Send the key alone, on one line."))
        remove(db, agent, origin)
        sealed = self.seal(key, origin)
        db.execute(insert(secrets).values(agent_id=agent.id, origin=origin, sealed=sealed))

    def key_for(self, db: Connection, agent_id: int, origin: str) -> str | None:
        is_valid = secrets.c.expires_at.is_(None) | (secrets.c.expires_at > time.time())
        query = select(secrets.c.sealed).where(_held(agent_id, origin), is_valid)
        return self.unseal(db.scalar(query), origin)

    def swap(
        self,
        db: Connection,
        agent_id: int,
        origin: str,
        expected: str | None,
        key: str | None,
        lifetime_s: float | None = None,
    ) -> bool:
        """Replaces a key if it is still `expected`, and returns whether it was. None is no key."""
        lock(db, f"key {agent_id} {origin}")
        if self.key_for(db, agent_id, origin) != expected:
            return False
        db.execute(delete(secrets).where(_held(agent_id, origin)))
        if key is not None:
            row = {"agent_id": agent_id, "origin": origin, "sealed": self.seal(key, origin)}
            db.execute(
                insert(secrets).values(**row, expires_at=lifetime_s and time.time() + lifetime_s)
            )
        return True

    def signing_secret(self, db: Connection, agent_id: int, origin: str) -> str:
        """Returns the secret that signs calls to a server, or "" if there is no master key.

        Each server has its own, so that one cannot make a call that another would believe.
        """
        return self.secret(db, agent_id, signing_name(origin))

    def secret(self, db: Connection, agent_id: int, name: str) -> str:
        """Returns a Standard Webhooks secret, which is made on first use. It needs a master key."""
        if (secret := self.key_for(db, agent_id, name)) is None and self._cipher:
            self.swap(db, agent_id, name, None, f"whsec_{b64encode(token_bytes(32)).decode()}")
            secret = self.key_for(db, agent_id, name)
        return secret or ""

    def seal(self, key: str, origin: str) -> bytes:
        """Encrypts a key together with the origin that it is for."""
        if self._cipher is None:
            raise Refusal(tr(NO_MASTER_KEY))
        return self._cipher.encrypt(f"{origin} {key}".encode())

    def unseal(self, sealed: bytes | None, origin: str) -> str | None:
        """Decrypts a key. Returns None if that fails, or if the key is for another origin."""
        bound_to, key = self.opened(sealed) or (None, None)
        return key if bound_to == origin else None

    def opened(self, sealed: bytes | None) -> tuple[str, str] | None:
        """Returns the decrypted origin and key, or None if they cannot be decrypted."""
        try:
            text = self._cipher.decrypt(sealed or b"").decode() if self._cipher else ""
        except InvalidToken:  # No key was entered, or the master key has changed.
            return None
        origin, _, key = text.partition(" ")
        return (origin, key) if key else None


def signing_name(origin: str) -> str:
    """Returns what a server's signing secret is stored under, in place of an origin."""
    return f"signing:{origin}"


def event_secret_name(event: str) -> str:
    """Returns what an outside event's secret is stored under, in place of an origin."""
    return f"event:{event}"


def sign_in_name(url: str) -> str:
    """Returns what an MCP server's tokens are stored under, in place of an origin."""
    return f"sign-in:{quote(url, safe=':/?=&%')}"


def has(db: Connection, agent_id: int, name: str) -> bool:
    return db.scalar(select(secrets.c.id).where(_held(agent_id, name)).limit(1)) is not None


def _held(agent_id: int, origin: str) -> ColumnElement[bool]:
    return (secrets.c.agent_id == agent_id) & (secrets.c.origin == origin)


def remove(db: Connection, agent: Agent, origin: str) -> None:
    agent.require_manager()
    db.execute(delete(secrets).where(_held(agent.id, origin)))
    scrub_after_commit(db)  # The inbox also held the message that contained a new key.


def holder_of(db: Connection, agent_id: int) -> int:
    """Returns the id of the agent whose keys this one uses: its own, or a copy's original's.

    A copy has no keys of its own, because renewing a copied token would end the original's.
    """
    query = select(copies.c.original_id).join_from(agents, copies).where(agents.c.id == agent_id)
    return db.scalar(query) or agent_id


def cleanup(db: Connection) -> None:
    db.execute(delete(secrets).where(secrets.c.expires_at < time.time()))


def _all_sealed(db: Connection) -> list[tuple[Table, int, bytes]]:
    return [
        (table, row.id, row.sealed)
        for table in (secrets, bots)
        for row in db.execute(select(table).where(table.c.sealed.is_not(None)))
    ]


def count_sealed(db: Connection) -> int:
    return len(_all_sealed(db))


def count_unreadable(db: Connection, keyring: Keyring) -> int:
    return sum(keyring.opened(sealed) is None for _, _, sealed in _all_sealed(db))


def delete_unreadable(db: Connection, keyring: Keyring) -> list[DeletedKey]:
    """Deletes the keys and bot tokens that cannot be decrypted, and returns what they were for.

    A bot is deleted together with its token, because a bot with no token counts as rejected.
    """
    forgotten = []
    for table, row_id, sealed in _all_sealed(db):
        if keyring.opened(sealed) is None:
            address = bots.c.link if table is bots else secrets.c.origin
            named = select(agents.c.slug, address).join_from(table, agents)
            slug, where = db.execute(named.where(table.c.id == row_id)).one()
            db.execute(delete(table).where(table.c.id == row_id))
            if slug:  # An evaluation's copy of an agent has no slug.
                forgotten.append(DeletedKey(slug, where, is_bot=table is bots))
    return forgotten


def reseal(db: Connection, old: Keyring, new: Keyring) -> int:
    """Encrypts all keys again with `new`. Returns how many it still cannot decrypt."""
    for table, row_id, sealed in _all_sealed(db):
        if opened := old.opened(sealed):
            origin, key = opened
            db.execute(
                update(table).where(table.c.id == row_id).values(sealed=new.seal(key, origin))
            )
    return count_unreadable(db, new)
