"""`/edit`: shows a summary of an agent's definition, and the ways to change it by hand."""

from core.agents.definition.agent import Definition
from core.agents.definition.schedule import Schedule
from core.builder import builds, folder, parts
from core.builder.bindings import Sent
from core.builder.history import History
from core.chat.base.actions import BoundAction, action
from core.chat.base.attachments import fetch
from core.chat.base.cards import Item, Texts, clipped, heading, quote, show_list
from core.chat.base.stop import unless_stopped
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import builder, destinations, event_secrets, tools
from core.chat.manage.canvas import remove_output, show_canvas
from core.errors import Refusal
from core.language import tr
from core.messages.cards import Button, Text, Upload
from core.messages.events import Attachment


@action("show_definition")
def show_definition(turn: Turn, skip: int = 0) -> None:
    definition = builder.newest(turn)
    items = [
        *(
            Item(
                tr("Tool {description}", description=tools.described(turn, t)),
                tools.show_tool.bind(name=t.name),
                label=t.name,
            )
            for t in definition.tools
        ),
        *(_item_of(turn, part, definition) for part in destinations.in_force(turn)),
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
    show_list(turn, texts, items[skip:], buttons, more=show_definition.bind, skip=skip)


def _item_of(turn: Turn, part: Sent, draft: Definition) -> Item:
    described = _describe_with_draft(turn, part, draft)
    if isinstance(part, Schedule):
        text = tr("Schedule {description}", description=described)
        return Item(text, show_schedule.bind(name=part.name), label=f"⏰ {part.name}")
    return Item(
        tr("Event {description}", description=described),
        show_event.bind(name=part.name),
        label=f"🔔 {part.name}",
    )


def _describe_with_draft(turn: Turn, part: Sent, draft: Definition) -> str:
    """Describes a schedule or an event as it works now, and what publishing will do to it."""
    described = destinations.described(turn, part)
    drafted = draft.zoned_schedules if isinstance(part, Schedule) else draft.events
    if part in drafted:
        return described
    if any(each.name == part.name for each in drafted):
        return tr("{schedule} (it changes when you publish)", schedule=described)
    return tr("{schedule} (it stops when you publish)", schedule=described)


@action("show_schedule")
def show_schedule(turn: Turn, name: str) -> None:
    _show(turn, destinations.named(turn, "schedule", name), destinations.take_schedule.bind(name))


@action("show_event")
def show_event(turn: Turn, name: str) -> None:
    event = destinations.named(turn, "event", name)
    _show(turn, event, destinations.take_event.bind(name), event_secrets.secret_button(turn, name))


def _show(turn: Turn, part: Sent, take: BoundAction, *buttons: Button) -> None:
    texts: Texts = [f"{_describe_with_draft(turn, part, builder.newest(turn))}.", quote(part.text)]
    if part.to == "manager":
        buttons = (turn.button(tr("Send it to me"), take), *buttons)
    elif part.to == "chat":
        texts.append(destinations.how_to_choose_a_chat())
    turn.say(*texts, buttons=buttons)


@action("send_manifest")
def send_manifest(turn: Turn) -> None:
    turn.upload(Upload(folder.MANIFEST, folder.manifest_of(turn.db, turn.managed())))


def offer_manifest(turn: Turn, attachment: Attachment) -> Deferred:
    """Reads an uploaded agent.yaml, and asks whether to build from it."""
    agent = turn.managed()
    services = turn.services

    async def read() -> tuple[Definition, History]:
        fetched = await fetch(turn, [attachment])
        if not fetched.uploads:
            raise Refusal(" ".join(fetched.lost))
        try:
            manifest = await services.manifests.read(fetched.uploads[0].content)
        except Refusal as refusal:
            failed = tr("{file}: {reason}. The agent stays as it was.")
            raise Refusal(failed.format(file=folder.MANIFEST, reason=refusal)) from None
        history = History(agent, manifest.based_on)
        while await services.runtime.database.run(history.read_more):
            pass
        return manifest.definition, history

    def offer(turn: Turn, found: tuple[Definition, History]) -> Deferred | None:
        if turn.managed().newest != agent.newest:
            return offer_manifest(turn, attachment)  # A new build may have made the file stale.
        _offer_definition(turn, *found)
        return None

    return turn.after(lambda: unless_stopped(turn, read()), offer)


def _offer_definition(turn: Turn, definition: Definition, history: History) -> None:
    before = builds.current(turn.db, turn.managed())
    changes = builds.describe_changes(before, definition)
    if not changes:
        raise Refusal(
            tr("That {file} is the same as the agent, so nothing changed.", file=folder.MANIFEST)
        )
    history.refuse_if_stale(turn.db, turn.person)
    texts = [
        tr("Build from this {file}? {changes}", file=folder.MANIFEST, changes=changes),
        parts.read_only_warning(before, definition),
        tr("Access, lessons and files stay as they are."),
    ]
    builder.ask_to_build(turn, texts, tr("Build it"), definition, history.based_on)
