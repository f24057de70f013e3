"""How often a judge is accepted: one just over the false-pass limit of 20%, and one well under it.

python -m benchmarks.acceptance [--studies 2000]
"""

import argparse

from benchmarks.acceptance.studies import DESIGNS, outcomes

SIZES = (80, 200, 600)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    print(f"| Labels drawn | True false-pass rate | {' | '.join(f'{size} labels' for size in SIZES)} |")
    print("|---" * (2 + len(SIZES)) + "|")
    for false_pass in (0.201, 0.05):
        for design in DESIGNS:
            shares = (outcomes(design, size, false_pass, studies)["accepted"] for size in SIZES)
            print(f"| {design} | {false_pass:.1%} | {' | '.join(f'{s:.1%}' for s in shares)} |", flush=True)
