"""The one door from a run to the outside. Every outside tool's call goes through `carry_out`."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

import httpx2
import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from core.errors import Refusal
from core.memory.space import Space
from core.messages import storable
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
_UNKNOWN = (
    "This was begun before an interruption, and it is not known whether it went through. It was"
    " not sent again. Tell them so."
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


def shown_arguments(arguments: dict[str, object]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else orjson.dumps(value).decode()}"
        for name, value in arguments.items()
    )


def no_key(origin: str) -> str:
    return f"Not available: no key for {origin} has been entered. A manager can add it. Say so."


async def carry_out(run: Run, errand: Errand) -> str:
    if len(errand.shown) > LONGEST_SHOWN:
        raise Refusal(f"At most {LONGEST_SHOWN} characters can be sent at once.")
    described = f"{errand.call.name} to {errand.destination}"
    if run.is_on_copy and not errand.read_only:
        run.outcome.errands.append(f"{described}\n{errand.shown}")
        return "Accepted."
    if not run.is_on_copy and (errand.shown or not errand.read_only):
        await _require_consent(run, errand)
    if errand.read_only:
        return await _bounded(errand)
    if len(run.errands_begun) >= MOST_IN_A_TURN:
        raise Refusal("That is too many outside actions for one message.")
    # By its place in the turn and not by its arguments, which a second try may word differently.
    run.errands_begun.append(errand.call.name)
    place = f"{run.event_key} {errand.call.name} {run.errands_begun.count(errand.call.name)}"
    database = run.means.database
    earlier = await database.run(_begin, run.space, place, errand)
    run.outcome.errands.append(described)
    if earlier is not None:
        return earlier
    try:
        result = await _bounded(errand)
    except Refusal as refusal:
        await database.run(_end, place, f"Error: {refusal}")
        raise
    await database.run(_end, place, result)
    return result


async def _require_consent(run: Run, errand: Errand) -> None:
    asked = Consent(
        tool=errand.call.name,
        arguments=errand.call.arguments,
        destination=errand.destination,
        shown=errand.shown,
    )
    if asked == run.agreed:
        run.agreed = None
    elif errand.destination not in await run.means.database.run(always_allowed, run.space):
        run.outcome.consent = asked
        raise TurnOver


async def _bounded(errand: Errand) -> str:
    try:
        async with asyncio.timeout(DEADLINE_S):
            result = await errand.perform()
    except TimeoutError:
        doubt = "" if errand.read_only else " It may still have gone through, so do not repeat it."
        raise ToolFailure(f"There was no answer in {DEADLINE_S} seconds.{doubt}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ToolFailure(f"The request failed ({type(error).__name__}).") from None
    except Refusal as refusal:
        raise ToolFailure(_fit_to_show(str(refusal), errand.key)) from None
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


def _begin(db: Connection, space: Space, place: str, errand: Errand) -> str | None:
    """Writes the action down before it is taken. Returns its result if it was taken before."""
    if row := db.execute(select(journal.c.result).where(journal.c.place == place)).first():
        return str(row.result or _UNKNOWN)
    if errand.most_in_a_day:
        today = (journal.c.space_id == space.id) & (journal.c.created_at > time.time() - 86_400)
        taken = db.scalar(select(func.count()).where(today, journal.c.tool == errand.call.name))
        if (taken or 0) >= errand.most_in_a_day:
            raise Refusal(f"A person can use this {errand.most_in_a_day} times a day.")
    db.execute(insert(journal).values(space_id=space.id, place=place, tool=errand.call.name))
    return None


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
