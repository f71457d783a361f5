"""Runs the benchmarks on any source of one community, or on a simulated one, and prints a table."""

import argparse
import os
import sys
import tempfile
from itertools import islice
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from tabulate import tabulate

from askwho.services.connectors.simulation.community import simulate
from askwho.services.sources import read
from askwho.shared.contracts.events import encode_event
from benchmarks import commands, ranking, scaling, stream
from benchmarks.figures import Bench

BENCHMARKS = {
    "ranking": ranking.measure,
    "replay": commands.replay,
    "convert": commands.convert,
    "http": commands.http,
    "kafka": stream.measure,
    "people": scaling.people,
    "history": scaling.history,
    "communities": scaling.communities,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sources", nargs="*", metavar="SOURCE")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--first", type=int, metavar="N", help="use only this many events")
    args = parser.parse_args()
    events = read(args.sources) if args.sources else islice(simulate(0, 1.6e9, people=2000), 40_000)
    rows = []
    with tempfile.TemporaryDirectory(prefix="askwho-bench-") as folder:
        bench = Bench(Path(folder, "events.jsonl"), Path(folder))
        bench.file.write_bytes(
            b"".join(encode_event(e) + b"\n" for e in islice(events, args.first))
        )
        for name in args.only:
            for figure in BENCHMARKS[name](bench):
                rows.append(figure.cells())
                print(*rows[-1], sep="  ", file=sys.stderr)
    print(tabulate(rows, ["What", "askwho", "Baseline", "Ratio"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
