"""The questions that people have passed on to the staff, grouped by how alike they are."""

from collections.abc import Sequence

from sqlalchemy import Connection

from core.memory.search.terms import Word, question_words
from core.staff import records, wording
from core.staff.records import Condition, StaffRecord, row

_MOST_GROUPED = 200
_LEAST_SHARED = 0.5

IS_OPEN = row.is_question.is_(True) & (row.status == "waiting")


def open_groups(db: Connection, *conditions: Condition) -> list[list[StaffRecord]]:
    """Groups the newest open questions. The largest group is first, and its oldest question."""
    newest = records.newest_first(db, IS_OPEN, *conditions, most=_MOST_GROUPED, skip=0)
    groups: list[tuple[Sequence[Word], list[StaffRecord]]] = []
    for record in reversed(newest):
        words = question_words(wording.summary(record))
        shares = [_shared(words, first) for first, _ in groups]
        if shares and max(shares) >= _LEAST_SHARED:
            groups[shares.index(max(shares))][1].append(record)
        else:
            groups.append((words, [record]))
    return sorted((members for _, members in groups), key=len, reverse=True)


def alike(db: Connection, record: StaffRecord) -> list[StaffRecord]:
    """Returns the open questions in a record's group, with the record itself if it is one."""
    groups = open_groups(db, row.agent_id == record.agent_id) if record.is_question else []
    return next((each for each in groups if any(r.id == record.id for r in each)), [])


def _shared(ours: Sequence[Word], theirs: Sequence[Word]) -> float:
    """Returns the share of two questions' topic words that both have."""
    terms = frozenset[int]().union(*theirs)
    in_both = sum(not word.isdisjoint(terms) for word in ours)
    return 2 * in_both / (len(ours) + len(theirs) or 1)
