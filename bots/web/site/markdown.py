"""Turns a model's Markdown into HTML. It can add no HTML of its own, and no image."""

import re

from linkify_it import LinkifyIt
from linkify_it.main import Match
from markdown_it import MarkdownIt
from markupsafe import Markup

from core.markup import with_shielding

_LONGEST_LINKED = 50_000  # Finding bare addresses in more than this would hold up other people.
_LINK = '<a rel="noopener noreferrer" target="_blank" href='
_UNFINISHED_LINE = re.compile(r"\n *[-=#*>]*[ *_`~]*\Z")
_UNFINISHED_LINK = re.compile(r"\[([^][\n]*)(?:\](?:\([^\s)]*)?)?\Z")
_TABLE_HEAD = re.compile(r"(?:\A|(?<=\n))\|[^\n]*(?:\n[-|: ]*)?\Z")


class _Links(LinkifyIt):  # type: ignore[misc]
    def match(self, text: str) -> list[Match]:
        """Finds addresses. A bare name is none, because it may be a file's, such as prices.md."""
        found = super().match(text) or ()
        return [each for each in found if each.schema or re.match(r"www\.|[^/]+/", each.raw)]


_LINKS = _Links()


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return url.strip().lower().startswith(("https://", "http://", "mailto:", "tel:"))

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link  # A decoded address could pass for another one.


def _parser(*, linkify: bool) -> MarkdownIt:
    parser = _Markdown("commonmark", {"html": False, "breaks": True, "linkify": linkify})
    parser.linkify = _LINKS
    return with_shielding(parser.enable(["table", "strikethrough", "linkify"]).disable("image"))


_PARSERS = {each: _parser(linkify=each) for each in (True, False)}


def to_html(text: str) -> Markup:
    html = _PARSERS[len(text) <= _LONGEST_LINKED].render(text)
    for plain, dressed in (
        ("<a href=", _LINK),
        (' style="text-align:', ' class="'),
        ("<table>", '<div class="scrolls" tabindex="0"><table>'),
        ("</table>", "</table></div>"),
        ("<pre>", '<pre tabindex="0">'),
    ):
        html = html.replace(plain, dressed)
    return Markup(html)


def with_links(text: str) -> Markup:
    """Returns plain text as HTML in which web addresses are links."""
    found = _LINKS.match(text) if "://" in text and len(text) <= _LONGEST_LINKED else None
    parts: list[str] = []
    done = 0
    for link in (each for each in found or () if each.schema in ("http:", "https:")):
        parts += [text[done : link.index], Markup(_LINK + '"{0}">{0}</a>').format(link.raw)]
        done = link.last_index
    return Markup().join([*parts, text[done:]])


def unfinished_to_html(text: str) -> Markup:
    """Renders an answer that is still being written, without the marks that are still open."""
    if text.count("```") % 2:
        return to_html(text.rstrip("`"))
    before, _, block = text.rpartition("\n\n")
    if not re.search(r"^[|: ]*-[-|: ]*\n", block, re.MULTILINE):
        block = _TABLE_HEAD.sub("", block)
    block = _UNFINISHED_LINK.sub(r"\1", block)
    block = _UNFINISHED_LINE.sub("", block).rstrip("*_`~ \n")
    line = re.sub(r"^\s*\* ", "", block.rpartition("\n")[2])
    closing = "`" * (line.count("`") % 2)
    opened = len(re.findall(r"(?<![\w*])\*(?=[^\s*])", line)) - len(
        re.findall(r"(?<=[^\s*])\*(?!\*)", line)
    )
    closing += "*" * (opened > 0) + "**" * (line.count("**") % 2) + "~~" * (line.count("~~") % 2)
    return to_html(f"{before}\n\n{block}{closing}")
