"""Finds the turns that hold a fact, so that what is forgotten is not recalled from old chats.

In doubt it hides too much: a turn wrongly hidden costs a little recall, and one wrongly kept
breaks a promise.
"""

import math
import re

from sqlalchemy import Connection, bindparam, select, update

from core.memory.search import terms
from core.memory.space import Space, revise
from core.storage.tables import messages, people, spaces

_TELLING_SHARE = 0.4
_NUMBER = re.compile(r"\w*\d\w*(?<=\w{3})")
_NAME = re.compile(r"(?<=[^.!?\s] )[A-ZÀ-ÞА-ЯЁ]\w+")  # Capitalised, inside a sentence.


def hide(
    db: Connection, space: Space, fact: str, *, source_id: int | None = None, but: str = ""
) -> None:
    """`but` is the fact that corrects it, whose words stay findable."""
    names = db.scalar(
        select(people.c.name).join_from(spaces, people).where(spaces.c.id == space.id)
    )
    words = _without(terms.topic_words(fact), names or "")  # Their name is in any turn at all.
    words = _without(words, but) or words  # "Not allergic" has no word that "allergic" lacks.
    turns = _turns(db, space)
    holding = {
        text: {first for first, (_, held) in turns.items() if not word.isdisjoint(held)}
        for text, word in words.items()
    }
    # A word that was never said weighs a little, so that one common word alone is not enough.
    rarity = {
        text: math.log(1 + len(turns) / (len(held) or 1)) / (1 if held else 2)
        for text, held in holding.items()
    }
    enough = _TELLING_SHARE * sum(rarity.values())
    named = terms.words_of(" ".join(_NAME.findall(fact)))
    values = {text for text in named if len(holding.get(text, ())) <= max(3, len(turns) / 10)}
    values.update(terms.words_of(" ".join(_NUMBER.findall(fact))))

    def tells(first: int) -> bool:
        shared = [text for text in rarity if first in holding[text]]
        return bool(shared) and (
            not values.isdisjoint(shared) or sum(rarity[text] for text in shared) >= enough
        )

    hidden = [ids for first, (ids, _) in turns.items() if source_id in ids or tells(first)]
    hide_messages(db, space, [message_id for ids in hidden for message_id in ids])


def _without(words: dict[str, terms.Word], text: str) -> dict[str, terms.Word]:
    held = set(terms.topic_words(text).values())
    return {spelling: word for spelling, word in words.items() if word not in held}


def hide_messages(db: Connection, space: Space, ids: list[int]) -> None:
    if ids:
        chosen = (messages.c.space_id == space.id) & (messages.c.id == bindparam("message"))
        hidden = update(messages).where(chosen).values(forgotten=True, terms=b"", vector=None)
        db.execute(hidden, [{"message": each} for each in ids])
        revise(db, space.id)


def _turns(db: Connection, space: Space) -> dict[int, tuple[list[int], set[int]]]:
    """Each question with its answer, by the question's id: their ids and their terms."""
    query = select(*messages.c["id", "role", "terms"])
    query = query.where(messages.c.space_id == space.id, ~messages.c.forgotten)
    turns: dict[int, tuple[list[int], set[int]]] = {}
    first = 0
    for message_id, role, packed in db.execute(query.order_by(messages.c.id)):
        first = message_id if role == "user" else first
        ids, held = turns.setdefault(first, ([], set()))
        ids.append(message_id)
        held |= terms.unpack(packed)
    return turns
