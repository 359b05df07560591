"""BM25 over one collection: a space's messages, its notes, or a set of files.

Word statistics come from that collection alone, so nobody's text can move another person's
results. There is no inverted index to keep up: one pass over all the terms takes about a
millisecond for a million of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from core.memory.search.terms import Word, question_words, speakers_in

Floats = NDArray[np.float32]

_SATURATION = 0.9
_LENGTH_PENALTY = 0.6
_MEANING_WEIGHT = 0.7
_LEAST_SIMILARITY = 0.25
_STRETCH = 2**16  # Terms that are looked through at once, so that the work stays in the cache.


@dataclass(frozen=True, slots=True)
class Query:
    words: Sequence[Word]
    speakers: Word
    vector: Floats | None

    @classmethod
    def of(cls, question: str, vector: Floats | None = None) -> "Query":
        return cls(question_words(question), speakers_in(question), vector)


@dataclass(frozen=True, slots=True)
class Context:
    """How much a row draws on those around it."""

    neighbours: tuple[tuple[int, float], ...] = ()  # Offsets, with the weight of their words.
    group_share: float = 0.0  # Of the best score in the same conversation or file.
    length_bonus: float = 0.0
    speaker_bonus: float = 0.0


# An answer often holds none of the words of its subject: the question before it does.
DIALOGUE = Context(
    ((-1, 0.5), (1, 0.25), (-2, 0.25), (2, 0.1)),
    group_share=0.5,
    length_bonus=0.2,
    speaker_bonus=0.4,
)
PROSE = Context()


@dataclass(frozen=True, slots=True)
class Index:
    ids: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    groups: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    lengths: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    terms: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))
    vectors: Floats | None = None  # For the first rows: they are embedded in order.

    @property
    def size(self) -> int:
        return self.terms.nbytes + 24 * len(self.ids) + getattr(self.vectors, "nbytes", 0) + 1000

    @property
    def embedded(self) -> int:
        return 0 if self.vectors is None else len(self.vectors)

    def extended(self, rows: Sequence[Sequence[object]]) -> "Index":
        """With more rows of id, group and terms."""
        if not rows:
            return self
        ids, groups, terms = zip(*rows, strict=True)
        return Index(
            np.append(self.ids, ids),
            np.append(self.groups, groups),
            np.append(self.lengths, [len(each) // 4 for each in terms]),
            np.append(self.terms, np.frombuffer(b"".join(terms), "<u4")),
            self.vectors,
        )

    def with_vectors(self, packed: Sequence[bytes]) -> "Index":
        if not packed:
            return self
        more = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)
        joined = more if self.vectors is None else np.concatenate([self.vectors, more])
        return replace(self, vectors=joined)

    def best(
        self, query: Query, context: Context, most: int, skip: Sequence[int] = ()
    ) -> list[int]:
        """The ids of the best rows, best first. Of two equals, the later wins."""
        if not len(self.ids):
            return []
        counts = self._counts([*query.words, query.speakers])
        scores = self._fused(self._word_scores(counts[:-1], context), query.vector)
        scores *= 1 + context.speaker_bonus * (counts[-1] > 0)
        if context.group_share:
            group = np.searchsorted(np.sort(self.groups), self.groups)
            best_in_group = np.zeros_like(scores)
            np.maximum.at(best_in_group, group, scores)
            scores += context.group_share * best_in_group[group] * (scores > 0)
        if context.length_bonus:
            scores *= (self.lengths + 1) ** context.length_bonus
        if skip:
            places = np.searchsorted(self.ids, skip).clip(max=len(self.ids) - 1)
            scores[places[self.ids[places] == skip]] = 0
        found = np.flatnonzero(scores)[::-1]
        order = found[np.argsort(-scores[found], kind="stable")[:most]]
        return [int(each) for each in self.ids[order]]

    def groups_holding(self, word: Word) -> set[int]:
        return set(self.groups[self._counts([word])[0] > 0].tolist())

    def _word_scores(self, counts: Floats, context: Context) -> Floats:
        rows_holding = np.count_nonzero(counts, axis=1)
        rarity = np.log1p((len(self.ids) - rows_holding + 0.5) / (rows_holding + 0.5))
        spread = self._spread(np.vstack([counts, self.lengths], dtype=np.float32), context)
        counts, lengths = spread[:-1], spread[-1]
        relative = lengths / max(float(lengths.mean()), 1.0)
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative)
        scores: Floats = np.einsum(
            "w,wr->r", rarity.astype(np.float32), counts / (counts + damping)
        )
        return scores

    def _counts(self, words: Sequence[Word]) -> Floats:
        """How often each row holds each word."""
        word_of = {term: number for number, word in enumerate(words) for term in word}
        asked = np.array(sorted(word_of), np.uint32)
        sieve = np.zeros(2**16, bool)
        sieve[asked & 0xFFFF] = True
        stretches = (self.terms[n : n + _STRETCH] for n in range(0, len(self.terms) + 1, _STRETCH))
        places = np.flatnonzero(np.concatenate([sieve.take(each & 0xFFFF) for each in stretches]))
        slots = np.searchsorted(asked, self.terms[places]).clip(max=len(asked) - 1)
        exact = asked[slots] == self.terms[places]
        word = np.array([word_of[term] for term in asked.tolist()], np.intp)[slots[exact]]
        row = np.searchsorted(self.lengths.cumsum(), places[exact], side="right")
        counts = np.zeros((len(words), len(self.ids)), np.float32)
        np.add.at(counts, (word, row), np.float32(1))
        return counts

    def _spread(self, values: Floats, context: Context) -> Floats:
        spread = values.copy()
        for offset, weight in context.neighbours:
            earlier, later = slice(None, -abs(offset)), slice(abs(offset), None)
            share = np.float32(weight) * (self.groups[earlier] == self.groups[later])
            taker, giver = (later, earlier) if offset < 0 else (earlier, later)
            spread[..., taker] += share * values[..., giver]
        return spread

    def _fused(self, scores: Floats, vector: Floats | None) -> Floats:
        """Adds closeness in meaning. Fusing by score finds more than fusing by rank."""
        if vector is None or self.vectors is None or self.vectors.shape[1] != len(vector):
            return scores
        similarity = np.einsum("rd,d->r", self.vectors, vector)
        floor = max(float(np.median(similarity)), _LEAST_SIMILARITY)
        if len(similarity) < 3:
            floor = _LEAST_SIMILARITY
        closeness = (similarity - floor).clip(min=0)
        fused: Floats = scores / max(float(scores.max()), 1e-9)
        fused[: len(closeness)] += _MEANING_WEIGHT * closeness / max(float(closeness.max()), 1e-9)
        return fused


def unit_vector(values: Sequence[float]) -> Floats:
    vector = np.array(values, "<f4")
    vector /= max(float(np.linalg.norm(vector)), 1e-9)
    return vector
