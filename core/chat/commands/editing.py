"""An agent's definition at a glance, and the ways to change it by hand."""

import time
from typing import Any

from core.agents.definition.agent import Definition
from core.agents.definition.part import validated
from core.agents.definition.schedule import Schedule
from core.builder import builds, folder, own_schedules
from core.chat import building
from core.chat.actions import action
from core.chat.commands import tools
from core.chat.commands.canvas import remove_output, show_canvas
from core.chat.commands.reminders import when
from core.chat.drawing import Item, Texts, clipped, heading, quote, show_list
from core.chat.turn import Turn
from core.errors import Refusal
from core.language import tr
from core.messages import Text, Upload
from core.people import person as persons
from core.runs import schedules


@action
def show_definition(turn: Turn, skip: int = 0) -> None:
    definition = building.newest(turn)
    items = [
        *(
            Item(
                tr("Tool {description}", description=tools.described(turn, t)),
                tools.show_tool,
                {"name": t.name},
            )
            for t in definition.tools
        ),
        *(
            Item(
                tr("Schedule {description}", description=_schedule(turn, s)),
                show_schedule,
                {"name": s.name},
            )
            for s in definition.schedules
        ),
    ]
    texts: Texts = [
        heading(
            tr("{name}, version {version}", name=definition.name, version=turn.managed().newest)
        ),
        quote(clipped(definition.instructions, 400)),
        *(
            Text(clipped(h.description, 100), label=tr("Helper {name}:", name=h.name))
            for h in definition.helpers
        ),
        tr(
            "To change anything else by hand, edit {file} and send it to the builder.",
            file=folder.MANIFEST,
        ),
    ]
    buttons = [
        turn.button(tr("Flow and outputs"), show_canvas),
        turn.button(tr("Get {file}", file=folder.MANIFEST), send_manifest),
    ]
    if definition.outputs and not definition.flow:
        buttons.append(turn.button(tr("Remove its output"), remove_output))
    show_list(turn, texts, items[skip:], buttons, more=show_definition, skip=skip)


def _schedule(turn: Turn, schedule: Schedule) -> str:
    recipient_id = schedules.recipients(turn.db, turn.managed().id).get(schedule.name)
    recipient = persons.by_id(turn.db, recipient_id)
    if recipient is None:
        return tr("{name}: goes to nobody", name=schedule.name)
    next_at = schedule.next_after(time.time(), recipient.time_zone)
    timing = schedule.model_copy(update={"time_zone": schedule.zone(recipient.time_zone).key})
    return tr(
        "{name}: {when}, to {person}",
        name=schedule.name,
        when=when(turn, timing, next_at),
        person=recipient.label,
    )


def _named(turn: Turn, name: str) -> Schedule:
    for schedule in building.newest(turn).schedules:
        if schedule.name == name:
            return schedule
    raise Refusal(tr("There is no such schedule. It may have been changed."))


@action
def show_schedule(turn: Turn, name: str) -> None:
    schedule = _named(turn, name)
    taking = turn.button(tr("Send it to me"), take_schedule, name=name)
    turn.say(f"{_schedule(turn, schedule)}.", quote(schedule.text), buttons=[taking])


@action
def take_schedule(turn: Turn, name: str) -> None:
    schedule, account = _named(turn, name), turn.person.chat_for(turn.event.sender)
    own_schedules.assign(turn.db, turn.managed(), turn.person, account, schedule)
    turn.say(f"{_schedule(turn, schedule)}.")


@action
def send_manifest(turn: Turn) -> None:
    turn.upload(Upload(folder.MANIFEST, folder.manifest_of(turn.db, turn.managed())))


def offer_manifest(turn: Turn, content: bytes) -> None:
    try:
        definition = folder.parse(content).definition
    except Refusal as refusal:
        raise Refusal(
            tr("{file}: {reason}. The agent stays as it was.", file=folder.MANIFEST, reason=refusal)
        ) from None
    changes = builds.differences(builds.current(turn.db, turn.managed()), definition)
    if not changes:
        raise Refusal(
            tr("That {file} is the same as the agent, so nothing changed.", file=folder.MANIFEST)
        )
    texts = [
        tr("Build from this {file}? {changes}", file=folder.MANIFEST, changes=changes),
        tr("Access, lessons and files stay as they are."),
    ]
    turn.confirm(texts, tr("Build it"), build_manifest, fields=definition.fields())


@action
def build_manifest(turn: Turn, fields: dict[str, Any]) -> None:
    building.save(turn, validated(Definition, fields))
