import itertools
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from reelgraph.drawing import Drawing
from reelgraph.drawing.layout import COMPACT, WIDE, lay_out, width, wrap
from reelgraph.drawing.subgraph import Node, Subgraph

TEXTS = st.text(st.characters(), max_size=200)


def fan(*names):
    subgraph = Subgraph(names[0], [Node("visitor", None, "You", 0)], [])
    for name in names:
        subgraph.join(0, subgraph.add(Node("item", name, name, 1, name)), "rated", 4.5)
    return subgraph


def tags(svg):
    return [element.tag.partition("}")[2] for element in ElementTree.fromstring(svg).iter()]


def test_markup_stays_text():
    name = '"><b>&amp;</b>'
    root = ElementTree.fromstring(Drawing(fan(name)).to_svg())
    node = root.find(".//*[@data-kind='item']")
    assert node.get("data-id") == node.findtext("{*}text") == name


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_makes_a_well_formed_document(names):
    found = set(tags(Drawing(fan(*names)).to_svg()))
    assert found == {"svg", "style", "rect", "g", "title", "path", "text"}


@given(st.lists(TEXTS, min_size=1, max_size=8), st.sampled_from([WIDE, COMPACT]))
def test_boxes_stay_apart_and_inside(names, sizes):
    layout = lay_out(fan(*names), sizes)
    for box in layout.boxes:
        assert 0 < box.x < box.x + box.width < layout.width
        assert 0 < box.y < box.y + box.height < layout.height
    for one, other in itertools.combinations(layout.boxes, 2):
        assert one.x + one.width < other.x or one.y + one.height < other.y


@given(TEXTS)
def test_wrapped_lines_fit(text):
    lines = wrap(text, 13, 100, 3)
    assert len(lines) <= 3
    assert all(width(line, 13) <= 100.001 for line in lines)


def test_text_breaks_at_spaces_or_else_anywhere_and_a_cut_shows():
    assert wrap("The Third Man", 13, 70, 3) == ["The Third", "Man"]
    assert wrap("千と千尋の神隠し", 13, 70, 3) == ["千と千尋の", "神隠し"]
    assert wrap("千と千尋の神隠し", 13, 70, 1) == ["千と千尋…"]


def test_only_the_standalone_picture_has_a_style_sheet(tmp_path):
    drawing = Drawing(fan("Amélie"))
    drawing.save(tmp_path / "picture.svg")
    assert (tmp_path / "picture.svg").read_text(encoding="utf-8") == drawing._repr_svg_()
    assert "prefers-color-scheme:dark" in drawing.to_svg()
    assert "style" not in drawing.to_dict()["svg"]
