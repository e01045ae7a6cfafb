"""The public object against a plain model: any sequence of writes equals a fresh import."""

import math
import operator
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

import reelgraph
from reelgraph.domain.attributes import Link, as_rows
from reelgraph.domain.records import Scale
from reelgraph.methods.registry import METHODS
from tests.strategies import ITEMS, SCALE, items, users, values
from tests.support import dataset, live_graph, put

DAY = 86_400
EVENT_TYPES = ["interaction", "view", "play", "purchase", "impression"]
EVENT_TYPES += ["skip", "return", "dislike", "dismiss"]
# Each attribute with its values. The last name would break a query that took it for code.
ATTRIBUTES = {
    "price": [0.0, 7.5, 20.0],
    "in_stock": [True, False],
    "brand": ["Acme", "it's"],
    "colors": [["red"], ["red", "blue"], ["blue", "green"]],
    "released": ["2020-01-31", "2021-06-01"],
    "a`b' note": ["x", "}) //"],
}
# Each condition, with a plain test of the value of an item that has the attribute.
CONDITIONS = {
    "price<20": ("price", lambda price: price < 20),
    "price>=7.5": ("price", lambda price: price >= 7.5),
    "in_stock=true": ("in_stock", operator.truth),
    "brand=Acme": ("brand", lambda brand: brand == "Acme"),
    "colors=red|green": ("colors", lambda colors: {"red", "green"} & set(colors)),
    "released>2020-12-31": ("released", lambda day: day > "2020-12-31"),
    "genre=Drama": ("genre", lambda genres: "Drama" in genres),
}

genres = st.lists(st.sampled_from(["Drama", "Horror", "Comedy"]), unique=True).map(sorted)
actors = st.lists(st.sampled_from(["Ann", "Bo", "Cy"]), unique=True)
times = st.integers(1, 5).map(lambda day: day * DAY)
rows = st.lists(st.tuples(users, items, values, times), max_size=30)
event_types = st.sampled_from(EVENT_TYPES)
amounts = st.sampled_from([None, None, 1.0, 0.1, 300.0, -1.0])
sessions, event_ids = st.sampled_from([None, "order 1"]), st.sampled_from([None, None, "e1", "e2"])
event_rows = st.lists(
    st.tuples(users, items, event_types, amounts, times, sessions, event_ids), max_size=25
)
attributes = st.fixed_dictionaries(
    {}, optional={name: st.sampled_from([*known, None]) for name, known in ATTRIBUTES.items()}
)


class Model:
    """What a graph should hold, in plain containers. Events are rows in the order of `record`."""

    def __init__(self):
        self.users, self.ratings, self.events, self.hidden, self.readings = {}, {}, [], set(), {}
        self.once_unlinked = set()
        self.titles, self.attributes = dict.fromkeys(ITEMS), {item: {} for item in ITEMS}

    def add(self, item, user=None):
        self.titles.setdefault(item)
        self.attributes.setdefault(item, {})
        if user is not None:
            self.users.setdefault(user)

    def rate(self, user, item, rating, time):
        self.add(item, user)
        if time >= self.ratings.get((user, item), (0, 0))[1]:
            self.ratings[user, item] = rating, time

    def record(self, row):
        user, item, *_, event_id = row
        is_new = row not in self.events and not any(
            event_id and (each[0], each[-1]) == (user, event_id) for each in self.events
        )
        self.add(item, user)
        self.events += [row] * is_new
        return is_new

    def describe(self, item, changes):
        self.add(item)
        merged = self.attributes[item] | changes
        self.attributes[item] = {name: x for name, x in merged.items() if x not in (None, [])}

    def feedback(self):
        rated = self.ratings.items()
        return self.events + [(*pair, "rating", *rating, None, None) for pair, rating in rated]

    def remove(self, matches):
        """Removes the feedback for which `matches(user, item, event)` holds, and counts it."""
        before = len(self.feedback())
        self.events = [row for row in self.events if not matches(*row[:3])]
        self.ratings = {pair: x for pair, x in self.ratings.items() if not matches(*pair, "rating")}
        return before - len(self.feedback())

    def dismissed(self, user):
        own = (row[1:3] for row in self.events if row[0] == user)
        return {item for item, event in own if self.readings.get(event, event) == "dismiss"}

    def dataset(self, relations):
        tables = dataset(
            Scale(*SCALE),
            users=list(self.users.items()),
            items=[
                (item, title, None, None, None, item in self.hidden)
                for item, title in self.titles.items()
            ],
            attributes=[
                row
                for item, own in self.attributes.items()
                for name, x in own.items()
                for row in as_rows(item, name, list(map(Link, x)) if isinstance(x, list) else x)
            ],
            ratings=[(*pair, *rated) for pair, rated in self.ratings.items()],
            events=self.events,
        )
        stated = {"event_types": self.readings or None, "relations": relations}
        return replace(tables, settings=tables.settings._replace(**stated))


class WholeObject(RuleBasedStateMachine):
    """Writes go through one connection and reads through another, as between processes."""

    def __init__(self, server):
        super().__init__()
        self.folder, self.model = Path(tempfile.mkdtemp()), Model()
        self.address = server.url if server else self.folder / "live.db"
        if server:
            server.clear()
        self.writer = reelgraph.connect(self.address)
        put(self.writer, self.model.dataset(None))
        self.reader = reelgraph.connect(self.address)

    @initialize(ratings=rows, events=event_rows, described=st.dictionaries(items, attributes))
    def start(self, ratings, events, described):
        self.import_ratings(ratings)
        self.import_events(events, 0)
        self.update_items(described)
        self.read_without_learning()

    def teardown(self):
        with self.writer, self.reader:
            self.equals_a_fresh_import(learned=True)
        shutil.rmtree(self.folder)

    def refused(self, expected, call, *arguments):
        """Makes the call, which must fail exactly when the model says so."""
        if expected:
            with pytest.raises(reelgraph.NotFoundError):
                call(*arguments)
        else:
            call(*arguments)
        return expected

    @rule(ratings=rows)
    def import_ratings(self, ratings):
        ratings = list({row[:2]: row for row in ratings}.values())
        put(self.writer, dataset(Scale(*SCALE), ratings=ratings))
        for row in ratings:
            self.model.rate(*row)

    @rule(ratings=rows)
    def rate(self, ratings):
        unknown = any(row[1] not in self.model.titles for row in ratings)
        if not self.refused(unknown, self.writer.rate_many, ratings):
            for row in ratings:
                self.model.rate(*row)

    @rule(events=event_rows, undated=st.integers(0, 3))
    def import_events(self, events, undated):
        events = [(*row[:4], None, *row[5:]) for row in events[:undated]] + events[undated:]
        # Which of two rows with one id stays is the business of the dataset's own tests.
        events = list({(row[0], row[-1] or row): row for row in events}.values())
        put(self.writer, dataset(Scale(*SCALE), events=events))
        for row in events:
            self.model.record(row)

    @rule(events=event_rows, ratings=rows)
    def record(self, events, ratings):
        """Times are drawn freely, so events come late and out of order."""
        assert self.writer.record_many(events) == sum(map(self.model.record, events))
        self.writer.record_many([(*row[:2], "rating", *row[2:]) for row in ratings[:3]])
        for row in ratings[:3]:
            self.model.rate(*row)

    @rule(user=users, time=times, random=st.randoms(use_true_random=True))
    def record_at_one_moment(self, user, time, random):
        """Only the order of their arrival tells these events apart in time, and it must not."""
        kinds = [
            (event, x) for event in ("view", "purchase", "skip", "return") for x in (None, 3.0)
        ]
        for item in ITEMS:
            events = [(user, item, *kind, time, None, None) for kind in random.sample(kinds, 4)]
            assert self.writer.record_many(events) == sum(map(self.model.record, events))

    @rule(data=st.data())
    def record_again(self, data):
        dated = [row for row in self.model.events if row[4] is not None]
        for row in data.draw(st.permutations(dated))[:3]:
            assert self.writer.record(*row) is False

    @rule(data=st.data(), whole=st.booleans())
    def forget(self, data, whole):
        known = sorted({row[:3] for row in self.model.feedback()})
        user, item, event = data.draw(st.sampled_from([*known, ("1", "1", "view")]))
        gone = self.model.remove(lambda *row: row == (user, item, row[2] if whole else event))
        self.refused(not gone, self.writer.forget, user, item, None if whole else event)

    @rule(data=st.data())
    def unrate(self, data):
        plain = {row[:2] for row in self.model.events if row[2] == "interaction"}
        if pairs := sorted(self.model.ratings.keys() - plain):
            pair = data.draw(st.sampled_from(pairs))
            self.writer.unrate(*pair)
            del self.model.ratings[pair]

    @rule(event=event_types, reading=st.sampled_from([None, "strong", "dismiss", "ignore"]))
    def set_event_type(self, event, reading):
        self.writer.set_event_type(event, reading)
        stated = self.model.readings | {event: reading}
        self.model.readings = {name: value for name, value in stated.items() if value}

    @rule(user=users, name=st.sampled_from([None, "Kim"]))
    def add_user(self, user, name):
        self.writer.add_user(user, name, replace=True)
        self.model.users[user] = name

    @rule(user=users)
    def delete_user(self, user):
        if not self.refused(user not in self.model.users, self.writer.delete_user, user):
            del self.model.users[user]
            self.model.remove(lambda who, *_: who == user)

    @rule(
        item=items,
        title=st.sampled_from([None, "Heat"]),
        genres=genres,
        actors=actors,
        attributes=attributes,
    )
    def add_item(self, item, title, genres, actors, attributes):
        self.writer.add_item(
            item, title, genres=genres, actors=actors, attributes=attributes, replace=True
        )
        self.model.titles[item], self.model.attributes[item] = title, {}
        self.model.describe(item, {"genre": genres, "actor": actors, **attributes})

    @rule(described=st.dictionaries(items, attributes, max_size=4))
    def update_items(self, described):
        self.writer.update_items([{"item": item, **own} for item, own in described.items()])
        for item, own in described.items():
            self.model.describe(item, own)

    @rule(name=st.sampled_from(["brand", "colors"]), linked=st.booleans())
    def set_relation(self, name, linked):
        if any(name in own for own in self.model.attributes.values()):
            self.writer.set_relation(name, linked=linked)
            self.model.once_unlinked |= set() if linked else {name}

    @rule(item=items, hide=st.booleans())
    def hide_item(self, item, hide):
        call, hidden = self.writer.hide_item if hide else self.writer.unhide_item, self.model.hidden
        if not self.refused(item not in self.model.titles, call, item):
            self.model.hidden = hidden | {item} if hide else hidden - {item}

    @rule(item=items)
    def delete_item(self, item):
        if not self.refused(item not in self.model.titles, self.writer.delete_item, item):
            del self.model.titles[item], self.model.attributes[item]
            self.model.hidden.discard(item)
            self.model.remove(lambda _, which, __: which == item)

    @rule()
    def reopen(self):
        self.reader.close()
        self.reader = reelgraph.connect(self.address)

    @rule()
    def read_without_learning(self):
        self.reader.recommend(ratings={}, method="popular")

    @rule(learned=st.sampled_from([False, False, False, True]))
    def equals_a_fresh_import(self, learned):
        """The reader has replayed the writes, and the fresh graph is projected from tables."""
        self.holds_the_model()
        self.lists_follow_the_model()
        relations = live_graph(self.writer).store.view().settings.relations
        with reelgraph.connect(Path(tempfile.mkdtemp(dir=self.folder)) / "fresh.db") as fresh:
            put(fresh, self.model.dataset(relations))
            assert_alike(self.answers(self.reader, False), self.answers(fresh, False))
            if learned:
                self.reader.refresh()
                assert_alike(self.answers(self.reader, True), self.answers(fresh, True))

    def holds_the_model(self):
        feedback = self.model.feedback()
        for user in self.model.users:
            found = self.reader.events(user)
            stored = Counter((user, each.item, *each[2:]) for each in found)
            assert stored == Counter(row for row in feedback if row[0] == user)
            order = [each.timestamp or 0 for each in found]
            assert order == sorted(order, reverse=True)
            rated = {each.item: each.rating for each in self.reader.ratings(user)}
            expected = {item: x[0] for (who, item), x in self.model.ratings.items() if who == user}
            assert {item: x for item, x in rated.items() if x is not None} == expected
        for item, expected in self.model.attributes.items():
            found = _as_lists(self.reader.item(item).attributes)
            # Only a relation records that it has lists. Without that, a list of one is its text.
            if "colors" in self.model.once_unlinked and isinstance(found.get("colors"), str):
                found["colors"] = [found["colors"]]
            assert found == expected, item

    def lists_follow_the_model(self):
        described, everything = self.model.attributes, list(self.model.titles)
        visible = described.keys() - self.model.hidden
        for condition, (name, test) in CONDITIONS.items():
            if having := {item: own[name] for item, own in described.items() if name in own}:
                found = self.reader.recommend(history=[], among=everything, where=[condition])
                expected = {item for item in having.keys() & visible if test(having[item])}
                assert {each.item for each in found} == expected, condition
        for user in self.model.users:
            found = self.reader.recommend(user, among=everything)
            assert {each.item for each in found} == visible - self.model.dismissed(user)

    def answers(self, graph, learned):
        found = {"stats": graph.stats(), "users": graph.users(), "genres": graph.genres()}
        found |= {("item", item): graph.item(item) for item in self.model.titles}
        for item in self.model.titles:
            found["like", item] = graph.similar(item, by="content"), graph.explore(item)
        for user in self.model.users:
            found["events", user], found["strengths", user] = (
                graph.events(user),
                strengths(graph, user),
            )
            found["user", user] = graph.user(user), graph.ratings(user)
            found["neighbors", user] = graph.neighbors(user, min_shared=2)
            for name, method in METHODS.items():
                if method.learned == learned:
                    options = {"min_shared": 2} if "min_shared" in method.options() else {}
                    options |= {"why": True, "include_rated": user == "1"}
                    found[name, user] = graph.recommend(user, method=name, **options)
        return found


def strengths(graph, user):
    """What methods read of a user's events. In so small a graph, lists may hide a difference."""
    snapshot = live_graph(graph).current(user)
    own = snapshot.ratings.of(snapshot.user_index(user))
    ids = snapshot.catalogue.ids.take(own.items.tolist())
    entries = zip(ids, own.strengths.tolist(), own.times.tolist(), own.ratings, strict=True)
    return sorted(entry[:3] for entry in entries if math.isnan(entry[3]))


def assert_alike(found, expected):
    for question, answer in expected.items():
        assert _as_lists(found[question]) == _as_lists(answer, _near), question


def _near(value):
    return pytest.approx(value, abs=1e-7) if isinstance(value, float) else value


def _as_lists(value, leaf=lambda value: value):
    if isinstance(value, Mapping):
        return {key: _as_lists(part, leaf) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [_as_lists(part, leaf) for part in value]
    return leaf(value)


@pytest.mark.parametrize(
    ("store", "runs"), [("sqlite", 25), pytest.param("neo4j", 3, marks=pytest.mark.neo4j)]
)
def test_any_writes_equal_a_fresh_import(request, store, runs):
    server = request.getfixturevalue("neo4j_server") if store == "neo4j" else None
    # Shrinking would take minutes, and a failing run is short enough to read as it is.
    chosen = settings(max_examples=runs, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(lambda: WholeObject(server), settings=chosen)
