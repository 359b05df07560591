"""Pictures and speech."""

import pytest

from bots import models
from core.model.exchange import ModelFailure, Picture, Request, Said, Trouble
from tests.standins.model import TRANSCRIBER

PHOTO = Picture("image/jpeg", b"\xff\xd8" * 50_000)
LOOK = Request("Be brief.", [Said("user", "What is this?", [PHOTO])])


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_a_picture_reaches_a_model_that_can_see(settings, model, api):
    async with models.open_model(settings.model_copy(update={"inglenook_model_api": api})) as m:
        await m.complete(LOOK)
        assert (model.last.last, model.last.pictures) == ("What is this?", [PHOTO.content])
        model.is_blind = True
        with pytest.raises(ModelFailure) as raised:
            await m.complete(LOOK)
    assert raised.value.trouble is Trouble.BLIND


async def test_a_voice_note_is_sent_as_ogg(settings, model):
    chosen = settings.model_copy(update={"inglenook_transcription_model": TRANSCRIBER})
    async with models.open_transcriber(chosen) as transcriber:
        text, usage = await transcriber.transcribe("file_7.OGA", "Ciao è".encode(), "it-CH")
    assert (text, usage.calls, usage.tokens_in) == ("Ciao è", 1, 20)
    assert [(each.name, each.languages) for each in model.transcribed] == [("speech.ogg", ["it"])]
