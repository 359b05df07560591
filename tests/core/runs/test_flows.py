import asyncio
import io

import docx
import openpyxl
import pytest

from core.chat.base import progress
from core.documents.writer import DocumentWriter
from core.runs import loop
from tests.core.agents.test_definitions import REVIEWER
from tests.core.memory.test_files import pdf
from tests.standins.model import DOWN, call, calls
from tests.standins.server import eventually

START = call("start_run")
MEMO = "# Memo\n\n| Clause | Risk |\n|---|---|\n| 7 | Uncapped liability |"
WORD = {"name": "Quote", "format": "file", "description": "A Word document."}
TEXT = {"name": "Answer", "format": "text"}
TABLE = {"name": "Prices", "format": "table", "columns": ["Service", "Price"]}


def done(result="", **more):
    return call("complete_step", result=result, **more)


def made(name, markdown=MEMO):
    return calls(call("make_document", name=name, markdown=markdown), done(f"Here is {name}."))


def tabled(columns, rows):
    return calls(call("make_table", columns=columns, rows=rows), done("Here."))


def records(world):
    return world.sql("SELECT version, path, attempts, outcome FROM runs")


@pytest.fixture
async def reviewer(owner):
    await owner.gives(**REVIEWER.fields())


@pytest.fixture
async def asked(model, reviewer, ada):
    model.will(START)
    return await ada.attaches("deal.txt", "7. Liability is uncapped.", "Review this.")


async def test_hello_gets_a_plain_answer_and_no_document_is_made_outside_a_run(
    world, model, reviewer, ada
):
    model.will(made("memo.docx"), "Hi!")
    heard = await ada.says("Hello")
    assert (heard.text, heard.uploads, records(world)) == ("Hi!", [], [])
    assert model.last.results == ["Error: there is no such tool."] * 2


async def test_problems_give_a_word_memo(world, model, asked, ada):
    assert (asked.text, asked.buttons) == (
        "Which party are we?",
        ["Buyer", "Seller", "Stop the run"],
    )
    model.will(done("Clause 7."), done(path="problems"), made("Отчёт (март).docx"))
    heard = await ada.presses("Seller")

    assert "They answered: Seller" in model.last.context
    assert heard.text.strip() == "Here is Отчёт (март).docx."
    [upload] = heard.uploads
    assert upload.name == "Отчёт (март).docx"
    assert (
        docx.Document(io.BytesIO(upload.content)).tables[0].cell(1, 1).text == "Uncapped liability"
    )
    assert records(world) == [(2, '["problems"]', 1, "completed")]
    await ada.says("/memory")
    assert "Отчёт (март).docx" in await ada.presses("My files (2)")
    assert "completed · version 2 · path problems · 1 attempt" in await ada.presses("My runs")


async def test_a_paused_run_goes_on_without_what_was_forgotten(world, model, reviewer, ada):
    model.will(call("remember", fact="Their locker is 4417"), "OK.")
    await ada.says("My locker is 4417.")
    model.will(START)
    await ada.attaches("deal.txt", "7. Liability is uncapped.", "Review this for locker 4417.")
    await ada.says("/memory")
    await ada.presses(1, "Forget")
    model.will("Nothing found.", "Clean", "All clear.")
    assert "All clear." in await ada.presses("Buyer")
    assert "4417" not in model.last.text
    assert "Liability is uncapped" in model.last.text


async def test_a_file_that_forgetting_hid_from_a_paused_run_is_read_again(model, reviewer, ada):
    model.will(call("remember", fact="Their locker is 4417"), "OK.")
    await ada.says("My locker is 4417.")
    model.will(START)
    await ada.attaches("deal.txt", "7. Liability for locker 4417 is uncapped.", "Review this.")
    await ada.says("/memory")
    await ada.presses(1, "Forget")
    model.will(done("Fine."))
    await ada.presses("Buyer")
    assert any("deal.txt" in result for seen in model.seen[-4:] for result in seen.results)


async def test_a_clean_contract_gives_text_only(world, model, asked, ada):
    model.will("Nothing found.", "Clean", "All clear.")
    heard = await ada.says("We are the buyer, I think.")
    assert (heard.text, heard.uploads) == ("All clear.", [])
    assert records(world) == [(2, '["clean"]', 1, "completed")]
    assert "no longer waiting" in await ada.presses("Buyer")


async def test_a_scan_can_only_end_with_a_warning(world, model, reviewer, ada):
    model.will("NONE", START)
    await ada.attaches("deal.pdf", pdf("One.", None))
    model.will(done("Fine."), done(path="clean"), done("No issues found."))
    heard = await ada.presses("Buyer")
    assert "Completed with warnings\n⚠️ Not read in deal.pdf: page 2" in heard
    assert records(world)[0][3] == "completed with warnings"


async def test_a_warning_skips_the_comparison_and_names_what_is_missing(world, model, asked, ada):
    model.will(
        done("Clause 7."), done(path="problems"), done("Sorry.", warning="I lack the annex.")
    )
    assert (await ada.presses("Buyer")).text.splitlines() == [
        "Sorry.",
        "⚠️ Completed with warnings",
        "I lack the annex.",
        "Not delivered: Memo (no file was made).",
    ]


@pytest.mark.parametrize(
    ("parts", "ending"), [((2, 3), "completed"), ((2,), "completed with warnings")]
)
async def test_input_that_the_model_skipped_counts_as_unread(
    world, model, owner, ada, parts, ending
):
    await owner.gives(outputs=[TEXT])
    await ada.attaches(
        "deal.txt", "\n".join(f"Clause {n} says something of its own." for n in range(700))
    )
    reading = calls(*(call("read_file", name="deal.txt", part=part) for part in (1, *parts)))
    model.will(done("Skimmed."), reading, done("Fine."))
    heard = await ada.says("/run")
    assert "First read deal.txt, parts 1 to 3" in model.last.results[0]
    assert ("did not read deal.txt, part 3" in heard) == (parts == (2,))
    assert "Skimmed" not in heard
    assert records(world)[0][3] == ending


async def test_a_task_can_name_the_path_of_the_branch_after_it(world, model, asked, ada):
    model.will(done("Clause 7.", path="problems"), made("memo.docx"))
    heard = await ada.presses("Seller")
    assert [upload.name for upload in heard.uploads] == ["memo.docx"]
    assert "step 'memo'" in model.last.results[0]
    assert "in the same reply" in model.last.results[0]
    assert records(world) == [(2, '["problems"]', 1, "completed")]


async def test_a_branch_takes_only_a_named_path(model, asked, ada):
    model.will(
        done("x", path="approve"), done(path="approve"), done(path="CLEAN"), done("All clear.")
    )
    assert (await ada.presses("Buyer")).text == "All clear."
    assert "one of ['problems', 'clean', 'unreadable']" in model.last.results[1]


async def test_a_file_on_the_text_path_is_rejected_though_another_path_wants_one(model, asked, ada):
    model.will(done("x"), done(path="clean"), made("memo.docx"), done("All clear."))
    heard = await ada.presses("Buyer")
    assert (heard.text, heard.uploads) == ("All clear.", [])
    assert "Rejected: a file was made or sent" in model.last.results[-1]


@pytest.mark.parametrize(
    ("output", "wrong", "reason", "right"),
    [
        (TEXT, calls(call("send_file", name="old.txt"), done("Wrong.")), "a file was made or sent", done("Right.")),
        (TEXT, "", "no result at all", "Right."),
        (WORD, done("Wrong."), "no file was made", made("right.docx")),
        (WORD, calls(call("send_file", name="old.txt"), done("Wrong.")), "no file was made", made("right.docx")),
        (WORD, made("wrong.pdf"), "the file is pdf, but it must be docx", made("right.docx")),
        (WORD, made("wrong.docx", " "), "no file was made", made("right.docx")),
        (TABLE, done("Wrong."), "no table was made", tabled(["service", "Price"], [["a", 1]])),
        (TABLE, tabled(["Service"], [["Wrong"]]), "the table lacks Price", tabled(["Service", "Price"], [["a", "1"]])),
    ],
)  # fmt: skip
async def test_each_mismatch_is_caught_and_mended_on_retry(
    world, model, owner, ada, output, wrong, reason, right
):
    await owner.gives(outputs=[output])
    await ada.attaches("old.txt", "Old.")
    await ada.says("/new")
    model.will(wrong, right)
    heard = await ada.says("/run A quote, please.")
    assert reason in model.last.text
    assert "wrong" not in repr(list(heard)).lower()
    assert [upload.name for upload in heard.uploads] == (["right.docx"] if output is WORD else [])
    assert records(world) == [(2, "[]", 2, "completed")]


async def test_a_file_that_cannot_be_opened_is_rejected(model, owner, ada, monkeypatch):
    await owner.gives(outputs=[WORD])
    write = DocumentWriter.write

    async def damaged(self, name, markdown):
        return (await write(self, name, markdown))[: 100 if name == "wrong.docx" else None]

    monkeypatch.setattr(DocumentWriter, "write", damaged)
    model.will(made("wrong.docx"), made("right.docx"))
    assert [upload.name for upload in (await ada.says("/run")).uploads] == ["right.docx"]
    assert "empty or cannot be opened" in model.last.results[-1]


async def test_after_three_attempts_the_run_fails_and_says_so(world, model, owner, ada):
    await owner.gives(outputs=[WORD])
    model.always["agent"], asked = made("wrong.pdf"), len(model.seen)
    heard = await ada.says("/run")
    assert heard.text.startswith("The run failed\nQuote was not delivered after three attempts")
    assert (heard.uploads, len(model.seen) - asked) == ([], 3)
    assert records(world) == [(2, "[]", 3, "failed")]
    assert not world.sql("SELECT * FROM files")


async def test_a_small_table_is_a_table_and_a_large_one_a_workbook(model, owner, ada):
    await owner.gives(outputs=[TABLE])
    model.will(tabled(["Service", "Price"], [["Cleaning", "80"]] * 3))
    assert (await ada.says("/run"))[-1].table.rows == (("Cleaning", "80"),) * 3

    model.will(tabled(["Service", "Price"], [["=1+1", "80"]] * 300))
    [upload] = (await ada.says("/run")).uploads
    sheet = openpyxl.load_workbook(io.BytesIO(upload.content)).active
    assert (upload.name, sheet.max_row) == ("Prices.xlsx", 301)
    assert [(cell.value, cell.data_type) for cell in sheet[301]] == [("=1+1", "s"), (80, "n")]


async def test_an_agent_with_no_outputs_makes_documents_only_if_it_has_the_tool(model, owner, ada):
    assert "no flow to run" in await ada.says("/run")
    for expected in ([], ["list.csv"]):
        model.will(call("make_document", name="list.csv", markdown="| a |\n|---|\n| 1 |"))
        assert [upload.name for upload in (await ada.says("A list.")).uploads] == expected
        await owner.builds(tools=[{"kind": "documents"}])
        await owner.publishes()


async def test_a_question_survives_a_restart_and_a_new_version(world, model, owner, asked, ada):
    await owner.gives(flow=[], outputs=[], instructions="Something else.")
    await world.restart(inglenook_model_api="responses")
    model.will(done("Clause 7."), done(path="problems"), made("memo.docx"))
    assert (await ada.presses("Buyer")).uploads
    assert "You review contracts" in model.last.instructions
    assert records(world) == [(2, '["problems"]', 1, "completed")]


async def test_an_answer_survives_a_crash_and_an_outage(world, model, asked, ada):
    model.will(lambda seen: asyncio.Future())
    await ada.sends(press=ada.token("Buyer"))
    await eventually(lambda: "They answered" in model.last.context)
    model.always["agent"] = DOWN
    await world.restart()
    await world.service.settled()
    assert [card.plain[:5] for card in ada.cards[-2:]] == ["Sorry", "Which"]

    model.will(done("x"), done(path="clean"), done("All clear."))
    assert (await ada.presses("Buyer")).text == "All clear."


async def test_a_draft_survives_a_question_and_is_sent_only_at_the_end(world, model, owner, ada):
    flow = [{"id": "write", "task": "x"}, {"id": "ask", "question": "Anything else?"}]
    await owner.gives(flow=flow, outputs=[WORD])
    model.will(made("quote.docx"))
    assert not (await ada.says("/run")).uploads
    await world.restart()
    assert [upload.name for upload in (await ada.says("No.")).uploads] == ["quote.docx"]


async def test_a_paused_run_expires(world, model, asked, ada, skip_ahead):
    skip_ahead(7 * 86_400 + 1)
    await world.restart()
    assert "no longer waiting" in await ada.presses("Buyer")
    assert (await ada.says("Buyer")).text == "OK."
    assert world.sql("SELECT outcome, pause FROM runs") == [("expired", None)]


async def test_only_its_own_person_answers_or_stops_a_paused_run(world, asked, ada, ben):
    assert "not for you" in await ben.says(press=ada.token("Buyer"))
    assert "No run is under way" in await ben.says("/stop")
    assert (await ada.says("/stop")).text == "Stopped."
    assert records(world)[0][3] == "stopped"


@pytest.mark.parametrize("how", ["button", "command"])
async def test_a_long_run_shows_progress_and_can_be_stopped(
    world, model, owner, ada, monkeypatch, how
):
    await owner.gives(flow=[{"id": "write_quote", "task": "Secret recipe."}], outputs=[WORD])
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    model.will("Unchecked answer.", lambda seen: asyncio.Future())
    await ada.sends("/run")
    await eventually(lambda: "attempt 2" in ada.cards)
    await ada.sends("And hello.")
    heard = await (ada.presses("Stop") if how == "button" else ada.says("/stop"))

    assert [card.plain for card in heard] == ["Stopped.", "Stopped.", "OK."]
    assert not any(words in ada.cards for words in ("Unchecked", "Secret"))
    assert not any(world.messenger.previews[ada.address.chat])
    assert records(world)[0][3] == "stopped"
    assert "already ended" in await ada.presses("Stop")


@pytest.mark.parametrize(
    ("limit", "value", "calls_made"), [("MOST_CALLS", 4, 4), ("MOST_TOKENS", 200, 2)]
)
async def test_the_loop_is_bounded_in_steps_and_tokens(
    model, ada, monkeypatch, limit, value, calls_made
):
    monkeypatch.setattr(loop, limit, value)
    model.always["agent"], asked = call("search", query="more"), len(model.seen)
    assert "Sorry" in await ada.says("Hi")
    assert len(model.seen) - asked == calls_made


async def test_the_loop_is_bounded_in_time(model, ada, monkeypatch):
    monkeypatch.setattr(loop, "DEADLINE_S", 0.05)
    model.will(lambda seen: asyncio.Future())
    assert "Sorry" in await ada.says("Hi")


async def test_what_was_read_before_a_question_is_still_shown_after_it(model, reviewer, ada):
    model.will(START)
    await ada.attaches("deal.txt", "Filler words go here.\n" * 300 + "Liability is uncapped.")
    model.will(done(warning="Enough."))
    await ada.presses("Seller")
    assert "Liability is uncapped." in model.last.context


async def test_input_that_is_shown_whole_is_not_also_quoted_by_search(model, reviewer, ada):
    model.will(START)
    await ada.attaches("deal.txt", "The seller bears all risk.", "Is the risk ours?")
    assert model.last.context.count("bears all risk") == 1
    model.will(done(warning="Enough."))
    await ada.presses("Seller")
    assert model.last.context.count("bears all risk") == 1


async def test_a_part_counts_as_read_only_once_the_model_was_shown_it(model, owner, ada):
    await owner.gives(outputs=[TEXT])
    await ada.attaches("deal.txt", "Some clause.")
    model.will(calls(call("read_file", name="deal.txt"), done("Unseen."), done("Unseen.")))
    assert "did not read deal.txt" in await ada.says("/run")


async def test_a_file_sent_before_a_question_still_breaks_a_text_output(model, owner, ada):
    await owner.gives(
        flow=[{"id": "a", "task": "x"}, {"id": "b", "question": "And?"}], outputs=[TEXT]
    )
    await ada.attaches("old.txt", "Old.")
    await ada.says("/new")
    model.will(calls(call("send_file", name="old.txt"), done("Here.")))
    await ada.says("/run")
    await ada.says("Nothing.")
    assert "a file was made or sent" in model.last.last
    assert not ada.cards.uploads


async def test_a_new_conversation_stops_a_run_that_waits_for_text(owner, ada):
    await owner.gives(
        flow=[{"id": "b", "question": "And?"}, {"id": "a", "task": "x"}], outputs=[TEXT]
    )
    await ada.says("/run")
    assert "is stopped" in await ada.says("/start clinic")
