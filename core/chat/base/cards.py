"""Helpers for drawing cards: headings, lists, invitation links and schedule times."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from babel.dates import format_datetime
from babel.lists import format_list

from core.agents import own_bots
from core.agents.definition.schedule import Timing
from core.chat.base.actions import BoundAction, Runnable
from core.chat.base.repetition import describe_repetition
from core.chat.base.turn import Turn
from core.language import current_language, tr
from core.messages.cards import Button, Text, distinct_labels
from core.people.destinations import shown_destination
from core.runs.external import readable
from core.runs.pause import Consent
from core.storage import installation

PAGE = 10

Texts = list[Text | str]


@dataclass(frozen=True, slots=True)
class Item:
    """One line of a list, with a button that is named after it."""

    text: str
    opens: Runnable
    agent_id: int | None = None  # The item's agent, if that is not the turn's agent.
    label: str = ""  # Its button's, if that is not the start of its text.


def heading(text: str) -> Text:
    return Text(text, "heading")


def quote(text: str) -> Text:
    return Text(text, "quote")


def clipped(text: str, length: int) -> str:
    """Returns the text as one line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def with_hidden_shown(text: str) -> str:
    """Replaces invisible characters with their code points, such as `<U+200B>`.

    Otherwise a model could hide data in them, and the person would send more than they can see.
    """
    hidden = ("Cc", "Cf", "Co", "Cn")

    def is_hidden(c: str) -> bool:
        is_selector = "VARIATION SELECTOR" in unicodedata.name(c, "")
        return c != "\n" and (is_selector or unicodedata.category(c) in hidden)

    return "".join(f"<U+{ord(c):04X}>" if is_hidden(c) else c for c in text)


def confirmation_of(asked: Consent) -> Texts:
    """Returns the texts that ask a person to confirm one call."""
    title = with_hidden_shown(asked.title or readable.name_of(asked.tool))
    destination = shown_destination(asked.destination)
    return [
        heading(tr("Please confirm: {title}", title=title)),
        quote(with_hidden_shown(asked.shown)),
        tr("This goes to {destination}, outside this chat.", destination=destination),
        readable.identity_notice(asked.identity),
    ]


def show_list(
    turn: Turn,
    texts: Sequence[Text | str],
    items: Sequence[Item],
    buttons: Sequence[Button] = (),
    *,
    more: Callable[[int], BoundAction],
    skip: int,
) -> None:
    """Shows a page of a list. `items` begins at `skip`, and `more` shows another page."""
    page = items[:PAGE]
    lines = [f"• {clipped(item.text, 300)}" for item in page]
    named = [
        turn.button(label, item.opens, agent_id=item.agent_id or turn.agent_id)
        for item, label in zip(
            page, distinct_labels([e.label or e.text for e in page]), strict=True
        )
    ]
    has_more = len(items) > PAGE
    more_buttons = [turn.button(tr("More"), more(skip + PAGE))] if has_more else []
    turn.say(*texts, *lines, buttons=[*named, *more_buttons, *buttons])


def how_to_open(turn: Turn, payload: str) -> list[Text]:
    """Returns each messenger's link or command with which to open an agent or an invitation."""
    links = installation.get_lines(turn.db, "start_link")
    commands = installation.get_lines(turn.db, "start_command")
    if turn.agent_id and (bot := own_bots.of_agent(turn.db, turn.agent_id)):
        links = [f"{bot.link}?start="]
    texts = [Text(link + payload, "link") for link in links]
    if commands or not links:
        lead = tr("Or, in the workspace, they send:") if links else tr("To open it, they send:")
        texts += [Text(lead), *(Text(each + payload, "code") for each in commands or ["/start "])]
    return texts


def describe_timing(turn: Turn, timing: Timing, next_at: float | None = None, *later: float) -> str:
    """Describes how a schedule repeats, when it next runs, and any `later` times."""
    if next_at is None:
        return tr("not again")
    zone, language = timing.zone(turn.space_owner.time_zone), current_language()
    first, *others = (datetime.fromtimestamp(each, zone) for each in (next_at, *later))
    next_run = f"{format_datetime(first, 'EEE d MMM y, HH:mm', locale=language)} ({zone})"
    if not timing.cron:
        return next_run
    if others:
        is_same_time = all(each.time() == first.time() for each in others)
        pattern = "d MMM y" if is_same_time else "d MMM y, HH:mm"
        dates = [format_datetime(each, pattern, locale=language) for each in others]
        next_run = tr(
            "{date}, then on {dates}", date=next_run, dates=format_list(dates, locale=language)
        )
    repeats = describe_repetition(timing.cron, timing.every)
    return tr("{repeats}, next on {date}", repeats=repeats, date=next_run)
