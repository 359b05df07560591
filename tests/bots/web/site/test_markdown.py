"""A model's Markdown as HTML, whole and while it is being written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.web.site.markdown import to_html, unfinished_to_html, with_links
from tests.bots.web.client import Page

ANSWER = """\
# Prices

A **cut** is *30 euros*, not ~~40~~. Use `CODE10` at [our shop](https://shop.example/a).

* One **bold** item
* Another

| Service | Price |
|---|--:|
| Cut | 30 |

```
as it is
```
Done."""
TAGS = {
    *("html", "body", "span", "div", "p", "br", "hr", "a", "em", "strong", "s", "code", "pre"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote"),
    *("table", "thead", "tbody", "tr", "th", "td"),
}
PIECES = [
    *("<script>", "<img src=x onerror=a>", "<a href=", "<table>", "<pre>", ' style="text-align:'),
    *("[x](", "![x](", "javascript:a", "JaVa&#115;cript:a", "data:text/html,a", "//a.example"),
    *("https://a.example/", '"', "'", ")", "<", ">", "*", "**", "`", "```", "\n", "\n\n", " "),
    *("|a|\n|-:|\n", "[x]: ", "[x]", "# ", "- ", " onclick=a "),
]


@pytest.mark.parametrize(
    ("written", "links"),
    [
        ("See https://a.example/x?y=1&z=2.", ["https://a.example/x?y=1&z=2"]),
        (
            "(https://a.example/x) and <http://b.example>",
            ["https://a.example/x", "http://b.example"],
        ),
        ("Open prices.md or ftp://a.example, //b.example", []),
    ],
)
@pytest.mark.parametrize("render", [to_html, with_links])
def test_a_bare_address_is_a_link_that_opens_apart(render, written, links):
    page = Page(render(written))
    assert page.all("//a[@target='_blank'][@rel='noopener noreferrer']/@href") == links
    assert page.all("//a/text()") == links


def test_an_address_is_shown_as_it_was_written():
    disguised = "https://xn--80ak6aa92e.example/%2F"
    assert disguised in Page(to_html(f"<{disguised}>"))


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_adds_html_of_its_own(written):
    for render in (to_html, unfinished_to_html, with_links):
        page = Page(f"<div>{render(written)}</div>")
        assert {each.tag for each in page.all("//*")} <= TAGS
        names = {name for each in page.all("//*") for name in each.attrib}
        assert names <= {"href", "rel", "target", "class", "tabindex", "title", "start"}
        assert all(each.startswith("https://") for each in page.all("//@href") if each)


def test_an_answer_shows_no_raw_marks_at_any_moment():
    shown = {n: Page(unfinished_to_html(ANSWER[:n])).text for n in range(len(ANSWER) + 1)}
    assert {ANSWER[:n][-20:]: text for n, text in shown.items() if set(text) & set("*~`|#[]")} == {}
    assert unfinished_to_html(ANSWER) == to_html(ANSWER)


def test_a_product_is_not_taken_for_open_emphasis():
    assert Page(unfinished_to_html("2 * 3 and a*b is")).text.strip() == "2 * 3 and a*b is"
