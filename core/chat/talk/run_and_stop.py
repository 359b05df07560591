"""`/run` and `/stop`: start an agent's flow and stop its work. A page's buttons also start runs."""

from core.agents import access, versions
from core.chat.base.actions import action
from core.chat.base.session import enter_session
from core.chat.base.shared_actions import say_to_agent
from core.chat.base.stop import stop_running
from core.chat.base.turn import Deferred, IgnoreEvent, Turn
from core.chat.staff import takeover
from core.chat.talk.run import run_agent
from core.errors import Refusal
from core.language import tr
from core.runs import stored_runs
from core.runs.context import RunInput


@say_to_agent.define
def _say_to_agent(turn: Turn, text: str, starts_flow: bool) -> Deferred:
    """Runs the agent, or starts its flow, with a text that comes from a button."""
    if starts_flow:
        return run_flow(turn, text)
    return run_agent(turn, enter_session(turn), RunInput(turn.event.digest, text))


@action("run_flow")
def run_flow(turn: Turn, text: str = "") -> Deferred:
    text = text or turn.event.text
    if turn.event.is_for_builder:  # The answers to its questions would go to the builder.
        raise Refusal(tr("This chat is with the builder. Talk to the agent on another tab."))
    if not (turn.is_in_room and turn.state.agent_id):
        turn = turn.in_private()
    session = enter_session(turn)
    if not versions.in_use(turn.db, session.agent).outputs:
        raise Refusal(tr("{agent} has no flow to run. Just write to it.", agent=session.agent.name))
    for waiting in stored_runs.paused_in(turn.db, session.space, session.conversation_id):
        stored_runs.stop(turn.db, waiting)
    return run_agent(
        turn, session, RunInput(turn.event.digest, text or "[Start the run.]"), starts_flow=True
    )


@action("stop")
def stop(turn: Turn) -> None:
    """Ends a take-over, or else stops the running turn, or else stops the paused runs."""
    if (
        turn.state.building
        and not turn.event.is_private
        and not access.manages(turn.db, turn.person, turn.agent_id)
    ):
        raise IgnoreEvent("a bystander in a builder's thread")
    has_left_staff = not turn.event.is_for_builder and takeover.end_if_taken(turn)
    if has_left_staff or stop_running(turn):
        return
    waiting = []
    if turn.state.conversation_id:
        space = turn.space_in(access.visited(turn.db, turn.space_owner, turn.agent_id))
        waiting = stored_runs.paused_in(turn.db, space, turn.state.conversation_id)
    for stored_run in waiting:
        stored_runs.stop(turn.db, stored_run)
    turn.say(tr("Stopped.") if waiting else tr("No run is under way here."))
