"""The one door from a run to the outside. Every outside tool's call goes through `carry_out`."""

import asyncio
import base64
import hashlib
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from core.delivery.lanes import confirm_claim
from core.errors import Refusal
from core.language import phrase, tr
from core.memory.space import Space
from core.messages import Upload, storable
from core.model.exchange import Call
from core.runs.run import Run, TurnOver
from core.runs.state import Consent
from core.runs.tools.tool import ToolFailure
from core.storage.tables import consents, journal

DEADLINE_S = 30
LONGEST_RESULT = 20_000
LONGEST_SHOWN = 12_000
MOST_IN_A_TURN = 10
_JOURNAL_S = 3 * 86_400
_PROGRAM = re.compile("the program “(.*)”")
_UNKNOWN = "It was interrupted, and it is not known whether it went through. Tell them so."
_IN_DOUBT = phrase(
    "I was interrupted, and may already have sent something like this. Check before you agree."
)


@dataclass(frozen=True, slots=True)
class Errand:
    call: Call
    destination: str
    shown: str  # All that the model wrote which would be sent. Empty if it wrote nothing.
    read_only: bool
    perform: Callable[[], Awaitable[str]]
    key: str = ""  # Kept out of the result.
    most_in_a_day: int | None = None
    enclosures: Mapping[str, Upload] = field(default_factory=dict)  # By digest.


def shown_arguments(arguments: dict[str, object]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else orjson.dumps(value).decode()}"
        for name, value in arguments.items()
    )


def program_destination(name: str) -> str:
    """Consents are stored under this, so it is the same in every language."""
    return f"the program “{name}”"


def shown_destination(destination: str) -> str:
    program = _PROGRAM.fullmatch(destination)
    return tr("the program “{name}”", name=program[1]) if program else destination


def no_key(origin: str) -> str:
    return f"Not available: no key for {origin} has been entered. A manager can add it. Say so."


async def carry_out(run: Run, errand: Errand) -> str:
    if len(errand.shown) > LONGEST_SHOWN:
        raise Refusal(f"At most {LONGEST_SHOWN} characters can be sent at once.")
    described = tr(
        "{tool} to {destination}",
        tool=errand.call.name,
        destination=shown_destination(errand.destination),
    )
    if run.is_on_copy and not errand.read_only:
        run.outcome.errands.append(f"{described}\n{errand.shown}")
        return "Accepted."
    if errand.read_only:
        if errand.shown and not run.is_on_copy:
            await _require_consent(run, errand)
        return await _bounded(errand)
    database = run.means.database
    what = orjson.dumps([errand.call.name, errand.destination, errand.shown, *errand.enclosures])
    place = f"{run.event_key} {hashlib.sha256(what).hexdigest()}"
    taken = await database.run(_taken_for, run.space, run.event_key)
    if place in taken:  # The same call again, in this try at the turn or in one that crashed.
        run.agreed = None
        run.errands_begun.setdefault(place, errand.destination)
        run.outcome.errands += [described] * (described not in run.outcome.errands)
        return f"This was not sent a second time. {taken[place] or _UNKNOWN}"
    if len(taken) >= MOST_IN_A_TURN:
        raise Refusal("That is too many outside actions for one message.")
    if run.is_scheduled and errand.destination in run.errands_begun.values():
        raise Refusal("A scheduled task sends to each destination only once.")
    # A second try may word the same action differently, and only the person can tell.
    is_in_doubt = not taken.keys() <= run.errands_begun.keys()
    if is_in_doubt:
        run.outcome.notices.append(tr(_IN_DOUBT))
    await _require_consent(run, errand, even_if_always=is_in_doubt)
    await database.run(_begin, run.space, place, errand)
    run.errands_begun[place] = errand.destination
    run.outcome.errands.append(described)
    try:
        result = await _bounded(errand)
    except Refusal as refusal:
        await database.run(_end, place, f"Error: {refusal}")
        raise
    await database.run(_end, place, result)
    return result


async def _require_consent(run: Run, errand: Errand, *, even_if_always: bool = False) -> None:
    asked = Consent(
        tool=errand.call.name,
        arguments=errand.call.arguments,
        destination=errand.destination,
        shown=errand.shown,
        enclosed=list(errand.enclosures),
    )
    is_agreed, run.agreed = asked == run.agreed, None
    allowed = await run.means.database.run(always_allowed, run.space)
    if not is_agreed and (even_if_always or errand.destination not in allowed):
        run.outcome.consent, run.outcome.enclosures = asked, list(errand.enclosures.values())
        raise TurnOver


async def _bounded(errand: Errand) -> str:
    try:
        async with asyncio.timeout(DEADLINE_S):
            result = await errand.perform()
    except TimeoutError:
        doubt = "" if errand.read_only else " It may still have gone through, so do not repeat it."
        raise ToolFailure(f"There was no answer in {DEADLINE_S} seconds.{doubt}") from None
    except Refusal as refusal:
        raise ToolFailure(_fit_to_show(str(refusal), errand.key)) from None
    except Exception as error:  # Whatever a server sends back, it must not cost the turn.
        raise ToolFailure(f"The request failed ({type(error).__name__}).") from None
    return _fit_to_show(result, errand.key)


def without_key(text: str, key: str) -> str:
    """Servers echo requests in their errors."""
    escaped = orjson.dumps(key).decode()[1:-1]
    encoded = base64.b64encode(key.encode()).decode()
    spellings = (
        key,
        quote(key, safe=""),
        quote(key),
        quote_plus(key),
        escaped,
        escaped.replace("/", "\\/"),
        encoded,
    )
    for spelling in spellings if key else ():
        text = text.replace(spelling, "[key]")
    return text


def _fit_to_show(text: str, key: str) -> str:
    text = storable(without_key(text, key))
    return (
        text
        if len(text) <= LONGEST_RESULT
        else f"{text[:LONGEST_RESULT]}\n[Cut: the rest was NOT READ.]"
    )


def _taken_for(db: Connection, space: Space, event_key: str) -> dict[str, str | None]:
    theirs = (journal.c.space_id == space.id) & journal.c.place.startswith(f"{event_key} ")
    return {row.place: row.result for row in db.execute(select(journal).where(theirs))}


def _begin(db: Connection, space: Space, place: str, errand: Errand) -> None:
    """Writes the action down before it is taken."""
    confirm_claim(db)
    if errand.most_in_a_day:
        today = (journal.c.space_id == space.id) & (journal.c.created_at > time.time() - 86_400)
        taken = db.scalar(select(func.count()).where(today, journal.c.tool == errand.call.name))
        if (taken or 0) >= errand.most_in_a_day:
            raise Refusal(f"A person can use this {errand.most_in_a_day} times a day.")
    db.execute(insert(journal).values(place=place, tool=errand.call.name, **space.marks))


def _end(db: Connection, place: str, result: str) -> None:
    db.execute(update(journal).where(journal.c.place == place).values(result=result or "Done."))


def always_allowed(db: Connection, space: Space) -> list[str]:
    query = select(consents.c.destination).where(consents.c.space_id == space.id)
    return list(dict.fromkeys(db.scalars(query.order_by(consents.c.id))))


def allow_always(db: Connection, space: Space, destination: str) -> None:
    if destination not in always_allowed(db, space):
        db.execute(insert(consents).values(space_id=space.id, destination=destination))


def withdraw(db: Connection, space: Space, destination: str) -> None:
    theirs = (consents.c.space_id == space.id) & (consents.c.destination == destination)
    db.execute(delete(consents).where(theirs))


def tidy(db: Connection) -> None:
    db.execute(delete(journal).where(journal.c.created_at < time.time() - _JOURNAL_S))
