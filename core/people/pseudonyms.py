"""Keyed hashes of accounts, for data that stays after an erasure: daily spending and blocks."""

import hashlib
import secrets

from sqlalchemy import Connection

from core.people.person import Person
from core.storage import installation

# All who write in a group's name share this pseudonym, because they cannot be identified and anyone
# can create more groups.
_ANONYMOUS = "anonymous"


class Pseudonyms:
    def __init__(self) -> None:
        self._key = b""

    def load_key(self, db: Connection) -> None:
        self._key = installation.get_or_put(db, "pseudonym_key", secrets.token_hex()).encode()

    def of(self, person: Person, *, is_named: bool = False) -> list[str]:
        """Returns one pseudonym for each of the person's messenger accounts.

        API keys and browsers count only if there is no other account, because a person can always
        create new ones. A web guest's first pseudonym is that of their network address, which
        stays the same when they clear their cookies.
        """
        if person.guest_network:
            return [person.guest_network, self._hashed(person.accounts[0].key)]
        accounts = [each for each in person.accounts if each.is_chat] or person.accounts
        names = [_ANONYMOUS] if person.is_room and not is_named else [each.key for each in accounts]
        return sorted(map(self._hashed, names))

    def own_of(self, person: Person) -> list[str]:
        """Does the same, without the pseudonym that a guest shares with their network."""
        return [each for each in self.of(person) if each != person.guest_network]

    def of_network(self, address: str) -> str:
        return self._hashed(f"network {address}")

    def _hashed(self, name: str) -> str:
        return hashlib.blake2b(name.encode(), key=self._key, digest_size=16).hexdigest()
