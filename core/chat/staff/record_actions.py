"""The actions on a record's cards. They are declared here, because they also draw those cards."""

from core.chat.base.actions import Action
from core.chat.base.turn import Deferred
from core.staff.records import Status

# These are defined in `decisions.py`. The last argument of `decide` is the revision that was shown.
decide = Action[[int, Status, int], None]("decide_request")
ask_to_cancel = Action[[int], None]("ask_to_cancel_record")
# These are defined in `drafts.py`.
move = Action[[int], Deferred | None]("move_record")
book_again = Action[[int], Deferred | None]("book_again")
edit = Action[[int], Deferred | None]("edit_staff_record")


# These are defined in `questions.py`.
show_alike = Action[[int], None]("show_alike_questions")
redraw = Action[[int], None]("redraw_question")

list_own = Action[[], None]("list_own_records")  # This is defined in `listing.py`.
