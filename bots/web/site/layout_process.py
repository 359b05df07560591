"""The child process that runs Graphviz's `dot` on one graph. It is given only sizes, no text."""

import json

import pygraphviz

from core.documents.job import serve

_MOST_SECONDS = 5
_POINTS_IN_AN_INCH = 72
_LABEL = '<<TABLE BORDER="0" FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="26"><TR><TD></TD></TR></TABLE>>'


def _main_way(edges: list[list[int]]) -> set[int]:
    """Returns the boxes that the first arrow of each leads through, from the start."""
    first = {source: target for source, target, _ in reversed(edges)}
    way, box = set[int](), 0
    while box not in way:
        way.add(box)
        box = first.get(box, box)
    return way


def _answer(name: str, content: bytes) -> bytes:
    sizes, edges = json.loads(content)
    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.4, ranksep=0.2)
    main_way = _main_way(edges)
    for number, (width, height) in enumerate(sizes):
        inches = {"width": width / _POINTS_IN_AN_INCH, "height": height / _POINTS_IN_AN_INCH}
        group = "main" if number in main_way else ""  # Graphviz keeps a group in a straight line.
        graph.add_node(number, shape="box", fixedsize=True, label="", group=group, **inches)
    for number, (source, target, label_width) in enumerate(edges):
        graph.add_edge(source, target, key=number, id=number, label=_LABEL.format(label_width))
    drawn = json.loads(graph.draw(format="json0", prog="dot"))
    *_, width, height = map(float, drawn["bb"].split(","))

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(",")[-2:])
        return round(x, 1), round(height - y, 1)  # Graphviz's y goes up.

    def route(edge: dict[str, str]) -> tuple[str, tuple[float, float]]:
        tip, start, *curve = ("{} {}".format(*point(each)) for each in edge["pos"].split())
        return f"M{start}C{' '.join(curve)}L{tip}", point(edge["lp"])

    centres = [point(each["pos"]) for each in drawn["objects"]]
    corners = [(x - w / 2, y - h / 2) for (x, y), (w, h) in zip(centres, sizes, strict=True)]
    routes = map(route, sorted(drawn.get("edges", ()), key=lambda each: int(each["id"])))
    return json.dumps([width, height, corners, list(routes)]).encode()


if __name__ == "__main__":
    serve(_answer, _MOST_SECONDS)
