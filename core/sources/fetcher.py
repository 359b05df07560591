"""Fetches a source, and replaces its copy only with a good one."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from httpx2 import URL, InvalidURL

from core.errors import StorageDown, log_failure
from core.memory import files, storing
from core.memory.files import NewFile
from core.memory.reader import DocumentReader
from core.people import organisation
from core.runs.network import Network
from core.sources import addresses, store
from core.sources.crawl import Crawl
from core.sources.download import download
from core.sources.failures import Cause, FetchFailure
from core.sources.pages import Page, PageReader, has_shrunk
from core.sources.store import SourceState
from core.storage.database import Database

log = logging.getLogger(__name__)

_PASSAGES_FOR_A_MODEL = 50


class Fetcher:
    def __init__(self, database: Database, reader: DocumentReader, network: Network) -> None:
        self._database = database
        self._reader = PageReader(reader)
        self._network = network

    async def fetch(self, source: SourceState, *, accept_loss: bool = False) -> SourceState | None:
        """Fetches a source and returns its new state, or None if it was removed meanwhile.

        With `accept_loss`, the new copy is taken even if pages or most of the text are missing.
        """
        run = self._database.run
        paths = await run(store.begin_fetch, source)
        unchanged = {(page.url, page.text_digest, path): page for page, path in paths.items()}
        sender = await run(organisation.operator)  # A staged file needs a sender.
        staged: list[NewFile] = []

        async def prepare(page: Page) -> Page:
            assert isinstance(page.file, NewFile)
            if same := unchanged.get((page.url, page.text_digest, page.file.path)):
                return same
            staged.append(await storing.stage(self._database, page.file, sender.id))
            return replace(page, file=staged[-1])

        try:
            pages: Sequence[Page] = ()
            try:
                pages, failure = await self._pages(source, {} if accept_loss else paths, prepare)
            except FetchFailure as error:
                failure = error
            except StorageDown:
                raise
            except Exception as error:  # An odd site must not stop a build's evaluation.
                log_failure(log, f"Fetching source {source.id}", error)
                failure = FetchFailure(Cause.NO_ANSWER)
            return await run(store.finish_fetch, source, pages, failure)
        finally:
            await run(storing.drop, staged)

    async def text_at(self, url: str) -> str:
        """Returns the text of one page or sheet for a model, or why it cannot be read."""
        try:
            async with self._network.client() as client:
                page, _ = await self._reader.read(await download(client, URL(url)), is_first=True)
        except FetchFailure as failure:
            return f"It cannot be read. {failure.explanation}"
        except InvalidURL:
            return "That is no address."
        assert isinstance(page.file, NewFile)
        return "\n".join(each.text for each in page.file.passages[:_PASSAGES_FOR_A_MODEL])

    async def _pages(
        self,
        source: SourceState,
        paths: Mapping[Page, str],
        prepare: Callable[[Page], Awaitable[Page]],
    ) -> tuple[list[Page], FetchFailure | None]:
        """Returns the new copy, with a failure if some of its pages are old ones.

        `paths` has the pages of the last good copy, each with its file's path.
        """
        old = list(paths)
        try:
            url = URL(source.url)
        except InvalidURL:
            raise FetchFailure(Cause.NO_HOST) from None
        async with self._network.client() as client:
            if not source.whole_site or addresses.is_google_file(url):
                page, _ = await self._reader.read(await download(client, url), is_first=True)
                if old:
                    _require_same_thing(url, old[0], paths[old[0]], page)
                if has_shrunk(old, [page]):
                    raise FetchFailure(Cause.SHRUNK)
                return [await prepare(page)], None
            fetched, stale = await Crawl(client, self._reader, old, prepare).run(url)
        if has_shrunk(old, [*fetched, *stale]):
            raise FetchFailure(Cause.SHRUNK)
        return [*fetched, *stale], FetchFailure(Cause.SOME_PAGES, stale[0].url) if stale else None


def _require_same_thing(asked: URL, old: Page, old_path: str, new: Page) -> None:
    """Raises a FetchFailure if an address now gives something else, such as "link expired"."""
    assert isinstance(new.file, NewFile)
    before, now = URL(old.url), URL(new.url)
    if _now_leads_home(asked, before, now) or addresses.has_changed_host(asked, [before], now):
        raise FetchFailure(Cause.GONE)
    if _is_name_of_page(new.file.path, now) and not _is_name_of_page(old_path, before):
        raise FetchFailure(Cause.NOT_THE_FILE)


def _is_name_of_page(path: str, url: URL) -> bool:
    """Tells a web page from a document. Only a web page is stored under its address."""
    return path == files.clean_path(addresses.page_name(url))


def _now_leads_home(asked: URL, before: URL, now: URL) -> bool:
    """Tells whether an address has begun to redirect to the home page, as deleted pages do."""
    return now.raw_path == b"/" and b"/" not in (asked.raw_path, before.raw_path)
