import pytest

from core.agents.definition.agent import Definition
from core.agents.definition.part import validated
from core.builder import folder
from core.errors import Refusal
from core.forms import Field
from core.language import use_language
from tests.paths import AGENTS
from tests.standins.model import call, check

TUTOR = folder.parse(folder.manifest_in(AGENTS / "word-list")).definition.fields()


@pytest.fixture
async def tutor(owner):
    await owner.gives(**TUTOR)


async def add(someone, word, meaning="x"):
    await someone.says("/page")
    return await someone.fills("Add a word", Word=word, Meaning=meaning)


async def test_a_form_is_asked_a_field_at_a_time_and_the_list_changes(model, tutor, ada, ben):
    asked = len(model.seen)
    assert "My words\nNothing here yet." in await ada.says("/start clinic")
    assert (await ada.presses("Add a word")).text == "Word:"
    await ada.says("gatto")
    await ada.says("cat")
    assert "• Word: gatto · Meaning: cat · Learned: no" in await ada.presses("Save")
    assert "Learned: yes" in await ada.presses("Got it:")

    await ada.presses("Edit:", "Meaning")
    await ada.says("tomcat")
    assert "Meaning: tomcat · Learned: yes" in await ada.presses("Save")
    assert "gatto" not in await ben.says("/page")
    assert "not for you" in await ben.says(press=ada.token("Remove:"))
    assert "Nothing here yet." in await ada.presses("Remove:")
    assert "no such record" in await ada.presses("Got it:")
    assert len(model.seen) == asked


async def test_the_agent_reads_and_writes_the_same_records(model, tutor, ada, ben):
    await add(ben, "cane")
    await add(ada, "gatto")
    await add(ada, "topo")
    model.will(
        call("remove_record", collection="words", number=1),
        call("list_records", collection="words"),
        call(
            "save_record",
            collection="words",
            number=2,
            values=[{"field": "Learned", "value": "Yes"}],
        ),
        call("remove_record", collection="words", number=1),
        call("save_record", collection="words", values=[{"field": "Word", "value": "pane"}]),
        call(
            "save_record",
            collection="words",
            values=[{"field": f, "value": "pane"} for f in ("Word", "Meaning")],
        ),
    )
    await ada.says("Tidy my list.")
    assert "List them first" in model.last.results[0]
    assert "Meaning cannot be empty" in model.last.results[4]
    assert "cane" not in model.last.text
    assert (await ada.says("/page")).text.splitlines()[1:] == [
        "• Word: pane · Meaning: pane · Learned: no",
        "• Word: gatto · Meaning: x · Learned: yes",
    ]


async def test_the_agent_is_told_on_which_local_day_a_record_was_added(world, model, tutor, ada):
    await add(ada, "gatto")
    world.sql("UPDATE records SET created_at = 1798846200")  # 23:30 UTC on 1 January 2027.
    world.sql("UPDATE people SET time_zone = 'Europe/Rome'")
    model.will(call("list_records", collection="words"))
    await ada.says("What did I learn this week?")
    assert model.last.results[0].endswith("added 2027-01-02")


async def test_buttons_and_forms_move_between_screens_and_speak_to_the_agent(model, tutor, ada):
    await ada.says("/page")
    await ada.presses("Quiz me")
    assert model.last.last == "Quiz me on my words."
    assert "Tell me **what**" in await ada.presses("Plan a lesson")
    assert "must be a number" in await ada.fills("Plan it", Level="Beginner", Minutes="soon")
    assert "My words" in await ada.fills("Plan it", Level="beginner", Minutes="1,5")
    assert model.last.last == "Plan a lesson for me.\nLevel: Beginner\nMinutes: 1.5"


async def test_a_button_starts_the_flow_and_its_text_is_never_a_command(world, model, owner, ada):
    buttons = [
        {"kind": "button", "label": a, "action": a, "text": "/erase"} for a in ("run", "message")
    ]
    await owner.gives(
        page=[{"id": "a", "title": "A", "elements": buttons}],
        outputs=[{"name": "Q", "format": "text"}],
    )
    await ada.says("/page")
    assert "Erase" not in await ada.presses("message", "run")
    assert model.last.last.startswith("/erase")
    assert world.sql("SELECT outcome FROM runs") == [("completed",)]


async def test_an_old_button_never_does_what_took_its_place(world, owner, tutor, ada):
    await add(ada, "gatto")
    listing = {
        "kind": "list",
        "collection": "words",
        "buttons": [{"label": "Got it", "action": "remove"}],
    }
    await owner.gives(page=[{"id": "words", "title": "New", "elements": [listing]}])
    assert "The page has changed" in await ada.presses("Got it:")
    assert len(world.sql("SELECT * FROM records")) == 1


async def test_a_long_list_comes_in_pages(tutor, ada):
    for number in range(11):
        await add(ada, f"word{number}")
    older = await ada.presses("Older")
    assert ("word0" in older, "word1" in older, "Newer" in older.buttons) == (True, False, True)


async def test_a_change_to_the_page_alone_keeps_the_score(model, owner, tutor):
    model.always["Checks"] = {"checks": [check("Change it", "One?"), check("Change it", "Two?")]}
    await owner.says("/rerun")
    page = [{"id": "a", "title": "A", "elements": [{"kind": "text", "text": "Hi"}]}]
    assert "version 3: 100 / 100" in await owner.builds(page=page)
    assert "version 4: 60 / 100" in await owner.builds(collections=[])


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        ({"kind": "script", "text": "alert(1)"}, "must have one of these as its kind"),
        ({"kind": "button", "label": "x", "action": "go", "to": "z"}, "screen 'a', element 1: there is no screen 'z'"),
        ({"kind": "button", "label": "x", "action": "run"}, "there is no output"),
        ({"kind": "list", "collection": "z"}, "there is no collection 'z'"),
        ({"kind": "form", "label": "x", "action": "message"}, "the form needs fields"),
        ({"kind": "list", "collection": "words", "buttons": [{"label": "x", "action": "change", "field": "Learned", "value": "maybe"}]}, "must be one of: yes, no"),
    ],
)  # fmt: skip
def test_an_invalid_page_is_refused(element, reason):
    with pytest.raises(Refusal, match=reason):
        validated(Definition, TUTOR | {"page": [{"id": "a", "title": "A", "elements": [element]}]})


@pytest.mark.parametrize(
    ("kind", "typed"),
    [
        ("number", "1,500"),
        ("number", "1.500"),
        ("number", "10 30"),
        ("number", "NaN"),
        ("date", "01/02/2027"),
    ],
)
def test_an_ambiguous_value_is_not_guessed(kind, typed):
    with pytest.raises(Refusal, match="must be a"):
        Field("a", "A", kind).read(typed)


@pytest.mark.parametrize(("language", "typed"), [("it", "2/1/2027"), ("ru", "02.01.2027")])
def test_a_date_is_read_day_first_where_everyone_writes_it_so(language, typed):
    with use_language(language):
        assert Field("a", "A", "date").read(typed) == "2027-01-02"
        with pytest.raises(Refusal, match="2027-03-31"):
            Field("a", "A", "date").read("3/31/2027")


async def test_an_old_edit_form_changes_only_what_was_typed_and_a_removed_record_is_gone(
    world, tutor, ada
):
    await add(ada, "blueheron")
    old = ada.token("Edit:")
    await ada.presses("Got it:")
    assert "Meaning: cat · Learned: yes" in await ada.says(
        press=old, values=(("Word", "blueheron"), ("Meaning", "cat"), ("Learned", "no"))
    )
    await ada.presses("Remove:")
    assert "blueheron" not in str(world.dump())


async def test_a_rows_form_is_erased_with_its_person(world, owner, ada):
    await owner.gives(**TUTOR)
    await ada.says("/page")
    assert (
        "Edit: blueheron" in (await ada.fills("Add a word", Word="blueheron", Meaning="x")).buttons
    )
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert "blueheron" not in str(world.dump())
