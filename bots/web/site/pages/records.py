"""The records that people have sent to the staff, as a table and as a week's calendar."""

import time as clock
from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo

from aiohttp import web

from bots.web.site.actions import visitors_form
from bots.web.site.posted import Posted, Query, number_in, seen_in
from bots.web.site.views import AGENT, Values, view, within
from core.agents import access
from core.agents.definition.page import REQUESTS
from core.chat.base.turn import Deferred, Turn
from core.chat.staff import (
    acting,
    blocking,
    desk,
    drafts,
    listing,
    record_actions,
    record_cards,
    replies,
    sending,
)
from core.chat.staff.drafts import Draft
from core.errors import NotFound, Refusal
from core.forms import Field
from core.language import tr
from core.staff import questions, records, wording
from core.staff.entries import Entry
from core.staff.records import StaffRecord, Status, row
from core.staff.view import StaffView

routes = web.RouteTableDef()

_HERE = f"{AGENT}/records"
_ON_A_PAGE = 50
_MOST_IN_A_WEEK = 1000
_USUAL_HOURS = (9, 17)
_DECISIONS: tuple[Status, ...] = ("confirmed", "declined", "done")


def _view_of(turn: Turn) -> StaffView:
    if turn.agent_id and (staff_view := desk.view_of(turn, turn.agent_id)):
        return staff_view
    raise NotFound


@routes.get(_HERE)
@view("records.html", is_for_managers=False)
def show(turn: Turn, query: Query) -> Values:
    staff_view = _view_of(turn)
    definition = acting.live_definition(turn, staff_view.agent_id)
    newest = access.version_numbers(turn.db, staff_view.agent_id)[1]
    unpublished = turn.services.runtime.versions.get(
        turn.db, staff_view.agent_id, newest
    ).definition
    known = [
        *definition.staff_collections,
        *(unpublished.staff_collections if staff_view.is_manager else ()),
    ]
    collections = {each.name: each for each in reversed(known) if staff_view.covers(each)}
    collections = dict(sorted(collections.items(), key=lambda each: (not each[0], each[0])))
    chosen = collections.get(query["of"][1:]) if query.get("of") else None
    shown = [chosen] if chosen else list(collections.values())
    conditions = [staff_view.condition, *([row.collection == chosen.name] if chosen else [])]
    has_calendar = any(each.calendar for each in shown)
    values = {
        "collections": list(collections.values()),
        "chosen": chosen,
        "addable": [each for each in shown if each is not REQUESTS],
        "has_calendar": has_calendar,
        "business_zone": definition.zone,
        "wording": wording,
        "reply_field": record_cards.reply_field(),
        "opened": _opened(turn, staff_view, number_in(query, "open")),
        "week": None,
    }
    if has_calendar and query.get("as") == "week":
        resources = list(
            dict.fromkeys(r for c in shown if c.calendar for r in c.calendar.resources)
        )
        if (resource := query.get("with", "")) in resources:
            conditions.append(row.resource == resource)
        week = _week(turn, conditions, query.get("day", ""), definition.zone)
        return values | week | {"resources": resources, "resource": resource}
    return values | _table(turn, conditions, query)


def _table(turn: Turn, conditions: list[records.Condition], query: Query) -> Values:
    shows_all = bool(query.get("all"))
    total = records.count(turn.db, *conditions, *([] if shows_all else [records.is_open()]))
    skip = within(number_in(query, "skip"), total, _ON_A_PAGE)
    load = records.newest_first if shows_all else records.open_ones
    found = load(turn.db, *conditions, most=_ON_A_PAGE, skip=skip)
    return {"records": found, "shows_all": shows_all, "paging": (skip, total, _ON_A_PAGE)}


def _week(turn: Turn, conditions: list[records.Condition], typed_day: str, zone: tzinfo) -> Values:
    """Returns the bookings of the week of a day, by the day and the hour in which they begin."""
    today = datetime.fromtimestamp(clock.time(), zone).date()
    try:
        day = min(max(date.fromisoformat(typed_day), date(2000, 1, 1)), date(2200, 1, 1))
    except ValueError:
        day = today
    days = [day + timedelta(days=number - day.weekday()) for number in range(8)]
    midnights = [datetime.combine(each, time(), zone).timestamp() for each in days]
    in_week = (
        row.status.in_(records.HOLDING)
        & (row.ends_at > midnights[0])
        & (row.starts_at < midnights[-1])
    )
    found = records.load(turn.db, *conditions, in_week, most=_MOST_IN_A_WEEK + 1)
    cells = defaultdict[tuple[date, int | None], list[StaffRecord]](list)
    for record in sorted(found[:_MOST_IN_A_WEEK], key=lambda each: (each.starts_at, each.resource)):
        assert record.starts_at
        assert record.ends_at
        start = datetime.fromtimestamp(record.starts_at, zone)
        cells[start.date(), start.hour].append(record)
        for later, midnight in zip(days, midnights, strict=True):
            if record.starts_at < midnight < record.ends_at:  # It goes on from the day before.
                cells[later, None].append(record)
    cells = defaultdict(list, {key: held for key, held in cells.items() if key[0] in days[:7]})
    hours = [*_USUAL_HOURS, *(hour for _, hour in cells if hour is not None)]
    carried_over = [None] if any(hour is None for _, hour in cells) else []
    return {
        "week": days[:7],
        "today": today,
        "hours": [*carried_over, *range(min(hours), max(hours) + 1)],
        "cells": cells,
        "earlier": days[0] - timedelta(days=7),
        "later": days[7],
        "is_cut": len(found) > _MOST_IN_A_WEEK,
    }


def _opened(turn: Turn, staff_view: StaffView, record_id: int) -> Values | None:
    if not (
        record := record_id and records.first(turn.db, staff_view.condition, row.id == record_id)
    ):
        return None
    fields = _editable_fields(turn, record)
    return {
        "record": record,
        "history": records.history_of(turn.db, record),
        "alike": len(questions.alike(turn.db, record)),
        "decisions": record_cards.decisions_on(record),
        "fields": fields,
        "seen": seen_in(fields),
    }


def _editable_fields(turn: Turn, record: StaffRecord) -> list[Field]:
    if record.is_request or not record.is_open or record.status == "blocked":
        return []
    try:
        book = acting.staff_book(turn, record.agent_id, record.collection)
    except NotFound:  # The collection has been removed.
        return []
    return [replace(each, value=record.fields.get(each.name, "")) for each in book.form_fields]


def _record(turn: Turn, posted: Posted) -> StaffRecord:
    return desk.record_for_staff(turn, posted.number("id"))


@routes.post(f"{_HERE}/decide")
@visitors_form
def decide(turn: Turn, posted: Posted) -> None:
    record = _record(turn, posted)
    status = next((each for each in _DECISIONS if each == posted["status"]), None)
    if status not in record_cards.decisions_on(record) or record.revision != posted.number(
        "revision"
    ):
        raise Refusal(tr("That has changed meanwhile, so nothing was done. Please start again."))
    assert status
    record_actions.decide(turn, record.id, status, record.revision)


@routes.post(f"{_HERE}/reply")
@visitors_form
def reply(turn: Turn, posted: Posted) -> None:
    text = record_cards.reply_field().read(posted["text"])
    replies.send_reply(turn, text, posted.number("id"))


@routes.post(f"{_HERE}/edit")
@visitors_form
def edit(turn: Turn, posted: Posted) -> None:
    record = _record(turn, posted)
    book = acting.staff_book(turn, record.agent_id, record.collection)
    values = posted.merged_into(_editable_fields(turn, record))
    sending.revise(turn, book, record.id, None, replace(Entry.of(record), values=values))


@routes.post(f"{_HERE}/open")
@visitors_form
def open_dialog(turn: Turn, posted: Posted) -> Deferred | None:
    _view_of(turn)
    match posted["what"]:
        case "add":
            return drafts.begin(turn, Draft(Entry(posted["collection"]), is_by_staff=True))
        case "export":
            return listing.export(turn)
        case "move":
            return record_actions.move(turn, _record(turn, posted).id)
        case "alike":
            record_actions.show_alike(turn, _record(turn, posted).id)
        case "block":
            blocking.ask_to_block(turn, _record(turn, posted).id)
        case _:
            record_actions.ask_to_cancel(turn, _record(turn, posted).id)
    return None


@routes.post(f"{_HERE}/block-time")
@visitors_form
def block_time(turn: Turn, posted: Posted) -> None:
    span = {name: posted[name].replace("T", " ") for name in ("from", "until")}
    listing.block_time(turn, span | {"resource": posted["resource"]}, posted["collection"])
