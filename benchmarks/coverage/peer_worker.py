"""Runs in the peers' own environment: reads studies as counts on stdin, and writes each one's limits."""

import json
import sys
import warnings

import numpy as np
from judgy import estimate_success_rate
from ppi_py import ppi_mean_ci

RESAMPLES = 200  # judgy's default of 20,000 takes about a second for each study


def limits(method: str, counts: list[int]) -> list[float] | None:
    passes, cases, *cells = counts[:6]
    labels, verdicts = np.repeat([1, 0, 1, 0], cells), np.repeat([1, 1, 0, 0], cells)
    if method == "judgy":
        try:
            run = np.repeat([1, 0], [passes, cases - passes])
            return [float(x) for x in estimate_success_rate(labels, verdicts, run, RESAMPLES)]
        except (ValueError, RuntimeError):
            return None
    rest = np.repeat([1.0, 0.0], [passes - verdicts.sum(), cases - passes - (verdicts == 0).sum()])
    found = ppi_mean_ci(labels.astype(float), verdicts.astype(float), rest, alpha=0.05)
    low, high = (float(np.clip(np.ravel(limit)[0], 0, 1)) for limit in found)
    return [(low + high) / 2, low, high] if np.isfinite(low + high) else None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    np.random.seed(0)
    method, settings = json.load(sys.stdin)
    json.dump([[limits(method, counts) for counts in studies] for studies in settings], sys.stdout)
