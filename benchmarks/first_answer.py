"""From a folder to a first recommendation, in a process of its own. Prints the seconds.

python -m benchmarks.first_answer FOLDER [DATABASE]; without a database, the peer does it.
Libraries are imported and kernels loaded before the clock starts, on both sides.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import seconds_of


def ours(folder: Path, db: Path) -> None:
    import reelgraph

    with reelgraph.connect(db) as graph:
        graph.import_data(folder)
        assert graph.recommend(graph.users(1)[0].user)


def theirs(folder: Path, _: Path) -> None:
    from benchmarks.peers import Als, Tables

    tables = Tables(folder)
    assert Als(tables).recommend(next(iter(tables.users)))


def _tiny_copy(folder: Path, target: Path) -> Path:
    for path in folder.iterdir():
        if path.stem in ("ratings", "events", "movies"):
            with path.open("rb") as source:
                lines = source.readlines(-1 if path.stem == "movies" else 20_000)
            (target / path.name).write_bytes(b"".join(lines))
    return target


if __name__ == "__main__":
    data, side = Path(sys.argv[1]), ours if sys.argv[2:] else theirs
    with tempfile.TemporaryDirectory() as tiny, tempfile.TemporaryDirectory() as scratch:
        side(_tiny_copy(data, Path(tiny)), Path(scratch) / "warm.db")
    print(seconds_of(side, data, Path(sys.argv[-1])))
