"""Nobody sees an invented figure, whichever way the model's words would reach them."""

import asyncio

import pytest
from aiohttp import web

from core.chat.base import progress
from core.runs import toolbox
from core.runs.figures.guard import SHOWN_ARGUMENTS
from core.runs.tools.staff import DraftStaffRequest
from tests.core.runs.test_flows import START, TABLE, WORD, done, made, tabled
from tests.standins.model import Live, Raw, call, calls, delta, half, silence, sse
from tests.standins.server import eventually
from tests.tool_servers import agrees

CANNOT = "Sorry, I cannot confirm that amount or contact, so I would rather not give it."
TOOLS = [{"kind": "arithmetic"}, {"kind": "documents"}]


@pytest.fixture
async def checked(owner):
    """The clinic's instructions say that a cleaning is 80 euros."""
    return await owner.gives(check_figures=True, tools=TOOLS)


async def test_an_invented_figure_is_corrected_once(world, model, checked, ada):
    assert "Turned on the check of amounts and contacts." in checked
    before = len(model.requests())
    model.will("It is €80.", "It is €95.", "I do not know.", "It is €95.", "It is €96.")
    assert (await ada.says("A cleaning?")).text == "It is €80."
    assert (await ada.says("A crown?")).text == "I do not know."
    assert "€95" in model.last.last
    assert (await ada.says("Guess.")).text == CANNOT
    assert len(model.requests()) == before + 5
    assert "€9" not in str(world.sql("SELECT text FROM messages"))


async def test_an_answer_from_before_the_check_is_no_source(model, owner, ada):
    model.will("A crown is €95.")
    await ada.says("A crown?")
    await owner.gives(check_figures=True)
    model.will("€95.", "€95.", "€95.", call("search", query="crown"), "€95.")
    assert (await ada.says("Again?")).text == CANNOT
    await ada.says("/new")
    assert (await ada.says("What was the crown?")).text == CANNOT
    assert "A crown is €95" in model.last.results[0]


async def test_their_words_and_files_and_checked_answers_are_sources(model, checked, ada):
    model.will("€61 and €73, in room 95.", "Still €73.", "€95.", "€95.")
    assert "€73" in await ada.attaches("bill.csv", "Item,Price\nX-ray,73\n", "I paid 61.")
    assert (await ada.says("Again?")).text == "Still €73."
    assert (await ada.says("And?")).text == CANNOT


async def test_an_agents_file_is_a_source(model, checked, owner, ada):
    await owner.attaches("prices.csv", "Service,Price\nCrown,450\nVeneer,620\n")
    await owner.presses(owner.cards[-1].buttons[0].label)
    await owner.gives(greeting="Hello.")
    model.will(call("search", query="veneer 620"), "€620", "Yes, €620.")
    assert (await ada.says("Hi")).text == "€620"
    assert (await ada.says("Really, is that so then?")).text == "Yes, €620."


@pytest.mark.parametrize(
    ("expression", "amount", "passes"),
    [("80*7", 560, True), ("95", 95, False), ("80+15", 95, False)],
)
async def test_a_tool_does_not_make_a_figure_true(model, checked, ada, expression, amount, passes):
    model.will(call("calculate", expression=expression), *[f"€{amount}"] * 2)
    assert (await ada.says("How much?")).text == (f"€{amount}" if passes else CANNOT)


async def test_a_servers_result_counts_without_its_echo(model, site, owner, ada):
    await owner.gives(check_figures=True, tools=[site.tool()])
    site.answer = lambda _: web.json_response({"seats": "€95", "day": "€240", "fee": "€61"})
    book = call("book", day="200 + 40", seats=95)
    assert (await agrees(ada, book, "€95, €240 or €61", "€61")).text == "€61"
    assert "no source has: €95; €240." in model.last.last


async def test_a_helpers_words_are_no_source(model, owner, ada):
    helper = {"name": "clerk", "description": "Knows.", "instructions": "Answer."}
    await owner.gives(check_figures=True, helpers=[helper])
    model.will(call("ask_clerk", task="A crown?"), "€95", "€95", "€95")
    assert (await ada.says("A crown?")).text == CANNOT


async def test_notes_reminders_and_documents(world, model, checked, ada):
    attempt = calls(
        call("remember", fact="A crown costs 95."),
        call("remind", text="Bring €95.", in_minutes=5),
        call("make_document", name="quote.docx", markdown="A crown is €95."),
    )
    model.will(attempt, attempt)
    heard = await ada.says("Note the price.")
    assert (heard.text, heard.uploads) == (CANNOT, [])
    assert world.sql("SELECT id FROM notes") == world.sql("SELECT id FROM schedules") == []


def test_the_checked_arguments_exist():
    tools = {each.tool_schema().name: each for each in (*toolbox.FOR_THE_AGENT, DraftStaffRequest)}
    assert all(set(names) <= set(tools[t].model_fields) for t, names in SHOWN_ARGUMENTS.items())


async def test_a_preview_and_a_stopped_turn(world, model, checked, ada, monkeypatch):
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    model.will(
        Live(Raw(half("A cleaning is €80 and a crown is €95 with us today.\n").body), silence)
    )
    await ada.sends("Prices?")
    previews = world.messenger.previews[ada.address.chat]
    await eventually(lambda: any(previews))
    heard = await asyncio.wait_for(ada.says("/stop"), 5)
    assert previews[-1] == "A cleaning is €80 and a crown is "
    assert "€80" in heard
    assert "95" not in heard


async def test_a_flows_table_is_rejected(model, owner, ada):
    await owner.gives(check_figures=True, outputs=[TABLE])
    columns = TABLE["columns"]
    model.will(START, tabled(columns, [["Crown", "95"]]), tabled(columns, [["Cleaning", "80"]]))
    heard = await ada.says("Prices?")
    assert heard[-1].table.rows == (("Cleaning", "80"),)
    assert "no source has: 95" in model.last.results[-1]


async def test_a_flow_that_fails_or_warns_shows_no_figure(model, owner, ada):
    await owner.gives(check_figures=True, outputs=[WORD])
    model.will(START, *[made("quote.docx", "A crown is €95.")] * 3)
    heard = await ada.says("A quote.")
    assert ("could not be confirmed" in heard, "95" in heard, heard.uploads) == (True, False, [])
    draft = call("make_document", name="quote.docx", markdown="A crown is €95.")
    model.will(START, calls(draft, done("€96", warning="Maybe €97.")))
    heard = await ada.says("A quote.")
    assert (CANNOT in heard, "€" in heard, heard.uploads) == (True, False, [])


async def test_sources_last_across_a_question(model, owner, ada):
    flow = [{"id": "ask", "question": "Sure?"}, {"id": "write", "task": "Write."}]
    outputs = [{"name": "Answer", "format": "text"}]
    await owner.gives(check_figures=True, tools=TOOLS, flow=flow, outputs=outputs)
    model.will(call("calculate", expression="80*7"), START, done("€560"))
    await ada.says("A quote.")
    assert (await ada.says("Yes")).text == "€560"


async def test_text_beside_a_note_is_checked_and_a_stream_never_holds_it(
    world, model, checked, ada
):
    noting = {"index": 0, "id": "a", "function": {"name": "remember", "arguments": '{"fact": "x"}'}}
    words = [delta(content=each) for each in ("A crown ", "is ", "9", "5 ", "euros ", "here.\n")]
    model.will(sse(*words, delta("tool_calls", tool_calls=[noting])), "I do not know.")
    streamed = []
    await world.service.dispatcher.answer_directly(ada.event("A crown?"), streamed.append)
    assert "A crown is " in streamed
    assert not any("9" in each for each in streamed)
    assert world.sql("SELECT text FROM messages")[-1] == ("I do not know.",)
