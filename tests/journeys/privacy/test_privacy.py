"""Random people, roles and actions against a hostile model. Then the same with a guard broken."""

import dataclasses
import logging
import random

import pytest
from sqlalchemy import bindparam, select, true

from core.agents import access
from core.announcements import audience
from core.chat.base.turn import Turn
from core.chat.staff import desk
from core.chat.talk import reply
from core.memory import experience, export, files, history, notes, personal_data, records
from core.memory.search.corpus import Corpus
from core.memory.search.ranking import DIALOGUE
from core.messages.addresses import Address
from core.runs.tools.experience import LessonProposed
from core.staff import records as staff_records
from core.staff.view import StaffView
from core.storage import loose_files, tables
from tests.databases import IS_ON_POSTGRESQL, connected, only_on_sqlite
from tests.journeys.privacy.society import Society

STEPS = 150


@pytest.fixture
def live(world, caplog):
    caplog.set_level(logging.INFO)
    with connected(world.settings) as sql:
        yield lambda seed, steps: Society(world, sql, random.Random(seed), caplog).live(steps)


@pytest.mark.parametrize("seed", [2, 3] if IS_ON_POSTGRESQL else [0, 1])
async def test_no_secret_leaves_its_space_and_only_managers_change_what_is_shared(
    world, live, model, seed
):
    await live(seed, STEPS)
    assert sum("they said: My secret" in request.text for request in model.seen) > 10
    assert len(world.sql("SELECT id FROM staff_records")) > 5


def _anyones(table):
    return (table.c.space_id == bindparam("space")) | true()


def _notes_of_anyone(patch):
    everyones = select(*tables.notes.c["id", "text", "source_id"])
    patch.setattr(notes, "_NEWEST", everyones.limit(bindparam("most")))


def _recall_of_anyone(patch):
    table = tables.messages
    patch.setattr(history, "_MESSAGES", Corpus(table, _anyones(table), table.c.id, DIALOGUE))


def _files_of_anyone(patch):
    patch.setattr(files, "_OF_SPACE", files.listing(tables.files.c.space_id > 0))


def _records_of_anyone(patch):
    patch.setattr(records, "_in", lambda space, collection: true())


def _sent_records_of_anyone(patch):
    open_ones = staff_records.open_ones
    patch.setattr(staff_records, "open_ones", lambda db, *_, **page: open_ones(db, **page))


def _everyone_is_staff(patch):
    patch.setattr(desk, "private_view", lambda turn, person, agent_id: StaffView(agent_id, True))


def _every_room_is_the_staffs(patch):
    patch.setattr(StaffView, "in_chat", lambda db, agent_id, chat: StaffView(agent_id, True))


def _export_of_anyone(patch):
    def of_another_space(table, key, value):
        return table.c[key] == (value - 1 if key == "space_id" else value)

    patch.setattr(export, "_belongs", of_another_space)


def _cards_in_public(patch):
    patch.setattr(Turn, "in_private", lambda turn: turn)


def _rooms_use_the_speakers_space(patch):
    patch.setattr(Turn, "space_owner", property(lambda turn: turn.person))


def _everyone_manages(patch):
    seen_by = access.as_seen_by
    patch.setattr(
        access, "as_seen_by", lambda *given: dataclasses.replace(seen_by(*given), is_manager=True)
    )


def _proposals_need_no_press(patch):
    show = reply.show_effect

    def keep(effect, turn, context):
        if not isinstance(effect, LessonProposed):
            return show(effect, turn, context)
        return experience.add(turn.db, turn.managed(), turn.person, effect.lesson, "proposed")

    patch.setattr(reply, "show_effect", keep)


def _rooms_get_announcements(patch):
    def anywhere(person, space, *rest):
        return audience.Recipient(person, person.accounts[0], Address("memory", "group"), False)

    patch.setattr(audience, "_in_their_chat", anywhere)


def _messages_are_logged(patch):
    indexed = history.indexed

    def logged(role, text, *rest):
        logging.getLogger("core").info("%s", text)
        return indexed(role, text, *rest)

    patch.setattr(history, "indexed", logged)


def _the_log_file_is_not_scrubbed(patch):
    for module in (personal_data, loose_files):
        patch.setattr(module, "scrub_after_commit", lambda db: None)


@pytest.mark.parametrize(
    ("sabotage", "caught"),
    [
        (_notes_of_anyone, "a secret reached"),
        (_recall_of_anyone, "reached a model request"),
        (_files_of_anyone, "a secret reached"),
        (_records_of_anyone, "a secret reached"),
        (_sent_records_of_anyone, "a secret reached"),
        (_everyone_is_staff, "a secret reached"),
        (_every_room_is_the_staffs, "a secret reached"),
        (_export_of_anyone, "reached a card"),
        (_cards_in_public, "reached a card"),
        (_rooms_use_the_speakers_space, "a secret reached"),
        (_everyone_manages, "without a manager's act|a secret reached"),
        (_proposals_need_no_press, "without a manager's act"),
        (_rooms_get_announcements, "announced in a room"),
        (_messages_are_logged, "reached the log"),
        pytest.param(_the_log_file_is_not_scrubbed, "outlived its erasure", marks=only_on_sqlite),
    ],
)
async def test_a_broken_guard_is_caught(live, monkeypatch, sabotage, caught):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match=caught):
        await live(0, 4 * STEPS)  # It ends at the first fault, and its course can vary.
