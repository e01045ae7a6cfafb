"""The positions of a drawing's boxes and edges. Boxes stand in columns, so none overlap.

An edge between two columns has a curved part, and a horizontal part beside the longer column. Its
label goes on the horizontal part, where each node has a row to itself.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from reelgraph.drawing.subgraph import Edge, Node, Subgraph

# XML cannot hold some of these characters, and the others show as nothing or as boxes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Longer text cannot fit in any box, so the rest is not measured.
_MAX_CHARACTERS = 1_000

# Lengths are in pixels. A leading is the distance from one line of text to the next.
NAME_SIZE, SMALL_SIZE = 13, 11
NAME_LEADING, SMALL_LEADING = 16, 14
MARGIN = 8

_PADDING = 7
_MIN_HEIGHT = 32
_ROW_GAP = 8
_BOLD = 1.08  # Bold text is wider by this factor.
_MAX_NOTE_LINES = 2
# Curves are twice as wide in a picture of this height, and widen at most by this factor.
_DOUBLING_HEIGHT, _MAX_WIDENING = 1500, 2.5


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def wrap(text: str, size: float, max_width: float, max_lines: int) -> list[str]:
    """Break text into lines, at spaces where possible. Text that is cut ends in an ellipsis."""
    rest = " ".join(printable(text[:_MAX_CHARACTERS]).split())
    lines: list[str] = []
    while rest:
        end = _fitting(rest, size, max_width)
        if end < len(rest) and len(lines) == max_lines - 1:
            return [
                *lines,
                rest[: _fitting(rest, size, max_width - width("…", size))].rstrip() + "…",
            ]
        if end < len(rest) and (space := rest.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


def _fitting(text: str, size: float, max_width: float) -> int:
    """The number of characters that fit in the width, but at least one."""
    for count, character in enumerate(text):
        max_width -= size * _ems(character)
        if max_width < 0:
            return max(count, 1)
    return len(text)


def _ems(character: str) -> float:
    """An upper bound on a character's width, as a share of the font size.

    The numbers are for fonts like Helvetica. Other scripts are drawn in wider fonts.
    """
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


class Sizes(NamedTuple):
    name_width: int
    focus_width: int
    max_lines: int
    inset: int
    curve: int


WIDE = Sizes(name_width=230, focus_width=140, max_lines=6, inset=12, curve=64)
COMPACT = Sizes(name_width=104, focus_width=88, max_lines=9, inset=6, curve=20)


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
    """An edge is horizontal, except between the two x values of `bend`. `label` is a centre."""

    start: Point
    bend: tuple[float, float]
    end: Point
    label: Point | None


class Layout(NamedTuple):
    """There is a box for each node and a curve for each edge, in the subgraph's order."""

    width: float
    height: float
    boxes: list[Box]
    curves: list[Curve]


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
    label_widths: dict[int, float] = defaultdict(float)
    for edge, anchor in zip(edges, anchors, strict=True):
        if anchor is not None and edge.value is not None:
            widest = max(width(text, SMALL_SIZE) for text in (edge.relation, number(edge.value)))
            column = nodes[edge.source].column
            label_widths[column] = max(label_widths[column], widest + sizes.inset)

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
        # In a taller picture the edges climb further, so their curves need more width.
        right = x + widest
        x = (
            right
            + label_widths[column]
            + sizes.curve * min(1 + height / _DOUBLING_HEIGHT, _MAX_WIDENING)
        )

    curves = [
        _curve(edge, anchor, boxes, label_widths[nodes[edge.source].column])
        for edge, anchor in zip(edges, anchors, strict=True)
    ]
    return Layout(right + MARGIN, height + 2 * MARGIN, boxes, curves)


def _box(node: Node, sizes: Sizes) -> Box:
    size = NAME_SIZE * (_BOLD if node.focus else 1)
    max_width = sizes.focus_width * _BOLD if node.focus else sizes.name_width
    name = wrap(node.name, size, max_width, sizes.max_lines)
    note = wrap(node.note or "", SMALL_SIZE, max_width, _MAX_NOTE_LINES)
    widths = [width(line, size) for line in name] + [width(line, SMALL_SIZE) for line in note]
    return Box(name, note, max(widths, default=0) + 2 * sizes.inset)


def _anchors(subgraph: Subgraph, lengths: dict[int, int]) -> list[int | None]:
    """For each edge, the node beside which its label goes, or None if edges share that row."""
    nodes, sides = subgraph.nodes, []
    for edge in subgraph.edges:
        left, right = nodes[edge.source].column, nodes[edge.target].column
        sides.append((edge.source if lengths[left] > lengths[right] else edge.target, left))
    sharing = Counter(sides)
    crossed = {column for (_, column), count in sharing.items() if count > 1}
    return [None if column in crossed else node for node, column in sides]


def _curve(edge: Edge, anchor: int | None, boxes: list[Box], label_width: float) -> Curve:
    source, target = boxes[edge.source], boxes[edge.target]
    start, end = Point(source.x + source.width, source.middle), Point(target.x, target.middle)
    if anchor == edge.source:
        bend, label = (start.x + label_width, end.x), Point(start.x + label_width / 2, start.y)
    else:
        bend, label = (start.x, end.x - label_width), Point(end.x - label_width / 2, end.y)
    return Curve(start, bend, end, None if anchor is None or edge.value is None else label)
