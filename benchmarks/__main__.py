"""Prints the table of speed targets, each row beside its peer in the same run."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import engines, freshness, logs, synthetic, targets
from benchmarks.chart import draw

PARTS = {
    part.__name__: part
    for part in (
        targets.classic,
        targets.default,
        targets.loading,
        targets.rating,
        targets.one_shot,
        targets.batch,
        targets.http,
        targets.http_events,
        logs.rules,
        logs.long_history,
        logs.log_loading,
        freshness.small_graph,
        freshness.small_import,
        freshness.waiting,
        freshness.new_item,
        engines.ladybug,
        engines.neo4j,
        engines.neo4j_load,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--sizes", nargs="+", choices=["small", "large"], default=["small", "large"]
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=2, help="of the large set and of the users")
    parser.add_argument("--keep", type=Path, help="a folder to keep the large set in")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the speed-ups in")
    arguments = parser.parse_args()

    real_data = Path(os.environ.get("REELGRAPH_TEST_DATA", "../shared/data"))
    rows = {size: [] for size in arguments.sizes}
    for size, found in rows.items():
        with tempfile.TemporaryDirectory() as name:
            folder, scratch = real_data / "ml-latest-small", Path(name)
            if size == "large":
                kept = (arguments.keep or scratch) / f"synthetic-{arguments.seed}"
                folder = synthetic.write(kept, seed=arguments.seed)
            data = targets.Subject(folder, scratch, size == "large", arguments.seed)
            print(f"\n{folder.name}\n\n| What | Reelgraph | Beside | Peer | Result | Target |")
            print("| --- " * 6 + "|")
            for part in arguments.parts:
                for row in PARTS[part](data):
                    missed = ", **missed**" if row.met is False else ""
                    print(f"| {' | '.join(row[:6])}{missed} |", flush=True)
                    found.append(row)
            data.graph.close()
    if arguments.chart:
        draw(rows, arguments.chart)


if __name__ == "__main__":
    main()
