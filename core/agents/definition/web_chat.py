"""The settings of an agent's chat on the web: the sites that may show it, and its colour."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from core.agents.definition.part import require
from core.agents.definition.tools import origin_of
from core.language import tr

_HOST = re.compile(r"https?://([a-z0-9-]+(\.[a-z0-9-]+)+|localhost)(:\d+)?")


def site_origin(typed: str) -> str:
    try:
        origin = origin_of(typed if "://" in typed else f"https://{typed}")
    except ValueError:
        origin = ""
    require(
        _HOST.fullmatch(origin),
        tr("'{given}' must be a site's address, such as https://salon.example", given=typed),
    )
    return origin


def hex_colour(typed: str) -> str:
    if not typed or re.fullmatch("#[0-9a-f]{6}", typed):
        return typed
    from PIL import ImageColor

    try:
        parts = ImageColor.getrgb(re.sub("^(?=[0-9A-Fa-f]+$)", "#", typed))
        return f"#{bytes(parts[:3]).hex()}"
    except ValueError:
        fault = tr("'{given}' must be a colour, such as '#1a7f64' or teal", given=typed)
        raise ValueError(fault) from None


SiteAddress = Annotated[str, Field(max_length=300), AfterValidator(site_origin)]
Colour = Annotated[str, Field(max_length=40), AfterValidator(hex_colour)]


def origins_of(sites: tuple[str, ...]) -> list[str]:
    """Returns each site with and without "www.", because owners take the two for one site."""
    bare = [each.replace("://www.", "://") for each in sites]
    with_www = [
        each.replace("://", "://www.") for each in bare if not re.search(r"//[\d.:]+$", each)
    ]
    return list(dict.fromkeys([*bare, *with_www]))
