"""Takes what is left of deleted rows out of the database's files."""

import logging
import sqlite3
import time

log = logging.getLogger(__name__)

# A rewrite holds up every conversation, and any visitor can cause one.
_SHARE_OF_TIME = 0.05
_BURST_S = 2


class Scrubber:
    """Rewrites the file: `secure_delete` misses the copies that a row leaves when it is moved."""

    def __init__(self, driver: sqlite3.Connection) -> None:
        self._driver = driver
        self._not_before = float("-inf")
        self.is_wanted = False

    def seconds_to_wait(self) -> float | None:
        return max(0, self._not_before - time.monotonic()) if self.is_wanted else None

    def scrub(self) -> None:
        started = time.monotonic()
        self.is_wanted = False
        [(patience,)] = self._driver.execute("PRAGMA busy_timeout")
        try:
            self._driver.execute("PRAGMA temp_store=FILE")  # The copy may not fit in memory.
            self._driver.execute("VACUUM")
            self._driver.execute("PRAGMA busy_timeout=200")  # A backup may read for minutes.
            self.is_wanted = self._driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except sqlite3.Error as error:
            log.warning("Traces of deleted data stay on disk until the next deletion: %s", error)
        self._driver.execute("PRAGMA temp_store=MEMORY")
        self._driver.execute(f"PRAGMA busy_timeout={patience}")
        rested_since = max(self._not_before, started - _BURST_S / _SHARE_OF_TIME)
        self._not_before = rested_since + (time.monotonic() - started) / _SHARE_OF_TIME
