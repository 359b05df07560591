"""Deletes the forms that staff began from records, because those hold the sender's words."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection, Text, cast, delete, or_, select

from core.staff.records import StaffRecord
from core.storage.tables import actions

# A form stores its draft at another depth than a button does, so the stored text is searched.
# Nothing that a person typed can match, because its quotes are escaped.
_STORED = cast(actions.c.arguments, Text)
_BY_STAFF = '"is_by_staff":true'
_ABOUT_REQUESTS = '"request_ids":['
_RECORD_IDS = re.compile(r'"(?:record_id":|request_ids":\[)([\d,]*)')


def withdraw(db: Connection, records: Sequence[StaffRecord]) -> None:
    """Deletes the staff's buttons and questions that would change or answer these records."""
    record_ids = {str(each.id) for each in records}
    for agent_id in {each.agent_id for each in records}:
        marked = (_STORED.contains(each, autoescape=True) for each in (_BY_STAFF, _ABOUT_REQUESTS))
        drafts = select(actions.c.id, _STORED).where(actions.c.agent_id == agent_id, or_(*marked))
        for action_id, stored in db.execute(drafts).all():
            if record_ids.intersection(",".join(_RECORD_IDS.findall(stored)).split(",")):
                db.execute(delete(actions).where(actions.c.id == action_id))
