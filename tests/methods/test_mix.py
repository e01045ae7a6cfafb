"""The default's mix of taste, trend and repeats, on a synthetic news site and a synthetic shop."""

import random
from itertools import chain

import numpy as np
import polars as pl
import pytest

import reelgraph
from reelgraph.domain.changes import Configure
from reelgraph.methods import blend
from reelgraph.methods.blend import windows
from reelgraph.methods.blend.fitted import Fitted
from reelgraph.methods.blend.mix import Mix
from reelgraph.methods.blend.mix_fit import fit_mix
from reelgraph.snapshot import Snapshot
from tests.support import dataset, graph_of, items, live_graph

DAY, START = 86_400, 19_000 * 86_400
COLUMNS = ["user", "item", "event", "timestamp"]


def news(days=range(20)):
    """Readers take today's articles, mostly on their own topic. Their clicks are by mistake."""
    draw, rows = random.Random(0), []
    for day in days:
        for user in range(150):
            for event in ("view", "view", "click")[: draw.choice([0, 2, 3])]:
                is_own = event == "view" and draw.random() < 0.9
                topic = user % 3 if is_own else draw.randrange(3)
                item = f"{day}-{topic}-{int(draw.expovariate(0.5))}"
                rows.append((f"u{user}", item, event, START + day * DAY + draw.randrange(DAY)))
    return pl.DataFrame(rows, COLUMNS, orient="row")


def orders():
    """Each customer has three staples, and now and then tries something else."""
    draw, rows = random.Random(0), []
    for user in range(120):
        for day in range(user % 7, 84, 7):
            basket = [user % 40, user % 40 + 40, user % 9 + 80][: draw.randint(2, 3)]
            for item in [*basket, draw.randrange(200)]:
                rows.append((f"u{user}", f"p{item}", "purchase", START + day * DAY + user))
    return pl.DataFrame(rows, COLUMNS, orient="row")


def imported(path, log):
    graph = reelgraph.connect(path)
    graph.import_data(log)
    return graph


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with imported(tmp_path_factory.mktemp("news") / "news.db", news()) as graph:
        yield graph


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with imported(tmp_path_factory.mktemp("shop") / "shop.db", orders()) as graph:
        yield graph


@pytest.fixture
def own_site(tmp_path):
    with imported(tmp_path / "news.db", news()) as graph:
        yield graph


def fitted(graph):
    return Fitted.read(live_graph(graph).cache.numbers())


def test_on_news_a_list_is_fresh_and_on_the_readers_topic(site):
    lists = {user: items(site.recommend(f"u{user}", 2)) for user in range(30)}
    stale = [item for user in lists for item in items(site.recommend(f"u{user}", 2, trend=0))]

    listed = [(user, *map(int, item.split("-"))) for user in lists for item in lists[user]]
    assert np.mean([day == 19 for _, day, _, _ in listed]) > 0.8
    assert np.mean([topic == user % 3 for user, _, topic, _ in listed]) > 0.6
    assert np.mean([item.startswith("19-") for item in stale]) < 0.7


def test_an_event_that_tells_little_is_worth_less(site):
    assert dict(fitted(site).mix.worth)["click"] < 1


@pytest.mark.parametrize("keywords", [{}, {"trend": 0}, {"trend": 0.5}, {"trend": 3}])
@pytest.mark.parametrize("name", ["site", "shop"])
def test_reasons_add_up_and_a_short_list_starts_a_long_one(request, name, keywords):
    graph = request.getfixturevalue(name)

    found = graph.recommend("u1", 8, include_rated=True, why=True, **keywords)

    assert items(found) == items(graph.recommend("u1", 1_000, include_rated=True, **keywords))[:8]
    for record in found:
        assert sum(each.contribution for each in record.reasons) == pytest.approx(record.score)
        assert graph.explain("u1", record.item, **keywords).score == pytest.approx(record.score)
        assert keywords.get("trend", 1) or "trend" not in {each.kind for each in record.reasons}


@pytest.mark.parametrize("include_rated", [False, True])
@pytest.mark.parametrize("name", ["site", "shop"])
def test_batch_lists_what_recommend_does(request, tmp_path, name, include_rated):
    graph, users = request.getfixturevalue(name), [f"u{user}" for user in range(20)]

    graph.batch(tmp_path / "out.parquet", users, include_rated=include_rated)

    expected = [graph.recommend(user, include_rated=include_rated) for user in users]
    assert pl.read_parquet(tmp_path / "out.parquet")["item"].to_list() == items(chain(*expected))


def test_staples_lead_only_where_own_items_are_asked_for(shop):
    found = shop.recommend("u1", 30, include_rated=True, why=True)

    assert {*items(found)[:3]} == {"p1", "p41", "p81"}
    assert found[items(found).index("p1")].why == "You chose this 12 times, about weekly."
    assert not {"p1", "p41", "p81"} & {*items(shop.recommend("u1", 200))}


def test_a_new_items_first_readers_bring_it_to_everybody_at_once(no_background, own_site):
    projection = live_graph(own_site).current().projection

    own_site.record_many([(f"new{n}", "scoop", "view", None, START + 20 * DAY) for n in range(40)])

    found = own_site.recommend("u1", why=True)
    assert live_graph(own_site).current().projection is projection
    scoop = found[items(found).index("scoop")]
    assert (scoop.why, scoop.fallback) == ("Trending: 40 people today.", False)
    assert "scoop" not in items(own_site.recommend("u1", trend=0))


def test_numbers_are_kept_until_the_graph_has_changed_enough(own_site, site, monkeypatch):
    first = fitted(own_site)
    assert first == fitted(site)

    with monkeypatch.context() as patch:
        patch.setattr(blend, "fit_mix", lambda *_: pytest.fail("fitted again"))
        own_site.import_data(news([20]))
        with reelgraph.connect(live_graph(own_site).store.path) as other:
            assert other.recommend("u1")[0].item.startswith("20-")
    assert fitted(own_site) == first

    own_site.import_data(news(range(21, 24)))
    assert fitted(own_site).basis.size > first.basis.size


def test_damaged_numbers_are_taken_from_the_table(own_site):
    first, cache = fitted(own_site), live_graph(own_site).cache
    (cache.folder / "fitted.numbers").write_bytes(b"damaged")

    with reelgraph.connect(live_graph(own_site).store.path) as other:
        assert other.recommend("u1") == own_site.recommend("u1")
        assert fitted(other) == first


def test_a_fit_that_lists_worse_is_not_adopted(site, monkeypatch):
    snapshot, in_use = live_graph(site).current(), fitted(site).mix
    taste = blend.Blend().mixing(snapshot).taste
    found = windows.windows_of(snapshot, taste.table, lambda *_: taste.table)
    backwards = in_use._replace(trend=tuple(-power for power in in_use.trend))
    monkeypatch.setattr("reelgraph.methods.blend.mix_fit._Trial.fit_new", lambda *_: backwards)

    assert fit_mix(snapshot, found, taste, in_use).trend != backwards.trend


def test_a_large_graph_lends_its_table_to_the_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "MAX_LEARNED", 100)
    monkeypatch.setattr(windows, "LEAST_PEOPLE", 3)

    with imported(tmp_path / "shop.db", orders()) as graph:
        assert {*items(graph.recommend("u1", 3, include_rated=True))} == {"p1", "p41", "p81"}


@pytest.mark.parametrize("time", [None, START])
def test_without_an_order_in_time_there_is_no_trend(time):
    ratings = [(f"u{user}", f"i{user * n % 97}", 4, time) for user in range(150) for n in range(12)]
    snapshot = Snapshot.of(dataset(ratings=ratings))

    assert blend.Blend().mixing(snapshot).mix == Mix()


def test_a_thin_log_still_brings_repeats(tmp_path):
    with imported(tmp_path / "shop.db", orders().filter(pl.col("user") < "u11")) as graph:
        assert graph.stats().learned is None
        assert {*items(graph.recommend("u1", 2, include_rated=True))} == {"p1", "p41"}


def test_stats_say_what_the_lists_come_from(site, shop):
    of_news, of_shop = site.stats().learned, shop.stats().learned

    assert sum(of_news[:3]) == pytest.approx(1, abs=0.002)
    assert of_news.trend > 0.05
    assert of_shop.repeats > 0.3
    assert f"{of_news.trend:.0%} from trend" in of_news.text


def test_options_that_the_fit_replaced_are_dropped_from_saved_settings(tmp_path):
    with graph_of(tmp_path / "g.db", ratings=[("a", "x", 5), ("a", "y", 5)]) as graph:
        saved = {"regression": 5.0, "freshness": 0.8, "half_life": 2.0}
        changes = [Configure("default_method", "blend"), Configure("default_options", saved)]
        live_graph(graph).write(changes)

        assert graph.settings().default_options == {"half_life": 2.0}
        assert items(graph.recommend(ratings={"x": 5})) == ["y"]


def test_reasons_give_counts_and_do_not_sound_sure_of_few(tmp_path):
    ratings = [(f"u{n}", item, 5, time) for n in range(5) for time, item in enumerate("abc")]
    ratings += [("u0", "rare", 5, 9), ("other", "sequel", 5, 1)]
    credits = [("b", "Ann", "director"), ("sequel", "Ann", "director")]
    with graph_of(tmp_path / "g.db", ratings=ratings, credits=credits) as graph:
        found = {each.item: each for each in graph.recommend(ratings={"b": 5}, why=True)}

    assert {item: each.reasons[0].text for item, each in found.items()} == {
        "c": "You rated b 5, and 5 people rated this after it.",
        "a": "You rated b 5, and 5 people rated both.",
        "rare": "You rated b 5, and only 1 person rated both.",
        "sequel": "You rated b 5, and this is directed by Ann too.",
    }
    assert found["c"].why == found["sequel"].why == "Because you liked b."
    assert found["rare"].why == "Because you liked b, though the evidence is thin."


def test_variety_varies_a_first_screen(movielens, site):
    def genres(results):
        return {genre for item in items(results) for genre in movielens.item(item).genres}

    for graph in (movielens, site):
        plain, mixed = graph.recommend(history=[]), graph.recommend(history=[], variety=0.8)
        assert len({*items(plain)} - {*items(mixed)}) >= 3
        assert graph is site or len(genres(mixed)) > len(genres(plain))
