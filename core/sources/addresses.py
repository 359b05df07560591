"""What an address says about its content: where to download it, and what to call it."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from httpx2 import URL

from core.documents.media_types import MEDIA_TYPES

DOCUMENTS = (".pdf", ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".docx", ".pptx")

GOOGLE_DRIVE = "drive.google.com"

_GOOGLE_FORMATS = {"spreadsheets": "xlsx", "document": "docx", "presentation": "pptx"}
_GOOGLE_FILE = re.compile(
    r"(?:/a/[^/]+)?/(?P<kind>spreadsheets|document|presentation|file)(?:/u/\d+)?"
    r"/d/(?P<published>e/)?(?P<id>[\w-]+)"
)
_SIGN_IN_HOST = re.compile(r"(accounts?|auth|login|signin|sso)\.[^.]+\.")
_SIGN_IN_PATH = re.compile(
    r"/((wp-|service)?log[-_]?(in|on)|sign[-_]?in|sso|saml2?|oauth2?|auth|authorize|password)"
    r"(\.\w+)?(/|$)",
    re.IGNORECASE,
)
_WITHOUT_TEXT = re.compile("^(image|audio|video|font)/|css|javascript|zip|x-tar|calendar")


def is_google_file(url: URL) -> bool:
    return url.host in ("docs.google.com", GOOGLE_DRIVE) and bool(_GOOGLE_FILE.match(url.path))


def download_url(url: URL) -> URL:
    """Returns the export address of a Google file, and any other address as it is."""
    if not is_google_file(url) or not (link := _GOOGLE_FILE.match(url.path)):
        return url
    if link["kind"] == "file":
        export = f"https://{GOOGLE_DRIVE}/uc?export=download&id={link['id']}"
        return URL(export).copy_merge_params(_only(url, "resourcekey"))
    file = f"https://docs.google.com/{link['kind']}/d/{link['published'] or ''}{link['id']}"
    if not link["published"]:
        export = f"{file}/export?format={_GOOGLE_FORMATS[link['kind']]}"
        return URL(export).copy_merge_params(_only(url, "resourcekey"))
    if link["kind"] == "spreadsheets":  # If only one sheet is published, the link names that sheet.
        return URL(f"{file}/pub?output=xlsx").copy_merge_params(_only(url, "gid", "single"))
    return URL(f"{file}/pub")  # Other published files exist only as web pages.


def _only(url: URL, *names: str) -> dict[str, str]:
    return {name: url.params[name] for name in names if name in url.params}


def extension_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def looks_like_sign_in(url: URL) -> bool:
    return bool(_SIGN_IN_HOST.match(url.host) or _SIGN_IN_PATH.search(url.path))


def may_have_text(media_type: str) -> bool:
    return not _WITHOUT_TEXT.search(media_type)


def is_worth_following(link: URL) -> bool:
    """Tells whether a link may lead to a public page or document."""
    media_type = MEDIA_TYPES.guess_type(f"file{extension_of(link.path)}")[0] or ""
    return may_have_text(media_type) and not looks_like_sign_in(link)


def is_on_site(url: URL, site: URL) -> bool:
    """Tells whether two addresses have the same host and port, with or without "www"."""
    return url.netloc.removeprefix(b"www.") == site.netloc.removeprefix(b"www.")


def has_changed_host(asked: URL, before: Sequence[URL], now: URL) -> bool:
    """Tells whether an address has begun to redirect to another host, as expired domains do."""
    return bool(before) and not any(is_on_site(now, each) for each in (asked, *before))


def page_key(url: URL) -> str:
    """Returns a key that is the same for all the usual spellings of a page's address."""
    from courlan import normalize_url  # Only a whole site needs it.

    normalised = normalize_url(str(url.copy_with(fragment=None)), trailing_slash=False)
    return normalised.partition("://")[2].removeprefix("www.")


def page_name(url: URL) -> str:
    """Returns the name under which a web page is stored and cited, such as salon.example/prices."""
    query = "".join(f" {name}={value}" for name, value in url.params.multi_items())
    return f"{url.host.removeprefix('www.')}{url.path.rstrip('/')}{query}"
