"""Actions that are declared here and defined in a higher layer, so that any card can offer them."""

from core.chat.base.actions import Action
from core.chat.base.turn import Deferred
from core.messages.events import Event

open_agent = Action[[], None]("open_agent")  # Defined in `talk/choose_agent.py`.
say_to_agent = Action[[str, bool], Deferred]("say_to_agent")  # In `talk/run_and_stop.py`.
answer_held = Action[[Event], Deferred | None]("answer_held")  # In `talk/message.py`.

# These are defined in `manage/`, whose cards and builds offer them to each other.
ask_for_files = Action[[], None]("ask_for_files")
lead_on = Action[[], None]("lead_on")
review_tools = Action[[], Deferred]("review_tools")
check_then_publish = Action[[], None]("check_then_publish")
offer_this_chat = Action[[], None]("offer_this_chat")
