"""Serves an agent's colour as a style sheet, because the site allows no inline styles."""

from aiohttp import web

routes = web.RouteTableDef()

USUAL_COLOUR = "#a8431a"


def text_colour_on(colour: str) -> str:
    """Returns black or white, whichever has the greater contrast by WCAG's formula."""
    red, green, blue = (
        each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4
        for each in (byte / 255 for byte in bytes.fromhex(colour[1:]))
    )
    luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    return "#000" if (luminance + 0.05) / 0.05 > 1.05 / (luminance + 0.05) else "#fff"


@routes.get("/colours/{hex:[0-9a-f]{6}}.css")
async def colours(request: web.Request) -> web.Response:
    colour = f"#{request.match_info['hex']}"
    return web.Response(
        text=f":root {{ --brand: {colour}; --on-brand: {text_colour_on(colour)}; }}",
        content_type="text/css",
        headers={"Cache-Control": "max-age=86400"},
    )
