"""A list for several people."""

import pytest

import reelgraph
from tests.support import items

# Toy Story, The Lion King, Finding Nemo, Monsters, Inc., Shrek and Aladdin.
CHILD = ["1", "364", "6377", "4886", "4306", "588"]
# The Shining, The Ring, Saw II, Halloween, A Nightmare on Elm Street and Scream.
HORROR_FAN = ["1258", "5679", "39446", "1982", "1347", "1407"]


@pytest.fixture(scope="module")
def graph(movielens, tmp_path_factory):
    movielens.backup(path := tmp_path_factory.mktemp("groups") / "copy.db")
    with reelgraph.connect(path) as graph:
        graph.add_user("child", "Ann")
        for user, films in {"child": CHILD, "fan": HORROR_FAN}.items():
            graph.rate_many([(user, film, 5, 1_537_000_000) for film in films])
            graph.rate_many([(f"new {user}", film, 5, 1_537_000_000) for film in films[:3]])
        graph.refresh()
        yield graph


@pytest.mark.parametrize("method", [None, "predicted"])
@pytest.mark.parametrize("group", [["child", "fan"], ["new child", "new fan"]], ids=min)
def test_a_child_and_a_horror_fan_get_no_horror(graph, group, method):
    found = graph.recommend(group, 50, method=method)

    assert len(found) == 50
    assert not [each.title for each in found if "Horror" in graph.item(each.item).genres]


def test_two_horror_fans_get_horror(graph):
    found = graph.recommend(["fan", "new fan"])

    assert sum("Horror" in graph.item(each.item).genres for each in found) >= 5


def test_nothing_is_listed_that_one_has_seen_or_would_dislike(graph):
    group, everything = ["220", "68", "414"], 10_000
    seen = {item for user in group for item in items(graph.ratings(user))}
    warned = {item for user in group for item in items(graph.avoid(user, everything))}
    disliked = {each.item for user in group for each in graph.ratings(user) if each.rating < 2}

    assert not {*items(graph.recommend(group, everything))} & (seen | warned)
    again = {*items(graph.recommend(group, everything, include_rated=True))}
    assert again & seen
    assert not again & (warned | disliked)
    assert graph.recommend(group, among=sorted(warned)) == []
    assert "left out" in graph.explain(group, min(warned)).summary


@pytest.mark.parametrize("keywords", [{}, {"method": "predicted"}, {"boost": {"year>1995": 2}}])
def test_reasons_add_up_and_say_whose_taste_they_come_from(graph, keywords):
    for each in graph.recommend(["child", "220"], 5, why=True, **keywords):
        for member, name in (("child", "Ann"), ("220", "220")):
            own = [reason for reason in each.reasons if reason.member == member]
            assert sum(reason.contribution for reason in own) == pytest.approx(each.score / 2)
            assert all(reason.text.startswith(f"For {name}: ") for reason in own)
            assert {r.source for r in own if r.kind == "item"} <= {*items(graph.ratings(member))}
            assert f"For {name}: " in each.why
        explained = graph.explain(["child", "220"], each.item, **keywords)
        assert (explained.score, explained.summary) == (pytest.approx(each.score), each.why)


def test_order_and_repeats_of_members_do_not_matter_and_pages_join(graph):
    whole = items(graph.recommend(["1", "220"], genre="Comedy"))

    assert items(graph.recommend((220, 1, "220"), genre="Comedy", hide_avoided=True)) == whole
    assert items(graph.recommend(["1", "220"], 4, offset=6, genre="Comedy")) == whole[6:]
    assert graph.recommend(["220", 220]) == graph.recommend("220")


def test_on_a_log_what_one_dismissed_is_left_out(tmp_path):
    with reelgraph.connect(tmp_path / "log.db") as graph:
        graph.record_many(
            [(f"u{n}", f"i{(n + k) % 20}", "view") for n in range(40) for k in range(4)]
        )
        first, *others = items(graph.recommend(["u1", "u2"], 100))
        graph.record("u2", first, "dismiss")

        assert set(items(graph.recommend(["u1", "u2"], 100))) == set(others)
        assert "has no ratings" in graph.recommend(["u1", "u2"], method="predicted").note


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda g: g.recommend([]), "list of stored users"),
        (lambda g: g.recommend(["1", "2"], ratings={"1": 5}), "list of stored users"),
        (lambda g: g.recommend(range(1, 52)), "at most 50"),
        (lambda g: g.recommend(["1", "nobody"]), "'nobody'"),
        (lambda g: g.recommend(["1", "2"], method="pearson", in_database=True), "no Cypher"),
        (lambda g: g.avoid(["1", "2"]), "one person"),
    ],
)
def test_mistakes_are_named(graph, call, said):
    with pytest.raises(reelgraph.ReelgraphError, match=said):
        call(graph)
