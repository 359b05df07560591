"""Keeps up with what happens to a chat: it blocks the bot, or is given a new id."""

from dataclasses import replace

from sqlalchemy import Connection

from core.chat import places
from core.messages import Address
from core.people import rooms
from core.runs import schedules, staff

pause = schedules.pause


def move(db: Connection, old: Address, chat: str) -> None:
    old = replace(old, thread="")
    new = replace(old, chat=chat)
    rooms.move(db, old, new)
    places.move(db, old.key, new.key)
    schedules.move(db, old.chat_key, chat=chat)
    staff.move_desks(db, old, new)
