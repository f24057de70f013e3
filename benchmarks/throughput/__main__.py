"""Youden's whole process beside a bare SDK loop and its peers, against one loopback server.

Prints a table of ratios, and exits 1 if one misses its target. It needs Linux or macOS.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.throughput.bench import open_bench
from benchmarks.throughput.parts import PARTS, PEERS, Row


def _line(row: Row) -> str:
    target = (
        f"at most {row.at_most:g}" if row.at_most else f"at least {row.at_least:g}" if row.at_least else ""
    )
    verdict = {True: "met", False: "missed", None: ""}[row.met]
    return f"| {row.what} | {row.readings} | {row.figure:.3f} | {target} | {verdict} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.throughput", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument(
        "--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="for the part cpu"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; the targets are for 1")
    options = parser.parse_args()
    print("| Measure | Readings | Ratio | Target | |\n|---|---|---|---|---|", flush=True)
    missed = False
    with tempfile.TemporaryDirectory() as folder, open_bench(Path(folder)) as bench:
        for part in options.parts:
            for row in PARTS[part](bench, options.scale, options.peers):
                print(_line(row), flush=True)
                missed |= row.met is False
    return int(missed and options.scale == 1)


if __name__ == "__main__":
    sys.exit(main())
