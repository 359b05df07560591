"""A query's result is a source, unless the query itself may have invented it."""

import pytest

from core.runs.figures.check import Conversation
from core.runs.figures.echo import Echoes
from core.runs.figures.sources import Source, Sources
from tests.core.runs.figures.test_turns import CANNOT
from tests.core.runs.test_flows import START, WORD, done, made
from tests.standins.model import call, calls

SMALL = "Item,Price\nCrown,450\nVeneer,620.50\n"
# This is too large for the prompt, so only a query shows the prices.
LARGE = SMALL + "".join(f"Spare part of the kind number {n}x,7000\n" for n in range(700))
TOTAL = "SELECT sum(price) AS price FROM prices WHERE price < 1000"
INVENTED = "SELECT price + 15 AS price FROM prices WHERE item = 'Crown'"


def true_part(sql, rows="777"):
    sources = Sources()
    sources.add(Source("Delivery is €6. Members get 10% off."))
    return Echoes(sources, Conversation(["For 45 people"])).true_part(sql, rows)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t WHERE price <= 777 AND code IN ('A1', 'B2') ORDER BY 2 DESC LIMIT 777;",
        "SELECT kind, count(*), round(avg(price), 2) FROM t GROUP BY 1 HAVING sum(price) > 500",
        'SELECT t.*, t."Price 2027" * 45 AS total FROM t -- for 45',
        "SELECT price * 0.9, price * (1 - 10 / 100.0), price * (1 + rate), price + 6 FROM t",
        "SELECT CAST(sum(a.price * b.n) AS DECIMAL(18, 2)) FROM a JOIN b ON a.id = b.id + 500",
        "SELECT (price * 3)::DECIMAL(18,2), 3 AS nights, coalesce(fee, 0), price || ' €' FROM t",
        "SELECT sum(CASE WHEN price > 99 THEN price ELSE 0 END), count(1) FROM t",
        "SELECT sum(CASE WHEN price > 99 THEN 1 ELSE 0 END) * 2 FROM t",
        "SELECT sum(price) FILTER (WHERE n > 99), rank() OVER (ORDER BY price) FROM t",
        "WITH c AS (SELECT min(price) p FROM t WHERE n = 99) SELECT (SELECT max(x) FROM t) - p FROM c",
        "SELECT price * date_diff('day', DATE '2027-03-12', DATE '2027-03-15') FROM t",
        "SELECT price * (DATE '2027-03-15' - DATE '2027-03-12') FROM t",
        "SELECT strftime(sold, '%Y-%m'), sum(цена) FROM t WHERE name LIKE 'e''s%' GROUP BY ALL",
        "SELECT replace(price, ',', '.')::DOUBLE, printf('%.2f', price) FROM t",
    ],
)
def test_a_query_that_only_uses_the_tables_is_a_source(sql):
    assert true_part(sql) == "777"


@pytest.mark.parametrize(
    "value",
    [
        *("price + 15", "15 + price", "(price + 15) * n", "price * 1.19", "price + 100", "777"),
        *("sum(price) - 15", "price + 15::INT", "price + CAST(15 AS INT)", "0x309", "7.77e2"),
        *("CASE WHEN n > 1 THEN price + 15 END", "price + CASE WHEN n > 1 THEN 15 ELSE 0 END"),
        *("price + (SELECT 15)", "coalesce(price, 777)", "'7' || '77'", "$$777$$", "ascii('_')"),
        *("'a' || '@b.example'", "unnest(range(30))", "price /* a /* b */ where */ + 15"),
        *(
            "t.price + 15",
            "t.limit + 15",
            "price AS offset, price + 15",
            "replace(price, '4', '7')",
        ),
        *("a.n FROM a JOIN b ON true, (SELECT 777 AS n) UNION SELECT n", "(" * 500),
        *("DISTINCT ON (n) price + 15", "mode() WITHIN GROUP (ORDER BY n), price + 15"),
    ],
)
def test_a_query_that_may_invent_is_no_source(value):
    assert true_part(f"SELECT {value} FROM t") == ""


def test_a_count_in_a_column_of_its_own_is_no_amount():
    assert true_part("SELECT 19 * 5, price FROM t", "95 | 777") == "… | 777"


@pytest.fixture
def has_prices(owner):
    async def has_prices(content=LARGE, **fields):
        await owner.attaches("prices.csv", content)
        await owner.presses("Add")
        await owner.gives(check_figures=True, **fields)

    return has_prices


async def test_a_file_that_is_shown_whole_costs_no_extra_call(model, has_prices, ada):
    await has_prices(SMALL)
    before = len(model.requests())
    model.will("€450 and €620.50, so €1,070.50.")
    assert "€1,070.50" in await ada.says("Hello")
    assert len(model.requests()) == before + 1


async def test_a_question_with_a_count_still_names_the_row(model, has_prices, ada):
    await has_prices(SMALL)
    model.will("That is €1,520.50.", "That is €1,520.50.")
    assert "€1,520.50" in await ada.says("2 crowns and a veneer?")


@pytest.mark.parametrize(
    ("sql", "answer", "passes"),
    [
        (TOTAL, "€1,070.50", True),
        ("SELECT avg(price) FROM prices WHERE price < 1000", "535,25 €", True),
        ("SELECT item, price FROM prices WHERE price = 450", "€450", True),
        ("SELECT price * 45 FROM prices WHERE item = 'Crown'", "€20,250", True),
        ("SELECT price FROM prices WHERE price < 500", "€500", False),
        ('SELECT price AS "€95" FROM prices', "€95", False),
        ("SELECT price FROM prices", "€200", False),
        ("SELECT error((price + 15)::TEXT) FROM prices", "€465", False),
        (INVENTED, "€465", False),
    ],
)
async def test_an_answer_from_a_query(model, has_prices, ada, sql, answer, passes):
    await has_prices()
    model.will(call("query", sql=sql), answer, answer)
    assert (await ada.says("We are 45 people.")).text == (answer if passes else CANNOT)


def block(sql):
    return f"```query\n{sql}\n```"


async def test_a_document_is_checked_with_the_results_of_its_queries(model, has_prices, ada):
    await has_prices(tools=[{"kind": "documents"}])
    invented = call("make_document", name="a.csv", markdown=block(INVENTED))
    true = call("make_document", name="b.csv", markdown=block(f"{TOTAL} OR price = 99"))
    model.will(invented, true, "It is €1,070.50.")
    heard = await ada.says("Hello")
    [upload] = heard.uploads
    assert (b"1070.5" in upload.content, "€1,070.50" in heard) == (True, True)
    assert "no source has: 465" in str(model.requests()[-2].results)


async def test_a_flows_table_from_a_query(model, has_prices, ada):
    await has_prices(outputs=[{"name": "List", "format": "table"}])
    model.will(
        START, *(calls(call("make_table", sql=sql), done("Here.")) for sql in (INVENTED, TOTAL))
    )
    assert (await ada.says("Hello"))[-1].table.rows == (("1070.50",),)


async def test_a_flows_document_from_a_query(model, has_prices, ada):
    await has_prices(outputs=[WORD])
    model.will(START, made("a.docx", block(INVENTED)), made("b.docx", block(TOTAL)))
    assert len((await ada.says("Hello")).uploads) == 1
    assert "no source has: 465" in model.last.results[-1]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'Bought in 2024' k, sum(price) FROM t UNION ALL SELECT 'Rest', sum(price) FROM t",
        "SELECT CASE WHEN n > 1 THEN 'Bought in 2024' ELSE 'Rest' END, sum(price) FROM t",
    ],
)
def test_a_label_with_a_number_spoils_no_total_and_is_no_source_itself(sql):
    assert true_part(sql, "Bought in 2024 | 777") == "Bought in … | 777"


@pytest.mark.parametrize(
    "value",
    [
        "right('It is 777', 3)",
        "'It is 77' || '7'",
        "'It is 777'[7:]",
        "'It is 777'.right(3)",
        "'It is 777' AS a, right/**/(a, 2)",
        "'7 is 7' AS a, a || a",
        "'7 days' AS a, extract(epoch FROM a::INTERVAL)",
        "'It is 7\u200b77'",
    ],
)
def test_a_label_cannot_be_cut_into_a_figure(value):
    assert true_part(f"SELECT {value} FROM t") == ""


@pytest.mark.parametrize("label", ["İt is 777 euros", "It is  777 EUR ", "Crown | €777"])
async def test_a_price_in_a_label_is_no_source(model, has_prices, ada, label):
    await has_prices()
    query = call("query", sql=f"SELECT '{label}' AS a FROM prices LIMIT 1")
    model.will(query, "It is €777.", "It is €777.")
    assert (await ada.says("How much?")).text == CANNOT
