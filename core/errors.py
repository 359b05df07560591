"""Exceptions that any package may raise, and a helper that logs unexpected ones."""

import logging
import traceback


class Refusal(Exception):
    """A rejected request. The message says why, and is shown to the person who asked."""


class NotFound(Refusal):
    """The item does not exist, or the person may not see it. The two cases always look the same."""


class Conflict(Refusal):
    """Someone else has changed what a form edits. Sending it again with `seen` replaces theirs."""

    def __init__(self, message: str, seen: object) -> None:
        super().__init__(message)
        self.seen = seen


class BudgetSpent(Refusal):
    """An allowance or a budget is used up."""

    def __init__(self, message: str, agent_id: int | None) -> None:
        super().__init__(message)
        self.agent_id = agent_id  # The agent that was used, or None for the builder.


class StorageDown(Exception):
    """The disk is full or the database is unavailable. The operation itself may be fine."""


def log_failure(log: logging.Logger, doing: str, error: BaseException) -> None:
    """Logs an error's type and traceback, but not its message, which may quote a person."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s\n%s", doing, type(error).__name__, frames)
