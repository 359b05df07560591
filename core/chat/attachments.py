"""Fetches and reads what came with a message."""

from dataclasses import dataclass, field

from core.chat.turn import Turn
from core.documents.reading import MAX_FILE_BYTES
from core.errors import Refusal
from core.language import tr
from core.memory import files
from core.memory.files import NewFile


@dataclass(slots=True)
class Received:
    files: list[NewFile] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # A sentence on each that could not be fetched.


async def receive(turn: Turn) -> Received:
    received, event = Received(), turn.event
    for attachment in event.attachments:
        try:
            if attachment.size > MAX_FILE_BYTES:
                raise Refusal(tr("it is larger than {size} MB", size=MAX_FILE_BYTES // 2**20))
            content = await turn.outside.download(event.address, attachment)
        except Refusal as refusal:
            received.lost += files.unread(files.clean_path(attachment.name), [str(refusal)])
        else:
            received.files.append(
                await files.read(turn.services.means.reader, attachment.name, content)
            )
    return received
