"""The commands for events, attributes and rules."""

import csv

import pytest

import reelgraph
from tests.support import items

NOON = 1_711_886_400  # 2024-03-31T12:00Z
BASKETS = {"ann": "ab", "bo": "abc", "cy": "bcd", "di": "acde"}


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setenv("REELGRAPH_DB", str(tmp_path / "shop.db"))
    with reelgraph.connect() as graph:
        graph.update_items(
            {
                "item": item,
                "title": item.upper(),
                "brand": "Acme" if at % 2 else "Zeta",
                "price": at,
            }
            for at, item in enumerate("abcdefghijklm")
        )
        graph.record_many(
            (user, item, "purchase", 1, NOON + at)
            for user, basket in BASKETS.items()
            for at, item in enumerate(basket)
        )
        graph.refresh()
        yield graph


def listed(run):
    return [each["item"] for each in run.json()["items"]]


@pytest.mark.parametrize("when", [NOON, NOON * 1000, "2024-03-31T14:00+02:00"])
def test_an_event_is_stored_once_and_forgotten(cli, graph, when):
    command = ["record", "eve", "new", "--event", "Return", "--value", -2, "--timestamp", when]
    assert "Stored for eve: return" in cli(*command, "--session", "o1").err
    assert "Nothing changed" in cli(*command, "--session", "o1").err
    assert graph.events("eve") == [("new", "new", "return", -2, NOON, "o1", None)]
    assert "2024-03-31T12:00:00Z" in cli("user", "events", "eve").out

    assert cli("forget", "eve", "new", "--event", "view").code == 1
    assert cli("forget", "eve", "new").code == 0
    assert graph.events("eve") == []


def test_events_come_in_pages(cli, graph):
    assert listed(cli("user", "events", "di", "-n", 2, "--offset", 1, "--format", "json")) == [
        "d",
        "c",
    ]


def test_a_new_attribute_is_what_its_value_looks_like(cli, graph):
    flags = ["kg=7.5", "fragile=true", "ean=007", "brand=1984", "price=1234.56", "size=S", "size=M"]
    assert cli("item", "add", "mug", *(f"--attribute={each}" for each in flags)).code == 0
    assert graph.item("mug").attributes == {
        "kg": 7.5,
        "fragile": True,
        "ean": "007",
        "brand": "1984",
        "price": 1234.56,
        "size": ["S", "M"],
    }
    shown = [line.split(maxsplit=1) for line in cli("item", "show", "mug").out.splitlines()]
    assert all(
        line in shown for line in (["price", "1234.56"], ["size", "S, M"], ["fragile", "true"])
    )
    (row,) = csv.DictReader(cli("item", "show", "mug", "--format", "csv").out.splitlines())
    assert '"kg": 7.5' in row["attributes"]


def test_an_update_changes_only_what_is_given(cli, graph):
    assert (
        "Updated" in cli("item", "update", "b", "--attribute", "Price=9", "--withdraw", "brand").err
    )
    assert (graph.item("b").title, graph.item("b").attributes) == ("B", {"price": 9})
    assert "Added" in cli("item", "update", "z", "--title", "Z").err


def test_a_node_lists_its_items(cli, graph):
    assert "Acme (brand). Items: 6." in cli("node", "brand", "Acme").out
    assert listed(cli("node", "brand", "Acme", "-n", 2, "--format", "json")) == ["b", "d"]
    assert "Acme (1)" in cli("user", "show", "ann").out


def test_rules_reach_every_list(cli, graph, tmp_path):
    rules = {"where": ["price>1"], "boost": ["brand=Acme:9"], "among": list("abcdefghijklm")}
    flags = [f"--{name}={value}" for name, values in rules.items() for value in values]
    expected = items(graph.recommend("ann", **rules))

    assert len(expected) == 11
    assert listed(cli("recommend", "ann", *flags, "--format", "json")) == expected
    assert listed(cli("similar", "a", *flags, "--format", "json")) == items(
        graph.similar("a", **rules)
    )
    assert cli("batch", "--out", tmp_path / "all.csv", "--user", "ann", *flags).code == 0
    rows = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    assert [row["item"] for row in rows] == expected


def test_a_visit_takes_the_place_of_a_user(cli, graph, tmp_path):
    def asked(*command):
        return cli(*command, "--history", "a", "--history", "b", "--format", "json")

    visit = {"history": ["a", "b"]}
    assert listed(asked("recommend")) == items(graph.recommend(**visit))
    assert listed(asked("compare", "cy")) == ["b"]
    assert asked("neighbors").json()["users"][0]["user"] == graph.neighbors(**visit)[0].user
    boosted = asked("explain", "c", "--boost", "price=2:3", "--svg", tmp_path / "why.svg").json()
    assert boosted["score"] == pytest.approx(3 * graph.explain(item="c", **visit).score)
    first_screen = cli("recommend", "--history", "", "--format", "json")
    assert listed(first_screen) == items(graph.recommend(history=[]))


def test_settings_are_shown_and_changed(cli, graph):
    assert "purchase     strong" in cli("settings").out
    assert (
        cli("settings", "--event-type", "Purchase=weak", "--phrase", "brand=is from {}").code == 0
    )
    found = cli("settings", "--format", "json").json()
    assert (found["event_types"], found["relations"]["brand"]) == (
        {"purchase": "weak"},
        "is from {}",
    )

    assert "strong" in cli("settings", "--event-type", "purchase=usual", "--unlink", "brand").err
    shown = [line.split() for line in cli("stats").out.splitlines()]
    for line in (["events", "12"], ["purchase", "12", "strong"], ["brand", "text", "13"]):
        assert line in shown
    assert cli("settings", "--link", "brand").code == cli("node", "brand", "Acme").code == 0


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["record", "", "a"], 1, "user"),
        (["record", "eve", "a", "--timestamp", "soon"], 1, "'soon'"),
        (["record", "eve", "a", "--value", "nan"], 1, "value"),
        (["item", "update", "a"], 2, "--attribute"),
        (["item", "update", "a", "--attribute", "price"], 2, "NAME=VALUE"),
        (["item", "update", "a", "--attribute", "kg=1", "--attribute", "price=dear"], 1, "price"),
        (["node", "colour", "red"], 1, "brand"),
        (["recommend", "ann", "--history", "a"], 2, "--history"),
        (["recommend", "ann", "--where", "colour=red"], 1, "price"),
        (["explain", "ann"], 2, "ITEM"),
        (["settings", "--unlink", "brand", "--event-type", "view=loud"], 1, "strong"),
        (["settings", "--link", "brand", "--unlink", "brand"], 2, "both"),
        (["settings", "--db", "no-such-file.db"], 1, "no database"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(cli, graph, arguments, code, cause):
    before = graph.stats()
    run = cli(*arguments)
    assert (run.code, run.out, graph.stats()) == (code, "", before)
    assert cause in run.err
