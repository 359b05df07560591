"""Finds the turns that hold a fact, so that what is forgotten is not recalled from old chats.

In doubt it hides too much: a turn wrongly hidden costs a little recall, and one wrongly kept
breaks a promise.
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select, update

from core.memory.search import terms
from core.memory.search.ranking import Index
from core.memory.space import Space, revise
from core.storage.tables import messages, people, spaces

_TELLING_SHARE = 0.4
_NUMBER = re.compile(r"\w*\d\w*(?<=\w{3})")
_NAME = re.compile(r"(?<=[^.!?\s] )[A-ZÀ-ÞА-ЯЁ]\w+")  # Capitalised, inside a sentence.


def hide(db: Connection, space: Space, facts: Mapping[str, int | None], but: str = "") -> None:
    """Each fact is with the message that it was taken from, if that is known.

    `but` is the fact that corrects it, whose words stay findable.
    """
    names = db.scalar(
        select(people.c.name).join_from(spaces, people).where(spaces.c.id == space.id)
    )
    turns, index = _turns(db, space)
    sources = set(facts.values())
    hidden = {first for first, ids in turns.items() if not sources.isdisjoint(ids)}
    holding = functools.cache(index.groups_holding)
    for fact in facts:
        words = _without(terms.topic_words(fact), names or "")  # Their name is in any turn at all.
        words = _without(words, but) or words  # "Not allergic" has no word that "allergic" lacks.
        hidden |= _telling(fact, {text: holding(word) for text, word in words.items()}, len(turns))
    hide_messages(db, space, [message_id for first in hidden for message_id in turns[first]])


def _telling(fact: str, holding: dict[str, set[int]], turn_count: int) -> set[int]:
    """Of the turns that hold each of a fact's words, those that give it away."""
    # A word that was never said weighs a little, so that one common word alone is not enough.
    rarity = {
        text: math.log(1 + turn_count / (len(held) or 1)) / (1 if held else 2)
        for text, held in holding.items()
    }
    enough = _TELLING_SHARE * sum(rarity.values())
    named = terms.words_of(" ".join(_NAME.findall(fact)))
    values = {text for text in named if len(holding.get(text, ())) <= max(3, turn_count / 10)}
    values.update(terms.words_of(" ".join(_NUMBER.findall(fact))))

    def tells(first: int) -> bool:
        shared = [text for text in rarity if first in holding[text]]
        return not values.isdisjoint(shared) or sum(rarity[text] for text in shared) >= enough

    return set(filter(tells, set[int]().union(*holding.values())))


def _without(words: dict[str, terms.Word], text: str) -> dict[str, terms.Word]:
    held = set(terms.topic_words(text).values())
    return {spelling: word for spelling, word in words.items() if word not in held}


def hide_messages(db: Connection, space: Space, ids: list[int]) -> None:
    if ids:
        chosen = (messages.c.space_id == space.id) & (messages.c.id == bindparam("message"))
        hidden = update(messages).where(chosen).values(forgotten=True, terms=b"", vector=None)
        db.execute(hidden, [{"message": each} for each in ids])
        revise(db, space.id)


def _turns(db: Connection, space: Space) -> tuple[dict[int, list[int]], Index]:
    """The ids of each question and its answer, and their terms, grouped by the question's id."""
    query = select(*messages.c["id", "role", "terms"])
    query = query.where(messages.c.space_id == space.id, ~messages.c.forgotten)
    turns: defaultdict[int, list[int]] = defaultdict(list)
    first, rows = 0, []
    for message_id, role, packed in db.execute(query.order_by(messages.c.id)).all():
        first = message_id if role == "user" else first
        turns[first].append(message_id)
        rows.append((message_id, first, packed))
    return turns, Index().extended(rows)
