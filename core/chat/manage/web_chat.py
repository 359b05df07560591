"""Turns an agent's web chat on and off, and says how people reach it."""

import re

from core.agents import versions
from core.agents.access import Agent
from core.agents.definition.agent import Definition
from core.agents.definition.web_chat import hex_colour, site_origin
from core.builder import builds, edits
from core.chat.base.actions import action, on_submit
from core.chat.base.cards import Texts
from core.chat.base.forms import conflict, form_button
from core.chat.base.turn import Turn
from core.chat.manage import builder
from core.errors import Refusal
from core.forms import Field
from core.language import tr
from core.messages.cards import Button, Text
from core.storage import installation


def address_of(turn: Turn, agent: Agent) -> str:
    """Returns the address of the agent's chat, or "" if the web server has never run."""
    site = installation.get(turn.db, "site")
    return f"{site}/a/{agent.slug}" if site else ""


def embed_line(turn: Turn, agent: Agent) -> str:
    return f'<script src="{address_of(turn, agent)}/embed.js" async></script>'


def unreachable_notice(turn: Turn) -> str:
    if installation.get(turn.db, "public_site"):
        return ""
    return tr("Others can open it once the operator has set PUBLIC_URL.")


def how_to_reach(turn: Turn, agent: Agent) -> tuple[Texts, list[Button]]:
    """Returns the published web chat's link and its line of HTML, or offers to turn it on."""
    live = builds.definition_of(turn.db, agent, agent.published)
    newest = builds.current(turn.db, agent)
    if not (live and newest and agent.access == "public" and address_of(turn, agent)):
        return [], []
    fields = fields_of(newest)
    handler = on_submit(save_web_chat, seen=[each.value for each in fields])
    if not live.web_chat:
        return [], [form_button(turn, tr("Put it on the web"), fields[1:], handler)]
    texts: Texts = [
        tr("On the web, with no sign-in:"),
        Text(address_of(turn, agent), "link"),
        tr("To show it on {sites}, put this line in your pages:", sites=", ".join(live.web_sites))
        if live.web_sites
        else tr("To show it on your own site, list that site, and put this line in its pages:"),
        Text(embed_line(turn, agent), "code"),
        unreachable_notice(turn),
    ]
    return texts, [form_button(turn, tr("Change sites and colour"), fields, handler)]


def fields_of(definition: Definition) -> list[Field]:
    is_on = "yes" if definition.web_chat else "no"
    sites = "\n".join(definition.web_sites)
    return [
        Field("web_chat", tr("Guests can talk to it on the web"), "yes_no", value=is_on),
        Field("web_sites", tr("Your sites, one a line"), "long_text", (), False, sites, 4000),
        Field("colour", tr("Colour"), required=False, value=definition.colour, longest=40),
    ]


@action("save_web_chat")
def save_web_chat(turn: Turn, values: dict[str, str], seen: list[str]) -> None:
    """Builds the web chat's settings. They are published at once, unless other changes wait."""
    before = turn.managed()
    definition = builder.newest(turn)
    now = fields_of(definition)
    if seen != [each.value for each in now]:
        theirs = (f"{each.label}: {each.shown(each.value)}" for each in now)
        raise conflict([each.value for each in now], *theirs)
    try:
        sites = list(dict.fromkeys(map(site_origin, re.findall(r"[^\s,;]+", values["web_sites"]))))
        colour = hex_colour(values["colour"])
    except ValueError as fault:
        raise Refusal(str(fault)) from None
    is_on = values.get("web_chat") != "no"
    changed = edits.changed(definition, web_chat=is_on, web_sites=sites, colour=colour)
    changes = builder.build_or_refuse(turn, changed)
    if before.published == before.newest:
        versions.publish_newest(turn.db, before)
    builder.announce(turn, changes, before)
    if before.published == before.newest and changed.web_chat:
        texts, _ = how_to_reach(turn, turn.managed())
        turn.say(*texts or [tr("Guests can talk to it once it is open to everyone.")])
