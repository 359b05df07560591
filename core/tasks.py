"""Ending background tasks."""

import asyncio
from typing import Any


async def end(*tasks: asyncio.Task[Any]) -> list[Any]:
    """Cancels them and waits for them. Returns what each ended with."""
    for task in tasks:
        if not task.cancelling():  # A second time would cut short its closing.
            task.cancel()
    return await asyncio.gather(*tasks, return_exceptions=True)
