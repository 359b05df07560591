import io
import json
import zipfile

import pytest

from core.people.person import Role
from tests.standins.model import call
from tests.standins.server import eventually

NOT_OPEN = "There is no such agent, or it is not open to you."
NO_MANAGER = "Only an agent's managers can do that."


async def test_the_profile_follows_the_person_and_reaches_no_one_else(
    world, model, owner, ada, ben
):
    await world.colleague("Pia").launches("Tutor")
    await ada.says("/profile")
    for field, typed in {
        "About you": "I keep bees.",
        "Time zone": "new york",
        "Language": "Italiano",
    }.items():
        await ada.presses(field)
        shown = await ada.says(typed)
    assert [each.text for each in shown[0].texts[2:5]] == [
        "italiano",
        "America/New_York",
        "I keep bees.",
    ]

    for slug in ("clinic", "tutor"):
        await ada.says(f"/start {slug}")
        await ada.says("Hi")
        assert "in their words: I keep bees." in model.last.instructions
    await ben.says("Hi")
    assert "bees" not in model.last.text


async def test_a_wrong_profile_value_is_refused_and_can_be_typed_again(ada):
    await ada.says("/profile")
    await ada.presses("Time zone")
    assert "such as Europe/Rome" in await ada.says("Mars/Olympus")
    assert "Time zone: Europe/Rome" in await ada.says("Rome")
    await ada.presses("Time zone")
    assert "Time zone: not set" in await ada.says("-")


async def test_a_question_ends_when_its_addressee_does_something_else(model, ada):
    await ada.says("/profile")
    await ada.presses("Name")
    await ada.says("/new")
    assert (await ada.says("Hello")).text == "OK."


async def test_linking_needs_both_sides_and_loses_nothing(world, model, ada):
    work = world.colleague("Ada Lovelace")
    await work.says("/start clinic")
    for account, fact in ((ada, "Vegan"), (work, "Cyclist")):
        await account.says(f"/memory add {fact}")
        await account.attaches(f"{fact}.txt", "Some text.", f"I saw a {fact} heron.")

    asked = await work.says(f"/link {(await ada.says('/link')).code.lower()}")
    assert "Ada (@ada, Chat)" in asked
    assert "memory, conversations and files" in asked
    await work.presses("Link")
    assert "Ada Lovelace" in ada.cards[-1].plain
    assert "Vegan" not in await work.says("/memory")
    assert "expired" in await work.says(press=ada.token("Link"))

    assert "are linked" in await ada.presses("Link")
    for account in (ada, work):
        await account.says("/new")
        await account.says("Which heron?")
        for held in ("Vegan\n", "Cyclist\n", "Vegan.txt", "Cyclist.txt"):
            assert held in model.last.instructions + "\n"
        assert "Vegan heron" in model.last.context
        assert "Cyclist heron" in model.last.context
    assert "builder" in await ada.says("/build")


async def test_a_link_code_works_once_and_for_ten_minutes(ada, ben, skip_ahead):
    code = (await ada.says("/link")).code
    assert "your own" in await ada.says(f"/link {code}")
    assert "Is this you?" in await ben.says(f"/link {code}")
    assert "wrong, used or expired" in await ben.says(f"/link {code}")

    code = (await ada.says("/link")).code
    skip_ahead(601)
    await ada.world.restart()
    assert "wrong, used or expired" in await ben.says(f"/link {code}")
    assert "expired" in await ben.presses("Link")


async def test_an_unlinked_account_starts_afresh(model, ada, ben):
    await ada.says("/memory add Vegan")
    await ada.links_with(ben)
    await ada.says("/profile")
    await ada.presses("Unlink Ben (@ben, Chat)", "Unlink")
    await ben.says("Hi")
    assert "Vegan" not in model.last.text
    assert "Vegan" in await ada.says("/memory")


@pytest.mark.parametrize(
    ("role", "builds", "manages"),
    [(Role.GUEST, False, False), (Role.MEMBER, True, False), (Role.ADMIN, True, True)],
)
async def test_roles(world, owner, role, builds, manages):
    someone = world.colleague("Sam", role)
    assert ("talking to the builder" in await someone.says("/build")) == builds
    await someone.says("/start clinic")
    assert ("The versions of Clinic" in await someone.says("/versions")) == manages


async def test_a_role_follows_the_directory_to_a_linked_account(world, owner, ada, skip_ahead):
    await owner.links_with(ada)
    assert "The versions of" in await ada.says("/versions")

    world.messenger.roles[owner.sender.id] = Role.GUEST
    skip_ahead(61)
    await world.restart()
    assert (await ada.says("/versions")).text == NO_MANAGER


async def test_rights_lapse_while_the_directory_cannot_be_asked(world, owner, skip_ahead):
    world.messenger.is_directory_up = False
    for seconds, expected in ((61, "The versions of"), (3600, NO_MANAGER)):
        skip_ahead(seconds)
        await world.restart()
        assert expected in await owner.says("/versions")


async def test_the_operator_invites_and_removes_members(world, owner, ada, ben):
    operator = world.operator()
    await operator.says("/profile")
    code = (await operator.presses("Members", "Invite a member")).code
    assert "now a member" in await ada.says(f"/start {code}")
    assert (await ben.says(f"/start {code}")).text == NOT_OPEN
    assert "Members" not in (await ada.says("/profile")).buttons
    await ada.launches("Mine")

    await operator.presses("Members", 1, "Remove")
    assert (await ada.says("Change it.")).text == NO_MANAGER


@pytest.mark.parametrize(
    ("button", "admitted"),
    [
        (None, {"named"}),
        ("Open to the organisation", {"named", "member"}),
        ("Open by invitation link", {"named", "invited"}),
        ("Open to everyone", {"named", "member", "invited", "stranger"}),
    ],
)
async def test_access_levels(world, button, admitted):
    owner = world.colleague("Olga")
    await owner.launches(access=button)
    people = {name: world.visitor(name) for name in ("named", "invited", "stranger")}
    people["member"] = world.colleague("Boris")
    if button == "Open by invitation link":
        await people["invited"].says(f"/start {owner.cards.code}")
    await owner.lets(people["named"], "use")

    answers = {name: (await each.says("/start clinic")).text for name, each in people.items()}
    assert {name for name, text in answers.items() if text != NOT_OPEN} == admitted
    assert (await people["stranger"].says("/start missing")).text == NOT_OPEN


async def test_an_unpublished_agent_is_not_there_for_visitors(world):
    owner = world.colleague("Olga")
    await owner.builds(name="Clinic", instructions="x")
    await owner.says("/share")
    await owner.presses("Open to everyone")
    assert (await world.visitor("Ada").says("/start clinic")).text == NOT_OPEN


async def test_a_new_invitation_link_shuts_out_the_old_and_names_no_visitor(world, owner):
    await owner.says("/share")
    old = (await owner.presses("Open by invitation link")).code
    ada = world.visitor("Ada")
    await ada.says(f"/start {old}")
    assert "Ada" not in await owner.says("/share")
    await owner.presses("Replace the link", "Replace it")
    assert (await ada.says("Hi")).text == NOT_OPEN
    assert (await ada.says(f"/start {old}")).text == NOT_OPEN


async def test_a_revoked_editors_old_buttons_stop_working_at_once(world, owner):
    editor = world.colleague("Ed")
    await owner.lets(editor, "edit")
    await editor.says("/build")
    assert "Built version 2" in await editor.builds(instructions="Edited.")
    assert "owner" in await editor.says("/share")
    await editor.says("/experience")
    await editor.presses("Add a lesson")

    await owner.says("/share")
    await owner.presses(1, "Take it back")
    assert (await editor.says("Say it is free.")).text == NO_MANAGER
    for label in ("Publish", "Run evaluation", "Add a lesson"):
        assert (await editor.presses(label)).text == NO_MANAGER
    assert not world.sql("SELECT * FROM lessons")


async def test_an_editor_revoked_while_the_builder_thinks_builds_nothing(world, model, owner):
    editor = world.colleague("Ed")
    await owner.lets(editor, "edit")
    await editor.says("/build")

    def revoke(seen):
        world.sql("DELETE FROM grants")
        return {"reply": "Done.", "build": {"instructions": "Mine now."}}

    model.will(revoke, kind="BuilderAnswer")
    assert (await editor.says("Change it.")).text == NO_MANAGER
    assert len(world.sql("SELECT * FROM versions")) == 1


async def test_an_invitation_is_only_as_good_as_its_maker(world, owner, ada):
    assert "Only members" in await owner.lets(ada, "edit")
    code = (await owner.presses("Let someone edit it")).code
    await world.set_role(owner, Role.GUEST)
    assert "wrong, used or expired" in await world.colleague("Ed").says(f"/start {code}")


async def test_someone_who_lost_access_can_still_clear_their_memory(owner, ada):
    await ada.says("/memory add Vegan")
    await owner.says("/share")
    await owner.presses("Make it private")
    assert (await ada.says("Hi")).text == NOT_OPEN
    await ada.says("/memory")
    assert "Forgotten" in await ada.presses(1, "Forget")


@pytest.mark.parametrize(
    "command", ["/memory", "/profile", "/link", "/export", "/share", "/agents"]
)
async def test_a_personal_card_is_never_posted_where_others_read(owner, command):
    thread = owner.in_thread()
    await thread.says("/build clinic")
    before = len(owner.cards)
    assert not await thread.says(command)
    assert len(owner.cards) > before


async def test_an_export_holds_all_of_ones_own_and_nothing_else(model, ada, ben):
    await ben.says("My locker is 9021.")
    model.will(call("remember", fact="Vegan"), "Noted.")
    await ada.attaches("Отчёт (март).txt", "Blood type A.", "I'm vegan.")

    [upload] = (await ada.says("/export")).uploads
    archive = zipfile.ZipFile(io.BytesIO(upload.content))
    data = json.loads(archive.read("data.json"))
    [space] = data["spaces"]
    assert data["profile"]["name"] == "Ada"
    assert [note["text"] for note in space["notes"]] == ["Vegan"]
    assert [each["text"][:10] for each in space["messages"]] == ["I'm vegan.", "Noted."]
    assert archive.read(f"clinic/{space['files'][0]['id']}-Отчёт (март).txt") == b"Blood type A."
    assert b"9021" not in archive.read("data.json")


async def test_erasing_leaves_no_trace_in_any_table_or_file(world, model, ben, owner):
    ada = world.visitor("Adaheron")
    await ben.says("My locker is 9021.")
    model.will(call("remember", fact="blueheron"), call("decline", fact="blueheron"), "blueheron")
    await ada.attaches("blueheron.txt", "blueheron " * 5000, "blueheron")
    await ada.says("/link")

    warning = await ada.says("/erase")
    assert all(words in warning for words in ("lessons", "asked the builder", "backups"))
    assert b"heron" in world.on_disk()
    assert "is erased" in await ada.presses("Erase everything")
    assert b"heron" not in world.on_disk()
    assert b"9021" in world.on_disk()


async def test_erasing_ends_a_turn_that_is_running_on_a_linked_account(world, model, ada, ben):
    await ada.links_with(ben)
    await ada.says("/erase")
    model.will(lambda seen: eventually(lambda: False))
    await ben.sends("blueheron")
    await eventually(lambda: model.last.last == "blueheron")
    await ben.sends("blueheron again")
    told = len(ben.cards)
    await ada.presses("Erase everything")
    assert len(ben.cards) == told
    assert b"heron" not in world.on_disk()


async def test_an_owner_hands_over_before_erasing_and_their_lessons_are_set_aside(
    world, model, owner, ada
):
    await owner.says("/experience add Give the currency.")
    assert "You own Clinic" in await owner.says("/erase")
    heir = world.colleague("Ed")
    await owner.lets(heir, "edit")
    await owner.says("/share")
    await owner.presses(1, "Hand the agent over", "Hand over")
    await owner.says("/erase")
    await owner.presses("Erase everything")

    assert b"Olga" not in world.on_disk()
    assert world.sql("SELECT author_id FROM builder_messages WHERE is_request") == [(None,)]
    assert "Set aside (1)" in (await heir.says("/experience")).buttons
    assert (await ada.says("Hi")).text == "OK."


async def test_deleting_an_agent_deletes_every_space_in_it(world, owner, ada):
    await ada.says("blueheron")
    await owner.says("/share")
    assert "Clinic is deleted" in await owner.presses("Delete the agent", "Delete the agent")
    assert b"heron" not in world.on_disk()
    assert "No agent is open" in await ada.says("Hi")


async def test_an_invitation_outlasts_its_makers_last_message(world, owner, skip_ahead):
    await owner.says("/share")
    code = (await owner.presses("Let someone use it")).code
    skip_ahead(86_400)
    await world.restart()
    assert "You can now use Clinic" in await world.visitor("Ada").says(f"/start {code}")


async def test_an_unused_invitation_can_be_withdrawn(world, owner, ada):
    await owner.says("/share")
    code = (await owner.presses("Let someone use it")).code
    assert "1 unused invitation" in await owner.presses("Withdraw unused invitations")
    assert (await ada.says(f"/start {code}")).text == NOT_OPEN


async def test_choosing_the_same_access_again_shuts_nobody_out(world, owner):
    await owner.says("/share")
    ada = world.visitor("Ada")
    await ada.says(f"/start {(await owner.presses('Open by invitation link')).code}")
    await owner.presses("Open by invitation link")
    assert (await ada.says("Hi")).text == "OK."


async def test_a_late_answer_to_a_private_question_goes_nowhere(world, model, owner, skip_ahead):
    await owner.says("/memory")
    await owner.presses("Add a note")
    skip_ahead(86_400)
    await world.restart()
    assert "had expired" in await owner.says("I have blueheron.")
    assert "blueheron" not in str(world.dump()) + model.seen[-1].text


async def test_words_for_a_deleted_agent_are_not_passed_to_another(world, model, owner, ada):
    await world.colleague("Pia").launches("Pizza")
    await owner.says("/share")
    await owner.presses("Delete the agent", "Delete the agent")
    assert "Choose an agent" in await ada.says("My blueheron test came back.")
    assert "blueheron" not in model.last.text


async def test_access_taken_back_during_a_turn_holds_back_its_answer(world, model, ada):
    def close(seen):
        world.sql("UPDATE agents SET access = 'private'")
        return "Confidential."

    model.will(close)
    assert (await ada.says("Hi")).text == NOT_OPEN


async def test_an_editor_revoked_during_an_evaluation_does_not_get_its_card(world, model, owner):
    editor = world.colleague("Ed")
    await owner.lets(editor, "edit")
    model.will(lambda seen: world.sql("DELETE FROM grants") or {"checks": []}, kind="Checks")
    assert (await editor.says("/rerun"))[-1].plain == NO_MANAGER


async def test_an_owner_who_has_left_can_erase_and_the_operator_inherits(world, model, owner, ada):
    operator = world.operator()
    await operator.says("/help")
    await world.set_role(owner, Role.GUEST)
    await owner.says("/erase")
    model.will("", "")
    await ada.says("Hi")
    assert "could not answer" in operator.cards
    assert "is erased" in await owner.presses("Erase everything")
    assert "You own Clinic" in await operator.says("/erase")


async def test_visitors_do_not_see_an_unpublished_name(owner, ada):
    await owner.builds(name="Secret rebrand")
    assert "• Clinic" in await ada.says("/agents")


async def test_unlinking_ends_the_sign_in_links_that_the_account_asked_for(world, ada, ben):
    world.sql("INSERT INTO installation VALUES ('site', 'http://127.0.0.1:1')")
    await ada.links_with(ben)
    await ben.says("/web")
    await ada.says("/profile")
    await ada.presses("Unlink Ben (@ben, Chat)", "Unlink")
    assert not world.sql("SELECT * FROM codes")
