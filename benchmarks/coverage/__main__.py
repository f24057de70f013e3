"""python -m benchmarks.coverage [PART...]: prints one table, and exits 1 if a target is missed."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.coverage import composite, pairs, peers, rates, real
from benchmarks.coverage.scoring import HEADER, STUDIES, Row


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("--studies", type=int, default=STUDIES, help="for each setting of the grid")
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="holds nq301 and xstest-safe"
    )
    parts: dict[str, Callable[[int], Iterable[Row]]] = {
        "rates": rates.rate_rows,
        "differences": pairs.difference_rows,
        "wins": pairs.win_rate_rows,
        "agreement": lambda studies: rates.agreement_rows(studies // 2),
        "composite": lambda studies: composite.composite_rows(studies // 8),
        "real": lambda studies: real.real_rows(arguments.data, studies),
        "panel": lambda studies: real.panel_rows(arguments.data, studies // 2),
        "peers": lambda studies: peers.peer_rows(studies, studies // 40),
    }
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)} (default: all)")
    arguments = parser.parse_args()
    if stray := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(stray))}")
    misses: list[str] = []
    print(HEADER)
    for part in arguments.parts or parts:
        if part in ("real", "panel") and not arguments.data.is_dir():
            print(f"Skipped {part}: there is no public data in {arguments.data}.", file=sys.stderr)
            continue
        rows = []
        for row in parts[part](arguments.studies):
            print(row.markdown(), flush=True)
            rows.append(row)
            misses += row.misses()
        if part == "real":
            misses += real.real_misses(rows)
    print("".join(f"\nMissed: {miss}" for miss in misses) or "\nEvery target is met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
