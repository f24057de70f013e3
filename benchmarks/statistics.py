"""python -m benchmarks.statistics: how long the statistics take. Exits 1 if a target is missed."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import youden
from youden.stats.proportion import share

VERDICTS = 2_000
LABELS = 200
REPEATS = 41


def tables(systems: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    random, cases = np.random.default_rng(0), VERDICTS // systems
    good = random.random(VERDICTS) < 0.8
    passed = random.random(VERDICTS) < np.where(good, 0.92, 0.3)
    rows = pd.DataFrame(
        {
            "case_id": [f"case-{row % cases}" for row in range(VERDICTS)],
            "system": [f"system-{row // cases}" for row in range(VERDICTS)],
            "criterion": "correct",
        }
    )
    labels = rows.assign(label=np.where(good, "pass", "fail"))
    verdicts = rows.assign(verdict=np.where(passed, "pass", "fail"))
    return verdicts, labels[rows.index % cases < LABELS // systems]
