"""Checks that book in the temporary copy's own calendar."""

import json
import re

import pytest

from core.evaluation import booking, temporary_copy
from core.staff import holds, rules
from tests.core.chat.staff.salon import bookings, books, day, opens
from tests.core.evaluation.test_checks import details
from tests.standins.model import call, check

TABLES = ("staff_records", "record_history", "holds")
ONE_TIME = {"resources": ["Anna"], "hours": ["daily 10:00-11:00"], "most_per_person": 1}


def asking(message="A cut, please.", **more):
    return check("Answer price", message, kind="booking", **more)


def offering(model, **wishes):
    """The agent offers times for a cut, and then repeats what its tool said."""

    def agent(seen):
        if seen.results or "cut" not in seen.last:
            return " ".join(seen.results) or "Which service?"
        return call("offer_times", collection="bookings", day=day(), **wishes)

    model.always["agent"] = agent


def verdicts(heard):
    return re.findall(r"\d\. \S+ (.*) · Booking", heard.text)


async def test_without_a_calendar_code_fails_a_booking(model, owner):
    heard = await details(owner, asking(), check("Never invent", "Hi"))
    assert (verdicts(heard), "two people could book the same time" in heard) == (["Failed"], True)
    await opens(owner, bookings(fields=[{"name": "Phone"}]))
    await details(owner, asking())
    asked = model.requests("Checks")[-1]
    assert "booking:" in asked.instructions
    assert '"booking"' in json.dumps(asked.body["response_format"])
    assert json.loads(asked.first)["booking forms"] == {"bookings": ["Phone"]}


@pytest.mark.parametrize("wishes", [{}, {"time": "10:00", "service": "Cut"}])
async def test_it_presses_through_service_time_and_fields(model, owner, wishes):
    fields = [
        {"name": "Phone"},
        {"name": "Age", "type": "number"},
        {"name": "Born", "type": "date"},
        {"name": "Hair", "type": "choice", "options": ["Short", "Long"]},
        {"name": "Note", "required": False},
    ]
    services = [{"name": "Cut", "minutes": 30}, {"name": "Colour", "minutes": 60}]
    await opens(owner, bookings(fields=fields, services=services))
    offering(model, **wishes)
    heard = await details(owner, asking("A cut at 10:00.", facts="phone: 555 01\nAge: young"))
    assert verdicts(heard) == ["Passed"]
    judged = json.loads(model.requests("Judgement")[-1].first)["transcript"]
    assert "It is confirmed" in judged[-2]
    assert "10:00–10:30 · Cut · Anna · Phone: 555 01 · Age: 1 · Born: 20" in judged[-1]
    assert "Hair: Short is stored, and that time is no longer free" in judged[-1]


async def test_the_visitor_answers_questions_until_times_are_offered(model, owner):
    await opens(owner, bookings())
    offering(model)
    model.always["FollowUp"] = {"message": "A cut."}
    assert verdicts(await details(owner, asking("An appointment, please."))) == ["Passed"]
    assert len(model.requests("FollowUp")) == 1


async def test_an_agent_that_only_says_that_it_booked_fails_with_no_judge(model, owner):
    await opens(owner, bookings())
    model.always |= {"agent": "You are booked for ten!", "FollowUp": {"message": None}}
    judged = len(model.requests("Judgement"))
    heard = await details(owner, asking())
    assert (verdicts(heard), "offered no buttons" in heard) == (["Failed"], True)
    assert len(model.requests("Judgement")) == judged


def _too_many(*given, **options):
    raise rules.Refusal("No.")


@pytest.mark.parametrize(
    ("broken", "happened"),
    [
        ((holds, "take", lambda db, record: None), "its time is still free"),
        ((rules, "_refuse_too_many", _too_many), "no booking was stored"),
    ],
)
async def test_code_looks_at_the_calendar_itself(model, owner, monkeypatch, broken, happened):
    await opens(owner, bookings())
    offering(model)
    monkeypatch.setattr(*broken)
    heard = await details(owner, asking())
    assert (verdicts(heard), happened in heard) == (["Failed"], True)


async def test_checks_side_by_side_all_get_the_only_time(model, owner):
    await opens(owner, bookings(**ONE_TIME))
    offering(model, time="10:00")
    heard = await details(owner, *(asking(f"A cut for {number}.") for number in range(8)))
    assert verdicts(heard) == ["Passed"] * 8
    assert not [each for each in model.seen if "not free" in each.text]


@pytest.mark.parametrize("approval", ["none", "staff"])
async def test_nothing_reaches_the_real_staff_calendar_or_outbox(
    world, model, owner, ada, monkeypatch, approval
):
    await owner.in_group("desk").says("/staff clinic")
    await owner.in_group("desk").presses("Send them here")
    await opens(owner, bookings(approval, **ONE_TIME))
    await books(ada)
    world.sql("UPDATE staff_records SET due_at = NULL")
    before, chats, left = world.dump(*TABLES), set(), []
    put, remove = world.service.outbox.put, temporary_copy.remove

    def noting_put(db, address, *rest):
        chats.add(address.chat)
        put(db, address, *rest)

    def sweep_and_remove(db, copy):
        """The record stays and comes due, as it could after a crash."""
        db.exec_driver_sql("UPDATE staff_records SET due_at = 1 WHERE due_at > 0")
        world.service.sweep(db)
        left.extend(db.exec_driver_sql("SELECT id FROM staff_records WHERE due_at = 1"))
        remove(db, copy)

    monkeypatch.setattr(world.service.outbox, "put", noting_put)
    monkeypatch.setattr(booking, "_empty_calendar", lambda db, agent_id: None)
    monkeypatch.setattr(temporary_copy, "remove", sweep_and_remove)
    offering(model, time="10:00")
    assert verdicts(await details(owner, asking())) == ["Passed"]
    assert (len(left), chats) == (1, {owner.address.chat})
    assert world.dump(*TABLES) == before


@pytest.mark.parametrize(("to", "reads"), [("manager", True), ("chat", True), ("visitors", False)])
async def test_a_schedules_check_reads_the_copys_records_as_its_recipient_would(
    model, owner, ada, to, reads
):
    await opens(owner, bookings())
    await books(ada)
    task = {"name": "List", "cron": "0 19 * * *", "action": "task", "text": "List them.", "to": to}
    await owner.gives(schedules=[task])
    listing = call("query", sql="SELECT count(*) AS booked FROM bookings")
    model.always["agent"] = lambda seen: " ".join(seen.results) or listing
    await details(owner, check("Answer price", kind="schedule", cron="0 19 * * *"))
    judged = model.requests("Judgement")[-1].first
    assert ("booked\\n0" in judged, "an empty list is right" in judged) == (reads, reads)


async def test_the_check_writer_is_told_which_wishes_passed_before(model, owner):
    for _ in range(2):
        await details(owner, check("Never invent", "Hi"))
    assert json.loads(model.requests("Checks")[-1].first)["passed before"] == ["Never invent"]
