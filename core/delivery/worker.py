"""This process as the others see it. What it has claimed is its own while it renews its lease."""

import secrets
import time
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, delete, insert, select

from core.storage.tables import workers

LEASE_S = 8.0

LIVING = select(workers.c.id).where(workers.c.alive_until > bindparam("now"))
SERVED_CHANNELS = LIVING.with_only_columns(workers.c.channel)


class Worker:
    def __init__(self, channels: Iterable[str]) -> None:
        self.id = secrets.token_hex(8)
        self.channels = list(channels)

    def renew(self, db: Connection) -> None:
        now = time.time()
        db.execute(delete(workers).where((workers.c.id == self.id) | (workers.c.alive_until < now)))
        for channel in self.channels:
            db.execute(
                insert(workers), {"id": self.id, "channel": channel, "alive_until": now + LEASE_S}
            )

    def retire(self, db: Connection) -> None:
        db.execute(delete(workers).where(workers.c.id == self.id))
