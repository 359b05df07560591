"""Fills a database like that of a long-used installation, at the usual size times `scale`."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, insert

from benchmarks.scratch import multiply, numbered
from benchmarks.search import words
from core.agents import access, requests, versions
from core.agents.access import Agent
from core.builder import folder
from core.documents.reading import Reading, Section
from core.evaluation.results import CheckResult, EvaluationResult
from core.memory import files, history, notes, passages, personal_data
from core.memory import space as spaces
from core.memory.files import NewFile
from core.messages.addresses import Address, Sender
from core.people import credentials, organisation
from core.people.person import Person, identify
from core.storage import tables

REQUEST = "Answer questions from the files."
MANAGER = {"telegram": "1", "slack": "UOLGA"}
# Each account is erased once: one with no other load, and one while another person is talking.
LEAVERS = {"telegram": ["2", "3"], "slack": ["U2", "U3"]}
_ROOM_FOR_NOTES = 100  # This leaves room for the notes that the cases add.
USUAL = {
    "pages": 500,
    "versions": 50,
    "evaluations": 50,
    "builder messages": 200,
    "agents": 20,
    "visitors": 10_000,
    "notes": 500,
    "messages": 2000,
    "own files": 20,
}


@dataclass(frozen=True, slots=True)
class Credentials:
    key: str
    session: str
    bystander_key: str


def fill(db: Connection, scale: int) -> Credentials:
    if db.dialect.name == "postgresql":  # Making the files takes longer than a turn may pause.
        db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    size = {name: count * scale for name, count in USUAL.items()}
    for number in range(size["agents"]):
        _agent(db, f"desk{number}", [])
    held = [text_file(f"manual {number}.txt", size["pages"] // 10) for number in range(10)]
    agent = _agent(db, "library", held)
    give_a_past(db, agent, size)
    for messenger, external_id in MANAGER.items():
        personal_data.merge(db, organisation.operator(db), _person(db, messenger, external_id))
    manager = organisation.operator(db)
    leavers = [_person(db, messenger, each) for messenger in LEAVERS for each in LEAVERS[messenger]]
    for person in (manager, *leavers):
        _give_memories(db, person, agent, size)
    bystander = _person(db, "telegram", "4")
    spaces.mark_active(db, spaces.own(db, bystander, agent))
    first = multiply(db, tables.people, size["visitors"], name=numbered("Visitor "))
    multiply(db, tables.spaces, size["visitors"], person_id=lambda n: first + n)
    return Credentials(
        credentials.new_key(db, manager),
        credentials.open_session(db, manager),
        credentials.new_key(db, bystander),
    )


def _person(db: Connection, messenger: str, external_id: str) -> Person:
    return identify(db, Sender(messenger, external_id, Address(messenger, external_id), "Pat"))


def text_file(path: str, pages: int) -> NewFile:
    sections = tuple(Section(f"page {number}", words(400)) for number in range(pages))
    content = "\n\n".join(each.text for each in sections).encode()
    return NewFile(path, content, secrets.token_hex(8), passages.cut(Reading(sections), path), ())


def _agent(db: Connection, slug: str, held: list[NewFile]) -> Agent:
    fields = {"name": slug.title(), "instructions": words(400), "tools": [{"kind": "documents"}]}
    manifest = folder.Manifest.model_validate(
        {"slug": slug, "access": "public", "requests": [REQUEST], **fields}
    )
    return folder.import_agent(db, organisation.operator(db), manifest, held).agent


def give_a_past(db: Connection, agent: Agent, size: dict[str, int]) -> None:
    manager, first = organisation.operator(db), versions.get(db, agent.id, 1)
    for _ in range(size["builder messages"] // 2):
        requests.add_request(db, agent.id, manager.id, words(40))
        requests.add_answer(db, agent.id, words(80))
    held, definition = [f.id for f in files.FileSet.of_version(db, first.id).files], first.load()
    for _ in range(size["versions"]):
        agent = access.managed(db, manager, agent.id)
        versions.add(
            db, agent, definition, held, summary=words(8), author_id=manager.id, effort=first.effort
        )
    said = {name: words(20) for name in ("tried", "expected", "happened")}
    check = CheckResult.model_validate(
        {"kind": "chat", "quote": REQUEST, "verdict": "passed", "transcript": words(300), **said}
    )
    result = EvaluationResult(score=90, stage="answers", checks=[check] * 8).model_dump()
    done = {"agent_id": agent.id, "with_checks": True, "state": "done", "result": result}
    db.execute(insert(tables.evaluations), {"version": 1, **done})
    multiply(db, tables.evaluations, size["evaluations"], version=lambda n: n + 1)


def _give_memories(db: Connection, person: Person, agent: Agent, size: dict[str, int]) -> None:
    space = spaces.own(db, person, agent)
    for _ in range(size["messages"] // 50):
        said: list[tuple[history.MessageRole, str]] = []
        for _ in range(25):
            said += [("user", words(12)), ("assistant", words(50))]
        history.add(db, space, history.begin(db, space), said, datetime.now(UTC))
    for _ in range(min(size["notes"], notes.MOST_NOTES - _ROOM_FOR_NOTES)):
        notes.add(db, space, words(10))
    for number in range(size["own files"]):
        files.store(db, text_file(f"letter {number}.txt", 2), **space.owner_columns)
