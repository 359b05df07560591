"""Records with named approvers, and with a chat of their own."""

import pytest

from core.people import organisation
from core.people import person as persons
from core.people.person import Role
from tests.core.chat.staff.salon import bookings, books, opens
from tests.standins.model import call

LEAVE = {"name": "leave", "for_staff": True, "approval": ["Maria"], "fields": [{"name": "Why"}]}
ORDERS = {"name": "orders", "for_staff": True, "approval": "none", "fields": [{"name": "Why"}]}
SECRET = "A hospital stay"


async def sends(someone, collection="leave", why=SECRET):
    values = [{"field": "Why", "value": why}]
    someone.world.model.will(call("save_record", collection=collection, values=values))
    await someone.says("Send it.")
    return await someone.presses("Send")


@pytest.fixture
async def maria(world, owner, desk):
    await (maria := world.colleague("Maria")).says("/start clinic")
    await world.visitor("Maria").says("/start clinic")
    assert "not chosen yet" in await opens(owner, LEAVE, ORDERS)
    choices = (await owner.presses("Choose who Maria is")).buttons
    assert choices == ["Maria (@maria, Work)", "Me", "Nobody"]
    await owner.presses(choices[0])
    return maria


async def test_only_approvers_and_managers_see_it_whatever_changes_later(
    owner, ada, ben, desk, maria
):
    await sends(ada)
    assert SECRET in maria.cards
    token = maria.token("Confirm")
    await opens(owner, LEAVE | {"approval": "staff"}, ORDERS)
    for someone in (desk, ben, maria.in_group("desk")):
        assert "not for you" in await someone.says(press=token)
        await someone.says("/records")
    assert "There are none" in await desk.presses("Export")
    assert SECRET not in desk.cards.text + ben.cards.text
    assert SECRET in await owner.says("/records")
    await maria.says(press=token)
    assert ada.cards.text.count("have confirmed") == 1


async def test_an_approver_does_not_decide_her_own_and_lapses_when_she_leaves(
    world, owner, ada, maria
):
    await sends(maria)
    assert "your own" in await maria.says(press=owner.token("Confirm"))
    await sends(ada, why="Moving house")
    await world.set_role(maria, Role.GUEST)
    assert "not for you" in await maria.presses("Confirm")
    await sends(ada, why="Jury duty")
    assert ("Jury duty" in owner.cards, "Jury duty" in maria.cards) == (True, False)


async def test_anyone_can_be_invited_to_approve_and_gets_what_waits(world, owner, ada):
    await opens(owner, LEAVE)
    await sends(ada)
    code = (await owner.presses("Choose who Maria is")).code
    maria = world.visitor("Maria")
    assert SECRET in await maria.says(f"/start {code}")
    await maria.presses("Take over")
    assert "reply to one of its messages" in await maria.says("Get well soon.")


async def test_an_edit_needs_approval_again(ada, maria):
    await sends(ada)
    await maria.presses("Confirm")
    await ada.fills("Edit", Why="A year off")
    assert "A year off" not in maria.cards
    await ada.presses("Send")
    assert "A year off\n" in maria.cards[-2].plain
    assert "Waiting for a decision" in maria.cards[-2].plain


async def test_a_collection_can_have_a_chat_of_its_own(world, owner, ada, desk):
    await opens(owner, ORDERS, ORDERS | {"name": "complaints"})
    await owner.in_group("kitchen").says("/staff clinic")
    await owner.in_group("kitchen").presses("Only: Orders")
    cook = world.visitor("Cy").in_group("kitchen")
    await sends(ada, "orders", "Soup")
    await sends(ada, "complaints", "Rude cook")
    for someone in (cook, desk):
        await someone.says("/records")
    assert ("Soup" in cook.cards, "Rude" in cook.cards, "Soup" in desk.cards) == (
        True,
        False,
        False,
    )
    await cook.presses("Done")
    assert "marked this as done" in ada.cards
    assert "Nothing is open" in await cook.says("/records")


async def test_making_a_collection_one_for_the_staff_shows_them_nothing_old(model, owner, ada):
    await opens(owner, {"name": "orders", "fields": ORDERS["fields"]})
    model.will(call("save_record", collection="orders", values=[{"field": "Why", "value": SECRET}]))
    await ada.says("Note it.")
    await opens(owner, ORDERS)
    assert "Nothing is open" in await owner.says("/records")


async def test_an_approver_who_left_does_not_return_by_unlinking(world, ada, maria):
    phone = world.visitor("Phone")
    await maria.links_with(phone)
    await world.set_role(maria, Role.GUEST)
    await sends(ada)
    assert SECRET not in await phone.says("/records")
    unlink = next(b for b in (await phone.says("/profile")).buttons if "Unlink" in b)
    await phone.presses(unlink, "Unlink")
    assert SECRET not in await phone.says("/records")


async def test_an_approver_removed_from_the_members_lapses(world, owner, ada):
    await (eva := world.visitor("Maria")).says("/start clinic")

    def member(db, is_member):
        who = persons.by_account(db, "chat", eva.sender.id)
        organisation.set_membership(db, who.id, member=is_member)

    await world.service.database.run(member, True)
    await opens(owner, LEAVE)
    await owner.presses("Choose who Maria is", "Maria (@maria, Chat)")
    await world.service.database.run(member, False)
    await sends(ada)
    assert SECRET not in eva.cards


async def test_an_invitation_ends_when_the_approver_is_chosen(world, owner, ada):
    await world.colleague("Maria").says("/start clinic")
    await opens(owner, LEAVE)
    offer = await owner.presses("Choose who Maria is")
    await owner.presses("Maria (@maria, Work)")
    await sends(ada)
    before = len(owner.cards)
    heard = await world.visitor("Mallory").says(f"/start {offer.code}")
    assert (SECRET in heard, len(owner.cards) - before) == (False, 0)


async def test_a_new_approver_sees_only_what_the_review_showed(world, owner, ada, maria):
    await world.colleague("Hugo").says("/start clinic")
    await sends(ada)
    await opens(owner, LEAVE | {"approval": ["Hugo"], "fields": [{"name": "Days"}]})
    await owner.presses("Choose who Hugo is", "Hugo (@hugo, Work)")
    await ada.presses("Edit", "Days")
    await ada.says("3")
    review = await ada.presses("Save")
    assert "They and the agent's managers will see this" in review
    await ada.presses("Send")
    assert SECRET in review


async def test_a_manager_is_asked_when_the_approver_is_removed(owner, ada, maria):
    await sends(ada)
    await owner.says("/staff clinic")
    await owner.presses("Choose who Maria is", "Nobody")
    assert SECRET in owner.cards


async def test_the_newest_waiting_record_moves_to_a_new_chat(world, owner, ada, desk, monkeypatch):
    monkeypatch.setattr("core.chat.staff.record_cards._MOST_PRESENTED", 2)
    waits = ORDERS | {"approval": "staff"}
    await opens(owner, waits, waits | {"name": "complaints"})
    for why in ("a", "b"):
        await sends(ada, "complaints", why)
    await sends(ada, "orders", "Soup")
    kitchen = owner.in_group("kitchen")
    await kitchen.says("/staff clinic")
    assert "Soup" in await kitchen.presses("Only: Orders")


async def changes(someone, why):
    values = [{"field": "Why", "value": why}]
    someone.world.model.will(call("save_record", collection="leave", number=1, values=values))
    review = await someone.says("Change it.")
    await someone.presses("Send")
    return review


async def test_a_declined_change_leaves_what_was_confirmed(world, ada, maria):
    await sends(ada, why="One week")
    await maria.presses("Confirm")
    assert "what was confirmed still holds" in await changes(ada, "Two weeks")
    await changes(ada, "Three weeks")
    assert "One week → Three weeks" in maria.cards[-2].plain
    await maria.presses("Decline")
    assert "This still holds:\nLeave\nWhy: One week" in ada.cards[-1].plain
    assert "✅ Confirmed · Leave · Why: One week" in await ada.says("/records")
    assert "Three weeks" not in str(world.dump("staff_records"))


async def test_erasing_removes_what_was_confirmed_before_a_change(world, ada, maria):
    await sends(ada)
    await maria.presses("Confirm")
    await changes(ada, "Two weeks")
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert SECRET not in str(world.dump("staff_records"))


async def test_a_move_that_needs_approval_says_that_it_gives_up_the_old_time(owner, ada, desk):
    await opens(owner, bookings(approval="staff"))
    await books(ada)
    await desk.presses("Confirm")
    assert "replaces what was confirmed" in await ada.presses("Move", "11:00")


async def test_a_new_approver_is_not_sent_the_value_before_a_change(world, owner, ada, maria):
    await (hugo := world.colleague("Hugo")).says("/start clinic")
    await sends(ada)
    await maria.presses("Confirm")
    await opens(owner, LEAVE | {"approval": ["Hugo"]})
    await owner.presses("Choose who Hugo is", "Hugo (@hugo, Work)")
    await changes(ada, "Personal")
    assert "Personal" in hugo.cards
    assert SECRET not in hugo.cards
