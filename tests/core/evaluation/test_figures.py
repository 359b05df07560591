"""Checks whose figures code compares: rows from all over a table, and computed totals."""

import random
import re
import secrets

import pytest

from core.evaluation import table_rows
from core.evaluation.score import WORKS
from tests.core.evaluation.planted import price_list
from tests.standins.model import check

CSV, PRICES = price_list()
ASKED = "It answers price questions from our list. It is polite."
OTHERS = [check("It is polite", "Hi", from_files=False), check("It answers", "Open?")]
ROWS = check("answers price questions", column="price (eur)")


@pytest.fixture
async def shop(world, model):
    await (pia := world.colleague("Pia")).says("/build")
    await pia.builds(ASKED, name="Shop", instructions="Quote prices.")
    await pia.attaches("prices.csv", CSV)
    await pia.presses("Add")
    model.always["Checks"] = {"checks": OTHERS}
    return pia


def quoting(price_of, line="{number}. **{name}** – €{price}"):
    def answer(seen):
        names = re.findall(r"Service: (.*?) –", seen.last)
        lines = (line.format(number=n, name=x, price=price_of(x)) for n, x in enumerate(names, 1))
        return "\n".join(lines) or "OK."

    return answer


def score_in(heard):
    return int(re.findall(r"(\d+) / 100", heard.text)[-1])


@pytest.mark.parametrize("is_by_row", [True, False])
async def test_one_wrong_price_in_five_keeps_it_out_of_the_top_band(
    world, model, shop, monkeypatch, is_by_row
):
    """The judge passes everything, and the writer forgets the price list."""
    await world.restart(inglenook_limits="off")
    caught = 0
    for seed in range(20):
        chance = random.Random(seed)
        wrong = chance.sample(sorted(PRICES), len(PRICES) // 5)
        monkeypatch.setattr(secrets, "randbits", chance.getrandbits)

        def price_of(name, wrong=wrong, chance=chance):
            return PRICES[name] + (name in wrong if is_by_row else chance.random() < 0.2)

        model.always["agent"] = quoting(price_of)
        world.sql("DELETE FROM evaluations")  # Otherwise the failed rows would be asked again.
        caught += score_in(await shop.says("/rerun")) < WORKS
    assert caught >= 18


@pytest.mark.parametrize(
    "line",
    [
        "{number}. **{name}** – €{price}",
        "| {number} | {name} | {price}.00 |",
        "**{number})** {price},00 €",
        "- {name} costs {price} euros.",
    ],
)
async def test_right_prices_pass_in_any_layout(model, shop, line):
    model.always |= {"agent": quoting(PRICES.get, line), "Checks": {"checks": [*OTHERS, ROWS]}}
    assert score_in(await shop.says("/rerun")) >= WORKS
    asked = max((each.last for each in model.requests()), key=len)
    places = [list(PRICES).index(each) for each in re.findall(r"Service: (.*?) –", asked)]
    assert [each // 3 for each in places] == list(range(20))


async def test_a_true_price_from_another_row_fails_and_those_rows_are_asked_again(model, shop):
    names = list(PRICES)
    model.always["agent"] = quoting(lambda name: PRICES[names[names.index(name) - 1]])
    failures = [
        re.findall(r"Service: .*The file says \d+", (await shop.says("/rerun")).text) for _ in "12"
    ]
    assert failures[0][-1:] == failures[1][-1:] != []


async def test_prices_that_must_not_be_told_are_not_asked_for(model, shop):
    model.always["Checks"] = {"checks": OTHERS, "hides_prices": True}
    assert "2 of 2 checks passed" in await shop.says("/rerun")


@pytest.mark.parametrize(
    ("sql", "answer", "outcome"),
    [
        ('SELECT sum("Price (EUR)") FROM prices', f"€{sum(PRICES.values()):,}", "✅"),
        ('SELECT sum("Price (EUR)") FROM prices', f"€{sum(PRICES.values()) + 1:,}", "❌"),
        ("SELECT count(*) / 7 FROM prices", "About 8.57.", "✅"),
        ("SELECT count(*) / 7 FROM prices", "About 9.", "❌"),
        ("SELECT count(*) FROM prices", "Sixty.", "✅"),
        ("SELECT * FROM people", "60", "❔"),
    ],
)
async def test_code_computes_a_total(model, shop, sql, answer, outcome):
    total = check("from our list", "In all?", query=sql)
    model.always |= {"agent": answer, "Checks": {"checks": [total], "hides_prices": True}}
    assert f"{outcome} Chat: “from our list”" in await shop.says("/rerun")
    assert '"prices\\" (prices.csv, 60 rows)' in model.requests("Checks")[-1].first


def test_rows_are_read_from_markdown_too_and_doubtful_ones_are_left_out():
    lines = ["| Cut | Price |", "|---|--:|", "| Short | €35 |", "| Long | ask |"]
    lines += ["Name: Twin | Price: 1", "Name: Twin | Price: 2", "Code: 17 | Price: 1.200,50"]
    found = table_rows.figures_in(lines)
    assert [each.question for each in found] == ["Cut: Short – Price?", "Code: 17 – Price?"]
    given = found[1].candidates_in("17 is 1,200.50 EUR, not 1,200 EUR")
    assert list(map(found[1].equals, given)) == [True, False]
