"""Translates the product's own texts into the language of the person who reads them.

The language is a context variable, so a turn's store operations use the turn's language too.
"""

import contextlib
import functools
import gettext
import io
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

LANGUAGES = ("en", "ru", "it")
CATALOGUES = Path(__file__).with_name("locales")

_language = ContextVar("language", default="en")


def supported_language(code: str) -> str:
    """Returns the supported language for a profile's code, such as "it-CH". The default is "en"."""
    return code[:2] if code.partition("-")[0] in LANGUAGES else "en"


def preferred_language(accept_language: str) -> str:
    """Returns the first supported language in a browser's list, or else its first, or else ""."""
    wanted = re.findall(r"(?:^|,)\s*([a-z]{2,3})\b", accept_language.lower())
    return str(next((each for each in wanted if each in LANGUAGES), "".join(wanted[:1])))


def current_language() -> str:
    return _language.get()


def set_language(code: str) -> None:
    """Sets the language for the rest of this task or store operation."""
    _language.set(supported_language(code))


@contextlib.contextmanager
def use_language(code: str) -> Iterator[None]:
    token = _language.set(supported_language(code))
    try:
        yield
    finally:
        _language.reset(token)


def tr(text: str, /, **values: object) -> str:
    """Translates a text, then fills its {placeholders}. The values are not translated."""
    translated = _catalogue(_language.get()).gettext(text) if text else ""
    return translated.format(**values) if values else translated


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """Translates a text in the plural form for `count`, which also fills {count}."""
    return _catalogue(_language.get()).ngettext(one, many, count).format(count=count, **values)


def in_quotes(text: str) -> str:
    return tr("“{text}”", text=text)


def tr_noop(text: str) -> str:
    """Marks a constant for translation, but returns it unchanged. Pass it to `tr` to show it."""
    return text


@functools.cache
def _catalogue(language: str) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (CATALOGUES / f"{language}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
