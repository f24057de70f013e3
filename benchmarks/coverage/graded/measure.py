"""Counting how often the intervals hold the truth."""

from collections import defaultdict
from typing import NamedTuple
from zlib import crc32

import numpy as np


class Cell(NamedTuple):
    """One figure in one setting. Where a study gives several, as for levels, each is a cell."""

    setting: str
    given: int  # studies that gave an interval; the rest gave a reason
    studies: int
    coverage: float
    width: float


def cells(settings, studies):
    """The cells of each statistic in the settings, by its name."""
    found = defaultdict(list)
    for setting, study in settings.items():
        random = np.random.default_rng(crc32(setting.encode()))
        for place, results in enumerate(zip(*(study(random) for _ in range(studies)), strict=True)):
            given = [(limits, truth) for _, limits, truth in results if limits is not None]
            if given:
                held = np.mean([limits.low - 1e-9 <= truth <= limits.high + 1e-9 for limits, truth in given])
                width = np.mean([limits.high - limits.low for limits, _ in given])
                found[results[0][0]].append(Cell(f"{setting} #{place}", len(given), studies, held, width))
    return found


def mean_coverage(some):
    return np.average([cell.coverage for cell in some], weights=[cell.given for cell in some])


def falls_short(cell, errors):
    """Under 93.5% by more than this many standard errors."""
    return cell.coverage < 0.935 - errors * np.sqrt(0.935 * 0.065 / cell.given)
