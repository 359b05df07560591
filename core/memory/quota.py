"""The limit on one person's files, counted over all their spaces and what they added in rooms."""

from collections.abc import Sequence
from dataclasses import dataclass

from babel.numbers import format_decimal
from sqlalchemy import Connection, func, select

from core.errors import Refusal
from core.language import current_language, tr
from core.memory import storing
from core.memory.files import File, FileSet, path_among
from core.memory.space import Space
from core.memory.storing import NewFile
from core.people import guests
from core.people import person as persons
from core.storage.database import lock
from core.storage.tables import files, people, spaces

MOST_FILES_IN_A_SPACE = 1000
_CHARACTERS_FOR_A_MEGABYTE = 100_000
_MEMBER_MULTIPLIER = 10


@dataclass(slots=True)
class _Remaining:
    size: int
    characters: int
    files: int

    def take(self, size: int, characters: int) -> bool:
        if size > self.size or characters > max(self.characters, 0) or self.files < 1:
            return False
        self.size -= size
        self.characters -= characters
        self.files -= 1
        return True


@dataclass(frozen=True, slots=True)
class Quota:
    megabytes: int | None = None  # None means no limit.

    def admit(
        self, db: Connection, space: Space, given: Sequence[NewFile]
    ) -> tuple[list[NewFile], list[NewFile]]:
        """Splits files into those that fit in the quota and those that do not.

        The result stays valid until this operation commits.
        """
        if self.megabytes is None or not given:
            return list(given), []
        remaining = self._remaining(db, space)
        existing = FileSet.of_space(db, space).files
        fitting: list[NewFile] = []
        others: list[NewFile] = []
        for new in given:
            is_duplicate = isinstance(path_among(existing, new), File)
            extent = new.extent
            fits = is_duplicate or remaining.take(extent.size, extent.characters)
            (fitting if fits else others).append(new)
        return fitting, others

    def may_fit(self, db: Connection, space: Space, size: int, before: Sequence[NewFile]) -> bool:
        """Tells whether a file could fit, when only its size is known.

        `before` holds the earlier files of the same message.
        """
        if self.megabytes is None:
            return True
        remaining = self._remaining(db, space)
        existing = FileSet.of_space(db, space).files
        if any(file.size == size for file in existing):
            return True  # It may be the same file again, which takes no room.
        for new in before:
            if not isinstance(path_among(existing, new), File):
                remaining.take(new.extent.size, new.extent.characters)
        return remaining.take(size, 0)

    def has_too_much_staged(self, db: Connection, sender: persons.Person) -> bool:
        """Tells whether the sender's staged files are larger than twice their quota.

        Staged files do not count towards the quota, because files left by a crash would use it up.
        So they need this separate limit.
        """
        if self.megabytes is None:
            return False
        return storing.staged_bytes(db, sender.id) > 2 * self._megabytes_of(sender) * 2**20

    def require_room_for_guest(
        self, db: Connection, person: persons.Person, guest: persons.Person
    ) -> None:
        """Refuses to add a guest's files to a person who is over their quota.

        Otherwise one guest after another could bring in any amount.
        """

        def size_of(owner: persons.Person) -> int:
            sizes = select(func.sum(files.c.size)).join_from(files, spaces)
            return int(db.scalar(sizes.where(spaces.c.person_id == owner.id)) or 0)

        if (
            self.megabytes
            and size_of(guest)
            and size_of(person) > self._megabytes_of(person) * 2**20
        ):
            advice = tr("Delete some files in the messenger first, and then link.")
            raise Refusal(f"{self.described(person)} {advice}")

    def described(self, person: persons.Person) -> str:
        """Returns a sentence that tells the person their quota."""
        size = self._megabytes_of(person)
        characters = format_decimal(size * _CHARACTERS_FOR_A_MEGABYTE, locale=current_language())
        return tr(
            "You can keep {size} MB of files in all, with {characters} characters of text.",
            size=size,
            characters=characters,
        )

    def _megabytes_of(self, person: persons.Person) -> int:
        assert self.megabytes is not None
        return self.megabytes * (_MEMBER_MULTIPLIER if person.was_last_a_member else 1)

    def _remaining(self, db: Connection, space: Space) -> _Remaining:
        owner_id = select(spaces.c.person_id).where(spaces.c.id == space.id)
        person = persons.by_id(db, space.author_id or db.scalar(owner_id))
        if person is None:  # The person was erased in the meantime.
            return _Remaining(0, 0, 0)
        payer = person.grantee_id  # All the threads of a room share its quota.
        lock(db, f"quota {person.guest_network or payer}")
        owner_ids = select(people.c.id).where(
            (people.c.id == payer) | (people.c.within_id == payer)
        )
        if person.guest_network:
            owner_ids = guests.on_network(person.guest_network)
        own = files.c.space_id.in_(select(spaces.c.id).where(spaces.c.person_id.in_(owner_ids)))
        # The "+ 0" stops SQLite from using an index to find the rows with no author.
        theirs = (own & (files.c.author_id + 0).is_(None)) | (files.c.author_id == payer)
        used = select(func.sum(files.c.size), func.sum(files.c.characters)).where(theirs)
        size, characters = db.execute(used).one()
        count = db.execute(select(func.count()).where(files.c.space_id == space.id)).scalar_one()
        megabytes = self._megabytes_of(person)
        return _Remaining(
            megabytes * 2**20 - int(size or 0),
            megabytes * _CHARACTERS_FOR_A_MEGABYTE - int(characters or 0),
            MOST_FILES_IN_A_SPACE - count,
        )


def over_quota_warning(paths: Sequence[str], *, is_in_room: bool = False, prefix: str = "/") -> str:
    """Returns the warning that these files did not fit in the quota."""
    commands = ("memory", "room") if is_in_room else ("memory",)
    return tr(
        "⚠️ There is no room to keep {files}. Your other files are safe. To make room, delete"
        " some from {commands}.",
        files=", ".join(dict.fromkeys(paths)),
        commands=", ".join(prefix + each for each in commands),
    )
