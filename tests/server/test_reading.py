"""Every read gives what the library gives."""

import json
from xml.etree import ElementTree

import pytest

from reelgraph.domain.results import Results, plain
from reelgraph.methods.registry import METHODS

VISIT = {"1": 5, "4": 4.5, "7": 5, "2": 1}
HISTORY = ["7", {"item": 2, "event": "view"}, {"item": "1", "rating": 5, "timestamp": "2024-03-31"}]


def same(response, expected):
    assert response.status_code == 200, response.text
    found = response.json()
    expected = expected.to_dict() if isinstance(expected, Results) else plain(expected)
    expected = json.loads(json.dumps(expected))
    if "table_age" in expected:
        assert (found.pop("table_age") is None) == (expected.pop("table_age") is None)
    assert found == expected


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"n": 3, "offset": 2},
        {"n": 1000},
        {"genre": ["Comedy"], "exclude": ["3", "6"], "min_year": 1960, "include_rated": True},
        {"genre": ["Comedy", "Drama"]},
        {"where": ["brand=Acme|Örn", "price<20", "in_stock=true"]},
        {"among": [str(item) for item in range(50, 70)] + ["unknown"]},
        {"among": [str(item) for item in range(50, 70)], "n": 10},
        {"boost": ["brand=Zeta:3", "price>30:0.5"]},
        {"exclude": ["unknown"]},
        {"why": True, "variety": 0.5},
        {"person": ["Director 1"], "hide_avoided": True},
        {"method": "paths", "threshold": "mean"},
        {"method": "pearson", "neighbors": 3, "min_shared": 4},
        *({"method": name} for name in METHODS),
    ],
    ids=str,
)
def test_recommendations(reader, original, keywords):
    expected = original.recommend("1", **keywords)
    same(reader.get("/api/users/1/recommendations", params=keywords), expected)
    same(reader.post("/api/users/1/recommendations", json=keywords), expected)
    expected = original.recommend(history=HISTORY, **keywords)
    same(reader.post("/api/recommendations", json={"history": HISTORY, **keywords}), expected)
    expected = original.recommend(ratings=VISIT, **keywords)
    same(reader.post("/api/recommendations", params=keywords, json={"ratings": VISIT}), expected)
    same(reader.post("/api/recommendations", json={"ratings": VISIT, **keywords}), expected)


@pytest.mark.parametrize(
    "keywords",
    [{}, {"among": []}, {"among": None}, {"among": [5, 6]}, {"boost": {"brand=Zeta": 3}}],
    ids=str,
)
def test_what_only_a_body_can_say(reader, original, keywords):
    same(
        reader.post("/api/users/1/recommendations", json=keywords),
        original.recommend(1, **keywords),
    )
    first_screen = original.recommend(history=[], **keywords)
    same(reader.post("/api/recommendations", json={"history": [], **keywords}), first_screen)


GETS = {
    "/users/1/events?n=2&offset=1": lambda g: g.events("1", 2, offset=1),
    "/users/1/explanations/4?boost=price>0:2": lambda g: g.explain("1", "4", boost={"price>0": 2}),
    "/items/4/similar?where=price<9": lambda g: g.similar("4", where="price<9"),
    "/nodes/brand/A%2FB,%20Inc.?n=3&offset=1": lambda g: g.node("brand", "A/B, Inc.", 3, offset=1),
    "/nodes/director/Director%201": lambda g: g.node("director", "Director 1"),
    "/settings": lambda g: g.settings(),
    "/users/1/avoid?why=true": lambda g: g.avoid("1", why=True),
    "/users/1/avoid?method=opposite&min_shared=4": lambda g: g.avoid(
        "1", method="opposite", min_shared=4
    ),
    "/users/1/predictions?item=5&item=4": lambda g: g.predict("1", ["5", "4"]),
    "/users/1/explanations/4?method=predicted": lambda g: g.explain("1", "4", method="predicted"),
    "/recommendations?user=1&user=4&why=true": lambda g: g.recommend(["1", "4"], why=True),
    "/explanations/7?user=1&user=4": lambda g: g.explain(["1", "4"], "7"),
    "/users/1/neighbors?n=3&opposite=true": lambda g: g.neighbors("1", 3, opposite=True),
    "/users/1/neighbors?method=closest": lambda g: g.neighbors("1", method="closest"),
    "/users/1/ratings": lambda g: g.ratings("1"),
    "/users/1/ratings?n=2&offset=1": lambda g: g.ratings("1", 2, offset=1),
    "/users/1/explanations/4": lambda g: g.explain("1", "4"),
    "/users/1/explanations/4?method=pearson": lambda g: g.explain("1", "4", method="pearson"),
    "/users/1/explanations/4/graph": lambda g: g.draw_explanation("1", "4").to_dict(),
    "/users/1/comparisons/2": lambda g: g.compare("1", "2"),
    "/users/1/comparisons/2/graph?compact=1": lambda g: g.draw_comparison("1", "2").to_dict(True),
    "/users/1/cypher?method=pearson": lambda g: {"cypher": g.show_cypher("1", method="pearson")},
    "/users/1/neighbors/cypher": lambda g: {"cypher": g.show_neighbors_cypher("1")},
    "/users/1": lambda g: g.user("1"),
    "/users?q=21&n=4&offset=1": lambda g: g.users(4, offset=1, text="21"),
    "/items?q=film+12": lambda g: g.search("film 12"),
    "/items/4": lambda g: g.item("4"),
    "/items/4/similar?why=true": lambda g: g.similar("4", why=True),
    "/items/4/similar?by=content&n=3": lambda g: g.similar("4", 3, by="content"),
    "/items/4/paths?depth=2&via=directed,genre": lambda g: g.explore("4", 2, "directed,genre"),
    "/items/4/graph": lambda g: g.draw_item("4").to_dict(),
    "/genres": lambda g: {"genres": g.genres()},
    "/stats": lambda g: plain(g.stats()) | {"read_only": True},
}
POSTS = {
    "/avoid": lambda g, v: g.avoid(**v),
    "/avoid?method=opposite&min_shared=2": lambda g, v: g.avoid(
        **v, method="opposite", min_shared=2
    ),
    "/predictions?item=10&item=9": lambda g, v: g.predict(items=["10", "9"], **v),
    "/neighbors?min_shared=2": lambda g, v: g.neighbors(**v, min_shared=2),
    "/explanations/10": lambda g, v: g.explain(item="10", **v),
    "/explanations/10/graph": lambda g, v: g.draw_explanation(item="10", **v).to_dict(),
    "/comparisons/2": lambda g, v: g.compare(other="2", **v),
    "/comparisons/2/graph": lambda g, v: g.draw_comparison(other="2", **v).to_dict(),
}


def test_items_to_predict_may_come_in_a_body(reader, original):
    response = reader.post("/api/users/1/predictions", json={"items": [5, "4"]})
    same(response, original.predict("1", ["5", "4"]))


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/users/1/avoid?min_shared=4", 422, "set `method` to opposite"),
        ("/users/1/avoid?in_database=true", 422, "set `method` to opposite"),
        ("/users/1/predictions", 422, "Give the items"),
        ("/users/1/predictions?item=none", 404, "'none'"),
        ("/recommendations?user=1&user=none", 404, "'none'"),
        ("/recommendations", 422, "user"),
    ],
)
def test_mistakes_with_predictions_and_groups_are_named(reader, path, status, said):
    response = reader.get(f"/api{path}")
    assert response.status_code == status
    assert said in str(response.json()["error"])


def test_a_method_run_in_the_database(reader, original):
    path = "/api/users/1/avoid?method=opposite&in_database=true&min_shared=4&n=1"
    (found,) = reader.get(path).json()["items"]
    (expected,) = plain(original.avoid("1", 1, method="opposite", min_shared=4))

    # The database adds up in threads, so the last bits of a sum vary from run to run.
    assert found == expected | {"score": pytest.approx(expected["score"], abs=1e-9)}


@pytest.mark.parametrize("path", GETS)
def test_reads(reader, original, path):
    same(reader.get(f"/api{path}"), GETS[path](original))


@pytest.mark.parametrize("visit", [{"ratings": VISIT}, {"history": HISTORY}], ids=min)
@pytest.mark.parametrize("path", POSTS)
def test_reads_for_a_visitor(reader, original, path, visit):
    same(reader.post(f"/api{path}", json=visit), POSTS[path](original, visit))


@pytest.mark.parametrize("path", ["items/4", "users/1/explanations/4", "users/1/comparisons/2"])
def test_drawings_are_svg_that_can_run_no_script(reader, path):
    response = reader.get(f"/api/{path}/svg")
    assert response.headers["content-type"] == "image/svg+xml"
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert ElementTree.fromstring(response.text).tag.endswith("svg")


def test_every_declared_option_is_listed_and_is_a_query_parameter(reader):
    operation = reader.get("/openapi.json").json()["paths"]["/api/users/{user}/recommendations"]
    parameters = {parameter["name"] for parameter in operation["get"]["parameters"]}
    listed = {each["name"]: each for each in reader.get("/api/methods").json()["methods"]}
    assert listed.keys() == METHODS.keys()
    for name, method in METHODS.items():
        defaults = {option["name"]: option["default"] for option in listed[name]["options"]}
        assert defaults == {key: option.default for key, option in method.options().items()}
        assert defaults.keys() <= parameters
        shown = reader.get("/api/users/1/cypher", params={"method": name})
        assert shown.status_code == (200 if listed[name]["cypher"] else 422)
