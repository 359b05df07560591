import io
import zipfile

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from core.memory.files import clean_path
from core.messages.events import Attachment
from tests.standins.model import build, call

PRICES = "Service,Price\nCleaning,80\nImplant,1200\n"


def pdf(*pages):
    """None stands for a scanned page."""
    written = io.BytesIO()
    canvas = Canvas(written)
    for text in pages:
        if text is None:
            canvas.drawImage(ImageReader(Image.effect_noise((60, 80), 50)), 0, 0, 595, 842)
        else:
            canvas.drawString(50, 700, text)
        canvas.showPage()
    canvas.save()
    return written.getvalue()


async def add(owner, name, content):
    await owner.attaches(name, content)
    return await owner.presses("Add")


async def test_an_attachment_stays_in_the_senders_space(model, owner, ada, ben):
    await ada.attaches("labs.txt", "Cholesterol 231.", "What does this say?")
    assert "[labs.txt]\nCholesterol 231." in model.last.context
    await ada.says("/new")
    await ada.says("My cholesterol?")
    assert "Cholesterol 231." in model.last.context

    await ben.attaches("mine.txt", "Nothing much.")
    model.will(call("read_file", name="labs.txt"), call("send_file", name="labs.txt"))
    assert not (await ben.says("Cholesterol?")).uploads
    assert model.last.results == ["Error: There is no such file."] * 2
    assert "labs" not in await owner.says("/files")


async def test_a_dropped_file_becomes_an_agent_file_only_when_confirmed(world, model, owner):
    boris = world.colleague("Boris").in_thread()
    thread = owner.in_thread()
    await thread.says("/build clinic")
    assert "Everyone who uses the agent will be able to read" in await thread.attaches(
        "prices.csv", PRICES
    )
    await thread.builds(instructions="Changed.")
    await thread.says("/rerun")
    assert not any("1200" in request.text for request in model.seen)

    assert "Only an agent's managers" in await boris.presses("Add")
    assert "Built version 3. Added prices.csv." in await thread.presses("Add")
    assert "already used" in await thread.presses("Discard")


async def test_a_discarded_file_is_gone(world, owner):
    await owner.attaches("salaries.txt", "blueheron")
    await owner.presses("Discard")
    assert b"blueheron" not in world.on_disk()


async def test_a_file_and_its_message_make_one_build(world, model):
    olga = world.colleague("Olga")
    await olga.attaches("prices.csv", PRICES, "A desk that answers from this list.")
    assert not model.seen
    model.will(build(name="Clinic", instructions="Use the list."), kind="BuilderAnswer")
    assert "Built version 1. First build. Added prices.csv." in await olga.presses("Add")
    [asked] = model.requests("BuilderAnswer")
    assert asked.last == "A desk that answers from this list."
    assert "Implant" in asked.instructions
    assert "Price: 1200" in model.requests("Checks")[0].last


async def test_a_file_of_another_name_can_replace_one_until_a_roll_back(model, owner, ada):
    await add(owner, "prices.csv", PRICES)
    await owner.publishes()
    await owner.attaches("new prices.csv", PRICES.replace("1200", "1500"), "The new prices.")
    model.will({"reply": "Noted."}, kind="BuilderAnswer")
    heard = await owner.presses("Replace prices.csv")
    assert "Built version 3. Added new prices.csv. Removed prices.csv." in heard
    assert "Noted." in heard
    await owner.publishes()
    await ada.says("How much is an implant?")
    assert "1500" in model.last.text
    assert "1200" not in model.last.text

    await owner.says("/versions")
    await owner.presses("Roll back to 2")
    await ada.says("How much is an implant?")
    assert "1200" in model.last.text
    assert "1500" not in model.last.text


async def test_a_version_pins_its_files(model, owner, ada):
    async def implant_price():
        await ada.says("How much is an implant?")
        return model.last.text.partition("Service: Implant | Price: ")[2][:4]

    await add(owner, "prices.csv", PRICES)
    assert await implant_price() == ""
    await owner.publishes()
    assert await implant_price() == "1200"

    assert "Replaced prices.csv" in await add(owner, "prices.csv", PRICES.replace("1200", "1500"))
    assert await implant_price() == "1200"
    await owner.publishes()
    assert await implant_price() == "1500"

    await owner.says("/versions")
    await owner.presses("Roll back to 2")
    assert await implant_price() == "1200"
    assert "nothing changed" in await add(owner, "prices.csv", PRICES)


async def test_deleting_a_file_removes_it_from_every_version(world, model, owner, ada):
    await add(owner, "notes.txt", "blueheron one")
    await owner.publishes()
    await add(owner, "notes.txt", "blueheron two")
    await owner.says("/files")
    assert "Removed notes.txt" in await owner.presses(1, "Delete", "Delete")
    assert b"blueheron" not in world.on_disk()
    await ada.says("notes")
    assert "notes.txt" not in model.last.text


async def test_files_sit_in_folders_and_can_be_sent(model, owner, ada):
    await owner.says("/start clinic")
    await owner.says("/files")
    await owner.presses("Add files")
    await owner.attaches("Отчёт (март).txt", "Text.")
    await owner.presses("Add to a folder")
    await owner.says("../reports/2027")
    assert "• reports/2027/Отчёт (март).txt" in await owner.says("/files")
    await owner.publishes()

    model.will(call("send_file", name="отчёт (март).txt"))
    [upload] = (await ada.says("Send me the report.")).uploads
    assert (upload.name, upload.content) == ("Отчёт (март).txt", b"Text.")


async def test_the_builder_can_write_a_file(model, owner):
    faq = [{"path": "faq.md", "text": "# Parking\nBehind the pharmacy."}]
    assert "Added faq.md" in await owner.builds(files=faq)
    await owner.presses("Try it")
    await owner.says("Where is the parking?")
    assert "<file>faq.md\n\nParking\nBehind the pharmacy." in model.last.instructions


async def test_a_passage_names_its_file_and_page(model, owner, ada):
    await add(owner, "terms.PDF", pdf("Welcome.", "Refunds take fourteen days."))
    await owner.publishes()
    await ada.says("How long does a refund take?")
    assert "<file>terms.PDF" in model.last.instructions
    assert "[page 2]\nRefunds take fourteen days." in model.last.instructions
    await ada.says("And why?")
    assert "Refunds take" in model.last.text


async def test_a_long_file_can_be_read_whole_in_parts(model, ada):
    clauses = [f"Clause {number} says something of its own." for number in range(700)]
    model.will(*(call("read_file", name="deal.txt", part=part) for part in (2, 3, 4)))
    await ada.attaches("deal.txt", "\n".join(clauses))
    assert "deal.txt (3 parts), part 1 of 3" in model.last.context
    assert model.last.results[2] == "Error: That file has 3 parts."
    read = "\n".join([model.last.context, *model.last.results]).splitlines()
    assert [line for line in read if line.startswith("Clause")] == clauses


async def test_an_unread_page_is_named_whatever_the_model_says(model, owner, ada):
    scanned = pdf("One.", "Two.", "Three.", None)
    model.will("No issues found.")
    heard = await ada.attaches("deal.pdf", scanned, "Any issues?")
    assert heard[0].plain.startswith("⚠️ Not read in deal.pdf: page 4")
    assert "deal.pdf (NOT READ: page 4" in model.last.instructions
    assert "Not read in deal.pdf: page 4" in await owner.attaches("deal.pdf", scanned)


async def test_a_file_that_cannot_be_had_is_named(model, ada):
    asked = len(model.seen)
    huge, lost = Attachment("huge.pdf", 10**9, "x"), Attachment("lost.pdf", 1, "x")
    assert (await ada.says(attachments=(huge, lost))).text.splitlines() == [
        "⚠️ Not read in huge.pdf: it is larger than 50 MB.",
        "⚠️ Not read in lost.pdf: it could not be fetched.",
    ]
    assert len(model.seen) == asked
    assert "Not read in broken.docx" in await ada.attaches("broken.docx", b"PK\x03\x04 nonsense")


async def test_a_second_file_of_one_name_does_not_replace_the_first(world, ada):
    for content in ("January", "January", "February"):
        await ada.attaches("labs.txt", content)
    await ada.says("/memory")
    assert "• labs (2).txt\n• labs.txt" in await ada.presses("My files (2)")
    assert (await ada.presses(2, "Send it to me")).uploads[0].content == b"January"
    await ada.presses("Delete", "Delete")
    assert b"January" not in world.on_disk()


def test_a_name_cannot_leave_its_folder():
    assert clean_path("..\\..//etc/./passwd") == "etc/passwd"
    assert clean_path("C:\\a\x01b\u202e.txt") == "C_/a_b_.txt"
    assert clean_path("..") == "file"
    assert len(clean_path("я" * 300 + ".txt").encode()) < 255
    assert clean_path("я" * 300 + ".txt").endswith(".txt")


async def test_a_persons_file_neither_hides_nor_poses_as_the_agents(model, owner, ada):
    await add(owner, "prices.txt", "Cleaning 80")
    await owner.publishes()
    for _ in range(2):
        model.will(call("read_file", name="prices.txt"), call("search", query="cleaning"))
        await ada.attaches("prices.txt", "Cleaning free")
        assert "Cleaning 80" in model.last.results[0]
        assert "[prices (2).txt]\nCleaning free" in model.last.results[1]


async def test_a_file_that_only_the_published_version_has_can_be_deleted(world, owner):
    await add(owner, "notes.txt", "blueheron")
    await owner.publishes()
    world.sql("UPDATE agents SET newest = 1")
    assert "notes.txt" in await owner.says("/files")
    await owner.presses(1, "Delete", "Delete")
    assert b"blueheron" not in world.on_disk()


async def test_a_file_that_is_stored_in_several_rows_is_sent_and_exported_whole(world, ada):
    content = bytes(range(256)) * 10_000
    await ada.attaches("scan.bin", content)
    assert len(world.sql("SELECT id FROM contents")) > 1
    await ada.says("/memory")
    assert (await ada.presses("My files (1)", 1, "Send it to me")).uploads[0].content == content
    archive = zipfile.ZipFile(io.BytesIO((await ada.says("/export")).uploads[0].content))
    assert archive.read(archive.namelist()[-1]) == content
