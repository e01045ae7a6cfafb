"""Where everything goes. Boxes are stacked in columns, so nothing can overlap.

Between two columns, edges curve, then run level into the longer column. A label sits on that
level stretch, where each node has a row to itself.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from reelgraph.drawing.subgraph import Edge, Node, Subgraph

# What XML cannot hold, and controls, which show as nothing or as boxes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Text past this cannot fit any box, so it is not even measured.
_MAX_CHARACTERS = 1_000


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def wrap(text: str, size: float, room: float, max_lines: int) -> list[str]:
    """Lines no wider than `room`, broken at spaces where possible. A cut ends in an ellipsis."""
    rest = " ".join(printable(text[:_MAX_CHARACTERS]).split())
    lines: list[str] = []
    while rest:
        end = _fitting(rest, size, room)
        if end < len(rest) and len(lines) == max_lines - 1:
            return [*lines, rest[: _fitting(rest, size, room - width("…", size))].rstrip() + "…"]
        if end < len(rest) and (space := rest.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


def _fitting(text: str, size: float, room: float) -> int:
    """How many characters fit, and at least one."""
    for count, character in enumerate(text):
        room -= size * _ems(character)
        if room < 0:
            return max(count, 1)
    return len(text)


def _ems(character: str) -> float:
    """Upper bounds for Helvetica and its like; other scripts fall back on wider fonts."""
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    if unicodedata.category(character) == "So":
        return 1.3
    if unicodedata.east_asian_width(character) in "WF" or character in "MWÆŒЖШЩЮЫФ@%…—":
        return 1.05
    base = unicodedata.normalize("NFD", character)[0]
    if base in " iIjlft.,:;'’!|/()[]r-":
        return 0.33
    if base in "mwæœжшщюыф":
        return 0.88
    if base.isascii():
        return 0.76 if base.isupper() else 0.58
    return 0.82 if base.isupper() else 0.7 if base < "\u0700" else 1.0


NAME_SIZE, SMALL_SIZE = 13, 11
NAME_LEADING, SMALL_LEADING = 16, 14
MARGIN = 8

_PADDING = 7
_MIN_HEIGHT = 32
_ROW_GAP = 8
_BOLD = 1.08
_MAX_NOTE_LINES = 2


class Sizes(NamedTuple):
    name_room: int
    focus_room: int
    max_lines: int
    inset: int
    curve: int


ROOMY = Sizes(name_room=230, focus_room=140, max_lines=6, inset=12, curve=64)
COMPACT = Sizes(name_room=104, focus_room=88, max_lines=9, inset=6, curve=20)


class Box(NamedTuple):
    name: list[str]
    note: list[str]
    width: float
    x: float = 0.0
    y: float = 0.0

    @property
    def text_height(self) -> float:
        return len(self.name) * NAME_LEADING + len(self.note) * SMALL_LEADING

    @property
    def height(self) -> float:
        return max(self.text_height + 2 * _PADDING, _MIN_HEIGHT)

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


class Point(NamedTuple):
    x: float
    y: float


class Curve(NamedTuple):
    """An edge is level but for one curve, between the two `bend`s. `label` is a centre."""

    start: Point
    bend: tuple[float, float]
    end: Point
    label: Point | None


class Layout(NamedTuple):
    """A box for each node and a route for each edge, in their order."""

    width: float
    height: float
    boxes: list[Box]
    routes: list[Curve]


def number(value: float) -> str:
    text = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return text.replace("-", "−")


def lay_out(subgraph: Subgraph, sizes: Sizes) -> Layout:
    _, nodes, edges = subgraph
    boxes = [_box(node, sizes) for node in nodes]
    columns: dict[int, list[int]] = defaultdict(list)
    for place, node in enumerate(nodes):
        columns[node.column].append(place)

    anchors = _anchors(subgraph, {column: len(places) for column, places in columns.items()})
    label_room: dict[int, float] = defaultdict(float)
    for edge, anchor in zip(edges, anchors, strict=True):
        if anchor is not None and edge.value is not None:
            widest = max(width(text, SMALL_SIZE) for text in (edge.relation, number(edge.value)))
            column = nodes[edge.source].column
            label_room[column] = max(label_room[column], widest + sizes.inset)

    heights = {
        column: sum(boxes[place].height + _ROW_GAP for place in places) - _ROW_GAP
        for column, places in columns.items()
    }
    height, x, right = max(heights.values()), float(MARGIN), 0.0
    for column, places in sorted(columns.items()):
        widest = max(boxes[place].width for place in places)
        y = MARGIN + (height - heights[column]) / 2
        for place in places:
            boxes[place] = boxes[place]._replace(x=x, y=y, width=widest)
            y += boxes[place].height + _ROW_GAP
        # A taller fan of edges needs more room to turn.
        right = x + widest
        x = right + label_room[column] + sizes.curve * min(1 + height / 1500, 2.5)

    routes = [
        _route(edge, anchor, boxes, label_room[nodes[edge.source].column])
        for edge, anchor in zip(edges, anchors, strict=True)
    ]
    return Layout(right + MARGIN, height + 2 * MARGIN, boxes, routes)


def _box(node: Node, sizes: Sizes) -> Box:
    size = NAME_SIZE * (_BOLD if node.focus else 1)
    room = sizes.focus_room * _BOLD if node.focus else sizes.name_room
    name = wrap(node.name, size, room, sizes.max_lines)
    note = wrap(node.note or "", SMALL_SIZE, room, _MAX_NOTE_LINES)
    widths = [width(line, size) for line in name] + [width(line, SMALL_SIZE) for line in note]
    return Box(name, note, max(widths, default=0) + 2 * sizes.inset)


def _anchors(subgraph: Subgraph, lengths: dict[int, int]) -> list[int | None]:
    """For each edge, the node beside which its label goes; None if that row is not its own."""
    nodes, sides = subgraph.nodes, []
    for edge in subgraph.edges:
        left, right = nodes[edge.source].column, nodes[edge.target].column
        sides.append((edge.source if lengths[left] > lengths[right] else edge.target, left))
    sharing = Counter(sides)
    crossed = {column for (_, column), count in sharing.items() if count > 1}
    return [None if column in crossed else node for node, column in sides]


def _route(edge: Edge, anchor: int | None, boxes: list[Box], room: float) -> Curve:
    source, target = boxes[edge.source], boxes[edge.target]
    start, end = Point(source.x + source.width, source.middle), Point(target.x, target.middle)
    if anchor == edge.source:
        bend, label = (start.x + room, end.x), Point(start.x + room / 2, start.y)
    else:
        bend, label = (start.x, end.x - room), Point(end.x - room / 2, end.y)
    return Curve(start, bend, end, None if anchor is None or edge.value is None else label)
