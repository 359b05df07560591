"""The fields of agent.yaml that set up the chat on the web."""

import pytest

from core.agents.definition.web_chat import origins_of
from core.builder import folder
from core.errors import Refusal


def parsed(lines):
    return folder.parse(f"slug: a\nname: A\ninstructions: x\n{lines}\n".encode()).definition


@pytest.mark.parametrize(
    ("lines", "fields"),
    [
        ("", (False, (), "")),
        ("web_chat: true\ncolour: Teal", (True, (), "#008080")),
        ("colour: '#1A7'", (False, (), "#11aa77")),
        ("colour: 123456", (False, (), "#123456")),
        ("web_sites: [Salon.Example/book?x=1, 'http://localhost:3000/']", (False, ("https://salon.example", "http://localhost:3000"), "")),
        ("web_sites: ['https://салон.example:443']", (False, ("https://xn--80awgdm.example",), "")),
    ],
)  # fmt: skip
def test_what_an_owner_would_type_is_understood_and_survives_an_export(lines, fields):
    definition = parsed(lines)
    assert (definition.web_chat, definition.web_sites, definition.colour) == fields
    assert (
        folder.parse(folder.as_yaml({"slug": "a", **definition.fields()})).definition == definition
    )


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("colour: #1a7f64", "quotes"),
        ("colour: 'red; background: url(x)'", "must be a colour"),
        ("colour: 'rgb(999, 0, 0)'", "must be a colour"),
        ("web_chat: sometimes", "web_chat"),
        (f"web_sites: {[f'a{n}.example' for n in range(21)]}", "20"),
        *(
            (f'web_sites: ["{each}"]', "must be a site's address")
            for each in ("*", "*.a.example", "https:", "salon", "ftp://a.example", "a.example b.example", "a.example; script-src *", "a.example:x", "")
        ),
    ],
)  # fmt: skip
def test_what_could_widen_the_policy_or_be_lost_is_refused(lines, reason):
    with pytest.raises(Refusal, match=reason):
        parsed(lines)


def test_a_site_is_allowed_with_and_without_www():
    sites = ("https://www.a.example", "https://a.example", "http://127.0.0.1:81")
    assert origins_of(sites) == [
        "https://a.example",
        "http://127.0.0.1:81",
        "https://www.a.example",
    ]


async def test_the_builder_sets_them_and_says_so(owner):
    heard = await owner.builds(web_chat=True, web_sites=["a.example"], colour="teal")
    assert (
        "Turned on the web chat. The sites that may show the web chat: https://a.example." in heard
    )
    assert "Turned off the web chat." in await owner.builds(web_chat=False)
