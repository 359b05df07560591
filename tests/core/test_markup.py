"""Addresses and emphasis in Markdown, on the site and in documents."""

import html

import pytest

from bots.web.site.markdown import to_html
from core.documents.writing.inline import parse_inline
from core.markup import shielded, unshielded

ADDRESS = "https://shop.example/find?q=*7*&t=a_b_&copy=1"


@pytest.mark.parametrize("written", [f"See {ADDRESS} now", f"**{ADDRESS}**", f"[Shop]({ADDRESS})"])
def test_an_address_is_not_altered(written):
    assert html.escape(ADDRESS) in to_html(written)
    assert ADDRESS in {span.link for span in parse_inline(written)}


def test_emphasis_needs_no_spaces_around_it():
    assert to_html("**注意：**请空腹") == "<p><strong>注意：</strong>请空腹</p>\n"
    spans = parse_inline("**注意：**请空腹")
    assert [(span.text, span.bold) for span in spans] == [("注意：", True), ("请空腹", False)]


def test_text_that_is_made_to_be_slow_is_shielded():
    """At this size, work that grows with the square of the length would never end."""
    text = "a.io/* " + "`" * 5_000_000
    assert unshielded(shielded(text)) == text
