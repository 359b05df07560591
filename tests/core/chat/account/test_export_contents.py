"""An export holds more than notes, conversations and files."""

import json

from tests.core.chat.account.test_export import unzipped
from tests.core.chat.staff.salon import bookings, books, opens
from tests.core.chat.talk.test_page import TUTOR, add
from tests.standins.model import call
from tests.world import REQUEST


async def exported(someone):
    return json.loads(unzipped((await someone.says("/export")).uploads)["data.json"])


async def test_it_has_reminders_bookings_and_the_pages_records(model, owner, ada):
    await opens(owner, bookings(fields=[{"name": "Note"}]))
    await books(ada, values=[{"field": "Note", "value": "Short hair"}])
    await owner.gives(**TUTOR)
    await add(ada, "gatto")
    model.will(call("remind", text="Floss.", in_minutes=60), "Will do.")
    await ada.says("Remind me.")

    [space] = (await exported(ada))["spaces"]
    assert [each["text"] for each in space["reminders"]] == ["Floss."]
    assert [each["fields"] for each in space["to_staff"]] == [{"Note": "Short hair"}]
    assert [each["fields"]["Word"] for each in space["records"]] == ["gatto"]


async def test_a_managers_has_their_own_requests_lessons_and_saved_answers(owner, ada):
    await owner.says("/experience add Be brief.")
    await owner.says("/experience")
    await owner.presses("Saved answers")
    await owner.fills("Add an answer", question="Parking?", answer="In Via Roma.")

    kinds = ("requests", "lessons", "saved_answers")
    hers, visitors = await exported(owner), await exported(ada)
    texts = [[each["text"] for each in hers[kind]] for kind in kinds]
    assert texts == [[REQUEST], ["Be brief."], ["Parking?"]]
    assert [visitors[kind] for kind in kinds] == [[], [], []]
