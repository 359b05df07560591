import io

import pytest
from PIL import Image

from core.memory import scans
from tests.standins.model_quirks import Fail

PRICES = "<page>\n| Service | Price |\n|---|---|\n| Crown | 640 |\n</page>"


def scan(pages=1, kind="PDF"):
    first, *rest = [Image.new("RGB", (400, 560), (250, 250, 250 - page)) for page in range(pages)]
    first.save(
        file := io.BytesIO(), kind, **{"save_all": True, "append_images": rest} if rest else {}
    )
    return file.getvalue()


@pytest.mark.parametrize(("name", "kind"), [("prices.pdf", "PDF"), ("prices.jpg", "JPEG")])
async def test_the_model_reads_a_scan_and_the_text_is_marked(model, owner, ada, name, kind):
    model.will(PRICES)
    card = await owner.attaches(name, scan(kind=kind))
    assert Image.open(io.BytesIO(model.last.pictures[0])).format == "JPEG"
    assert f"The model read {name} from pictures (pages: 1)" in card
    assert "Not read" not in card
    await owner.presses("Add")
    await owner.publishes()
    await ada.says("How much is a crown?")
    assert "[page 1, read from its picture by the model]" in model.last.text
    assert "Service: Crown | Price: 640" in model.last.text


@pytest.mark.parametrize(
    "answer", ["NONE", "I can't help with that.", "<page>Crown 64", "<page></page>"]
)
async def test_a_page_that_the_model_does_not_read_is_named(model, owner, answer):
    model.will(PRICES, answer)
    card = await owner.attaches("prices.pdf", scan(2))
    assert "(pages: 1)" in card
    assert "Not read in prices.pdf: page 2 is a picture" in card


async def test_a_page_with_illegible_words_is_named(model, owner):
    model.will("<page>A crown costs [illegible] euros.</page>")
    assert "some words are illegible (pages: 1)" in await owner.attaches("prices.pdf", scan())


async def test_a_model_that_cannot_see_is_asked_once_and_a_new_try_replaces_the_file(model, owner):
    model.will(Fail(400, {"message": "This model does not support image input."}))
    before, content = len(model.seen), scan(3)
    assert "pages 1-3 are pictures" in await owner.attaches("prices.pdf", content)
    assert len(model.seen) == before + 1
    await owner.presses("Add")

    model.will(PRICES, PRICES, PRICES)
    await owner.attaches("prices.pdf", content)
    assert "Replaced prices.pdf" in await owner.presses("Add")


async def test_a_visitors_scan_is_read_up_to_the_limit_and_charged_to_them(
    world, model, ada, monkeypatch
):
    monkeypatch.setattr(scans, "MOST_OWN_PAGES", 2)
    await ada.says("Hello")
    [(before,)] = world.sql("SELECT sum(calls) FROM usage")
    model.will(PRICES, PRICES, "It is 640.")
    heard = await ada.attaches("bill.pdf", scan(3), "How much?")
    assert "the scanned pages after the first 2" in heard
    assert "Service: Crown | Price: 640" in model.last.context
    assert world.sql("SELECT sum(calls) FROM usage") == [(before + 3,)]
