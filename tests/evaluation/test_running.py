import csv
import gzip

import numpy as np
import polars as pl
import pytest

import reelgraph
from reelgraph import InputError
from reelgraph.evaluation import METRICS, Truth, evaluate, last_n
from tests.support import dataset, graph_of, items, live_graph


def two_tastes():
    """Each user likes 16 items of one half of the catalogue."""
    random = np.random.default_rng(0)
    return [
        (f"u{user}", f"i{item + 24 * (user % 2)}", random.integers(3, 6), place)
        for user in range(80)
        for place, item in enumerate(random.permutation(24)[:16])
    ]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tastes.db"


@pytest.fixture
def graph(path):
    with graph_of(path, ratings=two_tastes()) as opened:
        yield opened


@pytest.mark.parametrize("method", [None, "pearson", "paths", "popular"])
def test_it_scores_what_a_database_of_the_training_data_recommends(graph, tmp_path, method):
    split = last_n(dataset(ratings=two_tastes()), 3)
    truth = Truth.of(split)
    with graph_of(tmp_path / "train.db", ratings=split.train.ratings.rows()) as trained:
        asked = {"method": method} if method else {"trend": 0}  # as on any split of users' pasts
        lists = {user: items(trained.recommend(user, **asked)) for user in truth.user_ids}
    expected = truth.per_user(truth.encode(lists))["ndcg"].mean()
    found = graph.evaluate(method, split="last-3")
    assert found.score(method or "default").value == pytest.approx(expected)


def test_the_default_pads_and_a_named_method_does_not(graph):
    graph.set_default("pearson", min_shared=100)
    found = graph.evaluate(["default", "pearson", "trending"], split="last-3", min_shared=100)
    assert found.score("default").value == found.score("trending").value > 0
    assert found.score("pearson").value == 0
    assert f"Empty lists from pearson, which score 0: {found.users}." in found.notes


def test_held_out_ratings_do_not_steer_tuning():
    def tuned(rows):
        return evaluate(last_n(dataset(ratings=rows), 3), ["pearson"], tune=True).tuned

    flipped = [(u, i, 8 - rating if t >= 13 else rating, t) for u, i, rating, t in two_tastes()]
    assert tuned(two_tastes()) == tuned(flipped)


def test_save_stores_the_winner_and_nothing_else(graph):
    before = live_graph(graph).store.read()
    found = graph.evaluate(["popular", "pearson"], split="last-3", tune=True)
    assert live_graph(graph).store.read().settings == before.settings
    assert found.score("pearson", "ndcg_gain").low > 0

    winner = graph.evaluate(["popular", "pearson"], split="last-3", tune=True, save=True).tuned[0]
    after = live_graph(graph).store.read()
    assert (winner.method, winner.options["min_shared"]) == ("pearson", 3)
    assert after.settings[1:3] == ("pearson", winner.options)
    assert after.ratings.rows() == before.ratings.rows()


def test_on_movielens_the_default_beats_popular(movielens):
    found = movielens.evaluate()
    assert (found.split, found.test_ratings) == ("last-10", 6100)
    assert found.score("popular").value == pytest.approx(0.054, abs=0.005)
    assert found.score("default", "ndcg_gain").low > 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "avoid"}, "no accuracy"),
        ({"method": "person"}, "Unknown method"),
        ({"method": "paths", "nieghbors": 3}, "no option 'nieghbors'"),
        ({"split": "last-0"}, "Unknown split"),
        ({"split": "last-16"}, "Too little data"),
        ({"split": "last-10", "tune": True}, "Tuning splits the training data again"),
        ({"split": "last-3", "holdout": 0.2}, "for the time and random splits"),
        ({"holdout": 20}, "between 0 and 1"),
        ({"save": True}, "needs `tune`"),
        ({"train": "train.csv"}, "together"),
        ({"reading": {"scale": "0..10"}}, "only with those two"),
        ({"train": "a", "test": "b", "reading": {"colums": {}}}, "takes no 'colums'"),
        ({"n": 0}, "n must be"),
    ],
)
def test_bad_requests_name_the_cause(graph, keywords, message):
    with pytest.raises(InputError, match=message):
        graph.evaluate(**keywords)


def test_the_command_prints_every_format_and_plots(graph, path, cli, tmp_path):
    command = "evaluate", "--db", path, "--split", "last-3", "--method", "default,paths"
    scores = cli(*command, "--format", "json").json()["scores"]
    assert {score["method"] for score in scores} == {"default", "paths", "popular"}
    assert {score["metric"] for score in scores} > set(METRICS)
    rows = csv.DictReader(cli(*command, "--format", "csv").out.splitlines())
    assert [float(row["value"]) for row in rows] == [score["value"] for score in scores]
    assert f"{scores[0]['value']:.4f} ±" in cli(*command, "--plot", tmp_path / "a.png").out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    refused = cli(*command, "--plot", tmp_path / "a.txt")
    assert (refused.code, refused.out) == (1, "")


def test_given_files_need_no_database(cli, tmp_path):
    for name, held in (("train", False), ("test", True)):
        lines = {}
        for user, item, _, place in two_tastes():
            if (place >= 12) == held:
                lines.setdefault(user[1:], []).append(item[1:])
        text = "".join(f"{user} {' '.join(seen)}\n" for user, seen in lines.items())
        (tmp_path / f"{name}.txt.gz").write_bytes(gzip.compress(text.encode()))
    files = "--train", tmp_path / "train.txt.gz", "--test", tmp_path / "test.txt.gz"
    # Lines of one length could as well be columns.
    assert "--item-lists" in cli("evaluate", *files, "--db", tmp_path / "none.db").err
    files += ("--item-lists",)
    found = cli("evaluate", *files, "--db", tmp_path / "none.db", "--format", "json").json()
    assert (found["users"], found["train_ratings"], found["test_ratings"]) == (80, 960, 320)
    assert cli("evaluate", "--db", tmp_path / "none.db").code == 1
    assert not list(tmp_path.glob("none*"))


def test_gowalla_s_split_is_read_whole(real_data, tmp_path):
    train, test = (real_data / "gowalla" / f"{name}.txt.gz" for name in ("train", "test"))
    with reelgraph.connect(tmp_path / "none.db") as graph:
        found = graph.evaluate("popular", 20, train=train, test=test, sample=500)
    assert (found.users, found.train_ratings, found.test_ratings) == (500, 810_128, 217_242)
    assert found.score("popular", "recall").low > 0


def test_given_data_frames(tmp_path):
    frame = pl.DataFrame(two_tastes(), ["user", "item", "rating", "timestamp"], orient="row")
    train, test = frame.filter(pl.col("timestamp") < 13), frame.filter(pl.col("timestamp") >= 13)
    with reelgraph.connect(tmp_path / "none.db") as graph:
        found = graph.evaluate("paths", train=train, test=test)
    expected = evaluate(last_n(dataset(ratings=two_tastes()), 3), ["paths", "popular", "trending"])
    assert found.scores == expected.scores
