"""An editor's part in the agent's budget."""

from tests.core.agents.test_budgets import TURN, answers_until_refused, limit


async def test_an_editor_is_warned_and_doubles_the_day_but_sets_no_limit(world, owner, ada):
    await owner.lets(ed := world.colleague("Ed"), "edit")
    assert "Only an agent's owner" in await limit(ed, day=10**6)
    await limit(owner, monthly=100 * TURN)
    await answers_until_refused(ada)
    assert "80% of its budget for today" in ed.cards
    await ed.presses("Double today's budget")
    assert (await ada.says("Hi")).text == "OK."
