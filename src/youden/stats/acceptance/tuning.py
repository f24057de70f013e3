"""A system that gains by the judge but not by its experts may have been tuned to the judge."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np

from youden.stats.acceptance.sample import Row
from youden.stats.effective import kish
from youden.stats.proportion import z_score

MIN_LABELS = 20


class Gain(NamedTuple):
    by_judge: float
    by_experts: float


def hollow_gain(before: Sequence[Row], after: Sequence[Row]) -> Gain | None:
    """From two probability samples with pass and fail. None unless the judge's excess is beyond chance."""
    old, new = _means(before), _means(after)
    if old is None or new is None:
        return None
    gain = Gain(new[0] - old[0], new[1] - old[1])
    excess = gain.by_judge - gain.by_experts
    hollow = gain.by_judge > 0 and gain.by_experts < gain.by_judge / 2
    return gain if hollow and excess > z_score(0.95) * hypot(old[2], new[2]) else None


def _means(rows: Sequence[Row]) -> tuple[float, float, float] | None:
    """The judge's pass share, the experts', and the standard error of the gap between them."""
    known = [(r.verdict == "pass", r.label == "pass", r.weight) for r in rows if r.verdict and r.label]
    if len(known) < MIN_LABELS:
        return None
    judge, experts, weights = np.array(known, dtype=float).T
    weights /= weights.sum()
    gaps = judge - experts
    # One more disagreement than was seen, so that a sample without any is not taken for certain.
    variance = float(((weights * (gaps - weights @ gaps)) ** 2).sum()) + 1 / kish(weights) ** 2
    return float(weights @ judge), float(weights @ experts), variance**0.5
