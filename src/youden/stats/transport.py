"""A pass rate from the judge's, by error rates measured on other labels (Rogan and Gladen)."""

from math import sqrt

import numpy as np

from youden.stats.confusion import Confusion
from youden.stats.effective import Tally
from youden.stats.intervals import clipped
from youden.stats.proportion import Share, share

RESAMPLES = 4000


def rogan_gladen(
    judged: Tally, errors: Confusion, confidence: float = 0.95, strict: bool = False
) -> Share | None:
    """Every rate that could give the judge's pass share, within the limits of it and of both error rates.

    None if a class has no labels, or the judge does no better than chance on them.
    """
    if not errors.has_both_classes or judged.m <= 0:
        return None
    good, bad = errors.good.limits(confidence, strict), errors.bad.limits(confidence, strict)
    youden = good.value - bad.value
    if youden <= 1e-12:
        return None
    passed = share(*judged, confidence, strict)

    def edge(excess: float, own: float, far: float, near: float) -> float:
        a = youden**2 - far**2 - near**2
        b = excess * youden - near**2
        c = excess**2 - own**2 - near**2
        return c / (b + sqrt(max(b * b - a * c, 0.0))) if c > 0 else 0.0

    # Unclipped, a judge rate outside what the error rates allow would shrink the interval to a point.
    excess = min(max(passed.value - bad.value, 0.0), youden)
    low = edge(excess, passed.below, good.above, bad.above)
    high = 1 - edge(youden - excess, passed.above, bad.below, good.below)
    return clipped(excess / youden, low, high)


def misfits(judged: Tally, errors: Confusion) -> bool:
    """Whether the judge clearly passed more than it would of good outputs alone, or fewer than of bad."""
    seen = share(*judged)
    return seen.low > errors.good.limits().high or seen.high < errors.bad.limits().low


def rogan_gladen_bootstrap(judged: Tally, errors: Confusion, confidence: float = 0.95) -> Share | None:
    """The classic percentile interval: each replicate resamples both the judged and the labelled items.

    It covers too little where a class shows few judge errors. None where `rogan_gladen` gives none, or if
    the replicates do not vary.
    """
    point = rogan_gladen(judged, errors, confidence)
    if point is None:
        return None
    random = np.random.default_rng(0)
    size = max(round(judged.m), 1)
    passed = random.binomial(size, judged.k / judged.m, RESAMPLES) / size
    good, bad = errors.good, errors.bad
    cells = np.maximum([good.k, good.m - good.k, bad.k, bad.m - bad.k], 0)
    drawn = random.multinomial(max(round(cells.sum()), 1), cells / cells.sum(), RESAMPLES).T
    true_passes, false_fails, false_passes, true_fails = drawn * [[good.tilt], [1], [bad.tilt], [1]]
    with np.errstate(invalid="ignore", divide="ignore"):
        of_good = true_passes / (true_passes + false_fails)
        of_bad = false_passes / (false_passes + true_fails)
        rates = ((passed - of_bad) / (of_good - of_bad))[of_good > of_bad]
    if not len(rates):
        return None
    low, high = np.quantile(np.clip(rates, 0, 1), [(1 - confidence) / 2, (1 + confidence) / 2])
    return clipped(point.value, float(low), float(high)) if high > low else None
