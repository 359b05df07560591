import asyncio

import pytest

from bots.slack.addresses import sender_of
from core.chat.base import progress
from core.delivery.channel import Preview, TryLater
from core.delivery.pacing import Allowances, Pacer
from core.messages.addresses import Address
from core.messages.cards import Card, Paragraphs, Text
from core.messages.events import Event
from inglenook.messengers import slack_adapter
from tests.standins.model import Live, build, call, half, silence, sse
from tests.standins.model_quirks import delta
from tests.standins.server import eventually
from tests.standins.slack import CHANNEL
from tests.standins.slack_api import too_many

END = [sse(delta(finish_reason="stop"))]
RATINGS = "SELECT rating FROM messages WHERE rating != 0"


def streams(slack):
    return [each for each in slack.posted if each.stream == "open"]


async def test_an_answer_streams_under_its_question_and_is_then_the_card(
    service, model, slack, ada, gate
):
    begun, more = asyncio.Event(), asyncio.Event()
    model.will(Live(begun.wait, half("Take "), more.wait, half("two."), gate.wait, *END))
    here = ada.under(await ada.writes("How many?"))
    await eventually(lambda: here.status == "processing")
    assert not here.messages
    begun.set()
    [stream] = await eventually(lambda: streams(slack))
    more.set()
    await eventually(lambda: stream.text == "_Clinic_\n\nTake two.")
    gate.set()
    await service.settled()
    assert here.messages == [stream]
    assert (stream.speaker, stream.text, here.status) == ("Clinic", "Take two.", "active")

    await ada.rates(stream, "negative")
    await service.settled()
    assert list(here.messages[1].buttons) == ["Ask the staff"]
    assert await service.database.run(lambda db: db.exec_driver_sql(RATINGS).all()) == [(-1,)]


async def test_a_quick_answer_is_one_call_and_lands_in_the_same_place(
    service, slack, ada, monkeypatch
):
    monkeypatch.setattr(progress, "TICK_S", 3600)
    await service.settled()
    slack.calls.clear()
    ts = await ada.writes("How many?")
    await service.settled()
    assert slack.calls == ["chat.postMessage"]
    assert (await ada.reads("OK.")).thread == ts


@pytest.mark.parametrize("error", ["stopped_by_user", "message_not_in_streaming_state"])
async def test_slacks_stop_button_stops_the_turn(service, model, slack, ada, gate, error):
    model.will(Live(half("Take two"), silence))
    here = await slack.user("UOUT", "Otto", team_id="TOTHER").mentions("clinic: How many?")
    await eventually(lambda: streams(slack))
    await here.stops(error)
    await service.settled()
    assert [each.text for each in here.messages] == ["Take two…", "Stopped."]
    assert here.status == "active"


async def test_stop_ends_a_status_that_no_turn_is_behind(slack, olga):
    here = olga.under(await olga.writes("help"))
    slack.statuses[here.channel, here.thread] = "processing"
    await here.stops()
    assert here.status == "active"


async def test_an_answer_of_only_a_table_ends_the_status(
    service, model, olga, clinic, gate, monkeypatch
):
    monkeypatch.setattr(progress, "_TICKS_TO_PROGRESS", 10**6)
    model.will(build(outputs=[{"name": "Prices", "format": "table"}]), kind="BuilderAnswer")
    await clinic.says("As a table.", expecting="version 2: 60")

    async def table(seen):
        await gate.wait()
        return call("make_table", columns=["Service"], rows=[["Cleaning"]])

    model.will(table, "")
    await olga.commands("start clinic")
    here = olga.under(await olga.writes("help"))
    await service.settled()
    await here.writes(" /run")
    await eventually(lambda: here.status == "processing")
    gate.set()
    await service.settled()
    assert here.messages[0].rows == [["Service"], ["Cleaning"]]
    assert here.status == "active"


class Answering:
    """Previews and a last card, each through a new adapter, as if in another process."""

    def __init__(self, settings, slack):
        self.settings, self.slack, self.shown = settings, slack, None
        slack.user("UADA", "Ada")
        slack.written[CHANNEL].append({"ts": (root := slack.new_ts())})
        self.event = Event("1", sender_of("UADA"), Address("slack", CHANNEL, root))

    @property
    def texts(self):
        return [each.text or each.file[0] for each in self.slack.posted]

    async def previews(self, *texts):
        for text in texts:
            async with slack_adapter(self.settings).connect() as fresh:
                self.shown = await fresh.channel.preview(Preview(self.event, text), self.shown)

    async def ends(self, text):
        async with slack_adapter(self.settings).connect() as fresh:
            [part] = fresh.channel.split(Card(Paragraphs((Text(text, "markdown"),))))
            await fresh.channel.send(self.event.address, part, self.shown)
        assert not streams(self.slack)
        assert "processing" not in self.slack.statuses.values()


@pytest.fixture
def answering(only_slack, slack):
    return Answering(only_slack, slack)


async def test_no_split_of_a_mention_pings_or_breaks_the_stream(slack, answering):
    text = "a <!channel> <@UADA> @here [b](!here) ![c](https://c.example) <!DOCTYPE d> e"
    await answering.previews(*(text[:end] for end in range(len(text) + 1)))
    assert answering.texts == [text]
    assert slack.calls.count("chat.startStream") == 1


async def test_a_text_that_starts_again_replaces_what_was_streamed(slack, answering):
    await answering.previews("Let me look.", "", "It is", "It is 80.")
    assert answering.texts == ["It is 80."]
    assert list(slack.statuses.values()) == ["processing"]
    await answering.ends("It is 80 euros.")
    assert answering.texts == ["It is 80 euros."]


@pytest.mark.parametrize("why", ["no plan", "refused", "expired", "no thread"])
async def test_without_a_stream_one_message_is_rewritten(slack, answering, why):
    slack.has_agents = why != "no plan"
    slack.will_fail["chat.startStream"] += ["channel_type_not_supported"] * (why == "refused")
    if why == "no thread":
        answering.event = Event("1", sender_of("UADA"), sender_of("UADA").private)
    await answering.previews("", "One")
    if why == "expired":
        slack.posted[0].stream = "message_not_in_streaming_state"
    await answering.previews("One two", "One two three")
    assert answering.texts == ["One two three …"]
    await answering.ends("See https://a.example")
    assert answering.texts == ["See https://a.example"]


@pytest.mark.parametrize(
    ("last", "seen"),
    [
        ("https://a.example/?secret", "https://a.example/?secret"),
        ("|a|\n|-|\n" + "|b|\n" * 30, "table.csv"),
    ],
    ids=["a link", "a file"],
)
async def test_what_cannot_safely_rewrite_a_stream_takes_its_place(answering, last, seen):
    await answering.previews("Here")
    await answering.ends(last)
    assert answering.texts == [seen]


async def test_an_answer_too_long_for_a_stream_shows_its_beginning(answering):
    await answering.previews("😀 " * 3000, "😀 " * 30_000)
    assert len(answering.texts[0]) > 7000


async def test_a_429_while_closing_a_stream_only_delays_the_card(slack, answering):
    await answering.previews("Here")
    slack.will_fail["chat.update"].append(too_many(7))
    with pytest.raises(TryLater):
        await answering.ends("Here it is.")
    await answering.ends("Here it is.")
    assert answering.texts == ["Here it is."]


async def test_many_answers_at_once_stay_within_each_methods_allowance(slack, channel):
    slack.is_limited, channel._api.pacer = True, Pacer(Allowances())
    slack.user("UADA", "Ada")
    for n in range(60):
        slack.written[room := slack.channel(f"room-{n}")].append({"ts": (root := slack.new_ts())})
        event, shown = Event(str(n), sender_of("UADA"), Address("slack", room, root)), None
        for words in range(1, 4):
            shown = await channel.preview(Preview(event, "word " * words), shown)
    assert 0 < len(streams(slack)) <= 20
    assert len(slack.posted) == 60


@pytest.mark.parametrize("has_streams", [True, False])
async def test_a_preview_with_many_headings_shows_its_beginning(slack, answering, has_streams):
    slack.has_agents = has_streams
    await answering.previews(*("## Part\n\nWords.\n\n---\n\n" * n for n in (2, 18, 40)))
    [shown] = answering.texts
    assert 10 < shown.count("## Part") < 18
    assert slack.calls.count("chat.delete") == 0


@pytest.mark.parametrize("method", ["chat.startStream", "chat.appendStream", "chat.update"])
async def test_a_refused_stream_or_rewrite_is_logged(slack, answering, caplog, method):
    slack.will_fail[method].append("msg_too_long")
    await answering.previews("Blue", "Blue heron")
    await answering.ends("Blue heron.")
    assert answering.texts == ["Blue heron."]
    assert "(msg_too_long)" in caplog.text
    assert "heron" not in caplog.text
