"""Tables are queried exactly, on an engine that reaches nothing else."""

import contextlib
import io
from datetime import date

import openpyxl
import pytest

from core.errors import Refusal
from core.query import engine
from core.query.column_types import typed_table
from core.query.table import CELL_END, unpack
from tests.standins.model import call, calls

ASSETS = "Type;Price;Bought\nLaptop;1.200,10 €;31.01.2026\nlaptop;0,20 €;01.02.2026\nDesk;300 €;\n"


def typed(*cells, unit=""):
    table = typed_table("", ["A"], [unit], [[cell] for cell in cells])
    contents = [each.split(CELL_END) for each in unpack(table.content)]
    return [
        (column.type, *content) for column, content in zip(table.columns, contents, strict=True)
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.200,25", "3"], ("DECIMAL(18,2)", "1.50", "1200.25", "3.00")),
        (["$1,500", "$20", "($3.50)"], ("DECIMAL(18,2)", "1500.00", "20.00", "-3.50")),
        (["1.500 €", "20 €"], ("BIGINT", "1500", "20")),
        (["4\xa0500 руб.", "-", "1 000 000 руб."], ("BIGINT", "4500", "", "1000000")),
        (["CHF 1'250.50", "CHF 7.-"], ("DECIMAL(18,2)", "1250.50", "7.00")),
        (["₹1,20,000", "₹500"], ("BIGINT", "120000", "500")),
        (["1.500", "0.250"], ("DECIMAL(18,2)", "1.50", "0.25")),
        (["20%", "7,5 %"], ("DECIMAL(18,3)", "0.200", "0.075")),
        ([0.1 + 0.2, 2.0], ("DECIMAL(18,2)", "0.30", "2.00")),
        (["1.500", "2.250"], ("VARCHAR", "1.500", "2.250")),
        (["00123", "00124"], ("VARCHAR", "00123", "00124")),
        (["+39 06 1234 5678", "+44 20 7946 0000"], ("VARCHAR", "+39 06 1234 5678", "+44 20 7946 0000")),
        (["1,659 €", "1,789 €"], ("VARCHAR", "1,659 €", "1,789 €")),
        (["KWD 1.250", "KWD 3"], ("VARCHAR", "KWD 1.250", "KWD 3")),
        (["+1.200,00", "-50,00"], ("BIGINT", "1200", "-50")),
        (["+390612345678"], ("VARCHAR", "+390612345678")),
        (["02134", "10001", "94105"], ("VARCHAR", "02134", "10001", "94105")),
        (["1.2995E+03", "１９．９９"], ("DECIMAL(18,2)", "1299.50", "19.99")),
        (["15/03/55", "1/4/26"], ("DATE", "1955-03-15", "2026-04-01")),
        (["R12", "A13"], ("VARCHAR", "R12", "A13")),
        (["2/1/2027", "25/1/2027"], ("DATE", "2027-01-02", "2027-01-25")),
        (["2/1/2027", "1/25/27"], ("DATE", "2027-02-01", "2027-01-25")),
        (["2/1/2027", "3/1/2027"], ("VARCHAR", "2/1/2027", "3/1/2027")),
        (["3 марта 2027 г.", "Mar 4, 2027", date(2027, 3, 5)], ("DATE", "2027-03-03", "2027-03-04", "2027-03-05")),
        (["2027-03-01 2:30 PM", "2027-03-02"], ("TIMESTAMP", "2027-03-01T14:30:00", "2027-03-02")),
        (["9:30", "17:00"], ("TIME", "09:30:00", "17:00:00")),
    ],
)  # fmt: skip
def test_a_column_is_typed_as_people_save_it(cells, expected):
    assert typed(*cells) == [expected]


def test_what_a_type_cannot_hold_gets_a_column_of_its_own():
    assert typed("$5", "€7", "On request") == [
        ("BIGINT", "5", "7", ""),
        ("VARCHAR", "$", "€", ""),
        ("VARCHAR", "", "", "On request"),
    ]


def test_a_value_in_doubt_is_kept_as_written():
    assert typed("10%", "15") == [("DECIMAL(18,2)", "0.10", ""), ("VARCHAR", "", "15")]
    assert typed("1.1", "1.10")[1] == ("VARCHAR", "1.1", "1.10")


def test_a_lists_numbering_does_not_decide_how_prices_are_read():
    table = typed_table("", ["Pos", "Price"], ["", ""], [["1.1", "1.500 €"], ["1.2", "20 €"]])
    assert table.columns[1] == ("Price", "BIGINT", "€; 1.500 € is taken for 1500")


@pytest.fixture
async def asks(world, model, owner, ada):
    await owner.attaches("Assets.csv", ASSETS)
    await owner.presses("Add")
    await owner.gives(instructions="Count things.")

    async def asks(*queries, who=ada):
        model.will(calls(*(call("query", sql=sql) for sql in queries)), "OK.")
        await who.says("How many?")
        return model.last.results

    return asks


async def test_money_is_summed_exactly_and_the_schema_is_in_the_prompt(asks, model):
    grouped, dated, none = await asks(
        "SELECT lower(type) AS t, count(*) AS n, sum(price) AS s FROM assets GROUP BY type ORDER BY t",
        "SELECT count(*) AS n FROM assets WHERE type = 'LAPTOP' AND bought >= '2026-02-01'",
        "SELECT type FROM assets WHERE price < 0",
    )
    assert grouped == "t | n | s\ndesk | 1 | 300.00\nlaptop | 2 | 1200.30"
    assert (dated, none) == ("n\n1", "Type\n[No rows.]")
    assert '"Price" DECIMAL(18,2) (€), "Bought" DATE' in model.last.instructions


async def test_a_query_reaches_no_file_and_changes_nothing(asks, world, tmp_path):
    (secret := tmp_path / "secret.csv").write_text("blueheron\n")
    *refused, count, many = await asks(
        f"SELECT * FROM read_csv('{secret}')",
        f"SELECT * FROM '{secret}'",
        f"SELECT * FROM glob('{tmp_path}/*')",
        f"COPY assets TO '{tmp_path}/out.csv'",
        "SELECT * FROM messages",
        "DELETE FROM assets",
        "SELECT 1; DROP TABLE assets",
        "SET enable_external_access = true",
        "SELECT prize FROM assets",
        "SELECT count(*) AS n FROM assets",
        "SELECT * FROM range(1000000000)",
    )
    assert [each for each in refused if not each.startswith("Error:") or len(each) > 600] == []
    assert "blueheron" not in str(refused)
    assert not (tmp_path / "out.csv").exists()
    assert refused[4] == "Error: There is no such table. The tables are: assets."
    assert count == "n\n3"
    assert many.endswith("199\n[Only the first 200 rows are shown. There are more.]")


async def test_an_endless_query_is_ended_and_the_next_one_works(asks, monkeypatch):
    await asks("SELECT 1")
    monkeypatch.setattr(engine, "DEADLINE_S", 0.2)
    [endless] = await asks(
        "SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b"
    )
    monkeypatch.undo()
    assert endless == "Error: The query took more than 0.2 seconds."
    assert await asks("SELECT count(*) AS n FROM assets") == ["n\n3"]


async def test_own_files_and_records_are_joined_for_their_owner_alone(asks, model, owner, ada, ben):
    fields = [{"name": "Type"}, {"name": "Count", "type": "number"}]
    await owner.gives(collections=[{"name": "wishes", "fields": fields}])
    values = [{"field": "Type", "value": "Desk"}, {"field": "Count", "value": "2"}]
    model.will(call("save_record", collection="wishes", values=values), "OK.")
    await ada.attaches("my tax.csv", "Type,Rate\nDesk,10%\nLamp,5%\n", "Keep this.")
    joined = 'SELECT (price * "count" * (1 + rate))::INT AS due FROM assets JOIN wishes USING (type) JOIN my_tax USING (type)'
    assert await asks(joined) == ["due\n660"]
    assert await asks(joined, "SELECT count(*) AS n FROM wishes", who=ben) == [
        "Error: There is no such table. The tables are: wishes, assets.",
        "n\n0",
    ]
    assert "my_tax" not in model.last.instructions


async def test_a_result_becomes_a_table_output_or_a_workbook(asks, model, owner, ada):
    sql = "SELECT type || '*' AS t, price FROM assets ORDER BY price"
    await owner.gives(tools=[{"kind": "documents"}])
    model.will(call("make_document", name="a.xlsx", markdown=f"```query\n{sql}\n```"), "OK.")
    [upload] = (await ada.says("As a workbook.")).uploads
    rows = list(openpyxl.load_workbook(io.BytesIO(upload.content)).active.values)
    assert rows == [("t", "Price"), ("laptop*", 0.2), ("Desk*", 300), ("Laptop*", 1200.1)]

    await owner.gives(outputs=[{"name": "List", "format": "table"}])
    model.will(calls(call("make_table", sql=sql), call("complete_step", result="Here.")))
    [table] = [card.table for card in await ada.says("/run") if card.table]
    assert table.rows[-1] == ("Laptop*", "1200.10")


async def test_a_file_that_is_never_sent_is_queried_but_not_copied(asks, model, owner, ada):
    await owner.gives(tools=[{"kind": "documents"}])
    await owner.says("/files")
    await owner.presses(1, "Never send it")
    await owner.says("/versions")
    await owner.presses("Roll back to 2")
    await owner.gives(tools=[{"kind": "documents"}])
    assert await asks("SELECT count(*) AS n FROM assets") == ["n\n3"]
    model.will(call("make_document", name="a.csv", markdown="```query\nFROM assets\n```"), "OK.")
    assert (await ada.says("As a file.")).uploads == []
    assert "never sent" in model.last.results[0]


async def test_a_workbooks_mixed_currencies_are_not_one_sum(asks, ada):
    book = openpyxl.Workbook()
    for row in [["Item", "Price"], ["Tea", 100], ["Pot", 50]]:
        book.active.append(row)
    book.active["B2"].number_format, book.active["B3"].number_format = '"$"0', '0" €"'
    book.save(file := io.BytesIO())
    await ada.attaches("shop.xlsx", file.getvalue())
    assert await asks("FROM shop") == ["Item | Price | Price unit\nTea | 100 | $\nPot | 50 | €"]


async def test_a_row_of_units_is_not_counted(asks, ada):
    await ada.attaches("shop.csv", "Item,Kind,Price,Qty\n,,$,-\nTea,Food,1.50,2\nPot,Gift,9,1\n")
    assert await asks("SELECT count(*) AS n FROM shop") == ["n\n2"]


async def test_an_owners_own_tool_named_query_still_works(asks, model, owner, ada):
    tool = {"kind": "http", "name": "query", "description": "x", "url": "https://crm.example"}
    await owner.gives(tools=[tool])
    await ada.says("Hello")
    assert "sql" not in model.last.tools["query"]["properties"]


async def nothing():
    return {}


async def test_a_quick_query_passes_slow_ones_and_reads_no_spill_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".tmp").mkdir()
    (tmp_path / ".tmp" / "a.txt").write_text("blueheron")
    monkeypatch.setattr(engine, "_MOST_PROCESSES", 0)  # As if slow queries had them all.
    monkeypatch.setattr(engine, "_EXPRESS_DEADLINE_S", 60)
    async with contextlib.aclosing(engine.QueryEngine()) as pool:
        with pytest.raises(Refusal, match="Permission"):
            await pool.run("FROM read_text('.tmp/a.txt')", 1, 1, "", nothing)
        long = await pool.run("SELECT repeat('x', 3500)", 1, 1, "", nothing)
        assert long.rows == [["x" * 3500]]


async def test_a_huge_query_is_refused():
    pool = engine.QueryEngine()
    try:
        with pytest.raises(Refusal, match="too much memory"):
            await pool.run("SELECT list(range) FROM range(2000000000)", 1, 1, "", nothing)
        assert (await pool.run("SELECT 0.1::DOUBLE + 0.2", 1, 1, "", nothing)).rows == [["0.3"]]
    finally:
        await pool.aclose()


@pytest.mark.parametrize("cell", ["{};{}", "{} {};"])
async def test_a_total_for_each_currency_is_not_data(asks, ada, cell):
    sold = [("10,50", "€"), ("7,00", "CHF"), ("4,50", "€"), ("1,25", "CHF")]
    lines = [f"Tea;North;{cell.format(*each)}" for each in sold]
    lines += ["Total care;;99,00;", "Summe €;;15,00;", "Summe CHF;;8,25;"]
    lines[4], lines[0] = lines[0], lines[4]
    await ada.attaches("sold.csv", "\n".join(["Item;Region;Amount;Currency", *lines]))
    assert await asks("SELECT count(*) AS n FROM sold") == ["n\n5"]


async def test_a_hidden_sheet_is_named_before_the_file_is_added(owner):
    book = openpyxl.Workbook()
    book.active.append(["Tea", 2])
    (hidden := book.create_sheet("Margins")).append(["Tea", 1])
    hidden.sheet_state = "hidden"
    book.save(file := io.BytesIO())
    card = await owner.attaches("shop.xlsx", file.getvalue())
    assert "shop.xlsx has the hidden sheet “Margins”" in card


async def test_a_query_sees_the_records_as_this_turn_has_changed_them(model, owner, ada):
    fields = [{"name": "Amount", "type": "number"}]
    await owner.gives(collections=[{"name": "costs", "fields": fields}])

    def saving(amount, **more):
        values = [{"field": "Amount", "value": amount}]
        return call("save_record", collection="costs", values=values, **more)

    model.will(saving("1"), saving("20"), "OK.")
    await ada.says("I spent 1 and 20.")
    model.will(
        call("list_records", collection="costs"),
        saving("300", number=1),
        call("remove_record", collection="costs", number=2),
        saving("4000"),
        call("query", sql="SELECT sum(amount)::INT AS total FROM costs"),
        "OK.",
    )
    await ada.says("It was 300, not 20, and not 1. Add 4000. What is my total?")
    assert model.last.results[-1] == "total\n4300"
