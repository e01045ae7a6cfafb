"""The SVG text of a subgraph. Colours are attributes, so any style sheet overrides them."""

from xml.etree.ElementTree import Element, SubElement, tostring

from reelgraph.domain import films
from reelgraph.drawing import layout
from reelgraph.drawing.layout import MARGIN, SMALL_LEADING, SMALL_SIZE, number, printable
from reelgraph.drawing.subgraph import Edge, Node, Subgraph

# Each colour has a value for a light page and a value for a dark page.
_COLOURS = {
    "paper": ("#fffdf9", "#1c1a19"),
    "ink": ("#211d1a", "#f1ece4"),
    "quiet": ("#675f57", "#b0a79c"),
    "line": ("#b3a99c", "#6f675f"),
    "against": ("#c0392b", "#f08a7c"),
    "item": ("#fbe9cf", "#4a3719"),
    "user": ("#dbe8f7", "#223a56"),
    "person": ("#dcefe2", "#1f4230"),
    "topic": ("#ece2f5", "#3c2d50"),
    "group": ("#f0ece5", "#2d2a27"),
}
# The colour of each kind of node. Any other is a topic.
_TINTS = {"item": "item", "user": "user", "visitor": "user", "group": "group"}
_TINTS |= dict.fromkeys(films.JOBS, "person")
_DARK = "@media (prefers-color-scheme:dark){{{}}}".format(
    "".join(
        f".reelgraph .{paint}-{name}{{{paint}:{dark}}}"
        for name, (_, dark) in _COLOURS.items()
        for paint in ("fill", "stroke")
    )
)
_MIN_WIDTH = 320
_MAX_CAPTION_LINES = 4
_STRONG_EDGE = 2.5  # An edge of full strength is this many pixels thicker.
_DESCENT = 3.5  # A line of text has this many pixels below its baseline.


def render(subgraph: Subgraph, sizes: layout.Sizes, *, standalone: bool) -> str:
    placed = layout.lay_out(subgraph, sizes)
    width, height = placed.width, placed.height
    root = Element("svg", xmlns="http://www.w3.org/2000/svg")
    _set(root, class_="reelgraph", role="group", aria_label=subgraph.caption)
    _set(root, font_family="Helvetica, Arial, sans-serif", text_anchor="middle")
    if standalone:
        SubElement(root, "style").text = _DARK
        _add(root, "rect", fill="paper", width="100%", height="100%", rx=8)
        width = max(width, _MIN_WIDTH)
        max_width = width - 2 * MARGIN
        for line in layout.wrap(subgraph.caption, SMALL_SIZE, max_width, _MAX_CAPTION_LINES):
            height += SMALL_LEADING
            _text(root, line, width / 2, height, SMALL_SIZE, "quiet")
        height += 1.5 * MARGIN
    _set(root, width=width, height=height, viewBox=f"0 0 {width:.1f} {height:.1f}")

    picture = _add(root, "g", transform=f"translate({(width - placed.width) / 2:.1f})")
    for edge, curve in zip(subgraph.edges, placed.curves, strict=True):
        _edge(picture, edge, curve)
    for place, (node, box) in enumerate(zip(subgraph.nodes, placed.boxes, strict=True)):
        _node(picture, place, node, box)
    return tostring(root, encoding="unicode")


def _edge(parent: Element, edge: Edge, curve: layout.Curve) -> None:
    group = _add(parent, "g", class_="edge", data_source=edge.source, data_target=edge.target)
    value = "" if edge.value is None else number(edge.value)
    SubElement(group, "title").text = f"{edge.relation} {value}".strip()
    (x1, y1), (left, right), (x2, y2), label = curve
    turn = (left + right) / 2
    path = _add(
        group,
        "path",
        stroke="against" if edge.strength < 0 else "line",
        stroke_width=1 + _STRONG_EDGE * abs(edge.strength),
        d=f"M{x1:.1f} {y1:.1f}H{left:.1f}"
        f"C{turn:.1f} {y1:.1f} {turn:.1f} {y2:.1f} {right:.1f} {y2:.1f}H{x2:.1f}",
    )
    path.set("fill", "none")
    if label:
        _text(group, edge.relation, label.x, label.y - 5, SMALL_SIZE, "quiet")
        _text(group, value, label.x, label.y + 13, SMALL_SIZE, "ink")


def _node(parent: Element, place: int, node: Node, box: layout.Box) -> None:
    group = _add(parent, "g", class_="node", data_place=place, data_kind=node.kind)
    if node.id is not None:
        _set(group, data_id=node.id)
    SubElement(group, "title").text = printable(", ".join(filter(None, (node.name, node.note))))
    tint = _TINTS.get(node.kind, "topic")
    shape = {"x": box.x, "y": box.y, "width": box.width, "height": box.height}
    rounding = 16 if tint in ("user", "person") else 5
    _add(group, "rect", fill=tint, stroke="ink" if node.focus else tint, rx=rounding, **shape)
    x, y = box.x + box.width / 2, box.middle - box.text_height / 2 - _DESCENT
    for line in box.name:
        y += layout.NAME_LEADING
        text = _text(group, line, x, y, layout.NAME_SIZE, "ink")
        if node.focus:
            _set(text, font_weight="bold")
    for line in box.note:
        y += SMALL_LEADING
        _text(group, line, x, y, SMALL_SIZE, "quiet")


def _text(parent: Element, text: str, x: float, y: float, size: int, colour: str) -> Element:
    element = _add(parent, "text", fill=colour, x=x, y=y, font_size=size)
    element.text = text
    return element


def _add(parent: Element, tag: str, **attributes: str | float) -> Element:
    """`fill` and `stroke` name a colour, which also becomes a class, such as `fill-ink`."""
    paints = {paint: str(attributes[paint]) for paint in ("fill", "stroke") if paint in attributes}
    if paints:
        attributes["class_"] = " ".join(f"{paint}-{name}" for paint, name in paints.items())
        attributes |= {paint: _COLOURS[name][0] for paint, name in paints.items()}
    element = SubElement(parent, tag)
    _set(element, **attributes)
    return element


def _set(element: Element, **attributes: str | float) -> None:
    for name, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else printable(str(value))
        element.set(name.rstrip("_").replace("_", "-"), text)
