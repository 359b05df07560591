"""Lessons and notes are sources, and contacts are checked as amounts are."""

import pytest

from tests.core.runs.figures.test_turns import CANNOT


@pytest.fixture(autouse=True)
async def _checked(owner):
    await owner.gives(check_figures=True)


async def test_a_lesson_is_a_source(model, owner, ada):
    await owner.says("/experience add Mention the fee of 37 euros.")
    model.always["agent"] = "It is €37."
    assert (await ada.says("Any fee?")).text == "It is €37."


async def test_a_note_is_a_source_for_its_person_alone(model, ada, ben):
    await ada.says("/memory add My deposit is 53 euros")
    model.always["agent"] = "It is €53."
    assert [(await each.says("How much?")).text for each in (ada, ben)] == ["It is €53.", CANNOT]


@pytest.mark.parametrize("contact", ["+44 20 7946 0958", "desk@clinic.example"])
async def test_a_contact_is_shown_only_once_a_source_has_it(model, owner, ada, contact):
    model.always["agent"] = f"Try {contact}"
    assert (await ada.says("How do I reach you?")).text == CANNOT
    await owner.gives(instructions=f"People reach us at {contact}")
    assert (await ada.says("How do I reach you?")).text == f"Try {contact}"
