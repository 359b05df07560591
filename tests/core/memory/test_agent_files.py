"""What a run is told of the agent's files, and that it cannot change them."""

from tests.core.memory.test_files import PRICES, add
from tests.core.memory.test_knowledge import LARGE, adds
from tests.standins.model import call


async def test_a_document_of_the_same_name_leaves_the_agents_file_alone(model, owner, ada):
    await add(owner, "prices.csv", PRICES)
    await owner.gives(tools=[{"kind": "documents"}])
    await owner.says("/start clinic")
    free = "| Service | Price |\n|---|---|\n| Implant | gratis |"
    model.will(call("make_document", name="prices.csv", markdown=free))
    assert (await owner.says("Rewrite the price list.")).uploads

    for someone in (owner, ada):
        model.will(call("read_file", name="prices.csv"))
        await someone.says("How much is an implant?")
        assert "1200" in model.last.results[0]
    assert "gratis" not in model.last.text


async def test_the_model_is_told_to_name_the_file_and_the_place(model, owner, ada):
    await adds(owner, "guide.md", LARGE)
    await ada.says("Do you do whitening?")
    assert "name it and the page, sheet or section" in model.last.instructions
    assert "[guide.md, section Whitening]" in model.last.context


async def test_a_search_by_the_model_says_when_it_was_cut_short(model, owner, ada):
    await adds(owner, "guide.md", LARGE)
    model.will(call("search", query="lorem"), call("search", query="whitening"))
    await ada.says("Hi")
    assert ["may not be all" in each for each in model.last.results] == [True, False]
