"""What a refusal gives away, and rights that are checked again at the press."""

from dataclasses import replace

import pytest

from core.people.person import Role
from tests.standins.model import call


@pytest.mark.parametrize("command", ["/build", "/staff"])
async def test_a_colleagues_private_agent_gets_the_answer_of_a_missing_one(world, command):
    await world.colleague("Olga").launches("Payroll", access=None)
    pia = world.colleague("Pia")
    theirs, missing = [await pia.says(f"{command} {slug}") for slug in ("payroll", "missing")]
    assert (theirs.text, theirs.buttons) == (missing.text, missing.buttons)


async def test_an_admin_cannot_press_the_operators_button_for_a_policy(world, owner):
    thread = world.operator().in_thread()
    await thread.says("/build clinic")
    await thread.says("/policy")
    admin = world.colleague("Anna", Role.ADMIN).in_thread()
    assert "Only the operator can do that" in await admin.presses("Off")
    assert "is first_build" in await owner.says("/policy")


async def test_a_bystanders_file_in_the_builders_thread_is_not_offered(world, owner):
    await owner.in_thread().says("/build clinic")
    heard = await world.colleague("Boris").in_thread().attaches("prices.txt", "It is free.")
    assert (heard.text, heard.buttons) == ("Only an agent's managers can do that.", [])
    assert not world.sql("SELECT * FROM files")


async def test_the_threads_of_one_channel_count_as_one_person(owner, ada, model):
    thread = ada.in_thread()
    for number in range(5):
        thread.address = replace(thread.address, thread=str(number))
        model.will(call("lack_answer", question="Parking?"), "I don't know.")
        assert "I don't know." in await thread.says("clinic: is there parking?")
    assert "Answers lacking: for fewer than 5 people" in await owner.says("/usage")
