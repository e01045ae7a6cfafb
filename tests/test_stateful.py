"""The public object against a plain model: any sequence of writes equals a fresh import."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import reelgraph
from reelgraph.domain.records import Scale
from reelgraph.methods.registry import METHODS
from tests.strategies import ITEMS, SCALE, items, users, values
from tests.support import dataset, graph_of, put

genres = st.sets(st.sampled_from(["Drama", "Horror", "Comedy"]))
actors = st.lists(st.sampled_from(["Ann", "Bo", "Cy"]), unique=True)
times = st.integers(1, 5)
rows = st.lists(st.tuples(users, items, values, times), max_size=30)


def rounded(value):
    if isinstance(value, tuple | list):
        return [rounded(part) for part in value]
    return pytest.approx(value, abs=1e-7) if isinstance(value, float) else value


class WholeObject(RuleBasedStateMachine):
    """Writes go through one connection and reads through another, as between processes."""

    @initialize(ratings=rows)
    def start(self, ratings):
        self.folder = Path(tempfile.mkdtemp())
        self.users, self.ratings, self.hidden = {}, {}, set()
        self.items = {item: (None, set(), []) for item in ITEMS}
        self.writer = graph_of(self.folder / "live.db", scale=Scale(*SCALE), **self.tables())
        self.reader = reelgraph.connect(self.folder / "live.db")
        self.import_ratings(ratings)

    def teardown(self):
        if hasattr(self, "reader"):
            self.equals_a_fresh_import(learned=True)
            self.writer.close()
            self.reader.close()
            shutil.rmtree(self.folder)

    def tables(self):
        described = self.items.items()
        return {
            "users": list(self.users.items()),
            "items": [
                (item, it[0], None, None, None, item in self.hidden) for item, it in described
            ],
            "genres": [(item, genre) for item, it in described for genre in it[1]],
            "credits": [
                (item, name, "actor", None, billing)
                for item, it in described
                for billing, name in enumerate(it[2])
            ],
            "ratings": [(*pair, *rated) for pair, rated in self.ratings.items()],
        }

    def remember(self, ratings):
        for user, item, *rated in ratings:
            self.users.setdefault(user, None)
            self.items.setdefault(item, (None, set(), []))
            self.ratings[user, item] = rated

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
        self.remember([row for row in ratings if row[3] >= self.ratings.get(row[:2], (0, 0))[1]])

    @rule(ratings=rows)
    def rate(self, ratings):
        unknown = any(row[1] not in self.items for row in ratings)
        if not self.refused(unknown, self.writer.rate_many, ratings):
            for row in ratings:
                self.remember([row] if row[3] >= self.ratings.get(row[:2], (0, 0))[1] else [])

    @rule(data=st.data())
    def unrate(self, data):
        pair = data.draw(st.sampled_from([*sorted(self.ratings), ("1", "1")]))
        if not self.refused(pair not in self.ratings, self.writer.unrate, *pair):
            del self.ratings[pair]

    @rule(user=users, name=st.sampled_from([None, "Kim"]))
    def add_user(self, user, name):
        self.writer.add_user(user, name, replace=True)
        self.users[user] = name

    @rule(user=users)
    def delete_user(self, user):
        if not self.refused(user not in self.users, self.writer.delete_user, user):
            del self.users[user]
            self.ratings = {pair: rated for pair, rated in self.ratings.items() if pair[0] != user}

    @rule(item=items, title=st.sampled_from([None, "Heat"]), genres=genres, actors=actors)
    def add_item(self, item, title, genres, actors):
        self.writer.add_item(item, title, genres=genres, actors=actors, replace=True)
        self.items[item] = (title, genres, actors)

    @rule(item=items, hide=st.booleans())
    def hide_item(self, item, hide):
        call = self.writer.hide_item if hide else self.writer.unhide_item
        if not self.refused(item not in self.items, call, item):
            self.hidden = self.hidden | {item} if hide else self.hidden - {item}

    @rule(item=items)
    def delete_item(self, item):
        if not self.refused(item not in self.items, self.writer.delete_item, item):
            del self.items[item]
            self.hidden.discard(item)
            self.ratings = {pair: rated for pair, rated in self.ratings.items() if pair[1] != item}

    @rule()
    def reopen(self):
        self.reader.close()
        self.reader = reelgraph.connect(self.folder / "live.db")

    @rule()
    def read_without_learning(self):
        self.reader.recommend(ratings={}, method="popular")

    @rule(learned=st.sampled_from([False, False, False, True]))
    def equals_a_fresh_import(self, learned):
        path = Path(tempfile.mkdtemp(dir=self.folder)) / "fresh.db"
        with graph_of(path, scale=Scale(*SCALE), **self.tables()) as fresh:
            assert self.answers(self.reader, False) == rounded(self.answers(fresh, False))
            if learned:
                self.writer.refresh()
                assert self.answers(self.reader, True) == rounded(self.answers(fresh, True))
        for user in self.users:
            stored = {(user, r.item): [r.rating, r.timestamp] for r in self.reader.ratings(user)}
            assert stored == {pair: r for pair, r in self.ratings.items() if pair[0] == user}

    def answers(self, graph, learned):
        found = [graph.stats(), graph.users(), graph.genres(), *map(graph.item, self.items)]
        for user in self.users:
            found += [graph.user(user), graph.neighbors(user, min_shared=2)]
            for name, method in METHODS.items():
                if method.learned == learned:
                    options = {"min_shared": 2} if "min_shared" in method.options() else {}
                    found.append(graph.recommend(user, method=name, why=True, **options))
        return _as_lists(found)


def _as_lists(value):
    return [_as_lists(part) for part in value] if isinstance(value, tuple | list) else value


TestWholeObject = WholeObject.TestCase
# Shrinking would take minutes, and a failing run is short enough to read as it is.
TestWholeObject.settings = settings(
    max_examples=25, stateful_step_count=15, phases=[Phase.generate]
)
