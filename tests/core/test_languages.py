import asyncio
import re
from dataclasses import replace

import pytest
from babel.messages.pofile import read_po

from core.chat.commands import COMMANDS
from core.language import CATALOGUES, LANGUAGES, tr, trn, use_language
from core.locales import extract
from core.messages.events import CommandCall
from tests.standins.model import call, check
from tests.world import Heard

TRANSLATED = [each for each in LANGUAGES if each != "en"]
in_each_language = pytest.mark.parametrize("language", TRANSLATED)

NO_COMMAND = {
    "en": "There is no such command",
    "ru": "Такой команды нет",
    "it": "Questo comando non esiste",
}
COMMAND = re.compile(r"(?<![\w}])/[a-z]+")
ENGLISH = {
    "ru": re.compile(r"[a-z]{2,}", re.IGNORECASE),
    "it": re.compile(
        r"\b(the|an?d|is|it|of|to|you|your|not|this|that|for|at|on|agent|version|checks?)\b",
        re.IGNORECASE,
    ),
}
NAMES = re.compile(r"Clinic|Europe/Rome|Olga|API|Telegram|OK|\w+\.(yaml|pdf)")


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def entries(catalogue):
    return {forms(each.id): each for each in catalogue if each.id}


@pytest.fixture(scope="module")
def catalogues():
    def read(language):
        with (CATALOGUES / f"{language}.po").open("rb") as source:
            return read_po(source, abort_invalid=True)

    return {language: read(language) for language in TRANSLATED}


def speaker(someone, language):
    return replace(someone, sender=replace(someone.sender, language=language))


def label(text, language):
    with use_language(language):
        return tr(text)


def assert_no_english(heard, language):
    assert heard
    shown = "\n".join([heard.text, *heard.buttons, *(card.speaker or "" for card in heard)])
    assert not ENGLISH[language].search(COMMAND.sub("", NAMES.sub("", shown))), shown


@pytest.fixture
async def visitor(world, owner, language):
    visitor = speaker(world.visitor("Мира"), language)
    await visitor.says("/start clinic")
    return visitor


def test_the_catalogues_hold_exactly_the_texts_of_the_source(catalogues):
    texts = entries(extract()).keys()
    for catalogue in catalogues.values():
        assert not entries(catalogue).keys() ^ texts, "Run python -m core.locales, and translate."


@in_each_language
def test_every_translation_is_whole(catalogues, language):
    def fixed_parts(text):
        return set(re.findall(r"\{.*?\}|[{}]", text)), set(COMMAND.findall(text))

    catalogue = catalogues[language]
    assert "Model-made" in catalogue.header_comment
    for english, entry in entries(catalogue).items():
        translated = forms(entry.string)
        assert len(translated) == (catalogue.num_plurals if entry.pluralizable else 1), english
        assert all(translated), english
        assert not entry.fuzzy, english
        assert all(fixed_parts(each) == fixed_parts(english[-1]) for each in translated), english


@pytest.mark.parametrize(
    ("language", "counted"),
    [
        ("ru", ["1 попытка", "2 попытки", "5 попыток", "11 попыток", "21 попытка"]),
        ("it", ["1 tentativo", "2 tentativi", "5 tentativi", "11 tentativi", "21 tentativi"]),
    ],
)
def test_plurals_follow_the_language(language, counted):
    with use_language(language):
        assert [trn("{count} attempt", "{count} attempts", n) for n in (1, 2, 5, 11, 21)] == counted


@in_each_language
async def test_help_refusals_and_a_files_problem_are_translated(visitor, language):
    for typed in ("/help", "/nonsense", "/publish", "/start nobody", "/memory", "/erase"):
        assert_no_english(await visitor.says(typed), language)
    heard = await visitor.attaches("scan.pdf", "junk")
    assert "scan.pdf" in heard
    assert_no_english(heard, language)


async def test_people_served_at_once_each_get_their_own_language(world):
    codes = {"ru-RU": "ru", "it-CH": "it", "en": "en", "ja": "en", "ita": "en", "": "en"}
    people = {code: speaker(world.visitor("Mira"), code) for code in codes}
    await asyncio.gather(*(each.sends("/nonsense") for each in people.values()))
    await world.service.settled()
    for code, language in codes.items():
        assert people[code].cards.text.startswith(NO_COMMAND[language])


async def test_the_profiles_language_outranks_the_messengers(world):
    mira = speaker(world.visitor("Mira"), "it")
    await mira.says("/profile")
    await mira.presses("Lingua")
    assert "Язык: русский" in await mira.says("русский")
    assert NO_COMMAND["ru"] in await mira.says("/nonsense")
    await mira.presses("Язык")
    await mira.says("японский")
    assert NO_COMMAND["en"] in await mira.says("/nonsense")


@in_each_language
async def test_an_evaluation_is_translated_and_reruns_on_its_buttons_words(world, model, language):
    model.always["Checks"] = {"checks": [check(q, q, expected="80") for q in ("цены", "часы")]}
    olga = speaker(world.colleague("Olga"), language)
    await olga.says("/build")
    heard = await olga.builds("Назови цены и часы.", reply="OK", name="Clinic", instructions="80")
    assert "100 / 100" in heard
    assert_no_english(heard, language)

    rerun = label("Rerun evaluation", language)
    assert rerun in heard.buttons
    assert "100 / 100" in await olga.says(rerun)
    assert len(model.requests("Checks")) == 2


@pytest.mark.parametrize(
    "typed",
    [
        *("rerun evaluation", "Перезапусти оценку, пожалуйста", "Rifai la valutazione!"),
        *(
            label(text, each)
            for text in ("Rerun evaluation", "Run evaluation")
            for each in LANGUAGES
        ),
    ],
)
def test_a_rerun_is_understood_in_every_language(typed):
    assert COMMANDS.read(typed) == CommandCall("rerun")


@pytest.mark.parametrize(
    ("language", "when"), [("ru", "каждый день в 08:00"), ("it", "ogni giorno alle 08:00")]
)
async def test_a_reminder_is_translated(world, model, visitor, skip_ahead, language, when):
    model.will(call("remind", text="💊", cron="0 8 * * *", time_zone="Europe/Rome"), "OK")
    heard = await visitor.says("8:00")
    assert when in heard
    assert_no_english(heard, language)
    assert_no_english(await visitor.says("/reminders"), language)

    await world.colleague("Pia").launches("Tutor")
    await visitor.says("/start tutor")
    before = len(visitor.cards)
    await world.stop()
    skip_ahead(90_000)
    await world.start()
    await world.service.settled()
    came = Heard(visitor.cards[before:])
    assert came.buttons == [label("Talk to {agent}", language).format(agent="Clinic")]
    assert_no_english(came, language)


async def test_staff_and_visitor_each_read_their_own_language(world, model):
    olga = speaker(world.colleague("Olga"), "it")
    await olga.says("/build")
    await olga.builds(name="Clinic", instructions="80", tools=[{"kind": "staff"}])
    await olga.says("/publish")
    await olga.presses("Apri a tutti")
    await olga.in_group("desk").says("/staff clinic")
    await olga.in_group("desk").presses("Inviale qui")

    mira, desk = speaker(world.visitor("Мира"), "ru"), world.visitor("Sam").in_group("desk")
    await mira.says("/start clinic")
    model.will(call("draft_staff_request", text="10:00"), "OK")
    assert_no_english(await mira.says("Запишите меня."), "ru")
    assert "Ответ сотрудников придёт сюда" in await mira.presses("Отправить")
    assert desk.cards[-1].plain == "Richiesta 1 per Clinic\nDa: Мира\n10:00"

    await desk.presses("Conferma")
    assert "Confermata da Sam" in desk.cards
    assert mira.cards[-1].plain == "✅ Сотрудники подтвердили ваше обращение:\n10:00"


@pytest.mark.parametrize(("language", "yes", "no"), [("ru", "да", "нет"), ("it", "sì", "no")])
async def test_a_form_shows_and_reads_yes_and_no(owner, visitor, language, yes, no):
    await owner.gives(
        collections=[{"name": "visits", "fields": [{"name": "Paid", "type": "yes_no"}]}],
        page=[
            {
                "id": "home",
                "title": "Visits",
                "elements": [
                    {"kind": "list", "collection": "visits"},
                    {"kind": "form", "label": "New", "action": "add", "collection": "visits"},
                ],
            }
        ],
    )
    await visitor.says("/page")
    assert (await visitor.presses("New", "Paid")).buttons[:2] == [yes, no]
    assert f"{yes}, {no}." in await visitor.says("?")
    assert f"Paid: {no}" in await visitor.says(no)
    await visitor.presses("Paid")
    await visitor.says(yes.title())
    assert f"• {yes}" in await visitor.presses(label("Save", language))
