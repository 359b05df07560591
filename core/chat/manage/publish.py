"""`/publish`: gives visitors the agent's newest version."""

from dataclasses import replace

from core.agents import needs, versions
from core.agents.access import Agent
from core.chat.base.actions import action
from core.chat.base.shared_actions import check_then_publish, lead_on
from core.chat.base.turn import Turn
from core.chat.manage import room_choice, staff_setup
from core.chat.manage.destination_changes import sync_destinations
from core.chat.manage.evaluation import text
from core.chat.manage.evaluation.start import may_check, of_this_agent, start
from core.chat.manage.sharing import access_buttons, show_how_to_open
from core.evaluation import evaluations
from core.language import tr


@action("publish")
def publish(turn: Turn, number: int | None = None, is_sure: bool = False) -> None:
    """Publishes the newest version, but asks first if it is unchecked, broken or worse.

    A card's button passes the version that the card was about as `number`. Nothing is published if
    that version is no longer the newest.
    """
    agent = turn.managed()
    # Loading it refuses if it has an error.
    definition = versions.get(turn.db, agent.id, agent.newest).load()
    if number not in (None, agent.newest):
        stale = tr("Version {number} is no longer the newest.", number=number)
        label = tr("Publish version {version}", version=agent.newest)
        turn.say(stale, buttons=[turn.button(label, publish.bind(agent.newest))])
        return
    if not is_sure and agent.newest != agent.published and _asks_first(turn, agent):
        return
    versions.publish_newest(turn.db, agent)
    is_closed = agent.access == "private" and agent.is_in_charge
    buttons = access_buttons(turn, agent) if is_closed else []
    synced, set_up = sync_destinations(turn, was=agent)
    hint, gives_channel = room_choice.offer(turn)
    show_how_to_open(
        turn,
        agent,
        tr("{name}, version {version}, is published.", name=agent.name, version=agent.newest),
        *synced,
        *hint,
        buttons=[*buttons, *set_up, *gives_channel],
    )
    warnings, buttons = staff_setup.stranded_notice(turn, definition)
    if warnings:
        turn.say(*warnings, buttons=buttons)


def _asks_first(turn: Turn, agent: Agent) -> bool:
    """Shows why the newest version should not be published yet. Returns whether there is a why."""
    new = evaluations.results_of(turn.db, agent.id, [agent.newest]).get(agent.newest)
    anyway = turn.button(tr("Publish anyway"), publish.bind(agent.newest, is_sure=True))
    needed = text.still_needs(needs.of_version(turn.db, agent.id, agent.newest))
    if new and new.is_broken:
        turn.say(tr(text.BROKEN, version=agent.newest), buttons=[anyway])
        return True
    is_checked = (new and new.kept_from) or evaluations.was_checked(turn.db, agent.id, agent.newest)
    if not is_checked and may_check(turn):
        first = replace(turn.button(tr("Check, then publish"), check_then_publish), is_primary=True)
        unchecked = tr("Version {version} has not been checked.", version=agent.newest)
        turn.say(unchecked, needed, buttons=[first, anyway])
        return True
    now, then = (
        evaluations.checked_up_to(turn.db, agent.id, n) for n in (agent.newest, agent.published)
    )
    if now and then:
        now.result.compare_with(then.version, then.result)
        if (compared := now.result.compared) and compared.passed_now < compared.passed_then:
            turn.say(text.comparison_in_words(compared), needed, buttons=[anyway])
            return True
    if needed.text:
        turn.say(needed, buttons=[turn.button(tr("Give it that"), lead_on), anyway])
    return bool(needed.text)


@check_then_publish.define
def _check_then_publish(turn: Turn) -> None:
    agent = turn.managed()
    limited = turn.services.limited
    evaluation = evaluations.on_request(turn.db, agent, turn.person, limited=limited)
    start(turn, evaluation, then=publish_if_passed.bind(evaluation.id))


@action("publish_if_passed")
def publish_if_passed(turn: Turn, evaluation_id: int) -> None:
    evaluation = of_this_agent(turn, evaluation_id)
    result = evaluation.result
    if (
        result.has_passed_all and not result.failing_tools
    ) or evaluation.state == "nothing_to_check":
        publish(turn, evaluation.version, is_sure=True)
        return
    anyway = turn.button(tr("Publish anyway"), publish.bind(evaluation.version, is_sure=True))
    turn.say(tr("I have not published it, because not all checks have passed."), buttons=[anyway])
