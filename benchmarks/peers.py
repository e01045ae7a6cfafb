"""What Reelgraph is timed beside. Like it, each takes a user's id and gives ids and titles."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

COUNT = 10


class Tables:
    """A MovieLens-style folder of ratings or events as a sparse matrix, with ids in text order."""

    def __init__(self, folder: Path) -> None:
        (log,) = (path for path in folder.iterdir() if path.stem in ("ratings", "events"))
        ratings, movies = pl.read_csv(log), pl.read_csv(folder / "movies.csv")
        movies = movies.sort(pl.col("movieId").cast(pl.String))
        users = ratings.select(pl.col("userId").unique()).sort(pl.col("userId").cast(pl.String))
        rows, columns = (
            _places(ids)[ratings[ids.name].to_numpy()]
            for ids in (users["userId"], movies["movieId"])
        )
        values = ratings["rating"].to_numpy() if "rating" in ratings else np.full(len(rows), 5.0)
        self.matrix = sparse.csr_matrix((values, (rows, columns)), (len(users), len(movies)))
        self.users = {str(user): row for row, user in enumerate(users["userId"])}
        self.items = list(zip(movies["movieId"].cast(pl.String), movies["title"], strict=True))

    def ratings_of(self, user: str) -> tuple[int, np.ndarray, np.ndarray]:
        me = self.users[user]
        row = slice(*self.matrix.indptr[me : me + 2])
        return me, self.matrix.indices[row], self.matrix.data[row]


class SciPy:
    """The classic methods on prebuilt sparse matrices, with Reelgraph's order of ties."""

    def __init__(self, tables: Tables) -> None:
        self.tables, by_user = tables, tables.matrix
        self.by_item = by_user.T.tocsr()
        self.likes = (self.by_item > 3).astype(np.int32)
        self.means = np.asarray(by_user.sum(axis=1)).ravel() / np.diff(by_user.indptr)
        self.centred = self.by_item.copy()
        self.centred.data -= self.means[self.centred.indices]

    def paths(self, user: str) -> list:
        me, items, ratings = self.tables.ratings_of(user)
        liked = items[ratings > 3]
        overlap = self.likes[liked].T @ np.ones(len(liked), np.int32)
        overlap[me] = 0
        scores = self.likes @ overlap
        scores[items] = 0
        return self._records(_top(scores, np.flatnonzero(scores)), scores)

    def pearson(self, user: str, sign: int = 1) -> list:
        me, items, ratings = self.tables.ratings_of(user)
        a, ones, shared = ratings - self.means[me], np.ones(len(items)), self.centred[items].T
        products = shared @ a
        shared.data *= shared.data
        their_squares = shared @ ones
        shared.data[:] = 1
        counts, squares = shared @ ones, (shared @ (a * a)) * their_squares
        counts[me] = 0
        users = np.flatnonzero((counts >= 11) & (squares > 1e-18) & (sign * products > 1e-9))
        products[users] /= np.sqrt(squares[users])
        neighbors = _top(sign * products, users)
        theirs = self.tables.matrix[neighbors]
        scores = theirs.T @ products[neighbors]
        scores[items] = 0
        return self._records(_top(sign * scores, np.flatnonzero(scores)), scores)

    def avoid(self, user: str) -> list:
        return self.pearson(user, -1)

    def closest(self, user: str) -> list:
        me, items, ratings = self.tables.ratings_of(user)
        ones, shared = np.ones(len(items)), self.by_item[items].T
        shared.data = np.abs(shared.data - np.repeat(ratings, np.diff(shared.indptr)))
        distances = shared @ ones
        shared.data[:] = 1
        counts = shared @ ones
        counts[me] = 0
        users = np.flatnonzero(counts >= 3)
        distances[users] /= -counts[users]
        theirs = self.tables.matrix[_top(distances, users)]
        sums = np.bincount(theirs.indices, theirs.data, theirs.shape[1])
        counts = np.bincount(theirs.indices, minlength=theirs.shape[1])
        counts[items] = 0
        rated = np.flatnonzero(counts)
        sums[rated] /= counts[rated]
        return self._records(_top(sums, rated), sums)

    def _records(self, items: np.ndarray, scores: np.ndarray) -> list:
        return [(*self.tables.items[item], scores[item]) for item in items.tolist()]


class Als:
    """ALS on ratings of 4 or more, with 64 factors and one BLAS thread, as implicit advises."""

    def __init__(self, tables: Tables) -> None:
        from implicit.cpu.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits

        self.tables, self.liked = tables, (tables.matrix >= 4).astype(np.float32)
        with threadpool_limits(1, "blas"):
            self.model = AlternatingLeastSquares(64, regularization=30, alpha=5, random_state=1)
            self.model.fit(self.liked, show_progress=False)

    def recommend(self, user: str) -> list:
        me = self.tables.users[user]
        items, scores = self.model.recommend(me, self.liked[me], COUNT, recalculate_user=True)
        found = zip(items.tolist(), scores.tolist(), strict=True)
        return [(*self.tables.items[item], score) for item, score in found]

    def batch(self) -> np.ndarray:
        return self.model.recommend(np.arange(self.liked.shape[0]), self.liked, COUNT)[0]


def _places(ids: pl.Series) -> np.ndarray:
    places = np.zeros(ids.to_numpy().max() + 1, np.int32)
    places[ids] = np.arange(len(ids))
    return places


def _top(scores: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    keys = scores[candidates]
    if len(keys) > COUNT:
        near = keys >= np.partition(keys, -COUNT)[-COUNT] - 1e-9
        candidates, keys = candidates[near], keys[near]
    return candidates[np.argsort(-keys.round(9), kind="stable")[:COUNT]]
