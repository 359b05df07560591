"""The files and the sources that an agent answers from."""

from aiohttp import web

from bots.web.guards import as_download
from bots.web.site import views, visitors
from bots.web.site.actions import form
from bots.web.site.posted import Posted, Query, number_in
from bots.web.site.views import AGENT, Values, view
from core.builder import folder
from core.chat.base.turn import Deferred, Turn
from core.chat.manage import builder, files, sending, sources
from core.errors import Refusal
from core.language import tr
from core.memory import agent_files
from core.memory.files import problem_warnings
from core.messages.cards import Upload
from core.sources import store

routes = web.RouteTableDef()

_HERE = f"{AGENT}/files"
_ON_A_PAGE = 100


@routes.get(_HERE)
@view("files.html")
def show(turn: Turn, query: Query) -> Values:
    agent = turn.managed()
    found = sorted(
        agent_files.in_newest_or_published(turn.db, agent).files, key=lambda f: f.path.casefold()
    )
    newest = {each.id for each in agent_files.in_newest(turn.db, agent).files}
    definition = builder.newest(turn)
    skip = views.within(number_in(query, "skip"), len(found), _ON_A_PAGE)
    return {
        "files": [
            (
                each,
                files.size_of(each),
                problem_warnings(each.path, each.problems),
                each.id in newest,
                definition.may_send(each.marked_as),
            )
            for each in found[skip : skip + _ON_A_PAGE]
        ],
        "paging": (skip, len(found), _ON_A_PAGE),
        "sources": [
            (each, sources.status_of(turn, each)) for each in store.of_agent(turn.db, agent.id)
        ],
    }


@routes.post(f"{_HERE}/add")
@form
def add(turn: Turn, posted: Posted) -> Deferred:
    if not turn.event.message.attachments:
        raise Refusal(tr("Choose a file first."))
    return files.offer_attachments(turn)


@routes.post(f"{_HERE}/delete")
@form
def delete(turn: Turn, posted: Posted) -> None:
    files.ask_to_delete_file(turn, posted.number("id"))


@routes.post(f"{_HERE}/sending")
@form
def set_sending(turn: Turn, posted: Posted) -> None:
    sending.set_sending(turn, posted["path"], may_send=bool(posted["may_send"]))


@routes.post(f"{_HERE}/add-source")
@form
def add_source(turn: Turn, posted: Posted) -> None:
    sources.add_source(turn, posted["url"], whole_site=bool(posted["whole_site"]))


@routes.post(f"{_HERE}/fetch")
@form
def fetch(turn: Turn, posted: Posted) -> Deferred:
    return sources.fetch_source(turn, posted.number("id"))


@routes.post(f"{_HERE}/source")
@form
def show_source(turn: Turn, posted: Posted) -> None:
    sources.show_source(turn, posted.number("id"))


@routes.get(f"{_HERE}/download")
async def download(request: web.Request) -> web.Response:
    """Serves one of the agent's files or, with no id, its agent.yaml."""

    def upload(turn: Turn) -> Upload:
        if "id" not in request.query:
            return Upload(folder.MANIFEST, folder.manifest_of(turn.db, turn.managed()))
        held = agent_files.in_newest_or_published(turn.db, turn.managed())
        return held.upload(turn.db, held.by_id(number_in(request.query, "id")))

    event = views.event_on_page(request, await visitors.require(request), is_for_managers=True)
    return as_download(await views.read(request, event, upload))
