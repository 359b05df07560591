"""`/versions`: lists an agent's versions, and rolls back to one of them."""

from core.agents import versions
from core.agents.access import Agent
from core.agents.versions import Version
from core.builder import builds, history
from core.chat.base.actions import action
from core.chat.base.cards import PAGE, clipped, heading
from core.chat.base.turn import Turn
from core.chat.manage.builder import announce
from core.chat.manage.destination_changes import sync_destinations
from core.chat.manage.evaluation.text import standing
from core.errors import Refusal
from core.evaluation import evaluations
from core.language import tr, tr_noop
from core.messages.cards import Text

ROLLING_BACK = tr_noop(
    "Rolling back to a version that was once published takes effect for visitors at once."
)


def standing_of(agent: Agent, version: Version) -> str:
    if version.number == agent.published:
        return tr("published")
    return tr("once published") if version.was_published else ""


def deleted_files_notice(version: Version) -> str:
    if not version.deleted_files:
        return ""
    return tr(
        "⚠️ Version {number} had {paths}."
        " That was deleted since, and rolling back does not restore it.",
        number=version.number,
        paths=", ".join(version.deleted_files),
    )


@action("list_versions")
def list_versions(turn: Turn, skip: int = 0) -> None:
    agent = turn.managed()
    versions.get(turn.db, agent.id, agent.newest)  # This refuses if nothing is built.
    older = versions.newest_first(turn.db, agent, PAGE + 1, skip)
    results = evaluations.results_of(turn.db, agent.id, [each.number for each in older])
    lines = []
    buttons = []
    for version in older[:PAGE]:
        number = version.number
        facts = [
            standing(results.get(number)),
            turn.date(version.created_at),
            *filter(None, [standing_of(agent, version)]),
        ]
        text = f"{' · '.join(facts)}. {clipped(version.summary, 200)}"
        lines.append(Text(text, label=tr("Version {number}:", number=number)))
        if number != agent.newest:
            label = tr("Roll back to {number}", number=number)
            buttons.append(turn.button(label, roll_back.bind(number=number, seen=agent.newest)))
    if len(older) > PAGE:
        buttons.append(turn.button(tr("More"), list_versions.bind(skip=skip + PAGE)))
    effect = tr(ROLLING_BACK) if agent.published and buttons else ""
    turn.say(
        heading(tr("The versions of {name}", name=agent.name)), *lines, effect, buttons=buttons
    )


@action("roll_back")
def roll_back(turn: Turn, number: int, seen: int = 0) -> None:
    """Restores a version as the newest one, and publishes it if visitors once had it.

    `seen` is the version that was the newest when the button was drawn.
    """
    before = turn.managed()
    if seen != before.newest and not builds.newest_equals(turn.db, before, number):
        warning = tr(
            "The agent has changed since that list was drawn, and rolling back undoes this too."
        )
        texts = [warning, history.builds_after(turn.db, before, seen or number)]
        turn.confirm(
            texts, tr("Roll back anyway"), roll_back.bind(number=number, seen=before.newest)
        )
        return
    restored = builds.restore(turn.db, before, turn.person, number)
    agent = turn.managed()
    old = versions.get(turn.db, agent.id, number)
    missing = deleted_files_notice(old)
    if not restored and (agent.published == agent.newest or not old.was_published):
        unchanged = tr("The agent is already as it was in version {number}.", number=number)
        raise Refusal(missing or unchanged)
    numbers = {"version": agent.newest, "number": number}
    if old.was_published:
        versions.publish_newest(turn.db, agent)
        same = tr(
            "Version {version} is the same as version {number}, and is now published.", **numbers
        )
    else:
        same = tr(
            "Version {version} is the same as version {number}, and is now the newest.", **numbers
        )
    if restored:
        announce(turn, f"{same} {restored} {missing}".strip(), before)
    else:
        synced, set_up = sync_destinations(turn, before)
        turn.say(same, missing, *synced, buttons=set_up)
