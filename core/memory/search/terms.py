"""Text as search terms: 32-bit hashes of word stems.

A text's words are stemmed in its own language. A question is too short to tell its language, so
each of its words is stemmed in all of them, and matches whichever the text was in. Terms are
stored, so changing how they are made needs a migration that makes them again.
"""

import functools
import re
import struct
import unicodedata
import zlib
from datetime import date

import Stemmer
from babel.dates import get_month_names

from core.memory.search.stop_words import STOP_WORDS

Word = frozenset[int]  # The terms that count as one word of a question.

_MOST_WORDS_ASKED = 48
_LATIN = tuple(language for language in STOP_WORDS if language != "russian")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Chinese characters.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_CYRILLIC = re.compile("[а-я]")


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("ё", "е"))


def _language(words: list[str]) -> str:
    distinct = set(words)
    return max(_LATIN, key=lambda language: len(distinct & STOP_WORDS[language]))


@functools.lru_cache(maxsize=50_000)
def _term(word: str, language: str) -> int:
    """0 for a stop word."""
    if _CYRILLIC.match(word):
        language = "russian"
    if word in STOP_WORDS[language]:
        return 0
    # A stemmer may not be shared between threads, and making one costs less than a lock.
    stem = Stemmer.Stemmer(language, 0).stemWord(word)
    bare = "".join(c for c in unicodedata.normalize("NFD", stem) if not unicodedata.combining(c))
    return _hash(f"{language}:{bare}")


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def terms_of(text: str, written: date | None = None) -> bytes:
    """With its date, a message is also found by "in May" or "in 2026"."""
    words = words_of(text)
    language = _language(words)
    terms = [term for word in words if (term := _term(word, language))]
    if written:
        terms += [_hash(f"month:{written.month}"), *(_hash(f"date:{n}") for n in _numbers(written))]
    return struct.pack(f"<{len(terms)}I", *terms)


def _numbers(day: date) -> tuple[int, int]:
    return day.day, day.year


def unpack(terms: bytes) -> set[int]:
    return set(struct.unpack(f"<{len(terms) // 4}I", terms))


def topic_words(text: str) -> dict[str, Word]:
    words = words_of(text)
    language = _language(words)
    return {word: _spellings(word) for word in words if _term(word, language)}


@functools.lru_cache(maxsize=5000)
def _spellings(word: str) -> Word:
    return frozenset(_term(word, language) for language in _LATIN) - {0}


def question_words(text: str) -> list[Word]:
    found = topic_words(text)
    for word, terms in found.items():
        if month := _months().get(word):
            found[word] = terms | {_hash(f"month:{month}")}
        elif word.isdecimal():
            found[word] = terms | {_hash(f"date:{word.lstrip('0')}")}
    return list(dict.fromkeys(found.values()))[:_MOST_WORDS_ASKED]


@functools.cache
def _months() -> dict[str, int]:
    return {
        name.lower(): number
        for locale in ("en", "ru", "it", "es", "fr", "de", "pt")
        for context in ("format", "stand-alone")
        for number, name in get_month_names("wide", context, locale).items()
    }
