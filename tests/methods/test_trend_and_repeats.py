"""`trending` and `again`, against counts that a person could make by hand."""

import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reelgraph
from reelgraph.domain.changes import Forget, Rate, Record
from reelgraph.methods.trending import Trending
from reelgraph.snapshot import Snapshot, trend
from reelgraph.snapshot.history import NO_HISTORY
from reelgraph.snapshot.trend import Trend
from reelgraph.sync.replay import replay
from tests.support import dataset, items

DAY = 86_400
NOON = 19_000 * DAY + DAY // 2


def ago(days):
    return NOON - int(days * DAY)


def crowd(item, people, days_ago, event="view"):
    return [(f"{item}{n}", item, event, None, ago(days_ago)) for n in range(people)]


def scores(results):
    return {record.item: record.score for record in results}


@pytest.fixture
def shop(tmp_path):
    with reelgraph.connect(tmp_path / "shop.db") as graph:
        yield graph


@pytest.fixture(params=["replayed", "projected"])
def counted(request, shop):
    """Records some rows, on top of enough others that they stay in the log until a refresh."""
    shop.record_many([("filler", "filler", "impression", None, ago(n)) for n in range(1_000)])

    def record(rows):
        shop.record_many(rows)
        if request.param == "projected":
            shop.refresh()
        return shop

    return record


def test_a_first_screen_is_what_is_trending(counted):
    shop = counted(crowd("old", 40, 100) + crowd("new", 5, 0) + crowd("recent", 3, 2))

    first_screen = shop.recommend(history=[], why=True)

    assert items(first_screen) == items(shop.recommend(history=[], method="trending"))
    assert [(record.item, record.why) for record in first_screen] == [
        ("new", "Trending: 5 people in the last week."),
        ("recent", "Trending: 3 people in the last week."),
        ("old", "Trending: 40 people in the last year."),
    ]
    assert [(each.kind, each.count) for each in first_screen[0].reasons] == [("trend", 5)]


@pytest.mark.parametrize("half_life", [1, 2.5, 0])
def test_a_user_and_item_count_once_a_day(counted, half_life):
    rows = [("ann", "a", "view", None, ago(days) - n) for days in (0, 5) for n in range(0, 500, 99)]
    shop = counted([*rows, ("bo", "a", "rating", 4, ago(2.5)), ("bo", "a", "view", None, ago(2.5))])

    found = shop.recommend(history=[], method="trending", half_life=half_life)

    expected = sum(0.5 ** (age / half_life) for age in (0, 5, 2.5)) if half_life else 3
    assert scores(found) == {"a": pytest.approx(expected)}


def test_what_is_taken_back_does_not_count(counted):
    shop = counted(
        [
            *crowd("kept", 1, 0, "purchase"),
            *crowd("returned", 3, 1, "purchase"),
            *crowd("returned", 3, 0, "return"),
            *crowd("disliked", 3, 1),
            *crowd("disliked", 3, 0, "dislike"),
            *crowd("dismissed", 3, 1),
            *crowd("dismissed", 3, 0, "dismiss"),
            ("ann", "panned", "rating", 2, ago(0)),
            ("ann", "twice", "purchase", 2, ago(3)),
            ("ann", "twice", "purchase", 5, ago(1)),
            ("ann", "twice", "purchase", -5, ago(0)),
        ]
    )

    found = shop.recommend(history=[], method="trending", half_life=1, why=True)

    assert scores(found) == pytest.approx({"kept": 1, "twice": 1 / 8})
    assert found[0].why == "1 person chose it today."
    assert shop.explain("ann", "twice", method="again").summary == "You chose this once."


def test_without_times_it_is_popularity():
    ratings = [(f"u{user}", f"i{item}", 4) for item in range(5) for user in range(item + 1)]
    snapshot = Snapshot.of(dataset(ratings=ratings))

    for method in (Trending(), Trending(half_life=3)):
        assert method.evidence(snapshot, NO_HISTORY).by_item(5).tolist() == [1, 2, 3, 4, 5]


def test_one_person_after_years_of_quiet_makes_no_trend(counted):
    shop = counted([*crowd("classic", 50, 3_000), ("ann", "whim", "view", None, ago(0))])

    assert items(shop.recommend(history=[])) == ["classic", "whim"]


@pytest.mark.parametrize(("lifetime", "half_lives"), [(1, (0.25, 1)), (2_000, (16, 64, 256))])
def test_the_half_life_follows_how_long_items_stay_in_demand(lifetime, half_lives):
    draw, ratings = random.Random(0), []
    for user in range(6_000):
        day = draw.uniform(0, 400)
        item = f"{int(day // lifetime)}-{int(draw.expovariate(1 / 40))}"
        ratings.append((f"u{user}", item, 5, ago(day)))

    assert Trend.of(Snapshot.of(dataset(ratings=ratings))).tally.half_life in half_lives


def test_a_request_reads_no_log(counted, monkeypatch):
    shop = counted(crowd("a", 3, 1))
    monkeypatch.delattr(trend, "projected_activity")
    shop.record(*crowd("b", 1, 0)[0])

    with reelgraph.connect(shop._live.store.path) as other:
        assert items(other.recommend(history=[], why=True)) == ["a", "b"]


USERS, ITEMS, TIMES = st.sampled_from("uv"), st.sampled_from("ab"), st.integers(0, 20)
CHANGES = st.one_of(
    st.builds(Record, USERS, ITEMS, st.just("view"), st.none(), TIMES.map(lambda n: ago(n / 2))),
    st.builds(Rate, USERS, ITEMS, st.sampled_from([1.0, 5.0]), TIMES.map(ago)),
    st.builds(Forget, USERS, ITEMS, st.none()),
)


@given(st.lists(CHANGES, max_size=15))
def test_counts_keep_up_with_each_change(changes):
    ratings = {("w", "a"): (5, ago(0)), ("u", "a"): (5, ago(30)), ("v", "b"): (5, ago(8))}
    snapshot = Snapshot.of(dataset(ratings=[(*pair, *rated) for pair, rated in ratings.items()]))
    views = defaultdict(list)
    for change in changes:
        snapshot, pair = replay(snapshot, [change]), (change.user, change.item)
        if isinstance(change, Rate):
            ratings[pair] = change.rating, change.timestamp
        elif isinstance(change, Record):
            views[pair].append(change.timestamp)
        else:
            ratings.pop(pair, None), views.pop(pair, None)
        faded, this_week = Counter(), Counter()
        for pair in {*ratings, *views}:
            rating, *times = ratings.get(pair, [5])
            times = sorted([*times, *views.get(pair, ())]) if rating == 5 else []
            for time in {time // DAY: time for time in times}.values():
                faded[pair[1]] += 0.5 ** ((NOON - time) / DAY / 4)
            this_week[pair[1]] += any(time // DAY > NOON // DAY - 7 for time in times)

        found = Trend.of(snapshot)
        assert found.faded(4.0).tolist() == pytest.approx([faded["a"], faded["b"]], abs=1e-6)
        assert [found.people_within(item, 7) for item in (0, 1)] == [this_week[i] for i in "ab"]


def habit(item, every, times, last):
    return [("ann", item, "purchase", None, ago(last + every * n)) for n in range(times)]


def test_again_lists_what_is_due_first(counted):
    browsing = [("ann", "coffee", "view", None, ago(days)) for days in (40, 41, 42)]
    habits = habit("coffee", 30, 6, 31) + habit("milk", 7, 8, 0) + habit("soap", 60, 3, 10)
    shop = counted([*habits, *habit("mug", 1, 1, 200), *browsing, *crowd("other", 9, 0)])

    found = shop.recommend("ann", method="again", why=True)

    assert [(record.item, record.why) for record in found] == [
        ("coffee", "You chose this 6 times, about monthly."),
        ("milk", "You chose this 8 times, about weekly."),
        ("soap", "You chose this 3 times, about every 2 months."),
        ("mug", "You chose this once."),
    ]
    for record in found:
        assert [each.contribution for each in record.reasons] == [record.score]


def test_a_liked_item_comes_again_though_its_purchase_was_returned(counted):
    events = ("view", None), ("purchase", 1), ("return", 1), ("rating", 5)
    shop = counted([("ann", "hat", *event, ago(0) + n) for n, event in enumerate(events)])

    assert shop.recommend("ann", method="again", why=True)[0].why == "You chose this once."


def test_again_leaves_out_what_was_dismissed_or_filtered(counted):
    shop = counted(habit("tea", 7, 3, 7) + habit("jam", 7, 3, 7) + habit("oil", 7, 3, 7))
    shop.record("ann", "jam", "dismiss")

    assert items(shop.recommend("ann", method="again", exclude="oil")) == ["tea"]
    assert items(shop.recommend(history=["jam"], method="again")) == ["jam"]
    assert shop.recommend(history=[], method="again").note
