import pytest


@pytest.fixture
async def desk(world, owner):
    """A member of staff, in the group that gets the records."""
    await owner.in_group("desk").says("/staff clinic")
    await owner.in_group("desk").presses("Send them here")
    await owner.publishes()
    return world.visitor("Sam").in_group("desk")
