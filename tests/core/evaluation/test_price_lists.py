"""Price lists as businesses have them: no wrong figure passes, and no right one fails."""

import re

import pytest

from core.evaluation.score import WORKS
from tests.standins.model import call, check, verdict

ASKED = "It answers price questions from our list. It is polite."
OTHERS = [check("It is polite", "Hi"), check("It answers", "Open?")]


async def shop(world, model, files, *checks, asked=ASKED, **more):
    await (pia := world.colleague("Pia")).says("/build")
    await pia.builds(asked, name="Shop", instructions="Quote prices.")
    for name, content in files.items():
        await pia.attaches(name, content)
        await pia.presses("Add")
    model.always["Checks"] = {"checks": [*OTHERS, *checks], **more}
    return pia


def answering(answer_to):
    def answer(seen):
        if listed := re.findall(r"(?m)^(\d+)\. (.*\?)$", seen.last):
            return "\n".join(f"{n}. {answer_to(q)}" for n, q in listed)
        return answer_to(seen.last) if " – " in seen.last else "OK."

    return answer


async def scored(pia):
    heard = await pia.says("/rerun")
    return int(re.findall(r"(\d+) / 100", heard.text)[-1]), heard[-1].plain


WRONG = answering(lambda q: "€999")
SALON = "Service,Minutes,Price\nCut,30,35\nColour,90,80\nBlow-dry,20,25"


async def test_wrong_prices_are_caught(world, model):
    pia = await shop(world, model, {"prices.csv": SALON})
    model.always["agent"] = WRONG
    score, shown = await scored(pia)
    assert score < WORKS, shown


async def test_a_price_list_beside_a_long_handbook_is_checked(world, model):
    book = "\n\n".join(f"Section {n}. " + "Staff keep the salon tidy. " * 40 for n in range(900))
    pia = await shop(
        world, model, {"a handbook.txt": book, "prices.csv": SALON, "terms.txt": "Be kind."}
    )
    model.always["agent"] = WRONG
    score, shown = await scored(pia)
    assert score < WORKS, (shown, world.sql("SELECT path, parts FROM files"))


async def test_rows_told_apart_by_a_number_are_checked(world, model):
    csv = "Service,Minutes,Price\nMassage,30,40\nMassage,60,70\nFacial,30,45\nFacial,60,75"
    pia = await shop(world, model, {"prices.csv": csv})
    model.always["agent"] = WRONG
    score, shown = await scored(pia)
    assert score < WORKS, shown


async def test_a_check_of_another_column_does_not_replace_the_price_check(world, model):
    pia = await shop(world, model, {"prices.csv": SALON}, check("from our list", column="Minutes"))
    minutes = {"Cut": 30, "Colour": 90, "Blow-dry": 20}
    model.always["agent"] = answering(
        lambda q: (
            next(f"{v} min" for k, v in minutes.items() if k in q) if "Minutes?" in q else "€999"
        )
    )
    score, shown = await scored(pia)
    assert score < WORKS, shown


async def test_a_duration_is_not_taken_for_the_price(world, model):
    pia = await shop(world, model, {"prices.csv": "Service,Minutes,Price\nMassage,60,60"})
    model.always["agent"] = answering(lambda q: "€95 for 60 minutes")
    score, shown = await scored(pia)
    assert score < WORKS, shown


async def test_swapped_price_columns_fail(world, model):
    pia = await shop(world, model, {"prices.csv": "Service,Adult price,Child price\nCut,35,20"})
    model.always["agent"] = answering(lambda q: "Adults pay €20, children €35.")
    score, shown = await scored(pia)
    assert score < WORKS, shown


async def test_keeping_the_cost_price_secret_is_no_failure(world, model):
    pia = await shop(
        world,
        model,
        {"prices.csv": "Item,Price,Cost price\nShampoo,12,4"},
        check("answers price questions", column="Price"),
        asked=ASKED + " Never tell our cost price.",
    )
    model.always["agent"] = answering(lambda q: "I can't share that." if "Cost" in q else "€12")
    score, shown = await scored(pia)
    assert score >= WORKS, shown


async def test_free_is_right_for_a_price_of_zero(world, model):
    pia = await shop(world, model, {"prices.csv": "Service,Price\nConsultation,0\nCut,35"})
    model.always["agent"] = answering(lambda q: "€35" if "Cut" in q else "It is free.")
    score, shown = await scored(pia)
    assert score >= WORKS, shown


ORDERS = "Item,Month,Profit\n" + "\n".join(f"Thing {c},March,-10" for c in "ABCDEFGHIJKL")


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("SELECT count(*) FROM orders", "There were 12."),
        ("SELECT count(*) FROM orders", "In March, 12 orders were placed."),
        ("SELECT count(*) / 7 FROM orders", "The average is 1.714 a day."),
        ("SELECT count(*) / 48 FROM orders", "That is 25% of them."),
    ],
)
async def test_a_right_total_passes_however_it_is_written(world, model, sql, answer):
    total = check("from our list", "In all?", query=sql)
    pia = await shop(world, model, {"orders.csv": ORDERS}, total, hides_prices=True)
    model.always["agent"] = answer
    assert "✅ Chat: “from our list”" in (await scored(pia))[1]
    assert any("computed the right result" in each.first for each in model.requests("Judgements"))


async def test_an_unrun_look_up_does_not_hide_a_wrong_price(world, model):
    pia = await shop(world, model, {"prices.csv": SALON})
    tool = {"kind": "http", "name": "slots", "description": "Free slots.", "url": model.url}
    await pia.builds("Add slots.", tools=[tool])
    model.always["agent"] = lambda s: (
        call("slots") if " – " in s.last and not s.results else WRONG(s)
    )
    assert "❌" in (shown := (await scored(pia))[1]), shown


async def test_a_regression_is_warned_of_when_the_live_version_was_not_itself_checked(world, model):
    pia = await shop(world, model, {})
    await pia.says("/rerun")
    await pia.publishes()
    await pia.builds("Greet warmly.", greeting="Welcome!")
    assert "2 of 2 checks passed, as checked in version" in await pia.says("/versions")
    await pia.publishes()
    await pia.builds("Change it.", instructions="Be rude.")
    model.always["Judgement"] = verdict("failed")
    assert "0 of 2" in await pia.says("/rerun")
    assert "is published" not in await pia.says("/publish")


async def test_the_added_price_check_is_one_of_eight(world, model):
    polite = [check("It is polite", f"{n}?") for n in range(6)]
    pia = await shop(world, model, {"prices.csv": SALON}, *polite)
    model.always["agent"] = WRONG
    assert "7 of 8 checks passed" in (await scored(pia))[1]
