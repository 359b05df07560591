"""Makes checks of a few saved answers, so that the agent keeps giving them."""

import random

from sqlalchemy import Connection

from core.evaluation.check import Check
from core.evaluation.results import EvaluationResult
from core.language import tr
from core.memory import saved_answers

PLAYED = 3


def chosen(db: Connection, agent_id: int, last: EvaluationResult | None) -> list[Check]:
    """Chooses those that failed last time, then the newest, and then others by chance."""
    failed = {each.check.answer_id for each in (last.failures if last else ()) if each.check}
    saved = saved_answers.in_force(db, agent_id)
    ordered = saved[-1:] + random.sample(saved[:-1], len(saved[:-1]))
    ordered.sort(key=lambda each: each[0] not in failed)
    return [
        Check(
            kind="chat",
            quote=question,
            expected=tr("It gives what this saved answer says: {answer}", answer=answer),
            messages=[question],
            answer_id=answer_id,
        )
        for answer_id, question, answer in ordered[:PLAYED]
    ]
