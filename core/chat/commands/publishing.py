"""Giving visitors the newest version."""

from core.agents import versions
from core.chat.actions import action
from core.chat.commands.sharing import access_buttons, show_way_in
from core.chat.turn import Turn
from core.errors import Refusal
from core.evaluation import records
from core.evaluation.score import ANSWERS


@action
def publish(turn: Turn, number: int | None = None, is_sure: bool = False) -> None:
    """A card's button names the version that the card was about."""
    agent = turn.managed()
    versions.get(turn.db, agent.id, agent.newest).load()
    if number not in (None, agent.newest):
        raise Refusal(
            f"Version {number} is no longer the newest. Send “{turn.spell('publish')}” to publish"
            f" version {agent.newest}, or “{turn.spell('versions')}” to go back."
        )
    scores = records.scores(turn.db, agent.id)
    coming, live = scores.get(agent.newest, ANSWERS), scores.get(agent.published, 0)
    if coming < live and agent.newest != agent.published and not is_sure:
        has = f"scores {coming}" if agent.newest in scores else "has no score yet"
        published = f"the published version {agent.published} scored {live}"
        warning = f"Version {agent.newest} {has}, and {published}."
        turn.confirm([warning], "Publish anyway", publish, number=agent.newest, is_sure=True)
        return
    versions.publish_newest(turn.db, agent)
    is_closed = agent.access == "private" and agent.is_in_charge
    buttons = access_buttons(turn, agent) if is_closed else []
    show_way_in(
        turn, agent, f"{agent.name}, version {agent.newest}, is published.", buttons=buttons
    )
