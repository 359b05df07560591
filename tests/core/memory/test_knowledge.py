"""The model is shown the answer if the agent's files hold it."""

import pytest

from core.memory import reindex
from core.memory.search.terms import question_words, terms_of, unpack
from inglenook import llm
from tests.standins.model import Fail, call, calls

PRICES = "Service,Price\nPuncture repair,12\nChain,25\nBrakes,30\n"
FILLER = "".join(
    f"## Topic {n}\n\nThe cost of item{n} is on request. {'Lorem ipsum. ' * 30}\n\n"
    for n in range(80)
)
LARGE = f"{FILLER}## Whitening\n\nAn hour in the chair, 199 euros.\n"


async def adds(owner, name, content):
    await owner.attaches(name, content)
    await owner.presses("Add")
    await owner.gives(instructions=f"Answer from {name} too.")


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("KX4471", "Model KX-4471 is in stock"),
        ("kx 44.71", "Model KX4471 is in stock"),
        ("wifi", "The Wi-Fi is free"),
        ("주차", "주차는 무료입니다"),
        ("차는", "차가 많아요"),
        ("駐車場", "無料の駐車場があります"),
        ("ราคา", "ราคาทำความสะอาดฟันคือแปดร้อยบาท"),
        ("किताब", "यहाँ किताबें मिलती हैं"),
        ("كتاب", "سعر الكِتَاب عشرون"),
        ("חניה", "יש מקום בחניה"),
        ("istanbul", "İSTANBUL'DA şubemiz var"),
        ("ışık", "IŞIK"),
        ("strasse", "Die Praxis ist in der Straße"),
        ("hotel", "Le prix de l’hôtel"),
        ("OBrien", "Dr O'Brien"),
        ("οδός", "ΟΔΟΣ"),
        ("42", "غرفة ٤٢"),
        ("kirja", "Meillä on myös kirjoissa kuvia ja ne ovat uusia"),
        ("dog", "dog"),
    ],
)
def test_a_word_is_found_however_its_script_writes_it(question, text):
    held = unpack(terms_of(text))
    assert any(not word.isdisjoint(held) for word in question_words(question))


@pytest.mark.parametrize(("question", "text"), [("कल", "किला"), ("35", "3.5"), ("4471", "KX-4472")])
def test_another_word_is_not(question, text):
    assert all(word.isdisjoint(unpack(terms_of(text))) for word in question_words(question))


async def test_small_files_are_shown_whole_in_the_part_that_visitors_share(model, owner, ada, ben):
    await adds(owner, "prices.csv", PRICES)
    await ada.says("My tyre is flat")
    shared = model.last.instructions.partition("# This person")[0]
    assert "Service: Puncture repair | Price: 12" in shared
    await ben.says("Chain?")
    assert model.last.instructions.startswith(shared)
    assert model.last.text.count("Price: 25") == 1


async def test_large_files_get_an_outline_and_a_follow_up_keeps_its_subject(model, owner, ada):
    await adds(owner, "guide.md", LARGE)
    model.will("Yes, we do.", "About an hour.")
    await ada.says("Do you do whitening?")
    assert "guide.md (4 parts): Topic 0; Topic 1;" in model.last.instructions
    assert "Lorem" not in model.last.instructions
    await ada.says("Does it take long?")
    await ada.says("And what does that cost, if I may request it?")
    assert "199 euros" in model.last.context
    assert "More passages match than are shown" in model.last.context


async def test_a_model_with_a_small_window_gets_the_best_passages_instead(model, owner, ada):
    await adds(owner, "guide.md", LARGE[-5000:])
    model.will(Fail(400, {"code": "context_length_exceeded", "message": "Too long."}), "199.")
    assert (await ada.says("Whitening?")).text == "199."
    assert "199 euros" in model.last.context
    assert "Lorem" not in model.last.instructions


async def test_on_openai_only_agent_files_are_embedded_by_default(
    world, model, owner, ada, monkeypatch
):
    model.meanings = [["whitening", "brighter"], ["lorem"]]
    await adds(owner, "guide.md", LARGE)
    await ada.attaches("scan.txt", "Haemoglobin 140", "My locker is 4417.")
    monkeypatch.setattr(llm, "is_openai", lambda url: True)
    await world.restart(inglenook_transcription_model="off", inglenook_model_api="chat")
    await world.service.runtime.semantic.catch_up()
    assert "199 euros" in str(model.embedded)
    assert not any(word in str(model.embedded) for word in ("Haemoglobin", "4417"))
    await ada.says("/new")
    await ada.says("Brighter teeth?")
    assert "199 euros" in model.last.context


async def test_a_file_marked_never_send_is_answered_from_and_never_sent(model, owner, ada):
    await adds(owner, "prices.csv", PRICES)
    await owner.says("/files")
    assert "can still ask for its contents" in await owner.presses(1, "Never send it")
    model.will(call("send_file", name="PRICES.csv"), "It is 12.")
    assert (await ada.says("Send me the list.")).uploads == []  # Before it is published.
    assert "never sent" in model.last.results[0]
    assert "Price: 12" in model.last.instructions

    assert "never sent" in await owner.says("/files")
    await owner.attaches("prices 2.csv", PRICES.replace("12", "13"))
    await owner.presses("Replace prices.csv")
    await owner.gives(outputs=[{"name": "List", "format": "file"}])
    model.will(calls(call("send_file", name="prices 2.csv"), call("complete_step", warning="No.")))
    assert (await ada.says("/run")).uploads == []
    assert "cannot be sent as files: prices 2.csv" in model.last.instructions


@pytest.fixture
async def upgraded(world, model, owner, ada):
    """Stored rows have terms that no question matches, and the marks that the migration sets."""
    await adds(owner, "guide.md", LARGE)
    await adds(owner, "prices.csv", PRICES)
    await ada.says("ห้องของฉันคือ สีม่วง")
    await ada.says("/new")
    world.sql("DELETE FROM data_tables")
    for table in ("passages", "messages", "files"):
        if table != "files":
            world.sql(f"UPDATE {table} SET terms = ?", b"")
        [(newest,)] = world.sql(f"SELECT max(id) FROM {table}")
        world.sql("INSERT INTO installation VALUES (?, ?)", f"stale_{table}", str(newest))
    await world.restart()


async def test_an_upgrade_indexes_stored_text_again(world, model, ada, upgraded):
    await ada.says("Whitening?")
    await reindex.catch_up(world.service.database, world.service.runtime.reader)
    await world.service.database.run(world.service.recover)
    await ada.says("Whitening สีม่วง?")
    assert "199 euros" in model.last.context
    assert "ห้องของฉัน" in model.last.context
    assert "query" in model.last.tools
    assert await world.service.database.run(reindex.marks) == {}


async def test_forgetting_does_not_wait_for_that(world, model, ada, upgraded):
    model.will(call("forget", fact="ห้องของฉันคือ สีม่วง"), "Forgotten.")
    await ada.says("Forget my room.")
    assert world.sql("SELECT id FROM messages WHERE text LIKE '%สีม่วง%' AND NOT forgotten") == []


async def test_a_long_tables_rows_do_not_fill_the_request(model, owner, ada):
    rows = "".join(f"A{n:04},Laptop,Leeds,{500 + n}\n" for n in range(2000))
    await adds(owner, "assets.csv", f"Tag,Type,Office,Cost\n{rows}")
    await ada.says("How many laptops are in Leeds?")
    assert 0 < model.last.context.count("Leeds") < 100
    assert "may not be all" in model.last.context
    await ada.says("What did A1777 cost?")
    assert "2277" in model.last.context
