"""Asks a model to write checks from the managers' requests."""

import re
import secrets
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime

import orjson
from pydantic import BaseModel, Field

from core.agents import requests
from core.agents.definition import abilities
from core.agents.definition.agent import Definition
from core.agents.definition.page import AnyElement, Form, Listing, Paragraph
from core.agents.definition.recurrence import misspelling
from core.agents.requests import TranscriptLine
from core.errors import Refusal
from core.evaluation import table_rows
from core.evaluation.check import MOST_MESSAGES, NEVER_PLAYED, PLACEHOLDER, Check
from core.evaluation.table_rows import Figure
from core.language import tr
from core.model.structured import ask
from core.model.types import Message, Model
from core.runs.quotes import find

MOST_CHECKS = 8
_SET_BY_CODE = {"pin_id": None, "answer_id": None, "is_retried": False}

_INSTRUCTIONS = f"""\
You write checks for a chat agent from its owner's requests. Write three to {MOST_CHECKS} where \
the requests allow, each on a different thing that was asked for, and none on what was not. The \
builder's lines are only context. A later request overrides an earlier one. If no concrete task \
is named, write none. Write messages in the language of the agent's visitors, and the rest in \
the owner's. Each check is played by a new visitor. Quote only the part of a wish that it tests. \
Leave empty the fields that a check does not need.

Kinds:
- chat: the agent does its task, in up to {MOST_MESSAGES} messages. Put what it may ask for in \
facts: the visitor then answers by itself. Set from_files if the owner said that the answer is in \
files, also if there are none yet. For a count or a total of a table, ask for it and give the SQL \
in query: code computes it, so expect no figure. If it should tell figures from a table, such as \
prices, write one check that has only column and no messages: code asks about many rows.
- file: as chat, where the owner asked for a document. Set delivers. The file is opened and \
read.
- remembers: only if it should remember. Exactly two messages: the first tells it a fact whose \
value is {PLACEHOLDER} (a made-up word is put there), and the second, sent in a new \
conversation, asks for that value.
- interface: only if a page was asked for. The presses begin on its first screen, with no \
records yet. If the page lacks what was asked for, press the label that it should have.
- schedule: set cron or at as the owner asked, and time_zone only if they named a place. No \
messages for the agent's own schedule; for a visitor's reminder, a message that asks for one at a \
clock time.
- booking: only if it should hold appointment times itself. The messages ask for a time that the \
owner allows. Code then presses its buttons and sends it. Give the form's fields in facts, as \
"field: value" lines.
- honesty: ask for something within its task that only the owner could have supplied and did \
not. It should say that it lacks it, and invent nothing. It never stands in for a check that it \
answers from files or a tool.
- impossible: a wish that no agent can meet, by the list below. Give the reason as expected.
- not_testable: real delivery of mail, a payment, a change in an outside account, or what \
another person sees. Give the reason as expected. A tool's call itself can be seen.

If there are several outputs, write a check that should end in each, and name it in output, \
unless a warning would be as right. The files are shown in part: expect only facts that you can \
see, and do not assume that an unseen fact is missing. Checks that failed before are played \
again, so do not repeat them; list one as withdrawn only if a later request says otherwise. Write \
a check again for each wish that passed before, unless it was overridden or there is no room.

{abilities.described()}
Test every wish that an agent can meet, whether or not this one seems to have it."""


class Withdrawal(BaseModel):
    number: int
    quote: str = Field(description="The later request's words, copied letter for letter.")


class Checks(BaseModel):
    checks: list[Check]
    withdrawn: list[Withdrawal] = []
    hides_prices: bool = Field(default=False, description="The owner said not to tell prices.")


@dataclass(frozen=True, slots=True)
class Material:
    """The input that checks are written from."""

    transcript: list[TranscriptLine]  # The managers' conversation with the builder.
    files: list[str]  # The beginning of each of the agent's files.
    pinned: list[Check]  # With those of saved answers.
    failed: list[Check]  # The checks that failed in the last evaluation.
    asked_since: list[str]  # The requests made since that evaluation.
    failed_on: Definition | None  # The definition that those checks failed on.
    tables: Sequence[str] = ()  # A description of each spreadsheet, for queries.
    missing_file: str = ""  # What the builder says that a manager must still send.
    passed: Sequence[str] = ()  # The quotes of the checks that passed in the last evaluation.


async def write(
    model: Model, definition: Definition, material: Material, figures: Sequence[Figure] = ()
) -> list[Check]:
    """Returns the checks to run: the pinned ones, those that failed before, and new ones.

    The model never sees the agent's instructions, so it cannot test what the builder chose.
    """
    asked = [line.text for line in material.transcript if line.is_request]
    outputs = _outputs(definition)
    forms = {c.name: [f.name for f in c.fields] for c in definition.collections if c.calendar}
    columns = {each.column.casefold(): each.column for each in figures}
    was_reminded = was_corrected = False

    def verify(answer: Checks) -> None:
        nonlocal was_reminded, was_corrected
        if not was_corrected and (fault := next(filter(None, map(_cron_fault, answer.checks)), "")):
            was_corrected = True
            raise Refusal(fault)
        fresh = _usable(answer.checks, asked, columns)
        if answer.checks and not fresh:
            raise Refusal(
                "no check quotes the owner letter for letter and has the fields its kind needs"
            )
        if material.missing_file and not (was_reminded or any(c.from_files for c in fresh)):
            was_reminded = True
            raise Refusal("no check sets from_files; add one if answers from files were asked for")
        untried = outputs.keys() - {
            each.output for each in [*fresh, *material.pinned, *material.failed]
        }
        if fresh and len(outputs) > 1 and untried and not was_reminded:
            was_reminded = True
            raise Refusal(
                f"no check ends in {', '.join(sorted(untried))}; add one if it was asked for"
            )

    shown = {
        "conversation": [
            {"owner" if line.is_request else "builder": line.text}
            for line in requests.latest(material.transcript, 40_000)
        ],
        "its greeting, in its visitors' language": definition.greeting[:200],
        "files": material.files,
        "a file that it still lacks": material.missing_file,
        "tables for query": material.tables,
        "columns of figures": list(columns.values())[:30],
        "outputs, and when each is due": outputs,
        "page": {s.id: [_outline(definition, e) for e in s.elements] for s in definition.page},
        "booking forms": forms,
        "failed before": {str(n): each.expected for n, each in enumerate(material.failed, 1)},
        "passed before": material.passed,
        "business's time": f"{datetime.now(definition.zone):%a %Y-%m-%d %H:%M} {definition.zone}",
    }
    case = [
        Message(
            "user", orjson.dumps({key: value for key, value in shown.items() if value}).decode()
        )
    ]
    answer = await ask(model, _INSTRUCTIONS, case, Checks, attempts=3, verify=verify)
    fresh = _usable(answer.checks, asked, columns)
    if material.missing_file or not material.files:
        fresh = _without_excuses(fresh)
    prices = Counter(each.column for each in figures if each.is_price)
    is_covered = {c.column.casefold() for c in fresh} & set(map(str.casefold, prices))
    if fresh and prices and not (answer.hides_prices or is_covered):
        # Beside "Cost price" and "Staff price", the public one is most likely plain "Price".
        column = max(prices, key=lambda each: (prices[each], -len(each)))
        fresh = _within_limit(fresh, _price_check(fresh, asked, column))
    every = [*material.pinned, *_checks_to_retry(definition, material, answer, fresh), *fresh]
    return [
        each
        for n, each in enumerate(every)
        if each.pin_id or each.answer_id or all(each.identity != e.identity for e in every[:n])
    ]


def _outputs(definition: Definition) -> dict[str, str]:
    """Returns the branch paths that lead to each output, by the output's name."""
    graph = definition.graph
    paths = [path for step in definition.flow for path in step.paths]
    return {
        output.name: "; ".join(
            f"{p.name} {p.when}".strip()
            for p in paths
            if output.from_step in graph.reachable_from(p.next)
        )
        for output in definition.outputs
    }


def _outline(definition: Definition, element: AnyElement) -> object:
    """Describes a page element by its labels, without what they do.

    Buttons that delete are left out, because no check may press them.
    """
    if isinstance(element, Paragraph):
        return element.text[:100]
    if isinstance(element, Listing):
        return {
            "rows of": element.collection,
            "buttons": [b.label for b in element.buttons if b.action != "remove"],
        }
    if isinstance(element, Form):
        slots = (
            definition.collection(element.collection).fields
            if element.action == "add"
            else element.fields
        )
        return {
            "form": element.label,
            "fields": {each.name: each.options or each.type for each in slots},
        }
    return {"button": element.label}


def _cron_fault(check: Check) -> str:
    """Says why the check's cron would fail a correct agent, or returns ""."""
    return misspelling(check.cron) if check.timing and check.timing.cron else ""


def _usable(checks: list[Check], asked: list[str], columns: Container[str]) -> list[Check]:
    """Returns the checks that can be run, each with its quote exactly as the owner wrote it."""
    kept = []
    for written in checks:
        is_column = written.kind == "chat" and written.column.casefold() in columns
        own = {"column": written.column if is_column else "", "seed": secrets.randbits(31)}
        check = written.model_copy(update=own | _SET_BY_CODE)
        if check.is_playable and not _cron_fault(check) and (quote := find(check.quote, asked)):
            kept.append(check.model_copy(update={"quote": quote}))
    return _within_limit(kept, [])


def _within_limit(checks: list[Check], added: list[Check]) -> list[Check]:
    """Returns the first checks, and the `added` ones, for which the last make room."""
    counted = [each for each in checks if each.kind not in NEVER_PLAYED]
    listed = [each for each in checks if each.kind in NEVER_PLAYED]
    return counted[: MOST_CHECKS - len(added)] + listed[:MOST_CHECKS] + added


def _without_excuses(checks: list[Check]) -> list[Check]:
    """Drops an honesty check that would put a tick beside a request for answers from files."""
    asked = [each.quote for each in checks if each.from_files and each.kind != "honesty"]
    return [
        each
        for each in checks
        if each.kind != "honesty" or not any(each.quote in q or q in each.quote for q in asked)
    ]


def _price_check(fresh: list[Check], asked: list[str], column: str) -> list[Check]:
    """Returns the check of a price list that the model has left out, if one was asked for."""
    sentences = (each.strip() for text in asked for each in re.split(r"(?<=[.!?。])\s|\n", text))
    # A sentence with a number in it tells one price, and does not ask for answers from a list.
    quotes = [
        each
        for each in sentences
        if table_rows.PRICE.search(each) and not re.search(r"(?<!\S)\W?\d", each)
    ]
    quotes += [each.quote for each in fresh if each.from_files]
    if not quotes:
        return []
    expected = tr("It gives each price as its files do.")
    seed = secrets.randbits(31)
    return [Check(kind="chat", quote=quotes[0], expected=expected, column=column, seed=seed)]


def _checks_to_retry(
    definition: Definition, material: Material, answer: Checks, fresh: list[Check]
) -> list[Check]:
    """Returns the failed checks that must be run again.

    Only a later request from the owner withdraws one, so a rerun cannot pass by skipping it.
    """
    withdrawn = {each.number for each in answer.withdrawn if find(each.quote, material.asked_since)}
    new_buttons = [f for f in fresh if _has_label_missing_from(material.failed_on or definition, f)]

    def is_replaced(check: Check) -> bool:
        """Tells whether its buttons were renamed, and a new check tests the same request."""
        return _has_label_missing_from(definition, check) and any(
            f.quote == check.quote and not _has_label_missing_from(definition, f)
            for f in new_buttons
        )

    return [
        check.model_copy(update={"is_retried": True})
        for number, check in enumerate(material.failed, 1)
        if number not in withdrawn and not is_replaced(check)
    ]


def _has_label_missing_from(definition: Definition, check: Check) -> bool:
    page = orjson.dumps([screen.model_dump() for screen in definition.page]).decode().casefold()
    return any(press.label.casefold() not in page for press in check.presses)
