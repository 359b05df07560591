"""`/files`: lists, adds and deletes an agent's files. An upload is added only once confirmed."""

import difflib
import re
from dataclasses import replace
from posixpath import basename, dirname, join

from babel.numbers import format_decimal

from core.agents import requests
from core.builder import builds, edits
from core.chat.base.actions import action, on_answer
from core.chat.base.attachments import Received, receive
from core.chat.base.buttons import new_choice
from core.chat.base.cards import Item, Texts, heading, show_list
from core.chat.base.shared_actions import ask_for_files
from core.chat.base.stop import unless_stopped
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import builder, sending, sources
from core.chat.manage.builder_entry import open_builder
from core.chat.manage.definition import offer_manifest
from core.chat.manage.evaluation.pinned_checks import new_check_button
from core.documents.media_types import is_spreadsheet
from core.errors import Refusal
from core.language import current_language, tr, tr_noop, trn
from core.memory import agent_files, files
from core.memory.files import File, FileSet, NewFile
from core.messages.cards import Text

# A browser or a messenger may add a number to the name, as in "agent (1).yaml".
_MANIFEST = re.compile(r"agent[ _(\d)-]*\.ya?ml", re.IGNORECASE)
_MOST_TO_REPLACE = 2


def size_of(file: File) -> str:
    if file.size < 2**20:
        return tr("{size} KB", size=file.size // 1024 + 1)
    return tr("{size} MB", size=format_decimal(file.size / 2**20, "0.0", locale=current_language()))


def _described(file: File) -> str:
    if file.problems:
        return tr("{path} ({size}, not fully read)", path=file.path, size=size_of(file))
    return f"{file.path} ({size_of(file)})"


def offer_attachments(turn: Turn) -> Deferred:
    """Reads the files sent to the builder, and offers to add them or to build from agent.yaml."""
    sent = [each for each in turn.event.message.attachments if not each.is_voice]
    if len(sent) == 1 and _MANIFEST.fullmatch(files.clean_path(sent[0].name)):
        return offer_manifest(turn, sent[0])
    return turn.after(lambda: unless_stopped(turn, receive(turn)), _offer, is_building=True)


def _offer(turn: Turn, received: Received) -> None:
    agent = turn.managed()
    if received.transcripts:
        turn.say(*(Text(f"🎤 {words}", "quote") for words in received.transcripts))
        full_text = "\n\n".join(filter(None, [turn.event.text, *received.transcripts]))
        turn.event = turn.event.with_message(text=full_text)
    if turn.event.text:
        requests.add_request(turn.db, agent.id, turn.person.id, turn.event.text)
    if received.lost:
        turn.say(*received.lost)
    offered = offer(turn, received)
    if not offered:
        _resume_builder(turn)
        return
    choice = new_choice()
    file_ids = [file.id for file in offered]
    turn.say(
        heading(
            trn(
                "Add {count} file to {name}?",
                "Add {count} files to {name}?",
                len(offered),
                name=agent.name,
            )
            if agent.name
            else trn(
                "Add {count} file to the agent?", "Add {count} files to the agent?", len(offered)
            )
        ),
        *(f"{file.path} ({size_of(file)})" for file in offered),
        *(
            tr(
                "⚠️ {path} has the hidden sheet “{name}”. The agent reads it too.",
                path=file.path,
                name=name,
            )
            for file, name in FileSet(offered).hidden_sheets(turn.db)
        ),
        *(line for new in received.files for line in files.transcription_notice(new)),
        *(line for file in offered for line in files.problem_warnings(file.path, file.problems)),
        *(
            tr("Adding replaces the agent's present {path}.", path=existing.path)
            for existing in _files_at(turn, [file.path for file in offered])
        ),
        tr(
            "Everyone who uses the agent will be able to read an added file and have it"
            " sent to them, with its hidden sheets, comments and tracked changes."
        ),
        tr("I will answer your message once you choose.") if turn.event.text else "",
        buttons=[
            turn.button(tr("Add"), add_files.bind(file_ids=file_ids), choice=choice),
            *(
                turn.button(
                    tr("Replace {path}", path=path),
                    replace_file.bind(file_ids, path),
                    choice=choice,
                )
                for path in _replacement_candidates(turn, offered)
            ),
            turn.button(tr("Add to a folder"), ask_for_folder.bind(file_ids=file_ids)),
            *(
                [new_check_button(turn, tr("Use it in a check"), offered[0].id)]
                if len(offered) == 1 and agent.newest
                else []
            ),
            turn.button(tr("Discard"), discard_files.bind(file_ids), choice=choice),
        ],
    )


def offer(turn: Turn, received: Received) -> list[File]:
    """Stores files until they are confirmed. A new edition goes into the old one's folder."""
    agent = turn.managed()
    paths = [file.path for file in agent_files.for_next_build(turn.db, agent)]

    def placed(new: NewFile) -> NewFile:
        same = [each for each in paths if basename(each).casefold() == new.path.casefold()]
        folder = dirname(same[0]) if len(same) == 1 else ""
        return replace(new, path=join(folder, new.path))

    return [agent_files.offer(turn.db, agent, turn.person, placed(new)) for new in received.files]


def _replacement_candidates(turn: Turn, offered: list[File]) -> list[str]:
    """Returns the paths of the agent's files that a single new file may be meant to replace.

    A new edition often has another name. A file with the same name is replaced automatically.
    """
    paths = [file.path for file in agent_files.in_newest(turn.db, turn.managed()).files]
    if len(offered) > 1 or offered[0].path.casefold() in map(str.casefold, paths):
        return []
    new = offered[0].path
    alike = difflib.get_close_matches(new, paths, _MOST_TO_REPLACE, cutoff=0)
    return [
        each
        for each in alike
        if is_spreadsheet(each) == is_spreadsheet(new)
        or difflib.get_close_matches(new, [each], cutoff=0.5)
    ]


def _files_at(turn: Turn, paths: list[str]) -> list[File]:
    """Returns the files of the next build that have one of these paths, ignoring case."""
    wanted = {path.casefold() for path in paths}
    existing = agent_files.for_next_build(turn.db, turn.managed())
    return [file for file in existing if file.path.casefold() in wanted]


def _confirm(turn: Turn, file_ids: list[int], folder: str = "", replacing: str = "") -> None:
    """Confirms offered files for the next build. Refuses if that would replace a newer file.

    A card may wait for days, and another file may have been added meanwhile.
    """
    offered = agent_files.offered(turn.db, turn.managed(), file_ids)
    paths = [agent_files.path_in(folder, file) for file in offered]
    for existing in _files_at(turn, [*paths, replacing]):
        if existing.id > max(file_ids):
            raise Refusal(
                tr(
                    "A newer {path} was added after this card was drawn."
                    " To replace that one, send your file again.",
                    path=existing.path,
                )
            )
    agent_files.confirm(turn.db, turn.managed(), file_ids, folder)


@action("replace_file")
def replace_file(turn: Turn, file_ids: list[int], path: str) -> None:
    """Builds a version in which the offered file replaces the file at `path`.

    Unlike a deleted file, the old one stays in the earlier versions.
    """
    agent = turn.managed()
    definition = builder.newest(turn)
    folder = dirname(path) or "/"
    if not definition.may_send(path):  # The new edition must not lose the old one's mark.
        offered = agent_files.offered(turn.db, agent, file_ids)
        paths = [agent_files.path_in(folder, file) for file in offered]
        definition = edits.changed(definition, never_send=[*definition.never_send, *paths])
    _confirm(turn, file_ids, folder, replacing=path)
    waiting = agent_files.for_next_build(turn.db, agent)
    kept = [file for file in waiting if file.path != path or file.id in file_ids]
    if changes := builds.build(turn.db, agent, turn.person, definition, files=kept):
        builder.announce(turn, changes)
    _resume_builder(turn)


@action("ask_for_folder")
def ask_for_folder(turn: Turn, file_ids: list[int]) -> Deferred | None:
    agent_files.offered(turn.db, turn.managed(), file_ids)
    return turn.ask(
        tr("Which folder? For example, prices/2027."), on_answer(add_files, file_ids=file_ids)
    )


@action("add_files")
def add_files(turn: Turn, answer: str = "", *, file_ids: list[int]) -> None:
    """Adds the offered files to the agent. `answer` is the folder to put them in."""
    _confirm(turn, file_ids, folder=answer)
    if _resume_builder(turn) or builder.build_waiting_files(turn):
        return
    if turn.managed().newest:
        turn.say(tr("The agent already has that, so nothing changed."))
    else:
        turn.say(tr("Added. Now tell me what the agent should do."))


@action("discard_files")
def discard_files(turn: Turn, file_ids: list[int]) -> None:
    agent_files.discard(turn.db, turn.managed(), file_ids)
    turn.say(tr("Discarded."))
    _resume_builder(turn)


def _resume_builder(turn: Turn) -> bool:
    """Queues the builder's answer to the message that came with the files, if one is waiting.

    The message and the files then make one build. Returns whether an answer was queued.
    """
    transcript = requests.transcript(turn.db, turn.managed().id)
    if not transcript or not transcript[-1].is_request or not turn.state.building:
        return False
    turn.follow_up(turn.event, builder.tell_builder)
    return True


@ask_for_files.define
def _ask_for_files(turn: Turn) -> None:
    open_builder(turn, tr_noop("Send the files here."))


@action("list_files")
def list_files(turn: Turn, skip: int = 0) -> None:
    agent = turn.managed()
    current_files = sorted(
        agent_files.in_newest_or_published(turn.db, agent).files, key=lambda f: f.path.casefold()
    )
    definition = builds.current(turn.db, agent)
    items = [
        *sources.items(turn),
        *(
            Item(
                _described(file) + sending.mark(definition, file.path),
                show_file.bind(file_id=file.id),
                label=file.path,
            )
            for file in current_files
        ),
    ]
    lead = tr("Everyone who uses the agent can read these.") if items else tr("There are none yet.")
    add = turn.button(tr("Add files"), ask_for_files)
    texts: Texts = [
        heading(
            tr("The files of {name}", name=agent.name)
            if agent.name
            else tr("The files of the agent")
        ),
        lead,
    ]
    show_list(turn, texts, items[skip:], [add], more=list_files.bind, skip=skip)


def _file(turn: Turn, file_id: int) -> File:
    return agent_files.in_newest_or_published(turn.db, turn.managed()).by_id(file_id)


@action("show_file")
def show_file(turn: Turn, file_id: int) -> None:
    file = _file(turn, file_id)
    buttons = [
        turn.button(tr("Send it here"), send_file.bind(file_id=file_id)),
        sending.button(turn, file.path),
        turn.button(tr("Delete"), ask_to_delete_file.bind(file_id=file_id)),
    ]
    turn.say(
        heading(file.path),
        *files.problem_warnings(file.path, file.problems),
        sending.notice(turn, file.path),
        tr("To replace it, add a file of the same name."),
        buttons=buttons,
    )


@action("send_file")
def send_file(turn: Turn, file_id: int) -> None:
    file_set = agent_files.in_newest_or_published(turn.db, turn.managed())
    turn.upload(file_set.upload(turn.db, file_set.by_id(file_id)))


@action("ask_to_delete_file")
def ask_to_delete_file(turn: Turn, file_id: int) -> None:
    warning = tr(
        "Delete {path}? It goes from every version at once, the published one too, and"
        " rolling back will not restore it.",
        path=_file(turn, file_id).path,
    )
    turn.confirm([warning], tr("Delete"), delete_file.bind(file_id=file_id))


@action("delete_file")
def delete_file(turn: Turn, file_id: int) -> None:
    if changes := builds.delete_file(turn.db, turn.managed(), turn.person, _file(turn, file_id)):
        builder.announce(turn, changes, for_visitors=tr("It is gone for visitors too."))
    else:
        turn.say(tr("The file is deleted."))
