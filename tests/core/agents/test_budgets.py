import asyncio
from unittest import mock

import pytest

from core.chat.manage import budgets
from core.messages.addresses import Sender
from core.messages.cards import DOWN, UP
from core.people.person import Role
from tests.standins.model import call, calls
from tests.standins.server import eventually

TURN = 110  # Tokens, as the stand-in counts one call.


async def limit(owner, monthly=10**7, daily="", day=""):
    """Sets the limits in tokens, by having the form take each message for one token."""
    with mock.patch.object(budgets, "tokens_per_message", return_value=1):
        await owner.says("/usage")
        limits = {"monthly": str(monthly), "daily": str(daily), "day": str(day)}
        return await owner.fills("Change the budget", **limits)


async def answers_until_refused(someone, text="Hi"):
    count = 0
    while (await someone.says(text)).text == "OK.":
        count += 1
    return count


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
    await limit(owner, monthly=11 * TURN, day=10**6)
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
    assert (
        "This month: 0% used, of about 25,000 messages\nToday: 0% used, of about 2,500 messages\n"
        "Each person: about 125 messages a day, or 500 for a member"
    ) in await owner.says("/usage")
    assert "Only an admin" in await limit(owner, monthly=10**9)
    assert "whole number" in await limit(owner, monthly=-1)
    assert "Only an agent's managers" in await ada.says("/usage")
    await world.set_role(owner, Role.ADMIN)
    assert "about 1,000,000,000 messages" in await limit(owner, monthly=10**9)


async def test_a_budget_is_typed_in_messages_and_an_unchanged_one_keeps_its_tokens(world, owner):
    await limit(owner, monthly=10**7 + 1)
    await owner.says("/usage")
    await owner.fills("Change the budget", monthly="5,000", daily="10", day="")
    await owner.says("/usage")
    await owner.fills("Change the budget", monthly="5000", daily="20", day="")
    stored = str(world.sql("SELECT * FROM agents"))
    assert ("10000001" in stored, "40000" in stored) == (True, True)


async def test_usage_counts_and_shows_nothing_that_was_said(world, owner, ada, ben):
    await world.restart(inglenook_model_price="1000,0")
    first, second = (await ada.says("blueheron"))[0], (await ada.says("Again"))[0]
    other = (await ben.says("Hi"))[0]
    for presser, token in [
        (ada, first.body.rating + UP),
        (ada, first.body.rating + UP),
        (ada, second.body.rating + UP),
        (ada, second.body.rating + DOWN),
        (ada, other.body.rating + DOWN),
    ]:
        await presser.says(press=token)
    shown = await owner.says("/usage")
    assert "People: 2 this month, 2 today\nMessages: 3" in shown
    assert (
        "Cost: about $0.30\nAnswers lacking: for fewer than 5 people\nRatings: shown once 5 people have rated"
        in shown
    )

    for name in ("Cy", "Di", "Ed", "Flo"):
        assert "👍" not in await owner.says("/usage")
        await (visitor := world.visitor(name)).says("/start clinic")
        await visitor.says(press=(await visitor.says("Hi"))[0].body.rating + UP)
    assert "Ratings: 👍 5 · 👎 1" in await owner.says("/usage")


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


async def test_erasing_starts_no_new_allowance_and_leaves_only_a_count_for_a_day(
    world, owner, ada, skip_ahead
):
    await limit(owner, daily=2 * TURN)
    assert await answers_until_refused(ada) == 2
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert ada.sender.account not in str(world.dump("spending"))
    await ada.says("/start clinic")
    assert "today's allowance" in await ada.says("Hi")

    skip_ahead(86_400)
    await world.restart()
    assert not world.sql("SELECT * FROM spending")


async def test_linking_adds_two_counts_up_and_unlinking_keeps_the_sum(owner, ada, ben):
    await limit(owner, daily=3 * TURN)
    for someone in (ada, ben):
        await someone.says("Hi")
    await ben.links_with(ada)
    assert await answers_until_refused(ada) == 1
    unlink = next(each for each in (await ada.says("/profile")).buttons if "Unlink" in each)
    await ada.presses(unlink, "Unlink")
    await ben.says("/start clinic")
    assert [await answers_until_refused(each) for each in (ada, ben)] == [0, 0]


async def test_parallel_turns_get_no_more_than_turns_in_a_row(world, model, owner, ada):
    await limit(owner, daily=3 * TURN)
    before = len(model.seen)
    for number in range(8):
        await ada.in_group(f"group {number}").sends("clinic: hi")
    await world.service.settled()
    assert len(model.seen) - before == 3


async def test_an_allowance_ends_a_long_turn_too(model, owner, ada):
    await limit(owner, daily=3 * TURN)
    model.always["agent"], before = call("search", query="more"), len(model.seen)
    assert "today's allowance" in await ada.says("Look everywhere.")
    assert len(model.seen) - before == 3


async def test_what_was_done_before_the_allowance_ended_is_told(model, site, owner, ada):
    await owner.gives(tools=[site.tool()])
    await limit(owner, daily=2 * TURN)
    model.will(call("book", day="Monday", seats=1), call("search", query="more"))
    await ada.says("Book it.")
    heard = await ada.presses("Confirm")
    assert "today's allowance" in heard
    assert "This was already sent" in heard


async def test_a_task_in_a_room_is_charged_to_whoever_set_it(world, model, owner, ada):
    await limit(owner, daily=5 * TURN)
    task = call("remind", text="Report.", is_task=True, cron="*/10 * * * *", time_zone="UTC")
    groups = [ada.in_group(name) for name in ("one", "two")]
    for group in groups:
        model.will(calls(task))
        await group.says("clinic: report every ten minutes")
    before = len(model.seen)
    for number in range(1, 4):
        world.sql("UPDATE schedules SET next_at = ?", number)
        await world.service.database.run(world.service.sweep)
        await world.service.settled()
    assert len(model.seen) - before == 1
    assert [group.cards.text.count("today's allowance") for group in groups] == [1, 1]


async def test_all_who_write_in_a_groups_name_share_one_allowance(world, owner):
    await limit(owner, daily=2 * TURN)
    counts = []
    for name in ("one", "two"):
        group = world.visitor("Eve").in_group(name)
        group.sender = Sender.anonymous(group.address)
        await group.says("/start clinic")
        counts.append(await answers_until_refused(group))
    assert counts == [2, 0]


async def test_new_people_wait_first_and_one_press_doubles_the_day(world, owner, ada, skip_ahead):
    skip_ahead(2 * 86_400)
    await limit(owner, monthly=100 * TURN)
    await (new := world.visitor("New")).says("/start clinic")
    assert await answers_until_refused(new) == 8
    assert "used up its budget for today" in new.cards[-1].plain
    assert "has used 80% of its budget for today" in owner.cards[-1].plain
    assert await answers_until_refused(ada) == 2

    assert "managers" in await ada.says(press=owner.token("Double today's budget"))
    for _ in range(2):
        assert "messages today" in await owner.presses("Double today's budget")
    assert world.sql("SELECT raised_to FROM agents") == [(2200,)]
    assert "Today: 50% used, of about 2,200" in await limit(owner, monthly="11,000")
    assert await answers_until_refused(new) == 6
    skip_ahead(86_400)
    assert "Today: 0% used, of about 1,100" in await limit(owner, monthly="11,000")


async def test_building_has_one_allowance_over_all_agents(world, model, owner):
    await world.restart(inglenook_daily_tokens=3 * TURN)
    bo = world.colleague("Bo")
    heard = []
    for number in range(4):
        await (thread := bo.in_thread(f"thread {number}")).says("/build")
        heard.append(await thread.says("An agent, please."))
    assert all("Tell me more" in each for each in heard[:3])
    assert "allowance with the builder" in heard[3]


async def test_someone_with_nothing_left_still_reaches_the_staff(model, owner, ada):
    await owner.gives(tools=[{"kind": "staff"}])
    await limit(owner, daily=TURN)
    await answers_until_refused(ada)
    before = len(model.seen)
    await ada.presses("Write to the staff")
    assert "Send this to the staff?" in await ada.says("My tooth hurts.")
    await ada.presses("Send")
    assert "My tooth hurts." in owner.cards[-1].plain
    assert len(model.seen) == before


async def test_managers_are_told_when_the_day_runs_short_in_the_middle_of_a_turn(model, owner, ada):
    await limit(owner, monthly=100 * TURN)
    model.always["agent"] = call("search", query="more")
    assert "used up its budget for today" in await ada.says("Look everywhere.")
    assert "Double today's budget" in owner.cards.buttons


async def test_an_anonymous_writer_cannot_use_up_the_allowance_of_an_agents_schedule(world, owner):
    daily = {"name": "Daily", "cron": "0 8 * * *", "action": "task", "text": "Report."}
    await owner.gives(schedules=[daily])
    await limit(owner, daily=20 * TURN)
    team = owner.in_group("team")
    for command in ("/start clinic", "/room"):
        await team.says(command)
    await team.presses("Send “Daily” here")
    eve = world.visitor("Eve").in_group("hers")
    eve.sender = Sender.anonymous(eve.address)
    await eve.says("/start clinic")
    await answers_until_refused(eve)
    world.sql("UPDATE schedules SET next_at = 1")
    await eventually(lambda: "OK." in team.cards[-1].plain)
