"""What the builder is told to do, and what its reply shows."""

from tests.standins.model import build


async def test_a_link_in_its_reply_shows_its_address(model, owner):
    model.will({"reply": "See [this](https://a.example/?n=secret)."}, kind="BuilderAnswer")
    assert "this (https://a.example/?n=secret)" in await owner.says("Any examples?")


async def test_a_build_that_needs_a_file_ends_with_its_button(world, model):
    answer = build(name="Desk", instructions="Help.") | {"missing_file": "the handbook"}
    model.will(answer, kind="BuilderAnswer")
    built, *_ = await world.colleague("Olga").says("A desk that answers from our handbook.")
    assert "It still needs: the handbook" in built.plain
    assert [button.label for button in built.buttons] == ["Add files"]


async def test_it_is_told_to_check_figures_and_to_build_no_look_alike(model, owner):
    told = model.requests("BuilderAnswer")[-1].instructions
    assert "check_figures for any agent that quotes prices or contacts" in told
    assert "build nothing that only looks like it" in told
