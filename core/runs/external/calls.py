"""Makes a run's external calls. Every external tool's call goes through `perform_call`."""

import asyncio
import hashlib
import json
import re
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import orjson
from sqlalchemy import Connection

from core.agents import confirmed_lookups
from core.agents.definition.tools import AnyTool, IdentityField, is_look_up
from core.errors import Refusal
from core.language import tr, tr_noop
from core.memory import history
from core.memory.space import Space
from core.messages.cards import Upload
from core.messages.text import storable
from core.model.types import ToolCall
from core.people.destinations import shown_destination
from core.runs.external import consents, journal, readable
from core.runs.pause import Consent
from core.runs.results import NeedsConsent
from core.runs.run import Run
from core.runs.servers.faults import Fault, ServerFault, as_fault
from core.runs.transcript import made_call

DEADLINE_S = 30
LONGEST_RESULT = 20_000
LONGEST_SHOWN = 12_000
MOST_IN_A_TURN = 10
_LONGEST_EVIDENCE = 2000
_UNKNOWN = "It was interrupted, and it is not known whether it went through. Tell them so."
_NOT_RUN = "This is a test, in which this look-up is not run. You have no result, so say so."
# A backslash is matched only so that it is skipped. Escapes of ASCII characters stay.
_JSON_ESCAPES = re.compile(r"(\\\\)|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
_IN_DOUBT = tr_noop(
    "I was interrupted, and may already have sent something like this. Check before you agree."
)


@dataclass(frozen=True, slots=True)
class ExternalCall:
    """A call to an external service: a look-up, which only reads, or a change."""

    tool_call: ToolCall
    title: str  # The name of the action, as it is shown to a person.
    destination: str
    shown: str  # Everything the model wrote that would be sent. Empty if it wrote nothing.
    perform: Callable[[], Awaitable[str]]
    look_up: str = ""  # The tool's fingerprint if the call is a look-up. Empty for a change.
    tool: str = ""  # Its name in the definition, if its managers should hear that it fails.
    identity: Sequence[IdentityField] = ()  # What the destination is told about the person.
    redact: Callable[[str], str] = str  # Removes the call's secret key from a result.
    most_in_a_day: int | None = None
    enclosures: Mapping[str, Upload] = field(default_factory=dict)  # The attached files, by digest.

    @property
    def described(self) -> str:
        destination = shown_destination(self.destination)
        return tr("{tool} to {destination}", tool=self.tool_call.name, destination=destination)


def look_up_of(tool: AnyTool, part: str = "", *, is_hinted: bool = False) -> str:
    """Returns the tool's fingerprint if it is a look-up, or "" if it makes changes."""
    return (
        confirmed_lookups.fingerprint(tool, part)
        if is_look_up(tool, part, is_hinted=is_hinted)
        else ""
    )


async def perform_call(run: Run, call: ExternalCall) -> str | NeedsConsent:
    """Makes the call and returns its result, or returns NeedsConsent if the person must agree."""
    if len(call.shown) > LONGEST_SHOWN:
        raise Refusal(f"At most {LONGEST_SHOWN} characters can be sent at once.")
    result: str | NeedsConsent
    if run.context.is_on_copy:
        result = await _on_copy(run, call)
    else:
        result = await (_look_up if call.look_up else _change)(run, call)
    if isinstance(result, str):
        run.addresses.add_result(result)
    return result


async def _on_copy(run: Run, call: ExternalCall) -> str:
    """Handles a call in an evaluation. Only a confirmed look-up is really made."""
    if await run.external.is_confirmed_lookup(call.look_up):
        result = await _perform_with_deadline(run, call)
        run.state.looked_up.append(f"{call.tool_call.name}: {result[:_LONGEST_EVIDENCE]}")
        return result
    run.state.calls_made.append(f"{call.described}\n{call.shown}")
    run.state.has_unrun_look_up |= bool(call.look_up)
    return _NOT_RUN if call.look_up else "Accepted."


async def _look_up(run: Run, call: ExternalCall) -> str | NeedsConsent:
    if needed := await _consent_needed(run, call):
        return needed
    await run.space.call(_begin, f"look-up {secrets.token_hex(12)}", call)
    return await _perform_with_deadline(run, call)


async def _change(run: Run, call: ExternalCall) -> str | NeedsConsent:
    """Makes a call that changes something. The journal keeps a retried turn from repeating it."""
    described = call.described
    identity = orjson.dumps(
        [
            call.tool_call.name,
            call.destination,
            call.shown,
            *call.enclosures,
        ]
    )
    key = f"{run.context.input.event_key} {hashlib.sha256(identity).hexdigest()}"
    journalled = await run.space.call(journal.changes_for, run.context.input.event_key)
    if key in run.state.calls_declined and not run.context.schedule_id:
        return NeedsConsent(_consent_for(call), list(call.enclosures.values()))
    if key in journalled:  # The call was already made, in this attempt or in one that crashed.
        run.state.agreed = None
        run.state.calls_begun.setdefault(key, call.destination)
        if described not in run.state.calls_made:
            run.state.calls_made.append(described)
        return f"This was not sent a second time. {journalled[key] or _UNKNOWN}"
    if len(journalled) >= MOST_IN_A_TURN:
        raise Refusal("That is too many outside actions for one message.")
    if run.context.schedule_id and call.destination in run.state.calls_begun.values():
        raise Refusal("A scheduled task sends to each destination only once.")
    # A retry may phrase the same action differently, and only the person can recognise that.
    is_in_doubt = not journalled.keys() <= run.state.calls_begun.keys()
    if is_in_doubt:
        run.state.notices.append(tr(_IN_DOUBT))
    if needed := await _consent_needed(run, call, even_for_a_task=is_in_doubt):
        return needed
    await run.space.call(_begin, key, call)
    run.state.calls_begun[key] = call.destination
    run.state.calls_made.append(described)
    try:
        result = await _perform_with_deadline(run, call)
    except asyncio.CancelledError:  # The turn was stopped, and the next must know of the call.
        unknown = made_call(call.tool_call, _UNKNOWN)
        shown = replace(unknown, arguments="{}") if run.state.has_read_others else unknown
        begun = history.indexed("tool", shown.text, run.context.now)
        run.state.kept_calls.append(replace(begun, is_change=True))
        raise
    except ServerFault as failure:
        await run.space.call(journal.end, key, f"Error: {failure}")
        if failure.fault is Fault.REPORTED:
            run.state.calls_declined.add(key)
        raise
    await run.space.call(journal.end, key, result)
    return result


async def _consent_needed(
    run: Run, call: ExternalCall, *, even_for_a_task: bool = False
) -> NeedsConsent | None:
    """Returns the consent request that ends the turn, or None if the person has already agreed."""
    asked = _consent_for(call)
    agreed, run.state.agreed = run.state.agreed, None
    if agreed and agreed.covers(asked):
        return None

    def is_allowed(db: Connection, space: Space) -> bool:
        covers = partial(consents.covers, db, space, call.destination, call.identity)
        task = None if even_for_a_task else run.context.schedule_id
        # What visitors wrote may be steering the model, and Allow was not given for their data.
        is_routine = call.look_up and not run.state.has_read_others
        return bool(task and covers(task)) or bool(is_routine and covers())

    if await run.space.call(is_allowed):
        return None
    return NeedsConsent(asked, list(call.enclosures.values()))


def _consent_for(call: ExternalCall) -> Consent:
    return Consent(
        tool=call.tool_call.name,
        arguments=call.tool_call.arguments,
        destination=call.destination,
        shown=call.shown,
        enclosed=list(call.enclosures),
        title=call.title,
        is_change=not call.look_up,
        identity=list(call.identity),
    )


def _begin(db: Connection, space: Space, key: str, call: ExternalCall) -> None:
    tool = call.tool_call.name
    most = call.most_in_a_day
    if most and journal.count_today(db, space, tool) >= most:
        raise Refusal(f"A person can use this {most} times a day.")
    journal.begin(db, space, key, tool, call.destination, _as_sent(call))


def _as_sent(call: ExternalCall) -> str:
    return "\n".join(filter(None, [call.shown, readable.identity_notice(call.identity)]))


async def _perform_with_deadline(run: Run, call: ExternalCall) -> str:
    """Performs the call with a deadline, and turns any error into a ServerFault."""
    try:
        async with asyncio.timeout(DEADLINE_S):
            result = await call.perform()
    except TimeoutError:
        failure = ServerFault(Fault.SLOW, f"There was no answer in {DEADLINE_S} seconds.")
    except Exception as error:  # No response from a server may make the whole turn fail.
        failure = as_fault(error)
    else:
        if call.tool:
            run.state.faults |= dict.fromkeys([call.tool, call.tool_call.name])
        return _sanitized(call.redact(result))
    if call.tool:  # Only an error that the tool itself reports is about that one tool.
        is_reported = failure.fault is Fault.REPORTED
        run.state.faults[call.tool_call.name if is_reported else call.tool] = failure.fault
    message = _sanitized(call.redact(str(failure)))
    if failure.fault in (Fault.SLOW, Fault.DOWN, Fault.BROKEN) and not call.look_up:
        message += " It may still have gone through, so check before you repeat it."
    raise ServerFault(failure.fault, message)


def _sanitized(text: str) -> str:
    """Cuts a result to size. JSON escapes become letters, which cost less and can be searched."""
    start = text[: LONGEST_RESULT * len(r"\u0000")]
    shown = storable(
        _JSON_ESCAPES.sub(lambda found: found[1] or json.loads(f'"{found[0]}"'), start)
    )
    is_whole = len(start) == len(text) and len(shown) <= LONGEST_RESULT
    return shown if is_whole else f"{shown[:LONGEST_RESULT]}\n[Cut: the rest was NOT READ.]"
