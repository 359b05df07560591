"""Stores the agents, the guests and the owner's data that the site is measured with."""

import itertools
import time
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection, insert, select, update

from benchmarks.bookings import filling as bookings
from benchmarks.features.filling import give_a_past, text_file
from benchmarks.scratch import multiply, numbered
from benchmarks.search import words
from benchmarks.web.browser import network_address
from bots.web.channel import sender_of
from core.agents import access, usage
from core.agents.access import Agent
from core.agents.definition.page import Collection
from core.builder import folder
from core.delivery import web_feed
from core.memory import files, records
from core.memory import space as spaces
from core.messages.cards import RATING, Card, Paragraphs, Text
from core.model.types import Usage
from core.people import credentials, guests, organisation
from core.people.person import WEB
from core.storage import tables

DESK, SALON, TUTOR = "desk", "salon", "tutor"
MESSAGES_OF_A_GUEST = 10
STEPS = (5, 30)
FLOWS_OF_A_LENGTH = 5
SIZES = {
    "records": (500, 5000, 50_000),
    "resources": (1, 3, 30),
    "visitors": (1000, 10_000, 100_000),
    "files": (5, 50, 500),
    "versions": (5, 50, 500),
    "evaluations": (5, 50, 500),
    "builder messages": (20, 200, 2000),
    "chat messages": (200, 2000, 20_000),
    "own records": (20, 200, 2000),
}
_answer_ids = itertools.count(1)


@dataclass(frozen=True, slots=True)
class Owner:
    session: str
    early_item: int  # One full page of the owner's chat is older than this item.


def _agent(db: Connection, slug: str, **fields: object) -> Agent:
    usual = {"slug": slug, "name": slug.title(), "access": "public", "instructions": words(400)}
    manifest = folder.Manifest.model_validate(usual | fields)
    return folder.import_agent(db, organisation.operator(db), manifest, []).agent


def _give_a_chat(db: Connection, session: str, slug: str, messages: int) -> list[int]:
    """Stores questions and formatted answers, and returns their ids."""
    address = sender_of(WEB, str(credentials.account_of_session(db, session)), slug).private
    ids = []
    for _ in range(messages // 2):
        question = Card(Paragraphs((Text(words(12)),)))
        text = Text(f"{words(30)} **{words(2)}**.\n\n- {words(9)}\n- {words(9)}", "markdown")
        answer = Card(Paragraphs((text,), rating=f"{RATING}{next(_answer_ids)}"))
        ids += [web_feed.add(db, address, question, is_own=True), web_feed.add(db, address, answer)]
    return ids


def _age_the_chats(db: Connection) -> None:
    """Makes the messages old news, so that the service does not wake their chats as it starts."""
    db.execute(update(tables.feed).values(changed_at=time.time() - 3600))


def for_guests(db: Connection, count: int) -> list[str]:
    """Stores a public agent and guests who have talked to it, and returns their sessions.

    The service admits 15 new guests a second, so making them through the site would take minutes.
    """
    _agent(db, DESK, web_chat=True, web_sites=["https://salon.example"], colour="#17695a")
    sessions = [guests.create(db, network_address(n), "en", "Europe/Rome") for n in range(count)]
    for session in sessions:
        _give_a_chat(db, session, DESK, MESSAGES_OF_A_GUEST)
    _age_the_chats(db)
    return sessions


def for_owner(db: Connection, size: dict[str, int]) -> Owner:
    salon_id = bookings.fill(db, size["resources"], size["records"]).agent_id
    owner = organisation.operator(db)
    _give_files(db, salon_id, size["files"])
    give_a_past(db, access.managed(db, owner, salon_id), size)
    _give_visitors(db, access.managed(db, owner, salon_id), size["visitors"])
    for steps, variant in itertools.product(STEPS, range(FLOWS_OF_A_LENGTH)):
        outputs = [{"name": "Summary", "format": "text"}]
        _agent(db, flow_slug(steps, variant), flow=_flow(steps, variant), outputs=outputs)
    _give_a_word_list(db, size["own records"])
    session = credentials.open_session(db, owner)
    items = _give_a_chat(db, session, SALON, size["chat messages"])
    _age_the_chats(db)
    return Owner(session, items[web_feed.PAGE])


def _give_files(db: Connection, agent_id: int, count: int) -> None:
    """Adds files to the agent's only version."""
    version_id = db.scalar(select(tables.versions.c.id).filter_by(agent_id=agent_id))
    for number in range(count):
        file = files.store(db, text_file(f"manual {number}.txt", 2), agent_id=agent_id)
        db.execute(insert(tables.version_files), {"version_id": version_id, "file_id": file.id})


def _give_visitors(db: Connection, agent: Agent, count: int) -> None:
    spaces.mark_active(db, spaces.own(db, organisation.operator(db), agent))
    guests.create(db, network_address(0), "en", "")
    first = multiply(db, tables.people, count, name=numbered("Visitor "))
    multiply(db, tables.spaces, count, person_id=lambda n: first + n)
    today = date.fromisoformat(usage.today())
    for ago in range(365, 0, -1):
        mark = {"agent_id": agent.id, "day": str(today - timedelta(days=ago)), "turns": 365 - ago}
        db.execute(insert(tables.usage_marks), mark)
    usage.book(db, Usage(), agent.id, turns=365)


def _give_a_word_list(db: Connection, count: int) -> None:
    buttons = [{"label": "Edit", "action": "change"}, {"label": "Remove", "action": "remove"}]
    elements = [
        {"kind": "form", "label": "Add a word", "action": "add", "collection": "words"},
        {"kind": "table", "collection": "words", "buttons": buttons},
    ]
    collection = {"name": "words", "fields": [{"name": "Word"}, {"name": "Meaning"}]}
    page = [{"id": "words", "title": "My words", "elements": elements}]
    agent = _agent(db, TUTOR, collections=[collection], page=page)
    space = spaces.own(db, organisation.operator(db), agent)
    for _ in range(count):
        word = {"Word": words(1), "Meaning": words(3)}
        records.add(db, space, Collection.model_validate(collection), word)


def flow_slug(steps: int, variant: int) -> str:
    return f"flow-{steps}-{variant}"


def _flow(steps: int, variant: int) -> list[dict[str, object]]:
    """Returns a flow with a branch in every five steps. Each variant needs a layout of its own."""
    flow: list[dict[str, object]] = []
    for number in range(steps // 5):
        paths = [
            {"name": "all is clear" + "!" * variant, "next": f"Note {number}"},
            {"name": "something is missing", "next": f"Ask {number}"},
        ]
        flow += [
            {"id": f"Read {number}", "task": words(30)},
            {"id": f"Check {number}", "branch": words(10), "paths": paths},
            {"id": f"Ask {number}", "question": words(10)},
            {"id": f"Add {number}", "task": words(30)},
            {"id": f"Note {number}", "task": words(30)},
        ]
    return flow
