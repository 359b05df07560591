"""Finds the turns that hold a fact, so that what is forgotten is not recalled from old chats.

In doubt it hides too much: a turn wrongly hidden costs a little recall, and one wrongly kept
breaks a promise.
"""

import math
import re

from sqlalchemy import Connection, bindparam, select, update

from core.memory.search import terms
from core.memory.space import Space, revise
from core.storage.tables import messages

_TELLING_SHARE = 0.4
# A number of three digits or more, or a capitalised word inside a sentence.
_VALUE = re.compile(r"\w*\d\w*(?<=\w{3})|(?<=[^.!?\s] )[A-ZÀ-ÞА-ЯЁ]\w+")


def hide(
    db: Connection, space: Space, fact: str, *, source_id: int | None = None, but: str = ""
) -> None:
    """`but` is the fact that corrects it, whose words stay findable."""
    staying = set(terms.topic_words(but).values())
    words = {text: word for text, word in terms.topic_words(fact).items() if word not in staying}
    if but and not words:
        return  # The new fact only adds to the old one.
    values = set(terms.words_of(" ".join(_VALUE.findall(fact))))
    turns = _turns(db, space)
    holding = {
        text: {first for first, (_, held) in turns.items() if not word.isdisjoint(held)}
        for text, word in words.items()
    }
    rarity = {text: math.log(1 + len(turns) / len(held)) for text, held in holding.items() if held}
    enough = _TELLING_SHARE * sum(rarity.values())

    def tells(first: int) -> bool:
        shared = [text for text in rarity if first in holding[text]]
        return bool(shared) and (
            not values.isdisjoint(shared) or sum(rarity[text] for text in shared) >= enough
        )

    hidden = [ids for first, (ids, _) in turns.items() if source_id in ids or tells(first)]
    hide_messages(db, space, [message_id for ids in hidden for message_id in ids])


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
