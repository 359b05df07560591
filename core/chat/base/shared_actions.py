"""Actions that are declared here and defined in a higher layer, so that any card can offer them."""

from core.chat.base.actions import Action
from core.chat.base.turn import Deferred

open_agent = Action[[], None]("open_agent")  # Defined in `talk/choose_agent.py`.
say_to_agent = Action[[str, bool], Deferred]("say_to_agent")  # In `talk/run_and_stop.py`.
