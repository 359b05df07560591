"""A file that the benchmark fails to find would make the chat look smaller than it is."""

import pytest

from benchmarks.web.sizes import loaded_by


@pytest.mark.parametrize(
    ("content_type", "text", "loaded"),
    [
        ("text/html", '<link rel="stylesheet" href="/static/a.css">', ["/static/a.css"]),
        ("text/html", '<script type="module" src="/static/a.js"></script>', ["/static/a.js"]),
        ("text/html", '<a href="/elsewhere">Sign in</a>', []),
        ("text/javascript", 'import {\n  a,\n  b,\n} from "./a.js";', ["/static/a.js"]),
        ("text/javascript", 'import "./a.js"; import("../b.js");', ["/static/a.js", "/b.js"]),
        ("text/css", '@import "a.css"; p { mask: url(b.svg) }', ["/static/a.css", "/static/b.svg"]),
        ("text/css", 'p { mask: url("data:image/png;base64,AA"); fill: url(#tip) }', []),
        ("image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg"/>', []),
    ],
)
def test_every_way_of_loading_a_file_is_followed(content_type, text, loaded):
    assert loaded_by("/static/first", content_type, text) == loaded
