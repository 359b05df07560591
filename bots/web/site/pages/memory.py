"""What an agent keeps about the person who looks: their notes and their files."""

from aiohttp import web

from bots.web.guards import as_download
from bots.web.site import views, visitors
from bots.web.site.actions import visitors_form
from bots.web.site.posted import Posted, Query, number_in
from bots.web.site.views import AGENT, Values, view
from core.chat.account import consents, erase, export, memory, own_files, profile
from core.chat.base.session import personal_space
from core.chat.base.turn import Deferred, Turn
from core.chat.manage.files import size_of
from core.errors import NotFound
from core.language import tr
from core.memory import notes
from core.memory.files import FileSet
from core.messages.cards import Upload

routes = web.RouteTableDef()

_HERE = f"{AGENT}/memory"
_NOTES_ON_A_PAGE = 50


@routes.get(_HERE)
@view("memory.html", is_for_managers=False)
def show(turn: Turn, query: Query) -> Values:
    space = personal_space(turn)
    total = notes.count(turn.db, space)
    skip = views.within(number_in(query, "skip"), total, _NOTES_ON_A_PAGE)
    own = FileSet.of_space(turn.db, space).files[::-1]
    return {
        "notes": notes.newest(turn.db, space, _NOTES_ON_A_PAGE, skip),
        "paging": (skip, total, _NOTES_ON_A_PAGE),
        "editing": number_in(query, "edit"),
        "files": [(each, size_of(each)) for each in own],
    }


@routes.post(f"{_HERE}/add")
@visitors_form
def add(turn: Turn, posted: Posted) -> None:
    memory.add_note(turn, posted["text"])


@routes.post(f"{_HERE}/edit")
@visitors_form
def edit(turn: Turn, posted: Posted) -> Deferred | None:
    space, text = personal_space(turn), notes.checked(posted["text"])
    try:
        note = notes.get(turn.db, space, posted.number("id"))
    except NotFound:
        posted.require_gone(
            tr(
                "That note was changed or forgotten meanwhile."
                " Save again to add your text as a new one."
            )
        )
        memory.add_note(turn, text)
        return None
    return memory.forget_note_then(turn, space, note.id, lambda turn: turn.say(tr("Saved.")), text)


@routes.post(f"{_HERE}/forget")
@visitors_form
def forget(turn: Turn, posted: Posted) -> Deferred:
    return memory.forget_note(turn, posted.number("id"))


@routes.post(f"{_HERE}/delete-file")
@visitors_form
def delete_file(turn: Turn, posted: Posted) -> None:
    own_files.ask_to_delete_own_file(turn, posted.number("id"))


@routes.get(f"{_HERE}/file")
async def download(request: web.Request) -> web.Response:
    def upload(turn: Turn) -> Upload:
        own = FileSet.of_space(turn.db, personal_space(turn))
        return own.upload(turn.db, own.by_id(number_in(request.query, "id")))

    event = views.event_on_page(request, await visitors.require(request), is_for_managers=False)
    return as_download(await views.read(request, event, upload))


@routes.post(f"{_HERE}/open")
@visitors_form
def open_dialog(turn: Turn, posted: Posted) -> Deferred | None:
    """Opens one of the cards about the person's own data."""
    match posted["what"]:
        case "profile":
            profile.show_profile(turn)
        case "runs":
            memory.list_runs(turn)
        case "allowed":
            consents.list_destinations(turn)
        case "sent":
            consents.list_sent(turn)
        case "export":
            return export.export(turn)
        case _:
            erase.ask_to_erase(turn)
    return None
