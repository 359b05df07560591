import asyncio
from dataclasses import replace

import pytest

from core.people.person import Role
from tests.standins.model import NO_CREDIT, call
from tests.standins.server import eventually

BOOKING = "Cleaning on Friday at 10."


@pytest.fixture
def drafts(model, ada):
    async def drafts(text=BOOKING, **more):
        model.will(call("draft_staff_request", text=text, **more), "Here is a draft.")
        return await ada.says("My locker is 4417. Book me in.")

    return drafts


@pytest.fixture
async def sent(ada, desk, drafts):
    await drafts()
    await ada.presses("Send")
    return str(len(desk.cards))  # The id of the request's message.


@pytest.fixture
async def taken(desk, sent):
    await desk.presses("Take over")
    return sent


async def test_staff_get_exactly_what_the_visitor_sends_and_only_once(ada, desk, drafts):
    before = len(desk.cards)
    await ada.attaches("tooth.png", b"\x89PNG tooth")
    await drafts("Cleaning on Monday.")
    stale = ada.token("Send")
    assert f"From: Ada\n{BOOKING}\nAttached: tooth.png" in await drafts(files=["tooth.png"])
    assert len(desk.cards) == before
    assert "expired" in await ada.says(press=stale)

    assert "Sent." in await ada.presses("Send")
    assert "expired" in await ada.presses("Send")
    assert not (await drafts()).buttons
    request, photo = desk.cards[before:]
    assert request.plain == f"Request 1 to Clinic\nFrom: Ada\n{BOOKING}"
    assert (photo.upload.content, photo.reply_to) == (b"\x89PNG tooth", str(before + 1))


@pytest.mark.parametrize(("label", "word"), [("Confirm", "confirmed"), ("Decline", "declined")])
async def test_the_visitor_and_the_agent_hear_the_decision(model, ada, desk, sent, label, word):
    token = desk.token(label)
    assert f"{word.title()} by Sam" in await desk.presses(label)
    assert "already been decided" in await desk.says(press=token)
    assert ada.cards.text.count(f"have {word} your request") == 1
    await ada.says("Am I booked?")
    assert f"They {word} it" in model.last.text


async def test_only_those_in_the_chosen_chat_may_act(world, owner, ada, ben, desk, sent):
    token = desk.token("Confirm")
    outsider = world.colleague("Gus", Role.GUEST).in_group("desk")
    for someone in (ada, ben.in_group("elsewhere"), outsider):
        assert "not for you" in await someone.says(press=token)

    await owner.in_group("new desk").says("/staff clinic")
    assert BOOKING in await owner.in_group("new desk").presses("Send them here")
    assert "not for you" in await desk.says(press=token)
    assert "confirmed" not in ada.cards


async def test_with_no_chat_chosen_requests_go_to_the_owner(owner, ada, drafts):
    await owner.gives(tools=[{"kind": "staff"}])
    await drafts()
    await ada.presses("Send")
    await owner.presses("Reply")
    await owner.says("Friday is full.")
    assert (ada.cards[-1].plain, ada.cards[-1].speaker) == (
        "Friday is full.",
        "The staff of Clinic",
    )
    await owner.presses("Take over")
    await ada.says("And Monday?")
    assert owner.cards[-1].plain == "Ada: And Monday?"


async def test_talk_among_staff_never_reaches_the_visitor(world, ada, desk, taken):
    told = len(ada.cards)
    colleague = world.visitor("Tia").in_group("desk", addressed=False)
    assert not await colleague.says("She is always late.", replies_to=taken)
    assert not await replace(desk, extra=colleague.extra).says("Lunch?")
    assert "not passed on" in await world.visitor("Uma").in_group("desk").says(
        "Hm", replies_to=taken
    )
    assert len(ada.cards) == told


async def test_a_take_over_passes_only_what_is_written_from_then_on(model, ada, desk, taken):
    assert "A member of staff has taken over" in ada.cards[-1].plain
    asked = len(model.seen)
    assert "they have not seen it" in await ada.says("Written earlier", at=1)
    assert not await ada.attaches("x.txt", "An X-ray", "Is 11 possible?")
    assert (desk.cards[-2].plain, desk.cards[-1].upload.name) == ("Ada: Is 11 possible?", "x.txt")
    await desk.says("Yes, 11 it is.", replies_to=str(len(desk.cards)))
    assert ada.cards[-1].plain == "Yes, 11 it is."
    assert len(model.seen) == asked
    assert "4417" not in desk.cards
    assert "Written earlier" not in desk.cards


@pytest.mark.parametrize("way", ["staff", "button", "/stop", "/new", "silence"])
async def test_either_side_hands_back(ada, desk, taken, skip_ahead, way):
    if way == "staff":
        await desk.presses("Hand back")
    elif way == "button":
        await ada.presses("Back to the agent")
    elif way == "silence":
        skip_ahead(2 * 86_400)
    else:
        await ada.says(way)
    assert (await ada.says("Private again"))[-1].plain == "OK."
    assert "You are talking to the agent again" in ada.cards
    assert desk.cards[-1].plain == "Ada is talking to the agent again."
    could_again = "has taken over" in await desk.presses("Take over")
    assert could_again == (way in ("staff", "silence"))


async def test_an_answer_under_way_is_dropped_when_staff_take_over(world, model, ada, desk, sent):
    gate = asyncio.Event()

    async def slowly(seen):
        await gate.wait()
        return "Too late."

    model.will(slowly)
    await ada.sends("Hello?")
    await eventually(lambda: model.last.last == "Hello?")
    await desk.sends(press=desk.token("Take over"))
    await eventually(lambda: "taken over" in ada.cards)
    gate.set()
    await world.service.settled()
    assert "Too late" not in ada.cards


async def test_an_erased_visitors_request_is_gone(world, ada, desk, sent):
    assert "sent to staff" in await ada.says("/erase")
    await ada.presses("Erase everything")
    assert "has erased their data" in await desk.presses("Confirm")
    assert BOOKING.encode() not in world.on_disk()


@pytest.fixture
async def bens(model, ben, desk, sent):
    model.will(call("draft_staff_request", text="Ben's bill."), "Draft.")
    await ben.says("A complaint.")
    await ben.presses("Send")
    return desk.token("Reply")


async def test_words_go_to_the_visitor_under_whose_request_they_are(
    world, ada, ben, desk, sent, taken, bens
):
    await desk.says(press=bens)
    asked, told = str(len(desk.cards)), len(ben.cards)
    await desk.says("For Ada.", replies_to=sent)
    assert not await replace(desk, extra={**desk.extra, "addressed": False}).says("He never pays.")
    assert (ada.cards[-1].plain, len(ben.cards)) == ("For Ada.", told)

    tia = world.visitor("Tia").in_group("desk")
    await tia.says(press=desk.cards[int(sent) - 1].buttons[2].token)
    await desk.says("For Ben.", replies_to=asked)
    await tia.attaches("results.txt", "Fine")
    assert (ben.cards[-1].plain, ada.cards[-1].upload.name) == ("For Ben.", "results.txt")
    assert "not passed on" in await desk.says("Again", replies_to=asked)


async def test_an_owners_words_for_a_visitor_never_go_to_the_builder(model, owner, ada, drafts):
    await owner.gives(tools=[{"kind": "staff"}])
    await drafts()
    await ada.presses("Send")
    await owner.presses("Take over")
    assert "reply to one of its messages" in await owner.says("Your biopsy is fine.")
    assert "biopsy" not in model.seen[-1].text


async def test_a_take_over_hears_only_the_chat_that_was_told(world, ada, desk, taken, skip_ahead):
    await ada.links_with(other := world.visitor("Ada too"))
    assert "Staff have this conversation" in await other.says("Private")
    for _ in range(16):
        skip_ahead(43_200)
        await desk.says("Still here", replies_to=taken)
    await world.restart()
    await ada.says("5 mg", is_edit=True)
    assert desk.cards[-1].plain == "Ada: (corrected) 5 mg"
    assert "Private" not in desk.cards


async def test_a_visitor_can_leave_staff_and_ask_again(owner, ada, desk, drafts, taken):
    await ada.presses("Back to the agent")
    await drafts()
    await ada.presses("Send")
    await desk.presses("Take over")
    await owner.says("/share")
    await owner.presses("Make it private")
    assert "talking to the agent again" in await ada.presses("Back to the agent")


async def test_managers_are_told_when_the_staffs_chat_is_shut(world, owner, ada, desk, drafts):
    world.messenger.blocked.add("desk")
    await drafts()
    await ada.presses("Send")
    assert "can no longer write to their chat" in owner.cards[-1].plain
    world.messenger.blocked.clear()
    assert BOOKING in await desk.says("/start")


async def test_a_block_outlives_an_erasure_until_it_is_lifted(world, model, owner, ada, desk, sent):
    assert "managers" in await desk.presses("Block")
    assert "Ada is blocked" in await owner.in_group("desk").presses("Block", "Block")
    asked = len(model.seen)
    assert "have closed it to you" in await ada.says("Hi")
    assert "have closed it to you" in await ada.in_group().says("clinic: hi")
    assert (await ada.says("/export")).uploads
    await ada.says("/erase")
    await ada.presses("Erase everything")
    assert "Ada" not in str(world.dump("blocks"))
    await ada.says("/start clinic")
    assert "have closed it to you" in await ada.says("Hi")
    assert len(model.seen) == asked

    await owner.says("/staff")
    assert "The sender of request 1, since" in await owner.presses("Blocked people")
    await owner.presses(1)
    assert (await ada.says("Hi")).text == "OK."


async def test_nobody_decides_their_own_request_but_an_only_manager(model, owner, ada, desk, sent):
    assert "your own" in await ada.in_group("desk").presses("Confirm")

    await owner.says("/start clinic")
    model.will(call("draft_staff_request", text="For me."), "Here is a draft.")
    await owner.says("Book me in.")
    await owner.presses("Send")
    assert "Confirmed by" in await owner.in_group("desk").presses("Confirm")


async def test_an_alert_about_the_model_does_not_silence_one_about_the_staff_chat(
    world, model, owner, ada, desk, drafts
):
    model.will(NO_CREDIT)
    await ada.says("Hi")
    assert "could not answer" in owner.cards[-1].plain
    world.messenger.blocked.add("desk")
    await drafts()
    await ada.presses("Send")
    assert "are waiting" in owner.cards[-1].plain
