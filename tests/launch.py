"""Most tests begin where Olga has launched an agent. That is played once, and then copied."""

import itertools
import time

from tests import databases

_FRESH_S = 10  # Far less than anything that the product lets expire, such as a looked-up role.
_OF_ONE_TEST = {"data_dir", "database_url", "openai_base_url"}
_played = {}


async def prepare(world, *more):
    """Of a world that has not started. Each of `more` is a further thing that its owner does."""
    world.owner = world.colleague("Olga")
    settings = world.settings.model_dump_json(exclude=_OF_ONE_TEST)
    key = (world.settings.is_on_postgresql, settings, repr(world.model.always), *more)
    played_at, restore = _played.get(key, (0, None))
    if restore and time.monotonic() < played_at + _FRESH_S:
        restore(world)
    else:
        _played[key] = time.monotonic(), await _play(world, more)


async def _play(world, more):
    await world.start()
    try:
        await world.owner.launches()
        for act in more:
            await act(world.owner)
    finally:
        await world.stop()
    restore_database, next_id = databases.saved(world.settings), next(world.ids)
    cards, requests = list(world.owner.cards), list(world.model.seen)
    world.ids = itertools.count(next_id)

    def restore(other):
        restore_database(other.settings)
        other.ids = itertools.count(next_id)
        other.owner.cards.extend(cards)
        other.model.seen.extend(requests)

    return restore
