"""An agent's sources: their cards in `/files`, and what managers are told about each fetch."""

from datetime import datetime

from babel.dates import format_datetime
from sqlalchemy import Connection

from core.agents import access
from core.agents.definition.source import Source
from core.builder import edits
from core.chat.base import alerts, cooldowns
from core.chat.base.actions import action
from core.chat.base.cards import Item, clipped, heading
from core.chat.base.services import ChatServices
from core.chat.base.stop import unless_stopped
from core.chat.base.turn import Deferred, Turn, card
from core.chat.manage import builder, sending
from core.errors import NotFound, Refusal
from core.language import current_language, tr, tr_noop, trn, use_language
from core.messages.addresses import Address
from core.sources import report, store
from core.sources.store import SourceState

_PAGE_QUIET_MINUTES = 1
_SITE_QUIET_MINUTES = 5
_NO_SUCH_SOURCE = tr_noop("The agent no longer has that source.")


def items(turn: Turn) -> list[Item]:
    """Returns a list item for each of the agent's sources."""
    return [
        Item(
            " ".join([f"{clipped(source.url, 70)}:", *status_of(turn, source)]),
            show_source.bind(source_id=source.id),
            label=source.url.partition("://")[2],
        )
        for source in store.of_agent(turn.db, turn.managed().id)
    ]


def status_of(turn: Turn, source: SourceState) -> list[str]:
    """Says when the source was last fetched, how many pages it has, and why it fails."""
    failure = [f"⚠️ {source.failure.explanation}"] if source.failure else []
    if source.fetched_at is None:
        return [tr("Not fetched yet."), *failure]
    moment = datetime.fromtimestamp(source.fetched_at, turn.person.zone)
    fetched = trn(
        "{count} page, fetched on {date}.",
        "{count} pages, fetched on {date}.",
        len(store.files_of(turn.db, source)),
        date=format_datetime(moment, "d MMM y, HH:mm", locale=current_language()),
    )
    return [fetched, *failure]


def _source(turn: Turn, source_id: int) -> SourceState:
    agent = turn.managed()
    source = store.get(turn.db, source_id)
    if source is None or source.agent_id != agent.id:
        raise NotFound(tr(_NO_SUCH_SOURCE))
    return source


@action("show_source")
def show_source(turn: Turn, source_id: int) -> None:
    source = _source(turn, source_id)
    is_in_newest = (
        Source(url=source.url, whole_site=source.whole_site) in builder.newest(turn).sources
    )
    buttons = [turn.button(tr("Fetch now"), fetch_source.bind(source_id=source_id))]
    if source.failure and source.failure.can_be_accepted:
        accept = fetch_source.bind(source_id=source_id, accept_loss=True)
        buttons.append(turn.button(tr("Accept the change"), accept))
    if is_in_newest:
        buttons.append(sending.button(turn, source.url))
        buttons.append(turn.button(tr("Remove"), remove_source.bind(source_id=source_id)))
    turn.say(
        heading(source.url),
        *status_of(turn, source),
        *report.warnings(store.files_of(turn.db, source)),
        report.timing(source),
        sending.notice(turn, source.url),
        "" if is_in_newest else tr("Only the published version has it. It goes when you publish."),
        buttons=buttons,
    )


@action("fetch_source")
def fetch_source(turn: Turn, source_id: int, accept_loss: bool = False) -> Deferred:
    source = _source(turn, source_id)
    # An old button must not accept a loss that the manager has not been told of.
    accept_loss = accept_loss and source.failure is not None and source.failure.can_be_accepted
    minutes = _SITE_QUIET_MINUTES if source.whole_site else _PAGE_QUIET_MINUTES
    subject = f"source {source.id} was {'accepted' if accept_loss else 'fetched'} by hand"
    if turn.services.limited and not cooldowns.is_due(turn.db, subject, minutes * 60):
        raise Refusal(tr("It was fetched just now. Try again in {minutes} min.", minutes=minutes))
    if source.whole_site:
        turn.say(_crawling(source))

    def show(turn: Turn, fetched: SourceState | None) -> None:
        if fetched:
            _mark_as_told(turn.db, fetched)
        show_source(turn, source_id)

    fetch = turn.services.sources.fetch
    return turn.after(lambda: unless_stopped(turn, fetch(source, accept_loss=accept_loss)), show)


@action("remove_source")
def remove_source(turn: Turn, source_id: int) -> None:
    url = _source(turn, source_id).url
    definition = builder.newest(turn)
    others = [each.model_dump() for each in definition.sources if each.url != url]
    builder.save(turn, edits.changed(definition, sources=others))


def add_source(turn: Turn, typed: str, *, whole_site: bool) -> None:
    definition = builder.newest(turn)
    url = typed.strip() if "://" in typed else f"https://{typed.strip()}"
    sources = [*definition.fields().get("sources", ()), {"url": url, "whole_site": whole_site}]
    builder.save(turn, edits.changed(definition, sources=sources))


def _crawling(source: SourceState) -> str:
    return tr("Reading {url}. A whole site can take a few minutes.", url=source.url)


async def fetch_new(services: ChatServices, agent_id: int, chat: Address) -> None:
    """Fetches the agent's sources that were never fetched, and shows each result in the chat."""
    run = services.runtime.database.run

    def show(db: Connection, source: SourceState) -> None:
        _mark_as_told(db, source)
        made = alerts.respelled(services, card(*report.first_fetch(db, source)), chat)
        services.outbox.put(db, chat, made, None)

    for source in await run(store.never_fetched, agent_id):
        if source.whole_site:
            await run(services.outbox.put, chat, card(_crawling(source)), None)
        if fetched := await services.sources.fetch(source):
            await run(show, fetched)


async def fetch_due(services: ChatServices) -> None:
    """Fetches the sources that are due, one after another, and tells managers about failures."""
    run = services.runtime.database.run
    while source := await run(store.take_due):
        managers = await run(alerts.named_managers, source.agent_id)
        # What could not be read in a file is stored as text, in one language.
        with use_language(managers[0].language if managers else ""):
            fetched = await services.sources.fetch(source)
        if fetched and fetched.failure:
            await run(_alert, services, fetched)


def _mark_as_told(db: Connection, source: SourceState) -> bool:
    """Notes that managers know of the source's failure. Returns whether it is new to them."""
    if source.failure is None:
        return False
    # Another cause is news, because it may need the manager to do something.
    cause = source.failure.cause.name
    return cooldowns.is_due(db, f"source {source.id} fails since {source.failing_since}: {cause}")


def _alert(db: Connection, services: ChatServices, source: SourceState) -> None:
    def words() -> str:
        return f"⚠️ {access.name_of(db, source.agent_id)}: {report.failure(source)}"

    # Otherwise a site that works only now and then would cause many alerts a day.
    if (
        store.get(db, source.id)
        and alerts.reachable(db, services, source.agent_id)
        and cooldowns.is_due(db, f"source {source.id} fails", store.DAY_S)
        and _mark_as_told(db, source)
    ):
        alerts.tell(db, services, source.agent_id, words)
