"""Stored buttons outlive a release, so an action's id and arguments are part of the format."""

import os
import re
from pathlib import Path

import pytest

from core.chat.base.actions import REGISTRY, action, on_submit
from core.chat.base.forms import form_button
from core.chat.commands import COMMANDS
from core.chat.reference import with_current_commands
from core.errors import Refusal
from core.forms import Field
from core.messages.events import Event
from tests.paths import ROOT

SNAPSHOT = Path(__file__).with_name("actions.txt")


def described(registered):
    parameters = sorted(map(str, registered.signature.parameters.values()))
    line = f"{registered.id}({', '.join(parameters)})"
    line = re.sub(r"Optional\[(Literal.*?\])\]", r"\1 | None", line)  # As Python 3.14 writes it.
    return re.sub(r"\b(core|typing)(\.\w+)*\.", "", line)  # Where a type lives is not stored.


def test_no_action_changes_under_its_stored_buttons():
    """To change one, migrate its buttons. Then, and at each release, set UPDATE_SNAPSHOT=1."""
    current = sorted(map(described, REGISTRY.values()))
    if os.environ.get("UPDATE_SNAPSHOT"):
        SNAPSHOT.write_text("".join(f"{line}\n" for line in current))
    assert [line for line in SNAPSHOT.read_text().splitlines() if line not in current] == []


def test_two_actions_cannot_share_an_id():
    with pytest.raises(ValueError, match="show_note"):
        action("show_note")(lambda turn: None)


@pytest.mark.parametrize(
    "change",
    [
        "name = 'gone'",
        """arguments = '{"note": 1}'""",
        """arguments = '{"note_id": "first"}'""",
        "arguments = '{}'",
    ],
)
async def test_a_button_that_fits_no_action_has_expired(world, ada, change):
    await ada.says("/memory add I am vegan")
    await ada.says("/memory")
    world.sql(f"UPDATE actions SET {change} WHERE name = 'show_note'")
    assert "That button has expired" in await ada.presses(1)


async def test_a_refused_form_keeps_nothing_that_its_action_wrote(world, ada, monkeypatch):
    monkeypatch.setattr("core.chat.base.actions.REGISTRY", dict(REGISTRY))

    @action("half_done")
    def half_done(turn, values: dict[str, str]):
        turn.say("Saved.")
        raise Refusal("Not after all.")

    def offer(turn):
        return form_button(turn, "Go", [Field("day", "Day")], on_submit(half_done))

    button = await world.service.run_as_sender(Event("1", ada.sender, ada.address), offer)
    heard = await ada.says(press=button.token, values=(("day", "Friday"),))
    assert heard.text == "⚠️ Not after all."
    assert heard[0].buttons[0].fields[0].value == "Friday"


def test_the_reference_page_lists_the_commands():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert page == with_current_commands(page), "Run python -m core.chat.reference."
    assert all(f"| `/{name}` |" in page for name in COMMANDS)
