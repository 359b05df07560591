"""Lays a flow's boxes and arrows out with Graphviz, in a process of its own.

A tangled flow can take Graphviz seconds, and it holds the interpreter's lock meanwhile.
"""

import contextlib
from dataclasses import dataclass

import orjson

from core.delivery.bounded_cache import BoundedCache
from core.documents.workers import EXPRESS_SECONDS, Died, Unavailable, Workers

MOST_SECONDS = 5  # `layout_process.py` has the same limit, and imports nothing from here.

Size = tuple[int, int]
Point = tuple[float, float]
Edge = tuple[int, int, int]  # The indexes of its two boxes, and the width of its label.


@dataclass(frozen=True, slots=True)
class Route:
    path: str  # In SVG's notation.
    label_at: Point  # Its centre.


@dataclass(frozen=True, slots=True)
class Layout:
    width: float
    height: float
    corners: list[Point]  # The top left of each box.
    routes: list[Route]


_workers = Workers("bots.web.site.layout_process", MOST_SECONDS, EXPRESS_SECONDS)
_known = BoundedCache[Layout | bool](200)  # False for a graph that is too tangled.


async def laid_out(sizes: list[Size], edges: list[Edge]) -> Layout | None:
    """Returns the layout, or None if there is none just now. The list of steps still works then."""
    graph = orjson.dumps([sizes, edges])
    if (known := _known.get(key := graph.decode())) is None:
        with contextlib.suppress(Unavailable):
            _known.put(key, known := await _computed(graph))
    return known if isinstance(known, Layout) else None


async def _computed(graph: bytes) -> Layout | bool:
    try:
        answer = await _workers.run("", graph)
    except (TimeoutError, Died):
        return False
    width, height, corners, routes = orjson.loads(answer)
    return Layout(width, height, corners, [Route(*each) for each in routes])
