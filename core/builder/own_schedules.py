"""An agent's own schedules go to the manager whose build set them."""

from sqlalchemy import Connection

from core.agents import versions
from core.agents.access import Agent
from core.agents.definition.schedule import Schedule
from core.errors import Refusal
from core.memory import space as spaces
from core.people.person import Account, Person
from core.runs import schedules
from core.runs.schedules import Plan


def follow_build(
    db: Connection, agent: Agent, author: Person, account: Account | None
) -> list[Schedule]:
    """Returns those that are new or changed. With no account, they wait to be taken."""
    try:
        before = set(versions.get(db, agent.id, agent.newest - 1).load().schedules)
    except Refusal:
        before = set()
    now = versions.get(db, agent.id, agent.newest).load().schedules
    unchanged = {each.name for each in now if each in before}
    schedules.stop_the_agents(db, agent.id, schedules.recipients(db, agent.id).keys() - unchanged)
    new = [each for each in now if each not in before]
    for schedule in new:
        if account:
            assign(db, agent, author, account, schedule)
    return new


def assign(
    db: Connection, agent: Agent, manager: Person, account: Account, schedule: Schedule
) -> None:
    schedules.stop_the_agents(db, agent.id, [schedule.name])
    schedules.add(db, spaces.own(db, manager, agent), manager, account, Plan.of(schedule))
