"""Cypher on a graph that someone else made, and goes on writing to."""

import math

import pytest

import reelgraph
from tests.cypher.agreement import (
    METHODS,
    NEIGHBORS,
    assert_agree,
    assert_shown_agrees,
    awkward,
    label,
)

MAPPING = {
    "user_label": "Reader",
    "user_id": "reader no",
    "item_label": "Old `Book`",
    "item_id": "isbn",
    "item_title": "$name",
    "rating_type": "Rating",
    "rating_property": "score",
    "timestamp_property": "at",
}
BOOK = "`Old ``Book```"
RATE = f"""UNWIND $rows AS row
MERGE (u:Reader {{`reader no`: row[0]}})
MERGE (m:{BOOK} {{isbn: row[1]}}) SET m.`$name` = 'Book ' + row[1]
CREATE (u)-[:Rating {{score: row[2], at: row[3]}}]->(m)"""


def foreign_ratings():
    """Ids are integers, which sort otherwise than their text. Values come in every type."""
    rows = (
        awkward().ratings.select("user", "item", "rating").cast({"user": str, "item": str}).rows()
    )
    numbers = {text: 5 * at for at, text in enumerate(sorted({x for row in rows for x in row[:2]}))}
    edges = []
    for at, (user, item, rating) in enumerate(rows):
        pair = [numbers[user], numbers[item]]
        stored = {None: math.nan if at % 2 else None, 1: 1, 5: "5"}.get(rating, rating)
        edges.append([*pair, stored, 100])
        parallel = {0: [4, 200], 1: [4, 50], 2: [4, 100], 3: [stored, 100], 4: [4, None]}
        if at % 12 in parallel:
            edges.append(pair + parallel[at % 12])
    return edges


@pytest.fixture
def graph(neo4j):
    neo4j.run(RATE, rows=foreign_ratings())
    # A user and an item without ids, which must count for nothing.
    neo4j.run(f"""CREATE (u:Reader), (m:{BOOK}) WITH u, m MATCH (other:Reader)-->(book)
        MERGE (other)-[:Rating {{score: 5}}]->(m) MERGE (u)-[:Rating {{score: 5}}]->(book)""")
    with reelgraph.connect(neo4j.url, mapping=MAPPING) as graph:
        yield graph


USERS = sorted({row[0] for row in foreign_ratings()})[::2]


@pytest.mark.parametrize("method", METHODS, ids=label)
def test_lists_agree(graph, method):
    request = method if method["method"] == "paths" else {**method, "min_shared": 2}
    request = {**request, "include_rated": True}
    lists = [assert_agree(graph.recommend, user, 50, **request, why=True) for user in USERS]
    user, found = max(zip(USERS, lists, strict=True), key=lambda pair: len(pair[1]))
    assert len(found) > 10
    assert_shown_agrees(graph, user, **request, exclude=found[0].item)
    visit = {record.item: at % 6 for at, record in enumerate(found[:10])}
    assert assert_agree(graph.recommend, ratings=visit, **request)
    assert_shown_agrees(graph, ratings=visit, **request)


def test_neighbors_agree(graph):
    for method in NEIGHBORS:
        lists = [assert_agree(graph.neighbors, user, min_shared=1, **method) for user in USERS]
        assert sum(map(bool, lists)) > len(USERS) / 2


@pytest.fixture
def pair(neo4j):
    neo4j.run(RATE, rows=[[1, 10, 5, 0], [1, 11, 1, 0], [2, 10, 5, 0], [2, 12, 4, 0]])
    with reelgraph.connect(neo4j.url, mapping=MAPPING) as graph:
        assert [found.item for found in graph.recommend(1, method="paths")] == ["12"]
        yield graph


def test_the_answer_has_users_and_items_that_others_just_added(pair, neo4j):
    neo4j.run(RATE, rows=[[3, 10, 5, 0], [3, 13, 5, 0]])
    found = pair.recommend(1, method="closest", min_shared=1, in_database=True)
    assert [(record.title, record.neighbors) for record in found] == [
        ("Book 13", ("3",)),
        ("Book 12", ("2",)),
    ]


def test_reasons_add_up_after_others_changed_a_rating(pair, neo4j):
    neo4j.run("MATCH ()-[r {score: 4}]->() SET r.score = 2")
    (found,) = pair.recommend(1, method="closest", min_shared=1, in_database=True, why=True)
    assert found.score == found.reasons[0].contribution == 2


def test_a_write_in_cypher_counts_in_the_next_answer(pair):
    assert pair.cypher(RATE, {"rows": [[2, 14, 5, 0]]}) == []
    assert [found.item for found in pair.recommend(1, method="paths")] == ["12", "14"]
