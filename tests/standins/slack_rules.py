"""What Slack refuses in a message's blocks, and what a person would see of them."""

_RICH = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


def blocks_are_valid(blocks):
    markdown = sum(len(block["text"]) for block in blocks if block["type"] == "markdown")
    return 0 < len(blocks) <= 50 and markdown <= 12_000 and all(map(_is_valid, blocks))


def _is_valid(block):
    elements = block.get("elements", [])
    if block["type"] == "markdown":
        return bool(block["text"])
    if block["type"] == "rich_text":
        inner = [each for element in elements for each in element["elements"]]
        has_content = all(each.get("text") or each.get("url") for each in inner)
        return inner and has_content and all(element["type"] in _RICH for element in elements)
    if block["type"] == "table":
        cells = [cell for row in block["rows"] for cell in row]
        is_small = len(block["rows"]) <= 100 and all(len(row) <= 20 for row in block["rows"])
        has_text = all(cell["type"] == "raw_text" and cell["text"] for cell in cells)
        return is_small and has_text and sum(len(cell["text"]) for cell in cells) <= 10_000
    if block["type"] == "actions":
        are_distinct = len({each["action_id"] for each in elements}) == len(elements)
        return 0 < len(elements) <= 25 and are_distinct and all(map(_is_valid_button, elements))
    return False


def _is_valid_button(button):
    return (
        button["text"]["type"] == "plain_text"
        and 0 < len(button["text"]["text"]) <= 75
        and len(button["action_id"]) <= 255
        and len(button["value"]) <= 2000
    )


def shown(blocks):
    lines = []
    for block in blocks:
        if block["type"] == "markdown":
            lines.append(block["text"])
        elif block["type"] == "rich_text":
            for line in block["elements"]:
                lines.append("".join(each.get("text") or each["url"] for each in line["elements"]))
    return "\n".join(lines)


def pings(text, blocks):
    """Whether a message would notify a channel or a person."""
    parsed = [text, *(block["text"] for block in blocks if block["type"] == "markdown")]
    return any(mark in each for each in parsed for mark in ("<!", "<@"))


def modal_is_valid(view):
    def input_is_valid(block):
        element = block["element"]
        options = element.get("options", [])
        return (
            len(block["block_id"]) <= 255
            and element.get("max_length", 0) <= 3000
            and all(len(option["text"]["text"]) <= 75 for option in options)
            and element.get("initial_option", options[0] if options else None)
            in (options or [None])
            and all(value not in ("", None) for value in element.values())
        )

    fits = len(view["title"]["text"]) <= 24 and len(view["private_metadata"]) <= 3000
    return (
        fits
        and "submit" in view
        and len(view["blocks"]) <= 100
        and all(map(input_is_valid, view["blocks"]))
    )
