"""API keys and browser sessions. Each identifies one account, and is stored as a hash."""

import hashlib
import secrets
import time

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from core.errors import Refusal
from core.language import tr
from core.people.person import KEY, WEB, Account, Person
from core.storage.database import insert_new
from core.storage.tables import accounts, sessions

KEY_PREFIX = "ink_"
MOST_KEYS = 10
SESSION_S = 30 * 86_400
# A guest cannot sign in again, so their session lasts as long as a browser keeps any cookie.
GUEST_SESSION_S = 400 * 86_400

_ACCOUNT_OF_SESSION = (
    select(accounts.c.external_id)
    .join_from(sessions, accounts)
    .where(sessions.c.digest == bindparam("digest"), sessions.c.expires_at > bindparam("now"))
)
_ACCOUNT_OF_KEY = select(accounts.c.external_id).where(
    accounts.c.messenger == KEY, accounts.c.external_id == bindparam("digest")
)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def keys_of(person: Person) -> list[Account]:
    return [account for account in person.accounts if account.messenger == KEY]


def new_key(db: Connection, person: Person) -> str:
    person.require_messenger()
    if len(keys_of(person)) >= MOST_KEYS:
        raise Refusal(tr("You can have {count} keys. Revoke one first.", count=MOST_KEYS))
    key = KEY_PREFIX + secrets.token_urlsafe(32)
    account = {"messenger": KEY, "external_id": _digest(key), "name": f"{KEY_PREFIX}…{key[-4:]}"}
    db.execute(insert(accounts).values(person_id=person.id, **account))
    return key


def account_of_key(db: Connection, key: str) -> str | None:
    return db.scalars(_ACCOUNT_OF_KEY, {"digest": _digest(key)}).first()


def open_session(db: Connection, person: Person, secret: str = "") -> str:
    """Creates a browser session and returns its secret: the given one, or a new one.

    All of a person's browsers share one account, and therefore one chat.
    """
    account_id = next((each.id for each in person.accounts if each.messenger == WEB), None)
    lifetime_s = GUEST_SESSION_S if person.is_web_guest else SESSION_S
    secret = secret or secrets.token_urlsafe(32)
    session = {"digest": _digest(secret), "expires_at": time.time() + lifetime_s}
    account_id = account_id or add_browser_account(db, person.id)
    db.execute(insert(sessions).values(account_id=account_id, **session))
    return secret


def add_browser_account(db: Connection, person_id: int, **more: object) -> int:
    account = {"messenger": WEB, "external_id": secrets.token_hex(16), "name": "Browser", **more}
    made = insert(accounts).values(person_id=person_id, **account)
    return int(db.execute(made.returning(accounts.c.id)).scalar_one())


def shorten_sessions(db: Connection, account: Account) -> None:
    """Gives a former guest's sessions the lifetime of any other."""
    theirs = update(sessions).where(sessions.c.account_id == account.id)
    db.execute(theirs.values(expires_at=time.time() + SESSION_S))


def account_of_session(db: Connection, secret: str) -> str | None:
    return db.scalars(_ACCOUNT_OF_SESSION, {"digest": _digest(secret), "now": time.time()}).first()


def close_session(db: Connection, secret: str) -> None:
    db.execute(delete(sessions).where(sessions.c.digest == _digest(secret)))


def close_all_sessions(db: Connection, person: Person) -> None:
    db.execute(delete(sessions).where(sessions.c.account_id.in_([a.id for a in person.accounts])))


def use_sign_in_once(db: Connection, proof: str, until: float) -> bool:
    """Marks a messenger's signed sign-in data as used. Returns False if it was used before."""
    spent = insert_new(sessions).values(digest=_digest(f"spent {proof}"), expires_at=until)
    return db.execute(spent).rowcount == 1


def cleanup(db: Connection) -> None:
    db.execute(delete(sessions).where(sessions.c.expires_at < time.time()))
