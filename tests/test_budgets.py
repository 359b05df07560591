import asyncio

import pytest

from core.messages import DOWN, UP
from core.people.person import Role
from tests.standins.server import eventually

TURN = 110  # Tokens, as the stand-in counts one call.


async def limit(owner, monthly=10**6, daily=10**6):
    await owner.says("/usage")
    return await owner.fills("Change the budget", monthly=str(monthly), daily=str(daily))


async def test_a_persons_day_ends_for_them_alone_wherever_they_write(
    model, owner, ada, ben, skip_ahead
):
    await limit(owner, daily=2 * TURN)
    await ada.says("One")
    await ada.in_group().says("clinic: two")
    asked = len(model.seen)
    assert "today's allowance with Clinic. It starts again at 00:00" in await ada.says("Three")
    assert "today's allowance" in await ada.in_group("another").says("clinic: three")
    assert len(model.seen) == asked
    assert (await ben.says("Hi")).text == "OK."
    skip_ahead(86_400)
    assert (await ada.says("Three")).text == "OK."


async def test_managers_are_warned_once_before_the_months_budget_ends(owner, ada, skip_ahead):
    await limit(owner, monthly=11 * TURN)
    before = len(owner.cards)
    while "used up its budget" not in await ada.says("Hi"):
        pass
    warning, end = owner.cards[before:]
    assert "has used 81% of its budget" in warning.plain
    assert "no longer answers" in end.plain
    assert "Ada" not in warning.plain + end.plain
    skip_ahead(32 * 86_400)
    assert (await ada.says("Hi")).text == "OK."


async def test_budgets_are_on_by_default_and_only_an_admin_raises_one(world, owner, ada):
    assert "0% of 50,000,000 tokens used. Each person has 1,000,000" in await owner.says("/usage")
    assert "Only an admin" in await limit(owner, monthly=10**9)
    assert "whole number" in await limit(owner, monthly=-1)
    assert "Only an agent's managers" in await ada.says("/usage")
    await world.set_role(owner, Role.ADMIN)
    assert "of 1,000,000,000 tokens" in await limit(owner, monthly=10**9)


async def test_usage_counts_and_shows_nothing_that_was_said(world, owner, ada, ben):
    await world.restart(inglenook_model_price="1000,0")
    first, second = (await ada.says("blueheron"))[0], (await ada.says("Again"))[0]
    other = (await ben.says("Hi"))[0]
    for presser, token in [
        (ada, first.rating + UP),
        (ada, first.rating + UP),
        (ada, second.rating + UP),
        (ada, second.rating + DOWN),
        (ada, other.rating + DOWN),
    ]:
        assert not await presser.says(press=token)
    shown = await owner.says("/usage")
    assert "People: 2 this month, 2 today\nTurns: 3\nTokens: 400 in, 40 out" in shown
    assert "Cost: about $0.30\nRatings: 👍 1 · 👎 1" in shown


@pytest.mark.parametrize(("limits", "at_once"), [("on", 2), ("off", 5)])
async def test_one_person_cannot_take_all_the_models_attention(
    world, model, ada, ben, limits, at_once
):
    await world.restart(inglenook_limits=limits, inglenook_model_calls=3)
    gate, waiting = asyncio.Event(), []

    async def answer(seen):
        if "flood" in seen.last:
            waiting.append(seen)
            await gate.wait()
        return "OK."

    model.always["agent"] = answer
    for number in range(5):
        await ada.in_group(f"group {number}").sends("clinic: flood")
    await eventually(lambda: len(waiting) >= at_once)
    await ben.sends("Hi")
    await eventually(lambda: ben.cards[-1].plain == "OK.")
    assert len(waiting) == at_once
    gate.set()
    await world.service.settled()
    assert len(waiting) == 5
