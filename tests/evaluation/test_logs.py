"""On a log, earlier events stay in training, and only interest that stands counts as a find."""

import csv
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

import reelgraph
from reelgraph import InputError
from reelgraph.evaluation import (
    Truth,
    at_random,
    evaluate,
    given,
    last_n,
    split_named,
    splits_named,
)
from reelgraph.evaluation.report import Measured, pool
from reelgraph.methods.options import option
from reelgraph.methods.popular import Popular
from reelgraph.methods.registry import METHODS
from tests.support import dataset, graph_of, items

DAY = 86_400
USERS, ITEMS, TIMES = st.sampled_from("abc"), st.sampled_from("01234"), st.integers(0, 5)
EVENTS = st.lists(
    st.tuples(USERS, ITEMS, st.sampled_from(["view", "buy", "return"]), st.none(), TIMES),
    min_size=1,
    max_size=30,
)
RATINGS = st.lists(st.tuples(USERS, ITEMS, st.just(4), TIMES), max_size=8)


def shop():
    """For 40 days, each customer buys one of two favourites, or else something of their taste."""
    random = np.random.default_rng(0)
    return [
        (f"u{user}", f"i{2 * item + user % 2}", "purchase", None, day * DAY + user)
        for user in range(40)
        for day in range(40)
        for item in [(user + day % 2) % 40 if random.random() < 0.5 else random.integers(40)]
    ]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    graph_of(path, scale=None, events=shop()).close()
    return path


@pytest.fixture
def graph(path):
    with reelgraph.connect(path) as graph:
        yield graph


def liked(split, target):
    """The ids of the items that count for the first user."""
    truth = Truth.by_target(split, None, 0)[target]
    ids = split.train.items["item"]
    return set(ids.gather(truth.liked[truth.liked < len(ids)]))


@for_all(EVENTS, RATINGS, st.sampled_from(["last-1", "last-3", "time", "random"]))
def test_every_event_is_on_exactly_one_side(events, ratings, name):
    whole = dataset(events=events, ratings=ratings)
    split = split_named(whole, name)
    assert sorted(split.train.events.rows() + split.test_events.rows()) == sorted(
        whole.events.rows()
    )
    assert sorted(split.train.ratings.rows() + split.test.rows()) == whole.ratings.rows()


@for_all(EVENTS, st.sampled_from(["last-1", "last-3", "time"]))
def test_no_training_event_follows_one_of_that_user_that_is_tested(events, name):
    split = split_named(dataset(events=events), name)
    for user, *_, time, _, _ in split.test_events.rows():
        assert (split.train.events.filter(user=user)["timestamp"] <= time).all()


@for_all(EVENTS, RATINGS)
def test_a_random_split_never_parts_the_events_of_an_item(events, ratings):
    split = at_random(dataset(events=events, ratings=ratings), 0.5)
    sides = (split.train.events, split.train.ratings), (split.test_events, split.test)
    train, test = ({row[:2] for table in side for row in table.rows()} for side in sides)
    assert not train & test


def test_last_n_counts_interest_and_keeps_an_order_whole():
    events = [("a", "old", "buy", None, 1, "order 1"), ("a", "ad", "impression", None, 9)]
    events += [("a", item, "buy", None, 5, "order 2") for item in "xyz"]
    events += [("b", item, "buy", None, 5, "only order") for item in "vw"]
    assert last_n(dataset(events=events), 1).train.events["item"].to_list() == ["old", "v", "w"]


def test_only_interest_that_stands_is_a_find():
    before = {"again": "buy", "sent back": "buy", "shown": "impression", "hidden": "dismiss"}
    after = [(item, "buy") for item in ("again", "shown", "hidden", "fresh", "regret", "hated")]
    after += [("sent back", "return"), ("regret", "return"), ("hated", "dislike")]
    after += [("boring", "view"), ("boring", "dismiss"), ("ad", "impression"), ("poor", "view")]
    events = [("a", item, event, None, 0) for item, event in before.items()]
    events += [("a", item, event, None, DAY + at) for at, (item, event) in enumerate(after)]
    events += [("a", "credit note", "buy", -1, DAY)]
    split = split_named(dataset(events=events, ratings=[("a", "poor", 2, DAY)]), "1970-01-02")
    assert liked(split, "new") == {"fresh", "shown"}
    assert liked(split, "repeats") == {"again"}
    assert liked(split, "overall") == {"fresh", "shown", "again"}


def test_stated_readings_decide_what_is_a_find():
    whole = dataset(events=[("a", "x", "buy", None, 0), ("a", "y", "meh", None, DAY)])
    assert liked(split_named(whole, "1970-01-02"), "new") == {"y"}
    whole = replace(whole, settings=whole.settings._replace(event_types={"meh": "dislike"}))
    assert liked(split_named(whole, "1970-01-02"), "new") == set()


def test_cuts_share_out_the_time_and_train_on_all_before():
    whole = dataset(events=shop())
    splits = list(splits_named(whole, "time", 0.3, cuts=3))
    assert [len(split.test_events) for split in splits] == [160] * 3
    assert [len(split.train.events) for split in splits] == [1120, 1280, 1440]
    for split in splits_named(whole, "1970-01-21,1970-01-11", window=2):
        first = split.train.events["timestamp"].max() // DAY + 1
        assert split.name == f"time (1970-01-{first + 1})"
        assert set(split.test_events["timestamp"] // DAY) == {first, first + 1}


def test_it_scores_what_a_database_of_the_earlier_events_recommends(graph, tmp_path):
    found = graph.evaluate(split="1970-02-01", window=3)
    earlier = [row for row in shop() if row[4] < 31 * DAY]
    had = {row[:2] for row in earlier}
    bought = {row[:2] for row in shop() if 31 * DAY <= row[4] < 34 * DAY}
    catalogue = sorted({row[1:2] for row in shop()})
    with graph_of(tmp_path / "train.db", scale=None, events=earlier, items=catalogue) as trained:
        for part, pairs in zip(found.parts, (bought - had, bought & had, bought), strict=True):
            shares = []
            for user in {user for user, _ in pairs}:
                listed = items(trained.recommend(user, include_rated=part is not found))
                shares.append(np.mean([item in listed for who, item in pairs if who == user]))
            assert part.users == len(shares)
            assert part.score(metric="recall").value == pytest.approx(np.mean(shares))


def test_a_log_is_cut_in_time_by_default_with_its_baselines(graph):
    found = graph.evaluate()
    assert found.split == "time (1970-02-01 and 3 later cuts)"
    assert list(found.methods) == ["default", "popular", "trending"]
    assert list(found.repeats.methods) == ["default", "popular", "trending", "again"]
    assert found.repeats.score("again", "ndcg_gain").low > 0
    assert list(graph.evaluate(split="random").methods) == ["default", "popular"]
    assert graph.evaluate(split="random").repeats is None


def test_pooling_weighs_lists_alike_and_resamples_whole_users(graph):
    dates = ["1970-01-21", "1970-02-01"]
    alone = [graph.evaluate("popular", split=date, window=1) for date in dates]
    mean = np.average([x.score("popular").value for x in alone], weights=[x.users for x in alone])
    pooled = graph.evaluate("popular", split=dates, window=1)
    assert pooled.score("popular").value == pytest.approx(mean)

    truth = Truth.of(split_named(dataset(events=shop())))
    lists = truth.encode({user: ["i0", "i1", "i2"] for user in truth.user_ids})
    once = Measured.of(truth, {"same": lists})
    for twice, single in zip(pool([once, once]), pool([once]), strict=True):
        assert twice[2:] == pytest.approx(single[2:])


@pytest.fixture
def trends(monkeypatch):
    """The values of `trend` that a method with that option is run with."""
    seen = set()

    @dataclass(frozen=True)
    class Trendy(Popular):
        trend: float = option(1.0, "The weight of what is popular just now")
        name = "trendy"
        grid = {"trend": (1.0, 2.0)}  # noqa: RUF012

        def evidence(self, snapshot, history):
            seen.add(self.trend)
            return super().evidence(snapshot, history)

    monkeypatch.setitem(METHODS, "trendy", Trendy)
    return seen


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"split": "last-3"}, {0}),
        ({"split": "random", "tune": True}, {0}),
        ({"split": "random", "trend": 0.5}, {0.5}),
        ({"split": "time"}, {1}),
        ({"split": "time", "tune": True}, {1, 2}),
    ],
)
def test_a_split_of_each_users_past_runs_without_trend(graph, trends, keywords, expected):
    found = graph.evaluate("trendy", **keywords)
    assert trends == expected
    assert all(winner.options == {} for winner in found.tuned)


def test_given_logs_may_repeat_an_item_but_not_an_event():
    train = dataset(events=[row for row in shop() if row[4] < 30 * DAY])
    test = dataset(events=[row for row in shop() if row[4] >= 30 * DAY])
    assert given(train, test).is_forecast
    assert not given(test, train).is_forecast
    by_date = split_named(dataset(events=shop()), "1970-01-31")
    assert (
        evaluate(given(train, test), ["popular"]).to_rows()
        == evaluate(by_date, ["popular"]).to_rows()
    )
    with pytest.raises(InputError, match="400 of the 400 test ratings and events are in"):
        given(dataset(events=shop()), test)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"split": "random", "cuts": 2}, "`cuts` is for the time split"),
        ({"split": "last-3", "window": 2}, "`window` is for the time split and for dates"),
        ({"split": "1970-01-21", "holdout": 0.1}, "`holdout` is for"),
        ({"split": "1970-02-30"}, "Unknown split"),
        ({"split": "2020-01-01"}, "Too little data"),
        ({"split": "1960-01-01"}, "Too little data"),
        ({"split": [f"{year}-01-01" for year in range(1900, 2001)]}, "at most 100 dates"),
        ({"cuts": 101}, "cuts must be"),
        ({"window": 0}, "window must be a number of days"),
        ({"window": "week"}, "window must be a number of days"),
        ({"train": "a", "test": "b", "window": 1}, "with no `split`"),
    ],
)
def test_bad_cuts_name_the_cause(graph, keywords, message):
    with pytest.raises(InputError, match=message):
        graph.evaluate("popular", **keywords)


def test_the_command_reports_new_items_and_repeats_apart(path, cli, tmp_path):
    command = "evaluate", "--db", path, "--method", "popular", "--cuts", 2, "--window", 1.5
    shown = cli(*command, "--plot", tmp_path / "a.svg").out
    captions = [line.split(":")[0] for line in shown.splitlines() if "intervals" in line]
    assert captions == ["New items", "Repeats", "New items and repeats"]
    assert "New items and repeats" in (tmp_path / "a.svg").read_text()
    found = cli(*command, "--format", "json").json()
    rows = list(csv.DictReader(cli(*command, "--format", "csv").out.splitlines()))
    assert [float(row["value"]) for row in rows if row["target"] == "repeats"] == [
        score["value"] for score in found["repeats"]["scores"]
    ]


def test_on_online_retail_a_repeat_is_no_new_find(real_data, tmp_path):
    with reelgraph.connect(tmp_path / "retail.db") as graph:
        graph.import_data(real_data / "online-retail")
        found = graph.evaluate(split="2011-11-24", window=16)
    assert 0 < found.score("default", "ndcg_gain").low < found.score().value < 0.15
    assert found.overall.score("again").value > 0.3
