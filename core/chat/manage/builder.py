"""Handles a manager's message to the builder, builds new versions and starts their scoring."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from core.agents import needs, requests, sharing, versions
from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.agents.definition.part import validated
from core.builder import builds, conversation, history, parts
from core.builder.conversation import BuilderContext, BuilderDraft
from core.builder.parts import Named
from core.chat.base.actions import action
from core.chat.base.cards import clipped
from core.chat.base.progress import ProgressReporter
from core.chat.base.stop import unless_stopped
from core.chat.base.turn import Deferred, Turn, card
from core.chat.manage import next_steps, staff_setup, tool_review
from core.chat.manage.destination_changes import sync_destinations
from core.chat.manage.evaluation.start import score_build
from core.chat.manage.evaluation.text import describe
from core.errors import Refusal
from core.evaluation import evaluations
from core.language import tr, tr_noop
from core.memory import agent_files
from core.messages.cards import Button, Card, Paragraphs, Text
from core.model.types import FailureKind

_MOST_UNMET = 8
_BUILDER = tr_noop("🛠 Builder")


def enter(turn: Turn) -> None:
    """Checks that the person may send this message to the builder.

    The first message in a chat or thread creates the agent that it is about.
    """
    if turn.agent_id is None:
        turn.agent_id = sharing.create(turn.db, turn.person)
        turn.update_state(agent_id=turn.agent_id, building=True)
    turn.managed()
    turn.require_at_most(requests.LONGEST_REQUEST)


@action("tell_builder")
def tell_builder(turn: Turn) -> Deferred:
    """Sends the message to the builder. If it has no text, the builder answers waiting requests."""
    agent = turn.managed()
    context = conversation.load_context(turn.db, agent, turn.person, turn.event.text, is_typed=True)

    def conclude(turn: Turn, draft: BuilderDraft) -> Deferred | None:
        if turn.managed().newest != agent.newest:
            return tell_builder(turn)  # Someone else built meanwhile, and that must not be undone.
        _conclude(turn, draft)
        return None

    return consult(turn, context, conclude)


def consult(
    turn: Turn, context: BuilderContext, then: Callable[[Turn, BuilderDraft], Deferred | None]
) -> Deferred:
    """Asks the builder for a draft while showing progress, and then calls `then` with the draft."""
    reporter = ProgressReporter(turn, None, tr(_BUILDER))
    services = turn.services
    context = replace(context, controls=services.commands.for_builder())

    async def draft() -> BuilderDraft:
        async with reporter.running():
            drafting = conversation.draft(
                services.runtime, services.explorer, services.sources.text_at, context
            )
            return await unless_stopped(turn, drafting)

    def finish(fresh: Turn, draft: BuilderDraft) -> Deferred | None:
        reporter.hand_over(fresh)
        return then(fresh, draft)

    return turn.after(draft, finish, is_building=True)


def _conclude(turn: Turn, draft: BuilderDraft) -> None:
    db = turn.db
    agent = turn.managed()
    if turn.event.text:
        requests.add_request(db, agent.id, turn.person.id, turn.event.text)
    if apply(turn, draft):
        score_build(turn)
    elif draft.failure_kind is FailureKind.NONSENSE and not agent.newest:
        turn.say(*describe(evaluations.status_of(db, evaluations.add_nothing_built(db, agent))))


def apply(turn: Turn, draft: BuilderDraft) -> bool:
    """Builds the builder's draft and sends its reply.

    Returns whether that made a version. The caller must start its scoring.
    """
    db = turn.db
    agent = turn.managed()
    if draft.failure_kind:
        sorry = tr("Sorry, I could not answer. {reason}", reason=tr(draft.failure_kind.value))
        turn.say(" ".join([sorry, tr("Your message is kept.")]) if turn.event.text else sorry)
        return False
    requests.add_answer(db, agent.id, draft.reply)
    agent_files.add(db, agent, draft.files)
    label = f"🚫 {tr('Inglenook cannot do this')}:"
    cannot = (Text(clipped(each, 200), label=label) for each in draft.cannot[:_MOST_UNMET])
    reply = (
        Text(draft.reply, "markdown"),
        *cannot,
        *tool_review.describe_catalogues(draft.explored),
    )
    definition = draft.definition or builds.current(db, agent)
    changes = definition and builds.build(db, agent, turn.person, definition, effort=draft.effort)
    if draft.missing_file is not None:
        needs.set_missing_file(db, agent.id, draft.missing_file)
    commands = [turn.services.commands[name] for name in draft.controls]
    controls = tuple(turn.button(tr(each.button), each.action) for each in commands)
    if changes:
        _report_build(turn, changes, *reply, controls=controls)
    else:
        turn.send(Card(Paragraphs(reply, controls), speaker=tr(_BUILDER)))
    return bool(changes)


def build_waiting_files(turn: Turn) -> bool:
    """Builds a version with the files that are waiting. Returns whether that made a version."""
    agent = turn.managed()
    definition = builds.current(turn.db, agent)
    changes = definition and builds.build(turn.db, agent, turn.person, definition)
    if changes:
        announce(turn, changes)
    return bool(changes)


def newest(turn: Turn) -> Definition:
    """Returns the definition of the agent's newest version. Refuses if nothing is built."""
    agent = turn.managed()
    return versions.get(turn.db, agent.id, agent.newest).load()


def save(turn: Turn, definition: Definition, *, replacing: Collection[Named] = ()) -> None:
    """Builds a definition that was changed by hand, but asks first if that would remove a part.

    `replacing` holds the parts that the person has asked to replace.
    """
    before = builds.current(turn.db, turn.managed())
    removed = [each for each in parts.only_in(before, definition) if each not in replacing]
    if not removed:
        announce(turn, build_or_refuse(turn, definition))
        return
    added = parts.listed(parts.only_in(definition, before))
    texts = [
        tr("This would remove {names}.", names=parts.listed(removed)),
        tr("It would add {names}.", names=added) if added else "",
    ]
    ask_to_build(turn, texts, tr("Remove and save"), definition)


def ask_to_build(
    turn: Turn, texts: list[str], label: str, definition: Definition, based_on: str = ""
) -> None:
    """Asks the person to confirm before a definition is built."""
    build = build_as_shown.bind(definition.fields(), turn.managed().newest, based_on)
    turn.confirm(texts, label, build)


@action("build_as_shown")
def build_as_shown(turn: Turn, fields: dict[str, Any], seen: int, based_on: str) -> None:
    """Builds a confirmed definition. Refuses if the agent has changed since version `seen`."""
    agent = turn.managed()
    if builds.definition_of(turn.db, agent, seen) != builds.current(turn.db, agent):
        raise Refusal(
            tr(
                "The agent has changed since this card was drawn, and building would undo that."
                " {changes} Make your change again on the newest version.",
                changes=history.builds_after(turn.db, agent, seen),
            )
        )
    announce(turn, build_or_refuse(turn, validated(Definition, fields), based_on))


def build_or_refuse(turn: Turn, definition: Definition, based_on: str = "") -> str:
    """Builds a definition, and returns what changed. Refuses if nothing did."""
    changes = builds.build(turn.db, turn.managed(), turn.person, definition, based_on=based_on)
    if not changes:
        raise Refusal(tr("The agent is already like that, so nothing changed."))
    return changes


def announce(turn: Turn, changes: str, was: Agent | None = None, *, for_visitors: str = "") -> None:
    """Reports a new version and starts its scoring.

    `was` is the agent before the build. It is needed if the build was also published.
    `for_visitors` says what has changed for them already, although it is not published.
    """
    _report_build(turn, changes, was=was, for_visitors=for_visitors)
    score_build(turn)


def _report_build(
    turn: Turn,
    changes: str,
    *lead: Text,
    was: Agent | None = None,
    for_visitors: str = "",
    controls: Sequence[Button] = (),
) -> None:
    """Shows what a build changed, updates the agent's schedules and asks for missing keys.

    Code describes the changes, because the builder's own description may be wrong.
    """
    agent = turn.managed()
    texts = [*lead, Text(changes, label=tr("Built version {version}.", version=agent.newest))]
    if agent.published and agent.published != agent.newest:
        waits = tr("Visitors have version {version} until you publish.", version=agent.published)
        texts.append(Text(for_visitors or waits))
    synced, set_up = sync_destinations(turn, was or replace(agent, newest=agent.newest - 1))
    texts += map(Text, synced)
    about_records, buttons = staff_setup.after_build(turn, newest(turn))
    # The site's pages show the next steps themselves, and a button would open a dialog there.
    is_on_a_page = turn.is_on_site and not lead
    needed, supplies = next_steps.after_build(turn, newest(turn), only_access=is_on_a_page)
    made = card(*texts, *about_records, *needed, buttons=[*buttons, *set_up, *supplies, *controls])
    turn.send(replace(made, speaker=tr(_BUILDER)))
    tool_review.review_new_tools(turn)
